"""Compiled graphs against ONNX Runtime."""

import numpy as np
import onnx
import oxtorus as ox
import pytest
from onnx import helper, numpy_helper
from onnxruntime import InferenceSession
from oxtorus.ml._onnx import read

# Held-out rows do leave the calibrated range.
pytestmark = pytest.mark.filterwarnings(
    "ignore::oxtorus.ClippingWarning", "error::oxtorus.AgreementWarning"
)


def graph(nodes, shape, **constants):
    tensors = [numpy_helper.from_array(np.asarray(it), name) for name, it in constants.items()]
    x, y = (helper.make_tensor_value_info(*it) for it in [("x", 1, shape), ("y", 1, None)])
    opsets = [helper.make_opsetid("", 18)]
    return helper.make_model(
        helper.make_graph(nodes, "g", [x], [y], tensors), opset_imports=opsets, ir_version=10
    )


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


node = helper.make_node

NETWORKS = {
    "relu, then pooling": [
        node("Conv", ["x", "kernels", "two"], ["c"], pads=[1, 1, 1, 1]),
        node("BatchNormalization", ["c", "two", "two", "two", "variance"], ["n"]),
        node("Relu", ["n"], ["r"]),
        node("MaxPool", ["r"], ["p"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Reshape", ["p", "one_row"], ["f"]),
        node("Gemm", ["f", "dense"], ["y"], transB=1),
    ],
    "pooling, then a clip and a skip": [
        node("Conv", ["x", "kernels"], ["c"], strides=[2, 2], pads=[1, 1, 1, 1]),
        node("MaxPool", ["c"], ["p"], kernel_shape=[2, 2], pads=[1, 1, 0, 0]),
        node("Clip", ["p", "zero", "six"], ["r"]),
        node("AveragePool", ["x"], ["a"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Add", ["r", "a"], ["s"]),
        node("Flatten", ["s"], ["f"]),
        node("Gemm", ["f", "dense"], ["y"], transB=1),
    ],
}


@pytest.mark.parametrize("name", NETWORKS)
def test_convolutional_networks_from_onnx(name, tmp_path):
    source = graph(
        NETWORKS[name],
        [1, 1, 4, 4],
        kernels=normal(2, 1, 3, 3),
        two=normal(2),
        variance=normal(2) ** 2 + 1,
        dense=normal(3, 8),
        one_row=[1, -1],
        zero=np.float32(0),
        six=np.float32(1.5),
    )
    pictures = np.random.default_rng(0).uniform(-1, 1, (500, 1, 4, 4)).astype(np.float32)
    X, held_out = pictures[:400], pictures[400:]
    reference = InferenceSession(source.SerializeToString())
    expected = np.array([reference.run(None, {"x": it[None]})[0][0] for it in held_out])
    onnx.save(source, tmp_path / "m.onnx")
    errors = np.abs(ox.ml.compile(tmp_path / "m.onnx", X).simulate(held_out) - expected).max(1)
    assert np.mean(errors < 0.05 * np.sqrt(expected.var(0).mean())) >= 0.95
    labels = ox.ml.compile(source.SerializeToString(), X, output="labels").simulate(held_out)
    assert np.mean(labels == expected.argmax(1)) >= 0.98
    labels = ox.ml.compile(source, X, target="ckks", output="labels").simulate(held_out)
    assert np.mean(labels == expected.argmax(1)) >= 0.98


@pytest.mark.parametrize(
    "options",
    [
        {"ceil_mode": 1},
        {"ceil_mode": 1, "pads": [1, 1, 1, 1]},
        {"auto_pad": "SAME_UPPER"},
        {"auto_pad": "SAME_LOWER"},
        {"dilations": [2, 3], "pads": [1, 0, 0, 1]},
    ],
)
def test_each_window_of_a_pooling(options):
    pooling = node("MaxPool", ["x"], ["y"], kernel_shape=[2, 2], strides=[2, 2], **options)
    source, X = graph([pooling], [None, 1, 5, 4]), normal(20, 1, 5, 4)
    expected = InferenceSession(source.SerializeToString()).run(None, {"x": X})[0]
    found = read(source, X.shape[1:], None)[0].predict(X.reshape(20, -1))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("ReduceMean", ["x"], ["m"]), node("Sub", ["x", "m"], ["y"])], "agrees .* on only"),
        ([node("Gemm", ["x", "square"], ["y"])], "operator Gemm .* on these operands"),
        ([node("Relu", ["absent"], ["y"])], "operator Relu .*absent"),
        ([node("Relu", ["x"], ["y"], domain="other")], "ONNX Runtime cannot run it"),
    ],
)
def test_a_graph_that_mixes_rows_or_is_broken_is_refused(nodes, message):
    with pytest.raises(ox.UnsupportedModelError, match=message):
        ox.ml.compile(graph(nodes, [None, 4], square=normal(3, 3)), normal(30, 4))


