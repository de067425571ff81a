import pickle

import numpy as np
import oxtorus as ox
import pytest
from oxtorus.kem import Kem


@pytest.mark.parametrize(
    ("n", "sizes"), [(653, (994, 898)), (761, (1158, 952)), (1277, (2067, 1597))]
)
def test_both_sides_get_one_key(backend, n, sizes):
    kem = pickle.loads(pickle.dumps(Kem(f"ctru-prime-{n}", backend)))
    key = kem.generate()
    ciphertext, sent = kem.encapsulate(key.public_key())
    assert (len(key.public_key()), len(ciphertext), len(sent)) == (*sizes, 32)
    assert Kem(kem.parameters).decapsulate(kem.secret_key(key.to_bytes()), ciphertext) == sent
    assert kem.decapsulate(key, bytes([ciphertext[0] ^ 1]) + ciphertext[1:]) != sent


def test_batches_have_a_key_for_each_or_one_for_all(backend):
    # More than one thread's piece.
    kem, count = Kem("ctru-prime-653", backend), 2049
    keys = kem.generate(count if backend == "gpu" else 5)
    ciphertexts, sent = kem.encapsulate([bytes(row) for row in keys.public_key()])
    assert np.array_equal(kem.decapsulate(keys, ciphertexts), sent)
    last = kem.secret_key(keys.to_bytes()[-1])
    assert Kem(kem.parameters).decapsulate(last, ciphertexts[-1]) == bytes(sent[-1])

    ciphertexts, sent = kem.encapsulate(last.public_key(), count)
    assert len(np.unique(sent, axis=0)) == count
    assert np.array_equal(kem.decapsulate(last, ciphertexts), sent)
    assert kem.decapsulate(kem.generate(0), ciphertexts[:0]).shape == (0, 32)
    with pytest.raises(ValueError, match="keys or one for all"):
        kem.decapsulate(keys, ciphertexts[:3])


def test_bad_input_is_refused(backend):
    kem = Kem(backend=backend)
    key = kem.generate()
    with pytest.raises(ox.FormatError, match="1158 bytes, found 1157"):
        kem.encapsulate(key.public_key()[1:])
    with pytest.raises(ox.FormatError, match="not canonical"):
        kem.encapsulate(b"\xff" * 1158)
    for count in (-1, 2**50, 2**60):
        with pytest.raises((ValueError, MemoryError)):
            kem.generate(count)
        with pytest.raises((ValueError, MemoryError)):
            kem.encapsulate(key.public_key(), count)
    with pytest.raises(ox.KeyMismatchError):
        Kem("ctru-prime-653").decapsulate(key, bytes(898))
    with pytest.raises(TypeError, match="secret"):
        pickle.dumps(key)
    assert repr(key) == "SecretKey(ctru-prime-761)"
