"""What a server needs of a model."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from oxtorus import rlwe
from oxtorus._arguments import expect
from oxtorus._circuit import Circuit, CompiledCircuit, from_compiled
from oxtorus._encrypted import Encrypted
from oxtorus._errors import NoiseError
from oxtorus._types import Array, Type
from oxtorus.ml import _archive
from oxtorus.ml._rectifiers import LARGEST_SCORE, Rectifiers
from oxtorus.ml._rows import EncryptedRows, ports, unwrapped


class ServerPart(_archive.Stored):
    """A model's weights. It has the `id` of the client's part that it goes with."""

    id: str
    # For `run_files` and the command line. There is none for CKKS.
    circuit: Circuit | None = None

    @cached_property
    def bootstraps(self) -> int:
        """Those of one row in a large batch, under the default parameters. CKKS takes none."""
        return self.circuit.cost().bootstraps if self.circuit else 0

    def run(self, server: Any, rows: EncryptedRows, *, pack: bool = False) -> EncryptedRows:
        """The encrypted predictions, on an evaluator or on a cluster.

        `pack` makes them small, for the way to the client. Those of CKKS always are.
        """
        predictions = self._predict(server, rows, pack)
        return EncryptedRows(ports(self.id)[1], rows._count, predictions)

    def to_bytes(self) -> bytes:
        """The bytes that `save` writes. They have a circuit's mappings, so loading maps nothing."""
        return _archive.write("server part", {"id": self.id, **self._contents()})

    @classmethod
    def from_bytes(cls, data: bytes) -> ServerPart:
        """`load` from memory."""

        def build(it: dict[str, Any]) -> ServerPart:
            if "circuit" not in it:
                sums = [it[f"sums_{index}"] for index in range(it["layers"])]
                return CkksPart(it["id"], Rectifiers(sums, it["tolerance"]))
            inputs, outputs = (
                {name: Type(width, signed, tuple(shape))}
                for name, (width, signed, shape) in zip(ports(it["id"]), it["types"], strict=True)
            )
            return CircuitPart(it["id"], from_compiled(it["circuit"].tobytes(), inputs, outputs))

        return _archive.read(data, "server part", build)

    def __repr__(self) -> str:
        return f"ServerPart({self.id}, {self.circuit or 'CKKS'})"

    @abstractmethod
    def _predict(
        self, server: Any, x: EncryptedRows, pack: bool
    ) -> Encrypted | rlwe.Ciphertexts: ...

    @abstractmethod
    def _contents(self) -> dict[str, Any]: ...

    @abstractmethod
    def _simulate(self, encoded: dict[str, Array]) -> dict[str, Any]: ...


class CircuitPart(ServerPart):
    """For TFHE. It keeps the evaluator of its latest run, with the plans made for that."""

    circuit: Circuit

    def __init__(self, id: str, circuit: Circuit) -> None:
        self.id, self.circuit = id, circuit
        self._latest: CompiledCircuit | None = None

    def _predict(self, server: Any, x: EncryptedRows, pack: bool) -> Encrypted:
        name, result = ports(self.id)
        rows, compiled = unwrapped(x, name, Encrypted), self._latest
        if compiled is None or compiled._server is not server:
            compiled = self._latest = self.circuit.compile(server)
        predictions = compiled({name: rows})[result]
        return compiled._server.pack(predictions) if pack else predictions

    def __reduce__(self) -> tuple[Any, ...]:
        return CircuitPart, (self.id, self.circuit)

    def _contents(self) -> dict[str, Any]:
        types = *self.circuit.inputs.values(), *self.circuit.outputs.values()
        return {
            "types": [(type.width, type.signed, type.shape) for type in types],
            "circuit": np.frombuffer(self.circuit._compiled_file, np.uint8),
        }

    def _simulate(self, encoded: dict[str, Array]) -> dict[str, Any]:
        return self.circuit.simulate(encoded)


class CkksPart(ServerPart):
    """For CKKS."""

    def __init__(self, id: str, network: Rectifiers) -> None:
        self.id, self._network = id, network

    def _predict(self, server: Any, x: EncryptedRows, pack: bool) -> rlwe.Ciphertexts:
        network = self._network
        rows, width = unwrapped(x, ports(self.id)[0], rlwe.Ciphertexts), network.features
        if rows.level < network.depth:
            raise NoiseError(
                f"the model takes {network.depth} levels, and the rows have {rows.level}; make the "
                "key from `model.parameters`"
            )
        scores: rlwe.Ciphertexts
        if hasattr(server, "map"):
            scores = server.map(network, rows, group=width)
        else:
            expect(server, rlwe.Evaluator, "the server of a model for CKKS")
            blocks = (rows[start : start + width] for start in range(0, len(rows), width))
            scores = rlwe.Ciphertexts.stack(network(server.upload(it)).download() for it in blocks)
        if (scores.largest_value or 0) < LARGEST_SCORE:
            raise NoiseError("this set has no room for the scores; use `model.parameters`")
        return scores

    def _contents(self) -> dict[str, Any]:
        sums = {f"sums_{index}": it for index, it in enumerate(self._network.sums)}
        return {"layers": len(sums), "tolerance": self._network.tolerance, **sums}

    def _simulate(self, encoded: dict[str, Array]) -> dict[str, Any]:
        name, result = ports(self.id)
        scores = self._network.scores(np.atleast_2d(encoded[name]))
        return {result: scores if encoded[name].ndim == 2 else scores[0]}
