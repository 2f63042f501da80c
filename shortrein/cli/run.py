"""shortrein run"""

import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import anyio
from cyclopts import Parameter
from sqlalchemy import URL

from shortrein.channels.exports import Exports, files_in
from shortrein.channels.setup import channel_settings
from shortrein.cli.options import AsJson, DeskFolder, Flag
from shortrein.cli.output import notice
from shortrein.cli.run_report import Report
from shortrein.core.errors import InputError
from shortrein.desk.config import Config
from shortrein.runtime.importing import import_tickets
from shortrein.runtime.service import Service


def run(
    *files: Annotated[Path, Parameter(allow_leading_hyphen=True)],
    csv: Path | None = None,
    trial: Flag = False,
    column: Annotated[list[str] | None, Parameter(negative="")] = None,
    sheet: str | None = None,
    desk: DeskFolder = None,
    json: AsJson = False,
) -> int:
    """Process the tickets in files, and print their outcomes in the same order. No reply is sent.

    Parameters
    ----------
    files
        CSV, TSV, JSON, JSON Lines, xlsx, .eml or mbox files, folders of them, or - for standard input.
    csv
        Write the tickets and their outcomes to this file, as CSV.
    trial
        Keep nothing: use a throwaway database, so that no review is opened and no action can be approved.
    column
        FIELD=HEADING names the column for id, from, subject, body or in_reply_to. It may be repeated.
    sheet
        The sheet to read in a workbook.
    """
    if not files:
        raise InputError("Name at least one file of tickets, or - for standard input.")
    config = Config.find(desk)
    mail = channel_settings(config).mail
    exports = Exports(dict(map(_mapping, column or ())), sheet, mail.own_address if mail else None)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="shortrein-run-")))
        paths = [path for file in files for path in _paths(file, scratch)]
        if csv and csv.exists() and any(path.exists() and path.samefile(csv) for path in paths):
            raise InputError(f"{csv} is also one of the files to read. Write the results elsewhere.")
        if csv and (csv.is_dir() or not csv.parent.is_dir()):
            raise InputError(f"Cannot write {csv}. Give --csv the name of a file in a folder that exists.")
        entries = exports.read(paths)
        throwaway = URL.create("sqlite", database=str(scratch / "trial.db")) if trial else None
        service = Service.open(config, throwaway)
        stack.callback(service.database.close)
        # Excel needs the byte-order mark to read UTF-8.
        table = (
            stack.enter_context(csv.open("w", encoding="utf-8-sig", errors="replace", newline=""))
            if csv
            else None
        )
        report = Report(json=json, table=table)
        anyio.run(import_tickets, service, entries, report.add)
    report.finish()
    if trial:
        notice("This was a trial: nothing was sent, carried out or kept.")
    return 1 if report.refused else 0


def _mapping(argument: str) -> tuple[str, str]:
    field, _, heading = argument.partition("=")
    if not heading.strip():
        raise InputError(f"--column {argument} must be FIELD=HEADING, such as body=Description.")
    return field.strip().lower().replace("external_id", "id"), heading


def _paths(file: Path, scratch: Path) -> list[Path]:
    if str(file).startswith("--"):
        raise InputError(f"run has no option {file}. See `shortrein run --help`.")
    if file.is_dir():
        usable, others = files_in(file)
        if others:
            names = ", ".join(path.name for path in others[:5])
            notice(f"Passed over in {file}: {names}{f' and {len(others) - 5} more' if others[5:] else ''}.")
        return usable
    if str(file) != "-" and not file.is_fifo():
        return [file]
    # Finding a format and an encoding means reading the start twice, which a pipe does not allow.
    copy = scratch / ("stdin" if str(file) == "-" else f"pipe-{file.name}")
    with ExitStack() as stack:
        source = sys.stdin.buffer if str(file) == "-" else stack.enter_context(file.open("rb"))
        shutil.copyfileobj(source, stack.enter_context(copy.open("wb")))
    return [copy]
