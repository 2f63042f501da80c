"""shortrein lab promote"""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from shortrein.cli.lab.output import HtmlFile, present
from shortrein.cli.options import AsJson, DeskFolder, Flag
from shortrein.cli.person import terminal_user
from shortrein.desk.config import Config
from shortrein.lab.promotion.graduation import Graduation

app = App(name="promote", help="Take a learned escalation rule through shadow to active, a step at a time.")


@app.default
def status(*, desk: DeskFolder = None, json: AsJson = False, html: HtmlFile = None) -> int:
    """Show the rule's stage, its record, and the next step."""
    return present(Graduation(Config.find(desk)).status(), json, html)


@app.command(sort_key=1)
def train(
    file: Path,
    /,
    *,
    feature: Annotated[tuple[str, ...], Parameter(negative="")] = ("text",),
    cap: float = 0.2,
    desk: DeskFolder = None,
    json: AsJson = False,
    html: HtmlFile = None,
) -> int:
    """Check that paired outcomes can support a rule, and fit one.

    Parameters
    ----------
    file
        Columns `group`, `weak`, `strong` and the features, as `lab oracle --run` writes them.
    feature
        What the rule may read. Repeat it for more.
    cap
        The largest share of answers that the rule may escalate.
    """
    return present(Graduation(Config.find(desk)).train(file, feature, cap), json, html)


@app.command(sort_key=2)
def audit(file: Path, /, *, desk: DeskFolder = None, json: AsJson = False, html: HtmlFile = None) -> int:
    """Put the rule through the leakage audit, on the file that it was trained on."""
    return present(Graduation(Config.find(desk)).audit(file), json, html)


@app.command(sort_key=3)
def shadow(
    file: Path | None = None, /, *, desk: DeskFolder = None, json: AsJson = False, html: HtmlFile = None
) -> int:
    """Begin the shadow; later, report its agreement and regret on recorded tickets, or on a file."""
    return present(Graduation(Config.find(desk)).shadow(file), json, html)


@app.command(sort_key=4)
def register(
    *, amend: Flag = False, desk: DeskFolder = None, json: AsJson = False, html: HtmlFile = None
) -> int:
    """Fix promotion.toml as the promotion and rollback rules.

    Parameters
    ----------
    amend
        Replace the registered rules. The original is still reported beside them.
    """
    return present(Graduation(Config.find(desk)).register(amend), json, html)


@app.command(sort_key=5)
def qualify(file: Path, /, *, desk: DeskFolder = None, json: AsJson = False, html: HtmlFile = None) -> int:
    """Judge the rule on new paired outcomes. If it passes, it is active."""
    return present(Graduation(Config.find(desk)).qualify(file), json, html)


@app.command(sort_key=6)
def rollback(*, desk: DeskFolder = None, json: AsJson = False, html: HtmlFile = None) -> int:
    """Demote the active rule, on every running desk that shares this database."""
    return present(Graduation(Config.find(desk)).roll_back(terminal_user()), json, html)
