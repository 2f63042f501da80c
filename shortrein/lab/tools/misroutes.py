"""Which tool is mistaken for which, and why."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from shortrein.core.frozen import Frozen
from shortrein.core.rates import Rate
from shortrein.lab.page import excerpt
from shortrein.lab.tools.catalog import Catalog, without
from shortrein.lab.tools.selection import NO_TOOL, Chooser, Selection, select_afresh

ABLATED_PAIRS = 20
MIN_MISROUTES = 3

Fault = Literal["description", "missing_signal", "unclear"]


class Pair(Frozen):
    right: str
    chosen: str
    misroutes: Rate
    """Of the right tool's own requests."""
    examples: list[str]
    recovered: Rate | None = None
    """Of those misroutes, with the rival hidden."""
    fault: Fault = "unclear"


class ToolScore(Frozen):
    tool: str
    accuracy: Rate
    rivals: list[str]
    pattern: Literal["one_pair", "cluster"] | None
    """Misroutes that go mostly to one rival suggest wording; spread over several, a wrong cut."""


def pairs_of(selections: Sequence[Selection]) -> list[Pair]:
    """The most frequent first."""
    found = []
    for right, own in _by_right_tool(selections).items():
        for chosen in sorted({str(s.chosen) for s in own if not s.is_right}):
            examples = [excerpt(s.request) for s in own if s.chosen == chosen][:3]
            misroutes = Rate.of(s.chosen == chosen for s in own)
            found.append(Pair(right=right, chosen=chosen, misroutes=misroutes, examples=examples))
    return sorted(found, key=lambda pair: -pair.misroutes.count)


def scores_of(selections: Sequence[Selection], pairs: Sequence[Pair]) -> list[ToolScore]:
    """The least accurate first."""
    scores = []
    for tool, own in _by_right_tool(selections).items():
        counts = {pair.chosen: pair.misroutes.count for pair in pairs if pair.right == tool}
        total = sum(counts.values())
        scores.append(
            ToolScore(
                tool=tool,
                accuracy=Rate.of(s.is_right for s in own),
                rivals=list(counts),
                pattern=None if total < MIN_MISROUTES else _pattern(max(counts.values()) / total),
            )
        )
    return sorted(scores, key=lambda score: score.accuracy.value or 0)


async def ablate(pair: Pair, selections: Sequence[Selection], catalog: Catalog, chooser: Chooser) -> Pair:
    """Replay the pair's misroutes with the rival hidden."""
    if NO_TOOL in (pair.right, pair.chosen):
        return pair
    missed = [s for s in selections if (s.right, s.chosen) == (pair.right, pair.chosen)]
    rest = without(catalog, pair.chosen)
    recovered = Rate.of(s.is_right for s in await select_afresh(missed, rest, chooser))
    fault: Fault = "description" if 2 * recovered.count > recovered.total else "missing_signal"
    won_by_default = len(rest) == 1 and fault == "description"
    if recovered.total < MIN_MISROUTES or 2 * recovered.count == recovered.total or won_by_default:
        fault = "unclear"
    return pair.model_copy(update={"recovered": recovered, "fault": fault})


def _pattern(top_rivals_share: float) -> Literal["one_pair", "cluster"]:
    return "one_pair" if top_rivals_share >= 0.5 else "cluster"


def _by_right_tool(selections: Sequence[Selection]) -> dict[str, list[Selection]]:
    grouped = defaultdict(list)
    for selection in selections:
        grouped[selection.right].append(selection)
    return grouped
