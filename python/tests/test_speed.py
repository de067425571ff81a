"""The bars for an H100 or an H200. `cargo xtask verify python` runs them."""

import json
import statistics
import time

import numpy as np
import oxtorus as ox
import pytest
from oxtorus import rlwe
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

pytestmark = [
    pytest.mark.card,
    pytest.mark.filterwarnings(
        "ignore::oxtorus.ClippingWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
    ),
]


RUNS = 5


def timed(call, runs=RUNS):
    """The median of some runs after an untimed one, in milliseconds, and the last result."""
    times, result = [], call()
    for _ in range(runs):
        del result
        start = time.perf_counter()
        result = call()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times), result


@pytest.fixture
def show(capsys):
    def show(figures):
        with capsys.disabled():
            print(f"\n{figures}")

    return show


@pytest.mark.parametrize(
    ("load", "estimator", "bar"),
    [
        (load_breast_cancer, GradientBoostingClassifier(n_estimators=50, random_state=0), 25),
        (load_digits, MLPClassifier((32,), max_iter=300, random_state=0), 100),
    ],
    ids=["50 trees of depth 3", "64-32-10 network"],
)
def test_one_row(backend, show, load, estimator, bar):
    X, held_out, y, _ = train_test_split(*load(return_X_y=True), random_state=0)
    model = ox.ml.compile(estimator.fit(X, y), X)
    assert np.mean(model.simulate(held_out) == estimator.predict(held_out)) >= 0.98
    times = []
    for parameters in ("bool128", "bool128-fast"):
        client = ox.ClientKey.generate(parameters)
        server = ox.Evaluator(client.server_key(), backend)
        # A row that has been used keeps its masks, so each run gets a new one.
        rows = [model.encrypt(client, held_out[0]) for _ in range(1 + RUNS)]
        milliseconds, result = timed(lambda: model.run(server, rows.pop()))  # noqa: B023
        show(f"{model} under {parameters}: {milliseconds:.1f} ms")
        assert model.decrypt(client, result) == model.simulate(held_out[0])
        times.append(milliseconds)
    assert max(times) <= bar


@pytest.fixture
def assert_near_rust(command, backend, show):
    def check(milliseconds, scope, options):
        rows = json.loads(command(f"bench {options} --backend {backend} --json"))["rows"]
        # A sweep begins with a batch of one.
        own = (row for row in rows if row["scope"] == scope)
        rust = max(own, key=lambda row: row["batch"])["median_ms"]
        show(f"{options}: Python {milliseconds:.2f} ms, Rust {rust:.2f} ms")
        assert rust / milliseconds >= 0.95

    return check


def test_gates_run_at_rust_s_rate(client, server, assert_near_rust):
    x, y = np.random.default_rng(0).random((2, 16896)) < 0.5
    a, b = client.encrypt(x), client.encrypt(y)
    milliseconds, result = timed(lambda: server.nand(a, b))
    assert np.array_equal(client.decrypt(result), ~(x & y))
    assert_near_rust(milliseconds, "with-transfers", f"--op nand --params bool128 --batch {len(x)}")


def test_a_function_runs_at_rust_s_rate(client, server, assert_near_rust, tmp_path):
    product = ox.Function(lambda a, b: a * b, {"a": ox.Uint[32], "b": ox.Uint[32]})
    x, y = np.random.default_rng(0).integers(1 << 32, size=(2, 256), dtype=np.uint32)
    compiled, a, b = product.compile(server), client.encrypt(x), client.encrypt(y)
    milliseconds, result = timed(lambda: compiled(a, b), runs=3)
    assert np.array_equal(client.decrypt(result), x * y)
    product.circuit.save(tmp_path / "product")
    assert_near_rust(
        milliseconds, "resident", f"--circuit product --params bool128 --batch {len(x)}"
    )


def test_vectors_run_at_rust_s_rate(backend, assert_near_rust):
    client = rlwe.ClientKey.generate(rlwe.Parameters.preset("ckks-seal-16384"))
    server = rlwe.Evaluator(client.server_key(rotations=[1]), backend)
    values = np.random.default_rng(0).uniform(-1, 1, (512, 8192))
    x = server.upload(client.encrypt(values))

    # `bench` times a product without its rescaling, so it has no row for `*`.
    def rotate():
        rotated = x.rotate(1)
        server.synchronize()
        return rotated

    milliseconds, result = timed(rotate)
    np.testing.assert_allclose(client.decrypt(result), np.roll(values, -1, axis=1), atol=1e-4)
    options = f"--op rotate --params ckks-seal-16384 --batch {len(values)}"
    assert_near_rust(milliseconds, "resident", options)
