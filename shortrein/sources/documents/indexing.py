"""From files to passages with their vectors. Only a changed file is read, and only changed text encoded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from shortrein.core.hashing import digest, digest_bytes
from shortrein.models.encoder import Encoder
from shortrein.sources.documents.cache import Cache
from shortrein.sources.documents.passage import Passage
from shortrein.sources.documents.quoting import quotable
from shortrein.sources.documents.reading import read_outline
from shortrein.sources.documents.splitting import Piece, split
from shortrein.sources.documents.standing import Standing, standing_of
from shortrein.sources.documents.words import words_of

METHOD = 1
"""Raise this when reading, splitting or encoding changes, so that caches are not reused."""

_READ = TypeAdapter(tuple[Standing, list[Piece]])


@dataclass(frozen=True, slots=True)
class Indexed:
    document: str
    standing: Standing
    piece: Piece
    packed: bytes
    """A vector for the whole, then one for each quotable part, at a byte a dimension."""

    @property
    def words(self) -> list[str]:
        return words_of(_titled(self.piece))

    def vectors(self, width: int) -> NDArray[np.float32]:
        rows = np.frombuffer(self.packed, np.int8).reshape(-1, width).astype(np.float32)
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))

    def passage(self, quote: str = "") -> Passage:
        section = self.piece.headings[-1] if self.piece.headings else ""
        return Passage(
            document=self.document, section=section, text=self.piece.text, quote=quote, **dict(self.standing)
        )


def index_files(files: Mapping[str, Path], encoder: Encoder | None, cache: Cache) -> Iterator[Indexed]:
    """Whatever is under a folder named `internal` is internal."""
    for name, file in files.items():
        key = digest([METHOD, file.suffix.lower(), digest_bytes(file.read_bytes())])
        standing, pieces = _READ.validate_json(cache.get(key, partial(_read, file)))
        if "internal" in name.lower().split("/")[:-1]:
            standing = standing.model_copy(update={"internal": True})
        for piece in pieces:
            packed = b""
            if encoder:
                key = digest_bytes(f"{METHOD} {encoder.digest} {_titled(piece)}".encode())
                packed = cache.get(key, partial(_encode, encoder, piece))
            yield Indexed(name, standing, piece, packed)


def _read(file: Path) -> bytes:
    outline = read_outline(file)
    return _READ.dump_json((standing_of(file, outline), list(split(outline.blocks))))


def _titled(piece: Piece) -> str:
    return "".join(f"{heading.rstrip('.')}. " for heading in piece.headings[-2:]) + piece.text


def _encode(encoder: Encoder, piece: Piece) -> bytes:
    rows = np.stack([encoder.encode(text) for text in (_titled(piece), *quotable(piece.text))])
    return bytes(np.round(rows * 127 / np.abs(rows).max(axis=1, keepdims=True)).astype(np.int8).tobytes())
