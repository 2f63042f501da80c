"""What each clause counts as. The classifier proposes; how sure it must be depends on the clause's form."""

from collections.abc import Sequence
from enum import Enum

from contracts.categories import Category, Intent, Remark
from flows.reading import cues
from flows.reading.clauses import LIKELY, PLAUSIBLE, SURE, Clause


class Other(Enum):
    BACKGROUND = "It asks for nothing."
    UNCLEAR = "It asks for something, and we cannot tell what, or do not handle it."


Role = Intent | Remark | Other


def is_action(role: Role) -> bool:
    return isinstance(role, Intent) and role.category is Category.ACTION_REQUIRED


def weigh(clauses: Sequence[Clause]) -> list[Role]:
    roles = [_alone(clause) for clause in clauses]
    settled = {role for role in roles if isinstance(role, Intent)}
    roles = [role or _doubtful(clause, settled) for clause, role in zip(clauses, roles, strict=True)]
    return [_unless_more(clause, role, settled) for clause, role in zip(clauses, roles, strict=True) if role]


def _alone(clause: Clause) -> Role | None:
    """None if it depends on the rest of the ticket."""
    if clause.label in set(Remark):
        return Remark(clause.label) if clause.confidence >= PLAUSIBLE else None
    if clause.label not in set(Intent):
        return None
    intent, text = Intent(clause.label), clause.text
    if not is_action(intent):
        return intent if cues.asks(text) and clause.confidence >= LIKELY else None
    if cues.forbids(intent, text) and "?" not in text:
        return Remark.RETRACTION
    if cues.only_reports(text, clause.sentence):
        return Other.BACKGROUND
    if cues.HYPOTHETICAL.search(text) or cues.conditional(text):
        return Other.UNCLEAR if cues.asks(text) or cues.conditional(text) else Other.BACKGROUND
    needed = PLAUSIBLE if cues.asks(text) or intent in cues.plainly_urged(text) else LIKELY
    return intent if cues.urges(intent, text) and clause.confidence >= needed else None


def _doubtful(clause: Clause, settled: set[Intent]) -> Role:
    text, confidence = clause.text, clause.confidence
    presses = cues.asks(text) or (cues.wants(text) and confidence >= LIKELY)
    if clause.label == "aside":
        return Other.UNCLEAR if cues.asks(text) and confidence < PLAUSIBLE else Other.BACKGROUND
    if clause.label not in set(Intent):
        troubled = clause.label == "unknown" and confidence >= PLAUSIBLE and cues.TROUBLE.search(text)
        return Other.UNCLEAR if presses or troubled else Other.BACKGROUND
    intent = Intent(clause.label)
    if intent in settled:
        return intent if presses else Other.BACKGROUND
    if confidence >= SURE or (presses and confidence >= LIKELY and not is_action(intent)):
        if presses or not settled:
            return intent
        return Other.UNCLEAR if is_action(intent) else Other.BACKGROUND
    return Other.UNCLEAR if presses else Other.BACKGROUND


def _unless_more(clause: Clause, role: Role, settled: set[Intent]) -> Role:
    """A clause that plainly asks for an action must not pass as something else."""
    if cues.GRIEVANCE.search(clause.text) and role is not Intent.POLICY:
        return Other.UNCLEAR
    if role in (Intent.POLICY, Remark.RETRACTION):
        return role
    unmet = cues.plainly_urged(clause.text) - settled - {role}
    if role is Intent.CHANGE_PAYMENT or Intent.SWAP in settled:
        unmet -= {Intent.SWAP, Intent.RETURN}
    return Other.UNCLEAR if unmet and (cues.asks(clause.text) or is_action(role)) else role
