"""NumPy's functions of whole arrays, on secrets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oxtorus._errors import TraceError
from oxtorus._trace import elementwise
from oxtorus._trace.exact import Exact
from oxtorus._trace.secret import (
    FUNCTIONS,
    Secret,
    array,
    call,
    has_secret,
    join,
    operand,
    secret_of,
)
from oxtorus._types import Bit, Shape, Type


def where(condition: Any, x: Any, y: Any) -> Secret:
    """`x if condition else y` for each element. Both sides are computed."""
    return secret_of(elementwise.where(operand(condition), operand(x), operand(y)))


def minimum(x: Any, y: Any) -> Secret:
    """The lesser of the two, for each element."""
    return call(np.minimum, x, y)


def maximum(x: Any, y: Any) -> Secret:
    """The greater of the two, for each element."""
    return call(np.maximum, x, y)


def zeros(shape: int | Shape, type: Type) -> Secret:
    """An array that secrets can be assigned to."""
    return array(np.zeros(shape, int), type)


def from_bits(bits: Any, *, signed: bool = False) -> Secret:
    """The integers whose bits are along the last axis, the lowest first."""
    rows = array(bits)
    if rows.type != Bit or not rows.ndim:
        raise TypeError(f"expected an array of Bit, found {rows}")
    tensor = rows._exact.cast(Bit).view((rows.shape[:-1], rows.shape[-1], signed))
    return Secret(Exact.of(tensor), Type(rows.shape[-1], signed))


def isqrt(x: Any) -> Secret:
    """The square root, rounded down. That of a negative number is 0."""
    x = array(x)
    return Secret(Exact.of(x._exact.tensor.unary("isqrt")), x.type)


def _sort(x: Secret, axis: int = -1) -> Secret:
    rows = x._rearranged(lambda places: np.swapaxes(places, axis, -1))._exact
    ordered = Secret(Exact(rows.tensor.unary("sort"), rows.low, rows.high), x.type)
    return ordered._rearranged(lambda places: np.swapaxes(places, axis, -1))


def _dot(x: Any, y: Any) -> Secret:
    x, y = array(x), array(y)
    if y.ndim > 2:
        raise TraceError("numpy.dot takes secrets with up to two axes on the right; write `@`")
    return call(np.matmul if x.ndim and y.ndim else np.multiply, x, y)


def _pad(x: Secret, pad_width: Any, mode: str = "constant", *, constant_values: int = 0) -> Secret:
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        return x._rearranged(lambda places: np.pad(places, pad_width, mode))  # type: ignore[call-overload]
    if mode != "constant":
        raise TraceError(f"numpy.pad does not take secrets in mode {mode!r}")
    filling = array(constant_values, x.type)
    return join(lambda it: np.pad(it[0], pad_width, constant_values=it[1]), [x, filling])


def _check_options(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """These would apply to the places of the elements, and not to their values."""
    if refused := [name for name in ("dtype", "out") if options.get(name) is not None]:
        raise TraceError(
            f"numpy.{function.__name__} with {refused[0]} does not take secrets; use `astype`, "
            "or assign the result"
        )


def _mover(move: Callable[..., Any]) -> Callable[..., Secret]:
    def moved(x: Secret, *rest: Any, **options: Any) -> Secret:
        if has_secret([*rest, *options.values()]):
            raise TraceError(
                f"only the array of numpy.{move.__name__} may be secret; write `ox.array(x)[i]`"
            )
        if any(
            isinstance(it, str) and it.upper() in ("A", "K") for it in (*rest, *options.values())
        ):
            raise TraceError('secrets have no order in memory; write the order "C" or "F"')
        _check_options(move, options)
        return x._rearranged(lambda places: move(places, *rest, **options))

    return moved


def _joiner(arrange: Callable[..., Any]) -> Callable[..., Secret]:
    def joined(parts: Sequence[Any], *rest: Any, **options: Any) -> Secret:
        _check_options(arrange, options)
        return join(lambda places: arrange(places, *rest, **options), parts)

    return joined


def _method(name: str) -> Callable[..., Any]:
    return lambda x, *rest, **options: getattr(array(x), name)(*rest, **options)


_MOVERS = (
    "broadcast_to copy diagonal expand_dims flip fliplr flipud moveaxis ravel repeat reshape roll "
    "rot90 squeeze swapaxes take take_along_axis tile transpose"
)
_JOINERS = "column_stack concatenate hstack stack vstack"
_METHODS = "all any argmax argmin clip cumsum max min prod sum"

FUNCTIONS.update({getattr(np, name): _mover(getattr(np, name)) for name in _MOVERS.split()})
FUNCTIONS.update({getattr(np, name): _joiner(getattr(np, name)) for name in _JOINERS.split()})
FUNCTIONS.update({getattr(np, name): _method(name) for name in _METHODS.split()})
FUNCTIONS.update(
    {
        np.lib.stride_tricks.sliding_window_view: _mover(np.lib.stride_tricks.sliding_window_view),
        np.where: where,
        np.sort: _sort,
        np.dot: _dot,
        np.pad: _pad,
        np.count_nonzero: lambda x, axis=None: x.astype(Bit).sum(axis),
        np.zeros_like: lambda x: zeros(x.shape, x.type),
        np.shape: lambda x: x.shape,
        np.ndim: lambda x: x.ndim,
        np.size: lambda x: x.size,
    }
)
