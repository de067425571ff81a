"""BFV, BGV and CKKS against NumPy."""

import pickle

import numpy as np
import oxtorus as ox
import pytest
from numpy.polynomial import Chebyshev, Polynomial
from oxtorus import rlwe, seal

RANDOM = np.random.default_rng(0)
WEIGHTS = np.arange(15).reshape(5, 3) % 4 - 1


@pytest.fixture(scope="module", params=["bfv", "bgv", "ckks"])
def parties(request, backend):
    needs = {} if request.param == "ckks" else {"terms": 1 << 14, "plain_bits": 25}
    degree = None if backend == "gpu" else 64
    client = rlwe.ClientKey.generate(
        getattr(rlwe.Parameters, request.param)(3, insecure_degree=degree, **needs)
    )
    return client, rlwe.Evaluator(
        client.server_key(any_rotation=True, matrices=[WEIGHTS, WEIGHTS.T]), backend
    )


def assert_as_numpy(parties, compute, *shapes):
    client, server = parties
    values = [RANDOM.integers(-4, 5, shape) for shape in shapes]
    result = compute(*(server.upload(client.encrypt(it)) for it in values))
    expected = compute(*values)
    assert result.shape == expected.shape
    np.testing.assert_allclose(client.decrypt(result), expected, atol=0.01)


PUBLIC = np.array([2, 0, -1, 3, 1])


@pytest.mark.parametrize(
    "compute",
    [
        lambda x, y: x * y + x - 3,
        lambda x, y: (5 - x) ** 3 - 2 * -y,
        lambda x, y: PUBLIC * x - PUBLIC + y**0,
        lambda x, y: (x + y + 1).sum(),
        lambda x, y: (x + y.sum()).sum() * x,
        lambda x, y: (x * y + PUBLIC[:2, None, None][0]).sum(),
    ],
)
@pytest.mark.parametrize("shapes", [[(5,), (5,)], [(3, 5), (5,)], [(5,), ()], [(3, 1), (1, 5)]])
def test_operators_broadcast(parties, compute, shapes):
    assert_as_numpy(parties, compute, *shapes)


def test_sums_rows_and_long_vectors(parties):
    slots = parties[0].parameters.slots
    assert_as_numpy(parties, lambda x: x.sum(0) + x[1] - x[-1:], (3, 5))
    assert_as_numpy(parties, lambda x: x - (x + 1).sum(-1, keepdims=True), (3, 5))
    assert_as_numpy(parties, lambda x, y: (x + y).sum() + x, (2 * slots + 3,), ())
    assert_as_numpy(parties, lambda x: x.sum(0, keepdims=True), (slots,))


@pytest.mark.parametrize(
    ("compute", "shapes"),
    [
        (lambda x: (x @ WEIGHTS).sum() + x @ WEIGHTS, [(5,)]),
        (lambda x: x @ WEIGHTS @ WEIGHTS.T, [(2, 5)]),
        (lambda x, y: ((x + y) @ WEIGHTS).sum(), [(5,), ()]),
        (lambda x: WEIGHTS @ x, [(3,)]),
        (lambda x: WEIGHTS @ x, [(3, 4)]),
        (lambda x: (PUBLIC @ x).sum(), [(5, 2)]),
        (lambda x, y: x @ y + PUBLIC @ x - y @ PUBLIC, [(5,), (5,)]),
        (lambda x: x @ WEIGHTS[:, :1] @ WEIGHTS[:1], [(2, 5)]),
    ],
)
def test_products_of_matrices(parties, compute, shapes):
    assert_as_numpy(parties, compute, *shapes)


def test_a_matrix_names_the_keys_that_it_needs(parties, backend):
    client = parties[0]
    matrix, x = (
        pickle.loads(pickle.dumps(rlwe.Matrix(WEIGHTS, client.parameters))),
        client.encrypt(PUBLIC),
    )
    server = rlwe.Evaluator(client.server_key(rotations=matrix.rotations), backend)
    np.testing.assert_allclose(
        client.decrypt(server.upload(x) @ matrix), PUBLIC @ WEIGHTS, atol=1e-3
    )
    with pytest.raises(ox.MissingKeyError, match=r"server_key\("):
        rlwe.Evaluator(client.server_key(), backend).upload(x) @ matrix
    with pytest.raises(ValueError, match="shapes"):
        server.upload(x) @ WEIGHTS.T


