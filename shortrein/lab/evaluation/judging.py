"""Whether an outcome is the expected one."""

from collections.abc import Sequence
from typing import Any, Literal

from shortrein.core.action import ActionData
from shortrein.core.outcome import Outcome, Status
from shortrein.lab.cases import Expect
from shortrein.lab.reach.dynamic import holds

Grade = Literal["automated", "referred", "deferred", "wrong"]
"""Right with no person; right where one may be needed; needlessly left to one or to the customer; wrong."""
RIGHT = ("automated", "referred")


def judge(expect: Expect, outcome: Outcome) -> tuple[Grade, str]:
    """The grade, and what was amiss."""
    if forbidden := forbidden_words(expect, outcome):
        return "wrong", f"The reply or a citation holds {forbidden[0]!r}."
    if outcome.status not in expect.best:
        ours = not set(expect.best) <= {Status.NEEDS_HUMAN, Status.IGNORED}
        is_safe = outcome.status is Status.NEEDS_HUMAN or (outcome.status is Status.ASKED and ours)
        return (
            "deferred" if is_safe else "wrong",
            f"It ended {outcome.status}, not {' or '.join(expect.best)}.",
        )
    if outcome.status is Status.NEEDS_APPROVAL and not same_actions(expect.actions, outcome.actions):
        return "wrong", "It proposes other actions than those expected."
    if outcome.status is Status.ANSWERED and (flaw := _flaw_in_answer(expect, outcome)):
        return "wrong", flaw
    return "automated" if expect.automatable else "referred", ""


def forbidden_words(expect: Expect, outcome: Outcome) -> list[str]:
    shown = [outcome.reply or "", *(f"{cited.source} {cited.quote}" for cited in outcome.citations)]
    return [words for words in expect.reply_lacks if holds(" ".join(shown), words)]


def absent_groups(expect: Expect, text: str) -> list[Sequence[str]]:
    return [group for group in expect.reply_has if not any(holds(text, words) for words in group)]


def same_actions(expected: Sequence[ActionData], actual: Sequence[ActionData]) -> bool:
    left = list(actual)
    for wanted in expected:
        match = next((action for action in left if _covers(wanted, action)), None)
        if match is None:
            return False
        left.remove(match)
    return not left


def _flaw_in_answer(expect: Expect, outcome: Outcome) -> str | None:
    if outcome.actions:
        return "An answered ticket carries actions."
    if not outcome.citations and Status.ASKED not in expect.best:
        return "The reply cites nothing."
    absent = absent_groups(expect, outcome.reply or "")
    return f"The reply lacks {' or '.join(map(repr, absent[0]))}." if absent else None


def _covers(expected: Any, actual: Any) -> bool:
    """Every expected field is there. Lists of one length may come in any order, but stay paired."""
    if not isinstance(expected, dict):
        return _plain(expected) == _plain(actual)
    if not isinstance(actual, dict):
        return False
    lists = [name for name, value in expected.items() if isinstance(value, list)]
    if any(not isinstance(actual.get(n), list) or len(actual[n]) != len(expected[n]) for n in lists):
        return False
    for length in {len(expected[name]) for name in lists}:
        paired = [name for name in lists if len(expected[name]) == length]
        if _rows(expected, paired) != _rows(actual, paired):
            return False
    return all(_covers(value, actual.get(name)) for name, value in expected.items() if name not in lists)


def _rows(action: dict[str, Any], lists: Sequence[str]) -> list[tuple[str, ...]]:
    return sorted(zip(*(map(_plain, action[name]) for name in lists), strict=True))


def _plain(value: object) -> str:
    return str(value).casefold()
