"""The files of Microsoft SEAL 4 and of TenSEAL, so that their clients can stay as they are."""

from __future__ import annotations

from typing import Any, Literal

from oxtorus import _native
from oxtorus._arguments import as_bytes, expect, expect_native
from oxtorus._types import Shape
from oxtorus.rlwe import Ciphertexts, ClientKey, Parameters, PublicKey, ServerKey, Vector
from oxtorus.rlwe._ciphertexts import received
from oxtorus.rlwe._vector import on_host

__all__ = ["Codec", "TensealContext"]


class Codec:
    """Reads and writes SEAL's objects of one parameter set. It reads any 4.x and compression.

    The set is one from `Parameters.seal`, or a preset of SEAL's. SEAL reads only its own
    `minor_version`.
    """

    def __init__(
        self,
        parameters: Parameters,
        *,
        minor_version: int = 1,
        compression: Literal["none", "zlib", "zstd"] = "none",
    ) -> None:
        expect(parameters, Parameters, "the parameters")
        self._native = _native.Codec(parameters._native, minor_version, compression)

    @property
    def parameters(self) -> Parameters:
        """The parameter set."""
        return Parameters(self._native.parameters)

    @staticmethod
    def from_parameters(data: bytes) -> Codec:
        """From a client's `EncryptionParameters`, whose version and compression replies get."""
        codec = Codec.__new__(Codec)
        codec._native = _native.Codec.from_bytes(as_bytes(data))
        return codec

    def write_parameters(self) -> bytes:
        """SEAL's `EncryptionParameters`."""
        return self._native.to_bytes()

    def read_ciphertext(self, data: bytes, shape: Shape | None = None) -> Ciphertexts:
        """A `Ciphertext`, as a vector of all its slots or of `shape`."""
        return received(self._native.read_ciphertext(as_bytes(data)), shape)

    def read_secret_key(self, data: bytes) -> ClientKey:
        """A `SecretKey`."""
        return ClientKey(self._native.read_secret_key(as_bytes(data)))

    def read_public_key(self, data: bytes) -> PublicKey:
        """A `PublicKey`."""
        return PublicKey(self._native.read_public_key(as_bytes(data)))

    def read_server_key(
        self, relinearization_keys: bytes | None = None, galois_keys: bytes | None = None
    ) -> ServerKey:
        """`RelinKeys` and `GaloisKeys`. Sums and products with public values need neither."""
        parts = []
        if relinearization_keys is not None:
            parts.append(self._native.read_relinearization_keys(as_bytes(relinearization_keys)))
        if galois_keys is not None:
            parts.append(self._native.read_galois_keys(as_bytes(galois_keys)))
        return ServerKey(_native.RlweServerKey(self.parameters._native, parts))

    def write_ciphertexts(self, value: Ciphertexts | Vector) -> bytes:
        """A `Ciphertext` for each of its own, end to end."""
        return self._native.write_ciphertexts(on_host(value)._native)

    def write_secret_key(self, key: ClientKey) -> bytes:
        """A `SecretKey`. Python cannot wipe these bytes."""
        expect(key, ClientKey, "the key")
        return self._native.write_secret_key(key._native)

    def write_public_key(self, key: PublicKey) -> bytes:
        """A `PublicKey`."""
        expect(key, PublicKey, "the key")
        return self._native.write_public_key(key._native)

    def write_relinearization_keys(self, key: ServerKey) -> bytes:
        """`RelinKeys`."""
        expect(key, ServerKey, "the key")
        return self._native.write_relinearization_keys(key._native)

    def write_galois_keys(self, key: ServerKey) -> bytes:
        """`GaloisKeys`."""
        expect(key, ServerKey, "the key")
        return self._native.write_galois_keys(key._native)

    def __reduce__(self) -> tuple[Any, ...]:
        return Codec.from_parameters, (self.write_parameters(),)

    def __repr__(self) -> str:
        return f"Codec({self.parameters})"


class TensealContext:
    """The public part of a TenSEAL context. Its `server_key` goes into an `rlwe.Evaluator`."""

    def __init__(self, native: _native.Tenseal) -> None:
        expect_native(native, _native.Tenseal, "`TensealContext.from_bytes`")
        self._native, self.server_key = native, ServerKey(native.server_key)

    @staticmethod
    def from_bytes(data: bytes) -> TensealContext:
        """Reads what `context.serialize()` gave. One that holds the secret key is refused."""
        return TensealContext(_native.Tenseal.from_bytes(as_bytes(data)))

    @staticmethod
    def from_secret_bytes(data: bytes) -> tuple[TensealContext, ClientKey]:
        """Reads a context with its secret key, for that key's owner."""
        context, key = _native.Tenseal.from_secret_bytes(as_bytes(data))
        return TensealContext(context), ClientKey(key)

    def to_bytes(self) -> bytes:
        """What `tenseal.context_from` takes."""
        return self._native.to_bytes()

    def read_vector(self, data: bytes) -> Ciphertexts:
        """Reads what `vector.serialize()` gave."""
        ciphertexts, length = self._native.read_vector(as_bytes(data))
        return received(ciphertexts, (length,))

    def write_vector(self, value: Ciphertexts | Vector) -> bytes:
        """What `tenseal.ckks_vector_from` or `tenseal.bfv_vector_from` takes."""
        x = on_host(value)
        if len(x.shape) > 1:
            raise ValueError(f"expected a vector, found shape {x.shape}; write each row")
        return self._native.write_vector(x._native, x._layout.width)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensealContext.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"TensealContext({self.server_key.parameters})"
