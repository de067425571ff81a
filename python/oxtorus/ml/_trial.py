"""The rows on which precisions are tried, and the choice among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from oxtorus._progress import Progress
from oxtorus._trace.secret import Secret
from oxtorus._types import Array
from oxtorus.ml._coding import Binary, Ranges, Thermometer, recurs
from oxtorus.ml._float import FloatModel

T = TypeVar("T")

# Enough to tell 99.2% from 99%.
_TRIAL_ROWS = 12_000

# How far a row moves toward another. A model is surer of the rows that it was trained on than of
# new ones, so those alone would pass too coarse a precision.
_BLEND = (-0.15, 0.35)

# A number errs more on a new row than on a blend, which lies among those that it was fitted to.
_SHARE_OF_TOLERANCE = 0.75

# By default a small circuit is made more precise than it must be, since its depth bounds its time:
# up to so many bootstraps, toward this agreement.
_SMALL = (1500, 1.0)


def blended(rows: Array, ranges: Ranges, count: int, seed: int) -> Array:
    """Rows like those that the model has not seen. They are the same on every run."""
    random = np.random.default_rng(seed)
    first, second = rows[random.integers(len(rows), size=(2, count))]
    blends = ranges.snapped(first + random.uniform(*_BLEND, (count, 1)) * (second - first))
    # A value that recurs is often exactly on a tree's threshold, so half the rows have only those.
    for seen, column in zip(rows.T, blends[::2].T, strict=True):
        if recurs(seen):
            values = np.unique(seen)
            column[:] = values[np.searchsorted((values[:-1] + values[1:]) / 2, column)]
    return blends


class Trial:
    """Judges the scores that a quantised model gives for `rows`."""

    def __init__(
        self, model: FloatModel, calibration: Array, ranges: Ranges, target: float | None
    ) -> None:
        # Fewer calibration rows tell less about new ones, so they need more.
        usual = 1 - 0.009 * math.sqrt(min(len(calibration) / 1000, 1))
        self.head, self.target, self._is_default = model.head, target or usual, target is None
        self.rows = blended(calibration, ranges, _TRIAL_ROWS, seed=0)
        self._expected = model.predict(self.rows)
        self._deviation = _SHARE_OF_TOLERANCE * model.deviation(calibration)

    def agreement(self, scores: Array) -> float:
        """The share of rows on which they give the float model's prediction."""
        return self.head.agreement(self.head.predictions(scores), self._expected, self._deviation)

    def best(
        self, candidates: Iterable[Candidate[T]], *bargains: tuple[int, float]
    ) -> Candidate[T]:
        """The first of ever finer candidates to reach the target, or a better one that is cheap.

        Each of `bargains` is a number of bootstraps, and the agreement that is worth so many.
        """
        remaining, bargains = iter(candidates), (_SMALL, *bargains) if self._is_default else ()
        best = next(remaining)
        with Progress(None, "precisions") as report:
            for tried, candidate in enumerate(remaining, 2):
                report(tried, 0)
                worth = [share for most, share in bargains if candidate.bootstraps <= most]
                if best.agreement >= max([self.target, *worth]):
                    break
                if candidate.agreement > best.agreement:
                    best = candidate
        return best


@dataclass(frozen=True)
class Candidate(Generic[T]):
    """A precision, its agreement on the trial rows, and an estimate of its cost."""

    choice: T
    agreement: float
    bootstraps: float


class Quantised(NamedTuple):
    """A model as a circuit. Its result is the index of a label, or scores in units of `step`."""

    coding: Binary | Thermometer
    body: Callable[[Secret], Secret]
    step: float
    trial_agreement: float


def as_scores(integers: Array, step: float, is_label: bool) -> Array:
    """What a circuit makes of these, in the form of a float model's scores."""
    if is_label and integers.shape[1] == 1:
        return np.hstack([np.zeros_like(integers), integers])
    return integers * step
