"""Intervals and tests. Rates have theirs in `core.rates`."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from shortrein.core.frozen import Frozen
from shortrein.lab.sheet import Flags

Floats = NDArray[np.float64]

Z = float(special.ndtri(0.975))


class Estimate(Frozen):
    """A value and its two-sided 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, half_width: float) -> "Estimate":
        return cls(value=value, low=value - half_width, high=value + half_width)

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def mean(values: ArrayLike) -> Estimate:
    """With Student's interval. It needs two values."""
    sample = np.asarray(values, dtype=float)
    error = float(sample.std(ddof=1)) / math.sqrt(len(sample))
    return Estimate.around(float(sample.mean()), float(special.stdtrit(len(sample) - 1, 0.975)) * error)


def sign_test(gains: int, losses: int) -> float:
    """The two-sided p-value of so uneven a split of paired changes: McNemar's exact test."""
    if gains == losses:
        return 1.0
    return min(1.0, 2 * float(special.bdtr(min(gains, losses), gains + losses, 0.5)))


def auc(scores: Floats, positive: Flags) -> Estimate:
    """The chance that a positive outscores a negative, with DeLong's interval. It needs one of each."""
    found = _delong(*_placements(scores, positive))
    return Estimate(value=found.value, low=max(found.low, 0), high=min(found.high, 1))


def auc_margin(scores: Floats, rival: Floats, positive: Flags) -> Estimate:
    """How far one AUC is above another on the same items."""
    ours, theirs = _placements(scores, positive), _placements(rival, positive)
    return _delong(ours[0] - theirs[0], ours[1] - theirs[1])


def _placements(scores: Floats, positive: Flags) -> tuple[Floats, Floats]:
    """The share of negatives below each positive, and of positives above each negative."""

    def share_below(these: Floats, those: Floats) -> Floats:
        ordered = np.sort(those)
        ranks = np.searchsorted(ordered, these, "left") + np.searchsorted(ordered, these, "right")
        return np.asarray(ranks / (2 * len(those)), dtype=float)

    positives, negatives = scores[positive], scores[~positive]
    return share_below(positives, negatives), 1 - share_below(negatives, positives)


def _delong(of_positives: Floats, of_negatives: Floats) -> Estimate:
    # One placement says nothing of their spread, so it counts as the widest that is possible.
    variances = (v.var(ddof=1) / len(v) if len(v) > 1 else 0.25 for v in (of_positives, of_negatives))
    return Estimate.around(float(of_positives.mean()), Z * math.sqrt(sum(variances)))
