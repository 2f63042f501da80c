"""The evaluation report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Self, get_args

from markupsafe import Markup
from pydantic import computed_field

from shortrein.core.frozen import Frozen
from shortrein.core.outcome import Status
from shortrein.core.rates import Rate
from shortrein.lab import charts
from shortrein.lab.evaluation.blame import FAULTS, Fault
from shortrein.lab.evaluation.judging import Grade
from shortrein.lab.page import Page, Report, Table, counted
from shortrein.lab.reach.report import ReachReport
from shortrein.lab.svg import percent

_NEXT: dict[Fault | None, str] = {
    "routing": "add examples like them and run `shortrein router train`, or teach the desk to plan for them.",
    "evidence": "run `shortrein lab reach`. No model can make up for a tool.",
    "worker": "read what the workers reported, and what was worked out from it.",
    "wording": "change the reply's template or prompt. The evidence was there.",
    None: "read their outcomes.",
}


class Scored(Frozen):
    id: str
    kind: str
    text: str
    automatable: bool
    category: str | None
    routed: str
    status: Status
    tools: list[str]
    grade: Grade
    fault: Fault | None
    why: str
    model_calls: int
    unanswered: str | None
    cost: float


class Tally(Frozen):
    automated: Rate | None
    """Of the tickets that need no person. None where a tool fault would make it mislead."""
    referred: Rate
    deferred: Rate
    wrong: Rate

    @classmethod
    def of(cls, tickets: Sequence[Scored], withheld: Sequence[str]) -> Self:
        scored = [ticket for ticket in tickets if ticket.kind not in withheld]
        return cls(
            automated=Rate.of(t.grade == "automated" for t in scored if t.automatable) if scored else None,
            referred=Rate.of(ticket.grade == "referred" for ticket in tickets),
            deferred=Rate.of(ticket.grade == "deferred" for ticket in tickets),
            wrong=Rate.of(ticket.grade == "wrong" for ticket in tickets),
        )


class EvalReport(Report):
    bundle: str | None = None
    recorded: bool = False
    tickets: list[Scored]
    reach: ReachReport | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def overall(self) -> Tally:
        return Tally.of(self.tickets, self._withheld)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def kinds(self) -> dict[str, Tally]:
        names = sorted({ticket.kind for ticket in self.tickets})
        return {name: Tally.of([t for t in self.tickets if t.kind == name], self._withheld) for name in names}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """By the right category, then the chosen one."""
        return _counts((ticket.category, ticket.routed) for ticket in self.tickets if ticket.category)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tools(self) -> dict[str, dict[str, int]]:
        """How many tickets of each kind called each tool."""
        return _counts((ticket.kind, tool) for ticket in self.tickets for tool in ticket.tools)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def faults(self) -> dict[str, int]:
        return {fault: sum(ticket.fault == fault for ticket in self.tickets) for fault in FAULTS}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def needed_a_model(self) -> Rate:
        return Rate.of(ticket.model_calls for ticket in self.tickets)

    @property
    def _withheld(self) -> list[str]:
        return self.reach.tool_faults if self.reach else []

    def page(self) -> Page:
        failures = sorted((t for t in self.tickets if t.why), key=lambda ticket: ticket.grade != "wrong")
        kinds = [
            [n, k.automated or "tool fault", k.referred.count, k.deferred.count, k.wrong.count]
            for n, k in self.kinds.items()
        ]
        failed = [[t.id, t.grade, t.fault or "", f"{t.why} “{t.text}”"] for t in failures]
        return Page(
            f"Evaluation of {counted(len(self.tickets), 'ticket')}",
            f"Automated: {self.overall.automated or 'withheld'}. Wrong: {self.overall.wrong}.",
            self._next_step(failures),
            tables=[
                Table("By kind of ticket", ["Kind", "Automated", "Referred", "Deferred", "Wrong"], kinds),
                _grid("Routing: the right category, and the chosen one", self.confusion),
                _grid("Tickets that called each tool", self.tools, detail=True),
                Table("Failures", ["Ticket", "Grade", "Fault", "Why"], failed),
            ],
            charts=self._charts(),
            notes=list(self._notes()),
        )

    def _next_step(self, failures: Sequence[Scored]) -> str:
        if self.reach and (self.reach.tool_faults or self.reach.crossings):
            return f"Run `shortrein lab reach`. {self.reach.page().verdict}"
        if not failures:
            return "Keep it so: store a baseline with `shortrein lab gate --accept`."
        worst = [ticket for ticket in failures if ticket.grade == failures[0].grade]
        [(fault, count)] = Counter(ticket.fault for ticket in worst).most_common(1)
        where = f"For {count} of the {len(worst)} {worst[0].grade}, the fault is {fault or 'not recorded'}"
        return f"{where}: {_NEXT[fault]}"

    def _charts(self) -> list[Markup]:
        automated = {name: kind.automated for name, kind in self.kinds.items()}
        points = [charts.Point.of(name, rate) for name, rate in automated.items() if rate and rate.total]
        grades = Counter(ticket.grade for ticket in self.tickets)
        return [
            charts.bars(
                "Tickets by grade", [charts.Point(grade, grades[grade]) for grade in get_args(Grade)]
            ),
            charts.bars(
                "Failures by the part at fault", [charts.Point(*item) for item in self.faults.items()]
            ),
            charts.bars("Automated, by kind", points, percent),
            charts.matrix("Routing: right category in rows, chosen in columns", self.confusion),
        ]

    def _notes(self) -> Iterable[str]:
        if any(self.faults.values()):
            yield f"At fault: {', '.join(f'{fault} {count}' for fault, count in self.faults.items())}."
        if self.needed_a_model.count:
            yield f"Needed a model: {self.needed_a_model}, at ${sum(t.cost for t in self.tickets):.4f}."
        if silent := [ticket.unanswered for ticket in self.tickets if ticket.unanswered]:
            yield f"No model answered for {counted(len(silent), 'ticket')}: {silent[0]}"
        if self.recorded:
            yield "These are only the tickets that people judged, which are not a random sample."


def _counts(pairs: Iterable[tuple[str, str]]) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for (row, column), count in sorted(Counter(pairs).items()):
        counts[row][column] = count
    return dict(counts)


def _grid(title: str, counts: dict[str, dict[str, int]], detail: bool = False) -> Table:
    columns = sorted({column for row in counts.values() for column in row})
    rows = [[name, *(row.get(column, "·") for column in columns)] for name, row in counts.items()]
    return Table(title, ["", *columns], rows, detail)
