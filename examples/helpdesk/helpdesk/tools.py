"""Three ways of finding things."""

from collections.abc import Iterable
from dataclasses import dataclass

from shortrein import (
    Api,
    Contract,
    Documents,
    Evidence,
    Found,
    Frozen,
    Nothing,
    Passage,
    Result,
    Scope,
    Tool,
    Warehouse,
)


class Question(Frozen):
    text: str


@dataclass(frozen=True)
class SearchGuides(Tool[Question, Passage]):
    guides: Documents

    name = "search_guides"
    description = "How to do something, from the handbook. Not for outages (get_status)."
    contract = Contract(
        version=1, scope="public", addressing="By section.", ordering="The best passage alone."
    )
    args, result = Question, Passage

    def run(self, args: Question, scope: Scope) -> Result[Passage]:
        passages = self.guides.search(args.text, limit=1)
        return Found(passages[0]) if passages else Nothing("No guide covers it.")

    def evidence(self, value: Passage) -> Iterable[Evidence]:
        yield value.evidence()


class Everything(Frozen):
    """No arguments."""


class States(Frozen):
    """The state of each named thing."""

    source: str
    by_name: dict[str, str]

    def evidence(self, name: str) -> Evidence:
        return Evidence(source=self.source, text=f"{name} is {self.by_name[name]}.")


class Listing(Tool[Everything, States]):
    args, result = Everything, States

    def evidence(self, value: States) -> Iterable[Evidence]:
        return map(value.evidence, value.by_name)


@dataclass(frozen=True)
class GetStatus(Listing):
    status_page: Api

    name = "get_status"
    description = "Whether each service is working now. Not for instructions (search_guides)."
    contract = Contract(
        version=1,
        scope="public",
        addressing="By name.",
        ordering="As the status page lists them.",
        remote=True,
    )

    def run(self, args: Everything, scope: Scope) -> Result[States]:
        rows = self.status_page.fetch(scope, "services")
        if not isinstance(rows, Found):
            return rows
        return Found(States(source="status page", by_name={row["name"]: row["state"] for row in rows.value}))


@dataclass(frozen=True)
class GetLicences(Listing):
    inventory: Warehouse

    name = "get_licences"
    description = "Which software the sender has a licence for, and which they may be given."
    contract = Contract(version=1, scope="customer", addressing="By product.", ordering="By product.")

    def run(self, args: Everything, scope: Scope) -> Result[States]:
        software, theirs = self.inventory.walk(scope, "software"), self.inventory.walk(scope, "licences")
        if not isinstance(software, Found):
            return software
        if not isinstance(theirs, Found):
            return theirs
        states = {
            row["name"]: "available" if row["self_service"] else "restricted"
            for row in software.value.rows["software"]
        }
        states |= {row["software"]: "already yours" for row in theirs.value.rows["licences"]}
        return Found(States(source="licences", by_name=states))
