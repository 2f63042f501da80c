"""shortrein lab oracle"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from shortrein.cli.lab.output import HtmlFile, present
from shortrein.cli.options import AsJson
from shortrein.core.errors import InputError
from shortrein.lab.oracle.analysis import Tier, analyse
from shortrein.lab.sheet import Sheet


def oracle(
    file: Path,
    /,
    *,
    weak: str = "weak",
    strong: str = "strong",
    via: Annotated[tuple[str, ...], Parameter(negative="")] = (),
    cost_weak: float | None = None,
    cost_strong: float | None = None,
    cost_via: Annotated[tuple[float, ...], Parameter(negative="")] = (),
    cost_gate: float = 0,
    escalated: str | None = None,
    corrections: Path | None = None,
    json: AsJson = False,
    html: HtmlFile = None,
) -> int:
    """Tell whether a cascade can pay, from paired outcomes.

    Parameters
    ----------
    file
        A row for each item, with true or false for whether each tier was right.
    weak
        The weak tier's column.
    strong
        The strong tier's column.
    via
        The column of a tier between them. Repeat it for more.
    cost_weak
        The cost of one item on the weak tier, in any unit.
    cost_strong
        The same for the strong tier.
    cost_via
        The same for each --via tier.
    cost_gate
        The cost of deciding whether to escalate one item.
    escalated
        The column that says whether a gate escalated the item. Default: `escalated`, if there is one.
    corrections
        Rescored items: `id` (or the row's number) and both tiers' columns.
    """
    if cost_via and len(cost_via) != len(via):
        raise InputError("Give one --cost-via for each --via.")
    between = [Tier(column, cost_via[at] if cost_via else None) for at, column in enumerate(via)]
    tiers = [Tier(weak, cost_weak), *between, Tier(strong, cost_strong)]
    fixes = Sheet.read(corrections, "id", weak, strong) if corrections else None
    return present(analyse(Sheet.read(file, weak, strong), tiers, cost_gate, escalated, fixes), json, html)
