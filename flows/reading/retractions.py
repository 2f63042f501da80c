"""Second thoughts. A request is dropped only when the words leave no doubt which one is meant."""

import re

from contracts.categories import Intent, Remark
from flows.reading import cues
from flows.reading.clauses import Clause
from flows.reading.weighing import Other, Role, is_action

_NUMBER = re.compile(r"\d{6,}")
_THE_OTHERS = cues.pattern(r"others?|else|the rest")
_BLUNT = cues.pattern(
    r"never ?mind|nvm|(?:scratch|strike|belay|ignore|disregard) (?:all )?(?:that|this|the above)"
)


def standing(clauses: list[Clause], roles: list[Role]) -> list[Role] | str:
    """The roles once retracted requests have become background, or why that cannot be settled."""
    roles = list(roles)
    actions = [place for place, role in enumerate(roles) if is_action(role)]
    if actions and any(cues.UNDECIDED.search(clause.text) for clause in clauses):
        return "It speaks of a change to an order, and says that nothing is decided."
    for place, clause in enumerate(clauses):
        if roles[place] is not Remark.RETRACTION and not _BLUNT.search(clause.text):
            continue
        hit = [
            other for other in actions if other != place and _aims_at(clause, clauses[other], roles[other])
        ]
        earlier = [other for other in hit if other < place]
        if not hit:
            if actions and roles[place] is Remark.RETRACTION:
                roles[place] = Other.BACKGROUND
            continue
        if not earlier and not any(cues.forbids(Intent(str(roles[other])), clause.text) for other in hit):
            continue
        rest = " ".join(later.text for later in clauses[place:])
        if not earlier or len({roles[other] for other in earlier}) > 1 or not cues.TAKEN_BACK.search(rest):
            return f"It is not clear which requests stand after “{clause.text}”"
        if len({number for other in earlier for number in _NUMBER.findall(clauses[other].text)}) > 1:
            return f"It is not clear which order is meant by “{clause.text}”"
        for other in earlier:
            roles[other] = Other.BACKGROUND
            actions.remove(other)
    return roles


def _aims_at(retraction: Clause, request: Clause, role: Role) -> bool:
    """It does, unless it is about another order, the other things, or another kind of action."""
    numbers, theirs = set(_NUMBER.findall(retraction.text)), set(_NUMBER.findall(request.text))
    if (numbers and theirs and not numbers & theirs) or _THE_OTHERS.search(retraction.text):
        return False
    forbidden = {intent for intent in cues.VERBS if cues.forbids(intent, retraction.text)}
    return not forbidden or role in forbidden
