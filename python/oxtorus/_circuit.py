"""Netlists, and what runs them."""

from __future__ import annotations

import math
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from oxtorus import _native
from oxtorus._arguments import Path, as_bytes, as_paths, expect, expect_native, public_name
from oxtorus._encrypted import Encrypted, instances_of
from oxtorus._errors import CircuitWarning
from oxtorus._ports import check_names, listed, port_names, types_of
from oxtorus._types import Bit, Type, batch_shape, bits_in, from_bits, to_bits

# Among a run's values, the flip-flops.
STATE = "(flip-flops)"


class Cost(NamedTuple):
    """The bootstraps of one cycle of one instance, their levels, and log2 of the chance to fail."""

    bootstraps: int
    depth: int
    log2_failure: float


class Server(ABC):
    """What circuits are compiled for: an `Evaluator` here, or one of `oxtorus.dask`."""

    def pack(self, value: Encrypted) -> Encrypted:
        """The same values in about 5 bytes a bit instead of 4,100, for the way to the client."""
        expect(value, Encrypted, "the value")
        return Encrypted(self._local().pack(value._bits), value.type, value.shape)

    def _constant(self, values: Any, type: Type) -> Encrypted:
        """Public values in the form of ciphertexts. They hide nothing."""
        bits = to_bits(values, type)
        return Encrypted(self._local().constant(bits.tobytes()), type, bits.shape[:-1])

    @abstractmethod
    def _local(self) -> _native.Evaluator:
        """The key on this machine."""

    @abstractmethod
    def _compile(self, circuit: Circuit) -> CompiledCircuit: ...


