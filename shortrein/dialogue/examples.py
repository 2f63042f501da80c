"""Labelled messages, and the tickets that training composes from them.

A row's `label` lists procedures and then any flags, as in `damaged+status remedy=refund`. Its text may mark
the words for a slot, as in `[one](count) of the [mugs](items:damaged) broke`.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple, Self

from pydantic import ConfigDict

from shortrein.core.attempt import UNKNOWN
from shortrein.core.values import Frozen
from shortrein.files.records import read_records

DETAIL, ADDITION, RETRACTION = "detail", "addition", "retraction"
"""The labels of a follow-up that answers or corrects the open request, adds to it, or takes it back."""

KEEP, ALL, SOME, COUNT, LEFT = QUALIFIERS = "keep", "all", "some", "count", "left"
"""Marks that qualify a choice among records: not this one, all, some unnamed, so many, all but so many."""

_FRAME = "{message}"
_MARK = re.compile(r"\[([^\[\]]+)\]\((\w+)(?::(\w+))?\)")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_LIST_JOINT = re.compile(r",? (?:(?:and|&|plus) )?(?:the |my )?")
_CLAUSE_END = re.compile(r"(?<=[.,!?;])(?= )|(?<=\S)(?=\n)")
_OFTEN_LISTED = 30
_JOINTS = ("", "", "Also,", "Also", "And", "Separately,", "One more thing:", "P.S.", "Oh and", "btw")
_NAMES = (
    "Ada",
    "Ben",
    "Chloe",
    "Dev",
    "Elif",
    "Femi",
    "Grace Lee",
    "Hugo Marsh",
    "Ines",
    "Jun Park",
    "K. Rao",
)


class Row(Frozen):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str = ""
    label: str
    subject: str = ""
    after: str = ""
    """For a follow-up, the procedure of the open request."""


class Piece(NamedTuple):
    text: str
    role: str = ""
    serves: str = ""


@dataclass(frozen=True)
class Message:
    labels: frozenset[str]
    flags: frozenset[str]
    subject: tuple[Piece, ...]
    body: tuple[Piece, ...]
    after: str = ""
    marked: bool = True
    """False if nobody marked its slots, so that its plain words say nothing about them."""

    @classmethod
    def of(cls, row: Row, *, marked: bool) -> Self:
        joined, *flags = row.label.split() or [UNKNOWN]
        labels = frozenset(joined.split("+"))
        sole = next(iter(asked)) if len(asked := labels - {UNKNOWN}) == 1 else ""
        subject, body = (tuple(_pieces(text, sole)) for text in (row.subject, row.text))
        return cls(labels, frozenset(flags), subject, body, row.after, marked)

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.body)

    @property
    def is_frame(self) -> bool:
        """A greeting or a signature, to be put around other messages."""
        return _FRAME in self.text


def read_messages(files: Iterable[Path]) -> list[Message]:
    messages = []
    for file in files:
        rows = list(read_records(file, Row))
        marked = sum(bool(_MARK.search(row.text)) for row in rows) > len(rows) / 10
        messages += [Message.of(row, marked=marked or bool(_MARK.search(row.text))) for row in rows]
    return messages


class _Thing(Frozen):
    name: str
    synonyms: str


def read_synonyms(files: Iterable[Path]) -> list[tuple[str, str]]:
    """Pairs of what a customer might say, and the name of the thing that it means."""
    things = [thing for file in files for thing in read_records(file, _Thing)]
    return [
        (said.strip().lower(), it.name) for it in things for said in it.synonyms.split(";") if said.strip()
    ]


def _pieces(text: str, sole: str) -> Iterator[Piece]:
    end = 0
    for mark in _MARK.finditer(text):
        yield Piece(text[end : mark.start()])
        yield Piece(mark[1], mark[2], mark[3] or sole)
        end = mark.end()
    yield Piece(text[end:])


class Composer:
    """Varies messages as mail varies: other products, greetings, a second matter, slips of the finger."""

    def __init__(self, messages: Sequence[Message], seed: int) -> None:
        self._random = random.Random(seed)
        self._frames = [message.text.split(_FRAME, 1) for message in messages if message.is_frame]
        self.messages = [message for message in messages if not message.is_frame]
        self._joinable = [message for message in self.messages if _stands_alone(message)]
        self._afters = sorted({message.after for message in self.messages if message.after})
        self._fillers: dict[str, list[str]] = defaultdict(list)
        self._subjects: dict[frozenset[str], list[tuple[Piece, ...]]] = defaultdict(list)
        for message in self.messages:
            if len(message.subject) == 1 and message.subject[0].text:  # one that marks nothing
                self._subjects[message.labels].append(message.subject)
        self._list_joints: dict[str, list[str]] = defaultdict(list)
        for message in self.messages:
            for first, joint, second in zip(message.body, message.body[1:], message.body[2:], strict=False):
                if first.role and first.role == second.role and _LIST_JOINT.fullmatch(joint.text):
                    self._list_joints[first.role].append(joint.text)
        for piece in (piece for message in self.messages for piece in message.body):
            if piece.role and _is_replaceable(piece):
                self._fillers[piece.role].append(piece.text)

    def varied(self, message: Message) -> Message:
        chance = self._random.random
        if chance() < 0.25 and message.text and not message.after:
            message = self._resubjected(message)
        if _stands_alone(message) and chance() < 0.07:
            message = self._joined(message, self._random.choice(self._joinable))
        elif self._afters and (_stands_alone(message) or "{order}" in message.text) and chance() < 0.08:
            message = self._as_follow_up(message)
        if chance() < 0.35 and len(message.subject) == 1:
            message = replace(message, body=tuple(map(self._refilled, message.body)))
        if chance() < 0.2 and not any(piece.role in (COUNT, LEFT) for piece in message.body):
            message = replace(message, body=tuple(it for piece in message.body for it in self._listed(piece)))
        for share in (0.25, 0.05) if self._frames else ():
            if chance() < share and message.text:
                before, after = self._random.choice(self._frames)
                message = replace(message, body=(Piece(before), *message.body, Piece(after)))
        if chance() < 0.3:
            bare = chance() < 0.5
            message = replace(message, body=tuple(self._careless(piece, bare) for piece in message.body))
        return self.filled(message)

    def spliced(self, message: Message) -> Message:
        """With a clause dropped, or one of another message added. What it then asks for is not known."""
        clauses, marked = _clauses(message.body), message.marked
        if len(clauses) > 1 and self._random.random() < 0.6:
            del clauses[self._random.randrange(len(clauses))]
        else:
            other = self._random.choice(self.messages)
            added, marked = self._random.choice(_clauses(other.body)), marked and other.marked
            clauses.insert(self._random.randint(0, len(clauses)), [Piece(" "), *added, Piece(" ")])
        body = tuple(piece for clause in clauses for piece in clause)
        return replace(message, labels=frozenset(), flags=frozenset(), body=body, marked=marked)

    def filled(self, message: Message) -> Message:
        """With an invented name or number for each placeholder."""
        subject, body = (
            tuple(piece._replace(text=_PLACEHOLDER.sub(self._invented, piece.text)) for piece in pieces)
            for pieces in (message.subject, message.body)
        )
        return replace(message, subject=subject, body=body)

    def _invented(self, placeholder: re.Match[str]) -> str:
        if placeholder[1] == "name":
            return self._random.choice(_NAMES)
        if placeholder[1] == "tracking":
            return str(self._random.randrange(10**11, 10**12))
        letters = "".join(self._random.choices(ascii_uppercase, k=self._random.randint(1, 3)))
        prefix = self._random.choice(("#", "#", "", "", f"#{letters}", f"{letters}-", f"{letters}-", "ORD-"))
        return f"{prefix}{self._random.randrange(1000, 10**7)}"

    def _resubjected(self, message: Message) -> Message:
        """With the subject of a like message, its bare label, or nothing but a number."""
        if len(message.subject) > 1:
            return message
        named = " ".join(sorted(message.labels - {UNKNOWN})).replace("_", " ")
        plain = self._random.choice(
            (f"{named} {{order}}", named, "{order}", "Order {order}", "Question", "Help")
        )
        like = self._subjects.get(message.labels)
        return replace(
            message,
            subject=self._random.choice(like) if like and self._random.random() < 0.6 else (Piece(plain),),
        )

    def _as_follow_up(self, message: Message) -> Message:
        """A new matter, raised in a conversation about another."""
        after = self._random.choice(self._afters)
        if message.after or not message.labels or after in message.labels or len(message.subject) > 1:
            return message
        return replace(message, after=after, subject=(Piece(""),))

    def _joined(self, first: Message, second: Message) -> Message:
        if first.labels & second.labels or (first.flags and second.flags):
            return first
        body = (*first.body, Piece(f" {self._random.choice(_JOINTS)} "), *second.body)
        return replace(
            first, labels=first.labels | second.labels, flags=first.flags | second.flags, body=body
        )

    def _refilled(self, piece: Piece) -> Piece:
        fillers = self._fillers.get(piece.role)
        return (
            piece._replace(text=self._random.choice(fillers)) if fillers and _is_replaceable(piece) else piece
        )

    def _listed(self, piece: Piece) -> list[Piece]:
        """Sometimes with another of its kind after it, where the examples often list such things."""
        joints = self._list_joints.get(piece.role, [])
        if len(joints) < _OFTEN_LISTED or not _is_replaceable(piece) or self._random.random() < 0.5:
            return [piece]
        return [piece, Piece(self._random.choice(joints)), self._refilled(piece)]

    def _careless(self, piece: Piece, bare: bool) -> Piece:
        text = re.sub(r"[.,!?'’]", "", piece.text) if bare else piece.text
        return piece._replace(text=re.sub(r"(?<!\{)\b[a-z]{4,}\b", self._mistyped, text))

    def _mistyped(self, found: re.Match[str]) -> str:
        word = found[0]
        if self._random.random() > 0.12:
            return word
        at = self._random.randrange(1, len(word) - 1)
        return word[:at] + self._random.choice(("", word[at + 1] + word[at], word[at] * 2)) + word[at + 2 :]


def _clauses(pieces: Sequence[Piece]) -> list[list[Piece]]:
    clauses: list[list[Piece]] = [[]]
    for piece in pieces:
        first, *rest = [piece.text] if piece.role else _CLAUSE_END.split(piece.text)
        clauses[-1].append(piece._replace(text=first))
        clauses += [[Piece(text)] for text in rest]
    return clauses


def _is_replaceable(piece: Piece) -> bool:
    return (
        piece.role not in (ALL, SOME, COUNT, LEFT) and len(piece.text.split()) <= 3 and "{" not in piece.text
    )


def _stands_alone(message: Message) -> bool:
    """It names its own matter, so that beside another message it cannot be taken for a part of that one."""
    if message.after or not message.marked or len(message.labels) != 1:
        return False
    if UNKNOWN in message.labels:
        return len(message.text.split()) >= 6
    return any(piece.role and piece.role not in QUALIFIERS for piece in message.body)
