"""shortrein keys"""

from cyclopts import App

from shortrein.cli.options import DeskFolder
from shortrein.cli.person import terminal_user
from shortrein.desk.config import Config
from shortrein.store import keys
from shortrein.store.database import Database

app = App(name="keys", help="Manage API keys.")


@app.command
def add(name: str, /, *, role: keys.Role, desk: DeskFolder = None) -> None:
    """Print a new API key. Only its hash is kept, so it cannot be shown again."""
    with Database.open(Config.find(desk).database_url).writing() as connection:
        key = keys.add(connection, name, role, by=terminal_user())
    print(key)
