"""The tree ensembles of ONNX-ML."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from oxtorus._errors import UnsupportedModelError
from oxtorus._types import Array
from oxtorus.ml._float import Forest

# For each test, whether it holds for greater values, and whether equal ones count as greater.
_MODES = {
    b"BRANCH_LEQ": (False, False),
    b"BRANCH_LT": (False, True),
    b"BRANCH_GT": (True, False),
    b"BRANCH_GTE": (True, True),
    b"LEAF": (False, False),
}


def read_trees(attributes: dict[str, Any], columns: Array, scores: int) -> Forest:
    """`columns` has each input of the trees: its constant, and its weights on the features."""

    def values(name: str) -> Array:
        return np.asarray(attributes.get(name, attributes.get(f"{name}_as_tensor", [])))

    if unknown := set(attributes["nodes_modes"]) - _MODES.keys():
        raise UnsupportedModelError(
            f"trees that test with {unknown.pop().decode()} are not supported"
        )
    aggregate = attributes.get("aggregate_function", b"SUM")
    if aggregate not in (b"SUM", b"AVERAGE"):
        raise UnsupportedModelError(
            f"trees that aggregate by {aggregate.decode()} are not supported"
        )

    trees = attributes["nodes_treeids"]
    place = {key: at for at, key in enumerate(zip(trees, attributes["nodes_nodeids"], strict=True))}
    is_leaf = values("nodes_modes") == b"LEAF"
    branches = zip(
        trees, attributes["nodes_falsenodeids"], attributes["nodes_truenodeids"], strict=True
    )
    children = np.array(
        [
            (at, at) if is_leaf[at] else (place[tree, if_false], place[tree, if_true])
            for at, (tree, if_false, if_true) in enumerate(branches)
        ]
    )
    if np.unique(children[~is_leaf]).size < children[~is_leaf].size:
        raise UnsupportedModelError("trees in which two branches share a node are not supported")
    roots = np.setdiff1d(np.arange(len(trees)), children[~is_leaf])

    column = np.where(is_leaf, 0, values("nodes_featureids"))
    if (np.count_nonzero(columns[1:], axis=0)[column[~is_leaf]] > 1).any():
        raise UnsupportedModelError("a tree may follow scalers, but not a step that mixes features")
    feature = np.abs(columns[1:]).argmax(0)[column]
    scale, offset = columns[1 + feature, column], columns[0, column]
    holds_above, has_equals = np.array([_MODES[mode] for mode in attributes["nodes_modes"]]).T
    # Negating both sides of a test swaps its branches, and the side that equal values take.
    falls = scale < 0
    sign = np.where(falls, -1.0, 1.0)
    threshold = sign * values("nodes_values").astype(np.float32)
    threshold = np.where(has_equals != falls, np.nextafter(threshold, -np.inf), threshold)
    children = np.where((holds_above != falls)[:, None], children, children[:, ::-1])

    prefix = "class" if "class_ids" in attributes else "target"
    leaf_keys = zip(attributes[f"{prefix}_treeids"], attributes[f"{prefix}_nodeids"], strict=True)
    leaves = np.zeros((len(trees), scores))
    targets = values(f"{prefix}_ids") * (scores > 1)
    np.add.at(
        leaves, (np.array([place[key] for key in leaf_keys]), targets), values(f"{prefix}_weights")
    )
    leaves /= len(roots) if aggregate == b"AVERAGE" else 1
    bias = np.zeros(scores) + (values("base_values")[-scores:] if values("base_values").size else 0)
    return Forest(roots, children, feature, sign * scale, sign * offset, threshold, leaves, bias)


def joined(forests: Sequence[Forest], weights: Array, bias: Array) -> Forest:
    """The trees of all, for scores that are these sums of the scores of each."""
    starts = np.cumsum([0, *(len(forest.feature) for forest in forests)])
    mixes = np.split(weights, np.cumsum([len(forest.bias) for forest in forests]))
    parts = [
        (
            it.roots + start,
            it.children + start,
            it.feature,
            it.scale,
            it.offset,
            it.threshold,
            it.leaves @ mix,
        )
        for it, start, mix in zip(forests, starts, mixes, strict=False)
    ]
    bias = bias + np.concatenate([forest.bias for forest in forests]) @ weights
    return Forest(*map(np.concatenate, zip(*parts, strict=True)), bias)  # type: ignore[call-arg]
