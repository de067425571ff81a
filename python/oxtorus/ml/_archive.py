"""The files of a model: NumPy's archive of plain arrays, which holds no code."""

from __future__ import annotations

import io
import json
import pathlib
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from oxtorus import _native
from oxtorus._arguments import Path, as_bytes
from oxtorus._errors import FormatError

T = TypeVar("T")
S = TypeVar("S", bound="Stored")

# How every archive starts.
MAGIC = b"PK"

_VERSION = 1


class Stored(ABC):
    """Something with a file."""

    @abstractmethod
    def to_bytes(self) -> bytes:
        """The bytes that `save` writes."""

    @classmethod
    @abstractmethod
    def from_bytes(cls: type[S], data: bytes) -> S:
        """`load` from memory."""

    def save(self, path: Path) -> None:
        """Writes a file atomically, and never over a key."""
        _native.write_file(path, self.to_bytes())

    @classmethod
    def load(cls: type[S], path: Path) -> S:
        """Reads what `save` wrote."""
        try:
            return cls.from_bytes(pathlib.Path(path).read_bytes())
        except FormatError as error:
            raise FormatError(f"{path}: {error}") from error.__cause__


def write(kind: str, fields: Mapping[str, Any]) -> bytes:
    """Arrays become members of the archive, and all else goes into its `header` as JSON."""
    arrays = {name: it for name, it in fields.items() if isinstance(it, np.ndarray)}
    header = {name: it for name, it in fields.items() if name not in arrays}
    arrays["header"] = np.array(json.dumps({**header, "kind": kind, "version": _VERSION}))
    file = io.BytesIO()
    np.savez(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def read(data: bytes, kind: str, build: Callable[[dict[str, Any]], T]) -> T:
    """What `build` makes of the fields that `write` was given."""
    data, expected = as_bytes(data), f"expected a model's {kind}"
    try:
        fields = _members(data)
        fields.update(json.loads(fields.pop("header").item()))
        found, version = fields["kind"], fields["version"]
        if (found, version) == (kind, _VERSION):
            return build(fields)
    # A damaged archive raises whatever its parsers do.
    except Exception as error:
        raise FormatError(f"{expected}, found a damaged file or one of another kind") from error
    if version != _VERSION:
        raise FormatError(f"{expected} in version {_VERSION}, found version {version}; upgrade")
    raise FormatError(f"{expected}, found its {found}")


def _members(data: bytes) -> dict[str, Any]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        # It may come from the other party, and a few compressed bytes could fill all memory.
        if any(it.compress_type != zipfile.ZIP_STORED for it in members):
            raise ValueError("a member is compressed")
        if sum(it.compress_size for it in members) > len(data):
            raise ValueError("members overlap")
        return {
            it.filename.removesuffix(".npy"): np.load(io.BytesIO(archive.read(it)))
            for it in members
        }
