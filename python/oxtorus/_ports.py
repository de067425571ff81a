"""How arrays are spread over the named ports of circuits and files."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from oxtorus import _native
from oxtorus._arguments import expect
from oxtorus._types import Type, bits_in, layout, type_of

# A port's name and width, and whether it is signed.
Field: TypeAlias = tuple[str, int, bool]

# How many ports an error lists.
_SHOWN = 8


def port_names(name: str, type: Type) -> list[str]:
    """`x` for an integer, and `x_0_0`, `x_0_1` and so on for an array."""
    return ["_".join([name, *map(str, index)]) for index in np.ndindex(type.shape)]


def types_of(fields: Iterable[Field]) -> dict[str, Type]:
    """The type of each port."""
    return {name: Type(width, signed) for name, width, signed in fields}


def named_types(types: Mapping[str, Type]) -> dict[str, Type]:
    """Those that a user gave, which may be NumPy's dtypes."""
    expect(types, Mapping, "the types by name")
    return {name: type_of(type) for name, type in types.items()}


def listed(names: Iterable[str]) -> str:
    """The first few names, for a message."""
    quoted = [*map(repr, names)]
    more = f" and {len(quoted) - _SHOWN} more" if len(quoted) > _SHOWN else ""
    return ", ".join(quoted[:_SHOWN]) + more or "none"


def check_names(values: Mapping[str, object], types: Mapping[str, Type]) -> None:
    """Refuses values that are not one for each of `types`."""
    expect(values, Mapping, "the values by name")
    if values.keys() != types.keys():
        raise ValueError(f"expected values for {listed(types)}, found {listed(values)}")


def signed_ports(types: Mapping[str, Type]) -> list[str]:
    """The ports that a file marks as signed."""
    return [port for name, type in types.items() if type.signed for port in port_names(name, type)]


def check_signs(fields: Iterable[Field], types: Mapping[str, Type]) -> None:
    """Refuses a file's port whose bits would be taken for another number."""
    found = types_of(fields)
    for name, type in types.items():
        for port in port_names(name, type):
            if port in found and found[port].signed != type.signed:
                raise TypeError(f"expected {type.element} for {port!r}, found {found[port]}")


def extract(ports: _native.Ports, name: str, type: Type) -> _native.Bits:
    """The bits of `name`, from a port for each element or from one port for all."""
    widths = {port: width for port, width, _ in ports.fields}
    if widths.get(name) == bits_in(type):
        return ports.port(name)
    return ports.tensor(name, layout(type))


def one_array(fields: list[Field]) -> tuple[str, Type]:
    """The name and the type of the array that has all these ports."""
    if fields:
        name, width, signed = fields[-1]
        shape: tuple[int, ...] = ()
        while True:
            type = Type(width, signed, shape)
            if bits_in(type) == width * len(fields):
                if fields == [(port, width, signed) for port in port_names(name, type)]:
                    if not name.endswith("_0"):
                        return name, type
            name, _, last = name.rpartition("_")
            if not last.isdecimal():
                break
            shape = (int(last) + 1, *shape)
    found = listed(name for name, *_ in fields)
    raise ValueError(f"expected the ports of one array, found {found}; read them with `ox.load`")
