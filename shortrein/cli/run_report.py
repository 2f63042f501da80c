"""What `run` shows: each outcome, progress, and a summary."""

import sys
import time
from collections import Counter
from json import dumps
from typing import TextIO

from shortrein.cli.output import notice, print_json, show_outcome
from shortrein.files.csv_out import write_row
from shortrein.files.row import BadRow
from shortrein.runtime.importing import Imported

HEADINGS = (
    *("external_id", "from", "subject", "body", "status", "category", "confidence"),
    *("reason", "reply", "actions", "sources", "id", "place"),
)
_NAMED_SHARERS = 5


class Report:
    def __init__(self, *, json: bool, table: TextIO | None) -> None:
        self.refused = 0
        self._json, self._table = json, table
        self._statuses: Counter[str] = Counter()
        self._repeats = self._sharers = 0
        self._started = self._shown = time.monotonic()
        # A counter that rewrites its line, unless outcomes or a log share the screen.
        self._in_place = sys.stderr.isatty() and not (sys.stdout.isatty() and (json or not table))
        if table:
            write_row(table, HEADINGS)

    def add(self, result: Imported | BadRow) -> None:
        if isinstance(result, BadRow):
            self.refused += 1
            self._say(f"Refused {result}")
            return
        self._count(result)
        if self._table:
            write_row(self._table, _cells(result))
        if self._json:
            print_json(result.outcome.model_dump(mode="json"))
        elif not self._table:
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
