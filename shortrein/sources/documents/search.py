"""A company's documents: searching them, and answering from them. "Nothing relevant" is a result."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import groupby
from pathlib import Path

from pydantic import JsonValue

from shortrein.core.values import digest_bytes
from shortrein.routing.encoder import Encoder
from shortrein.sources.documents.answering import Answerer
from shortrein.sources.documents.index import Hit, Index, Query
from shortrein.sources.documents.indexing import METHOD, Cache, Indexed, find_documents, index_files
from shortrein.sources.documents.passages import Passage
from shortrein.tools.tool import Source


class Documents(Source):
    """A folder of documents, from `Kit.documents`."""

    def __init__(
        self, path: Path, encoder: Encoder | None, *, internal: Path | None = None, cache: Path | None = None
    ) -> None:
        """`path` and `internal` are each a document or a folder. `cache` is a file kept between starts."""
        self._encoder = encoder
        entries = _read(path, internal, encoder, Cache(cache))
        self._digests = _digests(entries)
        width = len(encoder.encode("")) if encoder else 0
        corpora = {staff: [e for e in entries if e.metadata.internal is staff] for staff in (False, True)}
        self._indexes = {staff: Index(corpus, width) for staff, corpus in corpora.items()}

    def search(
        self, question: str, limit: int = 3, *, internal: bool = False, on: date | None = None
    ) -> list[Passage]:
        """The best passages in force, public or else internal; none, if nothing is relevant."""
        hits = self._best(question, limit, internal, on)
        return [hit.passage for hit in hits if hit.relevant]

    def answer(
        self, question: str, *, on: date | None = None, also: Sequence[Passage] = ()
    ) -> Passage | None:
        """The public passage whose `quote` answers the question; None unless that is nearly certain.

        `also` adds passages from elsewhere, such as product descriptions. Cite the result's own `evidence()`.
        """
        return self._answerer.answer(question, on or datetime.now(UTC).date(), also)

    def describe(self) -> JsonValue:
        return {"method": METHOD, "documents": self._digests, "answers": self._answerer.describe()}

    @cached_property
    def _answerer(self) -> Answerer:
        return Answerer(self._indexes[False], self._encoder)

    def _best(self, question: str, limit: int, internal: bool, on: date | None) -> list[Hit]:
        query = Query.of(question, self._encoder)
        return self._indexes[internal].best(query, limit, on or datetime.now(UTC).date())


def _read(public: Path, internal: Path | None, encoder: Encoder | None, cache: Cache) -> list[Indexed]:
    """A file that both folders hold is internal."""
    secret = find_documents(internal) if internal else {}
    withheld = {file.resolve() for file in secret.values()}
    shown = {name: file for name, file in find_documents(public).items() if file.resolve() not in withheld}
    with cache:
        renamed = {f"internal/{name}": file for name, file in secret.items()}
        return [*index_files(shown, encoder, cache), *index_files(renamed, encoder, cache)]


def _digests(entries: Sequence[Indexed]) -> dict[str, JsonValue]:
    """Of what was read, not of the bytes: saving a document again with the same words changes nothing."""
    digests: dict[str, JsonValue] = {}
    for document, group in groupby(entries, lambda entry: entry.document):
        held = list(group)
        lines = ["\t".join([*entry.piece.headings, entry.piece.text]) for entry in held]
        digests[document] = digest_bytes("\n\n".join([held[0].metadata.model_dump_json(), *lines]).encode())
    return digests
