"""What each clause counts as. The classifier proposes; how sure it must be depends on the clause's form."""

from enum import Enum

from contracts.categories import Category, Intent, Remark
from flows.reading import cues
from flows.reading.clauses import Clause

SURE = 0.85
LIKELY = 0.6
PLAUSIBLE = 0.4


class Other(Enum):
    BACKGROUND = "It asks for nothing."
    UNCLEAR = "It asks for something, and we cannot tell what, or do not handle it."


Role = Intent | Remark | Other


def is_action(role: Role) -> bool:
    return isinstance(role, Intent) and role.category is Category.ACTION_REQUIRED


def weigh(clauses: list[Clause]) -> list[Role]:
    roles = [_alone(clause) for clause in clauses]
    settled = {role for role in roles if isinstance(role, Intent)}
    return [_among(clause, role, settled) for clause, role in zip(clauses, roles, strict=True)]


def _alone(clause: Clause) -> Role | None:
    """None if it depends on the rest of the ticket."""
    if clause.label in set(Remark):
        return Remark(clause.label) if clause.confidence >= PLAUSIBLE else None
    if clause.label not in set(Intent):
        return None
    intent = Intent(clause.label)
    if not is_action(intent):
        return intent if clause.confidence >= (LIKELY if cues.asks(clause.text) else SURE) else None
    if cues.forbids(intent, clause.text) and not cues.asks(clause.text.replace("please", "")):
        return Remark.RETRACTION
    if cues.HYPOTHETICAL.search(clause.text) or cues.conditional(clause.text):
        return Other.UNCLEAR
    needed = PLAUSIBLE if cues.asks(clause.text) or intent in cues.plainly_urged(clause.text) else LIKELY
    return intent if cues.urges(intent, clause.text) and clause.confidence >= needed else None


def _among(clause: Clause, role: Role | None, settled: set[Intent]) -> Role:
    asks = cues.asks(clause.text)
    if role is None:
        role = _doubtful(clause, settled, asks=asks)
    if role in (Intent.POLICY, Remark.RETRACTION) or Intent.POLICY in settled:
        return role
    unmet = cues.plainly_urged(clause.text) - settled - {role}
    if role is Intent.CHANGE_PAYMENT or Intent.SWAP in settled:
        unmet -= {Intent.SWAP, Intent.RETURN}
    return Other.UNCLEAR if unmet and (asks or is_action(role)) else role


def _doubtful(clause: Clause, settled: set[Intent], *, asks: bool) -> Role:
    if clause.label == "aside":
        return Other.UNCLEAR if asks and clause.confidence < PLAUSIBLE else Other.BACKGROUND
    if clause.label == "unknown":
        return Other.UNCLEAR if asks or clause.confidence >= SURE else Other.BACKGROUND
    if clause.label in set(Intent):
        intent = Intent(clause.label)
        if intent in settled:
            return intent if asks else Other.BACKGROUND
        if is_action(intent) and clause.confidence >= SURE and not cues.forbids(intent, clause.text):
            return intent if asks or not settled else Other.UNCLEAR
    return Other.UNCLEAR if asks else Other.BACKGROUND