class Circuit:
    """A Boolean circuit with named `inputs` and `outputs`, and perhaps flip-flops."""

    def __init__(
        self,
        native: _native.Circuit,
        inputs: Mapping[str, Type] | None = None,
        outputs: Mapping[str, Type] | None = None,
    ) -> None:
        expect_native(native, _native.Circuit, "`Circuit.load` or `Circuit.parse`")
        self._native = native
        self.inputs = types_of(native.inputs) if inputs is None else dict(inputs)
        self.outputs = types_of(native.outputs) if outputs is None else dict(outputs)
        self.flip_flops = native.flip_flops

    @staticmethod
    def load(
        path: Path,
        *,
        top: str | None = None,
        sources: Path | Iterable[Path] = (),
        includes: Path | Iterable[Path] = (),
        defines: Mapping[str, object] | None = None,
        parameters: Mapping[str, object] | None = None,
        loadable: str | Iterable[str] = (),
    ) -> Circuit:
        """Reads Bristol, BLIF, AIGER, ISCAS bench, Yosys JSON or a compiled file.

        With `yosys` on the `PATH` it also reads Verilog, which the other arguments are for.
        `loadable` names the memories that will get initial contents but are never written.
        """
        # The native error would be a `CircuitError`, and would not name the file.
        os.stat(path)
        project = SimpleNamespace(
            top=top,
            sources=as_paths(sources),
            includes=as_paths(includes),
            defines=[(name, str(value)) for name, value in (defines or {}).items()],
            parameters=[(name, str(value)) for name, value in (parameters or {}).items()],
            loadable=[loadable] if isinstance(loadable, str) else list(loadable),
        )
        return _warned(_native.Circuit.load(path, project))

    @staticmethod
    def parse(source: str | bytes) -> Circuit:
        """`load` from memory, for any format but Verilog."""
        data = source.encode() if isinstance(source, str) else as_bytes(source)
        return _warned(_native.Circuit.parse(data))

    def save(self, path: Path, parameters: str = "bool128") -> None:
        """Writes a compiled file, which loads with no mapping under that parameter set."""
        _native.write_file(path, self._native.to_compiled(parameters))

    def save_netlist(self, path: Path) -> None:
        """Writes Yosys JSON."""
        self._native.save_netlist(path)

    def cost(self, parameters: str = "bool128", *, for_depth: bool = False) -> Cost:
        """That of the mapping with the fewest bootstraps, or with the fewest levels."""
        return Cost(*self._native.cost(parameters, for_depth))

    def with_public(self, values: Mapping[str, Any]) -> Circuit:
        """The circuit with these inputs fixed. They are gone, with the gates that they decide."""
        return self._without(values, self._native.with_public(self._port_bits(values)))

    def with_reset(self, values: Mapping[str, Any], cycles: int = 1) -> Circuit:
        """The circuit after these inputs had these values for `cycles`, and then their inverses."""
        return self._without(values, self._native.with_reset(self._port_bits(values), cycles))

    def with_initial_inputs(self, *names: str) -> Circuit:
        """The circuit with an input `init:NAME`, from which each register or memory starts."""
        return Circuit(self._native.with_initial_inputs(names))

    def simulate(self, inputs: Mapping[str, Any], *, cycles: int = 1) -> dict[str, Any]:
        """The outputs of the last cycle, computed in the clear. Inputs broadcast as in a run."""
        check_names(inputs, self.inputs)
        rows = []
        for name, type in self.inputs.items():
            bits = to_bits(inputs[name], type)
            rows.append(
                bits.reshape(*batch_shape(bits.shape[:-1], type, repr(name)), bits_in(type))
            )
        batch = np.broadcast_shapes(*(row.shape[:-1] for row in rows))
        columns = [np.broadcast_to(row, (*batch, row.shape[-1])) for row in rows]
        data = np.concatenate(columns, axis=-1).tobytes() if columns else b""

        widths = [bits_in(type) for type in self.outputs.values()]
        results = np.frombuffer(self._native.simulate(data, math.prod(batch), cycles), np.uint8)
        parts = np.split(results.reshape(math.prod(batch), sum(widths)), np.cumsum(widths), axis=1)
        return {
            name: from_bits(part.tobytes(), type, batch + type.shape)
            for (name, type), part in zip(self.outputs.items(), parts, strict=False)
        }

    def compile(self, server: Server) -> CompiledCircuit:
        """Makes it ready to run on an evaluator. Mappings are kept for further keys."""
        if not isinstance(server, Server):
            raise TypeError(f"expected an ox.Evaluator, found {public_name(type(server))}")
        return server._compile(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_compiled, (self._compiled_file, self.inputs, self.outputs)

    def __repr__(self) -> str:
        state = f", flip_flops={self.flip_flops}" if self.flip_flops else ""
        return f"Circuit(inputs={self.inputs}, outputs={self.outputs}{state})"

    @cached_property
    def _compiled_file(self) -> bytes:
        return self._native.to_compiled("bool128")

    def _port_bits(self, values: Mapping[str, Any]) -> list[tuple[str, bytes]]:
        ports: list[tuple[str, bytes]] = []
        for name, value in values.items():
            if (type := self.inputs.get(name)) is None:
                raise ValueError(
                    f"expected one of the inputs {listed(self.inputs)}, found {name!r}"
                )
            bits = to_bits(value, type)
            if batch_shape(bits.shape[:-1], type, repr(name)):
                raise ValueError(f"expected one value for {name!r}, found shape {bits.shape[:-1]}")
            ports += zip(
                port_names(name, type), map(bytes, bits.reshape(-1, type.width)), strict=True
            )
        return ports

    def _without(self, gone: Mapping[str, Any], native: _native.Circuit) -> Circuit:
        inputs = {name: type for name, type in self.inputs.items() if name not in gone}
        return Circuit(native, inputs, self.outputs)


def from_compiled(data: bytes, inputs: dict[str, Type], outputs: dict[str, Type]) -> Circuit:
    """The circuit in a compiled file, with its ports gathered into arrays of these types."""
    return Circuit(_native.Circuit.parse(data), inputs, outputs)


def _warned(native: _native.Circuit) -> Circuit:
    for doubt in native.warnings:
        warnings.warn(doubt, CircuitWarning, stacklevel=3)
    return Circuit(native)


class CompiledCircuit(ABC):
    """A circuit that is ready to run, on any number of instances and from any thread.

    Axes before an input's own shape count instances, and broadcast as NumPy's do. An input that is
    not encrypted is public.
    """

    def __init__(self, circuit: Circuit, server: Server) -> None:
        self._circuit, self._server = circuit, server

    def __call__(
        self, inputs: Mapping[str, Any] | None = None, /, **named: Any
    ) -> dict[str, Encrypted]:
        """The outputs of one cycle, for inputs in a mapping or by keyword."""
        return self.run(dict(**(inputs or {}), **named))[0]

    def run(
        self, inputs: Mapping[str, Any], *, cycles: int = 1, state: Encrypted | None = None
    ) -> tuple[dict[str, Encrypted], Encrypted | None]:
        """Holds the inputs for `cycles`, and gives the last outputs and the flip-flops.

        Give those as `state` to go on from there.
        """
        check_names(inputs, self._circuit.inputs)
        if cycles < 1:
            raise ValueError(f"expected at least one cycle, found {cycles}")
        if state is not None and not self._circuit.flip_flops:
            raise ValueError("this circuit has no flip-flops, so it has no state")
        types = with_state(self._circuit, self._circuit.inputs)
        given = {name: inputs[name] for name in self._circuit.inputs}
        values = {
            name: value
            if isinstance(value, Encrypted)
            else self._server._constant(value, types[name])
            for name, value in (given if state is None else {**given, STATE: state}).items()
        }
        batches = {name: instances_of(value, types[name], name) for name, value in values.items()}
        batch = np.broadcast_shapes(*batches.values())
        for name, own in batches.items():
            if math.prod(own) not in (1, math.prod(batch)):
                values[name] = values[name].broadcast_to(batch + types[name].shape)

        results = self._execute(values, math.prod(batch), cycles)
        types = with_state(self._circuit, self._circuit.outputs)
        outputs = {
            name: Encrypted(bits, type, batch + type.shape)
            for (name, type), bits in zip(types.items(), results, strict=True)
        }
        return outputs, outputs.pop(STATE, None)

    def run_files(
        self,
        inputs: Path | Sequence[Path],
        output: Path,
        *,
        cycles: int | None = None,
        pack: bool = True,
    ) -> None:
        """Goes from files of inputs to a file of outputs, in memory that does not grow with them.

        Ports are matched by name. A file of one instance serves all instances of the others.
        """
        self._run_files(as_paths(inputs), output, cycles, pack)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._circuit.compile, (self._server,)

    def __repr__(self) -> str:
        return f"CompiledCircuit({self._circuit}, {self._server})"

    @abstractmethod
    def _execute(
        self, values: dict[str, Encrypted], instances: int, cycles: int
    ) -> list[_native.Bits]:
        """Each value has all instances or one. The flip-flops come last, in and out."""

    @abstractmethod
    def _run_files(
        self, inputs: list[Path], output: Path, cycles: int | None, pack: bool
    ) -> None: ...


def with_state(circuit: Circuit, types: Mapping[str, Type]) -> dict[str, Type]:
    """These inputs or outputs, and then the flip-flops if there are any."""
    return {**types, STATE: Bit[circuit.flip_flops]} if circuit.flip_flops else dict(types)
