"""Two worker processes over TCP. With `--card`, both are on GPU 0."""

import os
import pickle
import signal
import threading
import time

import dask
import numpy as np
import oxtorus as ox
import oxtorus.dask
import psutil
import pytest
from oxtorus import rlwe
from oxtorus.dask import _scheduling
from sklearn.datasets import load_iris
from sklearn.linear_model import RidgeClassifier
from sklearn.tree import DecisionTreeClassifier

RANDOM = np.random.default_rng(0)
TOGGLE = (
    ".model m\n.inputs hold\n.outputs q\n.latch next q 0\n.names hold q next\n00 1\n11 1\n.end\n"
)


@ox.function
def gap(pair: ox.Uint[3][2], offset: ox.Int[2]):
    return pair[0].astype(ox.Int[5]) - pair[1] + offset, pair[::-1]


@pytest.fixture(scope="module")
def cluster(backend):
    gpus = [0, 0] if backend == "gpu" else [None, None]
    # A killed worker must come back, however long that takes.
    hasty = dask.config.set({"distributed.deploy.lost-worker-timeout": "1ms"})
    with hasty, oxtorus.dask.local_cluster(gpus) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def many(cluster, server, backend):
    with oxtorus.dask.Evaluator(cluster, server.key, backend) as many:
        yield many


@pytest.fixture
def traffic(monkeypatch):
    """The bytes of each task and of each result."""
    sent, received = [], []
    submit, result = _scheduling.Workers._submit, _scheduling.Workers._result

    def submitting(workers, job, chunk):
        sent.append(len(pickle.dumps(chunk)))
        return submit(workers, job, chunk)

    def receiving(*arguments):
        received.append(len(data := result(*arguments)))
        return data

    monkeypatch.setattr(_scheduling.Workers, "_submit", submitting)
    monkeypatch.setattr(_scheduling.Workers, "_result", receiving)
    return sent, received


def evaluators(dask_worker):
    made = (getattr(plugin, "_made", None) for plugin in dask_worker.plugins.values())
    return [(id(it), it.device_names) for it in made if isinstance(it, ox.Evaluator)]


def test_it_listens_on_loopback_alone_and_has_no_dashboard(cluster):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [it for process in processes for it in process.net_connections()]
    assert {it.laddr.ip for it in sockets} == {"127.0.0.1"}
    assert cluster.scheduler.address.startswith("tcp://127.0.0.1:")
    assert not cluster.cluster.scheduler.http_application.applications
    assert len(set(cluster.run(os.getpid).values()) - {os.getpid()}) == 2


def test_a_function_travels_compact_and_the_key_once(client, cluster, many, backend, traffic):
    pairs, compiled = RANDOM.integers(8, size=(101, 2)), gap.compile(many)
    gaps, swapped = compiled(client.public_key().encrypt(pairs, ox.Uint[3]), -2)
    assert np.array_equal(client.decrypt(gaps), pairs[:, 0] - pairs[:, 1] - 2)
    loaded = cluster.run(evaluators)
    assert [len(own) for own in loaded.values()] == [1, 1]
    assert all(("NVIDIA" in own[0][1][0]) == (backend == "gpu") for own in loaded.values())

    # These inputs are whole, and are packed on their way.
    offsets = RANDOM.integers(-2, 2, 101)
    again, _ = compiled(swapped, client.encrypt(offsets, ox.Int[2]))
    assert np.array_equal(client.decrypt(again), pairs[:, 1] - pairs[:, 0] + offsets)
    assert cluster.run(evaluators) == loaded
    sent, received = traffic
    assert len(sent) == len(received) == 8
    # Whole, a task's inputs alone would take 600,000 bytes.
    assert max(sent + received) < 12_000
    assert compiled(swapped[:0], 0)[1].shape == (0, 2)


def test_a_sequential_circuit_and_a_model(client, many):
    toggle, hold = ox.Circuit.parse(TOGGLE).compile(many), RANDOM.random(9) < 0.5
    outputs, state = toggle.run({"hold": client.encrypt(hold)}, cycles=2)
    assert np.array_equal(client.decrypt(outputs["q"]), ~hold)
    assert client.decrypt(toggle.run({"hold": False}, cycles=2, state=state)[0]["q"]).all()

    X, y = load_iris(return_X_y=True)
    model = ox.ml.compile(DecisionTreeClassifier(random_state=0).fit(X, y), X)
    labels = model.run(many, model.encrypt(client, X), pack=True)
    assert np.array_equal(model.decrypt(client, labels), y) and len(labels.to_bytes()) < 5000


