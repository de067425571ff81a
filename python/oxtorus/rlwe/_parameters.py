"""Parameter sets."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from oxtorus import _native
from oxtorus._arguments import expect_native


class Parameters:
    """A set of BFV, BGV or CKKS. It has the least degree that is secure for what is asked.

    `depth` counts the products in a row, by ciphertexts, vectors or fractions. `slots` is the least
    number of values in a ciphertext. `insecure_degree` overrides security, for tests.

    `security` names the table that gives it 128 bits, "guidelines-2024" or "standard-2018", and is
    `None` if neither does. Check it on another party's key.
    """

    def __init__(self, native: _native.RlweParameters) -> None:
        expect_native(native, _native.RlweParameters, "`Parameters.ckks`, `bfv`, `bgv` or `preset`")
        self._native = native
        self.scheme, self.degree, self.slots = native.scheme, native.degree, native.slots
        self.depth, self.security = native.top_level, native.security
        self.bootstrap_level = native.bootstrap_level
        self.plain_modulus = None if self.scheme == "ckks" else native.plain_modulus

    @staticmethod
    def ckks(
        depth: int,
        *,
        slots: int | None = None,
        precision: int | None = None,
        largest: float | None = None,
        insecure_degree: int | None = None,
    ) -> Parameters:
        """Real or complex numbers up to `largest` (65536), erring below 2^-`precision` (20)."""
        return _needing("ckks", depth, slots, insecure_degree, precision=precision, largest=largest)

    @staticmethod
    def bootstrapping(depth: int, *, insecure_degree: int | None = None) -> Parameters:
        """CKKS with 32,768 slots, in which `Vector.bootstrap` leaves at least `depth` levels."""
        return Parameters(_native.RlweParameters.bootstrapping(depth, insecure_degree))

    @staticmethod
    def bfv(
        depth: int,
        *,
        slots: int | None = None,
        plain_bits: int | None = None,
        plain_modulus: int | None = None,
        terms: int | None = None,
        insecure_degree: int | None = None,
    ) -> Parameters:
        """Integers modulo a prime of `plain_bits` (20). A sum between products has `terms` (4)."""
        needs = {"plain_bits": plain_bits, "plain_modulus": plain_modulus, "terms": terms}
        return _needing("bfv", depth, slots, insecure_degree, **needs)

    @staticmethod
    def bgv(
        depth: int,
        *,
        slots: int | None = None,
        plain_bits: int | None = None,
        plain_modulus: int | None = None,
        terms: int | None = None,
        insecure_degree: int | None = None,
    ) -> Parameters:
        """As `bfv`, with ciphertexts that shrink and get faster with each product."""
        needs = {"plain_bits": plain_bits, "plain_modulus": plain_modulus, "terms": terms}
        return _needing("bgv", depth, slots, insecure_degree, **needs)

    @staticmethod
    def preset(name: str) -> Parameters:
        """A named set, such as "ckks-seal-8192". `oxtorus params --rlwe` lists them."""
        return Parameters(_native.RlweParameters.preset(name))

    @staticmethod
    def seal(
        scheme: str, degree: int, prime_bits: Sequence[int], plain_modulus: int = 0
    ) -> Parameters:
        """The set with the primes of SEAL's `CoeffModulus::Create`."""
        return Parameters(_native.RlweParameters.seal(scheme, degree, prime_bits, plain_modulus))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Parameters) and self._native == other._native

    def __hash__(self) -> int:
        return hash((self.scheme, self.degree, self.depth))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._native.to_bytes(),)

    def __str__(self) -> str:
        return str(self._native)

    def __repr__(self) -> str:
        warning = "" if self.security else ", INSECURE"
        return f"Parameters({self}, slots={self.slots}, depth={self.depth}{warning})"


def _unpickle(data: bytes) -> Parameters:
    return Parameters(_native.RlweParameters.from_bytes(data))


def _needing(
    scheme: str, depth: int, slots: int | None, degree: int | None, **more: float | None
) -> Parameters:
    unset = dict.fromkeys(["plain_bits", "plain_modulus", "terms", "precision", "largest"])
    needs = {**unset, **more, "scheme": scheme, "depth": depth, "slots": slots}
    if depth < 0:
        raise ValueError(f"expected a depth of 0 or more, found {depth}")
    return Parameters(_native.RlweParameters(SimpleNamespace(**needs, insecure_degree=degree)))
