"""Arrays of encrypted integers, outside any function."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from oxtorus import _native
from oxtorus._arguments import Path, as_bytes, expect, expect_native
from oxtorus._errors import TraceError
from oxtorus._ports import extract, one_array
from oxtorus._types import Array, Bit, Shape, Type, batch_shape, layout, type_of


class Encrypted:
    """Encrypted integers of one `type`, in an array of any `shape`. It never changes.

    It is indexed and reshaped as NumPy's arrays are. To compute, give it to an `Evaluator`'s
    gates or to a compiled function.
    """

    def __init__(self, bits: _native.Bits, type: Type, shape: Shape) -> None:
        expect_native(bits, _native.Bits, "a key's `encrypt` or `Encrypted.load`")
        self._bits = bits
        self.type = type.element
        self.shape = shape

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def key_id(self) -> str:
        """The identifier of the key that decrypts it."""
        return self._bits.key_id

    @property
    def bits(self) -> Encrypted:
        """The bits of each element along a new last axis, the lowest first."""
        return Encrypted(self._bits, Bit, (*self.shape, self.type.width))

    def view(self, type: Type) -> Encrypted:
        """The same bits as another type: of the same width, or one made of the last axis."""
        type = type_of(type).element
        if type.width == self.type.width:
            return Encrypted(self._bits, type, self.shape)
        if self.shape and self.shape[-1] * self.type.width == type.width:
            return Encrypted(self._bits, type, self.shape[:-1])
        raise ValueError(f"cannot view {self.type} of shape {self.shape} as {type}")

    def reshape(self, *shape: Any) -> Encrypted:
        """The same elements in another shape."""
        return Encrypted(self._bits, self.type, np.empty(self.shape, []).reshape(*shape).shape)

    def broadcast_to(self, shape: Shape) -> Encrypted:
        """Repeated to fill a shape."""
        return self if shape == self.shape else self._take(np.broadcast_to(self._places(), shape))

    @staticmethod
    def concatenate(parts: Iterable[Encrypted]) -> Encrypted:
        """The parts end to end on their first axis. Those with no axis count as one element."""
        parts = list(parts)
        for part in parts:
            expect(part, Encrypted, "each part")
        parts = [part if part.shape else part.reshape(1) for part in parts]
        kinds = {(part.type, part.shape[1:]) for part in parts}
        if len(kinds) != 1:
            raise ValueError(
                f"expected parts of one type and inner shape, found {len(kinds)} kinds"
            )
        if len(parts) == 1:
            return parts[0]
        bits = _native.Bits.concat([part._bits for part in parts])
        return Encrypted(bits, parts[0].type, (sum(map(len, parts)), *parts[0].shape[1:]))

    def __getitem__(self, key: Any) -> Encrypted:
        return self._take(np.asarray(self._places()[key]))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single encrypted value has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Encrypted]:
        return map(self._take, self._places().reshape(len(self), *self.shape[1:]))

    def save(self, path: Path) -> None:
        """Writes a file with an instance for each index of the first axis."""
        save_ports(path, to_ports({"value": self}))

    def to_bytes(self) -> bytes:
        """The bytes that `save` writes."""
        ports = to_ports({"value": self})
        return ports.excerpt(0, ports.instances)

    @staticmethod
    def load(path: Path) -> Encrypted:
        """Reads a file with one integer or array. The first axis counts its instances."""
        return _only_array(_native.Ports.load(path))

    @staticmethod
    def from_bytes(data: bytes) -> Encrypted:
        """`load` from memory."""
        return _only_array(_native.Ports.from_bytes(as_bytes(data)))

    def __reduce__(self) -> tuple[Any, ...]:
        ports = _native.Ports(1, [("bits", ((), len(self._bits), False), self._bits)])
        return _unpickle, (ports.excerpt(0, 1), self.type, self.shape)

    def __repr__(self) -> str:
        key = f"{self._bits.parameters}, key {self.key_id}"
        return f"Encrypted({self.type}, shape={self.shape}, {key})"

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TraceError(
            "this value is encrypted; decrypt it, or compute on it in an `@ox.function`"
        )

    __bool__ = __index__ = __array__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = _refuse
    __ge__ = __add__ = __sub__ = __mul__ = __and__ = __or__ = __xor__ = __invert__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rand__ = __ror__ = __rxor__ = __neg__ = _refuse
    __floordiv__ = __mod__ = __lshift__ = __rshift__ = __matmul__ = _refuse

    def _places(self) -> Array:
        return np.arange(self.size).reshape(self.shape)

    def _take(self, places: Array) -> Encrypted:
        bits = self._bits.take(places.ravel().tolist(), self.type.width)
        return Encrypted(bits, self.type, places.shape)


def instances_of(value: Encrypted, type: Type, name: str) -> Shape:
    """The axes of `value` that count instances, if it has the elements and the shape of `type`."""
    expect(value, Encrypted, repr(name))
    if value.type != type.element:
        raise TypeError(f"expected {type.element} for {name!r}, found {value.type}")
    return batch_shape(value.shape, type, repr(name))


def to_ports(
    values: Mapping[str, Encrypted], types: Mapping[str, Type] | None = None
) -> _native.Ports:
    """The content of a file. A value without a type has its instances on its first axis."""
    expect(values, Mapping, "the values by name")
    tensors, counts = [], []
    for name, value in values.items():
        expect(value, Encrypted, repr(name))
        type = type_of((types or {}).get(name) or value.type[value.shape[1:]])
        counts.append(math.prod(instances_of(value, type, name)))
        tensors.append((name, layout(type), value._bits))
    return _native.Ports(common_count(counts), tensors)


def common_count(counts: Iterable[int]) -> int:
    """The number of instances that all values of a file have."""
    if len(distinct := set(counts)) != 1:
        raise ValueError(f"expected values with one number of instances, found {sorted(distinct)}")
    return distinct.pop()


def save_ports(path: Path, ports: _native.Ports) -> None:
    """Only an excerpt keeps a `Reader`'s chunk small, and only `save` makes no copy in memory."""
    if ports.is_compact:
        _native.write_file(path, ports.excerpt(0, ports.instances))
    else:
        ports.save(path, True)


def from_ports(ports: _native.Ports, name: str, type: Type) -> Encrypted:
    """One value of a file, with the instances on its first axis."""
    return Encrypted(extract(ports, name, type), type, (ports.instances, *type.shape))


def _only_array(ports: _native.Ports) -> Encrypted:
    # This is how Rust saves a batch of bits.
    if ports.instances == 1 and [name for name, *_ in ports.fields] == ["bits"]:
        return Encrypted(bits := ports.port("bits"), Bit, (len(bits),))
    return from_ports(ports, *one_array(ports.fields))


def _unpickle(data: bytes, type: Type, shape: Shape) -> Encrypted:
    return Encrypted(_native.Ports.from_bytes(data).port("bits"), type, shape)
