"""Arrays that share their elements as NumPy's do, also through an index that is secret."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oxtorus._errors import TraceError
from oxtorus._trace import exact
from oxtorus._trace.exact import Exact, places_of
from oxtorus._types import Array, Type, holding


@dataclass
class _Memory:
    """What an array shares with its views."""

    values: Exact


class _Entry:
    """The memory of a table's entry at a secret position. Past either end it is always zero."""

    def __init__(self, table: View, index: Exact) -> None:
        self._table, self._position = table, _position(index, len(table.places))
        self._latest: tuple[Exact, Exact] | None = None

    @property
    def values(self) -> Exact:
        source = self._table.memory.values
        if self._latest is None or self._latest[0] is not source:
            table = self._table.read()
            entry = Exact.of(table.tensor.lookup(self._position.tensor))
            self._latest = source, entry.within(min(table.low, 0), max(table.high, 0))
        return self._latest[1]

    @values.setter
    def values(self, new: Exact) -> None:
        old = self._table.read()
        type = exact.common(old, new)
        stored = old.cast(type).store(self._position.tensor, new.cast(type))
        self._table.write(Exact(stored, min(old.low, new.low), max(old.high, new.high)))


def _position(index: Exact, length: int) -> Exact:
    """An unsigned position on an axis, or one past its end."""
    if index.low >= 0:
        return index.within(0, index.high)
    wide = holding(min(index.low, -length), max(index.high, length))
    offset = exact.multiply(exact.apply("less", index, Exact.public(0)), Exact.public(length), wide)
    return Exact.of(exact.add(index, offset, wide).cast(Type(wide.width)))


@dataclass(frozen=True, eq=False)
class View:
    """The elements at some `places` of a memory."""

    memory: _Memory | _Entry
    places: Array

    @staticmethod
    def of(values: Exact) -> View:
        """All of a new memory."""
        return View(_Memory(values), places_of(values.shape))

    @property
    def is_scalar(self) -> bool:
        """Whether it is a single integer, and not a view of one in an array as `x[0, ...]` is."""
        return not self.places.ndim and not self.memory.values.shape

    def read(self) -> Exact:
        """Its wires, as they are now."""
        if not self.places.size:
            raise ValueError(f"cannot compute on an empty array, of shape {self.places.shape}")
        return self.memory.values.take(self.places)

    def write(self, new: Exact, key: Any = ...) -> None:
        """Assigns at a public index."""
        if not self.places.flags.writeable:
            raise ValueError("assignment destination is read-only")
        targets = np.asarray(self.places[key])
        if targets.size:
            new = new.broadcast(targets.shape)
            size = math.prod((old := self.memory.values).shape)
            sources = np.arange(size)
            sources[targets.ravel()] = size + np.arange(targets.size)
            self.memory.values = exact.concatenate([old, new]).take(sources.reshape(old.shape))

    def moved(self, move: Callable[[Array], Any]) -> View:
        """What a NumPy function that only moves elements makes of it: a view if that gives one."""
        places = np.asarray(move(self.places))
        if places.size and not np.may_share_memory(places, self.places):
            return View.of(self.memory.values.take(places))
        return View(self.memory, places)

    def _entry(self, index: Exact | Array) -> View:
        if not isinstance(index, Exact):
            return View(self.memory, self.places[index, ...])
        return View(_Entry(self, index), places_of(self.places.shape[1:]))


class Selection:
    """What an index with some secret parts picks. Those are `Exact`, and the others as NumPy's.

    All integers and arrays in it broadcast together, and each of their elements picks one entry.
    """

    def __init__(self, view: View, key: Sequence[Any]) -> None:
        picking = [at for at, part in enumerate(key) if not _is_slicing(part)]
        indices = [key[at] if isinstance(key[at], Exact) else _public(key[at]) for at in picking]
        sliced = view.places[tuple(part if _is_slicing(part) else slice(None) for part in key)]
        # An ellipsis stands for any number of axes, so those after one count from the end.
        ellipsis = next((at for at, part in enumerate(key) if part is ...), len(key))
        axes = [at if at < ellipsis else sliced.ndim + at - len(key) for at in picking]
        table = View(view.memory, np.moveaxis(sliced, axes, range(len(axes))))

        outer = np.broadcast_shapes(*(index.shape for index in indices))
        self._entries = [table] * math.prod(outer)
        for index in indices:
            places = np.broadcast_to(places_of(index.shape), outer).ravel()
            for at, place in enumerate(places):
                self._entries[at] = self._entries[at]._entry(index.take(np.asarray(place)))

        self._places = places_of(outer + table.places.shape[len(axes) :])
        # The axes of the indices take their place if they are neighbours, and else come first.
        if picking[-1] - picking[0] < len(picking):
            own = np.arange(len(outer))
            self._places = np.moveaxis(self._places, own.tolist(), (own + axes[0]).tolist())
        self.is_view = not outer and self._places.ndim > 0

    def view(self) -> View:
        """A copy, unless it `is_view`."""
        if self.is_view:
            return self._entries[0]
        return View.of(exact.concatenate([it.read() for it in self._entries]).take(self._places))

    def write(self, new: Exact) -> None:
        """Where two indices are equal, the later one's value stays."""
        new, order = new.broadcast(self._places.shape), np.argsort(self._places, axis=None)
        for entry, own in zip(self._entries, np.split(order, len(self._entries)), strict=True):
            entry.write(new.take(own.reshape(entry.places.shape)))


def _is_slicing(part: Any) -> bool:
    return part is None or part is ... or isinstance(part, slice)


def _public(part: Any) -> Array:
    index = np.asarray(part)
    if index.dtype.kind not in "iu":
        raise TraceError(f"beside a secret, an index must be integers, and not of {index.dtype}")
    return index
