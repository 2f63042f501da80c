"""shortrein lab"""

from cyclopts import App

app = App(name="lab", help="Find which part of a desk is at fault, and whether a change helps.")

COMMANDS = {
    "oracle": ("oracle:oracle", "Tell whether a cascade can pay, from paired outcomes."),
    "leakage": ("leakage:leakage", "Audit a learned router: has it learned difficulty, or only the group?"),
    "stages": ("stages:app", "Compare a static route with adaptive stage selection."),
}
for position, (name, (target, summary)) in enumerate(COMMANDS.items()):
    app.command(f"shortrein.cli.lab.{target}", name=name, help=summary, sort_key=position)
