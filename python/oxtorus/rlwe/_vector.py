"""Arithmetic on encrypted arrays that stay on a device."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.polynomial import Chebyshev, Polynomial

from oxtorus import _native
from oxtorus._arguments import expect
from oxtorus._backend import Backend, gpus_of
from oxtorus._errors import MissingKeyError, NoiseError
from oxtorus.rlwe._ciphertexts import Ciphertexts, EncryptedArray, stacked
from oxtorus.rlwe._keys import ServerKey
from oxtorus.rlwe._layout import Layout, as_native, encoded, numbers
from oxtorus.rlwe._plans import Approximation, Matrix


class Evaluator:
    """A server key on the CPU or on one GPU. `oxtorus.dask` spreads work over several."""

    def __init__(self, key: ServerKey, backend: Backend = "auto") -> None:
        expect(key, ServerKey, "the key")
        if len((gpus := gpus_of(backend)) or ()) > 1:
            raise ValueError("vectors stay on one GPU; make an evaluator for each")
        self.key, self.parameters, self._backend = key, key.parameters, backend
        self._native = _native.Stream(key._native, gpus)
        self._bootstrapper = cache(partial(_native.Bootstrapper, self.parameters._native))

    @property
    def device_names(self) -> list[str]:
        """The name of its device."""
        return self._native.devices

    def upload(self, value: Ciphertexts) -> Vector:
        """Copies ciphertexts to the device, where they have operators."""
        expect(value, Ciphertexts, "the value")
        return Vector(self, self._native.upload(value._native), value._layout)

    def stack(self, parts: Iterable[Vector]) -> Vector:
        """The matrix of these rows, or of the rows of these matrices. They must have one level."""
        parts = list(parts)
        layout = stacked(parts, Vector)
        return Vector(self, self._native.concat([part._native for part in parts]), layout)

    def synchronize(self) -> None:
        """Waits for all work. On a GPU operators only queue it, and `download` waits too."""
        self._native.synchronize()

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self.key, self._backend)

    def __repr__(self) -> str:
        return f"Evaluator({self.parameters}, {self.key.id}, on {', '.join(self.device_names)})"

    def _sum_slots(self, x: _native.Resident) -> _native.Resident:
        try:
            return self._native.unary("sum_slots", x, 0)
        except MissingKeyError:
            raise MissingKeyError(
                "the server key cannot add up slots; make it with `server_key(slot_sums=True)`"
            ) from None


class Vector(EncryptedArray):
    """An encrypted number, vector or matrix on an evaluator's device. It never changes.

    It has `+`, `-`, `*`, `**` and `@`, with other vectors or with public numbers and arrays, which
    broadcast. Levels and scales are managed.
    """

    def __init__(self, server: Evaluator, native: _native.Resident, layout: Layout) -> None:
        self.server, self.parameters = server, server.parameters
        self._native, self._layout = native, layout

    def download(self) -> Ciphertexts:
        """Waits for it, and copies it to the host."""
        return Ciphertexts(self.server._native.download(self._native), self._layout)

    def __add__(self, other: Any) -> Vector:
        return self._combine("add", other)

    def __sub__(self, other: Any) -> Vector:
        return self._combine("subtract", other)

    def __rsub__(self, other: Any) -> Vector:
        return (-self)._combine("add", other)

    def __mul__(self, other: Any) -> Vector:
        """It takes a level, unless `other` is one whole number."""
        return self._combine("multiply", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Vector:
        if isinstance(divisor, EncryptedArray) or self.parameters.scheme != "ckks":
            raise TypeError("only CKKS divides, and only by public values")
        if not np.all(divisor):
            raise ZeroDivisionError("division of a vector by zero")
        return self._combine("multiply", 1 / np.asarray(divisor))

    def __neg__(self) -> Vector:
        return self._unary("negate")

    def __pow__(self, exponent: int) -> Vector:
        """It takes log2 of the exponent in levels, rounded up."""
        return self._unary("power", operator.index(exponent)) if exponent else self * 0 + 1

    def __matmul__(self, other: Any) -> Vector:
        """A public matrix on each row, or the inner product with any vector. It takes a level."""
        is_public = not isinstance(other, EncryptedArray | Matrix)
        other = numbers(other, self.parameters) if is_public else other
        if not self.shape or len(other.shape) not in (1, 2) or other.shape[0] != self.shape[-1]:
            raise ValueError(f"cannot multiply matrices of shapes {self.shape} and {other.shape}")
        if len(other.shape) == 1:
            if len(self.shape) == 2:
                raise ValueError(
                    "these products form a column; write `(x * v).sum(1, keepdims=True)`"
                )
            return self._combine("multiply", other).sum()
        if isinstance(other, EncryptedArray):
            raise TypeError("the matrix on the right of `@` must be public")
        weights = other._weights if isinstance(other, Matrix) else other
        # An axis of one element is repeated in all slots.
        if weights.shape[0] == 1:
            return self._combine("multiply", weights[0])
        if weights.shape[1] == 1:
            return self._combine("multiply", weights[:, 0]).sum(-1, keepdims=True)
        layout = self._layout.times(weights, (*self.shape[:-1], weights.shape[1]))
        matrix = other if isinstance(other, Matrix) else Matrix(other, self.parameters)
        return Vector(self.server, self.server._native.apply(self._native, matrix._native), layout)

    def __rmatmul__(self, other: Any) -> Vector:
        """A public matrix times a vector is `x @ other.T`. Times a matrix it needs no key."""
        if isinstance(other, Matrix):
            raise TypeError(
                "a Matrix goes on the right of `@`; make it from the transposed weights"
            )
        weights = numbers(other, self.parameters)
        if len(self.shape) < 2:
            return self @ weights.T
        if weights.ndim not in (1, 2) or weights.shape[-1] != len(self):
            raise ValueError(f"cannot multiply matrices of shapes {weights.shape} and {self.shape}")
        layout = self._layout.times(weights, (*weights.shape[:-1], self.shape[1]))
        return Vector(
            self.server, self.server._native.combine_rows(self._native, as_native(weights)), layout
        )

    def apply(self, function: Polynomial | Chebyshev | Approximation) -> Vector:
        """One of NumPy's polynomials, or an `Approximation`, of each element at the least depth.

        A Chebyshev series keeps its precision at a high degree, but **only within its domain**.
        """
        expect(function, Polynomial | Chebyshev | Approximation, "the function")
        plan: _native.Polynomial | _native.Approximation
        # What the padding is made to hold meanwhile, since it too must be in the domain.
        idle: Any = 0
        if isinstance(function, Approximation):
            if self._layout.is_complex:
                raise TypeError("an Approximation takes real values, and these are complex")
            plan, idle = function._native, sum(function.domain) / 2
        elif isinstance(function, Chebyshev):
            if not np.array_equal(function.window, [-1, 1]):
                raise ValueError("expected a Chebyshev series with the default window")
            low, high = function.domain
            coefficients = as_native(numbers(function.coef, self.parameters))
            plan, idle = _native.Polynomial(coefficients, (low, high)), (low + high) / 2
        else:
            function = function if function.mapparms() == (0, 1) else function.convert()
            plan = _native.Polynomial(as_native(numbers(function.coef, self.parameters)), None)
        x = self._zero_padded()._with_padding(idle)
        layout = replace(
            x._layout, is_complex=x._layout.is_complex or np.iscomplexobj(function(idle))
        )
        result = Vector(self.server, self.server._native.apply(x._native, plan), layout)
        return result._with_padding(-function(idle))

    def bootstrap(self, *, largest: float = 1, real: bool = False) -> Vector:
        """The same values with their levels back. It needs `bootstrapping` keys.

        No absolute value may be above `largest`, and the error grows with that. `real` drops the
        imaginary parts, and is faster.
        """
        # Whatever the padding holds may be above `largest`, and would then ruin all slots.
        x = self._zero_padded()
        native = self.server._native.apply(x._native, self.server._bootstrapper(largest, real))
        return Vector(self.server, native, x._layout)

    def __getitem__(self, key: int | slice) -> Vector:
        start, stop, layout = self._rows(key)
        return Vector(self.server, self.server._native.slice(self._native, start, stop), layout)

    def sum(self, axis: int | None = None, *, keepdims: bool = False) -> Vector:
        """The sum of all elements, or along an axis. Along the last one it needs `slot_sums` keys.

        The sums of a matrix's rows lie in a ciphertext each, so they need `keepdims`.
        """
        ndim = len(self.shape)
        axes = range(ndim) if axis is None else [normalize_axis_index(axis, ndim)]
        shape = tuple(1 if it in axes else length for it, length in enumerate(self.shape))
        if not keepdims:
            if len(shape) == 2 and 0 not in axes:
                raise ValueError("the sums of rows form a column; pass keepdims=True")
            shape = shape[len(axes) :]
        over_slots = len(self.shape) - 1 in axes and self._layout.width > 1
        x = self._zero_padded() if over_slots else self
        native = x._native
        if 0 in axes:
            native = self.server._native.unary("sum_batch", native, 0)
        if over_slots:
            native = self.server._sum_slots(native)
        return Vector(self.server, native, replace(x._layout, shape=shape))

    def rotate(self, step: int) -> Vector:
        """Moves slot i + `step` to slot i, around the end of the slots, all of which it then has.

        BFV and BGV have two rows of slots, and each turns by itself.
        """
        return self._all_slots()._unary("rotate", operator.index(step))

    def conjugate(self) -> Vector:
        """The complex conjugate of CKKS. It needs `conjugation` keys."""
        return self._unary("conjugate") if self.parameters.scheme == "ckks" else self

    def swap_rows(self) -> Vector:
        """Swaps the two rows of slots of BFV and BGV. It needs `conjugation` keys."""
        if self.parameters.scheme == "ckks":
            raise TypeError("CKKS has one row of slots")
        return self._all_slots()._unary("conjugate")

    def lower(self, level: int = 0) -> Vector:
        """The same values at a lower level, where ciphertexts are smaller."""
        return self._unary("lower", level)

    def rerandomize(self) -> Vector:
        """The same values in ciphertexts that only the client can link to these."""
        return self._unary("rerandomize")

    def __reduce__(self) -> tuple[Any, ...]:
        return self.server.upload, (self.download(),)

    def _unary(self, operation: str, by: int = 0) -> Vector:
        native = self.server._native.unary(operation, self._native, by)
        return Vector(self.server, native, self._layout)

    def _zero_padded(self) -> Vector:
        """It takes a level where the padding is not known to be zero."""
        if self._layout.is_zero_padded or not self._layout.has_padding:
            return self._repeated()
        if not self.level and self.parameters.scheme == "ckks":
            raise NoiseError(
                "clearing the slots past the array's end takes a level, and none is left; keep "
                "one, or load the file with no shape"
            )
        return self * np.ones(self._layout.width, int)

    def _repeated(self) -> Vector:
        """A lone element from elsewhere is spread, which takes a level and the keys for sums."""
        if self._layout.is_repeated:
            return self
        first, _ = encoded([1, 0], self.parameters)
        native = self.server._sum_slots(self.server._native.binary("multiply", self._native, first))
        return Vector(self.server, native, replace(self._layout, is_repeated=True))

    def _with_padding(self, value: Any) -> Vector:
        """With `value` added to the padding alone."""
        layout = self._layout
        if not value or not layout.has_padding:
            return self
        slots = np.arange(-(-layout.width // layout.slots) * layout.slots)
        term, _ = encoded((slots >= layout.width) * value, self.parameters)
        return Vector(self.server, self.server._native.binary("add", self._native, term), layout)

    def _all_slots(self) -> Vector:
        slots, count = self._layout.slots, self._layout.count
        if len(self.shape) < 2 and count > 1:
            raise ValueError(f"expected a vector within {slots} slots, found {len(self)} values")
        x = self._zero_padded()
        return Vector(self.server, x._native, replace(x._layout, shape=(*self.shape[:-1], slots)))

    def _combine(self, operation: str, other: Any) -> Vector:
        other = self.server.upload(other) if isinstance(other, Ciphertexts) else other
        other = other if isinstance(other, Vector) else numbers(other, self.parameters)
        shape, is_product = np.broadcast_shapes(self.shape, other.shape), operation == "multiply"
        width = math.prod(shape[-1:])
        x = self._repeated() if width > 1 else self
        own = x._layout
        term: _native.Resident | _native.Plaintexts | int | complex
        if isinstance(other, Vector):
            other = other._repeated() if width > 1 else other
            term, theirs = other._native, other._layout
        # A sum with a number would put it in the padding too.
        elif other.ndim or (own.has_padding and own.is_zero_padded and not is_product):
            rows = np.broadcast_to(other, (*other.shape[:-1], width))
            term, theirs = encoded(rows, self.parameters)
        else:
            term = int(other) if other.dtype.kind == "i" else complex(other)
            theirs = Layout((), own.slots, is_complex=other.dtype.kind == "c")
        are_zero_padded = [it.is_zero_padded and it.width > 1 for it in (own, theirs)]
        layout = Layout(
            shape,
            own.slots,
            any(are_zero_padded) if is_product else all(are_zero_padded),
            own.is_complex or theirs.is_complex,
            own.is_repeated and theirs.is_repeated,
        )
        return Vector(self.server, self.server._native.binary(operation, x._native, term), layout)


def on_host(value: Ciphertexts | Vector) -> Ciphertexts:
    """Downloaded, if it is on a device."""
    expect(value, Ciphertexts | Vector, "the value")
    return value.download() if isinstance(value, Vector) else value
