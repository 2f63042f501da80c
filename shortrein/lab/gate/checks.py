"""The gate's checks. Each is for one category, tool pair or kind, since an average hides a loss."""

from collections.abc import Iterator
from typing import Literal

from shortrein.core.frozen import Frozen
from shortrein.lab import stats
from shortrein.lab.evaluation.judging import RIGHT
from shortrein.lab.gate.baseline import Baseline, Measured, key_of
from shortrein.lab.page import counted


class Line(Frozen):
    area: Literal["category", "tool pair", "reach", "catalogue", "cases", "bundle"]
    name: str
    passed: bool
    found: str


def by_category(baseline: Baseline, now: Measured, tolerance: float) -> Iterator[Line]:
    """No ticket may turn wrong, and right ones may fall by no more than the tolerance."""
    known = [ticket for ticket in now.evaluation.tickets if ticket.id in baseline.tickets]
    for category in sorted({ticket.category or ticket.kind for ticket in known}):
        own = [(baseline.tickets[t.id], t) for t in known if (t.category or t.kind) == category]
        lost = [t.id for was, t in own if was in RIGHT and t.grade not in RIGHT]
        gained = [t.id for was, t in own if was not in RIGHT and t.grade in RIGHT]
        turned = [t.id for was, t in own if was != "wrong" and t.grade == "wrong"]
        found = f"{sum(t.grade in RIGHT for _, t in own)} of {len(own)} right"
        if lost or gained:
            found += f"; +{len(gained)} -{len(lost)} (p = {stats.sign_test(len(gained), len(lost)):.2g})"
        for words, ids in (("lost", lost), ("newly wrong", turned)):
            found += f"; {words}: {', '.join(ids[:5])}" if ids else ""
        passed = not turned and len(lost) - len(gained) <= tolerance * len(own)
        yield Line(area="category", name=category, passed=passed, found=found)


def by_tool_pair(baseline: Baseline, now: Measured, tolerance: float) -> Iterator[Line]:
    known = [(baseline.requests[key_of(s)], s) for s in now.selections if key_of(s) in baseline.requests]
    pairs = {(s.right, chosen) for was, s in known for chosen in (was, str(s.chosen)) if chosen != s.right}
    for right, chosen in sorted(pairs):
        own = [(was, selection.chosen) for was, selection in known if selection.right == right]
        before, after = sum(was == chosen for was, _ in own), sum(new == chosen for _, new in own)
        passed, found = (
            after - before <= tolerance * len(own),
            f"{after} of {len(own)} misrouted; was {before}",
        )
        yield Line(area="tool pair", name=f"{right} to {chosen}", passed=passed, found=found)


def by_reach(baseline: Baseline, now: Measured, tolerance: float) -> Iterator[Line]:
    if (reach := now.evaluation.reach) is None:
        return
    for name, kind in reach.kinds.items():
        if (ceiling := kind.ceiling.value) is not None:
            was = baseline.ceilings.get(name, ceiling)
            passed = name not in reach.tool_faults and was - ceiling <= tolerance
            yield Line(area="reach", name=name, passed=passed, found=f"ceiling {ceiling:.0%}; was {was:.0%}")
    for tool, problem in {crossing.tool: crossing.problem for crossing in reach.crossings}.items():
        yield Line(area="reach", name=tool, passed=False, found=problem)


def of_catalogue(baseline: Baseline, now: Measured, tolerance: float) -> Iterator[Line]:
    for problem in now.tools.problems:
        yield Line(area="catalogue", name="tools", passed=False, found=problem)


def of_coverage(baseline: Baseline, now: Measured, tolerance: float) -> Iterator[Line]:
    """Deleting a case must not be a way through the gate."""
    current = now.as_baseline()
    for noun, was, left in (
        ("ticket", baseline.tickets, current.tickets),
        ("request", baseline.requests, current.requests),
    ):
        if gone := was.keys() - left.keys():
            yield Line(
                area="cases", name=f"{noun}s", passed=False, found=f"{counted(len(gone), noun)} removed"
            )


CHECKS = (by_category, by_tool_pair, by_reach, of_catalogue, of_coverage)
