"""A file of models' answers, by a hash of the request, so that an evaluation reruns for free."""

from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import ValidationError

from shortrein.core.errors import DeskError
from shortrein.core.frozen import Frozen
from shortrein.models.job import Completion


class _Entry(Frozen):
    version: Literal[1] = 1
    key: str
    completion: Completion


class Recording:
    def __init__(self, path: Path, *, offline: bool) -> None:
        if offline and not path.is_file():
            raise DeskError(f"There is no recording at {path}. Run once without models.offline to make it.")
        self.offline = offline
        self._path = path
        self._answers = {entry.key: entry.completion for entry in _entries(path)}

    def find(self, key: str) -> Completion | None:
        return self._answers.get(key)

    def add(self, key: str, completion: Completion) -> None:
        """It blocks. Several processes may add to one file."""
        self._answers[key] = completion
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self._path}.lock"), self._path.open("a+b") as file:
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)  # a line torn by a crash
            file.write(_Entry(key=key, completion=completion).model_dump_json().encode() + b"\n")


def _entries(path: Path) -> list[_Entry]:
    *lines, torn = path.read_bytes().split(b"\n") if path.exists() else [b""]
    try:
        if not b'{"version":'.startswith(torn[:11]):
            lines.append(torn)
        return [_Entry.model_validate_json(line) for line in lines if line.strip()]
    except ValidationError:
        raise DeskError(
            f"{path} is not a recording that this release can read. Name a new file in models.recording."
        ) from None
