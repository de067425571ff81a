"""What is prepared once for many vectors."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from oxtorus import _native
from oxtorus._arguments import expect
from oxtorus.rlwe._layout import as_native, numbers
from oxtorus.rlwe._parameters import Parameters


class Matrix:
    """Public `weights` for `x @ matrix`, which each device encodes once.

    A product takes one level, and the keys of its `rotations`.
    """

    # NumPy's arrays then leave `@` alone.
    __array_ufunc__ = None

    def __init__(self, weights: Any, parameters: Parameters) -> None:
        expect(parameters, Parameters, "the parameters")
        self._weights, self._parameters = numbers(weights, parameters).copy(), parameters
        if self._weights.ndim != 2:
            raise ValueError(f"expected a matrix, found shape {self._weights.shape}")
        self._weights.flags.writeable = False
        rows, columns = self.shape = self._weights.shape
        self._native = _native.Matrix(
            parameters._native, (columns, rows), as_native(self._weights.T)
        )

    @property
    def rotations(self) -> list[int]:
        """The steps for `server_key`. They tell only which of its diagonals are all zero."""
        return self._native.rotations(self._parameters._native)

    def __reduce__(self) -> tuple[Any, ...]:
        return Matrix, (self._weights, self._parameters)

    def __repr__(self) -> str:
        return f"Matrix(shape={self.shape}, {self._parameters})"


class Approximation:
    """A real function on `low` to `high`, within `tolerance`, for `Vector.apply` under CKKS.

    It takes `depth` levels. **Every value must be in its domain:** outside it the result grows so
    fast that it can ruin all slots. For "sign", the ends are those of the absolute value.
    """

    def __init__(
        self,
        name: Literal["exp", "inverse", "relu", "sigmoid", "sign", "sqrt"],
        low: float,
        high: float,
        tolerance: float = 1e-3,
    ) -> None:
        self._arguments = name, low, high, tolerance
        self._native = _native.Approximation(*self._arguments)
        self.domain, self.depth, self.error = (
            self._native.domain,
            self._native.depth,
            self._native.error,
        )

    def __call__(self, values: Any) -> Any:
        """The approximation, in the clear."""
        points = np.asarray(values, float)
        return np.frombuffer(self._native.at(as_native(points))).reshape(points.shape).copy()[()]

    def __reduce__(self) -> tuple[Any, ...]:
        return Approximation, self._arguments

    def __repr__(self) -> str:
        return f"Approximation{self._arguments}"
