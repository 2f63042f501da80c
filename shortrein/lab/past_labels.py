"""Labels from the desk's record. An outcome that people overruled teaches nothing here."""

import json
from collections.abc import Sequence
from pathlib import Path

from shortrein.core.classification import UNKNOWN
from shortrein.core.errors import InputError
from shortrein.core.outcome import Status
from shortrein.files.quoting import new_text
from shortrein.lab.cases import Expect, Fact, LabelledTicket
from shortrein.lab.history import Past
from shortrein.lab.tools.selection import Selection


def cases_from(history: Sequence[Past]) -> list[LabelledTicket]:
    """Each ticket should end as it did, and reach the sources that it cited, unless its data has changed."""
    standing = [past for past in history if past.run.automatic and past.right is not False]
    return [_case(past) for past in standing if not past.acted_on_since]


def selections_from(history: Sequence[Past]) -> list[Selection]:
    """Where workers answered a ticket from one tool alone, that was the right tool."""
    selections = []
    for past in history:
        attempt = past.run.attempt
        if attempt and past.run.outcome.status is Status.ANSWERED and past.right is not False:
            workers = {subtask.worker for subtask in attempt.plan}
            used = {call.tool for call in attempt.calls if call.caller in workers and call.kind == "found"}
            if len(used) == 1:
                selections.append(Selection(request=new_text(past.ticket.body), right=used.pop()))
    return selections


def save_confirmed(history: Sequence[Past], path: Path) -> int:
    """Writes, as labelled tickets, the first messages whose outcome a person confirmed. Returns how many."""
    if path.exists():
        raise InputError(f"{path} exists. Name a new file, and add its lines to your labelled tickets.")
    cases = cases_from([past for past in history if past.right and not past.ticket.history])
    with path.open("w", encoding="utf-8") as file:
        for case in cases:
            words = {"from": case.ticket.sender, "subject": case.ticket.subject, "body": case.ticket.body}
            expect = case.expect.model_dump(mode="json", exclude_defaults=True)
            print(json.dumps({"id": case.id, "kind": case.kind, **words, "expect": expect}), file=file)
    return len(cases)


def _case(past: Past) -> LabelledTicket:
    outcome = past.run.outcome
    facts = tuple(Fact(source=name) for name in dict.fromkeys(cited.source for cited in outcome.citations))
    expect = Expect(best=(outcome.status,), category=past.category, actions=outcome.actions, facts=facts)
    return LabelledTicket(ticket=past.ticket, kind=past.category or UNKNOWN, expect=expect)
