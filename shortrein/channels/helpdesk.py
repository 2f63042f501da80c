"""What helpdesks have in common: people work in the same conversation, and they come first."""

import hmac
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import anyio
from sqlalchemy import Connection

from shortrein.channels.arrival import Arrival, admit, thread_of
from shortrein.channels.channel import Delivered, Sent, Undelivered, Withheld
from shortrein.channels.http import CallError
from shortrein.core.outcome import Outcome
from shortrein.core.status import Status
from shortrein.core.ticket import Origin, Submission
from shortrein.store import intake
from shortrein.store.messages import Payload
from shortrein.store.outbox import Message

# The private notes that we leave for the people in a helpdesk.


_LONGEST_QUOTE = 400
_MOST_CITATIONS = 20


def hand_over_note(parcel: Payload, link: str | None) -> str:
    outcome = parcel.outcome
    need = (
        "An action waits for approval" if outcome.status is Status.NEEDS_APPROVAL else "This needs a person"
    )
    parts = [f"{'Urgent. ' if parcel.urgent else ''}{need}: {outcome.reason}"]
    if doubt := parcel.route_back.get("unverified"):
        parts.append(f"No account was looked at: {doubt}.")
    return "\n\n".join([*parts, *_evidence(outcome), f"{review_line(parcel)} {link or parcel.review_id}"])


def review_line(parcel: Payload) -> str:
    return f"Review of {parcel.outcome.id}:"


def withheld_note(parcel: Payload, reason: str) -> str:
    outcome = parcel.outcome
    parts = [f"{reason} This reply was not sent:", outcome.reply or ""]
    return "\n\n".join([*parts, *_evidence(outcome), f"Ticket: {outcome.id}"])


def _evidence(outcome: Outcome) -> list[str]:
    cited = dict.fromkeys(
        f"- {citation.source}: {' '.join(citation.quote.split())[:_LONGEST_QUOTE]}"
        for citation in outcome.citations[:_MOST_CITATIONS]
    )
    return ["\n".join(["Evidence:", *cited])] if cited else []


SIGNATURE_SECONDS = 3600
"""How old a delivery may be. Within it a replay is harmless, since a message makes one ticket."""

Json = dict[str, Any]
ReviewLink = Callable[[str | None], str | None]
Author = Literal["us", "person", "other"]
"""`other` is the customer, or one of the helpdesk's own automations."""


class Signature(NamedTuple):
    expected: str
    given: str
    signed_at: float


@dataclass(frozen=True)
class Post:
    id: int
    by: Author
    public: bool
    text: str


@dataclass(frozen=True)
class Conversation:
    id: int
    posts: list[Post]
    handed_over: bool
    exposed: str | None = None
    """Why a public reply would reach someone other than the sender."""
    version: str = ""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Incoming:
    """A customer's message, as any helpdesk reports it."""

    id: int
    conversation: int
    author: int
    subject: str | None
    text: str | None
    handed_over: bool
    address: str | None = None
    inbox: int | None = None
    unverified: str | None = None
    trouble: str | None = None
    """Why a person must take it."""

    def doubted(self, reason: str) -> Self:
        return replace(self, unverified=reason)


