"""A model's rows and predictions, on their way between its two parts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from oxtorus import _native, rlwe
from oxtorus._arguments import as_bytes, expect
from oxtorus._encrypted import Encrypted, from_ports, to_ports
from oxtorus._ports import one_array
from oxtorus._types import Array
from oxtorus.ml import _archive

_ONE_COMPILE = "both parts must come from one `compile`"


def ports(id: str) -> tuple[str, str]:
    """Those of a model's rows and predictions. With its identifier, no other model takes them."""
    return f"rows_{id}", f"predictions_{id}"


@dataclass(frozen=True, repr=False, eq=False)
class EncryptedRows(_archive.Stored):
    """The rows or the predictions of one model. A circuit's file is one that `run_files` takes."""

    _name: str
    # It is `None` for one row without that axis.
    _count: int | None
    _ciphertexts: Encrypted | rlwe.Ciphertexts

    def to_bytes(self) -> bytes:
        """The bytes that `save` writes."""
        x = self._ciphertexts
        if isinstance(x, Encrypted):
            file = to_ports({self._name: x.reshape(1, *x.shape) if self._count is None else x})
            return file.excerpt(0, file.instances)
        data = np.frombuffer(x.to_bytes(), np.uint8)
        count = 1 if self._count is None else self._count
        fields = {"name": self._name, "count": count, "shape": x.shape, "data": data}
        return _archive.write("rows", fields)

    @classmethod
    def from_bytes(cls, data: bytes) -> EncryptedRows:
        """`load` from memory. A single row comes back with an axis of one."""

        def build(it: dict[str, Any]) -> EncryptedRows:
            ciphertexts = rlwe.Ciphertexts.from_bytes(it["data"].tobytes(), tuple(it["shape"]))
            return EncryptedRows(it["name"], it["count"], ciphertexts)

        if (data := as_bytes(data)).startswith(_archive.MAGIC):
            return _archive.read(data, "rows", build)
        file = _native.Ports.from_bytes(data)
        name, type = one_array(file.fields)
        return EncryptedRows(name, file.instances, from_ports(file, name, type))

    def __repr__(self) -> str:
        return f"EncryptedRows({self._name}, count={self._count})"


def unwrapped(rows: EncryptedRows, name: str, kind: type) -> Any:
    """The ciphertexts, if they have this name."""
    expect(rows, EncryptedRows, "the value")
    if rows._name != name:
        is_own = rows._name in ports(name.rpartition("_")[2])
        remedy = "`run` takes rows, and `decrypt` its predictions" if is_own else _ONE_COMPILE
        raise ValueError(f"expected {name}, found {rows._name}; {remedy}")
    expect(rows._ciphertexts, kind, "its ciphertexts")
    return rows._ciphertexts


def to_blocks(rows: Array, slots: int) -> Array:
    """Under CKKS a *block* has a row in each slot, and a ciphertext for each feature or score."""
    padded = np.pad(rows, [(0, -len(rows) % slots if len(rows) else slots), (0, 0)])
    return padded.reshape(-1, slots, rows.shape[1]).swapaxes(1, 2).reshape(-1, slots)


def from_blocks(blocks: Array, width: int) -> Array:
    """The inverse of `to_blocks`, with the rows of zeros that fill the last block."""
    return blocks.reshape(-1, width, blocks.shape[1]).swapaxes(1, 2).reshape(-1, width)
