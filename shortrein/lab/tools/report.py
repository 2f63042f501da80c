"""The report on a catalogue."""

from markupsafe import Markup

from shortrein.core.rates import Rate
from shortrein.lab import charts
from shortrein.lab.page import Check, Page, Report, Table, checklist, counted
from shortrein.lab.svg import percent
from shortrein.lab.tools.lint import Finding
from shortrein.lab.tools.misroutes import Pair, ToolScore

CHARTED = 12

_REMEDIES = {
    "description": "Sharpen the descriptions of {right} and {chosen}. "
    "If that fails, merge them; last, route in code.",
    "missing_signal": "These requests do not say that they need {right}, so rewording will not help. "
    "Merge it with {chosen}, or look the difference up first and route in code.",
    "cluster": "Requests for {right} go to several tools, so these are cut wrongly. Merge them, or cut anew.",
    "unclear": "Label more requests for {right}: there is too little here to tell why they go to {chosen}.",
}


class ToolsReport(Report):
    tools: list[str]
    tokens: int
    lint: list[Finding]
    accuracy: Rate
    by_tool: list[ToolScore]
    pairs: list[Pair]
    new: dict[str, list[Check]]

    @property
    def problems(self) -> list[str]:
        """What fails the audit. It holds no request's text."""
        unmet = [(name, check) for name, checks in self.new.items() for check in checks if not check.met]
        return [f"{finding.tool}: {finding.problem}" for finding in self.lint if finding.fails] + [
            f"{name} is new. {check.need}: {check.found}" for name, check in unmet
        ]

    def page(self) -> Page:
        misroutes = [
            [
                pair.right,
                pair.chosen,
                pair.misroutes,
                pair.recovered or "",
                pair.fault if pair.recovered else "",
            ]
            for pair in self.pairs
        ]
        scores = [[score.tool, score.accuracy, score.pattern or ""] for score in self.by_tool]
        examples = [[pair.right, pair.chosen, text] for pair in self.pairs for text in pair.examples]
        return Page(
            f"A catalogue of {counted(len(self.tools), 'tool')}, about {self.tokens:,} tokens",
            self._verdict(),
            self._next_step(),
            passed=not self.problems,
            tables=[
                Table("Lint", ["Tool", "Rule", "Problem"], [[f.tool, f.rule, f.problem] for f in self.lint]),
                Table("Accuracy on each tool's own requests", ["Tool", "Accuracy", "Misroutes"], scores),
                Table(
                    "Misroutes", ["Right", "Chosen", "Share", "Recovered with it hidden", "Fault"], misroutes
                ),
                Table("Misrouted requests", ["Right", "Chosen", "Request"], examples, detail=True),
                *(checklist(f"The new tool {name}", checks) for name, checks in self.new.items()),
            ],
            charts=self._charts(),
        )

    def _verdict(self) -> str:
        said = [
            f"{counted(len(self.problems), 'problem')} to fix." if self.problems else "The lint is clean."
        ]
        if self.accuracy.total:
            said.append(f"The right tool is chosen for {self.accuracy}.")
        if self.pairs:
            said.append(f"The commonest misroute is {self.pairs[0].right} to {self.pairs[0].chosen}.")
        return " ".join(said)

    def _next_step(self) -> str:
        if self.problems:
            return self.problems[0]
        if not self.accuracy.total:
            return "Give labelled requests (columns `request,tool`) with --requests, to measure misroutes."
        if not self.pairs:
            return "Nothing to fix. Keep labelling real requests."
        pair = next((pair for pair in self.pairs if pair.fault != "unclear"), self.pairs[0])
        spread = any(score.tool == pair.right and score.pattern == "cluster" for score in self.by_tool)
        remedy = "cluster" if spread and pair.fault != "description" else pair.fault
        return _REMEDIES[remedy].format(right=pair.right, chosen=pair.chosen)

    def _charts(self) -> list[Markup]:
        if not self.accuracy.total:
            return []
        worst = [charts.Point.of(score.tool, score.accuracy) for score in self.by_tool[:CHARTED]]
        commonest = [charts.Point(f"{p.right} → {p.chosen}", p.misroutes.count) for p in self.pairs[:CHARTED]]
        return [
            charts.bars(
                "Accuracy on own requests; the dashed line is overall", worst, percent, self.accuracy.value
            ),
            charts.bars("Commonest misroutes: right → chosen", commonest),
        ]
