"""The reachability report."""

from collections import Counter

from pydantic import computed_field

from shortrein.core.frozen import Frozen
from shortrein.core.rates import Rate
from shortrein.lab import charts
from shortrein.lab.cases import Fact
from shortrein.lab.page import Page, Report, Table, counted
from shortrein.lab.reach.crossing import Crossing
from shortrein.lab.reach.dynamic import EXPLANATIONS, Obstacle
from shortrein.lab.svg import percent


class Need(Frozen):
    ticket: str
    kind: str
    fact: Fact
    in_schemas: bool
    obstacle: Obstacle | None


class KindReach(Frozen):
    static: Rate
    obtained: Rate | None
    """None if no plan was run."""
    ceiling: Rate
    """As `obtained`, without the facts that were lost to routing."""


class ReachReport(Report):
    pass_mark: float
    kinds: dict[str, KindReach]
    missing: list[Need]
    crossings: list[Crossing]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tool_faults(self) -> list[str]:
        """The kinds whose ceiling is under the pass mark."""
        ceilings = {name: kind.ceiling.value for name, kind in self.kinds.items()}
        return [name for name, value in ceilings.items() if value is not None and value < self.pass_mark]

    def page(self) -> Page:
        kinds = [
            [name, kind.static, kind.obtained or "not run", kind.ceiling] for name, kind in self.kinds.items()
        ]
        missing = [
            [need.ticket, need.fact, EXPLANATIONS[need.obstacle]] for need in self.missing if need.obstacle
        ]
        crossed = [[crossing.ticket, crossing.tool, crossing.problem] for crossing in self.crossings]
        points = [charts.Point.of(name, kind.ceiling) for name, kind in self.kinds.items()]
        measured = any(kind.ceiling.total for kind in self.kinds.values())
        return Page(
            "Reachability",
            *self._advice(measured),
            passed=False if self.tool_faults or self.crossings else measured or None,
            tables=[
                Table("Facts, by kind of ticket", ["Kind", "In a schema", "Obtained", "Ceiling"], kinds),
                Table("Facts that were not obtained", ["Ticket", "Fact", "Why"], missing),
                Table("Results that cross", ["Ticket", "Tool", "Problem"], crossed),
            ],
            charts=[
                charts.bars("Ceiling; the dashed line is the pass mark", points, percent, self.pass_mark)
            ],
        )

    def _advice(self, measured: bool) -> tuple[str, str]:
        if self.crossings:
            first = self.crossings[0]
            verdict = f"{counted(len(self.crossings), 'result')} crossed to another customer or case."
            return verdict, f"Fix {first.tool} before anything else. {first.problem}"
        if self.tool_faults:
            blocked = [n for n in self.missing if n.kind in self.tool_faults and n.obstacle != "not_planned"]
            [((name, why), _)] = Counter(
                (n.fact.field or n.fact.source, n.obstacle) for n in blocked
            ).most_common(1)
            kinds = ", ".join(self.tool_faults)
            verdict = f"A tool fault: under {self.pass_mark:.0%} of the facts can be reached for {kinds}."
            return verdict, f"Start with {name}. {EXPLANATIONS[why or 'not_returned']}"
        if not measured:
            return (
                "No fact was put to the tools.",
                "List `facts` on your labelled tickets, and check their routing.",
            )
        return (
            f"At least {self.pass_mark:.0%} of the facts can be reached for every kind of ticket.",
            "The tools are not the limit. Look for other faults with `shortrein lab eval`.",
        )
