"""From a sheet of paired outcomes to the oracle report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shortrein.core.errors import InputError
from shortrein.core.rates import Rate
from shortrein.lab.oracle.figures import Aim, BreakEven, Cells, Edge
from shortrein.lab.oracle.report import Inversion, OracleReport
from shortrein.lab.page import excerpt
from shortrein.lab.sheet import Flags, Sheet


@dataclass(frozen=True)
class Tier:
    column: str
    cost: float | None = None


def analyse(
    sheet: Sheet,
    tiers: Sequence[Tier],
    gate_cost: float = 0,
    escalated: str | None = None,
    corrections: Sheet | None = None,
) -> OracleReport:
    """`tiers` run from the weakest to the strongest. `escalated` is the column of a gate's choices."""
    if any(not 0 <= cost < math.inf for cost in [gate_cost, *(tier.cost or 0 for tier in tiers)]):
        raise InputError("A cost must be a number, zero or more.")
    if len({tier.column for tier in tiers}) < len(tiers):
        raise InputError("Name a different column for each tier.")
    right = {tier: sheet.flags(tier.column) for tier in tiers}

    def edge(weak: Tier, strong: Tier) -> dict[str, object]:
        cells, costs = (
            Cells.of(right[weak], right[strong]),
            BreakEven.at_costs(weak.cost, strong.cost, gate_cost),
        )
        return {"weak": weak.column, "strong": strong.column, **dict(cells), **dict(costs)}

    weak, strong = right[tiers[0]], right[tiers[-1]]
    escalated = escalated or sheet.first_of("escalated")
    gate = Aim.of(weak, strong, sheet.flags(escalated)) if escalated else None
    return OracleReport.model_validate(
        {
            **edge(tiers[0], tiers[-1]),
            "edges": [Edge.model_validate(edge(*pair)) for pair in pairwise(tiers)],
            "false_negatives": gate.false_negatives if gate else Rate.of(~weak),
            "gate": gate,
            "inversions": _inversions(sheet, weak & ~strong),
            "corrected": _corrected(sheet, corrections, tiers[0], tiers[-1]) if corrections else None,
        }
    )


def _ids(sheet: Sheet) -> list[str]:
    """The `id` column, or else each row's number."""
    return sheet.texts("id") if sheet.first_of("id") else [str(at + 1) for at in range(len(sheet.rows))]


def _inversions(sheet: Sheet, weak_only: Flags) -> list[Inversion]:
    column = sheet.first_of("text", "prompt", "question", "request", "body", "input")
    ids, texts = _ids(sheet), sheet.texts(column) if column else [""] * len(sheet.rows)
    return [Inversion(id=ids[at], text=excerpt(texts[at])) for at in np.flatnonzero(weak_only)]


def _corrected(sheet: Sheet, corrections: Sheet, *tiers: Tier) -> Cells:
    positions = {name: at for at, name in enumerate(_ids(sheet))}
    if len(positions) < len(sheet.rows):
        raise InputError(f"{sheet.name} repeats an id, so a correction could mean either row.")
    named = corrections.labels("id")
    if strangers := [name for name in named if name not in positions]:
        raise InputError(f"{corrections.name} corrects {strangers[0]!r}, which is not in {sheet.name}.")
    weak, strong = (sheet.flags(tier.column) for tier in tiers)
    for flags, tier in zip((weak, strong), tiers, strict=True):
        flags[[positions[name] for name in named]] = corrections.flags(tier.column)
    return Cells.of(weak, strong)
