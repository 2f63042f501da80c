"""From a mail to a ticket. Every mail makes one, whatever is wrong with it."""

import hashlib
import re

from pydantic import JsonValue

from shortrein.channels.arrival import Arrival
from shortrein.channels.mail.automatic import titled_as_bounce, why_automatic
from shortrein.channels.mail.checks import why_unverified
from shortrein.core.ticket import Origin, Submission
from shortrein.files.mail import Mail
from shortrein.files.quoting import new_text

NOBODY = "unknown@sender.invalid"
MAX_BODY_CHARACTERS = 100_000
MAX_REFERENCES = 20
OUR_MESSAGE_ID = re.compile(r"<(m_[0-9a-f]+)\.(t_[0-9a-f]+)@")
"""It holds the outbox key and the ticket's id, so answers and bounces find their way without a lookup."""

_UNATTENDED = re.compile(r"(^|[.+_-])(no|do[._-]?not)[._-]?reply[\w.+-]*@")


def arrival_of(mail: Mail, way_in: Origin, ours: str | None = None, checked_by: str | None = None) -> Arrival:
    """`way_in` gives the source and the channel, and any reason known already why a person must take it."""
    sender = mail.senders[0] if mail.senders else NOBODY
    body, unreadable = _body(mail)
    automatic, unverified = why_automatic(mail, ours), why_unverified(mail, checked_by)
    own_id = mail.message_ids("Message-ID")[:1]
    references = _references(mail)
    submission = Submission(
        external_id=own_id[0] if own_id else f"sha256:{hashlib.sha256(mail.raw).hexdigest()[:32]}",
        sender=sender,
        subject=mail.subject[:1000],
        body=body,
    )
    doubt = f"The sender may be forged: {unverified}." if unverified else None
    thread: list[JsonValue] = [*references, *own_id]
    found = {
        "channel": None if automatic or sender in (NOBODY, ours) else way_in.channel,
        "route_back": {"references": thread},
        "automatic": automatic,
        "unverified": unverified,
        "for_person": way_in.for_person or doubt or _why_unattended(mail, sender, ours) or unreadable,
    }
    tickets = [reply[2] for reply in map(OUR_MESSAGE_ID.match, references) if reply]
    return Arrival(submission, way_in.model_copy(update=found), (*references, *tickets), mail.raw)


def bounced_key(mail: Mail) -> str | None:
    """The outbox key of the reply that a bounce returns. Its References name replies that did arrive."""
    named = re.findall(r"(?i)message-id:[\s>]*(<\S+)", mail.raw.decode("latin-1"))
    reply = OUR_MESSAGE_ID.search(" ".join([*named, mail.header("In-Reply-To")]))
    return reply[1] if reply else None


def _body(mail: Mail) -> tuple[str, str | None]:
    """The customer's new words, and why they are not enough to decide on."""
    start = mail.text[:MAX_BODY_CHARACTERS]
    words = new_text(start)
    if len(mail.text) > MAX_BODY_CHARACTERS:
        return words or start, f"The message is over {MAX_BODY_CHARACTERS:,} characters long."
    if words:
        return words, None
    if start:
        return start, "The message only quotes or forwards another."
    if mail.files:
        names = ", ".join(about.name for about, _ in mail.files[:20])
        return f"(No text. Attached: {names})", "The message has attachments and no text."
    if mail.subject and mail.has_parts:
        return mail.subject[:1000], None
    return "(No text.)", "The message is empty, or cannot be read."


def _references(mail: Mail) -> list[str]:
    """Oldest first. Of a long chain, the start and the end are kept."""
    chain = list(dict.fromkeys(mail.message_ids("References") + mail.message_ids("In-Reply-To")))
    return chain[:1] + chain[1:][-MAX_REFERENCES:]


def _why_unattended(mail: Mail, sender: str, ours: str | None) -> str | None:
    if sender == ours or _UNATTENDED.search(sender):
        return "A reply to its From address would reach no customer; it may have come from a web form."
    if titled_as_bounce(mail):
        return "Its subject reads like a bounce, though nothing else about it does."
    return None
