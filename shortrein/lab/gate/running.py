"""Running the gate."""

from collections.abc import Collection

import anyio

from shortrein.desk.loader import LoadedDesk
from shortrein.lab.cases import cases_file, desk_cases
from shortrein.lab.evaluation.scoring import evaluate
from shortrein.lab.gate.baseline import Baseline, Measured, baseline_file, changed_parts, read_baseline
from shortrein.lab.gate.checks import CHECKS, Line, by_category
from shortrein.lab.gate.report import GateReport
from shortrein.lab.settings import LabSettings
from shortrein.lab.tools.audit import audit_tools, desk_requests
from shortrein.lab.tools.catalog import catalog_of
from shortrein.lab.tools.selection import local_chooser, select_afresh


async def gate(loaded: LoadedDesk, accept: bool = False, force: bool = False) -> GateReport:
    """With `accept`, a pass becomes the baseline; with `force` too, so does a failure."""
    path, settings = baseline_file(loaded.config), loaded.config.section("lab", LabSettings)
    stored = None if accept and not path.exists() else read_baseline(loaded.config)
    now = await _measure(loaded, stored.tools if stored else None)
    baseline = stored or now.as_baseline()
    lines = [line for check in CHECKS for line in check(baseline, now, settings.tolerance)]
    accepted = accept and (force or all(line.passed for line in lines))
    if accepted:
        now.as_baseline().write(path)
    return _report(loaded, baseline, lines).model_copy(
        update={"accepted": accepted, "tally": now.evaluation.overall}
    )


def check_bundle(loaded: LoadedDesk) -> GateReport:
    """Whether this very bundle is the one that was last accepted. It runs no ticket."""
    baseline = read_baseline(loaded.config)
    same = baseline.bundle == loaded.bundle.hash
    found = "it is the baseline's" if same else "it has not been through the gate"
    return _report(
        loaded, baseline, [Line(area="bundle", name=loaded.bundle.hash[:12], passed=same, found=found)]
    )


def objection_to(candidate: LoadedDesk, current: LoadedDesk) -> str | None:
    """Why a retrained desk may not replace the current one; None if it may, or if no tickets are labelled."""
    if not cases_file(current.config).exists():
        return None
    before, after = anyio.run(_measure, current, None), anyio.run(_measure, candidate, None)
    tolerance = current.config.section("lab", LabSettings).tolerance
    failed = [line for line in by_category(before.as_baseline(), after, tolerance) if not line.passed]
    return " ".join(f"The gate fails for {line.name}: {line.found}." for line in failed) or None


async def _measure(loaded: LoadedDesk, earlier_tools: Collection[str] | None) -> Measured:
    evaluation = await evaluate(loaded, desk_cases(loaded.config))
    catalog, chooser = catalog_of(loaded.desk), local_chooser(loaded.selector)
    selections = await select_afresh(desk_requests(loaded), catalog, chooser)
    new = [entry.name for entry in catalog if earlier_tools is not None and entry.name not in earlier_tools]
    tools = await audit_tools(catalog, selections, chooser, loaded.config.section("lab", LabSettings), new)
    return Measured(loaded, evaluation, selections, tools)


def _report(loaded: LoadedDesk, baseline: Baseline, lines: list[Line]) -> GateReport:
    return GateReport(bundle=loaded.bundle.hash, changed=changed_parts(baseline, loaded), lines=lines)
