"""Fully homomorphic encryption on NVIDIA GPUs, or on the CPU where there is none.

>>> import oxtorus as ox
>>> client = ox.ClientKey.generate()
>>> server = ox.Evaluator(client.server_key())
>>> @ox.function
... def distance(a: ox.Uint[8], b: ox.Uint[8]):
...     return ox.maximum(a, b) - ox.minimum(a, b)
>>> a, b = client.encrypt(200, ox.Uint[8]), client.encrypt(45, ox.Uint[8])
>>> client.decrypt(distance.compile(server)(a, b))
155

This module has TFHE: bits, integers and netlists. `rlwe` has BFV, BGV and CKKS, `seal` the files
of SEAL and TenSEAL, `ml` trained models, `dask` clusters, and `kem` the key encapsulation.
"""

from oxtorus import kem, ml, rlwe, seal
from oxtorus._circuit import Circuit, CompiledCircuit, Cost
from oxtorus._encrypted import Encrypted
from oxtorus._errors import (
    AgreementWarning,
    CircuitError,
    CircuitWarning,
    ClippingWarning,
    Error,
    FormatError,
    GpuError,
    KeyMismatchError,
    MissingKeyError,
    NoiseError,
    OutOfMemoryError,
    TraceError,
    UnsupportedModelError,
)
from oxtorus._evaluator import Evaluator
from oxtorus._files import Reader, Writer, load, save
from oxtorus._function import CompiledFunction, Function, function
from oxtorus._keys import ClientKey, PublicKey, ServerKey
from oxtorus._native import __version__, set_expansion_limit
from oxtorus._trace.functions import from_bits, isqrt, maximum, minimum, where, zeros
from oxtorus._trace.secret import Secret, array
from oxtorus._types import Bit, Int, Type, Uint

__all__ = [
    "AgreementWarning",
    "Bit",
    "Circuit",
    "CircuitError",
    "CircuitWarning",
    "ClientKey",
    "ClippingWarning",
    "CompiledCircuit",
    "CompiledFunction",
    "Cost",
    "Encrypted",
    "Error",
    "Evaluator",
    "FormatError",
    "Function",
    "GpuError",
    "Int",
    "KeyMismatchError",
    "MissingKeyError",
    "NoiseError",
    "OutOfMemoryError",
    "PublicKey",
    "Reader",
    "Secret",
    "ServerKey",
    "TraceError",
    "Type",
    "Uint",
    "UnsupportedModelError",
    "Writer",
    "__version__",
    "array",
    "from_bits",
    "function",
    "isqrt",
    "kem",
    "load",
    "maximum",
    "minimum",
    "ml",
    "rlwe",
    "save",
    "seal",
    "set_expansion_limit",
    "where",
    "zeros",
]
