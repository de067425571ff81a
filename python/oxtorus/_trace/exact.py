"""Arrays of integers with public bounds, held in no more bits than those need.

NumPy computes in 64 bits wherever it can, and every bit here costs bootstraps.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oxtorus._native import Tensor
from oxtorus._types import Array, Shape, Type, holding, integers, layout, to_bits


@dataclass(frozen=True)
class Exact:
    """A tensor whose elements all lie from `low` to `high`."""

    tensor: Tensor
    low: int
    high: int

    @staticmethod
    def of(tensor: Tensor) -> Exact:
        """With the bounds of its type."""
        type = Type(*tensor.layout[1:])
        return Exact(tensor, type.min, type.max)

    @staticmethod
    def public(values: Any) -> Exact:
        """Constants, which fold into the gates that read them."""
        if not (array := integers(values)).size:
            raise ValueError(f"cannot compute on an empty array, of shape {array.shape}")
        low, high = int(array.min()), int(array.max())
        type = holding(low, high)[array.shape]
        return Exact(Tensor(to_bits(array, type).tobytes(), layout(type)), low, high)

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return tuple(self.tensor.layout[0])

    def cast(self, type: Type) -> Tensor:
        """The tensor modulo 2^width."""
        if self.tensor.layout[1:] == (type.width, type.signed):
            return self.tensor
        return self.tensor.cast(type.width, type.signed)

    def within(self, low: int, high: int) -> Exact:
        """With further bounds, which the caller vouches for."""
        low, high = max(low, self.low), min(high, self.high)
        return Exact(self.cast(holding(low, high)), low, high)

    def wrapped(self, type: Type) -> Exact:
        """The values that `type` has for these modulo 2^width."""
        return self if fits(self.low, self.high, type) else Exact.of(self.cast(type))

    def take(self, places: Array) -> Exact:
        """The elements at these places, in their shape."""
        return Exact(self.tensor.take(places.ravel().tolist(), places.shape), self.low, self.high)

    def moved(self, move: Callable[[Array], Any]) -> Exact:
        """What a NumPy function that only moves elements makes of it."""
        return self.take(np.asarray(move(places_of(self.shape))))

    def broadcast(self, shape: Shape) -> Exact:
        """Repeated to fill a shape."""
        return self if self.shape == shape else self.moved(lambda it: np.broadcast_to(it, shape))


def places_of(shape: Shape) -> Array:
    """An array of this shape that counts its elements."""
    return np.arange(math.prod(shape)).reshape(shape)


def fits(low: int, high: int, type: Type) -> bool:
    """Whether `type` has all values from `low` to `high`."""
    return type.min <= low and high <= type.max


def common(*arrays: Exact) -> Type:
    """The narrowest type that holds all of them."""
    return holding(min(x.low for x in arrays), max(x.high for x in arrays))


def apply(operation: str, x: Exact, y: Exact, type: Type | None = None) -> Exact:
    """A native operation in `type`, or else in one that holds both operands."""
    type = type or common(x, y)
    return Exact.of(x.cast(type).binary(operation, y.cast(type)))


def concatenate(parts: Sequence[Exact]) -> Exact:
    """All elements of all parts, on one axis."""
    type = common(*parts)
    tensor = Tensor.concat([part.cast(type) for part in parts])
    return Exact(tensor, min(x.low for x in parts), max(x.high for x in parts))


def joined(arrange: Callable[[list[Array]], Any], parts: Sequence[Exact | Shape]) -> Exact:
    """What a NumPy function such as `stack` makes of the parts. An empty one is only a shape."""
    places, start = [], 0
    for part in parts:
        places.append(start + places_of(part.shape if isinstance(part, Exact) else part))
        start += places[-1].size
    arranged = arrange(places)
    return concatenate([part for part in parts if isinstance(part, Exact)]).take(arranged)


def select(condition: Exact, x: Exact, y: Exact) -> Exact:
    """`x` where the bit is set, and `y` elsewhere. All three have one shape."""
    type = common(x, y)
    tensor = condition.tensor.select(x.cast(type), y.cast(type))
    return Exact(tensor, min(x.low, y.low), max(x.high, y.high))


def _modular(operation: str, x: Exact, y: Tensor | Exact, ends: list[int], type: Type) -> Exact:
    """An operation whose exact results lie among `ends`, and whose low bits need no high ones."""
    low, high = min(ends), max(ends)
    narrow = holding(low, high) if fits(low, high, type) else type
    result = x.cast(narrow).binary(operation, y.cast(narrow) if isinstance(y, Exact) else y)
    return Exact(result, low, high) if fits(low, high, type) else Exact.of(result)


def add(x: Exact, y: Exact, type: Type) -> Exact:
    """`x + y`, wrapped to `type`, as are the results below."""
    return _modular("add", x, y, [x.low + y.low, x.high + y.high], type)


def subtract(x: Exact, y: Exact, type: Type) -> Exact:
    """`x - y`."""
    return _modular("subtract", x, y, [x.low - y.high, x.high - y.low], type)


def multiply(x: Exact, y: Exact, type: Type) -> Exact:
    """`x * y`."""
    ends = [a * b for a in (x.low, x.high) for b in (y.low, y.high)]
    return _modular("multiply", x, y, ends, type)


def power(x: Exact, y: Exact, type: Type) -> Exact:
    """`x ** y`."""
    if y.low < 0:
        raise ValueError("an exponent must not be able to be negative; give it an unsigned type")
    largest = max(-x.low, x.high, 1) ** min(y.high, type.width + 1)
    ends = [-largest if x.low < 0 else 0, largest]
    return _modular("power", x, y.cast(holding(0, y.high)), ends, type)


def _amount(y: Exact, type: Type) -> tuple[Tensor, list[int]]:
    """A negative amount shifts everything out, as one past the width does."""
    amount = y.wrapped(Type(type.width))
    ends = [min(end, type.width) for end in (amount.low, amount.high)]
    return amount.cast(holding(0, amount.high)), ends


def left_shift(x: Exact, y: Exact, type: Type) -> Exact:
    """`x << y`."""
    amount, steps = _amount(y, type)
    ends = [end << step for end in (x.low, x.high) for step in steps]
    return _modular("left_shift", x, amount, ends, type)


def right_shift(x: Exact, y: Exact, type: Type) -> Exact:
    """`x >> y`."""
    amount, steps = _amount(y, type)
    ends = [end >> step for end in (x.low, x.high) for step in steps]
    return Exact.of(x.tensor.binary("right_shift", amount)).within(min(ends), max(ends))


def divmod_floor(x: Exact, y: Exact, type: Type) -> tuple[Exact, Exact]:
    """`(x // y, x % y)`, rounded down. Both are 0 where `y` is."""
    zero, both = Exact.public(0), common(x, y)
    # With one more bit, the least value over -1 does not wrap.
    wide = Type(both.width + both.signed, both.signed)
    quotient, remainder = (apply(part, x, y, wide) for part in ("quotient", "remainder"))
    if both.signed:
        signs_differ = apply("xor", apply("less", x, zero), apply("less", y, zero))
        is_short = apply("less", apply("equal", remainder, zero), signs_differ)
        quotient = subtract(quotient, is_short, wide)
        remainder = add(remainder, multiply(y, is_short, wide), wide)
    if y.low <= 0 <= y.high:
        counts = Exact.of(apply("equal", y, zero).tensor.unary("invert"))
        quotient, remainder = (multiply(it, counts, wide) for it in (quotient, remainder))
    size = max(-x.low, x.high)
    ends = [x.low // y.low, x.high // y.low, 0] if y.low > 0 else [-size, size]
    return (
        quotient.within(min(ends), max(ends)).wrapped(type),
        remainder.within(min(y.low + 1, 0), max(y.high - 1, 0)),
    )


def bitwise_and(x: Exact, y: Exact, _: Type) -> Exact:
    """`x & y`."""
    result = apply("and", x, y)
    highs = [it.high for it in (x, y) if it.low >= 0]
    return result.within(0, min(highs)) if highs else result


def minimum(x: Exact, y: Exact, _: Type) -> Exact:
    """The lesser of the two."""
    return apply("minimum", x, y).within(min(x.low, y.low), min(x.high, y.high))


def maximum(x: Exact, y: Exact, _: Type) -> Exact:
    """The greater of the two."""
    return apply("maximum", x, y).within(max(x.low, y.low), max(x.high, y.high))


def absolute(x: Exact, type: Type) -> Exact:
    """`abs(x)`."""
    if x.low >= 0:
        return x
    size = Exact.of(x.tensor.unary("abs")).cast(Type(x.tensor.layout[1]))
    return Exact.of(size).within(0, max(-x.low, x.high)).wrapped(type)
