"""PDF. It holds no structure, so headings are told by their type and paragraphs by their spacing."""

import logging
import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pypdf import PageObject, PdfReader

from shortrein.sources.documents.outline import Block, Heading, Outline, Paragraph, list_item, squeeze
from shortrein.telemetry.logs import log

_PARAGRAPH_GAP = 1.7
"""In font sizes. Lines of one paragraph are closer than this."""
_PAGE_NUMBER = re.compile(r"(page )?\d+( ?(of|/) ?\d+)?", re.I)


@dataclass
class _Line:
    text: str
    height: float
    size: float
    bold: bool


def read_pdf(path: Path) -> Outline:
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    reader = PdfReader(path)
    if reader.is_encrypted and not reader.decrypt(""):
        raise ValueError("it is protected by a password; save a copy without one")
    pages = [_lines(page) for page in reader.pages]
    if not any(pages):
        raise ValueError("it holds no text, so it is probably a scan; run OCR on it, as with `ocrmypdf`")
    for number, (lines, page) in enumerate(zip(pages, reader.pages, strict=True), 1):
        if not lines and page.images:
            log.warning("Page %d of %s is a picture, and is not searched. Run OCR on it.", number, path)
    return Outline(_blocks(pages))


def _lines(page: PageObject) -> list[_Line]:
    lines: list[_Line] = []

    def visit(text: str, canvas: list[float], matrix: list[float], font: Any, size: float) -> None:
        height = matrix[4] * canvas[1] + matrix[5] * canvas[3] + canvas[5]
        size = round(size * math.hypot(*matrix[2:4]) * math.hypot(*canvas[2:4]), 1)
        bold = "bold" in str((font or {}).get("/BaseFont", "")).lower()
        if lines and (not text.strip() or abs(lines[-1].height - height) < size / 2):
            lines[-1].text += text
            lines[-1].bold &= bold or not text.strip()
        elif text.strip():
            lines.append(_Line(text, height, size, bold))

    page.extract_text(visitor_text=visit)
    return [line for line in lines if not _PAGE_NUMBER.fullmatch(line.text.strip())]


def _blocks(pages: list[list[_Line]]) -> list[Block]:
    sizes: Counter[float] = Counter()
    for line in (line for page in pages for line in page):
        sizes[line.size] += len(line.text)
    body_size = sizes.most_common(1)[0][0]
    levels = sorted((size for size in sizes if size > body_size * 1.08), reverse=True)
    blocks = [[_block(run, levels) for run in _runs(page)] for page in pages]
    if not any(isinstance(block, Heading) for page in blocks for block in page):
        blocks = [[Heading(1, f"page {number}"), *page] for number, page in enumerate(blocks, 1)]
    return [block for page in blocks for block in page]


def _runs(lines: list[_Line]) -> list[_Line]:
    """Lines joined into paragraphs."""
    runs: list[_Line] = []
    for line in lines:
        if runs and _continues(runs[-1], line):
            runs[-1] = replace(line, text=f"{runs[-1].text} {line.text}")
        else:
            runs.append(line)
    return runs


def _continues(above: _Line, line: _Line) -> bool:
    close = abs(above.height - line.height) < line.size * _PARAGRAPH_GAP
    return close and (above.size, above.bold) == (line.size, line.bold) and not list_item(line.text)


def _block(run: _Line, levels: list[float]) -> Block:
    text = squeeze(run.text)
    if run.size in levels:
        return Heading(levels.index(run.size), text)
    if run.bold and not text.endswith((".", ":")):
        return Heading(len(levels), text)
    return list_item(text) or Paragraph(text)
