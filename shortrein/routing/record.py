"""Which held-out cases a router got right, kept by hash so that its successor can be compared with it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shortrein.core.rates import Rate


@dataclass(frozen=True)
class Record:
    cases: NDArray[np.uint64]
    """A hash of each text with its label."""
    passed: NDArray[np.bool_]
    """Whether the right label had more than half of the probability."""

    def shortfall(self, earlier: Self) -> str | None:
        """How this does worse than `earlier`, if by more than one standard error."""
        shared, here, there = np.intersect1d(self.cases, earlier.cases, return_indices=True)
        now, before = self.passed[here], earlier.passed[there]
        lost, gained = int((before & ~now).sum()), int((now & ~before).sum())
        if lost - gained > math.sqrt(lost + gained):
            return f"of {len(shared)} held-out cases that both have, it loses {lost} and gains {gained}"
        if len(shared) >= len(earlier.cases) / 2:
            return None
        # Most of the examples were replaced or relabelled, so each router is judged on its own cases.
        spread = math.sqrt(sum(passed.var() / len(passed) for passed in (self.passed, earlier.passed)))
        if earlier.passed.mean() - self.passed.mean() > spread:
            return (
                f"it is right on {Rate.of(self.passed)} of its held-out cases, not {Rate.of(earlier.passed)}"
            )
        return None
