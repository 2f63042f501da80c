"""A rule against its registered promotion rule, and against chance."""

from collections import Counter
from typing import Literal, NamedTuple

import numpy as np

from shortrein.core.rates import Rate
from shortrein.escalation.criteria import Promotion
from shortrein.lab.oracle.figures import Cells
from shortrein.lab.page import Check
from shortrein.lab.promotion.pairs import Pairs
from shortrein.lab.sheet import Flags

RANDOM_POLICIES = 2000


class Qualification(NamedTuple):
    checks: list[Check]
    by_chance: Rate
    """How often a random policy that escalates as many would have passed."""

    @property
    def verdict(self) -> Literal["passes", "fails"]:
        return "passes" if all(check.met for check in self.checks) else "fails"


def qualify(pairs: Pairs, escalated: Flags, promotion: Promotion) -> Qualification:
    whole, chosen = (
        Cells.of(pairs.weak, pairs.strong),
        Cells.of(pairs.weak[escalated], pairs.strong[escalated]),
    )
    by_chance = _random_passes(whole, chosen.total, promotion)
    size = Check(
        need=f"At least {promotion.min_items} new items",
        met=whole.total >= promotion.min_items,
        found=f"{whole.total}",
    )
    luck = Check(
        need=f"A random policy passes at most {promotion.max_random_pass:.0%} of the time",
        met=by_chance.count <= promotion.max_random_pass * by_chance.total,
        found=str(by_chance),
    )
    return Qualification([size, *_merits(chosen, whole.total, promotion), luck], by_chance)


def _merits(chosen: Cells, items: int, promotion: Promotion) -> list[Check]:
    fixed = Rate(count=chosen.strong_only, total=chosen.total)
    for_the_better = Rate(count=chosen.strong_only, total=chosen.strong_only + chosen.weak_only)
    unnecessary = Rate(count=chosen.both + chosen.weak_only, total=chosen.total)
    gain = (chosen.strong_only - chosen.weak_only) / items
    return [
        Check(
            need=f"Over {promotion.min_fixed:.0%} of escalations fix an answer",
            met=fixed.lower_bound(promotion.confidence) > promotion.min_fixed,
            found=str(fixed),
        ),
        Check(
            need=f"A gain of at least {promotion.min_gain:.1%}, and surely some",
            met=gain >= promotion.min_gain and for_the_better.lower_bound(promotion.confidence) > 0.5,
            found=f"{gain:+.1%}: {chosen.strong_only} fixed, {chosen.weak_only} spoilt",
        ),
        Check(
            need=f"At most {promotion.max_unnecessary:.0%} of escalations are unnecessary",
            met=unnecessary.count <= promotion.max_unnecessary * unnecessary.total,
            found=str(unnecessary),
        ),
    ]


def _random_passes(whole: Cells, size: int, promotion: Promotion) -> Rate:
    names, counts = zip(*whole, strict=True)
    draws = np.random.default_rng(0).multivariate_hypergeometric(counts, size, RANDOM_POLICIES)
    passes = 0
    for draw, times in Counter(map(tuple, draws.tolist())).items():
        chosen = Cells(**dict(zip(names, draw, strict=True)))
        passes += times * all(check.met for check in _merits(chosen, whole.total, promotion))
    return Rate(count=passes, total=RANDOM_POLICIES)
