"""The three parts of the leakage audit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import pairwise_distances_chunked

from shortrein.core.errors import InputError
from shortrein.core.rates import Rate
from shortrein.escalation.features import TEXT, Features
from shortrein.lab import stats
from shortrein.lab.leakage.learner import FOLDS, Design, folds
from shortrein.lab.leakage.report import Fold, LeakageReport
from shortrein.lab.progress import tracked
from shortrein.lab.sheet import Flags, Sheet
from shortrein.lab.stats import Estimate, Floats

MAX_GROUP_FOLDS = 100
MAX_NEIGHBOUR_QUERIES = 2000


@dataclass(frozen=True)
class Items:
    features: Sequence[Features]
    groups: NDArray[np.str_]
    fails: Flags

    @classmethod
    def read(cls, sheet: Sheet, group: str, weak: str, features: Mapping[str, str]) -> Self:
        """`features` gives each feature's column."""
        columns = {
            name: sheet.texts(column) if name == TEXT else sheet.values(column)
            for name, column in features.items()
        }
        rows = [
            {name: value for name, value in zip(columns, values, strict=True) if value is not None}
            for values in zip(*columns.values(), strict=True)
        ]
        return cls(rows, np.array(sheet.labels(group)), ~sheet.flags(weak))


def audit(items: Items) -> LeakageReport:
    eligible = _groups_with_both_outcomes(items)
    design, fails = Design(items.features), items.fails
    risks, by_group = design.out_of_fold_risks(fails), _identity_risks(items)
    unseen = _unseen_folds(design, items, eligible)
    names = list(dict.fromkeys(name for item in items.features for name in item))
    return LeakageReport(
        items=len(fails),
        groups=len(set(items.groups)),
        router=stats.auc(risks, fails),
        identity=stats.auc(by_group, fails),
        margin=stats.auc_margin(risks, by_group, fails),
        unseen=_over_folds([fold.auc for fold in unseen]),
        folds=unseen,
        revealed=_revealed(design, items.groups),
        revealed_alone={
            name: _revealed(_only(name, items), items.groups) for name in names if len(names) > 1
        },
        largest_group=Rate(count=int(np.unique_counts(items.groups).counts.max()), total=len(fails)),
    )


def _groups_with_both_outcomes(items: Items) -> list[str]:
    failures, total = int(items.fails.sum()), len(items.fails)
    if min(failures, total - failures) < FOLDS:
        raise InputError(
            f"The weak tier is wrong on {failures} of {total} items. To learn and test a router "
            f"takes at least {FOLDS} items of each outcome, and some hundreds to pass."
        )
    if len(set(items.groups)) == 1:
        raise InputError("All items are in one group, so none can be left out. Name a finer grouping.")
    eligible = sorted(set(items.groups[items.fails]) & set(items.groups[~items.fails]))
    if len(eligible) < 2:
        raise InputError(
            "Fewer than two groups hold both outcomes, so the group all but decides the outcome and "
            "no router can be tested on an unseen one. Route by group in code, or name a coarser grouping."
        )
    return eligible


def _identity_risks(items: Items) -> Floats:
    """Each item's risk from its group alone, on the router's own folds. Never worse than a constant."""
    codes, fails = np.unique_inverse(items.groups).inverse_indices, items.fails
    risks = np.zeros(len(fails))
    for held_out in folds(fails):
        seen = np.bincount(codes, weights=~held_out)
        failed = np.bincount(codes, weights=~held_out & fails)
        risks[held_out] = ((failed + fails.mean()) / (seen + 1))[codes[held_out]]
    return risks if stats.auc(risks, fails).value > 0.5 else np.zeros(len(fails))


def _unseen_folds(design: Design, items: Items, eligible: list[str]) -> list[Fold]:
    found = []
    for at in tracked(_sample(len(eligible), MAX_GROUP_FOLDS), "Leaving out each group"):
        held_out = items.groups == eligible[at]
        score = stats.auc(design.risks(items.fails, held_out), items.fails[held_out])
        found.append(Fold(group=eligible[at], items=int(held_out.sum()), auc=score))
    return sorted(found, key=lambda fold: fold.auc.value)


def _over_folds(scores: Sequence[Estimate]) -> Estimate:
    """The mean of the folds' own AUCs. Folds that agree by luck do not narrow it below their own errors."""
    across = stats.mean([score.value for score in scores])
    within = math.hypot(*(score.value - score.low for score in scores)) / len(scores)
    half_width = max(across.value - across.low, within)
    return Estimate(
        value=across.value, low=max(across.value - half_width, 0), high=min(across.value + half_width, 1)
    )


def _revealed(design: Design, groups: NDArray[np.str_]) -> Rate:
    """How often an item's nearest other item is from its own group."""
    points, words = design.matrix, np.array([term.isdigit() for term in design.terms])
    if words.any():  # rare words tell items apart
        points = sparse.hstack([TfidfTransformer().fit_transform(points[:, words]), points[:, ~words]], "csr")
    queries, random = np.array(_sample(len(groups), MAX_NEIGHBOUR_QUERIES)), np.random.default_rng(0)

    def nearest(distances: Floats, start: int) -> NDArray[np.intp]:
        distances += random.random(distances.shape) * 1e-6  # a tie must not go to the earliest row
        distances[np.arange(len(distances)), queries[start : start + len(distances)]] = np.inf
        return np.asarray(distances.argmin(axis=1))

    chunks = pairwise_distances_chunked(points[queries], points, reduce_func=nearest, working_memory=32)
    return Rate.of(groups[np.concatenate(list(chunks))] == groups[queries])


def _only(name: str, items: Items) -> Design:
    return Design([{name: item[name]} if name in item else {} for item in items.features])


def _sample(count: int, limit: int) -> list[int]:
    return sorted(np.random.default_rng(0).permutation(count)[:limit].tolist())
