"""From an outline to passages: a paragraph each, with the list that it introduces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from shortrein.sources.documents.outline import Block, Entry, Heading, Paragraph

MAX_CHARS = 1000
"""About what the encoder reads of a text."""
_LONG_ENTRY = 160
"""An entry longer than this is a paragraph in its own right."""
_END = Heading(0, "end")
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\b[A-Z])(?<!\bNo)(?<!\bDr)(?<!\bMr)(?<!\bInc)[.!?][\"”’')]*\s+(?=[^a-z])"
)


@dataclass(frozen=True)
class Piece:
    headings: tuple[str, ...]
    """Outermost first."""
    text: str
    """A line for the paragraph, and one starting with "- " for each entry of its list."""


def split(blocks: list[Block]) -> Iterator[Piece]:
    above: list[Heading] = []
    lines: list[str] = []
    for block in [*_without_false_headings([block for block in blocks if block.text]), _END]:
        if lines and not isinstance(block, Entry) and (isinstance(block, Heading) or not _leads_on(lines)):
            yield from (Piece(tuple(heading.text for heading in above), text) for text in _packed(lines))
            lines = []
        if isinstance(block, Heading):
            above = [*(heading for heading in above if heading.level < block.level), block]
        else:
            lines.append(f"- {block.text}" if isinstance(block, Entry) else block.text)


def sentences(line: str) -> list[str]:
    ends = [end.end() for end in _SENTENCE_END.finditer(line)]
    found = (line[start:end].strip() for start, end in zip([0, *ends], [*ends, len(line)], strict=True))
    return [sentence for sentence in found if sentence]


def _without_false_headings(blocks: list[Block]) -> Iterator[Block]:
    """A heading of several words with nothing under it is a statement in large type, and must not be lost."""
    for block, following in pairwise([*blocks, _END]):
        is_bare = (
            isinstance(block, Heading) and isinstance(following, Heading) and following.level <= block.level
        )
        yield Paragraph(block.text) if is_bare and len(block.text.split()) > 2 else block


def _leads_on(lines: list[str]) -> bool:
    return lines[-1].endswith(":")


def _packed(lines: list[str]) -> Iterator[str]:
    """Cut between entries or sentences. Each part of a list repeats the sentence that introduces it."""
    text, previous = "", ""
    lead = sentences(lines[0])[-1] if lines[0].endswith(":") else ""
    for line in lines:
        if (
            previous.startswith("- ")
            and max(len(previous), len(line)) > _LONG_ENTRY
            and not _leads_on([previous])
        ):
            yield text
            text = lead
        for position, part in enumerate([line] if len(line) <= MAX_CHARS else sentences(line)):
            if text not in ("", lead) and len(text) + len(part) > MAX_CHARS:
                yield text
                text = lead if part.startswith("- ") else ""
            text += (" " if position else "\n") * bool(text) + part
        previous = line
    yield text
