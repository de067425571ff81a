"""What a client needs of a model."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from oxtorus import rlwe
from oxtorus._arguments import expect
from oxtorus._encrypted import Encrypted
from oxtorus._errors import ClippingWarning
from oxtorus._keys import ClientKey, PublicKey
from oxtorus._ports import listed
from oxtorus._types import Array, Shape, Type, bits_in
from oxtorus.ml import _archive
from oxtorus.ml._coding import Binary, Slots, Thermometer
from oxtorus.ml._features import column_names, finite_rows
from oxtorus.ml._float import Head
from oxtorus.ml._rows import EncryptedRows, from_blocks, ports, to_blocks, unwrapped

_CODINGS = {coding.__name__: coding for coding in (Binary, Slots, Thermometer)}

# In a feature's range: less than this past its end is only the rounding of a float.
_ROUNDING = 1e-6


@dataclass(frozen=True, repr=False, eq=False)
class ClientPart(_archive.Stored):
    """The ranges of a model's features and the meaning of its results. It holds no weights.

    It has the `id` of the server's part that it goes with.
    """

    id: str
    row_shape: Shape
    columns: tuple[str, ...] | None
    _coding: Binary | Thermometer | Slots
    _head: Head
    # Of a circuit's result, or for CKKS as many bits as there are scores.
    _result: Type
    # The unit of each score.
    _steps: tuple[float, ...]
    # The levels that it takes under CKKS. It is `None` for a circuit.
    _depth: int | None

    @cached_property
    def parameters(self) -> rlwe.Parameters | None:
        """The set for the key of a model for CKKS. It is `None` for a circuit."""
        # It is chosen here, since this part comes from the server, which could pick a weak one.
        return None if self._depth is None else rlwe.Parameters.ckks(self._depth)

    @property
    def input_range(self) -> tuple[Array, Array]:
        """The least and the greatest value of each feature that is not clipped."""
        return self._coding.low.reshape(self.row_shape), self._coding.high.reshape(self.row_shape)

    @property
    def classes(self) -> Array | None:
        """The labels, or `None` if it predicts numbers."""
        return self._head.classes

    @property
    def inputs(self) -> dict[str, Type]:
        """The port of a circuit's rows, for a `Writer` of more than memory holds."""
        if isinstance(self._coding, Slots):
            raise TypeError("a model for CKKS has no circuit; encrypt a part of the rows at a time")
        return {ports(self.id)[0]: self._coding.type}

    @property
    def outputs(self) -> dict[str, Type]:
        """The port of its predictions, for a `Reader`."""
        return {ports(self.id)[1]: self._result}

    def encode(self, X: Any) -> dict[str, Array]:
        """What `encrypt` encrypts, as a `Writer` takes it."""
        rows, is_single = self._rows(X)
        encoded = self._coding.encode(self._clipped(rows))
        return {ports(self.id)[0]: encoded[0] if is_single else encoded}

    def encrypt(self, key: Any, X: Any) -> EncryptedRows:
        """Encrypts one row or many, with a client key or a public key."""
        if self._depth is None:
            expect(key, ClientKey | PublicKey, "the key")
        elif not isinstance(key, rlwe.ClientKey | rlwe.PublicKey):
            raise TypeError(
                "this model is for CKKS; its key is `rlwe.ClientKey.generate(model.parameters)`"
            )
        ((name, rows),) = self.encode(X).items()
        count = len(rows) if rows.ndim == 2 else None
        if isinstance(self._coding, Slots):
            blocks = to_blocks(np.atleast_2d(rows), key.parameters.slots)
            return EncryptedRows(name, count, key.encrypt(blocks))
        return EncryptedRows(name, count, key.encrypt(rows, self._coding.type))

    def decrypt(self, key: Any, predictions: EncryptedRows) -> Any:
        """The labels or the numbers."""
        name = ports(self.id)[1]
        if self._depth is None:
            expect(key, ClientKey, "the key")
            return self.decode({name: key.decrypt(unwrapped(predictions, name, Encrypted))})
        expect(key, rlwe.ClientKey, "the key")
        blocks = key.decrypt(unwrapped(predictions, name, rlwe.Ciphertexts))
        scores, count = from_blocks(blocks, bits_in(self._result)), predictions._count
        return self.decode({name: scores[0] if count is None else scores[:count]})

    def decode(self, results: Mapping[str, Any]) -> Any:
        """The labels or the numbers for a `Reader`'s chunk that is decrypted already."""
        values = np.asarray(results[ports(self.id)[1]])
        if self.classes is not None and self._depth is None:
            return self.classes[values.astype(int)]
        scores = values.reshape(-1, values.shape[-1]).astype(float) * self._steps
        if self.classes is not None and scores.shape[1] == 1:
            scores = np.hstack([0 * scores, scores])
        predictions = self._head.predictions(scores)
        return predictions.reshape(values.shape[:-1] + predictions.shape[1:])[()]

    def to_bytes(self) -> bytes:
        """The bytes that `save` writes."""
        own = {field.name: getattr(self._coding, field.name) for field in fields(self._coding)}
        contents = {
            "id": self.id,
            "row_shape": self.row_shape,
            "columns": self.columns,
            "coding": type(self._coding).__name__,
            **own,
            "classes": self._head.classes,
            "links": self._head.links,
            "shape": self._head.shape,
            "result": [self._result.width, self._result.signed, self._result.shape],
            "steps": self._steps,
            "depth": self._depth,
        }
        return _archive.write("client part", contents)

    @classmethod
    def from_bytes(cls, data: bytes) -> ClientPart:
        """`load` from memory."""

        def build(it: dict[str, Any]) -> ClientPart:
            coding, (width, signed, shape) = _CODINGS[it["coding"]], it["result"]
            return ClientPart(
                it["id"],
                tuple(it["row_shape"]),
                it["columns"] and tuple(it["columns"]),
                coding(*(it[field.name] for field in fields(coding))),
                Head(it["classes"], tuple(it["links"]), tuple(it["shape"])),
                Type(width, signed, tuple(shape)),
                tuple(it["steps"]),
                it["depth"],
            )

        return _archive.read(data, "client part", build)

    def __repr__(self) -> str:
        return f"ClientPart({self.id}, rows of shape {self.row_shape})"

    def _rows(self, X: Any) -> tuple[Array, bool]:
        """Rows, features; and whether `X` is one row without that first axis."""
        if self.columns and (found := column_names(X)) and found != self.columns:
            if missing := [name for name in self.columns if name not in found]:
                raise ValueError(f"no column is named {listed(missing)}; there are {listed(found)}")
            X = X[list(self.columns)]
        rows = finite_rows(X)
        if self.row_shape not in (rows.shape, rows.shape[1:]):
            raise ValueError(f"expected rows of shape {self.row_shape}, found shape {rows.shape}")
        return rows.reshape(-1, math.prod(self.row_shape)), rows.shape == self.row_shape

    def _clipped(self, rows: Array) -> Array:
        low, high = self._coding.low, self._coding.high
        clipped: Array = rows.clip(low, high)
        if (is_outside := np.abs(rows - clipped) > _ROUNDING * (high - low)).any():
            row, feature = np.argwhere(is_outside)[0]
            name = repr(self.columns[feature]) if self.columns else feature
            warnings.warn(
                f"clipped {is_outside.sum()} value(s) outside the calibrated range; the first is "
                f"feature {name} of row {row}, whose range is {low[feature]:.6g} to "
                f"{high[feature]:.6g}",
                ClippingWarning,
                stacklevel=4,
            )
        return clipped
