"""How a router did on each held-out case, kept by hash so that its successor can be compared with it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shortrein.core.rates import Rate

_REAL_CHANGE = 0.2
"""Any retraining nudges borderline cases over the line. Those are neither lost nor gained."""


@dataclass(frozen=True)
class Record:
    cases: NDArray[np.uint64]
    """A hash of each text with its label."""
    belief: NDArray[np.float32]
    """The probability given to that label. Over one half counts as right."""

    def shortfall(self, earlier: Self) -> str | None:
        """How this does worse than `earlier`, if by more than chance."""
        shared, here, there = np.intersect1d(self.cases, earlier.cases, return_indices=True)
        now, before = self.belief[here], earlier.belief[there]
        changes = (now - before)[(now > 0.5) != (before > 0.5)]
        lost, gained = int((changes < -_REAL_CHANGE).sum()), int((changes > _REAL_CHANGE).sum())
        if lost - gained > 1.645 * math.sqrt(lost + gained):
            return f"of {len(shared)} held-out cases that both have, it loses {lost} and gains {gained}"
        if len(shared) >= len(earlier.cases) / 2:
            return None
        # Most of the examples were replaced or relabelled, so each router is judged on its own cases.
        new, old = Rate.of(self.belief > 0.5), Rate.of(earlier.belief > 0.5)
        if new.upper_bound() < old.lower_bound():
            return f"it is right on {new} of its held-out cases, and the old one on {old}"
        return None
