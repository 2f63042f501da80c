"""Taking in a changed file without undoing what actions have changed since the last import."""

from collections import defaultdict
from dataclasses import dataclass

from shortrein.sources.sql.table_files import Cells

Groups = dict[str | None, list[Cells]]


@dataclass(frozen=True)
class Merged:
    rows: list[Cells]
    conflicts: list[str]
    """Ids that the file and an action changed in different ways. The action's version is kept."""


def merge(before: list[Cells], held: list[Cells], incoming: list[Cells], by: str | None) -> Merged:
    """A three-way merge of the rows that share a value of `by`: an order, say, or its ledger."""
    if held == before:
        return Merged(incoming, [])
    base, ours, theirs = (_grouped(rows, by) for rows in (before, held, incoming))
    merged = Merged([], [])
    for key in dict.fromkeys([*theirs, *ours]):
        rows, clashed = _merge_group(base[key], ours[key], theirs[key])
        merged.rows.extend(rows)
        if clashed:
            merged.conflicts.append(key or "the table")
    return merged


def _merge_group(base: list[Cells], ours: list[Cells], theirs: list[Cells]) -> tuple[list[Cells], bool]:
    if ours == base:
        return theirs, False
    if theirs == base:
        return ours, False
    if not len(base) == len(ours) == len(theirs) == 1:
        has_caught_up = len(ours) <= len(theirs) and all(map(_agree, ours, theirs))
        return (theirs, False) if has_caught_up else (ours, True)
    acted = {name: cell for name, cell in ours[0].items() if name in theirs[0] and cell != base[0].get(name)}
    clashed = any(theirs[0][name] not in (cell, base[0].get(name)) for name, cell in acted.items())
    return [theirs[0] | acted], clashed


def _agree(ours: Cells, theirs: Cells) -> bool:
    """A cell that the file leaves empty, such as the date of a refund, is no disagreement."""
    return all(cell in (None, ours.get(name)) for name, cell in theirs.items())


def _grouped(rows: list[Cells], by: str | None) -> Groups:
    groups: Groups = defaultdict(list)
    for row in rows:
        groups[row.get(by or "")].append(row)
    return groups
