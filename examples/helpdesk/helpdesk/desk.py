"""From a routed ticket to a plan, and from the findings to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from helpdesk.actions import Granter, GrantLicence
from helpdesk.tools import Everything, GetLicences, GetStatus, Question, SearchGuides, States
from helpdesk.workers import guide_lookup, licence_lookup, status_lookup
from shortrein import (
    ActionData,
    Answer,
    Case,
    Desk,
    Draft,
    Escalate,
    Findings,
    Kit,
    Proposal,
    Propose,
    Rule,
    Subtask,
    Toolbox,
    Verdict,
    Writer,
    say,
)


@dataclass(frozen=True)
class Brief:
    category: str
    text: str


async def understand(case: Case, tools: Toolbox) -> Brief:
    return Brief(case.classification.category, case.text)


def restate(actions: Sequence[ActionData]) -> Brief:
    return Brief("licence", " ".join(GrantLicence.model_validate(action).software for action in actions))


def plan(brief: Brief) -> list[Subtask]:
    if brief.category == "how_to":
        return [guide_lookup.task(Question(text=brief.text))]
    return [(status_lookup if brief.category == "outage" else licence_lookup).task(Everything())]


def draft(brief: Brief, findings: Findings) -> Verdict:
    if passage := findings.of(guide_lookup):
        return Answer(Draft.of(say(passage.quote, passage.evidence())))
    states = findings.of(status_lookup) or findings.of(licence_lookup)
    named = [name for name in states.by_name if name.lower() in brief.text.lower()] if states else []
    if states is None or len(named) != 1:
        return Escalate("no_answer", "No guide covers it, or it does not name one service or product.")
    return about(named[0], states)


def about(name: str, states: States) -> Verdict:
    fact = states.evidence(name)
    match states.by_name[name]:
        case "available":
            confirmation = Draft.of(say(f"You now have a licence for {name}.", fact))
            grant = Proposal(
                action=GrantLicence(software=name), summary=f"Grant {name}.", confirmation=confirmation
            )
            return Propose((grant,))
        case "restricted":
            return Escalate("restricted", f"{name} needs a manager's consent.")
    return Answer(Draft.of(say(fact.text, fact)))


def build(kit: Kit) -> Desk[Brief]:
    inventory = kit.warehouse("inventory")
    return Desk(
        name="helpdesk",
        intents={"licence": "licence", "outage": "outage", "how_to": "how_to"},
        rules=[Rule("a security incident", r"phish|malware|ransomware|stolen", "sensitive")],
        tools=[SearchGuides(kit.documents("guides")), GetStatus(kit.api("status")), GetLicences(inventory)],
        workers=[guide_lookup, status_lookup, licence_lookup],
        identify=partial(inventory.identify, "staff.email"),
        understand=understand,
        plan=plan,
        draft=draft,
        restate=restate,
        executor=Granter(Writer(inventory)),
    )
