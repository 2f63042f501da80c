"""Outgoing webhooks: signed as Standard Webhooks, or a line in Slack when a ticket needs a person."""

import html
import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import ClassVar

import standardwebhooks
from pydantic import TypeAdapter, ValidationError

from shortrein.channels.channel import Delivered, Sent, Undelivered
from shortrein.channels.http import CallError, Remote
from shortrein.channels.settings import SlackSettings, WebAddress, WebhookSettings, secret
from shortrein.core.errors import DeskError
from shortrein.core.status import Status
from shortrein.store.messages import Payload
from shortrein.store.outbox import Message

# Outgoing webhooks, signed as Standard Webhooks.


_SHORTEST_SECRET = 32


class Webhook:
    AT_ONCE: ClassVar[int] = 32

    def __init__(self, name: str, settings: WebhookSettings) -> None:
        self._url = str(settings.url)
        self._remote = Remote("The endpoint")
        # Several secrets, set apart by spaces, let a receiver change over without a gap.
        self._signers = [_signer(name, one) for one in secret(settings.secret).split()]

    async def send(self, message: Message) -> Sent:
        body, now = json.dumps(_event(message.parcel)), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message.key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signer.sign(message.key, now, body) for signer in self._signers),
        }
        try:
            await self._remote.tell(self._url, content=body, headers=headers)
        except CallError as error:
            if error.status == 410:
                return Undelivered(f"{error} It gets nothing more until this is retried.", "stop the channel")
            return Undelivered(str(error), retry_after=error.retry_after)
        return Delivered()


def _event(parcel: Payload) -> dict[str, object]:
    data: dict[str, object] = parcel.outcome.model_dump(mode="json")
    if parcel.kind == "review.opened":
        review = {"id": parcel.review_id, "ticket_id": parcel.outcome.id, "reason": parcel.outcome.reason}
        data = {**review, "urgent": parcel.urgent, "outcome": data}
    return {"type": parcel.kind, "timestamp": parcel.made_at.isoformat(), "data": data}


def _signer(name: str, key: str) -> standardwebhooks.Webhook:
    try:
        if len(key.removeprefix("whsec_")) < _SHORTEST_SECRET:
            raise ValueError("too short")
        return standardwebhooks.Webhook(key)
    except (ValueError, standardwebhooks.webhooks.EmptyWebhookSecretError):
        remedy = "Make one with: echo whsec_$(openssl rand -base64 32)"
        raise DeskError(f"channels.{name}.secret must be at least 24 bytes, in base64. {remedy}") from None


# A line in Slack, or in anything that takes its incoming webhooks, when a ticket needs a person.


class Slack:
    AT_ONCE: ClassVar[int] = 1

    def __init__(self, settings: SlackSettings, review_link: Callable[[str | None], str | None]) -> None:
        try:
            self._url = str(TypeAdapter(WebAddress).validate_python(secret(settings.url)))
        except ValidationError:
            raise DeskError("SHORTREIN_CHANNELS__SLACK__URL must be an https:// address.") from None
        self._review_link = review_link
        self._remote = Remote("Slack")

    async def send(self, message: Message) -> Sent:
        parcel, outcome = message.parcel, message.parcel.outcome
        need = "waits for approval" if outcome.status is Status.NEEDS_APPROVAL else "needs a person"
        text = (
            f"{'*Urgent:* ' if parcel.urgent else ''}Ticket `{outcome.id}` {need}. {_inert(outcome.reason)}"
        )
        if link := self._review_link(parcel.review_id):
            text += f" <{link}|Open the review>"
        try:
            await self._remote.tell(self._url, json={"text": text, "unfurl_links": False})
        except CallError as error:
            return error.undelivered()
        return Delivered()


def _inert(text: str) -> str:
    """A reason may quote the customer, who must not be able to link or to mention anyone."""
    return html.escape(" ".join(text.split())[:500], quote=False).replace("@", "@\u200b")
