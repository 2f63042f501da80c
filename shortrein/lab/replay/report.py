"""The replay report."""

from shortrein.core.frozen import Frozen
from shortrein.core.outcome import Outcome
from shortrein.core.rates import Rate
from shortrein.lab import charts
from shortrein.lab.page import Page, Report, Table, counted, excerpt
from shortrein.lab.stats import Estimate
from shortrein.lab.svg import percent

_JUDGED = {True: " (people agreed)", False: " (people overruled it)", None: ""}


class Difference(Frozen):
    id: str
    text: str
    changed: list[str]
    before: Outcome
    after: Outcome
    judged_right: bool | None
    acted_on_since: bool
    """If so, the data may be what changed, and the ticket is left out of the figures."""


class ReplayReport(Report):
    changed: Rate
    unpaired: int
    automatic_before: Rate
    automatic_after: Rate
    gained: int
    lost: int
    p_value: float
    cost_change: Estimate | None
    moves: dict[str, dict[str, int]]
    differences: list[Difference]

    def page(self) -> Page:
        counted_in = [it for it in self.differences if not it.acted_on_since]
        figures: list[tuple[str, object]] = [
            ("Changed", self.changed),
            ("Without a person, before", self.automatic_before),
            ("Without a person, after", self.automatic_after),
            ("Gained, lost", f"{self.gained}, {self.lost} (p = {self.p_value:.3g}, exact paired test)"),
        ]
        if self.cost_change:
            figures.append(("Change in dollars a ticket", f"{self.cost_change:+.5f}"))
        rows = [
            [it.id, it.text, _told(it.before) + _JUDGED[it.judged_right], _told(it.after)]
            for it in counted_in
        ]
        points = [
            charts.Point.of("Before", self.automatic_before),
            charts.Point.of("After", self.automatic_after),
        ]
        apart = {
            "differ, but an action has since changed that customer's records": len(self.differences)
            - len(rows),
            "have no earlier outcome": self.unpaired,
        }
        return Page(
            f"Replay of {counted(self.changed.total, 'ticket')}",
            *self._advice(counted_in),
            tables=[
                Table("Paired differences", [], figures),
                Table("Tickets that change", ["Ticket", "Text", "Before", "After"], rows),
            ],
            charts=[
                charts.matrix("Status before, in rows, and after, in columns", self.moves),
                charts.bars("Decided without a person", points, percent),
            ],
            notes=[f"Left out: {count} that {why}." for why, count in apart.items() if count],
        )

    def _advice(self, differences: list[Difference]) -> tuple[str, str]:
        if not self.changed.total:
            return (
                "There was nothing to compare.",
                "Save outcomes with --save, change the desk, and give --before.",
            )
        if not differences:
            return "No ticket would end differently.", "Run `shortrein lab gate` before you ship a change."
        verdict = (
            f"{self.changed} would differ. {self.gained} no longer need a person, and {self.lost} now do."
        )
        if agreed := [it for it in differences if it.judged_right]:
            return (
                verdict,
                f"Read {agreed[0].id} first: people had agreed with {len(agreed)} of those outcomes.",
            )
        return verdict, "Read the differences, and add those that matter to your labelled tickets."


def _told(outcome: Outcome) -> str:
    actions = "; ".join(" ".join(map(str, action.values())) for action in outcome.actions)
    return excerpt(f"{outcome.status}, {outcome.category}: {outcome.reply or actions or outcome.reason}")
