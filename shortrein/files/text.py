"""Text, in the encodings that people really save it in."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TextIO, cast

from shortrein.core.errors import InputError

_SAMPLE_BYTES = 256 * 1024
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_WESTERN = "shortrein-cp1252"
_IN_USE = [
    *("utf_16_le", "utf_16_be", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("koi8_r", "cp874", "cp932", "euc_jp", "gb18030", "cp949", "cp950"),
]
_WORD_OF_HIGH_BYTES = re.compile(rb"[\x80-\xff]{4}")


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WESTERN, _as_cp1252)


def read_text(path: Path) -> str:
    with open_bytes(path) as file:
        return decode(file.read())


def decode(data: bytes, declared: str | None = None) -> str:
    """Never fails: a declared encoding that is unknown or does not fit is passed over."""
    if declared and not _overruled(declared, data):
        with suppress(LookupError, ValueError):
            return data.decode(declared)
    return data.decode(*_codec(data[:_SAMPLE_BYTES]))


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A name that ends in .gz is unpacked as it is read."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast("IO[bytes]", file)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A stream in which every kind of line end reads as a line feed."""
    with open_bytes(path) as file:
        encoding, errors = _codec(file.read(_SAMPLE_BYTES))
        file.seek(0)
        with io.TextIOWrapper(file, encoding, errors) as text:
            yield text


def _overruled(declared: str, data: bytes) -> bool:
    """Mail programs put a Western label on UTF-8 and on cp1252 alike."""
    western = ("us-ascii", "ascii", "iso-8859-1", "latin1", "latin-1", "windows-1252")
    return declared.lower() in western and not data.isascii()


def _codec(sample: bytes) -> tuple[str, str]:
    """The encoding, and the handler for bytes that do not fit it."""
    for mark, encoding in _MARKS.items():
        if sample.startswith(mark):
            return encoding, _WESTERN if mark == codecs.BOM_UTF8 else "replace"
    # Detection is only trusted with other scripts and wide encodings: it reads a lone £ as Ł.
    wide = sample.count(0) * 8 > len(sample)
    if wide or _has_foreign_words(sample):
        from charset_normalizer import from_bytes

        whole_lines = sample if wide else sample.rpartition(b"\n")[0] or sample
        if guess := from_bytes(whole_lines, cp_isolation=_IN_USE).best():
            return guess.encoding, "replace"
    return "utf-8", _WESTERN


def _has_foreign_words(sample: bytes) -> bool:
    if not _WORD_OF_HIGH_BYTES.search(sample):
        return False
    text = sample.decode("utf-8", "replace")
    unreadable = text.count("\ufffd")
    return unreadable >= 3 and unreadable * 2 > len(text) - len(text.encode("ascii", "ignore"))
