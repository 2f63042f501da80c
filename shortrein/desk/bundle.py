"""The bundle: one hash over all that decides behaviour. It holds no secrets and no paths."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from importlib.metadata import version
from textwrap import shorten
from typing import Any, cast

from pydantic import JsonValue

from shortrein.core.hashing import digest
from shortrein.desk.definition import Desk

FORMAT = 1
_SHOWN_CHARS = 100


@dataclass(frozen=True)
class Bundle:
    manifest: dict[str, JsonValue]

    @cached_property
    def hash(self) -> str:
        return digest(self.manifest)

    @property
    def catalog(self) -> list[Any]:
        return cast(list[Any], self.manifest["catalog"])

    @property
    def catalog_hash(self) -> str:
        return digest(self.catalog)

    def describe(self) -> dict[str, JsonValue]:
        return {"hash": self.hash, "catalog_hash": self.catalog_hash, **self.manifest}


def bundle_of(desk: Desk[Any], **parts: JsonValue) -> Bundle:
    """`parts` are what the engine adds to the desk's own definition: code, router, settings."""
    return Bundle(
        {
            "format": FORMAT,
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


def differences(old: dict[str, JsonValue], new: dict[str, JsonValue]) -> list[str]:
    """A line for each part of a manifest that changed, named by its place."""
    return list(_differences("", _by_name(old), _by_name(new)))


def _by_name(manifest: dict[str, JsonValue]) -> Any:
    tools = Bundle(manifest).catalog
    named = {**manifest, "catalog": {tool["name"]: tool for tool in tools}}
    return json.loads(json.dumps({**named, "order of tools": [tool["name"] for tool in tools]}))


def _differences(place: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in dict.fromkeys([*old, *new]):
            inner = f"{place}.{name}" if place else name
            if name not in old or name not in new:
                yield f"{inner}: {'added' if name in new else 'removed'}"
            else:
                yield from _differences(inner, old[name], new[name])
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(f"{place}.{position}", *pair)
    elif digest(old) != digest(new):
        yield f"{place}: {_change(old, new)}"


def _change(old: Any, new: Any) -> str:
    if all(isinstance(text, str) and re.fullmatch(r"[0-9a-f]{64}", text) for text in (old, new)):
        return "changed"
    before, after = (json.dumps(value, ensure_ascii=False) for value in (old, new))
    if max(len(before), len(after)) <= _SHOWN_CHARS:
        return f"{before} -> {after}"
    were, are = before.split(), after.split()
    edits = [edit for edit in SequenceMatcher(None, were, are).get_opcodes() if edit[0] != "equal"]
    shown = [f"[{' '.join(were[a:b])}] -> [{' '.join(are[c:d])}]" for _, a, b, c, d in edits]
    return shorten("; ".join(shown), 3 * _SHOWN_CHARS) or "changed"
