"""A server key on every worker of a cluster."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal

from distributed import Client

from oxtorus import _evaluator, _native, rlwe
from oxtorus._arguments import expect
from oxtorus._backend import gpus_of
from oxtorus._circuit import Circuit, CompiledCircuit, Server
from oxtorus._keys import ServerKey
from oxtorus._progress import Progress
from oxtorus.dask._circuit import ClusterCircuit
from oxtorus.dask._scheduling import Workers

# The most bytes of rows in a chunk of `map`, by default.
_MOST_CHUNK_BYTES = 8 << 20

_OnRows = Callable[[rlwe.Vector], rlwe.Vector]


def _prepare_map(
    function: _OnRows, group: int, server: rlwe.Evaluator
) -> Callable[..., rlwe.Ciphertexts]:
    def on_chunk(rows: rlwe.Ciphertexts) -> rlwe.Ciphertexts:
        result, instances = function(server.upload(rows)), len(rows) // group
        expect(result, rlwe.Vector, "the function's result")
        # A sum over the rows, say, would depend on where the chunks were cut.
        if len(result.shape) != 2 or len(result) % instances:
            raise ValueError(
                f"expected rows of results for each of {instances} instances, found shape "
                f"{result.shape}; combine the instances after `map`"
            )
        return result.download()

    return on_chunk


class Evaluator(Server):
    """The workers of a `distributed.Client`, as an evaluator for `compile` and `run`.

    The key goes to each worker once, also to one that joins later. A worker takes the `backend`
    that it is told, and by default the first GPU that it sees. A task has `chunk_size` instances,
    and by default as many as give each thread one, within a gigabyte. Without `pack`, results
    travel whole, which a key that cannot pack needs.
    """

    def __init__(
        self,
        cluster: Any,
        key: ServerKey | rlwe.ServerKey,
        backend: Literal["auto", "cpu", "gpu"] = "auto",
        *,
        chunk_size: int | None = None,
        pack: bool = True,
        progress: bool | None = None,
    ) -> None:
        expect(cluster, Client, "the cluster")
        expect(key, ServerKey | rlwe.ServerKey, "the key, which goes to every worker,")
        # A worker would refuse it only at its first task.
        gpus_of(backend)
        if chunk_size is not None and operator.index(chunk_size) < 1:
            raise ValueError(f"expected chunks of at least 1 instance, found {chunk_size}")
        self.key, self._chunk_size, self._packs, self._progress = key, chunk_size, pack, progress
        if isinstance(key, rlwe.ServerKey):
            self._workers = Workers(cluster, partial(rlwe.Evaluator, key, backend))
            return
        if pack:
            key._native.check_packing()
        self._on_cpu = cache(partial(_evaluator.Evaluator, key, "cpu"))
        self._workers = Workers(
            cluster, partial(_evaluator.Evaluator, key, backend, progress=False)
        )

    def map(self, function: _OnRows, rows: rlwe.Ciphertexts, *, group: int = 1) -> rlwe.Ciphertexts:
        """For BFV, BGV and CKKS: `function` on chunks of the rows of a matrix, and all its results.

        An instance is `group` rows, which no chunk splits. **The function must not mix instances**,
        since it sees only some of them.
        """
        expect(self.key, rlwe.ServerKey, "the key of vectors")
        expect(rows, rlwe.Ciphertexts, "the rows")
        if len(rows.shape) != 2 or group < 1 or len(rows) % group:
            raise ValueError(
                f"expected a matrix of whole groups of {group} rows, found {rows.shape}"
            )
        most = _MOST_CHUNK_BYTES // (group * len(rows[:1].to_bytes()))
        share = -(-len(rows) // (group * self._workers.threads()))
        starts = range(0, len(rows), size := group * (self._chunk_size or max(min(share, most), 1)))
        job, parts = self._workers.ship(partial(_prepare_map, function, group)), []
        try:
            with Progress(self._progress, "chunks") as report:
                for part in self._workers.run(job, ((rows[at : at + size],) for at in starts)):
                    parts.append(part)
                    report(len(parts), len(starts))
        finally:
            self._workers.recall(job)
        return rlwe.Ciphertexts.stack(parts)

    def close(self) -> None:
        """Frees the key and the circuits on the workers. The cluster goes on."""
        self._workers.close()

    def __enter__(self) -> Evaluator:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"dask.Evaluator({self.key.parameters}, {self.key.id}, {self._workers.client})"

    def _local(self) -> _native.Evaluator:
        expect(self.key, ServerKey, "the key of a circuit")
        return self._on_cpu()._native

    def _compile(self, circuit: Circuit) -> CompiledCircuit:
        """It is mapped here, and stays on the workers until `close`."""
        expect(self.key, ServerKey, "the key of a circuit")
        options = self._packs, self._chunk_size, self._progress
        return ClusterCircuit(circuit, self, self._workers, *options)
