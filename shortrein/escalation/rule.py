"""A learned rule: a linear model, a threshold, and a cap on the share that it escalates."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from shortrein.core.frozen import Frozen
from shortrein.escalation.features import features_of, terms_of

CAP_WINDOW = 500


class LearnedRule(Frozen):
    features: tuple[str, ...]
    trained_on: str
    """A hash of the training data."""
    threshold: float
    cap: float = Field(gt=0, le=1)
    bias: float
    weights: dict[str, float]

    def risk(self, record: Mapping[str, Any]) -> float:
        """The chance that the lower tier's answer is wrong."""
        terms = terms_of(features_of(record, self.features))
        score = self.bias + sum(self.weights.get(term, 0) * value for term, value in terms.items())
        return (1 + math.tanh(score / 2)) / 2


class Cap:
    """Keeps the share escalated, among the latest answers, within a limit."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._latest: deque[bool] = deque(maxlen=CAP_WINDOW - 1)

    def allows(self, wanted: bool) -> bool:
        """Ask once for every answer, wanted or not."""
        allowed = wanted and sum(self._latest) + 1 <= self._share * (len(self._latest) + 1)
        self._latest.append(allowed)
        return allowed
