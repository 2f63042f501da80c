"""Documents, split by their structure into passages that can be cited."""

import re
from collections.abc import Iterator
from pathlib import Path

from shortrein.core.errors import DeskError
from shortrein.core.evidence import Evidence
from shortrein.core.frozen import Frozen
from shortrein.files.text import read_text


class Passage(Frozen):
    document: str
    section: str
    text: str

    def evidence(self) -> Evidence:
        return Evidence(
            source=f"{self.document} § {self.section}" if self.section else self.document, text=self.text
        )


def read_passages(path: Path) -> list[Passage]:
    """From one document or a folder of them."""
    if not path.exists():
        raise DeskError(f"There are no documents at {path}.")
    files = (
        [path]
        if path.is_file()
        else sorted(p for p in path.rglob("*") if p.suffix.lower() in (".md", ".txt"))
    )
    names = [file.name if file == path else file.relative_to(path).as_posix() for file in files]
    passages = [p for name, file in zip(names, files, strict=True) for p in _split(name, read_text(file))]
    if not passages:
        raise DeskError(f"{path} holds no Markdown or text documents.")
    return passages


def _split(document: str, text: str) -> Iterator[Passage]:
    section = ""
    for block in re.split(r"\n\s*\n(?!\s*[-*] )|^(#+ .*)$", text.replace("\r\n", "\n"), flags=re.M):
        if block and block.startswith("#"):
            section = block.strip("# ")
        elif block and block.strip():
            yield Passage(document=document, section=section, text=" ".join(block.replace("**", "").split()))
