"""The gate's report."""

from collections import Counter

from markupsafe import Markup

from shortrein.lab import charts
from shortrein.lab.evaluation.report import Tally
from shortrein.lab.gate.checks import Line
from shortrein.lab.page import Page, Report, Table, counted

_NEXT = {
    "category": "Run `shortrein lab eval` to see which part is at fault.",
    "tool pair": "Run `shortrein lab tools`.",
    "catalogue": "Run `shortrein lab tools`.",
    "reach": "Run `shortrein lab reach`.",
    "cases": "Put them back.",
}


class GateReport(Report):
    bundle: str
    changed: list[str]
    """The parts of the bundle that differ from the baseline's."""
    lines: list[Line]
    tally: Tally | None = None
    accepted: bool = False

    def page(self) -> Page:
        failed = [line for line in self.lines if not line.passed]
        rows = [
            ["ok" if line.passed else "FAIL", line.area, line.name, line.found]
            for line in sorted(self.lines, key=lambda line: line.passed)
        ]
        notes = [f"Changed since the baseline: {', '.join(self.changed)}."] if self.changed else []
        if self.tally:
            notes.append(f"Automated: {self.tally.automated or 'withheld'}. Wrong: {self.tally.wrong}.")
        return Page(
            f"Gate for bundle {self.bundle[:12]}",
            *self._advice(failed),
            passed=self.accepted or not failed,
            tables=[Table("Checks", ["", "Area", "Name", "Found"], rows)],
            charts=[self._chart()],
            notes=notes,
        )

    def _chart(self) -> Markup:
        areas = list(dict.fromkeys(line.area for line in self.lines))
        counts = Counter((line.area, line.passed) for line in self.lines)
        passed, failed = ([counts[area, result] for area in areas] for result in (True, False))
        return charts.stacked_bars("Checks by area", areas, {"passed": passed, "failed": failed})

    def _advice(self, failed: list[Line]) -> tuple[str, str]:
        if self.accepted:
            despite = f", despite {counted(len(failed), 'failed check')}" if failed else ""
            return f"This is the baseline now{despite}.", "Commit the baseline, and run the gate in CI."
        if not failed:
            keep = "Store it as the baseline with --accept." if self.changed else "Nothing to do."
            return "Nothing is worse than in the baseline.", keep
        first = failed[0]
        if first.area == "bundle":
            return "The bundle has changed since the gate last passed.", "Run `shortrein lab gate --accept`."
        verdict = (
            f"{len(failed)} of {len(self.lines)} checks fail, first {first.area} {first.name}: {first.found}"
        )
        return f"{verdict.rstrip('.')}.", f"{_NEXT[first.area]} If the loss is meant, use --accept --force."