def test_files_are_split_and_joined_in_bounded_memory(
    client, cluster, server, backend, tmp_path, traffic
):
    mirror = ox.Function(
        lambda x, flip: {"y": x[::-1], "z": flip & x.bits[0, 0]},
        {"x": ox.Int[21][3], "flip": ox.Bit},
    )
    values = RANDOM.integers(-(2**20), 2**20, (203, 3))
    with ox.Writer(tmp_path / "x.ct", {"x": ox.Int[21][3]}, len(values)) as writer:
        writer.encrypt(client, {"x": values})
    ox.save(tmp_path / "flip.ct", {"flip": client.encrypt(True)})
    inputs, output = [tmp_path / "x.ct", tmp_path / "flip.ct"], tmp_path / "out.ct"
    with oxtorus.dask.Evaluator(cluster, server.key, backend, chunk_size=13) as many:
        compiled = mirror.compile(many)
        compiled.run_files(inputs, output)
        with pytest.raises(TypeError, match=r"expected Uint\[21\] for 'x_0', found Int"):
            ox.Function(lambda x: x, {"x": ox.Uint[21][3]}).compile(many).run_files(inputs, output)
        with pytest.raises(ValueError, match="expected input 'flip' in one file, found it in 0"):
            compiled.run_files(inputs[0], output)
    results = client.decrypt(ox.load(output))
    assert np.array_equal(results["y_0"], values[:, 2])
    assert np.array_equal(results["z"], values[:, 0] % 2)
    assert output.stat().st_size < 6 * 64 * len(values)
    # Chunks are rounded up to 16 instances, which is two blocks of packed bits.
    assert len(traffic[0]) == 13 and max(traffic[0]) < 6000
    with pytest.raises(ValueError, match="closed"):
        compiled.run_files(inputs, output)
    with pytest.raises(ValueError, match="closed"):
        mirror.compile(many)


def test_rows_of_vectors(cluster, backend):
    client = rlwe.ClientKey.generate(rlwe.Parameters.bfv(1))
    rows = RANDOM.integers(-99, 99, (6, 5))
    with oxtorus.dask.Evaluator(cluster, client.server_key(), backend) as many:
        products = many.map(lambda x: x * x + 1, client.encrypt(rows))
        assert np.array_equal(client.decrypt(products), rows * rows + 1)
        with pytest.raises(ValueError, match="combine the instances after"):
            many.map(lambda x: x.sum(0, keepdims=True), client.encrypt(rows))
        with pytest.raises(TypeError, match="secret"):
            many.map(lambda x: x * client.decrypt(x), client.encrypt(rows))


def test_a_model_for_ckks(cluster, backend):
    X, y = load_iris(return_X_y=True)
    model = ox.ml.compile(RidgeClassifier().fit(X, y), X, target="ckks")
    small = rlwe.Parameters.ckks(1, insecure_degree=64)
    client = rlwe.ClientKey.generate(model.parameters if backend == "gpu" else small)
    with oxtorus.dask.Evaluator(cluster, client.server_key(), backend) as many:
        assert np.array_equal(
            model.decrypt(client, model.run(many, model.encrypt(client, X))), model.simulate(X)
        )


def test_no_secret_key_can_be_sent_and_errors_come_back(client, cluster, many):
    with pytest.raises(TypeError, match="goes to every worker"):
        oxtorus.dask.Evaluator(cluster, client)
    with pytest.raises(TypeError):
        cluster.submit(repr, client)
    other = ox.ClientKey.generate(client.parameters, allow_insecure=True)
    with pytest.raises(ox.KeyMismatchError):
        gap.compile(many)(other.encrypt([1, 2], ox.Uint[3]), 0)


def test_a_killed_worker_costs_no_result(client, cluster, many, backend):
    pids, killed = cluster.run(os.getpid), []

    def kill_one_at_work():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            for worker, tasks in cluster.processing().items():
                if tasks and not killed:
                    os.kill(pids[worker], signal.SIGKILL)
                    killed.append(pids[worker])

    toggle, hold = ox.Circuit.parse(TOGGLE).compile(many), RANDOM.random(16) < 0.5
    killer = threading.Thread(target=kill_one_at_work)
    killer.start()
    outputs, _ = toggle.run({"hold": client.encrypt(hold)}, cycles=200)
    killer.join()
    assert killed and np.array_equal(client.decrypt(outputs["q"]), ~hold)

    # The worker that takes its place gets the key and the circuit unasked.
    cluster.wait_for_workers(2, timeout=60)
    assert killed[0] not in cluster.run(os.getpid).values()
    assert np.array_equal(client.decrypt(toggle.run({"hold": hold}, cycles=2)[0]["q"]), ~hold)
    assert all(cluster.run(evaluators).values())
