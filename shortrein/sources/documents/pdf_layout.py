"""Structure from the lines of a PDF: headings are told by their type, and paragraphs by their spacing."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from shortrein.sources.documents.outline import Block, Entry, Heading, Outline, Paragraph, list_item, squeeze

_PARAGRAPH_GAP = 1.7
"""In font sizes. Lines of one paragraph are closer than this."""
_SHORT_LINE = 0.7
"""Of the longest. Such a line ended because its text did."""
_PAGE_NUMBER = re.compile(r"(page )?\d+( ?(of|/) ?\d+)?", re.I)


@dataclass
class Line:
    text: str
    height: float
    size: float
    bold: bool

    @property
    def place(self) -> tuple[int, str]:
        """The same for a running header or footer on every page."""
        return round(self.height), re.sub(r"\d+", "0", squeeze(self.text))


def outline_of(pages: list[list[Line]]) -> Outline:
    places = Counter(line.place for page in pages for line in page if _is_at_an_edge(line, page))
    running = {place for place, count in places.items() if count > max(1, len(pages) / 2)}
    margins = [
        squeeze(line.text) for line in pages[0] if line.place in running or _is_at_an_edge(line, pages[0])
    ]
    pages = [
        [line for line in page if line.place not in running and not _is_number(line, page)] for page in pages
    ]
    lines = [line for page in pages for line in page]
    levels = _heading_sizes(lines)
    width = max((len(line.text) for line in lines), default=0)
    blocks = _blocks(lines, levels, width)
    if not any(isinstance(block, Heading) for block in blocks):
        numbered = enumerate(pages, 1)
        blocks = [b for n, page in numbered for b in (Heading(1, f"page {n}"), *_blocks(page, levels, width))]
    return Outline(blocks, margins=margins)


def _is_at_an_edge(line: Line, page: list[Line]) -> bool:
    heights = [other.height for other in page]
    return line.height in (min(heights), max(heights))


def _is_number(line: Line, page: list[Line]) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(line.text.strip())) and _is_at_an_edge(line, page)


def _heading_sizes(lines: list[Line]) -> list[float]:
    """The sizes above that of most of the text, largest first."""
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=0)
    return sorted((size for size in sizes if size > body * 1.08), reverse=True)


def _blocks(lines: list[Line], levels: list[float], width: int) -> list[Block]:
    blocks: list[Block] = []
    for above, line in zip([None, *lines], lines, strict=False):
        text = squeeze(line.text)
        if above is None or above.size != line.size or list_item(text):
            blocks.append(_block(line, levels))
        elif text[0].islower() and (_is_close(above, line) or not above.text.rstrip().endswith((".", ":"))):
            blocks[-1] = replace(blocks[-1], text=f"{blocks[-1].text} {text}")  # even over a page's end
        elif not _is_close(above, line) or above.bold != line.bold:
            blocks.append(_block(line, levels))
        elif len(above.text) < width * _SHORT_LINE and line.size not in levels:
            blocks.append(Entry(text))  # its bullet was drawn, not written
        else:
            blocks[-1] = replace(blocks[-1], text=f"{blocks[-1].text} {text}")
    return blocks


def _is_close(above: Line, line: Line) -> bool:
    return abs(above.height - line.height) < line.size * _PARAGRAPH_GAP


def _block(line: Line, levels: list[float]) -> Block:
    text = squeeze(line.text)
    if line.size in levels:
        return Heading(levels.index(line.size), text)
    if line.bold and not text.endswith((".", ":")):
        return Heading(len(levels), text)
    return list_item(text) or Paragraph(text)
