"""Who is at the terminal, for the audit log, and the database that they work on."""

import getpass
from contextlib import closing
from pathlib import Path

from shortrein.desk.config import Config
from shortrein.store.database import Database


def terminal_user() -> str:
    try:
        return f"{getpass.getuser()} (terminal)"
    except (KeyError, OSError):
        return "terminal"


def database_of(desk: Path | None) -> closing[Database]:
    """The desk's database, without loading the desk."""
    return closing(Database.open(Config.find(desk).database_url))
