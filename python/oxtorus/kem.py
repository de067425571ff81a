"""The post-quantum key encapsulation CTRU-Prime, one at a time or in batches.

It is neither standardised nor audited. Most people should use ML-KEM.
"""

from __future__ import annotations

import sys
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from oxtorus import _native
from oxtorus._arguments import expect
from oxtorus._backend import gpus_of
from oxtorus._errors import FormatError, KeyMismatchError
from oxtorus._stored import refuse_pickling

__all__ = ["Kem", "SecretKey"]

_SHARED_KEY_BYTES = 32


def _encodings(data: Any, size: int, what: str) -> tuple[bytes, int | None]:
    """The bytes of one encoding or of a batch, and the length of the batch if it is one."""
    if isinstance(data, list | tuple):
        parts = [_encodings(part, size, what) for part in data]
        if any(count is not None for _, count in parts):
            raise TypeError(f"expected a list of single {what}s, found a batch in it")
        return b"".join(part for part, _ in parts), len(parts)
    array = np.frombuffer(data, np.uint8) if isinstance(data, bytes | bytearray) else data
    if not isinstance(array, np.ndarray) or array.dtype != np.uint8 or array.ndim not in (1, 2):
        raise TypeError(f"expected a {what} as bytes, or a batch as a list or rows of uint8")
    if array.shape[-1] != size:
        raise FormatError(
            f"expected a {what} of {size} bytes, found {array.shape[-1]}; check that both sides "
            "use the same parameter set"
        )
    return array.tobytes(), len(array) if array.ndim == 2 else None


def _shaped(data: bytes, size: int, count: int | None) -> Any:
    rows: NDArray[np.uint8] = np.frombuffer(data, np.uint8).reshape(-1, size)
    return data if count is None else rows


def _batch(keys: int | None, elements: int | None) -> int | None:
    """The length of a batch, which has a key for each element or one for all."""
    if keys is not None and elements is not None and keys not in (1, elements):
        raise ValueError(f"expected {elements} keys or one for all, found {keys}")
    return keys if elements is None else elements


def _room_for(count: int | None, size: int) -> int:
    """The elements of a batch. A lack of memory for them would abort the native module."""
    if count is None:
        return 1
    if not 0 <= count <= sys.maxsize // size:
        raise ValueError(f"expected a count of 0 or more that fits in memory, found {count}")
    return len(np.empty((count, size), np.uint8))


class SecretKey:
    """One secret key, or a batch of `count`. It is never printed or pickled."""

    __reduce__ = refuse_pickling

    def __init__(self, native: _native.KemKeys, kem: Kem, count: int | None) -> None:
        self._native, self._kem = native, kem
        self.parameters, self.count = kem.parameters, count

    def public_key(self) -> Any:
        """The public key as `bytes`, or for a batch a row of `uint8` each."""
        return _shaped(self._native.public_bytes(), self._kem._public_size, self.count)

    def to_bytes(self) -> Any:
        """The secret, in the same form, for `Kem.secret_key`. Python cannot wipe it."""
        return _shaped(self._native.secret_bytes(), self._kem._secret_size, self.count)

    def __repr__(self) -> str:
        batch = "" if self.count is None else f", count={self.count}"
        return f"SecretKey({self.parameters}{batch})"


class Kem:
    """A parameter set on the CPU or on one GPU, which then holds the secrets while it works.

    One key or ciphertext is `bytes`. A batch is an array with a row of `uint8` for each, and may be
    given as a list of `bytes`.
    """

    def __init__(
        self, parameters: str = "ctru-prime-761", backend: Literal["cpu", "gpu"] | int = "cpu"
    ) -> None:
        gpus = gpus_of(backend)
        if gpus is None or len(gpus) > 1:
            raise ValueError(f'expected "cpu", "gpu" or the index of a GPU, found {backend!r}')
        self.parameters, self._backend = parameters, backend
        self._native = _native.Kem(parameters, gpus[0] if gpus else None)
        self._public_size, self._secret_size, self._ciphertext_size = self._native.sizes

    def generate(self, count: int | None = None) -> SecretKey:
        """A new secret key, or a batch of them."""
        return SecretKey(self._native.generate(_room_for(count, self._secret_size)), self, count)

    def secret_key(self, data: Any) -> SecretKey:
        """Reads what `SecretKey.to_bytes` gave."""
        keys, count = _encodings(data, self._secret_size, "secret key")
        return SecretKey(self._native.read(keys), self, count)

    def encapsulate(self, public_key: Any, count: int | None = None) -> tuple[Any, Any]:
        """A ciphertext and its shared key of 32 bytes: for each public key, or `count` for one."""
        keys, own = _encodings(public_key, self._public_size, "public key")
        count = _batch(own, count)
        ciphertexts, shared = self._native.encapsulate(
            keys, _room_for(count, self._ciphertext_size)
        )
        return (
            _shaped(ciphertexts, self._ciphertext_size, count),
            _shaped(shared, _SHARED_KEY_BYTES, count),
        )

    def decapsulate(self, key: SecretKey, ciphertext: Any) -> Any:
        """The shared key of each ciphertext. That of a damaged one is unrelated, and no error."""
        expect(key, SecretKey, "the key")
        if key.parameters != self.parameters:
            raise KeyMismatchError(f"expected a key of {self.parameters}, found {key.parameters}")
        data, count = _encodings(ciphertext, self._ciphertext_size, "ciphertext")
        _batch(key.count, 1 if count is None else count)
        return _shaped(self._native.decapsulate(key._native, data), _SHARED_KEY_BYTES, count)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kem, (self.parameters, self._backend)

    def __repr__(self) -> str:
        return f"Kem({self.parameters!r}, {self._backend!r})"
