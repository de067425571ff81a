"""Files of named ciphertexts: those of `oxtorus encrypt`, `eval` and `decrypt`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from oxtorus import _native
from oxtorus._arguments import Path, expect
from oxtorus._encrypted import Encrypted, common_count, from_ports, save_ports, to_ports
from oxtorus._keys import ClientKey, PublicKey
from oxtorus._ports import (
    Field,
    check_names,
    check_signs,
    named_types,
    port_names,
    signed_ports,
    types_of,
)
from oxtorus._types import Type, batch_shape, bits_in, to_bits


def save(
    path: Path, values: Mapping[str, Encrypted], types: Mapping[str, Type] | None = None
) -> None:
    """Writes named values, which must have one number of instances.

    The instances are on the first axis, or on all axes before the shape that `types` gives.
    """
    save_ports(path, to_ports(values, types))


def load(path: Path, types: Mapping[str, Type] | None = None) -> dict[str, Encrypted]:
    """Reads the values that `types` names, or else each port. The first axis counts instances."""
    ports = _native.Ports.load(path)
    return _values(ports, _wanted(ports.fields, types))


def _wanted(fields: list[Field], types: Mapping[str, Type] | None) -> dict[str, Type]:
    wanted = types_of(fields) if types is None else named_types(types)
    check_signs(fields, wanted)
    return wanted


def _values(ports: _native.Ports, types: Mapping[str, Type]) -> dict[str, Encrypted]:
    return {name: from_ports(ports, name, type) for name, type in types.items()}


class Reader:
    """Reads a file as `load` does, a few instances at a time. Opening checks all of it."""

    def __init__(self, path: Path, types: Mapping[str, Type] | None = None) -> None:
        self._native, self._path = _native.Reader(path), path
        self.types = _wanted(self._native.fields, types)
        self.instances = self._native.instances

    def chunks(self, size: int) -> Iterator[dict[str, Encrypted]]:
        """The instances that have not been read yet, `size` at a time."""
        if size < 1:
            raise ValueError(f"expected chunks of at least 1 instance, found {size}")
        while (ports := self._native.read(size)).instances:
            yield _values(ports, self.types)

    def __repr__(self) -> str:
        return f"Reader({self._path!r}, {self.instances} instances of {self.types})"


class Writer:
    """Writes a file of exactly `instances`, a few at a time, in a `with` block.

    The file appears when the block ends without an error, and replaces any file but a key.
    """

    def __init__(self, path: Path, types: Mapping[str, Type], instances: int) -> None:
        self.types, self.instances, self._path = named_types(types), instances, path
        self._native = _native.Writer(path, instances, signed_ports(self.types))

    def encrypt(self, key: ClientKey | PublicKey, values: Mapping[str, Any]) -> None:
        """Encrypts and appends instances, in the small form that fresh ciphertexts have."""
        expect(key, ClientKey | PublicKey, "the key")
        check_names(values, self.types)
        ports, counts = [], []
        for name, kind in self.types.items():
            bits = to_bits(values[name], kind)
            counts.append(math.prod(batch_shape(bits.shape[:-1], kind, repr(name))))
            elements = bits.reshape(-1, bits_in(kind) // kind.width, kind.width).swapaxes(0, 1)
            for port, element in zip(port_names(name, kind), elements, strict=True):
                ports.append((port, kind.width, element.tobytes()))
        self._native.encrypt(key._native, common_count(counts), ports)

    def write(self, values: Mapping[str, Encrypted]) -> None:
        """Appends encrypted instances, with whole masks."""
        check_names(values, self.types)
        ordered = {name: values[name] for name in self.types}
        self._native.write(to_ports(ordered, self.types), False)

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._native.close(failure is None)

    def __repr__(self) -> str:
        return f"Writer({self._path!r}, {self.instances} instances of {self.types})"
