"""Which held-out cases set the threshold, and whether they certify the error budget."""

from dataclasses import dataclass

import numpy as np

from shortrein.routing.calibration import ENOUGH_UNKNOWN
from shortrein.routing.gate import Floats
from shortrein.routing.held_out import HeldOut
from shortrein.routing.settings import Aim
from shortrein.routing.threshold import Point, Trials, fewest_cases


@dataclass(frozen=True)
class Choice:
    aim: Aim
    trials: Trials
    point: Point
    certified: bool
    needed: int | None = None
    caveat: str | None = None


def choose_threshold(aim: Aim, own: HeldOut, apart: HeldOut, strange: Floats) -> Choice:
    """`own` are the examples, `apart` the calibration cases, and `strange` the stand-ins' odds."""
    cases = apart if apart.cases else own
    if aim.unknown_share and apart.cases:
        # A stated share weighs the two kinds apart, so every out-of-scope case can count.
        cases += own.only(own.outside)
    trials = Trials(cases.confidence, cases.right, cases.outside, aim.unknown_share)
    budget, outside = aim.error_budget, int(cases.outside.sum())

    if aim.unknown_share and outside < ENOUGH_UNKNOWN:
        trials = _with_stand_ins(trials, strange)
        caveat = (
            f"It has {outside} out-of-scope examples, so labels were left out in turn to stand in for them. "
            f"Add at least {max(ENOUGH_UNKNOWN, fewest_cases(min(budget / aim.unknown_share, 0.5)))}, "
            "labelled unknown."
        )
        return Choice(aim, trials, trials.likeliest(budget), certified=False, caveat=caveat)
    if point := trials.certified(budget):
        return Choice(aim, trials, point, certified=True)

    needed = trials.needed(budget)
    caveat = f"It takes at least {fewest_cases(budget)} held-out cases routed with no mistake. " + (
        f"At this error rate about {needed} cases are needed, and there are {len(cases.cases)}."
        if needed
        else "Even the surest cases are wrong too often: add examples, mend the labels, or raise the budget."
    )
    return Choice(aim, trials, trials.likeliest(budget), certified=False, needed=needed, caveat=caveat)


def _with_stand_ins(trials: Trials, strange: Floats) -> Trials:
    added = np.ones(len(strange), dtype=bool)
    return Trials(
        np.concatenate([trials.confidence, strange[:, :-1].max(axis=1)]),
        np.concatenate([trials.right, ~added]),
        np.concatenate([trials.outside, added]),
        trials.unknown_share,
    )