def test_a_last_log_softmax_and_a_fixed_batch():
    nodes, X = [node("MatMul", ["x", "w"], ["s"]), node("LogSoftmax", ["s"], ["y"])], normal(99, 2)
    source = graph(nodes, [None, 2], w=normal(2, 3))
    expected = InferenceSession(source.SerializeToString()).run(None, {"x": X})[0]
    np.testing.assert_allclose(ox.ml.compile(source, X).simulate(X), expected, atol=0.1)
    with pytest.raises(ox.UnsupportedModelError, match="exactly 4 rows; export it for one"):
        ox.ml.compile(graph(nodes, [4, 2], w=normal(2, 3)), X)


def tree(if_true, if_false, modes, threshold, leaves):
    """One on `scaled`, whose last nodes are its leaves."""
    count, is_idle = len(modes) + len(leaves), [0] * len(leaves)
    return node(
        "TreeEnsembleRegressor",
        ["scaled"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=[0] * count,
        nodes_nodeids=range(count),
        nodes_featureids=[0] * count,
        nodes_values=[threshold] * count,
        nodes_modes=modes + ["LEAF"] * len(leaves),
        nodes_truenodeids=if_true + is_idle,
        nodes_falsenodeids=if_false + is_idle,
        target_treeids=is_idle,
        target_nodeids=range(len(modes), count),
        target_ids=is_idle,
        target_weights=leaves,
    )


def scaled_by(factor, tree):
    nodes = [node("Mul", ["x", "factor"], ["scaled"]), tree]
    source = graph(nodes, [None, 1], factor=np.float32(factor))
    source.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
    return source


@pytest.mark.parametrize("mode", ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT"])
@pytest.mark.parametrize("factor", [2, -2])
def test_a_value_on_a_threshold_takes_the_right_branch(mode, factor):
    source = scaled_by(factor, tree([1], [2], [mode], 37.0 * factor, [1.0, -1.0]))
    X = np.arange(100, dtype=np.float32).repeat(2)[:, None]
    expected = InferenceSession(source.SerializeToString()).run(None, {"x": X})[0][:, 0]
    assert np.array_equal(ox.ml.compile(source, X).simulate(X), expected)


@pytest.mark.parametrize(("if_true", "if_false"), [([1, 2], [2, 3]), ([1, 2], [3, 2])])
def test_branches_that_share_a_node_are_refused(if_true, if_false):
    source = scaled_by(1, tree(if_true, if_false, ["BRANCH_LEQ"] * 2, 0.0, [1.0, 5.0]))
    with pytest.raises(ox.UnsupportedModelError, match="share a node"):
        ox.ml.compile(source, normal(30, 1))


def test_rows_may_be_flat_but_not_in_another_order():
    source = graph([node("Flatten", ["x"], ["y"])], [None, 1, 2, 3])
    for shape in [(6,), (2, 3), (1, 2, 3)]:
        read(source, shape, None)
    with pytest.raises(ValueError, match=r"rows of shape \(1, 2, 3\), found \(3, 2, 1\)"):
        ox.ml.compile(source, normal(30, 3, 2, 1))


def test_a_network_too_large_for_memory_is_refused():
    source = graph([node("Relu", ["x"], ["y"])], [None, 3, 224, 224])
    with pytest.raises(ox.UnsupportedModelError, match="20,000 inputs and neurons"):
        ox.ml.compile(source, normal(2, 3, 224, 224))
