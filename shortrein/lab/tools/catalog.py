"""A catalogue as a chooser sees it: a desk's own, or a file in OpenAI's or MCP's form."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, ConfigDict, Field, JsonValue

from shortrein.core.errors import InputError
from shortrein.core.frozen import Frozen
from shortrein.core.text import Text
from shortrein.desk.definition import Desk
from shortrein.files.rows import BadRow, read_rows
from shortrein.lab.typed_files import validated
from shortrein.models.context import tokens_in

_ARGS = ("args", "parameters", "inputSchema", "inputschema", "input_schema")
_RESULT = ("result", "outputSchema", "outputschema", "output_schema")


class Entry(Frozen):
    model_config = ConfigDict(extra="ignore", str_strip_whitespace=True)

    name: Text = Field(min_length=1)
    description: Text = ""
    args: JsonValue = Field(None, validation_alias=AliasChoices(*_ARGS))
    result: JsonValue = Field(None, validation_alias=AliasChoices(*_RESULT))

    @property
    def tokens(self) -> int:
        offered = self.model_dump(exclude={"result"}, exclude_none=True)
        return tokens_in(json.dumps(offered, separators=(",", ":")))


Catalog = Sequence[Entry]


def catalog_of(desk: Desk[Any]) -> Catalog:
    return [Entry.model_validate(tool.entry()) for tool in desk.tools]


def read_catalog(path: Path) -> Catalog:
    entries = []
    for row in read_rows(path, ("name", "description")):
        if isinstance(row, BadRow):
            raise InputError(f"{row}.")
        entries += [validated(tool, Entry, row.place) for tool in _unwrapped(row.cells)]
    if not entries:
        raise InputError(f"{path.name} lists no tools.")
    if repeated := [name for name, count in Counter(entry.name for entry in entries).items() if count > 1]:
        raise InputError(f"{path.name} has two tools named {repeated[0]}. Give each its own name.")
    return entries


def without(catalog: Catalog, name: str) -> Catalog:
    return [entry for entry in catalog if entry.name != name]


def _unwrapped(value: Any) -> Iterator[Any]:
    """Tools come bare, in OpenAI's `function`, or in the `tools` of a request or of an MCP `result`."""
    if isinstance(value, list):
        for item in value:
            yield from _unwrapped(item)
    elif not isinstance(value, dict):
        yield value
    elif wrapper := next((key for key in ("tools", "result", "function") if _wraps(value, key)), None):
        yield from _unwrapped(value[wrapper])
    else:
        yield {key: cell for key, cell in value.items() if cell is not None}


def _wraps(value: dict[str, Any], key: str) -> bool:
    return isinstance(value.get(key), dict | list) and (key == "tools" or "name" not in value)
