"""The ceiling for each kind of ticket."""

from collections.abc import Sequence

import anyio

from shortrein.core.classification import UNKNOWN
from shortrein.core.rates import Rate
from shortrein.desk.loader import LoadedDesk
from shortrein.lab.cases import Fact, LabelledTicket
from shortrein.lab.reach.crossing import crossings
from shortrein.lab.reach.dynamic import obstacle
from shortrein.lab.reach.report import KindReach, Need, ReachReport
from shortrein.lab.reach.static import Schemas
from shortrein.lab.runs import Run, dry_runs
from shortrein.lab.settings import LabSettings
from shortrein.lab.tools.catalog import Catalog, catalog_of


async def reach(loaded: LoadedDesk, cases: Sequence[LabelledTicket], runs: Sequence[Run]) -> ReachReport:
    """`runs` are the cases' own. A misrouted ticket is run again in its right category."""
    settings, schemas = loaded.config.section("lab", LabSettings), Schemas(catalog_of(loaded.desk))
    by_id = {case.id: run for case, run in zip(cases, runs, strict=True)}
    rerouted = [
        case.ticket.model_copy(update={"rerouted_to": case.expect.category})
        for case in cases
        if case.expect.facts and case.expect.category not in (None, UNKNOWN, by_id[case.id].outcome.category)
    ]
    by_id |= {run.outcome.id: run for run in await dry_runs(loaded, rerouted)}
    needs = [_need(case, fact, schemas, by_id[case.id]) for case in cases for fact in case.expect.facts]
    return ReachReport(
        pass_mark=settings.pass_mark,
        kinds=_by_kind(needs),
        missing=[need for need in needs if need.obstacle],
        crossings=await anyio.to_thread.run_sync(crossings, list(by_id.values()), settings.shared),
    )


async def run_and_reach(loaded: LoadedDesk, cases: Sequence[LabelledTicket]) -> ReachReport:
    return await reach(loaded, cases, await dry_runs(loaded, [case.ticket for case in cases]))


def static_reach(catalog: Catalog, cases: Sequence[LabelledTicket], pass_mark: float) -> ReachReport:
    """From the schemas alone, for tools that cannot be run here."""
    schemas = Schemas(catalog)
    needs = [_need(case, fact, schemas) for case in cases for fact in case.expect.facts if fact.field]
    kinds = {name: kind.model_copy(update={"obtained": None}) for name, kind in _by_kind(needs).items()}
    missing = [need for need in needs if need.obstacle]
    return ReachReport(pass_mark=pass_mark, kinds=kinds, missing=missing, crossings=[])


def _need(case: LabelledTicket, fact: Fact, schemas: Schemas, run: Run | None = None) -> Need:
    static = schemas.obstacle(fact.field, case.expect.given) if fact.field else None
    found = obstacle(fact, case, run, schemas) if run else static
    return Need(ticket=case.id, kind=case.kind, fact=fact, in_schemas=static is None, obstacle=found)


def _by_kind(needs: Sequence[Need]) -> dict[str, KindReach]:
    kinds = {}
    for kind in sorted({need.kind for need in needs}):
        own = [need for need in needs if need.kind == kind]
        # A plan that asks for a field on other tickets of the kind misread this one: that is routing's fault.
        asked_for = {need.fact.field for need in own if need.obstacle not in ("not_planned", "not_asked")}
        tested = [
            need
            for need in own
            if need.obstacle != "not_planned"
            and not (need.obstacle == "not_asked" and need.fact.field in asked_for)
        ]
        kinds[kind] = KindReach(
            static=Rate.of(need.in_schemas for need in own),
            obtained=Rate.of(not need.obstacle for need in own),
            ceiling=Rate.of(not need.obstacle for need in tested),
        )
    return kinds
