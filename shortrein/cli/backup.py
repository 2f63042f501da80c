"""shortrein backup, and shortrein restore"""

from pathlib import Path

from shortrein.cli.options import DeskFolder
from shortrein.cli.output import notice
from shortrein.cli.person import database_of, terminal_user
from shortrein.core.errors import InputError
from shortrein.store import backup as backups


def backup(file: Path, /, *, desk: DeskFolder = None) -> None:
    """Copy the database to one new file. The desk may be running meanwhile."""
    with database_of(desk) as database:
        notice(f"Saved {backups.back_up(database, file)} tickets to {file}.")


def restore(file: Path, /, *, desk: DeskFolder = None) -> None:
    """Fill an empty database from a backup, and leave the desk paused."""
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    with database_of(desk) as database:
        count = backups.restore(database, file, terminal_user())
    notice(
        f"Restored {count} tickets. The desk is paused, because replies and actions sent since the backup "
        "would be sent again. Check those that are waiting, then run `shortrein resume`."
    )
