"""NumPy's results along axes, and its products of matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from oxtorus._trace import exact
from oxtorus._trace.elementwise import INT64, UFUNCS, Operand, converted, promoted, truth
from oxtorus._trace.exact import Exact
from oxtorus._types import Bit, Type

Axes: TypeAlias = int | Sequence[int] | None

# The order of their operands does not matter, so they reduce as a balanced tree.
ASSOCIATIVE = (
    *(np.add, np.multiply, np.minimum, np.maximum, np.bitwise_and, np.bitwise_or, np.bitwise_xor),
    *(np.logical_and, np.logical_or, np.logical_xor),
)


def reduce(ufunc: np.ufunc, x: Operand, axis: Axes, keepdims: bool) -> Operand:
    """`ufunc.reduce`, for one that is `ASSOCIATIVE`."""
    if ufunc in (np.add, np.multiply):
        x = _widened(x)
    elif ufunc in (np.logical_and, np.logical_or, np.logical_xor):
        x = truth(x)
    of_rows = _sums if ufunc is np.add else partial(_folded, ufunc)
    return Operand(_along(partial(of_rows, promoted(x)), x.values, axis, keepdims), x.type)


def position(operation: str, x: Operand, axis: int | None, keepdims: bool) -> Operand:
    """`argmin` or `argmax`."""

    def of_rows(rows: Exact) -> Exact:
        return Exact.of(rows.tensor.unary(operation)).within(0, rows.shape[-1] - 1)

    return Operand(_along(of_rows, x.values, axis, keepdims), INT64)


def cumsum(x: Operand, axis: int) -> Operand:
    """The running sums."""
    rows, type = x.values.moved(lambda places: np.moveaxis(places, axis, 0)), promoted(_widened(x))
    sums = [_at(rows, 0)]
    for index in range(1, rows.shape[0]):
        sums.append(exact.add(sums[-1], _at(rows, index), type))
    return Operand(exact.joined(partial(np.stack, axis=axis), sums), type)


def matmul(x: Operand, y: Operand) -> Operand:
    """`x @ y`. Products with public values share their common sums."""
    left, right = x.values.shape, y.values.shape
    if not left or not right or left[-1] != right[-min(len(right), 2)]:
        raise ValueError(f"cannot multiply matrices of shapes {left} and {right}")
    stack = np.broadcast_shapes(left[:-2], right[:-2]) if len(right) > 2 else ()
    if stack:
        first, second = (it.values.broadcast(stack + it.values.shape[-2:]) for it in (x, y))
        parts = [_dot(_at(first, index), _at(second, index)) for index in np.ndindex(stack)]
        sums = exact.joined(lambda places: np.reshape(places, stack + parts[0].shape), parts)
    else:
        sums = _dot(x.values, y.values)
    type = promoted(x, y)
    return Operand(converted(Operand(sums, INT64), type), type)


def _dot(x: Exact, y: Exact) -> Exact:
    return Exact.of(x.tensor.dot(y.tensor))


def _at(values: Exact, key: Any) -> Exact:
    return values.moved(lambda places: places[key])


def _widened(x: Operand) -> Operand:
    """Sums and products have at least 64 bits."""
    type = promoted(x)
    return Operand(x.values, INT64 if type == Bit else Type(max(type.width, 64), type.signed))


def _along(of_rows: Callable[[Exact], Exact], x: Exact, axis: Axes, keepdims: bool) -> Exact:
    every = tuple(range(len(x.shape)))
    axes = every if axis is None else normalize_axis_tuple(axis, len(every))
    kept = [it for it in every if it not in axes]
    shape = (*(x.shape[it] for it in kept), -1)
    result = of_rows(x.moved(lambda places: places.transpose([*kept, *axes]).reshape(shape)))
    return result.moved(lambda places: np.expand_dims(places, axes)) if keepdims else result


def _sums(type: Type, rows: Exact) -> Exact:
    count, sums = rows.shape[-1], Exact.of(rows.tensor.unary("sum"))
    return sums.within(rows.low * count, rows.high * count).wrapped(type)


def _folded(ufunc: np.ufunc, type: Type, rows: Exact) -> Exact:
    while (half := rows.shape[-1] // 2) > 0:
        halves = (_at(rows, np.s_[..., start : start + half]) for start in (0, half))
        parts = [UFUNCS[ufunc](*(Operand(it, type) for it in halves)).values]
        if rows.shape[-1] % 2:
            parts.append(_at(rows, np.s_[..., -1:]))
        rows = exact.joined(partial(np.concatenate, axis=-1), parts)
    return _at(rows, np.s_[..., 0])
