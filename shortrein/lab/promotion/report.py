"""Where a learned rule stands."""

from datetime import datetime
from typing import Any, Self

from shortrein.core.frozen import Frozen
from shortrein.core.rates import Rate
from shortrein.escalation.ledger import Ledger, Stage
from shortrein.lab import charts
from shortrein.lab.leakage.report import LeakageReport
from shortrein.lab.oracle.figures import Aim
from shortrein.lab.page import Check, Page, Report, Table, checklist
from shortrein.lab.promotion.shadow import Shadow
from shortrein.lab.svg import percent

NEXT: dict[Stage | None, str] = {
    None: "Gather paired outcomes, and run `shortrein lab promote train FILE`.",
    "trained": "It must pass `shortrein lab promote audit FILE`, on its training file.",
    "audited": "Run `shortrein lab promote shadow`.",
    "shadow": "Restart the desk and let it see traffic, then run `shortrein lab promote shadow` again.",
    "observed": "Read promotion.toml, then run `shortrein lab promote register`.",
    "registered": "It must pass `shortrein lab promote qualify FILE`, on outcomes that it has never met.",
    "active": "Run `shortrein lab gate --accept`, and restart the desk. A regression demotes it by itself.",
    "demoted": "The deterministic gate decides alone. Find the cause, then train a new rule.",
}


class Step(Frozen):
    stage: Stage
    at: datetime
    summary: str


class PromotionReport(Report):
    rule: str | None
    stage: Stage | None
    finding: str
    steps: list[Step]
    checks: list[Check] = []
    before_amendment: list[list[Check]] = []
    """The same outcomes under each earlier promotion rule, the original first."""
    leakage: LeakageReport | None = None
    shadow: Shadow | None = None
    aim: Aim | None = None
    random_pass: Rate | None = None

    @classmethod
    def of(cls, ledger: Ledger | None, finding: str, **findings: Any) -> Self:
        if ledger is None:
            return cls(rule=None, stage=None, finding=finding, steps=[], **findings)
        steps = [Step(stage=entry.stage, at=entry.at, summary=entry.summary) for entry in ledger.entries]
        return cls(rule=ledger.id, stage=ledger.stage, finding=finding, steps=steps, **findings)

    def page(self) -> Page:
        rates = [row for part in (self.shadow, self.aim) if part for row in part.rows()]
        audit = self.leakage.page() if self.leakage else None
        steps = [[f"{step.at:%Y-%m-%d %H:%M}", step.stage, step.summary] for step in self.steps]
        points = [charts.Point.of(name, rate) for name, rate in rates]
        return Page(
            f"Learned escalation rule {self.rule}: {self.stage}" if self.rule else "Learned escalation",
            self.finding,
            audit.next_step if audit and not audit.passed else NEXT[self.stage],
            passed=all(check.met for check in self.checks) if self.checks else None,
            tables=[
                Table("Its record", ["When (UTC)", "Stage", "What"], steps, detail=bool(self.checks)),
                *(audit.tables[:1] if audit else ()),
                Table("Figures", [], rates),
                *(
                    checklist(f"Under amendment {at}" if at else "Under the original rule", checks)
                    for at, checks in enumerate(self.before_amendment)
                ),
                checklist("Under the rule as amended" if self.before_amendment else "Checks", self.checks),
            ],
            charts=audit.charts if audit else [charts.bars("Rates", points, percent)] if points else [],
        )
