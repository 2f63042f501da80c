"""Faults that show in the descriptions alone."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

from shortrein.core.frozen import Frozen
from shortrein.lab.tools.catalog import Catalog

_PROHIBITION = re.compile(
    r"\b(?:not (?:meant |intended |to be used )?for|(?:do not|don['’]t|never) (?:use|call))\b"
    r"(?:(?![.!?](?:\s|$)).)*[.!?]?(?:\s+use\b(?:(?![.!?](?:\s|$)).)*[.!?]?)?"
    r"|(?:(?<=[.!?;])|^)[^.!?;]*\buse \S+ instead\b[^.!?]*[.!?]?",
    re.IGNORECASE,
)
_NAME = re.compile(r"\w+(?:[.&-]\w+)*")
_LOOKS_LIKE_A_TOOL = re.compile(
    r"[(`](\w+(?:[.-]\w+)*)[)`]|\b[Uu]se (\w+) instead|\b[Uu]se (\w+_\w+|\w*[a-z][A-Z]\w*)"
)
_STORE = re.compile(
    r"(?:^|[_.-])(sql|db|postgres|mysql|mongo|redis|elastic|vector|neo4j|api)(?:$|[_.-])", re.I
)
_HIDDEN = re.compile(
    r"\b(?:premium|enterprise|vip|gold|platinum|free|paid|paying|standard|basic|pro)"
    r"(?:[ -](?:tier|plan))? (?:customers?|accounts?|users?|members?)\b"
    r"|\b(?:customer|account)(?:['’]s)? tier\b",
    re.IGNORECASE,
)


class Finding(Frozen):
    rule: str
    tool: str
    problem: str
    fails: bool = True
    """False for a hint that rests on a guess."""


@dataclass(frozen=True)
class Description:
    claim: str
    prohibitions: str

    @classmethod
    def of(cls, text: str) -> Self:
        line = " ".join(text.split())
        return cls(_PROHIBITION.sub("", line).strip(), " ".join(_PROHIBITION.findall(line)))

    def points_to(self, names: Collection[str]) -> set[str]:
        """The tools that its prohibitions name. A plain word counts only if it is marked as a name."""
        unmistakable = {
            word for word in _NAME.findall(self.prohibitions) if not (word.isalpha() and word.islower())
        }
        return (unmistakable | self.marked_names) & set(names)

    @property
    def marked_names(self) -> set[str]:
        return {"".join(groups) for groups in _LOOKS_LIKE_A_TOOL.findall(self.prohibitions)}

    @property
    def hidden_condition(self) -> str | None:
        found = _HIDDEN.search(f"{self.prohibitions} {self.claim}")
        return found[0] if found else None


def lint(catalog: Catalog, token_cap: int) -> list[Finding]:
    described = {entry.name: Description.of(entry.description) for entry in catalog}
    findings = [finding for name in described for finding in _of_one(name, described)]
    if (tokens := sum(entry.tokens for entry in catalog)) > token_cap:
        problem = f"It takes about {tokens:,} tokens, over the cap of {token_cap:,}. Merge or drop tools."
        findings.insert(0, Finding(rule="token_cap", tool="the catalogue", problem=problem))
    return sorted(findings, key=lambda finding: not finding.fails)


def _of_one(name: str, described: dict[str, Description]) -> Iterator[Finding]:
    own = described[name]

    def finding(rule: str, problem: str, fails: bool = True) -> Finding:
        return Finding(rule=rule, tool=name, problem=problem, fails=fails)

    if not own.claim:
        yield finding("no_claim", "It does not say what it is for.")
    elif len(own.prohibitions.split()) > len(own.claim.split()):
        yield finding("prohibitions", "It says more about what it is not for than about what it is for.")
    for other in sorted(own.points_to(described) - {name}):
        if name not in described[other].points_to(described):
            yield finding("one_sided", f"It points to {other}, which does not say the reverse.")
    for gone in sorted(own.marked_names - described.keys()):
        yield finding("gone_tool", f"It points to {gone}, which is not in the catalogue.")
    if condition := own.hidden_condition:
        remedy = "Merge the tools, or look it up first."
        yield finding("hidden_condition", f"A request does not tell {condition!r}. {remedy}", fails=False)
    if store := _STORE.search(name):
        yield finding(
            "name", f"Its name tells how ({store[1]}), not what the caller wants to know.", fails=False
        )
