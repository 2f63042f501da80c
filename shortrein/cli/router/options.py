"""What the router's commands share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from shortrein.core.errors import InputError
from shortrein.core.text import storable
from shortrein.files.rows import BadRow, read_rows
from shortrein.models.encoder import Encoder, load_encoder

EncoderName = Annotated[
    str | None, Parameter(name="--encoder", help="A hub name, a folder, or `none` for word features alone.")
]

_TEXT_COLUMNS = ("text", "body")


def encoder_named(name: str) -> Encoder | None:
    folder = Path(name).expanduser()
    return load_encoder(str(folder.resolve()) if folder.is_dir() else name)


def router_path(path: Path) -> Path:
    return path / "router.npz" if path.is_dir() else path


def read_texts(file: Path) -> Iterator[str | BadRow]:
    for number, row in enumerate(read_rows(file, _TEXT_COLUMNS)):
        if isinstance(row, BadRow):
            yield row
        elif column := next((name for name in _TEXT_COLUMNS if name in row.cells), None):
            yield "" if row.cells[column] is None else str(storable(row.cells[column]))
        elif number == 0:
            raise InputError(f"{file.name} needs a column named text. Its columns: {', '.join(row.cells)}.")
        else:
            yield BadRow(row.place, "it has no text")