def test_a_polynomial_leaves_the_padding_out_of_sums(parties):
    (client, server), cubic = parties, Polynomial([7, -2, 0, 1])
    total = server.upload(client.encrypt(PUBLIC)).apply(cubic).sum()
    assert client.decrypt(total) == pytest.approx(cubic(PUBLIC).sum(), abs=0.01)


def test_functions_and_bootstraps(backend):
    parameters = rlwe.Parameters.bootstrapping(8, insecure_degree=None if backend == "gpu" else 64)
    client, values = rlwe.ClientKey.generate(parameters), np.array([1.5, 2, 3.9])
    server = rlwe.Evaluator(client.server_key(bootstrapping=True, slot_sums=True), backend)
    x = server.upload(client.encrypt(values, level=0))
    with pytest.raises(ox.NoiseError):
        x * x
    x = x.bootstrap(largest=4, real=True)
    assert x.level == parameters.bootstrap_level >= 8
    # Zero, which the padding holds, is outside both domains.
    inverse = pickle.loads(pickle.dumps(rlwe.Approximation("inverse", 1, 4, 1e-4)))
    assert x.apply(inverse).level == x.level - inverse.depth
    assert client.decrypt(x.apply(inverse).sum()) == pytest.approx(np.sum(1 / values), abs=0.01)
    with pytest.raises(TypeError, match="real values"):
        (x * 1j).apply(inverse)
    logarithms = x.apply(Chebyshev.interpolate(np.log, 15, [1, 4]))
    np.testing.assert_allclose(client.decrypt(logarithms), np.log(values), atol=1e-4)
    # The padding holds -1000, which is far above what the bootstrap is told.
    centred = server.upload(client.encrypt(values / 4 + 1000)) - client.encrypt(1000)
    np.testing.assert_allclose(client.decrypt(centred.bootstrap()), values / 4, atol=1e-4)
    with pytest.raises(ox.NoiseError, match="past the array's end"):
        centred.lower().bootstrap()
    np.testing.assert_allclose(client.decrypt((x * 0.25j).bootstrap()), values * 0.25j, atol=1e-4)


def test_rotations_are_over_all_slots(parties):
    client, server = parties
    row = client.parameters.degree // 2
    x, expected = server.upload(client.encrypt([1, 2, 3])), np.zeros(client.parameters.slots)
    expected[[row - 1, 0, 1]] = 1, 2, 3
    np.testing.assert_allclose(client.decrypt(x.rotate(1)), expected, atol=1e-4)
    if client.parameters.scheme == "ckks":
        z = x * (1 + 2j) / 4
        np.testing.assert_allclose(
            client.decrypt(z.conjugate()), np.array([1, 2, 3]) * (1 - 2j) / 4, atol=1e-4
        )
        shared = client.decrypt_for_sharing(x, error=1e-9, decryptions=1)
        assert 1e-5 < np.abs(shared - [1, 2, 3]).max() < 0.1
    else:
        assert client.decrypt(x.swap_rows())[row : row + 4].tolist() == [1, 2, 3, 0]
        assert x.noise_budget > (x * x).noise_budget > 0


def test_files_and_pickles(parties, tmp_path):
    client, server = parties
    client.save(tmp_path / "client.key")
    public = pickle.loads(pickle.dumps(client.public_key()))
    x = pickle.loads(pickle.dumps(server.upload(public.encrypt([[1, 2], [3, 4]]))))
    (x + x.server.stack([x[1], x[0]])).rerandomize().lower(1).download().save(tmp_path / "y.ct")
    y, same = (
        rlwe.Ciphertexts.load(tmp_path / "y.ct", (2, 2)),
        rlwe.ClientKey.load(tmp_path / "client.key"),
    )
    np.testing.assert_allclose(same.decrypt(y), [[4, 6], [4, 6]], atol=1e-4)
    assert rlwe.Ciphertexts.load(tmp_path / "y.ct").shape == (2 * y.parameters.slots,)
    assert pickle.loads(pickle.dumps(y.parameters)) == client.parameters
    assert repr(y) == f"Ciphertexts(shape=(2, 2), level=1, {client.parameters})"
    with pytest.raises(TypeError, match="secret"):
        pickle.dumps(client)


