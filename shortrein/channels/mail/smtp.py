"""Replies by mail: to the sender's own address and no other, and in their thread."""

import re
import smtplib
from base64 import b64encode
from contextlib import closing, suppress
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr
from typing import ClassVar

from anyio.to_thread import run_sync

from shortrein.channels.channel import Delivered, Sent, Undelivered
from shortrein.channels.mail.incoming import NOBODY
from shortrein.channels.settings import MailSettings, secret
from shortrein.core.values import printable
from shortrein.store.outbox import Message

TIMEOUT_SECONDS = 30
_QUOTA = re.compile(r"\b5\.4\.5\b|(daily|hourly|sending|relay) (\w+ )?(limit|quota)|SubmissionQuota", re.I)
_QUOTA_SECONDS = 4 * 3600
"""Ten tries this far apart outlast a daily limit."""
_POLICY = SMTP.clone(cte_type="7bit", refold_source="none")


class MailChannel:
    AT_ONCE: ClassVar[int] = 2
    """Providers allow a mailbox few connections."""

    def __init__(self, settings: MailSettings) -> None:
        self.settings = settings

    async def send(self, message: Message) -> Sent:
        return await run_sync(self._send, message, abandon_on_cancel=True)

    def _send(self, message: Message) -> Sent:
        to = _envelope_address(message.parcel.to)
        if to is None or to in (NOBODY, self.settings.own_address):
            return Undelivered("The ticket has no address at which mail would reach the customer.", "give up")
        try:
            with closing(self._connect()) as server:
                self._sign_in(server)
                server.send_message(compose(self.settings, message, to), self.settings.own_address, [to])
                with suppress(OSError):
                    server.quit()
        except smtplib.SMTPRecipientsRefused as error:
            return _refused(*error.recipients[to])
        except smtplib.SMTPDataError as error:
            return _refused(error.smtp_code, error.smtp_error)
        except OSError as error:  # our own settings or the network, which someone can mend
            wait = _QUOTA_SECONDS if _QUOTA.search(str(error)) else 0
            return Undelivered(f"The mail server cannot be used: {error}.", retry_after=wait)
        return Delivered()

    def _connect(self) -> smtplib.SMTP:
        url, name = self.settings.smtp, self.settings.own_address.rpartition("@")[2]
        if url.scheme == "smtps":
            tls = self.settings.tls()
            return smtplib.SMTP_SSL(
                url.host or "", url.port or 465, name, timeout=TIMEOUT_SECONDS, context=tls
            )
        return smtplib.SMTP(url.host or "", url.port or 587, name, timeout=TIMEOUT_SECONDS)

    def _sign_in(self, server: smtplib.SMTP) -> None:
        settings = self.settings
        if not isinstance(server, smtplib.SMTP_SSL):
            server.starttls(context=settings.tls())
        server.ehlo()
        if not server.has_extn("auth"):
            return
        name, password = settings.smtp_username or settings.login, settings.smtp_password or settings.password
        if f"{name}{secret(password)}".isascii():
            server.login(name, secret(password))
            return
        # The standard library's login carries only ASCII.
        plain = b64encode(f"\0{name}\0{secret(password)}".encode(errors="surrogateescape"))
        code, answer = server.docmd("AUTH", f"PLAIN {plain.decode()}")
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, answer)


def compose(settings: MailSettings, message: Message, to: str) -> EmailMessage:
    parcel, ours = message.parcel, settings.own_address
    mail = EmailMessage(_POLICY)
    mail["From"] = Address(parseaddr(settings.address)[0], addr_spec=ours)
    mail["To"] = to
    mail["Subject"] = _reply_subject(parcel.subject, is_first=bool(parcel.route_back.get("first")))
    mail["Date"] = format_datetime(parcel.made_at)
    # Raw, because folding would turn a long id into encoded words, which breaks threading.
    mail.set_raw("Message-ID", f"<{message.key}.{parcel.outcome.id}@{ours.rpartition('@')[2]}>")
    references = parcel.route_back.get("references")
    if isinstance(references, list) and references:
        mail.set_raw("In-Reply-To", str(references[-1]))
        mail.set_raw("References", "\n ".join(map(str, references)))
    if not parcel.by_person:
        mail["Auto-Submitted"] = "auto-replied"
    mail["X-Auto-Response-Suppress"] = "OOF, AutoReply"
    mail["X-Shortrein"] = "reply"
    mail.set_content(parcel.outcome.reply or "")
    return mail


def _reply_subject(subject: str, *, is_first: bool) -> str:
    """One line. An encoded word in it would be decoded again, and could then hold a line break."""
    line = printable(" ".join(subject.split())).replace("=?", "= ?")[:200]
    return line if is_first or re.match(r"re ?:", line, re.I) else f"Re: {line or 'Your message'}"


def _envelope_address(address: str) -> str | None:
    local, _, domain = address.rpartition("@")
    with suppress(UnicodeError):
        plain = f"{local}@{domain.encode('idna').decode()}"
        if re.fullmatch(r"[\w.!#$%&'*+/=^`{|}~-]+@[\w.-]+", plain):
            return plain
    return None


def _refused(code: int, answer: bytes | str) -> Undelivered:
    status = re.search(r"\b[45]\.\d+\.\d+", str(answer))  # the rest of the answer may name the customer
    reason = f"The mail server refused it with {code}{f' {status[0]}' if status else ''}."
    if _QUOTA.search(str(answer)):
        return Undelivered(f"{reason} Our sending limit is reached.", retry_after=_QUOTA_SECONDS)
    return Undelivered(reason, "give up" if code >= 500 else "retry")
