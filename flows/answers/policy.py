"""Answers from the shop's policies: the sentence or two that answer, or nothing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flows.answers.topics import (
    OVERVIEW,
    POINTS,
    REFUND_METHOD,
    REFUND_TIME,
    SUBJECTS,
    WHEN_POSSIBLE,
    Point,
    Subject,
)
from flows.matching.naming import GENERAL
from flows.matching.words import DETERMINERS, PHRASE_ENDS, stems
from flows.reading.cues import pattern
from flows.wording import sentences
from shortrein import Escalate, Passage, Statement, say

MOST_POINTS = 2
MOST_OTHER_WORDS = 1
LEAST_COVERAGE = 0.6
"""Of a question's own words, the share that a passage must hold when the question raises no known point."""

_FOLLOWS_ON = re.compile(
    r"(?:Other|Otherwise|There (?:cannot|is no)|After that|Once it|However|But|It is|We do not)\b"
)
_LEANS_BACK = re.compile(r"(?:After that|That|It|The agent)\b")
_QUESTION_WORDS = """
    what how do doe why there any ever alway get need want know like use ask take allow possible tell me about
"""
_EMPTY = frozenset(_QUESTION_WORDS.split()) | PHRASE_ENDS | DETERMINERS
_ABOUT_PERMISSION = pattern(
    r"can|can'?t|could|may|possible|able|allow\w*|let|permit\w*|eligible|late|until|status|stage|state|point"
    r"|only",
    r"(?:ha(?:ve|s)|needs?) to (?:be|have)|must|cut-?off|wait for|how long do",
)
_WHEN = pattern(r"(?:what|which) (?:point|stage|status|state|situation|orders)|until when|how late|when can")
_ORDER_LIFE = re.compile(
    r"cancel|return|exchang|chang|modif|edit|amend|switch|swap|redirect|ship|sen[dt]|deliver|arriv|process"
    r"|dispatch"
    r"|pend|transit|plac|order|checkout|after|before|once|still|already|yet|been|hasn|it'|what'|that'|some"
    r"|custom"
    r"|polic|rule|work|general|eligib|start|wait|long|cut|off|hello|too|no$|u$"
)
_A_SPECIAL_CASE = re.compile(
    r"\b(?:opened|unopened|worn|damaged|broken|faulty|defective|sale|clearance|packaging|tags?|receipt"
    r"|in[- ]store|after \d+|cash|in person|physical|price (?:drop|match)|drops?|partial\w*|part of|quantity"
    r"|add|remove"
    r"|mean\??$)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Need:
    point: Point
    subject: Subject | None

    @property
    def search(self) -> str:
        if self.subject is None:
            return self.point.search
        return f"{self.subject.search}: {self.point.search}"


def searches_for(question: str) -> list[str]:
    return [need.search for need in _needs(question)] or [question]


def from_policy(question: str, found: Mapping[str, Sequence[Passage]]) -> Statement | Escalate:
    if needs := _needs(question):
        first, *more = [_meeting(need, found.get(need.search, ())) for need in needs]
        quotes = [first, *filter(None, more)] if first else []
    else:
        quotes = [(p, p.quote) for p in found.get(question, ()) if _covers(question, p)][:1]
    told = " ".join(quote for _, quote in quotes).lower()
    if not quotes or any(case.lower() not in told for case in _A_SPECIAL_CASE.findall(question)):
        return Escalate("unanswered", f"Our policies do not answer “{question}”")
    quotes = list(dict.fromkeys(quotes))
    text = "Our policy says: " + " And: ".join(f"“{quote.replace('**', '')}”" for _, quote in quotes)
    return say(text, *(passage.evidence().cite(quote) for passage, quote in quotes))


def _needs(question: str) -> list[Need]:
    subject = next((subject for subject in SUBJECTS if subject.asked.match(question)), None)
    points = [point for point in POINTS if point.asked.match(question)]
    if points == [WHEN_POSSIBLE] and not _only_asks_when(question):
        return []
    if subject is None or subject is SUBJECTS[-1]:
        points = [point for point in points if point is not WHEN_POSSIBLE]
    if not points and re.search("refund", question, re.IGNORECASE) and OVERVIEW.match(question):
        return [Need(REFUND_METHOD, subject), Need(REFUND_TIME, subject)]
    return [Need(point, subject) for point in points[:MOST_POINTS]]


def _only_asks_when(question: str) -> bool:
    """ "Can I return it after delivery?" does; "Can I return half of a set after delivery?" asks more."""
    if _WHEN.search(question):
        return True
    own = [stem for stem in stems(question) if stem not in _EMPTY | GENERAL and stem.isalpha()]
    own = [stem for stem in own if not (_ORDER_LIFE.match(stem) or _ABOUT_PERMISSION.fullmatch(stem))]
    return len(own) <= MOST_OTHER_WORDS and bool(
        _ABOUT_PERMISSION.search(question) or OVERVIEW.match(question)
    )


def _meeting(need: Need, passages: Sequence[Passage]) -> tuple[Passage, str] | None:
    """The sentence that meets the point; of several, the one that is most plainly about the subject."""
    best, best_fit = None, -1 if need.point.any_subject or need.subject is None else 0
    for passage in passages:
        parts = sentences(passage.text)
        for place, sentence in enumerate(parts):
            named = need.subject.named if need.subject else None
            fit = 2 * bool(named.search(passage.section)) + bool(named.search(sentence)) if named else 0
            if fit > best_fit and need.point.answer.match(sentence):
                best, best_fit = (passage, _with_neighbours(passage.text, parts, place, need.point)), fit
    return best


def _with_neighbours(text: str, parts: list[str], place: int, point: Point) -> str:
    first = place - 1 if place and _LEANS_BACK.match(parts[place]) else place
    following = "".join(parts[place + 1 : place + 2])
    last = place + 1 if _FOLLOWS_ON.match(following) or point.answer.match(following) else place
    start = text.index(parts[first])
    return text[start : text.index(parts[last], start) + len(parts[last])]


def _covers(question: str, passage: Passage) -> bool:
    """Whether it holds most of the question's words, and most of those that are not a shop's usual ones."""
    held = {stem[:5] for stem in stems(f"{passage.section} {passage.quote}")}
    asked = {stem for stem in stems(question) if stem not in _EMPTY and stem.isalpha()}
    for words in (asked, asked - GENERAL):
        if words and sum(word[:5] in held for word in words) < LEAST_COVERAGE * len(words):
            return False
    return bool(asked)
