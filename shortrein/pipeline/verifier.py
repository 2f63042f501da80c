"""The verifier: a reply passes only if each of its facts stands in evidence gathered for this ticket."""

import re
from collections.abc import Sequence
from decimal import Decimal

from shortrein.core.draft import Draft, Statement
from shortrein.core.evidence import Evidence
from shortrein.core.verdict import Answer, Ask, Propose

_LINK = re.compile(r"(?:https?://|www\.)[^\s<>\"]+[^\s<>\".,;:!?)]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_UNSPACED = r"\u0e01-\u0e4e\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
"""Thai, Japanese, Chinese and Korean letters, which touch a figure without being part of it."""
_FIGURE = re.compile(rf"[^\W{_UNSPACED}]+(?:[.,/-][^\W{_UNSPACED}]+)*")
_NUMBER = re.compile(r"(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?")


def objection(verdict: Answer | Ask | Propose, evidence: Sequence[Evidence], max_chars: int) -> str | None:
    """Why this may not be said to a customer; None if it may."""
    draft = whole_reply(verdict)
    if isinstance(verdict, Propose) and not verdict.proposals:
        return "it proposes nothing"
    if not draft.text.strip():
        return "it is empty"
    if len(draft.text) > max_chars:
        return f"it has {len(draft.text)} characters, over the limit of {max_chars}"
    if not draft.citations and not isinstance(verdict, Ask):
        return "it cites nothing"
    return next(filter(None, (_unsupported(statement, evidence) for statement in draft.statements)), None)


def whole_reply(verdict: Answer | Ask | Propose) -> Draft:
    """All that the customer would be told, once any actions are done."""
    confirmations = (
        [proposal.confirmation for proposal in verdict.proposals] if isinstance(verdict, Propose) else []
    )
    drafts = [*confirmations, *([verdict.draft] if verdict.draft else [])]
    return Draft.of(*(statement for draft in drafts for statement in draft.statements))


def _unsupported(statement: Statement, evidence: Sequence[Evidence]) -> str | None:
    for citation in statement.citations:
        quote = _squeezed(citation.quote)
        holders = [
            item for item in evidence if item.source == citation.source and quote in _squeezed(item.text)
        ]
        if not quote or not holders:
            return f"its citation of {citation.source} is not in the evidence for this ticket"
        if all(item.internal for item in holders):
            return f"it cites {citation.source}, which is for staff only"
    cited = [citation.quote for citation in statement.citations]
    support = facts(" ".join([*cited, *statement.computed])) if cited else set()
    if missing := facts(statement.text) - support:
        return f"nothing that it cites supports {', '.join(sorted(missing))}"
    return None


def facts(text: str) -> set[str]:
    """The links, numbers, dates and ids in a text, each in one spelling."""
    found = set(_LINK.findall(text))
    for token in _FIGURE.findall(_LINK.sub(" ", text)):
        if _NUMBER.fullmatch(token):
            found.add(format(Decimal(token.replace(",", "")).normalize(), "f"))
        elif any(char.isdigit() for char in token):
            found.add(token.lower())
    return found


def _squeezed(text: str) -> str:
    return " ".join(text.split())
