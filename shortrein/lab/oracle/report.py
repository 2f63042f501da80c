"""The oracle report."""

from shortrein.core.frozen import Frozen
from shortrein.core.rates import Rate
from shortrein.lab import charts
from shortrein.lab.oracle.figures import NO_DEARER, Aim, Cells, Edge
from shortrein.lab.page import Page, Report, Table, counted
from shortrein.lab.svg import percent

SMALL_HEADROOM = 0.03

_RATES = {
    "weak": "Weak tier right",
    "strong": "Strong tier right",
    "ceiling": "Ceiling: either right",
    "headroom": "Headroom: only strong right",
}


class Inversion(Frozen):
    id: str
    text: str


class OracleReport(Edge, Report):
    """Its own cells compare the weakest tier with the strongest."""

    edges: list[Edge]
    false_negatives: Rate
    """Not escalated, and wrong. Without a gate's choices, nothing counts as escalated."""
    gate: Aim | None
    inversions: list[Inversion]
    corrected: Cells | None

    def page(self) -> Page:
        verdict, next_step = self._advice()
        views: dict[str, Cells] = {"Raw": self, **({"Corrected": self.corrected} if self.corrected else {})}
        cells = [[name, *(getattr(view, name) for view in views.values())] for name in Cells.model_fields] + [
            [title, *(view.rates[name] for view in views.values())] for name, title in _RATES.items()
        ]
        ungated = [("False negatives if nothing is escalated", self.false_negatives)]
        grid = {
            "weak right": {"strong right": self.both, "strong wrong": self.weak_only},
            "weak wrong": {"strong right": self.strong_only, "strong wrong": self.neither},
        }
        points = [charts.Point.of(title, self.rates[name]) for name, title in _RATES.items()]
        return Page(
            f"Oracle analysis: {self.weak} and {self.strong}",
            verdict,
            next_step,
            tables=[
                Table("Outcomes", ["", *views], cells),
                Table(
                    "Share that must stay on the weak tier",
                    ["Edge", "Ceiling", "Break-even", "If the weak call is always paid"],
                    [_edge_row(edge) for edge in self.edges],
                ),
                Table("Escalation", [], self.gate.rows() if self.gate else ungated),
                Table(
                    "Inversions to read: only the weak tier was right",
                    ["Id", "Text"],
                    [[item.id, item.text] for item in self.inversions],
                ),
            ],
            charts=[charts.matrix("The four cells", grid), charts.bars("Accuracy", points, percent)],
            notes=list(dict.fromkeys(edge.cost_note for edge in [self, *self.edges] if edge.cost_note)),
        )

    def _advice(self) -> tuple[str, str]:
        best = self.corrected or self
        kept, headroom = 1 - best.strong_only / best.total, best.rates["headroom"]
        if best.neither == best.total:
            return "Neither tier is ever right.", "Check the scoring, then run `shortrein lab reach`."
        if self.cost_note == NO_DEARER and best.strong_only >= best.weak_only:
            return NO_DEARER, "Use no router: send everything to the strong tier."
        if best.strong_only < SMALL_HEADROOM * best.total:
            verdict = f"The strong tier adds little: it alone is right on {headroom}."
            if headroom.interval[1] > 2 * SMALL_HEADROOM:
                return verdict, "Use no router for now. These are few items; measure more to be sure."
            return verdict, "Use no router: send everything to the weak tier."
        verdict = (
            f"A perfect router would be right on {best.ceiling:.1%} of {counted(best.total, 'item')}, "
            f"and keep {kept:.1%} on the weak tier."
        )
        if self.cost_note == NO_DEARER:
            return f"{verdict} {NO_DEARER}", "The weak tier is right more often: check the columns' order."
        if self.break_even is not None and self.break_even >= kept:
            needed = f"That is under the break-even of {self.break_even:.1%}."
            return f"{verdict} {needed}", "Use no router: send everything to the strong tier."
        if (paid := self.break_even_weak_paid) is not None and paid >= kept:
            needed = f"A cascade, which pays the weak tier on every item, must keep {paid:.1%}."
            return (
                f"{verdict} {needed}",
                "Do not cascade: choose the tier before the call, or use the strong one.",
            )
        if self.inversions and not self.corrected:
            reading = f"Read the {counted(len(self.inversions), 'inversion')}, which are often scoring faults"
            return verdict, f"{reading}, and rerun with --corrections."
        return (
            verdict,
            "Cascade on the deterministic gate. Audit any learned router with `lab leakage`.",
        )


def _edge_row(edge: Edge) -> list[str]:
    shares = (edge.ceiling, edge.break_even, edge.break_even_weak_paid)
    return [f"{edge.weak} to {edge.strong}", *("none" if s is None else f"{s:.1%}" for s in shares)]
