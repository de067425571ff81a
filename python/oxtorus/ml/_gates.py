"""What the circuits of trees and of networks share."""

from __future__ import annotations

from typing import Any

import numpy as np

from oxtorus._trace.functions import from_bits
from oxtorus._trace.secret import Secret, array
from oxtorus._types import holding

_MOST_COMPARED_AT_ONCE = 12


def majority(a: Any, b: Any, c: Any) -> Any:
    """The mapper makes one bootstrap of each bit."""
    return (a & b) | (c & (a | b))


def result(scores: Secret, is_label: bool) -> Secret:
    """In its narrowest type. A lone score of a classifier is the second class's lead."""
    if is_label:
        scores = scores[0] > 0 if len(scores) == 1 else _first_greatest(scores)
    return scores.astype(holding(scores._exact.low, scores._exact.high))


def _first_greatest(scores: Secret) -> Secret:
    """Comparing all pairs at once takes fewer levels than a knockout, and more bootstraps."""
    count = len(scores)
    if count > _MOST_COMPARED_AT_ONCE:
        return scores.argmax()
    earlier, later = np.triu_indices(count, 1)
    holds = scores[earlier] >= scores[later]
    beats = array(np.ones((count, count), bool))
    beats[earlier, later], beats[later, earlier] = holds, ~holds
    has_bit = (np.arange(count)[:, None] >> np.arange((count - 1).bit_length()) & 1).astype(bool)
    return from_bits(np.bitwise_xor.reduce(beats.all(1)[:, None] & has_bit))
