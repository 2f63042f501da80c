"""Messages from .eml and mbox files, one in memory at a time."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from shortrein.files.mail import MAX_MESSAGE_BYTES
from shortrein.files.row import BadRow
from shortrein.files.rows import suffix_of
from shortrein.files.text import open_bytes

MAIL_SUFFIXES = (".eml", ".mbox", ".mbx")
_TOO_LARGE = "the message is over 25 MiB, the limit; save it without its attachments"
_SEPARATOR = re.compile(rb"From (\S+ .*\d:\d\d|-? ?\r?$)")
_FULL_SEPARATOR = re.compile(rb"From \S+ +\w{3} \w{3} +\d+ \d\d:\d\d:\d\d")
"""It needs no blank line before it. Joined files have none."""
_FIRST_HEADER = re.compile(
    rb"(from|to|date|subject|received|return-path|delivered-to|message-id|mime-version|x-[\w-]+):", re.I
)


def holds_mail(path: Path) -> bool:
    """By its name; or, where that says nothing, by its first line."""
    if suffix_of(path) in MAIL_SUFFIXES:
        return True
    with open_bytes(path) as file:
        start = _first_line(file)
    named = suffix_of(path) in (".csv", ".tsv", ".tab")
    return not named and bool(_SEPARATOR.match(start) or _FIRST_HEADER.match(start))


def read_messages(path: Path) -> Iterator[tuple[str, bytes] | BadRow]:
    """Each message with its place."""
    with open_bytes(path) as file:
        if suffix_of(path) != ".eml" and _SEPARATOR.match(_first_line(file)):
            yield from _split(path.name, iter(partial(file.readline, 1024 * 1024), b""))
            return
        file.seek(0)
        raw = file.read(MAX_MESSAGE_BYTES + 1)
    if raw.strip():
        yield _checked(path.name, raw)


def _first_line(file: IO[bytes]) -> bytes:
    """Past a byte-order mark and blank lines."""
    lines = (line.removeprefix(BOM_UTF8) for line in iter(partial(file.readline, 1000), b""))
    return next((line for line in lines if line.strip()), b"")


def _split(name: str, lines: Iterator[bytes]) -> Iterator[tuple[str, bytes] | BadRow]:
    message, number, after_blank = bytearray(), 1, False
    for line in lines:
        if (_SEPARATOR if after_blank else _FULL_SEPARATOR).match(line):
            yield _checked(f"{name} message {number}", bytes(message))
            message, number = bytearray(), number + 1
        elif len(message) <= MAX_MESSAGE_BYTES:
            is_escaped = line.startswith(b">") and line.lstrip(b">").startswith(b"From ")
            message += line[1:] if is_escaped else line
        after_blank = not line.strip()
    yield _checked(f"{name} message {number}", bytes(message))


def _checked(place: str, raw: bytes) -> tuple[str, bytes] | BadRow:
    return BadRow(place, _TOO_LARGE) if len(raw) > MAX_MESSAGE_BYTES else (place, raw)
