"""shortrein lab"""

from cyclopts import App

app = App(name="lab", help="Find which part of a desk is at fault, and whether a change helps.")

COMMANDS = {
    "eval": ("evaluate:evaluate", "Run labelled tickets, and name the part at fault for each failure."),
    "replay": ("replay:replay", "Show what a changed desk would have done on past tickets."),
    "gate": ("gate:gate", "Pass or fail a change against the stored baseline."),
    "reach": ("reach:reach", "Check that the tools can supply what right answers need."),
    "tools": ("tools:tools", "Lint descriptions, and find which tools are mistaken for which."),
    "oracle": ("oracle:oracle", "Tell whether a cascade can pay, from paired outcomes."),
    "leakage": ("leakage:leakage", "Audit a learned router: has it learned difficulty, or only the group?"),
    "promote": ("promote:app", "Take a learned escalation rule through shadow to active, or back."),
    "stages": ("stages:app", "Compare a static route with adaptive stage selection."),
}
for position, (name, (target, summary)) in enumerate(COMMANDS.items()):
    app.command(f"shortrein.cli.lab.{target}", name=name, help=summary, sort_key=position)
