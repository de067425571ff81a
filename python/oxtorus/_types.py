"""The types of encrypted values, and their bits."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Type:
    """An integer type, or an array of one: `Bit`, `Uint[8]`, `Int[13]`, `Uint[4][8, 8]`.

    `Bit` is `Uint[1]`, and behaves as NumPy's `bool`.
    """

    width: int
    signed: bool = False
    shape: Shape = ()

    def __post_init__(self) -> None:
        if self.width < 1:
            raise ValueError(f"expected a width of at least 1 bit, found {self.width}")
        if any(length < 1 for length in self.shape):
            raise ValueError(f"expected axes of at least 1 element, found shape {self.shape}")

    def __getitem__(self, shape: int | Shape) -> Type:
        if self.shape:
            raise TypeError(f"{self} has a shape already; give all axes at once, as in [2, 3]")
        lengths = shape if isinstance(shape, tuple) else (shape,)
        return replace(self, shape=tuple(map(operator.index, lengths)))

    # Without this, Python would iterate through `__getitem__`.
    __iter__ = None

    def __repr__(self) -> str:
        family = "Int" if self.signed else "Uint"
        name = "Bit" if self.element == Bit else f"{family}[{self.width}]"
        return f"{name}{list(self.shape)}" if self.shape else name

    @property
    def element(self) -> Type:
        """The same without its shape."""
        return replace(self, shape=())

    @property
    def min(self) -> int:
        """The least value of an element."""
        return -(1 << self.width - 1) if self.signed else 0

    @property
    def max(self) -> int:
        """The greatest value of an element."""
        return (1 << self.width - self.signed) - 1

    @property
    def dtype(self) -> np.dtype[Any]:
        """What it decrypts to: the smallest dtype that holds it, or `object` past 64 bits."""
        if self.element == Bit:
            return np.dtype(bool)
        if self.width > 64:
            return np.dtype(object)
        size = next(size for size in (1, 2, 4, 8) if 8 * size >= self.width)
        return np.dtype(f"{'i' if self.signed else 'u'}{size}")


class _Family:
    def __init__(self, signed: bool) -> None:
        self._signed = signed

    def __getitem__(self, width: int) -> Type:
        return Type(operator.index(width), self._signed)

    __iter__ = None

    def __repr__(self) -> str:
        return "Int without a width" if self._signed else "Uint without a width"


Uint = _Family(signed=False)
"""`Uint[8]` is the type of unsigned integers of 8 bits."""
Int = _Family(signed=True)
"""`Int[8]` is the type of two's-complement integers of 8 bits."""
Bit = Type(1)
"""The type of truth values."""


def type_of(description: Any) -> Type:
    """A type as it is, or the one for a NumPy dtype of integers or `bool`."""
    if isinstance(description, Type):
        return description
    if isinstance(description, np.dtype | type):
        dtype = np.dtype(description)
        if dtype.kind == "b":
            return Bit
        if dtype.kind in "iu":
            return Type(8 * dtype.itemsize, dtype.kind == "i")
    raise TypeError(f"expected a type such as ox.Uint[8] or ox.Bit, found {description}")


def holding(low: int, high: int) -> Type:
    """The narrowest type with all values from `low` to `high`."""
    if low >= 0:
        return Type(max(high.bit_length(), 1))
    return Type(max(~low, high).bit_length() + 1, signed=True)


def bits_in(type: Type) -> int:
    """The bits of all its elements together."""
    return type.width * math.prod(type.shape)


def layout(type: Type) -> tuple[Shape, int, bool]:
    """A type as the native module takes it."""
    return type.shape, type.width, type.signed


def batch_shape(shape: Shape, type: Type, what: str = "the values") -> Shape:
    """The axes that count instances: those before the type's own."""
    cut = len(shape) - len(type.shape)
    if cut < 0 or shape[cut:] != type.shape:
        raise ValueError(
            f"expected {what} to have a shape that ends in {type.shape}, found {shape}"
        )
    return shape[:cut]


def unmasked(values: Any) -> Array:
    """`np.asarray`, which by itself would take what lies under a mask for a value."""
    if np.ma.is_masked(values):
        raise ValueError("expected values with none masked; use `filled` first")
    return np.asarray(values)


def integers(values: Any) -> Array:
    """The values as an array of integers, with none rounded on the way."""
    array = unmasked(values)
    if array.dtype.kind in "biu":
        return array
    # NumPy makes floats of a list that has both large and negative integers.
    exact = array if isinstance(values, np.ndarray) else np.asarray(values, dtype=object)
    if array.dtype.kind in "fO":
        try:
            whole = np.array([int(value) for value in exact.flat], dtype=object)
            if (whole == exact.ravel()).all():
                return whole.reshape(exact.shape)
        except (TypeError, ValueError, OverflowError):
            pass
    raise TypeError(f"expected whole numbers, found other values, of dtype {array.dtype}")


def to_bits(values: Any, type: Type) -> NDArray[np.uint8]:
    """The bits of each value along a new last axis, the lowest first."""
    array = integers(values)
    if array.size and not type.min <= int(array.min()) <= int(array.max()) <= type.max:
        raise OverflowError(
            f"expected values from {type.min} to {type.max} for {type.element}, found others"
        )
    if type.width <= 64:
        words = array.astype(type.dtype.newbyteorder("<"), order="C").reshape(-1, 1)
        octets = words.view(np.uint8)
    else:
        size = (type.width + 7) // 8
        encoded = (int(value).to_bytes(size, "little", signed=type.signed) for value in array.flat)
        octets = np.frombuffer(b"".join(encoded), np.uint8).reshape(-1, size)
    bits = np.unpackbits(octets, axis=1, count=type.width, bitorder="little")
    return bits.reshape(*array.shape, type.width)


def from_bits(data: bytes | Array, type: Type, shape: Shape) -> Any:
    """The inverse of `to_bits`. With no axes it gives a Python `int` or `bool`."""
    bits = np.frombuffer(data, np.uint8).reshape(-1, type.width)
    size = type.dtype.itemsize if type.width <= 64 else (type.width + 7) // 8
    extension = np.repeat(bits[:, -1:] * type.signed, 8 * size - type.width, axis=1)
    octets = np.packbits(np.hstack([bits, extension]), axis=1, bitorder="little")
    if type.width <= 64:
        array = octets.view(type.dtype.newbyteorder("<"))
    else:
        numbers = [int.from_bytes(row.tobytes(), "little", signed=type.signed) for row in octets]
        array = np.array(numbers, dtype=object)
    return array.reshape(shape) if shape else array.item()
