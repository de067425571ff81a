"""Python functions, recorded as circuits."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from oxtorus import _native
from oxtorus._arguments import Path
from oxtorus._circuit import Circuit, CompiledCircuit, Cost, Server
from oxtorus._encrypted import Encrypted
from oxtorus._errors import TraceError
from oxtorus._ports import named_types
from oxtorus._trace.exact import Exact, fits
from oxtorus._trace.secret import Secret, array, has_secret
from oxtorus._types import Type, layout

Packaging = Literal["single", "tuple", "dict"]


class Function:
    """A function of encrypted integers and arrays, independent of any key.

    `body` is called once, on `Secret` arguments of the given `types` or else of its annotations.
    It returns a value, a tuple of them or a dict, whose names are those of the ports.
    """

    def __init__(self, body: Callable[..., Any], types: Mapping[str, Type] | None = None) -> None:
        functools.update_wrapper(self, body, updated=())
        self._body: Callable[..., Any] | None = body
        self._name: str = getattr(body, "__name__", "function")
        inputs, declared = _annotations(body) if types is None else (named_types(types), None)

        builder = _native.Builder()
        arguments = {
            name: Secret(Exact.of(builder.input(name, layout(type))), type)
            for name, type in inputs.items()
        }
        self._packaging, results = _unpacked(body(**arguments))
        outputs = {}
        for (name, result), type in zip(
            results.items(), _each(declared, len(results)), strict=True
        ):
            value = _as_declared(array(result), type) if isinstance(type, Type) else array(result)
            builder.output(name, value._exact.cast(value.type))
            outputs[name] = value.type[value.shape]
        self.circuit = Circuit(builder.finish(), inputs, outputs)

    @property
    def inputs(self) -> dict[str, Type]:
        """The type of each argument."""
        return self.circuit.inputs

    @property
    def outputs(self) -> dict[str, Type]:
        """The type of each result: `out`, or `out_0`, `out_1` and so on, or those of a dict."""
        return self.circuit.outputs

    def cost(self, parameters: str = "bool128", *, for_depth: bool = False) -> Cost:
        """That of the form with the fewest bootstraps, or with the fewest levels."""
        return self.circuit.cost(parameters, for_depth=for_depth)

    def compile(self, server: Server) -> CompiledFunction:
        """Makes it ready to run on an evaluator. Mappings are kept for further keys."""
        return CompiledFunction(self, self.circuit.compile(server))

    def simulate(self, /, *arguments: Any, **named: Any) -> Any:
        """Computes it in the clear, gate by gate. Arguments broadcast as encrypted ones do."""
        return self._packaged(self.circuit.simulate(self._bound(arguments, named)))

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Inside another function its body runs again, as part of that. Else it is `simulate`."""
        values = self._bound(arguments, named)
        if any(isinstance(value, Encrypted) for value in values.values()):
            raise TypeError(f"to run it on ciphertexts, call `{self._name}.compile(server)`")
        if not has_secret([*values.values()]):
            return self.simulate(**values)
        if self._body is None:
            raise TraceError("a function that was unpickled cannot become part of another")
        secrets = {
            name: _as_declared(array(value, None if has_secret(value) else type), type)
            for (name, type), value in zip(self.inputs.items(), values.values(), strict=True)
        }
        results = _unpacked(self._body(**secrets))[1]
        return self._packaged(
            {name: array(results[name], type.element) for name, type in self.outputs.items()}
        )

    def __getstate__(self) -> dict[str, Any]:
        # The circuit is all that runs, so no Python code needs to travel.
        kept = ("circuit", "_name", "_packaging", "__doc__")
        return {**{name: getattr(self, name) for name in kept}, "_body": None}

    def __repr__(self) -> str:
        inputs = ", ".join(f"{name}: {type}" for name, type in self.inputs.items())
        return f"<function {self._name}({inputs}) -> {self._packaged(self.outputs)}>"

    def _bound(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        signature = inspect.Signature([inspect.Parameter(name, kind) for name in self.inputs])
        return signature.bind(*arguments, **named).arguments

    def _packaged(self, results: dict[str, Any]) -> Any:
        if self._packaging == "dict":
            return results
        return tuple(results.values()) if self._packaging == "tuple" else results["out"]


def function(body: Callable[..., Any]) -> Function:
    """Records a function whose arguments are annotated with types such as `ox.Uint[8]`."""
    return Function(body)


def _annotations(body: Callable[..., Any]) -> tuple[dict[str, Type], Any]:
    signature = inspect.signature(body, eval_str=True)
    for name, parameter in signature.parameters.items():
        if not isinstance(parameter.annotation, Type):
            raise TypeError(f"give the argument {name!r} a type, as in `{name}: ox.Uint[8]`")
    types = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    return types, signature.return_annotation


def _each(annotation: Any, count: int) -> Sequence[Any]:
    """What a return annotation says of each result: `tuple[A, B]` has a type for each."""
    members = get_args(annotation) if get_origin(annotation) is tuple else [annotation, ...]
    if members and members[-1] is ...:
        return [members[0]] * count
    if len(members) != count:
        raise TraceError(f"the function is annotated with {len(members)} results, and has {count}")
    return members


def _unpacked(returned: Any) -> tuple[Packaging, dict[str, Any]]:
    if returned is None or (isinstance(returned, dict | tuple) and not returned):
        raise TraceError("the function returns nothing")
    if isinstance(returned, dict):
        return "dict", returned
    if isinstance(returned, tuple):
        return "tuple", {f"out_{index}": value for index, value in enumerate(returned)}
    return "single", {"out": returned}


def _as_declared(value: Secret, type: Type) -> Secret:
    """An annotation never makes a value wrap."""
    values = value._exact
    if value.shape != type.shape or not fits(values.low, values.high, type):
        raise TraceError(
            f"expected {type}, found values from {values.low} to {values.high} in shape "
            f"{value.shape}; use `clip` or `astype`"
        )
    return Secret(values, type)


class CompiledFunction:
    """A function that is ready to run, on any number of instances and from any thread."""

    def __init__(self, function: Function, circuit: CompiledCircuit) -> None:
        self._function, self._circuit = function, circuit

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Computes on `Encrypted` arguments. One that is not encrypted is public.

        Axes before an argument's own shape count instances, and broadcast as NumPy's do.
        """
        return self._function._packaged(self._circuit(self._function._bound(arguments, named)))

    def run_files(self, inputs: Path | Sequence[Path], output: Path, *, pack: bool = True) -> None:
        """Goes from files of arguments to a file of results, in bounded memory."""
        self._circuit.run_files(inputs, output, pack=pack)

    def __repr__(self) -> str:
        return f"CompiledFunction({self._function}, {self._circuit._server})"