class Helpdesk(ABC):
    """Its abstract methods that call the helpdesk raise `CallError`."""

    AT_ONCE: ClassVar[int] = 4
    WAITS_SECONDS: ClassVar[float]
    """How long the helpdesk waits for us to acknowledge a webhook."""

    def __init__(self, name: str, account: object, review_link: ReviewLink) -> None:
        self._name, self._review_link = name, review_link
        self.source = f"{name}:{account}"

    @abstractmethod
    def signature(self, headers: Mapping[str, str], body: bytes) -> Signature: ...

    @abstractmethod
    def parse(self, body: bytes) -> Incoming | None:
        """The customer's message in a webhook, if it holds one. Raises `ValidationError` on a bad shape."""

    @abstractmethod
    async def confirm(self, message: Incoming) -> Incoming | None:
        """With what only the helpdesk's API can say of its sender. None if that is no customer."""

    @abstractmethod
    async def read(self, conversation: int, after: int) -> Conversation:
        """It holds at least the posts that follow post `after`."""

    @abstractmethod
    async def reply(self, conversation: Conversation, text: str) -> None: ...

    @abstractmethod
    async def hand_over(self, conversation: Conversation, note: str | None) -> None: ...

    def is_signed(self, headers: Mapping[str, str], body: bytes) -> bool:
        try:
            expected, given, signed_at = self.signature(headers, body)
        except (KeyError, ValueError, OverflowError):
            return False
        fresh = abs(time.time() - signed_at) <= SIGNATURE_SECONDS
        return hmac.compare_digest(expected.encode(), given.encode()) and fresh

    async def receive(self, body: bytes) -> Incoming | None:
        """A message whose sender cannot be looked up in time is kept for a person."""
        if (message := self.parse(body)) is None:
            return None
        try:
            with anyio.fail_after(self.WAITS_SECONDS - 2):
                return await self.confirm(message)
        except (CallError, TimeoutError, LookupError, TypeError) as error:
            cause = str(error) if isinstance(error, CallError) else f"{type(error).__name__}."
            unknown = message.doubted(f"{self._name.title()} could not be asked who the sender is")
            return replace(unknown, trouble=f"The sender could not be looked up. {cause}")

    def ticket_of(self, connection: Connection, message: Incoming) -> str | None:
        """A repeat is told by its id alone: the helpdesk may say something else about its sender by now."""
        stored = intake.find(connection, self.source, str(message.id))
        return stored.id if stored else None

    def take(self, connection: Connection, message: Incoming) -> str | None:
        """Store a customer's message, unless people have the conversation. Returns the ticket's id."""
        if ticket_id := self.ticket_of(connection, message):
            return ticket_id
        thread = thread_of(connection, self._arrival(message))
        # While an action waits we go on listening, since the customer may withdraw it.
        waits = any(earlier.status in (Status.NEEDS_APPROVAL, Status.ACTING) for earlier in thread)
        if message.handed_over and not waits:
            return None
        if any(int(earlier.external_id or 0) > message.id for earlier in thread):
            message = replace(message, trouble="It reached us after a later message, which may overrule it.")
        return admit(connection, self._arrival(message)).outcome.id

    def _arrival(self, message: Incoming) -> Arrival:
        words, doubt = (message.text or "").strip(), message.unverified
        submission = Submission(
            external_id=str(message.id),
            sender=message.address or f"visitor-{message.author}@{self._name}.invalid",
            subject=message.subject or "",
            body=words or f"(No text. See the conversation in {self._name.title()}.)",
        )
        origin = Origin(
            source=self.source,
            channel=self._name,
            route_back={"conversation": message.conversation, "message": message.id, "unverified": doubt},
            unverified=doubt,
            for_person=message.trouble or (None if words else "The message has no text."),
            hands_over=True,
        )
        return Arrival(submission, origin, (f"conversation:{message.conversation}",))

    async def send(self, message: Message) -> Sent:
        route = message.parcel.route_back
        asked = int(str(route["message"]))
        try:
            conversation = await self.read(int(str(route["conversation"])), asked)
            return await self._send(
                message, conversation, [post for post in conversation.posts if post.id > asked]
            )
        except CallError as error:
            return error.undelivered()
        except (LookupError, TypeError):
            return Undelivered("The helpdesk's answer was not in the form that it publishes.")

    async def _send(self, message: Message, conversation: Conversation, since: list[Post]) -> Sent:
        parcel = message.parcel
        if parcel.kind == "note":
            await self._note(conversation, hand_over_note(parcel, self._review_link(parcel.review_id)), since)
            return Delivered()
        text = _inert(parcel.outcome.reply or "")
        # There is no idempotency key, so we look for an earlier try. A person's retry counts from one again.
        if _is_posted(text, [post for post in since if post.public]):
            return Delivered()
        if reason := _why_withhold(parcel, conversation, since):
            await self._note(conversation, withheld_note(parcel, reason), since)
            return Withheld(reason)
        await self.reply(conversation, text)
        return Delivered()

    async def _note(self, conversation: Conversation, note: str, since: list[Post]) -> None:
        await self.hand_over(conversation, None if _is_posted(note, since) else _inert(note))


def _why_withhold(parcel: Payload, conversation: Conversation, since: list[Post]) -> str | None:
    if any(post.by == "person" and post.public for post in since):
        return "A person has replied meanwhile."
    # A reply that follows our own hand-over of this ticket is one that a reviewer wrote or approved.
    reviewed = parcel.outcome.status is Status.RESOLVED or any(
        post.by == "us" and _words(review_line(parcel)) in _words(post.text) for post in since
    )
    if conversation.handed_over and not reviewed:
        return "A person has taken the conversation."
    return conversation.exposed


def _is_posted(text: str, posts: list[Post]) -> bool:
    """Helpdesks change spacing and markup, so only the words are compared."""
    return any(post.by == "us" and _words(post.text) == _words(text) for post in posts)


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _inert(text: str) -> str:
    """Both helpdesks fill in Liquid templates in what we post, and Chatwoot acts on mention links."""
    return re.sub(r"\{(?=[{%])", "{ ", text).replace("mention://", "mention: //")
