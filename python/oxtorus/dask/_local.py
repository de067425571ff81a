"""A cluster on this machine."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client, Nanny, Scheduler, SpecCluster

# Dask always serves a few pages of status. This keeps them to this machine too.
_LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}

# By default Dask gives up on a worker for good if it takes 15 seconds to restart.
_PATIENCE = {"distributed.deploy.lost-worker-timeout": "1h"}


@contextmanager
def local_cluster(gpus: Sequence[int | None] = (0,)) -> Iterator[Any]:
    """For a `with` block: a `distributed.Client` with a worker process for each of `gpus`.

    A card may be listed twice, and `None` gives a worker that sees no card. One that dies is
    restarted. All listen on 127.0.0.1 alone, and there is no dashboard.
    """
    if not gpus:
        raise ValueError("expected at least one GPU, or None for a worker without one")
    workers = {
        index: {
            "cls": Nanny,
            "options": {
                **_LOOPBACK,
                "env": {"CUDA_VISIBLE_DEVICES": _device_name(gpu)},
                # One thread reads and writes while the other keeps the card busy.
                "nthreads": 2,
                "memory_limit": 0,
                "silence_logs": logging.WARNING,
            },
        }
        for index, gpu in enumerate(gpus)
    }
    scheduler = {"cls": Scheduler, "options": {**_LOOPBACK, "port": 0}}
    with (
        dask.config.set(_PATIENCE),
        SpecCluster(workers, scheduler, silence_logs=logging.WARNING) as cluster,
        Client(cluster) as client,
    ):
        yield client


def _device_name(gpu: int | None) -> str:
    """Indices count the cards that this process sees."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if gpu is None or visible is None:
        return "" if gpu is None else str(gpu)
    names = visible.split(",") if visible else []
    if not 0 <= gpu < len(names):
        raise ValueError(f"CUDA_VISIBLE_DEVICES lists {len(names)} cards, so there is no GPU {gpu}")
    return names[gpu]
