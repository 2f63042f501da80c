"""What a desk did on its labelled tickets and requests. It holds no customer's text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shortrein.core.errors import InputError
from shortrein.core.frozen import Frozen
from shortrein.core.hashing import digest
from shortrein.desk.config import Config
from shortrein.desk.loader import LoadedDesk
from shortrein.lab.evaluation.judging import Grade
from shortrein.lab.evaluation.report import EvalReport
from shortrein.lab.settings import LabSettings
from shortrein.lab.tools.report import ToolsReport
from shortrein.lab.tools.selection import Selection
from shortrein.lab.typed_files import read_typed


class Baseline(Frozen):
    format: Literal[1] = 1
    bundle: str
    parts: dict[str, str]
    """A short hash of each part of the bundle."""
    tools: list[str]
    tickets: dict[str, Grade]
    requests: dict[str, str]
    """The chosen tool, by a hash of the request."""
    ceilings: dict[str, float]

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Measured:
    loaded: LoadedDesk
    evaluation: EvalReport
    selections: list[Selection]
    tools: ToolsReport

    def as_baseline(self) -> Baseline:
        kinds = self.evaluation.reach.kinds if self.evaluation.reach else {}
        return Baseline(
            bundle=self.loaded.bundle.hash,
            parts=parts_of(self.loaded),
            tools=self.tools.tools,
            tickets={ticket.id: ticket.grade for ticket in self.evaluation.tickets},
            requests={key_of(selection): str(selection.chosen) for selection in self.selections},
            ceilings={
                name: kind.ceiling.value for name, kind in kinds.items() if kind.ceiling.value is not None
            },
        )


def key_of(selection: Selection) -> str:
    return digest(selection.request)[:12]


def parts_of(loaded: LoadedDesk) -> dict[str, str]:
    return {name: digest(part)[:12] for name, part in loaded.bundle.manifest.items()}


def changed_parts(baseline: Baseline, loaded: LoadedDesk) -> list[str]:
    parts = parts_of(loaded)
    return [name for name in {**baseline.parts, **parts} if baseline.parts.get(name) != parts.get(name)]


def baseline_file(config: Config) -> Path:
    return config.path(config.section("lab", LabSettings).baseline)


def read_baseline(config: Config) -> Baseline:
    if not baseline_file(config).exists():
        raise InputError(
            f"There is no {baseline_file(config)}. Store one with `shortrein lab gate --accept`."
        )
    return read_typed(baseline_file(config), Baseline)
