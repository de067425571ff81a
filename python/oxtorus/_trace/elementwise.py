"""NumPy's rules for the type of a result, and its functions of single elements."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from oxtorus._errors import TraceError
from oxtorus._trace import exact
from oxtorus._trace.exact import Exact, apply
from oxtorus._types import Bit, Type, holding, type_of, unmasked

INT64 = Type(64, signed=True)


class Operand(NamedTuple):
    """Values with their type. A Python `int` has none, and takes that of the other operand."""

    values: Exact
    type: Type | None


def public(values: Any) -> Operand:
    """A Python number, a list or a NumPy array."""
    if isinstance(values, int) and not isinstance(values, bool):
        return Operand(Exact.public(values), None)
    array = unmasked(values)
    if array.dtype.kind not in "biu":
        raise TraceError(
            f"secrets are integers, and cannot meet values of dtype {array.dtype}; scale those to "
            "integers, or give wide ones a type with `ox.array`"
        )
    return Operand(Exact.public(array), type_of(array.dtype))


def promoted(*operands: Operand) -> Type:
    """The type of a result. Python's integers must fit it."""
    types = [it.type for it in operands if it.type is not None]
    type = reduce(_promote, types) if types else Bit
    if type == Bit and len(types) < len(operands):
        type = INT64
    for values, own in operands:
        if own is None and not exact.fits(values.low, values.high, type):
            raise OverflowError(f"{values.low} does not fit {type}; widen the secret with `astype`")
    return type


def _promote(first: Type, second: Type) -> Type:
    if first.signed == second.signed:
        return Type(max(first.width, second.width), first.signed)
    signed, unsigned = (first, second) if first.signed else (second, first)
    return signed if signed.width > unsigned.width else Type(2 * unsigned.width, signed=True)


def converted(x: Operand, type: Type) -> Exact:
    """The values in another type: wrapped, or for `Bit` whether they are not zero."""
    if type == Bit:
        return truth(x).values
    if x.type is None:
        promoted(x, Operand(x.values, type))
    return x.values.wrapped(type)


def _arithmetic(
    operation: Callable[[Exact, Exact, Type], Exact], of_bits: Type | None, x: Operand, y: Operand
) -> Operand:
    """`of_bits` is the type of the result for two bits, if they have one."""
    type = promoted(x, y)
    if type == Bit:
        if of_bits is None:
            raise TraceError(
                "bits do not add or subtract; write `a | b` or `a ^ b`, or count with "
                "`ox.array([a, b]).sum()`"
            )
        type = of_bits
    return Operand(operation(x.values, y.values, type), type)


def _compare(operation: str, swapped: bool, negated: bool, x: Operand, y: Operand) -> Operand:
    first, second = (y, x) if swapped else (x, y)
    result = Operand(apply(operation, first.values, second.values), Bit)
    return _invert(result) if negated else result


def _invert(x: Operand) -> Operand:
    type = promoted(x)
    own = holding(min(x.values.low, -1), x.values.high) if type.signed else type
    return Operand(Exact.of(x.values.cast(own).unary("invert")), type)


def truth(x: Operand) -> Operand:
    """Whether each element is not zero."""
    return x if x.type == Bit else _compare("equal", False, True, x, public(0))


def _logical(operation: str, x: Operand, y: Operand) -> Operand:
    return Operand(apply(operation, truth(x).values, truth(y).values), Bit)


def _sign(x: Operand) -> Operand:
    above, below = (_compare("less", swapped, False, x, public(0)) for swapped in (True, False))
    sign = exact.subtract(above.values, below.values, INT64)
    return Operand(sign.within(min(x.values.low, 0), max(x.values.high, 0)), x.type)


def _negative(x: Operand) -> Operand:
    return _arithmetic(exact.subtract, None, Operand(Exact.public(0), x.type), x)


def _bitwise_count(x: Operand) -> Operand:
    size = exact.absolute(x.values, Type(promoted(x).width))
    count = Exact.of(size.tensor.unary("count_ones"))
    return Operand(count, holding(0, max(count.high, 255)))


def _true_divide(*_: Operand) -> Operand:
    raise TraceError("secrets are integers, so `/` has no result; write `//`")


def where(condition: Operand, x: Operand, y: Operand) -> Operand:
    """`x if condition else y` for each element."""
    arrays = truth(condition).values, x.values, y.values
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    return Operand(exact.select(*(array.broadcast(shape) for array in arrays)), promoted(x, y))


_INT8 = Type(8, signed=True)

UFUNCS: dict[np.ufunc, Callable[..., Operand]] = {
    np.add: partial(_arithmetic, exact.add, None),
    np.subtract: partial(_arithmetic, exact.subtract, None),
    np.multiply: partial(_arithmetic, exact.multiply, Bit),
    np.floor_divide: partial(_arithmetic, lambda *it: exact.divmod_floor(*it)[0], _INT8),
    np.remainder: partial(_arithmetic, lambda *it: exact.divmod_floor(*it)[1], _INT8),
    np.power: partial(_arithmetic, exact.power, _INT8),
    np.square: lambda x: _arithmetic(exact.multiply, _INT8, x, x),
    np.left_shift: partial(_arithmetic, exact.left_shift, _INT8),
    np.right_shift: partial(_arithmetic, exact.right_shift, _INT8),
    np.bitwise_and: partial(_arithmetic, exact.bitwise_and, Bit),
    np.bitwise_or: partial(_arithmetic, lambda x, y, _: apply("or", x, y), Bit),
    np.bitwise_xor: partial(_arithmetic, lambda x, y, _: apply("xor", x, y), Bit),
    np.minimum: partial(_arithmetic, exact.minimum, Bit),
    np.maximum: partial(_arithmetic, exact.maximum, Bit),
    np.equal: partial(_compare, "equal", False, False),
    np.not_equal: partial(_compare, "equal", False, True),
    np.less: partial(_compare, "less", False, False),
    np.greater_equal: partial(_compare, "less", False, True),
    np.greater: partial(_compare, "less", True, False),
    np.less_equal: partial(_compare, "less", True, True),
    np.logical_and: partial(_logical, "and"),
    np.logical_or: partial(_logical, "or"),
    np.logical_xor: partial(_logical, "xor"),
    np.logical_not: lambda x: _invert(truth(x)),
    np.invert: _invert,
    np.negative: _negative,
    np.positive: lambda x: x,
    np.absolute: lambda x: Operand(exact.absolute(x.values, promoted(x)), x.type),
    np.sign: _sign,
    np.bitwise_count: _bitwise_count,
    np.true_divide: _true_divide,
}
