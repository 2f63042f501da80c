"""Finding the documents in a folder, and reading each by its format."""

from pathlib import Path

from shortrein.core.errors import DeskError, ShortreinError
from shortrein.files.text import read_text
from shortrein.sources.documents.outline import Outline
from shortrein.telemetry.logs import log

SUFFIXES = (".md", ".markdown", ".txt", ".html", ".htm", ".pdf", ".docx")
_UNREADABLE = (".doc", ".odt", ".rtf", ".pages", ".rst", ".pptx")


def find_documents(path: Path) -> dict[str, Path]:
    """By the name that citations use. `path` is one document or a folder of them."""
    if not path.exists():
        raise DeskError(f"There are no documents at {path}. Correct the path in desk.toml.")
    files = (
        {path.name: path} if path.is_file() else {f.relative_to(path).as_posix(): f for f in path.rglob("*")}
    )
    found = {}
    for name, file in sorted(files.items()):
        if any(part.startswith((".", "~$")) for part in name.split("/")) or not file.is_file():
            continue
        if file.suffix.lower() in SUFFIXES:
            found[name] = file
        elif file.suffix.lower() in _UNREADABLE:
            log.warning("%s is not searched. Save it as DOCX, PDF, HTML, Markdown or text.", file)
    if not found:
        raise DeskError(f"{path} holds no documents. These are read: {', '.join(SUFFIXES)}.")
    return found


def read_outline(file: Path) -> Outline:
    try:
        return _by_format(file)
    except ShortreinError:
        raise
    except Exception as error:  # each format's library has its own errors
        problem = (
            error if type(error) is ValueError else f"it is not a sound {file.suffix} file; save it again"
        )
        raise DeskError(f"Cannot read {file}: {problem}. Or take it out of the folder.") from None


def _by_format(file: Path) -> Outline:
    """A format's library is imported only when a document needs it."""
    match file.suffix.lower():
        case ".pdf":
            from shortrein.sources.documents.pdf import read_pdf

            return read_pdf(file)
        case ".docx":
            from shortrein.sources.documents.word import read_word

            return read_word(file)
        case ".html" | ".htm":
            from shortrein.sources.documents.html import read_html

            return read_html(read_text(file))
        case suffix:
            from shortrein.sources.documents.markdown import read_markdown, read_plain

            return (read_plain if suffix == ".txt" else read_markdown)(read_text(file))
