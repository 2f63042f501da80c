"""Markdown and plain text."""

import re
from dataclasses import replace
from functools import cache

import yaml
from markdown_it import MarkdownIt

from shortrein.sources.documents.html import read_html
from shortrein.sources.documents.outline import Block, Heading, Outline, Paragraph

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_TEMPLATED_LINK = re.compile(r"\]\(\{\{.*?\}\}[^)]*\)")
_TITLE_WORDS = 8


def read_markdown(text: str) -> Outline:
    return _read(text, html=True)


def read_plain(text: str) -> Outline:
    """A short line that stands alone, with no full stop, is taken for a heading."""
    outline = _read(re.sub(r"(?m)^\s*•", "*", text), html=False)
    return replace(outline, blocks=[_promoted(block) for block in outline.blocks])


def _read(text: str, *, html: bool) -> Outline:
    text = text.replace("\r\n", "\n")
    front = _FRONT_MATTER.match(text)
    body = _TEMPLATED_LINK.sub("]()", text[front.end() :] if front else text)
    outline = read_html(_parser(html).render(body))
    return replace(outline, properties=outline.properties | (_properties(front[1]) if front else {}))


@cache
def _parser(html: bool) -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": html}).enable(["table", "strikethrough"])


def _properties(front_matter: str) -> dict[str, str]:
    """Front matter that cannot be read is refused: it may be what marks the document as internal."""
    try:
        written = yaml.load(front_matter, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"its front matter is not valid YAML ({' '.join(str(error).split())})") from None
    return {str(name): str(value) for name, value in written.items()} if isinstance(written, dict) else {}


def _promoted(block: Block) -> Block:
    short = len(block.text.split()) <= _TITLE_WORDS
    titled = re.fullmatch(r"[^\d:]*[\w?]", block.text) and not block.text[-1].isdigit()
    return Heading(6, block.text) if isinstance(block, Paragraph) and short and titled else block
