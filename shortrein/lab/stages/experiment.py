"""The stage-selection experiment."""

from collections.abc import Sequence

import numpy as np

from shortrein.lab import stats
from shortrein.lab.progress import tracked
from shortrein.lab.stages.inputs import MIXES, POLICIES, Inputs, Policy
from shortrein.lab.stages.report import LIMITS, Lead, Score, StagesReport
from shortrein.lab.stages.simulation import MEASURES, trial, worth
from shortrein.lab.stats import Floats

SWEEP = (0.88, 0.9, 0.92, 0.94, 0.96, 0.98, 1.0)

Trials = dict[Policy, Floats]


def experiment(inputs: Inputs) -> StagesReport:
    rest = np.array(MIXES["mostly_exact"][1:]) / sum(MIXES["mostly_exact"][1:])
    mixes = [*MIXES.values(), *((share, *(1 - share) * rest) for share in SWEEP)]
    runs = [_trials(inputs, mix, number) for number, mix in enumerate(tracked(mixes, "Simulating"))]
    sweep = [
        Lead(exact_share=share, adaptive_lead=_lead(run, inputs))
        for share, run in zip(SWEEP, runs[len(MIXES) :], strict=True)
    ]
    return StagesReport(
        inputs=inputs,
        mixes={name: _scores(run, inputs) for name, run in zip(MIXES, runs, strict=False)},
        sweep=sweep,
        crossover=_crossover(sweep),
        limits=LIMITS,
    )


def _trials(inputs: Inputs, mix: Sequence[float], number: int) -> Trials:
    results = [trial(inputs, mix, (inputs.seed, number, count)) for count in range(inputs.trials)]
    return {policy: np.array([result[policy] for result in results]) for policy in POLICIES}


def _scores(run: Trials, inputs: Inputs) -> dict[Policy, Score]:
    utilities = {policy: worth(totals) / inputs.records for policy, totals in run.items()}
    return {
        policy: Score(
            **dict(zip(MEASURES, totals.sum(axis=0).tolist(), strict=True)),
            utility=stats.mean(utilities[policy]),
            regret=stats.mean(utilities["oracle"] - utilities[policy]),
        )
        for policy, totals in run.items()
    }


def _lead(run: Trials, inputs: Inputs) -> stats.Estimate:
    static = max((worth(run[policy]) for policy in POLICIES[:2]), key=np.sum)
    return stats.mean((worth(run["adaptive"]) - static) / inputs.records)


def _crossover(sweep: Sequence[Lead]) -> float | None:
    """The lead falls in a straight line as the exact share rises. This is where it reaches zero."""
    slope, start = np.polyfit([at.exact_share for at in sweep], [at.adaptive_lead.value for at in sweep], 1)
    return float(-start / slope) if slope < 0 and 0 < -start / slope < 1 else None
