"""Static reachability: some tool's result holds the fact, and that tool's arguments can be known."""

from collections.abc import Collection
from typing import Literal

from shortrein.lab.reach.fields import names, open_arguments, schema_paths
from shortrein.lab.tools.catalog import Catalog

_TICKETS_OWN_WORDS = {"question", "query", "text", "q", "keywords"}


class Schemas:
    def __init__(self, catalog: Catalog) -> None:
        self._results = {entry.name: schema_paths(entry.result) for entry in catalog}
        self._needs = {entry.name: open_arguments(entry.args) for entry in catalog}

    def holders(self, field: str) -> set[str]:
        return {tool for tool, paths in self._results.items() if any(names(field, path) for path in paths)}

    def obstacle(self, field: str, given: Collection[str]) -> Literal["no_field", "no_arguments"] | None:
        if not (holders := self.holders(field)):
            return "no_field"
        return None if holders & self._callable(given) else "no_arguments"

    def _callable(self, given: Collection[str]) -> set[str]:
        """Tools whose arguments come from the ticket, or from the result of another such tool."""
        known, reached = {*given, *_TICKETS_OWN_WORDS}, set[str]()
        while opened := {tool for tool, needs in self._needs.items() if needs <= known} - reached:
            reached |= opened
            fields = {path[-1] for tool in opened for path in self._results[tool]}
            known |= fields | {f"{name}s" for name in fields}
        return reached
