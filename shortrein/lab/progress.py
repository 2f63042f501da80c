"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 5


def tracked(items: Sequence[T], doing: str) -> Iterator[T]:
    if sys.stderr.isatty():
        yield from track(items, doing, console=Console(stderr=True), transient=True)
        return
    last_line = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            print(f"{doing}: {done:,} of {len(items):,}", file=sys.stderr)
            last_line = time.monotonic()
        yield item
