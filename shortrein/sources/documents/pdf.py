"""PDF, read into lines with their place and type."""

import logging
import math
import unicodedata
from pathlib import Path
from typing import Any

from pypdf import PageObject, PdfReader

from shortrein.sources.documents.outline import Outline
from shortrein.sources.documents.pdf_layout import Line, outline_of
from shortrein.telemetry.logs import log

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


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
    return outline_of(pages)


def _lines(page: PageObject) -> list[Line]:
    lines: list[Line] = []

    def visit(text: str, canvas: list[float], matrix: list[float], font: Any, size: float) -> None:
        text = text.translate(_LIGATURES)
        height = matrix[4] * canvas[1] + matrix[5] * canvas[3] + canvas[5]
        size = round(size * math.hypot(*matrix[2:4]) * math.hypot(*canvas[2:4]), 1)
        bold = "bold" in str((font or {}).get("/BaseFont", "")).lower()
        if lines and (not text.strip() or abs(lines[-1].height - height) < size / 2):
            lines[-1].text += text
            lines[-1].bold &= bold or not text.strip()
        elif text.strip():
            lines.append(Line(text, height, size, bold))

    page.extract_text(visitor_text=visit)
    return lines
