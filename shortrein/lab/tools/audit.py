"""The whole audit of a catalogue."""

from collections.abc import Sequence

from shortrein.core.rates import Rate
from shortrein.desk.loader import LoadedDesk
from shortrein.lab.settings import LabSettings
from shortrein.lab.tools.admission import Admission
from shortrein.lab.tools.catalog import Catalog, catalog_of
from shortrein.lab.tools.lint import lint
from shortrein.lab.tools.misroutes import ABLATED_PAIRS, ablate, pairs_of, scores_of
from shortrein.lab.tools.report import ToolsReport
from shortrein.lab.tools.selection import Chooser, Selection, local_chooser, read_selections, select


async def audit_tools(
    catalog: Catalog,
    requests: Sequence[Selection],
    chooser: Chooser,
    settings: LabSettings,
    new: Sequence[str] = (),
) -> ToolsReport:
    selections = await select(requests, catalog, chooser)
    pairs = pairs_of(selections)
    ablated = [await ablate(pair, selections, catalog, chooser) for pair in pairs[:ABLATED_PAIRS]]
    return ToolsReport(
        tools=[entry.name for entry in catalog],
        tokens=sum(entry.tokens for entry in catalog),
        lint=lint(catalog, settings.token_cap),
        accuracy=Rate.of(selection.is_right for selection in selections),
        by_tool=scores_of(selections, pairs),
        pairs=ablated + pairs[ABLATED_PAIRS:],
        new={name: await Admission(name, catalog, selections, settings).checks(chooser) for name in new},
    )


def desk_requests(loaded: LoadedDesk) -> list[Selection]:
    path = loaded.config.path(loaded.config.section("lab", LabSettings).requests)
    return read_selections(path, catalog_of(loaded.desk)) if path.exists() else []


async def audit_desk(loaded: LoadedDesk, new: Sequence[str] = ()) -> ToolsReport:
    """With the local selector, on the desk's labelled requests if it has any."""
    settings, chooser = loaded.config.section("lab", LabSettings), local_chooser(loaded.selector)
    return await audit_tools(catalog_of(loaded.desk), desk_requests(loaded), chooser, settings, new)
