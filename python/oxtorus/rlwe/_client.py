"""The secret key."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from oxtorus import _native
from oxtorus._arguments import expect
from oxtorus._backend import Backend, gpus_of
from oxtorus._progress import Progress
from oxtorus._stored import refuse_pickling
from oxtorus.rlwe._ciphertexts import Ciphertexts
from oxtorus.rlwe._keys import Key, PublicKey, ServerKey
from oxtorus.rlwe._layout import encoded
from oxtorus.rlwe._parameters import Parameters
from oxtorus.rlwe._plans import Matrix
from oxtorus.rlwe._vector import Vector, on_host


class ClientKey(Key):
    """The secret key, which encrypts and decrypts. It is never printed or pickled."""

    _class = _native.RlweClientKey
    __reduce__ = refuse_pickling

    @staticmethod
    def generate(parameters: Parameters | str) -> ClientKey:
        """A new secret, for a set or for the name of a preset."""
        parameters = Parameters.preset(parameters) if isinstance(parameters, str) else parameters
        expect(parameters, Parameters, "the parameters")
        return ClientKey(_native.RlweClientKey(parameters._native))

    def on(self, backend: Backend) -> ClientKey:
        """The same key, working on a GPU. That then holds the secret, so it must be yours alone."""
        return ClientKey(self._native.on(gpus_of(backend)))

    def server_key(
        self,
        *,
        rotations: Iterable[int] = (),
        matrices: Iterable[Any] = (),
        slot_sums: bool = False,
        conjugation: bool = False,
        any_rotation: bool = False,
        bootstrapping: bool = False,
        progress: bool | None = None,
    ) -> ServerKey:
        """A new key for sums and products, and for what else is named.

        Each of `rotations` adds as much again. `matrices` has each `W` of an `x @ W`. `slot_sums`
        adds the powers of two, for `Vector.sum` and inner products, and `any_rotation` those in
        both directions. The keys for `bootstrapping` take gigabytes.
        """
        parameters = self.parameters
        plans = [it if isinstance(it, Matrix) else Matrix(it, parameters) for it in matrices]
        keys = _native.RlweKeys(
            list(rotations),
            slot_sums or any(plan.shape[1] == 1 for plan in plans),
            conjugation,
            any_rotation,
            [plan._native for plan in plans if 1 not in plan.shape],
            [_native.Bootstrapper(parameters._native, 1, False)] if bootstrapping else [],
        )
        with Progress(progress, "keys") as report:
            return ServerKey(self._native.server_key(keys, report))

    def public_key(self) -> PublicKey:
        """A new key that encrypts for this one."""
        return PublicKey(self._native.public_key())

    def encrypt(self, values: Any, *, level: int | None = None) -> Ciphertexts:
        """Encrypts a number, a vector or a matrix. A lower `level` gives smaller ciphertexts."""
        plaintexts, layout = encoded(values, self.parameters)
        level = self.parameters.depth if level is None else level
        return Ciphertexts(self._native.encrypt(plaintexts, level), layout)

    def decrypt(self, value: Ciphertexts | Vector, *, as_complex: bool = False) -> Any:
        """The array. BFV and BGV give integers from -t/2 to t/2, for the plain modulus t.

        CKKS gives the real part, unless complex values went in or `as_complex` is set. **Its result
        gives the secret key away** to anyone who also has the ciphertext: see
        `decrypt_for_sharing`.
        """
        return self._decrypt(value, as_complex, None)

    def decrypt_for_sharing(
        self,
        value: Ciphertexts | Vector,
        *,
        error: float,
        decryptions: int,
        as_complex: bool = False,
    ) -> Any:
        """A result of CKKS, with so much fresh noise that others may see it.

        `error` bounds the error of any slot in the worst computation that you allow, and
        `decryptions` counts all ciphertexts that will ever be shared under this key.
        """
        return self._decrypt(value, as_complex, (error, decryptions))

    def _decrypt(
        self, value: Ciphertexts | Vector, as_complex: bool, sharing: tuple[float, int] | None
    ) -> Any:
        x = on_host(value)
        inexact = complex if as_complex or x._layout.is_complex else float
        dtype = np.dtype(inexact if self.parameters.scheme == "ckks" else np.int64)
        slots = np.frombuffer(self._native.decrypt(x._native, dtype.kind, sharing), dtype)
        values = x._layout.gathered(slots)
        return values.copy() if values.shape else values.item()
