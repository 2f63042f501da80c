"""A line in Slack, or in anything that takes its incoming webhooks, when a ticket needs a person."""

import html
from collections.abc import Callable

from pydantic import TypeAdapter, ValidationError

from shortrein.channels.channel import Delivered, Sent
from shortrein.channels.http import CallError, Remote
from shortrein.channels.settings import SlackSettings, WebAddress, secret
from shortrein.core.errors import DeskError
from shortrein.core.outcome import Status
from shortrein.store.outbox import Message


class Slack:
    def __init__(self, settings: SlackSettings, review_link: Callable[[str | None], str | None]) -> None:
        try:
            self._url = str(TypeAdapter(WebAddress).validate_python(secret(settings.url)))
        except ValidationError:
            raise DeskError("SHORTREIN_CHANNELS__SLACK__URL must be an https:// address.") from None
        self._review_link = review_link
        self._remote = Remote("Slack")

    def send(self, message: Message) -> Sent:
        parcel, outcome = message.parcel, message.parcel.outcome
        need = "waits for approval" if outcome.status is Status.NEEDS_APPROVAL else "needs a person"
        text = (
            f"{'*Urgent:* ' if parcel.urgent else ''}Ticket `{outcome.id}` {need}. {_inert(outcome.reason)}"
        )
        if link := self._review_link(parcel.review_id):
            text += f" <{link}|Open the review>"
        try:
            self._remote.tell(self._url, json={"text": text, "unfurl_links": False})
        except CallError as error:
            return error.undelivered()
        return Delivered()


def _inert(text: str) -> str:
    """A reason may quote the customer, who must not be able to link or to mention anyone."""
    return html.escape(" ".join(text.split())[:500], quote=False).replace("@", "@\u200b")
