"""A server key on the CPU or on GPUs."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from oxtorus import _native
from oxtorus._arguments import Path, expect
from oxtorus._backend import Backend, gpus_of
from oxtorus._circuit import STATE, Circuit, CompiledCircuit, Server
from oxtorus._encrypted import Encrypted
from oxtorus._keys import ServerKey
from oxtorus._progress import Progress
from oxtorus._types import Bit, bits_in


def _binary(name: str, result: str) -> Callable[[Evaluator, Any, Any], Encrypted]:
    def gate(self: Evaluator, x: Any, y: Any) -> Encrypted:
        return self._gate(name, x, y)

    gate.__doc__ = f"`{result}` for each element, in one bootstrap."
    return gate


class Evaluator(Server):
    """A server key loaded on a back end. Any number of threads may call it.

    Its gates take arrays of bits, which broadcast. One that is not encrypted is public.

    `backend` is "auto" for GPU 0 if the host has one and else the CPU, or "cpu", "gpu", or the
    indices of GPUs. `memory_limit` caps the bytes used on each. Long calls draw a progress bar on a
    terminal or in a notebook, or as `progress` says.
    """

    def __init__(
        self,
        key: ServerKey,
        backend: Backend = "auto",
        *,
        memory_limit: int | None = None,
        progress: bool | None = None,
    ) -> None:
        expect(key, ServerKey, "the key")
        self.key, self._progress = key, progress
        self._backend, self._memory_limit = backend, memory_limit
        self._native = _native.Evaluator(key._native, gpus_of(backend), memory_limit)
        for advice in self._native.advice:
            warnings.warn(advice, RuntimeWarning, stacklevel=2)

    @property
    def device_names(self) -> list[str]:
        """The name of each device."""
        return self._native.devices

    and_ = _binary("and", "x & y")
    or_ = _binary("or", "x | y")
    xor = _binary("xor", "x ^ y")
    nand = _binary("nand", "~(x & y)")
    nor = _binary("nor", "~(x | y)")
    xnor = _binary("xnor", "x == y")
    and_ny = _binary("andny", "~x & y")
    and_yn = _binary("andyn", "x & ~y")
    or_ny = _binary("orny", "~x | y")
    or_yn = _binary("oryn", "x | ~y")

    def not_(self, x: Any) -> Encrypted:
        """`~x` for each element, with no bootstrap."""
        return self._gate("not", x)

    def mux(self, condition: Any, x: Any, y: Any) -> Encrypted:
        """`x if condition else y` for each element, in two bootstraps."""
        return self._gate("mux", condition, x, y)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.key, self._backend, self._memory_limit, self._progress)

    def __repr__(self) -> str:
        return f"Evaluator({self.key.parameters}, {self.key.id}, on {', '.join(self.device_names)})"

    def _gate(self, name: str, *inputs: Any) -> Encrypted:
        arrays = [it if isinstance(it, Encrypted) else self._constant(it, Bit) for it in inputs]
        for array in arrays:
            if array.type != Bit:
                raise TypeError(f"gates take Bit, found {array.type}; give them its `.bits`")
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        bits = [array.broadcast_to(shape)._bits for array in arrays]
        with Progress(self._progress, "bootstraps") as report:
            return Encrypted(self._native.gate(name, bits, report), Bit, shape)

    def _local(self) -> _native.Evaluator:
        return self._native

    def _compile(self, circuit: Circuit) -> LocalCircuit:
        return LocalCircuit(circuit, self)


def _reopen(key: ServerKey, backend: Backend, limit: int | None, shown: bool | None) -> Evaluator:
    return Evaluator(key, backend, memory_limit=limit, progress=shown)


class LocalCircuit(CompiledCircuit):
    """A circuit on this machine's devices."""

    def __init__(self, circuit: Circuit, server: Evaluator) -> None:
        super().__init__(circuit, server)
        self._native = circuit._native.compile(server._native)
        self._evaluator = server

    def _execute(
        self, values: dict[str, Encrypted], instances: int, cycles: int
    ) -> list[_native.Bits]:
        circuit = self._circuit
        with Progress(self._evaluator._progress, "bootstraps") as report:
            if not circuit.flip_flops:
                arguments = [
                    (values[name]._bits, bits_in(it)) for name, it in circuit.inputs.items()
                ]
                results = [bits_in(type) for type in circuit.outputs.values()]
                return self._native.call(arguments, results, report)
            inputs = [(name, values[name]._bits) for name in circuit.inputs]
            state = values[STATE]._bits if STATE in values else None
            return self._native.run(inputs, instances, cycles, state, report)

    def _run_files(self, inputs: list[Path], output: Path, cycles: int | None, pack: bool) -> None:
        with Progress(self._evaluator._progress, "bootstraps") as report:
            self._native.run_files(inputs, output, cycles, pack, report)
