"""Keys, gates, functions and netlists on real ciphertexts."""

import copy
import doctest
import pickle

import numpy as np
import oxtorus as ox
import pytest

# `q` toggles, but is kept while `hold` is 1.
TOGGLE = (
    ".model m\n.inputs hold\n.outputs q\n.latch next q 0\n.names hold q next\n00 1\n11 1\n.end\n"
)


@ox.function
def scaled(x: ox.Int[4][2], by: ox.Uint[3]):
    return x.astype(ox.Int[7]) * by, x.max() > by


@pytest.mark.parametrize("module", [ox, ox.rlwe])
def test_the_examples_in_docstrings(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize(
    ("values", "type", "dtype"),
    [
        ([[True], [False]], None, bool),
        (np.array([-128, 127], np.int8), None, np.int8),
        (np.arange(6, dtype=">u2").reshape(2, 3).T, None, np.uint16),
        ([0, 8191], ox.Uint[13], np.uint16),
        ([-1, 0], ox.Int[1], np.int8),
        ([2**64 - 1, 0], ox.Uint[64], np.uint64),
        ([2**63 + 1, -1], ox.Int[65], object),
        (np.array([3.0, 16.0]), ox.Uint[5], np.uint8),
        (np.zeros((0, 3), int), ox.Uint[2][3], np.uint8),
    ],
)
def test_values_come_back_as_they_went_in(client, values, type, dtype):
    for key in (client, client.public_key()):
        found = client.decrypt(pickle.loads(pickle.dumps(key.encrypt(values, type))))
        assert found.dtype == dtype
        assert found.tolist() == np.asarray(values, object).tolist()


@pytest.mark.parametrize(
    ("values", "type", "error"),
    [
        (256, ox.Uint[8], OverflowError),
        ([1, -1], ox.Uint[8], OverflowError),
        (np.uint64(2**63), ox.Int[64], OverflowError),
        (1.5, ox.Uint[8], TypeError),
        (float("nan"), ox.Uint[8], TypeError),
        ("7", ox.Uint[8], TypeError),
        (np.ma.masked_equal([1, 2], 2), None, ValueError),
        (7, None, TypeError),
        (7, ox.Uint, TypeError),
        ([1, 2, 3], ox.Uint[8][2], ValueError),
    ],
)
def test_values_that_do_not_fit_are_refused(client, values, type, error):
    with pytest.raises(error):
        client.encrypt(values, type)


def test_every_gate_on_its_truth_table(client, server):
    s, x, y = np.indices((2, 2, 2)).astype(bool)
    a, b = client.encrypt([[False], [True]]), client.encrypt([False, True])
    tables = {
        "and_": x & y,
        "or_": x | y,
        "xor": x ^ y,
        "nand": ~(x & y),
        "nor": ~(x | y),
        "xnor": x == y,
        "and_ny": ~x & y,
        "and_yn": x & ~y,
        "or_ny": ~x | y,
        "or_yn": x | ~y,
    }
    for name, table in tables.items():
        assert (client.decrypt(getattr(server, name)(a, b)) == table[0]).all(), name
    assert (client.decrypt(server.mux(client.encrypt(s), a, b)) == np.where(s, x, y)).all()
    assert client.decrypt(server.not_(server.xor(b, True))).tolist() == [False, True]
    with pytest.raises(TypeError, match="bits"):
        server.nand(client.encrypt(3, ox.Uint[2]), a)


def test_a_long_batch_of_gates_keeps_its_order(client, server):
    x, y = np.random.default_rng(0).random((2, 3001)) < 0.5
    assert (client.decrypt(server.xor(client.encrypt(x), client.encrypt(y))) == x ^ y).all()


def test_arrays_are_indexed_as_numpy_s(client):
    values = np.arange(24).reshape(2, 3, 4)
    x = client.encrypt(values, ox.Uint[5])
    for key in [
        1,
        (..., -1),
        (0, slice(None, None, -1)),
        ([1, 0], 2),
        values > 20,
        slice(0),
        (1, 2, 3),
    ]:
        assert np.array_equal(client.decrypt(x[key]), values[key])
    assert np.array_equal(client.decrypt(ox.Encrypted.concatenate(x)), values.reshape(6, 4))
    assert np.array_equal(
        client.decrypt(x.reshape(-1, 2).bits.view(ox.Uint[5])), values.reshape(-1, 2)
    )
    assert repr(x) == f"Encrypted(Uint[5], shape=(2, 3, 4), {client.parameters}, key {client.id})"
    for misuse in (bool, np.asarray, lambda x: x == 3, lambda x: x + x, lambda x: 3 - x):
        with pytest.raises(ox.TraceError, match="decrypt it"):
            misuse(x)


def test_instances_broadcast_and_plain_arguments_are_public(client, server):
    x, by = np.array([[-8, 7], [3, -1], [0, 5]]), np.array([[7], [2]])
    compiled, encrypted = scaled.compile(server), client.encrypt(x, ox.Int[4])
    for factors in (client.encrypt(by, ox.Uint[3]), by):
        products, exceeds = client.decrypt(compiled(encrypted, by=factors))
        assert np.array_equal(products, x * by[..., None])
        assert np.array_equal(exceeds, x.max(1) > by)
    assert client.decrypt(compiled(encrypted[0], 3)[1]) is True
    assert compiled(encrypted[:0], 3)[0].shape == (0, 2)
    with pytest.raises(TypeError, match=r"expected Uint\[3\] for 'by', found Int\[3\]"):
        compiled(encrypted, client.encrypt(1, ox.Int[3]))
    with pytest.raises(ValueError, match="ends in"):
        compiled(encrypted[:, 0], 1)
    with pytest.raises(TypeError, match="compile"):
        scaled(encrypted, 1)


def test_packed_results_are_small_and_feed_further_calls(client, server):
    values = np.arange(-8, 8).reshape(8, 2)
    compiled = scaled.compile(server)
    whole = compiled(client.encrypt(values, ox.Int[4]), 1)[0].bits[..., :4].view(ox.Int[4])
    packed = pickle.loads(pickle.dumps(server.pack(whole)))
    assert len(pickle.dumps(packed)) < 3000 and len(pickle.dumps(whole)) > 200_000
    assert np.array_equal(client.decrypt(compiled(packed, 2)[0]), 2 * values)
    assert np.array_equal(client.decrypt(client.public_key().rerandomize(packed)), values)


def test_a_sequential_netlist_resumes_from_its_state(client, server):
    toggle = ox.Circuit.parse(TOGGLE)
    compiled, hold = toggle.compile(server), client.encrypt([False, True])
    outputs, state = compiled.run({"hold": hold}, cycles=2)
    assert client.decrypt(outputs)["q"].tolist() == [True, False]
    assert client.decrypt(
        compiled.run({"hold": False}, cycles=2, state=state)[0]["q"]
    ).tolist() == [True, True]
    assert toggle.simulate({"hold": [0, 1]}, cycles=2)["q"].tolist() == [True, False]

    started = toggle.with_initial_inputs("q").with_reset({"hold": 1}, cycles=3)
    assert client.decrypt(started.compile(server)({"init:q": hold})["q"]).tolist() == [False, True]
    assert toggle.with_public({"hold": 0}).simulate({}, cycles=4) == {"q": True}
    with pytest.raises(ValueError, match="expected values for 'hold', found 'held'"):
        compiled(held=hold)
    with pytest.raises(ox.CircuitError):
        ox.Circuit.parse("no netlist")
    with pytest.warns(ox.CircuitWarning, match="cut short"):
        ox.Circuit.parse(TOGGLE.removesuffix(".end\n"))


def test_all_but_the_secret_key_pickles(client, server):
    compiled, public = pickle.loads(pickle.dumps((scaled.compile(server), client.public_key())))
    assert client.decrypt(compiled(public.encrypt([2, -3], ox.Int[4]), 5)[0]).tolist() == [10, -15]
    for leak in (pickle.dumps, copy.deepcopy, lambda key: pickle.dumps(vars(key))):
        with pytest.raises(TypeError, match="pickle"):
            leak(client)
    assert repr(client) == f"ClientKey({client.parameters}, {client.id})"


def test_errors_come_by_kind(client, server):
    other = ox.ClientKey.generate(client.parameters, allow_insecure=True)
    with pytest.raises(ox.KeyMismatchError, match=other.id):
        server.not_(other.encrypt(True))
    with pytest.raises(ox.KeyMismatchError):
        other.decrypt(client.encrypt(True))
    with pytest.raises(ox.GpuError):
        ox.Evaluator(server.key, 99)
    with pytest.raises(ValueError, match="allow_insecure"):
        ox.ClientKey.generate("toy")
    with pytest.raises(ValueError, match="bool128"):
        ox.ClientKey.generate("bool129")
    with pytest.raises(ValueError, match="indices of GPUs"):
        ox.Evaluator(server.key, "cuda")
    with pytest.raises(TypeError, match=r"oxtorus\.ServerKey, found oxtorus\.ClientKey"):
        ox.Evaluator(client)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: ox.ClientKey(), TypeError, "use `ClientKey.generate`"),
        (lambda: ox.Circuit("design.v"), TypeError, "use `Circuit.load`"),
        (lambda: ox.rlwe.Parameters("ckks"), TypeError, "use `Parameters.ckks`"),
        (lambda: ox.Circuit.load("absent.blif"), FileNotFoundError, "absent.blif"),
        (lambda: ox.Circuit.parse(TOGGLE).simulate([1]), TypeError, "values by name"),
        (lambda: ox.Encrypted.from_bytes(10**10), TypeError, "bytes-like"),
        (lambda: ox.Encrypted.concatenate([1]), TypeError, "each part"),
        (lambda: ox.save("unwritten", [1]), TypeError, "values by name"),
    ],
)
def test_a_misuse_is_named(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()
