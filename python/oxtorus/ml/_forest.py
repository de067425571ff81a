"""Trees as a circuit: all their tests at once, the bits of each tree's leaf, and the sum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from oxtorus._trace.functions import from_bits
from oxtorus._trace.secret import Secret
from oxtorus._types import Array
from oxtorus.ml._coding import Ranges, Thermometer
from oxtorus.ml._float import Forest, total
from oxtorus.ml._gates import majority, result
from oxtorus.ml._trial import Candidate, Quantised, Trial, as_scores

# The most levels of a feature that two to five digits hold.
_LEVELS = (400, 8000, 160_000, 3_200_000)
_MOST_LEAF_BITS = 24

# In a step of the scores: less than this is the rounding of a tie.
_TIE = 1e-3


def quantise(forest: Forest, ranges: Ranges, trial: Trial) -> Quantised:
    """With the fewest levels of features and bits of leaves that pass the trial."""
    is_label = trial.head.classes is not None
    if is_label and len(forest.bias) == 2:
        forest = replace(forest, leaves=np.diff(forest.leaves), bias=np.diff(forest.bias))
    best = trial.best(_candidates(forest, ranges, trial))
    coding, leaves, bias, step = best.choice
    body = partial(_circuit, forest, coding, leaves, bias, is_label)
    return Quantised(coding, body, step, best.agreement)


def _candidates(forest: Forest, ranges: Ranges, trial: Trial) -> Iterator[Candidate[Any]]:
    is_label = trial.head.classes is not None
    is_lead = is_label and len(forest.bias) == 1
    for levels in _LEVELS:
        coding = Thermometer.of(ranges, levels)
        reached = forest.reached(coding.low + coding.level(trial.rows) * coding.step)
        exact = total(forest.leaves, reached) + forest.bias
        # The features get half of the disagreement that is allowed, and the leaves the rest.
        ties = _TIE * np.abs(forest.leaves).max()
        ranked = exact - ties * np.arange(is_lead, is_lead + exact.shape[1]) if is_label else exact
        if trial.agreement(as_scores(ranked, 1, is_label)) >= (1 + trial.target) / 2:
            break
    tests = np.count_nonzero(forest.children[:, 0] != forest.children[:, 1])
    for bits in range(_MOST_LEAF_BITS):
        step = (np.abs(forest.leaves).max() or 1) / 2**bits
        leaves = np.round(forest.leaves / step).astype(np.int64)
        sums = total(leaves, reached)
        bias = (exact / step - sums).mean(0)
        bias = (np.ceil(bias - _TIE) if is_lead else np.round(bias)).astype(np.int64)
        agreement = trial.agreement(as_scores(sums + bias, step, is_label))
        bootstraps = 2 * tests + 2.5 * len(forest.roots) * (bits + 1)
        yield Candidate((coding, leaves, bias, step), agreement, bootstraps)


def _circuit(
    forest: Forest, coding: Thermometer, leaves: Array, bias: Array, is_label: bool, x: Secret
) -> Secret:
    """A tree's value is that of its leftmost leaf, changed by XOR at each turn to the right."""
    left, right = forest.children.T
    is_inner = left != right
    tree, first_leaf = np.zeros(len(left), int), np.arange(len(left))
    tree[forest.roots] = np.arange(len(forest.roots))
    while is_inner[first_leaf].any():
        first_leaf = left[first_leaf]

    # Level by level, whether a row gets to each node. Wire 0 is never set.
    nodes, gets_there = forest.roots, np.concatenate([x[:0], np.ones(len(forest.roots), bool)])
    turns, turn_of = [np.zeros(1, bool)], np.zeros(len(left), int)
    while (inner := is_inner[nodes]).any():
        nodes, gets_there = nodes[inner], gets_there[inner]
        goes_right = _tests(forest, coding, nodes, x)
        turn_of[nodes] = sum(map(len, turns)) + np.arange(len(nodes))
        turns.append(gets_there & goes_right)
        gets_there = np.concatenate([gets_there & ~goes_right, turns[-1]])
        tree[left[nodes]] = tree[right[nodes]] = tree[nodes]
        nodes = np.concatenate([left[nodes], right[nodes]])

    least = np.full((len(forest.roots), leaves.shape[1]), leaves.max())
    np.minimum.at(least, tree[~is_inner], leaves[~is_inner])
    values = leaves[first_leaf] - least[tree]
    places = np.arange(max(int(values.max()).bit_length(), 1))
    bits = (values[..., None] >> places & 1).astype(bool)
    node, score, place = np.nonzero(bits[left] != bits[right])
    shape = bits[forest.roots].shape
    changed = np.ravel_multi_index((tree[node], score, place), shape)
    changes = _parities(
        np.concatenate([x[:0], *turns]), turn_of[node], changed, int(np.prod(shape))
    )
    scores = from_bits(changes.reshape(shape) ^ bits[forest.roots]).sum(0).astype(np.int64)
    return result(scores + (bias + least.sum(0)), is_label)


def _tests(forest: Forest, coding: Thermometer, nodes: Array, x: Secret) -> Secret:
    """Whether the row goes right at each of these nodes."""
    feature = forest.feature[nodes]
    least, most = np.zeros(len(nodes), int), coding.levels[feature]
    while (least < most).any():
        middle = (least + most) // 2
        passes = forest.goes_right(nodes, coding.low[feature] + middle * coding.step[feature])
        least, most = (
            np.where(passes, least, np.minimum(middle + 1, most)),
            np.where(passes, middle, most),
        )

    radices = coding.radices
    starts = (np.cumsum(radices - 1).reshape(radices.shape) - (radices - 1))[feature]
    wires = np.concatenate([x, [True, False]])

    def at_least(digit: int, value: Array) -> Any:
        is_possible = value < radices[feature, digit]
        return wires[
            np.where(value == 0, -2, np.where(is_possible, starts[:, digit] + value - 1, -1))
        ]

    passed: Any = np.ones(len(nodes), bool)
    for digit, radix in enumerate(radices[feature].T):
        least, value = np.divmod(least, radix)
        # A greater digit decides, and an equal one leaves it to those below.
        greater, reaches = at_least(digit, value + 1), at_least(digit, value)
        passed = majority(greater, reaches, passed) if digit else reaches
    return passed & (least == 0)  # type: ignore[no-any-return]


def _parities(wires: Any, sources: Array, targets: Array, count: int) -> Any:
    """For each of `count` targets, the XOR of its sources among the wires. Wire 0 is never set."""
    order = np.argsort(targets, kind="stable")
    sources, sizes = np.append(sources[order], 0), np.bincount(targets, minlength=count)
    starts = np.cumsum(sizes) - sizes
    # Targets with about as many sources make one matrix.
    widths = 1 << np.ceil(np.log2(np.maximum(sizes, 1))).astype(int)
    parts = []
    for width in np.unique(widths):
        start, size, terms = (
            starts[widths == width, None],
            sizes[widths == width, None],
            np.arange(width),
        )
        parts.append(
            np.bitwise_xor.reduce(wires[sources[np.where(terms < size, start + terms, -1)]], axis=1)
        )
    return np.concatenate(parts)[np.argsort(np.argsort(widths, kind="stable"))]