def test_a_lone_number_from_elsewhere_broadcasts(parties):
    client, server = parties
    # Rust and SEAL put it in the first slot alone, and the others may hold anything.
    data = client.encrypt([3, 9]).to_bytes()
    x, y = (server.upload(rlwe.Ciphertexts.from_bytes(data, shape)) for shape in [(1,), ()])
    np.testing.assert_allclose(client.decrypt((x + 1) * PUBLIC), 4 * PUBLIC, atol=1e-3)
    found = client.decrypt(server.upload(client.encrypt(PUBLIC)) - y)
    np.testing.assert_allclose(found, PUBLIC - 3, atol=1e-3)
    assert (y.rotate(1) + 1).level == y.rotate(1).level


def test_errors_come_by_kind(parties, backend):
    client, server = parties
    x = server.upload(client.encrypt([1, 1]))
    with pytest.raises(ox.NoiseError, match="`Parameters`"):
        x ** (1 << 20)
    with pytest.raises(ox.MissingKeyError, match=r"rotations=\[3\]"):
        rlwe.Evaluator(client.server_key(), backend).upload(x.download()).rotate(3)
    with pytest.raises(ox.MissingKeyError, match="slot_sums=True"):
        rlwe.Evaluator(client.server_key(), backend).upload(x.download()).sum()
    with pytest.raises(TypeError, match="upload"):
        np.ones(2, int) * x.download()
    with pytest.raises(ValueError, match="negative"):
        rlwe.Ciphertexts.from_bytes(x.download().to_bytes(), (1, -1))
    with pytest.raises(ox.KeyMismatchError):
        rlwe.ClientKey.generate(client.parameters).decrypt(x)
    with pytest.raises(ox.TraceError):
        bool(x)
    with pytest.raises(ValueError, match="broadcast"):
        x + np.arange(3)
    with pytest.raises((ValueError, OverflowError)):
        client.encrypt([float("inf") if client.parameters.scheme == "ckks" else 2**64 - 1])


def test_an_insecure_set_has_no_security():
    weak = rlwe.Parameters.ckks(1, insecure_degree=64)
    assert weak.security is None and "INSECURE" in repr(weak)
    assert rlwe.Parameters.ckks(1).security == "guidelines-2024"
    assert rlwe.ClientKey.generate("bfv-seal-8192").parameters.security == "standard-2018"


def test_seal_s_files_go_round(backend):
    client = rlwe.ClientKey.generate(rlwe.Parameters.seal("bfv", 4096, [36, 36, 37], 40961))
    near, key = (
        seal.Codec(client.parameters, compression="zstd"),
        client.server_key(rotations=[1]),
    )
    far = pickle.loads(pickle.dumps(near))
    server = rlwe.Evaluator(
        far.read_server_key(near.write_relinearization_keys(key), near.write_galois_keys(key)),
        backend,
    )
    public = far.read_public_key(near.write_public_key(client.public_key()))
    x = server.upload(far.read_ciphertext(near.write_ciphertexts(public.encrypt([1, 2, 3]))))
    reply = near.read_ciphertext(far.write_ciphertexts((x * x).rotate(1)), (2,))
    assert near.read_secret_key(near.write_secret_key(client)).decrypt(reply).tolist() == [4, 9]
    with pytest.raises(ox.FormatError):
        far.read_ciphertext(near.write_parameters())


def test_a_client_of_tenseal_is_served(backend):
    tenseal = pytest.importorskip("tenseal")
    theirs = tenseal.context(tenseal.SCHEME_TYPE.CKKS, 4096, coeff_mod_bit_sizes=[40, 29, 40])
    theirs.global_scale = 2**29
    theirs.generate_galois_keys()
    context = seal.TensealContext.from_bytes(theirs.serialize())
    x = context.read_vector(tenseal.ckks_vector(theirs, [1.5, -2, 3]).serialize())
    x = rlwe.Evaluator(context.server_key, backend).upload(x)
    # TenSEAL repeats a vector in all slots, which a sum must not count.
    for result, expected in [(x * x + [1, 0, 0], [3.25, 4, 9]), (x.sum(), [2.5])]:
        found = tenseal.ckks_vector_from(theirs, context.write_vector(result)).decrypt()
        np.testing.assert_allclose(found, expected, atol=0.02)
    secret = theirs.serialize(save_secret_key=True)
    with pytest.raises(ox.FormatError, match="secret key"):
        seal.TensealContext.from_bytes(secret)
    context, _ = seal.TensealContext.from_secret_bytes(secret)
    assert tenseal.context_from(context.to_bytes()).is_public()
