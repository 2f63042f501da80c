"""The experiment's report."""

from shortrein.core.frozen import Frozen
from shortrein.lab import charts
from shortrein.lab.page import Page, Report, Table
from shortrein.lab.stages.inputs import POLICIES, Inputs, Policy
from shortrein.lab.stats import Estimate

LIMITS = (
    "The stage parameters are stated inputs. Utility is in simulated units, which are neither dollars "
    "nor evidence about any model."
)

_NAMES = dict(zip(POLICIES, ("Model", "Filter and tool", "Adaptive", "Oracle"), strict=True))


class Score(Frozen):
    """Totals over all trials; utility and regret are for one record."""

    correct: int
    wrong: int
    abstain: int
    latency_ms: float
    cost: float
    cancelled: int
    utility: Estimate
    regret: Estimate


class Lead(Frozen):
    exact_share: float
    adaptive_lead: Estimate
    """Over the better static policy."""


class StagesReport(Report):
    inputs: Inputs
    mixes: dict[str, dict[Policy, Score]]
    sweep: list[Lead]
    crossover: float | None
    """The share of exact records above which a static route wins."""
    limits: str

    def winner(self, mix: str) -> Policy:
        scores = self.mixes[mix]
        return max((policy for policy in scores if policy != "oracle"), key=lambda p: scores[p].utility.value)

    def page(self) -> Page:
        won = sum(self.winner(mix) == "adaptive" for mix in self.mixes)
        verdict = f"Adaptive selection wins {won} of {len(self.mixes)} mixes."
        if self.crossover is not None:
            verdict += f" A static route wins once about {self.crossover:.0%} of records are exact."
        rows = [
            [mix, *(f"{score.utility.value:.2f}" for score in scores.values()), _NAMES[self.winner(mix)]]
            for mix, scores in self.mixes.items()
        ]
        regrets = [
            [
                mix,
                _NAMES[policy],
                f"{score.regret:.2f}",
                score.correct,
                score.wrong,
                score.abstain,
                score.cancelled,
            ]
            for mix, scores in self.mixes.items()
            for policy, score in scores.items()
            if policy != "oracle"
        ]
        leads = [
            charts.Point(f"{at.exact_share:.0%}", at.adaptive_lead.value, at.adaptive_lead.interval)
            for at in self.sweep
        ]
        mixed = [
            charts.Point(_NAMES[p], s.utility.value, s.utility.interval)
            for p, s in self.mixes["mixed"].items()
        ]
        return Page(
            f"Stage selection: {self.inputs.trials} trials of {self.inputs.records}, seed {self.inputs.seed}",
            verdict,
            "Run `shortrein lab stages advise` to measure your own desk.",
            tables=[
                Table("Utility", ["Mix", *_NAMES.values(), "Winner"], rows),
                Table(
                    "Regret",
                    ["Mix", "Policy", "Regret", "Correct", "Wrong", "Abstain", "Cancelled"],
                    regrets,
                    detail=True,
                ),
            ],
            charts=[
                charts.line("Adaptive's lead over static, by share of exact records", leads, "{:.3g}".format),
                charts.bars("Utility on the mixed traffic", mixed, "{:.2f}".format),
            ],
            notes=[self.limits],
        )
