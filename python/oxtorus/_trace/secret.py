"""The arrays that a function sees while it is recorded."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from oxtorus._errors import TraceError
from oxtorus._trace import elementwise, exact, reductions
from oxtorus._trace.elementwise import Operand, converted, promoted
from oxtorus._trace.exact import Exact
from oxtorus._trace.reductions import Axes
from oxtorus._trace.views import Selection, View
from oxtorus._types import Array, Bit, Shape, Type, integers, type_of

# NumPy's functions that take secrets. `functions` fills it.
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}

_UFUNCS = {**elementwise.UFUNCS, np.matmul: reductions.matmul}


class Secret(NDArrayOperatorsMixin):
    """An integer or an array inside an `@ox.function`.

    It has NumPy's operators, indexing, broadcasting and results, for integers of any width. Its
    value is never known, so choose with `ox.where` and not with `if`.
    """

    def __init__(self, values: Exact | View, type: Type) -> None:
        self.type = type.element
        self._view = values if isinstance(values, View) else View.of(values)
        # Of a view at a secret index: the array and the very index.
        self._origin: tuple[Secret | None, Any] = None, None

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._view.places.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._view.places.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._view.places.size

    @property
    def _exact(self) -> Exact:
        return self._view.read()

    @property
    def T(self) -> Secret:
        """With the axes in the opposite order."""
        return self.transpose()

    @property
    def bits(self) -> Secret:
        """The bits of each element along a new last axis, the lowest first."""
        tensor = self._exact.cast(self.type).view(((*self.shape, self.type.width), 1, False))
        return Secret(Exact.of(tensor), Bit)

    def astype(self, type: Any) -> Secret:
        """In another type, or a NumPy dtype. Values that do not fit wrap."""
        type = type_of(type).element
        return Secret(converted(operand(self), type), type)

    def _rearranged(self, move: Callable[[Array], Any]) -> Secret:
        return Secret(self._view.moved(move), self.type)

    def reshape(self, *shape: Any) -> Secret:
        """The same elements in another shape."""
        return self._rearranged(lambda places: places.reshape(*shape))

    def transpose(self, *axes: Any) -> Secret:
        """With the axes in another order."""
        return self._rearranged(lambda places: places.transpose(*axes))

    def ravel(self) -> Secret:
        """All elements on one axis."""
        return self._rearranged(np.ravel)

    def flatten(self) -> Secret:
        """A copy with all elements on one axis."""
        return self.ravel().copy()

    def copy(self) -> Secret:
        """An array that assignments to this one do not change."""
        return self._rearranged(np.copy)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Secret:
        """The sum, in at least 64 bits as in NumPy. Bits that it cannot reach cost nothing."""
        return self._reduced(np.add, axis, keepdims)

    def prod(self, axis: Axes = None, *, keepdims: bool = False) -> Secret:
        """The product, in at least 64 bits."""
        return self._reduced(np.multiply, axis, keepdims)

    def cumsum(self, axis: int | None = None) -> Secret:
        """The running sums, in at least 64 bits."""
        terms = self.ravel() if axis is None else self
        return secret_of(reductions.cumsum(operand(terms), axis or 0))

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Secret:
        """The least element."""
        return self._reduced(np.minimum, axis, keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Secret:
        """The greatest element."""
        return self._reduced(np.maximum, axis, keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Secret:
        """Whether some element is not zero."""
        return self._reduced(np.logical_or, axis, keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Secret:
        """Whether no element is zero."""
        return self._reduced(np.logical_and, axis, keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Secret:
        """The position of the first least element."""
        return secret_of(reductions.position("argmin", operand(self), axis, keepdims))

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Secret:
        """The position of the first greatest element."""
        return secret_of(reductions.position("argmax", operand(self), axis, keepdims))

    def clip(self, min: Any = None, max: Any = None) -> Secret:
        """Each element moved to within the bounds."""
        # As in NumPy, a Python `int` past the type's own bound is no error.
        min = None if isinstance(min, int) and min < self.type.min else min
        max = None if isinstance(max, int) and max > self.type.max else max
        raised = self.copy() if min is None else call(np.maximum, self, min)
        return raised if max is None else call(np.minimum, raised, max)

    def __len__(self) -> int:
        return len(self._view.places)

    def __iter__(self) -> Iterator[Secret]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Secret:
        """A secret index past either end reads zero."""
        if not has_secret(key):
            return self._rearranged(lambda places: places[key])
        selection = self._selection(key)
        result = Secret(selection.view(), self.type)
        if selection.is_view:
            result._origin = self, key
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        """A secret index past either end changes nothing."""
        # `x[i] += y` ends by storing a view into itself, which would cost as much again.
        if isinstance(value, Secret) and value._origin[0] is self and value._origin[1] is key:
            return
        is_literal = isinstance(value, list | tuple) and self.type != Bit
        new = converted(operand(array(value, self.type) if is_literal else value), self.type)
        is_mask = isinstance(key, Secret) and key.type == Bit and key.shape == self.shape
        if is_mask and not new.shape:
            self._view.write(exact.select(key._exact, new.broadcast(self.shape), self._exact))
        elif has_secret(key):
            self._selection(key).write(new)
        else:
            self._view.write(new, key)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "reduce" and ufunc in reductions.ASSOCIATIVE:
            if options.keys() <= {"axis", "keepdims"}:
                return self._reduced(ufunc, **options)
        (target,) = options.pop("out", (None,))
        if method != "__call__" or options or ufunc not in (*_UFUNCS, np.divmod):
            name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
            extra = f" with {', '.join(options)}" if options else ""
            raise TraceError(f"numpy.{name}{extra} does not take secrets")
        if ufunc is np.divmod:
            return tuple(call(it, *inputs) for it in (np.floor_divide, np.remainder))
        result = call(ufunc, *inputs)
        # `+=` changes an array in place, but gives a single integer's name a new value.
        if target is None or (isinstance(target, Secret) and target._view.is_scalar):
            return result
        if not isinstance(target, Secret):
            self.__array__()
        if target.type == Bit and result.type != Bit:
            raise TraceError(f"cannot store {result.type} in an array of Bit; use `astype` first")
        target[...] = result
        return target

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            raise TraceError(f"numpy.{function.__name__} does not take secrets")
        return FUNCTIONS[function](*arguments, **options)

    def __bool__(self) -> NoReturn:
        raise TraceError(
            "`if`, `while`, `and`, `or`, `not`, `min` and `max` cannot see a secret. Write "
            "`ox.where(condition, a, b)` for `a if condition else b`; `&`, `|` and `~` for logic; "
            "and `ox.minimum` and `ox.maximum`. Give a loop a fixed number of rounds"
        )

    def __index__(self) -> NoReturn:
        raise TraceError(
            "a secret cannot become a Python number. To index a table write `ox.array(table)[i]`, "
            "and to store secrets start from `ox.zeros`"
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TraceError(
            "a NumPy array cannot hold a secret or be indexed by one. Start from `ox.array(...)` "
            "or `ox.zeros(shape, type)`, or write `x = x + secret` for `x += secret`"
        )

    def __reduce__(self) -> NoReturn:
        raise TraceError(
            "a secret exists only while its function is recorded, and cannot be pickled"
        )

    def __repr__(self) -> str:
        return f"Secret({self.type}, shape={self.shape})"

    def _reduced(self, ufunc: np.ufunc, axis: Axes = 0, keepdims: bool = False) -> Secret:
        return secret_of(reductions.reduce(ufunc, operand(self), axis, keepdims))

    def _selection(self, key: Any) -> Selection:
        parts = list(key) if isinstance(key, tuple) else [key]
        for at, part in enumerate(parts):
            if has_secret(part):
                parts[at], type = operand(part)
                if type == Bit:
                    raise TraceError(
                        "a secret mask would give a result of secret length; write "
                        "`ox.where(mask, x, y)`"
                    )
        return Selection(self._view, parts)


def has_secret(value: Any) -> bool:
    """Whether it is one, or nested lists with one."""
    return isinstance(value, Secret) or (
        isinstance(value, list | tuple) and any(map(has_secret, value))
    )


def operand(value: Any) -> Operand:
    """Anything that can meet a secret in an operation."""
    if not has_secret(value):
        return elementwise.public(value)
    secret = value if isinstance(value, Secret) else join(np.stack, value)
    return Operand(secret._exact, secret.type)


def secret_of(result: Operand) -> Secret:
    """The array of an operand."""
    return Secret(result.values, promoted(result))


def array(values: Any, type: Type | None = None) -> Secret:
    """An array inside a function, from public values or from nested lists of secrets.

    Unlike NumPy's, it can be indexed by a secret and assigned one. Public values must fit `type`.
    """
    if type is None or has_secret(values):
        secret = secret_of(operand(values))
        return secret if type is None else secret.astype(type)
    constants, type = Exact.public(integers(values)), type_of(type)
    if not exact.fits(constants.low, constants.high, type):
        raise OverflowError(f"values from {constants.low} to {constants.high} do not fit {type}")
    return Secret(constants, type)


def call(ufunc: np.ufunc, *inputs: Any) -> Secret:
    """A ufunc with one result, on operands that broadcast."""
    return secret_of(_UFUNCS[ufunc](*map(operand, inputs)))


def join(arrange: Callable[[list[Array]], Any], parts: Sequence[Any]) -> Secret:
    """What a NumPy function that joins arrays, such as `stack`, makes of the parts.

    As there, a Python `int` among them has 64 bits.
    """
    secrets = [part if isinstance(part, Secret) else array(part) for part in parts]
    values = exact.joined(arrange, [it._exact if it.size else it.shape for it in secrets])
    return Secret(values, promoted(*(Operand(values, it.type) for it in secrets)))
