"""Eligibility, and fitting a rule."""

from collections.abc import Sequence

import numpy as np

from shortrein.escalation.rule import LearnedRule
from shortrein.lab.leakage.learner import Design
from shortrein.lab.oracle.figures import Cells
from shortrein.lab.oracle.report import SMALL_HEADROOM
from shortrein.lab.page import Check
from shortrein.lab.promotion.pairs import Pairs

MIN_OF_EACH = 20


def eligibility(pairs: Pairs, min_items: int) -> list[Check]:
    cells, groups = Cells.of(pairs.weak, pairs.strong), len(set(pairs.items.groups))
    right = int(pairs.weak.sum())
    return [
        Check(need=f"At least {min_items} items", met=cells.total >= min_items, found=f"{cells.total}"),
        Check(need="At least 2 groups", met=groups >= 2, found=f"{groups}"),
        Check(
            need=f"At least {MIN_OF_EACH} that weak gets right", met=right >= MIN_OF_EACH, found=f"{right}"
        ),
        Check(
            need=f"At least {MIN_OF_EACH}, and {SMALL_HEADROOM:.0%}, that only strong gets right",
            met=cells.strong_only >= max(MIN_OF_EACH, SMALL_HEADROOM * cells.total),
            found=str(cells.rates["headroom"]),
        ),
    ]


def fit(pairs: Pairs, features: Sequence[str], cap: float) -> LearnedRule:
    """The threshold lets through no more than the cap, and nothing of less than average risk."""
    design, fails = Design(pairs.items.features), pairs.items.fails
    threshold = max(float(np.quantile(design.out_of_fold_risks(fails), 1 - cap)), float(fails.mean()))
    weights, bias = design.weights(fails)
    rounded = {term: round(weight, 6) for term, weight in weights.items()}
    return LearnedRule(
        features=tuple(features),
        trained_on=pairs.data_hash,
        threshold=threshold,
        cap=cap,
        bias=bias,
        weights=rounded,
    )
