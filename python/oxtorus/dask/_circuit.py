"""A circuit's instances in chunks: how they are cut, run on a worker, and joined."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from oxtorus import _native
from oxtorus._arguments import Path
from oxtorus._circuit import Circuit, CompiledCircuit, Server, with_state
from oxtorus._encrypted import Encrypted, from_ports, to_ports
from oxtorus._evaluator import Evaluator, LocalCircuit
from oxtorus._ports import check_signs, extract, listed, port_names, signed_ports
from oxtorus._progress import Progress
from oxtorus._types import Type, bits_in
from oxtorus.dask._scheduling import Workers

# The most inputs and outputs of a chunk by default: a gigabyte once a worker has expanded them.
_MOST_CHUNK_BITS = 1 << 18

# So many bits are packed into one ring ciphertext.
_BLOCK_BITS = 512

# Some instances: a file for each source of inputs, and the inputs that it has.
_Files = list[tuple[bytes, list[str]]]


def _run_on_worker(
    compiled: LocalCircuit, pack: bool, keep_state: bool, files: _Files, count: int, cycles: int
) -> bytes:
    circuit = compiled._circuit
    types, values = with_state(circuit, circuit.inputs), {}
    for data, names in files:
        ports = _native.Ports.from_bytes(data)
        values.update({name: from_ports(ports, name, types[name]) for name in names})
    types = with_state(circuit, circuit.outputs) if keep_state else circuit.outputs
    results = zip(types.items(), compiled._execute(values, count, cycles), strict=False)
    outputs = {name: Encrypted(bits, it, (count, *it.shape)) for (name, it), bits in results}
    ports = to_ports(outputs, types)
    return (compiled._evaluator._native.pack_ports(ports) if pack else ports).to_bytes()


def _prepare_worker(circuit: Circuit, evaluator: Evaluator) -> Callable[..., bytes]:
    return partial(_run_on_worker, evaluator._compile(circuit))


class ClusterCircuit(CompiledCircuit):
    """A circuit on all workers of a cluster."""

    def __init__(
        self,
        circuit: Circuit,
        server: Server,
        workers: Workers,
        pack: bool,
        chunk_size: int | None,
        progress: bool | None,
    ) -> None:
        super().__init__(circuit, server)
        self._workers, self._packs = workers, pack
        self._chunk_size, self._progress = chunk_size, progress
        self._job = workers.ship(partial(_prepare_worker, circuit))

    def _execute(
        self, values: dict[str, Encrypted], instances: int, cycles: int
    ) -> list[_native.Bits]:
        types = with_state(self._circuit, self._circuit.inputs)
        sources = []
        for name, value in values.items():
            width = bits_in(types[name])
            port = name, ((), width, False), value._bits
            sources.append(_native.Ports(len(value._bits) // width, [port]))

        def cut(start: int, stop: int) -> _Files:
            return [
                (self._excerpt(ports, *((0, 1) if ports.instances == 1 else (start, stop))), [name])
                for ports, name in zip(sources, values, strict=True)
            ]

        size, pack = self._size(instances), self._packs
        parts = list(self._run(cut, instances, size, cycles, pack, keep_state=True))
        results = []
        for name, type in with_state(self._circuit, self._circuit.outputs).items():
            pieces = [extract(ports, name, type) for ports in parts]
            results.append(pieces[0] if len(pieces) == 1 else _native.Bits.concat(pieces))
        return results

    def _run_files(self, inputs: list[Path], output: Path, cycles: int | None, pack: bool) -> None:
        readers = [_native.Reader(path) for path in inputs]
        names = _wiring(self._circuit.inputs, readers, inputs)
        counts = {reader.instances for reader in readers} - {1}
        if len(counts) > 1:
            raise ValueError(
                f"expected files of one number of instances or 1, found {sorted(counts)}"
            )
        instances = counts.pop() if counts else 1
        shared = [self._excerpt(it.read(1), 0, 1) if it.instances == 1 else None for it in readers]

        def cut(start: int, stop: int) -> _Files:
            return [
                (whole or self._excerpt(reader.read(stop - start), 0, stop - start), own)
                for reader, whole, own in zip(readers, shared, names, strict=True)
            ]

        outputs = self._circuit.outputs
        # Packed chunks join into one file only if each is whole blocks.
        bits = sum(bits_in(type) for type in outputs.values())
        unit = _BLOCK_BITS // math.gcd(_BLOCK_BITS, bits) if pack else 1
        size = -(-self._size(instances) // unit) * unit
        writer = _native.Writer(output, instances, signed_ports(outputs))
        try:
            cycles = 1 if cycles is None else cycles
            for ports in self._run(cut, instances, size, cycles, pack, keep_state=False):
                writer.write(ports, pack and instances > 0)
            writer.close(True)
        finally:
            writer.close(False)

    def _size(self, instances: int) -> int:
        types = (
            with_state(self._circuit, self._circuit.inputs).values(),
            self._circuit.outputs.values(),
        )
        most = _MOST_CHUNK_BITS // sum(bits_in(type) for side in types for type in side)
        return self._chunk_size or max(min(-(-instances // self._workers.threads()), most), 1)

    def _excerpt(self, ports: _native.Ports, start: int, stop: int) -> bytes:
        data = ports.excerpt(start, stop)
        if not self._packs or start == stop:
            return data
        part = _native.Ports.from_bytes(data)
        return data if part.is_compact else self._server._local().pack_ports(part).to_bytes()

    def _run(
        self,
        cut: Callable[[int, int], _Files],
        instances: int,
        size: int,
        cycles: int,
        pack: bool,
        keep_state: bool,
    ) -> Iterator[_native.Ports]:
        # No instances still make one chunk, which gives the results their ports.
        ranges = ((start, min(start + size, instances)) for start in range(0, instances or 1, size))
        chunks = ((pack, keep_state, cut(start, end), end - start, cycles) for start, end in ranges)
        done = 0
        with Progress(self._progress, "instances") as report:
            for data in self._workers.run(self._job, chunks):
                ports = _native.Ports.from_bytes(data)
                report(done := done + ports.instances, instances)
                yield ports


def _wiring(
    inputs: dict[str, Type], readers: list[_native.Reader], paths: Iterable[Path]
) -> list[list[str]]:
    """The inputs that each file has."""
    for reader in readers:
        check_signs(reader.fields, inputs)
    ports = [{name for name, *_ in reader.fields} for reader in readers]
    first = {name: port_names(name, type)[0] for name, type in inputs.items()}
    names = [[name for name in inputs if first[name] in own] for own in ports]
    for name in inputs:
        if (found := sum(name in own for own in names)) != 1:
            raise ValueError(f"expected input {name!r} in one file, found it in {found}")
    for path, own in zip(paths, names, strict=True):
        if not own:
            raise ValueError(f"{path}: expected one of the inputs {listed(inputs)}, found none")
    return names
