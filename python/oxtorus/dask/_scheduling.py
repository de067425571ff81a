"""Sending a key and its jobs to each worker once, and running chunks in order."""

from __future__ import annotations

import pickle
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cloudpickle
from distributed import KilledWorker, WorkerPlugin, get_worker

# Chunks under way for each thread of the cluster. Only these are in memory.
_CHUNKS_A_THREAD = 2

# Dask gives up on a task once a few workers have died with it. It is then sent so many times more.
_RESUBMISSIONS = 3


class _Shipment(WorkerPlugin):  # type: ignore[misc]
    """The scheduler keeps a plugin, and hands it to every worker that joins or is restarted."""

    def __init__(self, make: Callable[..., Any]) -> None:
        self._pickled: bytes = cloudpickle.dumps(make)

    def setup(self, worker: object) -> None:
        # Loading a key takes a while, so it is left to a task and not done on the event loop.
        self._lock, self._made = threading.Lock(), None

    def made(self, *arguments: Any) -> Any:
        with self._lock:
            if self._made is None:
                self._made = pickle.loads(self._pickled)(*arguments)
            return self._made


def _run_chunk(evaluator: str, job: str, chunk: tuple[Any, ...]) -> Any:
    shipments = get_worker().plugins
    return shipments[job].made(shipments[evaluator].made())(*chunk)


class Workers:
    """A cluster whose workers each have an evaluator."""

    def __init__(self, client: Any, make_evaluator: Callable[[], Any]) -> None:
        self.client = client
        self._shipped: list[str] = []
        self._is_closed = False
        self._evaluator = self.ship(make_evaluator)

    def ship(self, make: Callable[..., Any]) -> str:
        """Sends a job to all workers, present and future, and returns its name."""
        self._check_open()
        name = f"oxtorus-{uuid.uuid4().hex}"
        self.client.register_plugin(_Shipment(make), name=name)
        self._shipped.append(name)
        return name

    def recall(self, name: str) -> None:
        """Frees a job on all workers."""
        self._shipped.remove(name)
        if self.client.status == "running":
            self.client.unregister_worker_plugin(name)

    def close(self) -> None:
        """Frees all jobs, and the key."""
        self._is_closed = True
        for name in self._shipped[::-1]:
            self.recall(name)

    def threads(self) -> int:
        """How many chunks can run at once."""
        return max(sum(self.client.nthreads().values()), 1)

    def run(self, job: str, chunks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """The result of each chunk, in order. A chunk is kept until its result is here."""
        self._check_open()
        window = _CHUNKS_A_THREAD * self.threads()
        pending: deque[tuple[Any, tuple[Any, ...]]] = deque()
        try:
            for chunk in chunks:
                pending.append((self._submit(job, chunk), chunk))
                if len(pending) >= window:
                    yield self._result(job, *pending.popleft())
            while pending:
                yield self._result(job, *pending.popleft())
        finally:
            for future, _ in pending:
                future.release()

    def _check_open(self) -> None:
        if self._is_closed:
            raise ValueError("this evaluator is closed")

    def _submit(self, job: str, chunk: tuple[Any, ...]) -> Any:
        return self.client.submit(_run_chunk, self._evaluator, job, chunk, pure=False)

    def _result(self, job: str, future: Any, chunk: tuple[Any, ...]) -> Any:
        try:
            for _ in range(_RESUBMISSIONS):
                try:
                    return future.result()
                except KilledWorker:
                    future = self._submit(job, chunk)
            return future.result()
        finally:
            future.release()
