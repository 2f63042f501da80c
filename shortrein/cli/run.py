"""shortrein run: each outcome, progress, and a summary"""

import shutil
import sys
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from json import dumps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, TextIO

import anyio
from cyclopts import Parameter
from sqlalchemy import URL

from shortrein.channels.exports import Exports, files_in
from shortrein.channels.setup import channel_settings
from shortrein.cli.options import AsJson, DeskFolder, Flag
from shortrein.cli.output import notice, print_json, show_outcome
from shortrein.cli.run_report import report_html
from shortrein.core.errors import InputError
from shortrein.desk.config import Config
from shortrein.files.grid import BadRow
from shortrein.files.rows import write_row
from shortrein.runtime.importing import Imported, import_tickets
from shortrein.runtime.processes import head_start, spread
from shortrein.runtime.service import Service

# What `run` shows: each outcome, progress, and a summary.


HEADINGS = (
    *("external_id", "from", "subject", "body", "status", "category", "confidence"),
    *("reason", "reply", "actions", "sources", "id", "place"),
)
_NAMED_SHARERS = 5
_BYTES_A_TICKET = 100


class Report:
    def __init__(self, *, json: bool, table: TextIO | None, has_page: bool) -> None:
        self.refused = 0
        self.ids: list[str] = []
        self._json, self._table, self._has_page = json, table, has_page
        self._statuses: Counter[str] = Counter()
        self._repeats = self._sharers = 0
        self._started = self._shown = time.monotonic()
        # A counter that rewrites its line, unless outcomes or a log share the screen.
        self._in_place = sys.stderr.isatty() and not (
            sys.stdout.isatty() and (json or not (table or has_page))
        )
        if table:
            write_row(table, HEADINGS)

    def add(self, result: Imported | BadRow) -> None:
        if isinstance(result, BadRow):
            self.refused += 1
            self._say(f"Refused {result}")
            return
        self._count(result)
        if self._has_page:
            self.ids.append(result.outcome.id)
        if self._table:
            write_row(self._table, _cells(result))
        if self._json:
            print_json(result.outcome.model_dump(mode="json"))
        elif not (self._table or self._has_page):
            show_outcome(result.outcome, result.submission.body)
        self._progress()

    def finish(self) -> None:
        total = self._statuses.total()
        counts = [
            f"{count:,} {status} ({count / total:.0%})" for status, count in self._statuses.most_common()
        ]
        seconds = time.monotonic() - self._started
        self._say(
            f"{_some(total, 'ticket')} in {seconds:.1f} s: {', '.join(counts)}." if total else "No tickets."
        )
        if self._repeats:
            notice(f"{self._repeats:,} of them had been read before, and kept the same outcome.")
        if self._sharers:
            notice(f"{self._sharers:,} of them had the id of a different ticket. All were kept.")
        if self.refused:
            notice(f"{_some(self.refused, 'row')} refused; see above.")

    def _count(self, result: Imported) -> None:
        self._statuses[result.outcome.status] += 1
        self._repeats += result.repeat
        self._sharers += result.shares_its_id
        if result.shares_its_id and self._sharers <= _NAMED_SHARERS:
            name = result.submission.external_id
            self._say(
                f"{result.place}: a different ticket has the id {name}. This one is {result.outcome.id}."
            )

    def _progress(self) -> None:
        now = time.monotonic()
        if now - self._shown < (0.2 if self._in_place else 10):
            return
        self._shown, total = now, self._statuses.total()
        line = f"{_some(total, 'ticket')} so far, {total / (now - self._started):,.0f} a second"
        print(line, end="\x1b[K\r" if self._in_place else "\n", file=sys.stderr, flush=True)

    def _say(self, message: str) -> None:
        if self._in_place:
            print(end="\x1b[K", file=sys.stderr)
        notice(message)


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _cells(result: Imported) -> list[object]:
    sent, outcome = result.submission, result.outcome
    actions = outcome.model_dump(mode="json", include={"actions"})["actions"]
    return [
        *(sent.external_id, sent.sender, sent.subject, sent.body),
        *(outcome.status, outcome.category, outcome.confidence, outcome.reason, outcome.reply),
        dumps(actions, ensure_ascii=False) if actions else "",
        "; ".join(dict.fromkeys(cited.source for cited in outcome.citations)),
        *(outcome.id, result.place),
    ]


def run(
    *files: Annotated[Path, Parameter(allow_leading_hyphen=True)],
    csv: Path | None = None,
    html: Path | None = None,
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
    html
        Write a report to this file, as one page: what was settled, every reply, and what to add first.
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
        _check_output("--csv", csv, paths)
        _check_output("--html", html, paths)
        if csv and html and csv.resolve() == html.resolve():
            raise InputError("Give --csv and --html a file each.")
        entries = exports.read(paths)
        throwaway = URL.create("sqlite", database=str(scratch / "trial.db")) if trial else None
        likely_tickets = sum(path.stat().st_size for path in paths) // _BYTES_A_TICKET
        last = stack.enter_context(ExitStack())
        extras = stack.enter_context(head_start(config, throwaway, likely_tickets))
        service = Service.open(config, throwaway)
        last.callback(service.database.close)  # only the last to close folds SQLite's log into its file
        # Excel needs the byte-order mark to read UTF-8.
        table = (
            stack.enter_context(csv.open("w", encoding="utf-8-sig", errors="replace", newline=""))
            if csv
            else None
        )
        page = stack.enter_context(html.open("w", encoding="utf-8")) if html else None
        report = Report(json=json, table=table, has_page=bool(page))
        anyio.run(import_tickets, service, entries, report.add, partial(spread, ready=extras))
        if page:
            page.write(report_html(service, report.ids, trial=trial, refused=report.refused))
    report.finish()
    if html:
        notice(f"The report is in {html}.")
    if trial:
        notice("This was a trial: nothing was sent, carried out or kept.")
    return 1 if report.refused else 0


def _check_output(option: str, file: Path | None, inputs: list[Path]) -> None:
    if file and file.exists() and any(path.exists() and path.samefile(file) for path in inputs):
        raise InputError(f"{file} is also one of the files to read. Write the results elsewhere.")
    if file and (file.is_dir() or not file.parent.is_dir()):
        raise InputError(f"Cannot write {file}. Give {option} the name of a file in a folder that exists.")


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
