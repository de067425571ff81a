"""Checks of what users pass. No message shows a value, since that may be secret."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import UnionType
from typing import TypeAlias, get_args

Path: TypeAlias = str | os.PathLike[str]


def expect(value: object, kind: type | UnionType, what: str) -> None:
    """Refuses an argument of another class."""
    if not isinstance(value, kind):
        kinds = get_args(kind) if isinstance(kind, UnionType) else (kind,)
        expected = " or ".join(map(public_name, kinds))
        raise TypeError(f"expected {what} to be {expected}, found {public_name(type(value))}")


def expect_native(value: object, kind: type, sources: str) -> None:
    """Refuses a call of a constructor that is not for users."""
    if not isinstance(value, kind):
        raise TypeError(f"this class is not called; use {sources}")


def as_bytes(data: bytes) -> bytes:
    """Any buffer. `bytes` alone would make zeros of a number."""
    return data if isinstance(data, bytes) else bytes(memoryview(data))


def as_paths(paths: Path | Iterable[Path]) -> list[Path]:
    """One path or several."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around imports of what only an optional part of the package installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f'run `pip install "oxtorus[{extra}]"`'
        raise ModuleNotFoundError(f"{error}; {remedy}", name=error.name) from None


def public_name(kind: type) -> str:
    """The name under which users import a class."""
    modules = [part for part in kind.__module__.split(".") if part[0] != "_"]
    return ".".join([*modules, kind.__name__]).removeprefix("builtins.")
