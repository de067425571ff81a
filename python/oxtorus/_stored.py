"""What all keys share: their files, and how they pickle."""

from __future__ import annotations

from typing import Any, ClassVar, NoReturn, TypeVar

from oxtorus._arguments import Path, as_bytes, expect_native

K = TypeVar("K", bound="StoredKey")


class StoredKey:
    """A key with the file that the Rust library and the command line have for it."""

    _class: ClassVar[Any]

    def __init__(self, native: Any = None) -> None:
        expect_native(native, self._class, "`ClientKey.generate`, a client key's methods or `load`")
        self._native = native

    @classmethod
    def load(cls: type[K], path: Path) -> K:
        """Reads a file, after checking all of it."""
        return cls(cls._class.load(path))

    @classmethod
    def from_bytes(cls: type[K], data: bytes) -> K:
        """`load` from memory."""
        return cls(cls._class.from_bytes(as_bytes(data)))

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Writes a new file atomically. That of a secret key has mode 0600 and no password."""
        try:
            self._native.save(path, overwrite)
        except FileExistsError:
            raise FileExistsError(f"{path} exists; pass overwrite=True to replace it") from None

    def to_bytes(self) -> bytes:
        """The bytes that `save` writes. Python cannot wipe them."""
        return bytes(self._native.to_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)


def refuse_pickling(key: object) -> NoReturn:
    """The `__reduce__` of a secret key, which must never reach a cache or a worker by accident."""
    raise TypeError(
        f"a {type(key).__name__} is secret, so it cannot be pickled, copied or sent to a worker; "
        "`to_bytes` gives what to store"
    )
