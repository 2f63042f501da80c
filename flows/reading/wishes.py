"""From clauses to wishes: each request with the words around it, and none that was taken back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from contracts.categories import Intent, Remark
from flows.reading import cues
from flows.reading.clauses import LIKELY, SURE, Clause
from flows.reading.retractions import standing
from flows.reading.weighing import Other, Role, is_action, weigh
from shortrein import Escalate

_REPLY = re.compile(r"\s*(?:re|fwd?|aw)\s*:", re.IGNORECASE)
_PRONOUN = cues.pattern(r"that(?= \w+(?: \w+)?\?|\?)|this|they|them|those|(?<!is )it")
_CAN_I = cues.pattern(r"too late to|(?:can|could|may) (?:i|we)|still possible")
_NUMBER = re.compile(r"\d{6,}")


@dataclass(frozen=True)
class Wish:
    """A request that is not yet matched to any order."""

    intent: Intent
    said: tuple[str, ...]
    """The clauses that ask for it."""
    around: tuple[str, ...] = ()
    """The clauses that ask for nothing and are nearer to this wish than to any other."""
    elsewhere: tuple[str, ...] = ()
    """The rest of the message."""
    settlement: tuple[str, ...] = ()
    """What it says about where money should go, or come from."""
    sentence: str = ""
    before: str = ""
    """The sentence before that one."""
    answers: Mapping[str, str] = field(default_factory=dict)
    """The customer's replies to our questions about it, by the question's opening words."""

    @property
    def text(self) -> str:
        return "\n".join(self.said)

    @property
    def question(self) -> str:
        """Worded to stand alone: "How long does that take?" needs what came before it."""
        size = len(self.sentence.split())
        leans = size < 5 or (size < 14 and _PRONOUN.search(self.text))
        return f"{self.before} {self.sentence}".strip() if leans else self.sentence

    @property
    def scope(self) -> str:
        return "\n".join((*self.said, *self.around))


def not_understood(reason: str) -> Escalate:
    return Escalate("not_understood", reason)


def wishes_in(clauses: Sequence[Clause], subject: Clause | None) -> list[Wish] | Escalate:
    """An empty list means that the message only takes something back."""
    clauses = list(clauses)
    roles = weigh(clauses)
    if Other.UNCLEAR in roles:
        return _given_up([c for c, role in zip(clauses, roles, strict=True) if role is Other.UNCLEAR])
    if subject and not _REPLY.match(subject.text) and Remark.RETRACTION not in roles:
        (role,) = weigh([subject])
        asked = {role for role in roles if isinstance(role, Intent)}
        if isinstance(role, Intent) and not asked and subject.confidence >= SURE:
            clauses, roles = [subject, *clauses], [role, *roles]
        elif _only_in_subject(subject, role, asked):
            return not_understood("The subject asks for something that the message does not.")

    if isinstance(kept := standing(clauses, roles), str):
        return not_understood(kept)
    if not any(isinstance(role, Intent) or role is Remark.RETRACTION for role in kept):
        return Escalate("unknown", "No request that this desk handles was recognised.")
    wishes = _gathered(clauses, kept)
    if Remark.SETTLEMENT in kept and _money_is_adrift(clauses, kept):
        return not_understood("It says where money should go, and not what for.")
    if (stray := _stray(clauses)) and not _NUMBER.search(subject.text if subject else ""):
        return _given_up(stray)
    if any(_may_be_meant_in_earnest(wish) for wish in wishes):
        return not_understood("It may be a question about the rules, or a request to act on an order.")
    if any(w.intent is not Intent.POLICY and cues.FOR_ANOTHER.search(w.text) for w in wishes):
        return Escalate("foreign_order", "It seems to be about somebody else's order or account.")
    return wishes


def _stray(clauses: list[Clause]) -> list[Clause]:
    """With no order number to anchor a ticket, a remark that is surely not ours may be its real matter."""
    if any(_NUMBER.search(clause.text) for clause in clauses):
        return []
    return [clause for clause in clauses if clause.label == "unknown" and clause.confidence >= SURE]


def _may_be_meant_in_earnest(wish: Wish) -> bool:
    """An order number beside "Is it too late to cancel?", and nothing to say that it is idle."""
    idle = cues.HYPOTHETICAL.search(wish.scope) or cues.UNDECIDED.search(wish.scope)
    earnest = _CAN_I.search(wish.text) and cues.plainly_urged(wish.text) and _NUMBER.search(wish.scope)
    return wish.intent is Intent.POLICY and bool(earnest) and not idle


def _given_up(unclear: list[Clause]) -> Escalate:
    for clause in unclear:
        if clause.label == "unknown" and clause.confidence >= LIKELY:
            return Escalate("unknown", f"This desk does not handle “{clause.text}”")
    return Escalate("unsure", f"This part was not understood: “{unclear[0].text}”")


def _only_in_subject(subject: Clause, role: Role, asked: set[Intent]) -> bool:
    commands = role in cues.plainly_urged(subject.text) and bool(_NUMBER.search(subject.text))
    return commands and Intent.POLICY not in asked and not any(map(is_action, asked))


def _money_is_adrift(clauses: list[Clause], roles: list[Role]) -> bool:
    if any(is_action(role) or role is Intent.POLICY for role in roles):
        return False
    pairs = zip(clauses, roles, strict=True)
    return any(role is Remark.SETTLEMENT and clause.confidence >= SURE for clause, role in pairs)


def _gathered(clauses: list[Clause], roles: list[Role]) -> list[Wish]:
    groups = _groups(clauses, roles)
    asking = sorted(place for group in groups for place in group)
    if not asking:
        return []
    owner = {place: _nearest(place, asking, clauses) for place in range(len(clauses)) if place not in asking}
    settling = [place for place in owner if roles[place] is Remark.SETTLEMENT]
    wishes = []
    for group in groups:
        near = [place for place in owner if owner[place] in group and roles[place] is Other.BACKGROUND]
        far = [place for place in range(len(clauses)) if place not in group and place not in near]
        money = [place for place in settling if _last_before(place, asking) in group]
        said, around, elsewhere, settlement = (
            tuple(clauses[place].text for place in places) for places in (group, near, far, money)
        )
        intent = Intent(str(roles[group[0]]))
        lead = next((place for place in group if "?" in clauses[place].sentence), group[0])
        sentence = clauses[lead].sentence
        before = next((c.sentence for c in reversed(clauses[:lead]) if c.sentence != sentence), "")
        wishes.append(Wish(intent, said, around, elsewhere, settlement, sentence, before))
    return wishes


def _groups(clauses: list[Clause], roles: list[Role]) -> list[list[int]]:
    """Clauses of one intent make one wish, unless they name different orders or ask different things."""
    groups: list[list[int]] = []
    for place, role in enumerate(roles):
        if not isinstance(role, Intent):
            continue
        earlier = next((group for group in reversed(groups) if roles[group[0]] is role), None)
        if earlier and not _apart(role, [clauses[other] for other in earlier], clauses[place]):
            earlier.append(place)
        else:
            groups.append([place])
    return groups


def _apart(intent: Intent, earlier: list[Clause], clause: Clause) -> bool:
    if intent is Intent.POLICY:
        return clause.sentence != earlier[-1].sentence and all("?" in c.text for c in (clause, *earlier))
    before = {number for other in earlier for number in _NUMBER.findall(other.text)}
    now = set(_NUMBER.findall(clause.text))
    return bool(before and now and not before & now)


def _last_before(place: int, asking: list[int]) -> int:
    return max((other for other in asking if other < place), default=asking[0])


def _nearest(place: int, asking: list[int], clauses: list[Clause]) -> int:
    """A remark belongs to a request in its own sentence; else to the one that it introduces or follows."""
    previous = _last_before(place, asking)
    following = min((other for other in asking if other > place), default=previous)
    for candidate in (previous, following):
        if clauses[candidate].sentence == clauses[place].sentence:
            return candidate
    introduces = _NUMBER.search(clauses[place].text) and not _NUMBER.search(clauses[following].text)
    already_named = any(_NUMBER.search(clause.text) for clause in clauses[:place])
    return following if introduces and already_named else previous
