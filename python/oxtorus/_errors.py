"""Exceptions by kind.

A bad argument raises Python's own `TypeError`, `ValueError` or `OverflowError`, and a file that
cannot be opened an `OSError`.
"""


class Error(Exception):
    """The base of all exceptions that are particular to oxtorus."""


class KeyMismatchError(Error, ValueError):
    """Ciphertexts of another key or parameter set."""


class MissingKeyError(Error):
    """The server key lacks the part that a call needs."""


class NoiseError(Error, ArithmeticError):
    """A result would be wrong, for too much noise or too few levels."""


class FormatError(Error, ValueError):
    """Bytes that are damaged, or of another kind or version than expected."""


class CircuitError(Error, ValueError):
    """A netlist that cannot be read or changed as asked."""


class TraceError(Error, TypeError):
    """Code that would have to know a secret, such as `if` on one."""


class UnsupportedModelError(Error, ValueError):
    """A model with an operator or a structure that cannot be compiled."""


class GpuError(Error, RuntimeError):
    """A GPU cannot be used, or failed."""


class OutOfMemoryError(Error, MemoryError):
    """A GPU or the host has too little memory. The evaluator stays usable."""


class ClippingWarning(UserWarning):
    """A model's input was outside its calibrated range, and was moved to the nearest end."""


class AgreementWarning(UserWarning):
    """A compiled model agrees with the float model on fewer rows than was asked for."""


class CircuitWarning(UserWarning):
    """A netlist may not be what its author meant."""


# Tracebacks then give the name under which users catch them.
for _kind in [it for it in globals().values() if isinstance(it, type)]:
    _kind.__module__ = "oxtorus"
