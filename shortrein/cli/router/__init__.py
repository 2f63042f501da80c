"""shortrein router"""

from cyclopts import App

app = App(name="router", help="Train a router, try it, and find the categories that it lacks.")

COMMANDS = {
    "train": "Train a router that keeps to an error budget, and report on it.",
    "classify": "Give each text in a file a label, or unknown.",
    "suggest": "Group unknown tickets into suggested categories.",
}
for position, (name, summary) in enumerate(COMMANDS.items()):
    app.command(f"shortrein.cli.router.{name}:{name}", name=name, help=summary, sort_key=position)
