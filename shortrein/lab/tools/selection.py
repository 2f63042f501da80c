"""Labelled requests, and the tool that a chooser picks for each."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from shortrein.core.errors import InputError
from shortrein.core.frozen import Frozen
from shortrein.lab.progress import gathered
from shortrein.lab.sheet import Sheet
from shortrein.lab.tools.catalog import Catalog
from shortrein.models.cascade import Cascade
from shortrein.models.choosing import choose_tool
from shortrein.tools.selector import Selector

NO_TOOL = "none"

Chooser = Callable[[str, Catalog], Awaitable[str]]


class Selection(Frozen):
    request: str
    right: str
    chosen: str | None = None
    """None until a chooser has been asked."""

    @property
    def is_right(self) -> bool:
        return self.chosen == self.right


def local_chooser(selector: Selector) -> Chooser:
    async def choose(request: str, catalog: Catalog) -> str:
        ranked = selector.rank(request, [entry.description for entry in catalog])
        return catalog[ranked[0]].name if ranked else NO_TOOL

    return choose


def model_chooser(tier: Cascade) -> Chooser:
    async def choose(request: str, catalog: Catalog) -> str:
        offered = [(entry.name, entry.description) for entry in catalog]
        return await choose_tool(tier, request, offered) or NO_TOOL

    return choose


def read_selections(path: Path, catalog: Catalog) -> list[Selection]:
    """Columns `request` and `tool`. With a `chosen` column, it is a log of choices already made."""
    sheet, known = Sheet.read(path, "request", "tool"), {NO_TOOL, *(entry.name for entry in catalog)}
    requests, rights = sheet.labels("request"), sheet.labels("tool")
    for row, right in zip(sheet.rows, rights, strict=True):
        if right not in known:
            raise InputError(f"{row.place}: there is no tool {right!r}. Name one, or write {NO_TOOL}.")
    logged = sheet.texts("chosen") if sheet.first_of("chosen") else [""] * len(rights)
    return [
        Selection(request=request, right=right, chosen=chosen or None)
        for request, right, chosen in zip(requests, rights, logged, strict=True)
    ]


async def select(selections: Sequence[Selection], catalog: Catalog, chooser: Chooser) -> list[Selection]:
    """Fill in the choices that are missing."""

    async def chosen(selection: Selection) -> Selection:
        name = selection.chosen or await chooser(selection.request, catalog)
        return selection.model_copy(update={"chosen": name})

    return await gathered(selections, chosen, "Choosing tools")


async def select_afresh(
    selections: Sequence[Selection], catalog: Catalog, chooser: Chooser
) -> list[Selection]:
    return await select([Selection(request=s.request, right=s.right) for s in selections], catalog, chooser)
