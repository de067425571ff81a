"""The keys of TFHE."""

from __future__ import annotations

from typing import Any

import numpy as np

from oxtorus import _native
from oxtorus._arguments import expect
from oxtorus._encrypted import Encrypted
from oxtorus._stored import StoredKey, refuse_pickling
from oxtorus._types import Type, batch_shape, from_bits, to_bits, type_of


class _Key(StoredKey):
    @property
    def id(self) -> str:
        """The identifier of the secret, which all its keys and ciphertexts carry."""
        return str(self._native.about()[0])

    @property
    def parameters(self) -> str:
        """The name of the parameter set."""
        return str(self._native.about()[1])

    @property
    def security(self) -> float | None:
        """The estimated bits of security, if any are known. Check it on another party's key."""
        bits: float | None = self._native.about()[2]
        return bits

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.parameters}, {self.id})"


class _EncryptionKey(_Key):
    def encrypt(self, values: Any, type: Type | None = None) -> Encrypted:
        """Encrypts an integer or an array of them, which must fit `type`.

        Truth values and NumPy's arrays need no type, since they have a dtype.
        """
        if type is None:
            if not hasattr(values, "dtype") and np.asarray(values).dtype != bool:
                raise TypeError("give the type of the values, as in `encrypt(200, ox.Uint[8])`")
            type = type_of(np.asarray(values).dtype)
        type = type_of(type)
        bits = to_bits(values, type)
        batch_shape(bits.shape[:-1], type)
        return Encrypted(self._native.encrypt(bits.tobytes()), type, bits.shape[:-1])


class ServerKey(_Key):
    """The key that an `Evaluator` computes with. It holds no secret."""

    _class = _native.ServerKey


class PublicKey(_EncryptionKey):
    """The key with which anyone can encrypt. It holds no secret."""

    _class = _native.PublicKey

    def rerandomize(self, value: Encrypted) -> Encrypted:
        """The same values in new ciphertexts, which only the client can link to the old ones."""
        expect(value, Encrypted, "the value")
        return Encrypted(self._native.rerandomize(value._bits), value.type, value.shape)


class ClientKey(_EncryptionKey):
    """The secret key, which encrypts and decrypts. It is never printed or pickled."""

    _class = _native.ClientKey
    __reduce__ = refuse_pickling

    @staticmethod
    def generate(parameters: str = "bool128", *, allow_insecure: bool = False) -> ClientKey:
        """A new key of a named set. One with no known security, as "toy", must be allowed."""
        expect(parameters, str, "the name of the parameters")
        return ClientKey(_native.ClientKey(parameters, allow_insecure))

    def server_key(self) -> ServerKey:
        """A new key that computes on this key's ciphertexts."""
        return ServerKey(self._native.server_key())

    def public_key(self) -> PublicKey:
        """A new key that encrypts for this one."""
        return PublicKey(self._native.public_key())

    def decrypt(self, value: Any) -> Any:
        """An array, or for a single value an `int` or a `bool`.

        Of a tuple, a list or a dict, as a function returns them, it decrypts each member.
        """
        if isinstance(value, dict):
            return {name: self.decrypt(member) for name, member in value.items()}
        if isinstance(value, tuple | list):
            return tuple(map(self.decrypt, value))
        expect(value, Encrypted, "the value")
        return from_bits(self._native.decrypt(value._bits), value.type, value.shape)
