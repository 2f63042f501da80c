"""Labelled cases, with the odds given to each by a classifier that did not train on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shortrein.core.classification import UNKNOWN
from shortrein.routing.classifier import Classifier
from shortrein.routing.examples import Example
from shortrein.routing.gate import Floats
from shortrein.routing.record import Record
from shortrein.routing.terms import Indices


@dataclass(frozen=True)
class HeldOut:
    labels: tuple[str, ...]
    """The known labels. `unknown` takes the number after the last."""
    cases: Sequence[Example]
    odds: Floats

    @classmethod
    def read(cls, classifier: Classifier, cases: Sequence[Example]) -> Self:
        labels = classifier.header.labels
        odds = [classifier.odds_of_message(case.text) for case in cases]
        return cls(labels, cases, np.reshape(odds, (len(cases), len(labels) + 1)))

    def __add__(self, other: Self) -> Self:
        return replace(self, cases=[*self.cases, *other.cases], odds=np.vstack([self.odds, other.odds]))

    def only(self, wanted: NDArray[np.bool_]) -> Self:
        return replace(self, cases=list(compress(self.cases, wanted)), odds=self.odds[wanted])

    @cached_property
    def truth(self) -> Indices:
        numbers = {label: number for number, label in enumerate([*self.labels, UNKNOWN])}
        return np.array([numbers[case.label] for case in self.cases], dtype=np.intp)

    @property
    def best(self) -> Indices:
        return np.asarray(self.odds[:, :-1].argmax(axis=1))

    @property
    def confidence(self) -> Floats:
        return np.asarray(self.odds[:, :-1].max(axis=1))

    @property
    def right(self) -> NDArray[np.bool_]:
        return np.asarray(self.best == self.truth)

    @property
    def outside(self) -> NDArray[np.bool_]:
        return np.asarray(self.truth == len(self.labels))

    @cached_property
    def belief(self) -> Floats:
        """The probability given to each case's own label."""
        return self.odds[np.arange(len(self.cases)), self.truth]

    def record(self) -> Record:
        return Record(
            np.array([case.key for case in self.cases], dtype=np.uint64), self.belief.astype(np.float32)
        )
