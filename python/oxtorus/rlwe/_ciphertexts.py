"""Encrypted arrays in host memory."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from oxtorus import _native
from oxtorus._arguments import Path, as_bytes, expect
from oxtorus._errors import TraceError
from oxtorus._types import Shape
from oxtorus.rlwe._layout import Layout
from oxtorus.rlwe._parameters import Parameters


class EncryptedArray:
    """What is public about encrypted numbers, wherever they are."""

    _native: Any
    _layout: Layout
    parameters: Parameters

    # NumPy's arrays then leave `array + x` to this class.
    __array_ufunc__ = None

    @property
    def shape(self) -> Shape:
        """That of a number, a vector or a matrix."""
        return self._layout.shape

    @property
    def level(self) -> int:
        """For CKKS and BGV, the number of products that can still follow in a row."""
        return self._state[1]

    @property
    def noise_budget(self) -> float | None:
        """For BFV and BGV, how many times the bound on the noise can still double."""
        return self._state[2]

    @property
    def largest_value(self) -> float | None:
        """For CKKS, the largest absolute value that fits at this level."""
        return self._state[3]

    @property
    def _state(self) -> tuple[int, int, float | None, float | None]:
        state: tuple[int, int, float | None, float | None] = self._native.state
        return state

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single encrypted number has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, level={self.level}, {self.parameters})"

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TraceError(
            "these numbers are encrypted, so they can be added and multiplied, not read"
        )

    __bool__ = __array__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse

    def _rows(self, key: int | slice) -> tuple[int, int, Layout]:
        """The range of ciphertexts that an index means, and their layout."""
        if len(self.shape) != 2 or isinstance(key, tuple):
            raise TypeError("only the rows of a matrix can be indexed; mask slots with a product")
        rows = range(len(self))[key]
        if isinstance(rows, int):
            return rows, rows + 1, replace(self._layout, shape=self.shape[1:])
        if rows.step != 1:
            raise ValueError(f"expected a slice with a step of 1, found {rows.step}")
        return rows.start, rows.stop, replace(self._layout, shape=(len(rows), self.shape[1]))


def stacked(parts: Sequence[EncryptedArray], kind: type) -> Layout:
    """The layout of the matrix that has the rows of all these, which must be of `kind`."""
    for part in parts:
        expect(part, kind, "each part")
    layouts = [part._layout for part in parts]
    if len({layout.width for layout in layouts}) != 1:
        raise ValueError(
            f"expected rows of one length, found shapes {[it.shape for it in layouts]}"
        )
    return Layout(
        (sum(layout.count for layout in layouts), layouts[0].width),
        layouts[0].slots,
        all(layout.is_zero_padded for layout in layouts),
        any(layout.is_complex for layout in layouts),
        all(layout.is_repeated for layout in layouts),
    )


class Ciphertexts(EncryptedArray):
    """An encrypted number, vector or matrix, to store or send. To compute, upload it."""

    def __init__(self, native: _native.Ciphertexts, layout: Layout) -> None:
        self._native, self._layout = native, layout
        self.parameters = Parameters(native.parameters)

    def save(self, path: Path) -> None:
        """Writes a file atomically. It has all slots, and does not record the shape."""
        self._native.save(path, True)

    def to_bytes(self) -> bytes:
        """The bytes that `save` writes."""
        return bytes(self._native.to_bytes())

    @staticmethod
    def load(path: Path, shape: int | Shape | None = None) -> Ciphertexts:
        """Reads a file as an array of `shape`, or else as one vector of all its slots."""
        return received(_native.Ciphertexts.load(path), shape)

    @staticmethod
    def from_bytes(data: bytes, shape: int | Shape | None = None) -> Ciphertexts:
        """`load` from memory."""
        return received(_native.Ciphertexts.from_bytes(as_bytes(data)), shape)

    @staticmethod
    def stack(parts: Iterable[Ciphertexts]) -> Ciphertexts:
        """The matrix of these rows, or of the rows of these matrices. They must have one level."""
        parts = list(parts)
        layout = stacked(parts, Ciphertexts)
        return Ciphertexts(_native.Ciphertexts.concat([part._native for part in parts]), layout)

    def __getitem__(self, key: int | slice) -> Ciphertexts:
        start, stop, layout = self._rows(key)
        return Ciphertexts(self._native.slice(start, stop), layout)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.to_bytes(), self._layout)

    def _ask_to_upload(self, other: object) -> Any:
        # A vector on the other side uploads these itself.
        if isinstance(other, EncryptedArray) and not isinstance(other, Ciphertexts):
            return NotImplemented
        raise TypeError("Ciphertexts only travel; compute on `server.upload(ciphertexts)`")

    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __matmul__ = _ask_to_upload
    __radd__ = __rsub__ = __rmul__ = __rmatmul__ = _ask_to_upload


def received(native: _native.Ciphertexts, shape: int | Shape | None) -> Ciphertexts:
    """Ciphertexts from elsewhere, of whose padding nothing is known."""
    count, slots = native.state[0], native.parameters.slots
    shape = np.broadcast_shapes(count * slots if shape is None else shape)
    layout = Layout(shape, slots, is_zero_padded=False, is_repeated=math.prod(shape[-1:]) > 1)
    if layout.count != count:
        raise ValueError(f"shape {shape} takes {layout.count} ciphertexts, and there are {count}")
    return Ciphertexts(native, layout)


def _unpickle(data: bytes, layout: Layout) -> Ciphertexts:
    return Ciphertexts(_native.Ciphertexts.from_bytes(data), layout)
