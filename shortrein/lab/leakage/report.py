"""The leakage report."""

from typing import Any, Literal

from pydantic import computed_field

from shortrein.core.frozen import Frozen
from shortrein.core.rates import Rate
from shortrein.lab import charts
from shortrein.lab.page import Page, Report, Table
from shortrein.lab.stats import Estimate


class Fold(Frozen):
    group: str
    items: int
    auc: Estimate


class LeakageReport(Report):
    items: int
    groups: int
    router: Estimate
    identity: Estimate
    margin: Estimate
    unseen: Estimate
    folds: list[Fold]
    revealed: Rate
    revealed_alone: dict[str, Rate]
    largest_group: Rate

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["pass", "fail"]:
        return "pass" if self.margin.low > 0 and self.unseen.low > 0.5 else "fail"

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {
            "auc": self.router.value,
            "identity_auc": self.identity.value,
            "unseen_group_auc": self.unseen.value,
        }

    def page(self) -> Page:
        figures = [
            ("Router's AUC, out of fold", f"{self.router:.3f}"),
            ("1. Identity ceiling: the group alone", f"{self.identity:.3f}"),
            ("   Margin over it", f"{self.margin:+.3f}"),
            (f"2. Unseen group, mean of {len(self.folds)} folds", f"{self.unseen:.3f}"),
            ("3. Features reveal the group", self.revealed),
            *((f"   {name} alone", rate) for name, rate in self.revealed_alone.items()),
            ("   Guessing the largest group", self.largest_group),
        ]
        scores = {"Router": self.router, "Group alone": self.identity, "Unseen group": self.unseen}
        points = [charts.Point(name, score.value, score.interval) for name, score in scores.items()]
        by_fold = [charts.Point(fold.group, fold.auc.value, fold.auc.interval) for fold in self.folds]
        return Page(
            f"Leakage audit of {self.items:,} items in {self.groups:,} groups",
            *self._advice(),
            passed=self.verdict == "pass",
            tables=[
                Table("Predicting that the weak tier fails", [], figures),
                Table(
                    "Each group left out, the worst first",
                    ["Group", "Items", "AUC"],
                    [[fold.group, fold.items, f"{fold.auc:.3f}"] for fold in self.folds],
                ),
            ],
            charts=[
                charts.bars("AUC; the dashed line is chance", points, "{:.3f}".format, mark=0.5),
                charts.line("AUC on each unseen group, the worst first", by_fold, "{:.2f}".format),
            ],
        )

    def _advice(self) -> tuple[str, str]:
        if self.verdict == "pass":
            return (
                "The router knows more than the group, and it carries over to groups that it never saw.",
                "It may run in shadow: see `shortrein lab promote`.",
            )
        faults = []
        if self.margin.low <= 0:
            faults.append(
                f"does not beat the group alone ({self.router.value:.3f} to {self.identity.value:.3f})"
            )
        if self.unseen.low <= 0.5:
            faults.append(f"is not shown to beat chance on an unseen group ({self.unseen.value:.3f})")
        verdict = f"The router {', and '.join(faults)}.{self._giveaway()}"
        if self.identity.low > 0.5:
            return verdict, "Do not deploy it. Route by group in code, or find features of difficulty."
        return verdict, "Do not deploy it. Keep to the deterministic gate, or gather more outcomes."

    def _giveaway(self) -> str:
        if self.revealed.interval[0] <= self.largest_group.interval[1]:
            return ""
        told = f" Its features give the group away {self.revealed.value:.0%} of the time"
        alone = [rate.interval[0] > self.largest_group.interval[1] for rate in self.revealed_alone.values()]
        return f"{told}, jointly: none does alone." if alone and not any(alone) else f"{told}."
