"""Where the elements of an array lie in the slots of ciphertexts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oxtorus import _native
from oxtorus._types import Array, Shape, integers, unmasked
from oxtorus.rlwe._parameters import Parameters


@dataclass(frozen=True)
class Layout:
    """A vector fills as many ciphertexts as it takes, and a matrix has one for each row.

    A last axis of one element, or no axis, is repeated in all slots, and so it broadcasts.
    """

    shape: Shape
    slots: int
    # Whether the slots past the end are known to hold zero, which sums need.
    is_zero_padded: bool = True
    is_complex: bool = False
    # Whether such a single element is known to be in all slots, and not only in the first.
    is_repeated: bool = True

    def __post_init__(self) -> None:
        if len(self.shape) > 2 or 0 in self.shape:
            raise ValueError(f"expected a number, a vector or a matrix, found shape {self.shape}")
        if len(self.shape) == 2 and self.width > self.slots:
            raise ValueError(
                f"a row of {self.width} does not fit {self.slots} slots; ask for more `slots`"
            )

    @property
    def width(self) -> int:
        """The length of the last axis."""
        return self.shape[-1] if self.shape else 1

    @property
    def count(self) -> int:
        """The number of ciphertexts."""
        return self.shape[0] if len(self.shape) == 2 else -(-self.width // self.slots)

    @property
    def has_padding(self) -> bool:
        """Whether some slots hold no element."""
        return self.width > 1 and self.width % self.slots != 0

    def times(self, weights: Array, shape: Shape) -> Layout:
        """That of a product with public weights, which has this shape."""
        return replace(self, shape=shape, is_complex=self.is_complex or weights.dtype.kind == "c")

    def spread(self, values: Array) -> Array:
        """The slots of all ciphertexts. Those that the last one lacks are zero."""
        if self.width == 1:
            return np.repeat(values.reshape(-1), self.slots)
        if len(self.shape) == 2 and self.has_padding:
            return np.pad(values, [(0, 0), (0, self.slots - self.width)])
        return values

    def gathered(self, slots: Array) -> Array:
        """The inverse of `spread`."""
        rows = slots.reshape(self.count if len(self.shape) == 2 else 1, -1)
        return rows[:, : self.width].reshape(self.shape)


def numbers(values: Any, parameters: Parameters) -> Array:
    """The values in the dtype that the native module takes for this scheme."""
    if parameters.plain_modulus is None:
        array = unmasked(values)
        if array.dtype.kind not in "biufcO":
            raise TypeError(f"expected numbers, found dtype {array.dtype}")
        return array.astype(complex if array.dtype.kind == "c" else float, copy=False)
    array, modulus = integers(values), parameters.plain_modulus
    if array.size and not -modulus < int(array.min()) <= int(array.max()) < modulus:
        raise OverflowError(f"expected values above -{modulus} and below {modulus}, the modulus")
    return array.astype(np.int64, copy=False)


def as_native(array: Array) -> tuple[str, bytes]:
    """What `numbers` gave, as the native module takes it."""
    return array.dtype.kind, array.tobytes()


def encoded(values: Any, parameters: Parameters) -> tuple[_native.Plaintexts, Layout]:
    """The plaintexts of an array, and where they have it."""
    array = numbers(values, parameters)
    layout = Layout(array.shape, parameters.slots, is_complex=array.dtype.kind == "c")
    return _native.Plaintexts(parameters._native, as_native(layout.spread(array))), layout
