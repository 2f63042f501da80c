"""The bundle: one hash over all that decides behaviour. It holds no secrets and no paths."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

from pydantic import JsonValue

from shortrein.core.hashing import digest
from shortrein.desk.definition import Desk


@dataclass(frozen=True)
class Bundle:
    manifest: dict[str, JsonValue]

    @cached_property
    def hash(self) -> str:
        return digest(self.manifest)

    @property
    def catalog_hash(self) -> str:
        return digest(self.manifest["catalog"])

    def describe(self) -> dict[str, JsonValue]:
        return {"hash": self.hash, "catalog_hash": self.catalog_hash, **self.manifest}


def bundle_of(desk: Desk[Any], **parts: JsonValue) -> Bundle:
    """`parts` are what the engine adds to the desk's own definition: code, router, settings."""
    return Bundle(
        {
            "format": 1,
            "engine": version("shortrein"),
            "desk": desk.name,
            "catalog": [tool.entry() for tool in desk.tools],
            "content": {tool.name: tool.content() for tool in desk.tools},
            "workers": {worker.name: [tool.name for tool in worker.tools] for worker in desk.workers},
            "intents": [[str(intent), str(category)] for intent, category in desk.intents.items()],
            "rules": [[rule.name, rule.pattern, rule.then] for rule in desk.rules],
            "terms": dict(desk.terms),
            **parts,
        }
    )
