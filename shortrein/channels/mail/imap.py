"""Reading a mailbox. Nothing here deletes or moves a message."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from imapclient import SEEN, IMAPClient
from imapclient.exceptions import IMAPClientError

from shortrein.channels.settings import MailSettings, secret
from shortrein.core.errors import UnavailableError
from shortrein.files.mail import HEADER_BYTES, MAX_MESSAGE_BYTES

TIMEOUT_SECONDS = 30


class Mailbox:
    """One session. Its methods block, and raise `UnavailableError` if the server fails them."""

    def __init__(self, client: IMAPClient, settings: MailSettings) -> None:
        self._client = client
        validity = client.select_folder(settings.folder)[b"UIDVALIDITY"]
        self.name = f"{settings.login}@{settings.imap.host}/{settings.folder};{validity}"
        """It changes when the server renumbers its messages."""

    @classmethod
    def open(cls, settings: MailSettings) -> Self:
        url, tls = settings.imap, settings.tls()
        wrapped = url.scheme == "imaps"
        with _failures():
            client = IMAPClient(url.host, url.port, ssl=wrapped, ssl_context=tls, timeout=TIMEOUT_SECONDS)
            try:
                if not wrapped:
                    client.starttls(tls)
                client.login(settings.login, secret(settings.password))
                return cls(client, settings)
            except BaseException:
                with suppress(OSError):
                    client.shutdown()
                raise

    def waiting(self, since: int | None) -> tuple[list[int], int]:
        """The messages that are unread or numbered from `since`, and the number after the newest of all."""
        with _failures():
            self._client.noop()
            end = max(self._client.search(["UID", "*"]), default=0) + 1
            unread = self._client.search(["UNSEEN", "UNDELETED"])
            new = self._client.search(["UID", f"{since}:{end - 1}"]) if since and since < end else []
        return sorted(uid for uid in {*unread, *new} if uid < end), end

    def fetch(self, uid: int) -> tuple[bytes, bool] | None:
        """The message and whether it is whole, or None if it has gone. Of one too large, only the top."""
        with _failures():
            size = self._fetch(uid, "RFC822.SIZE").get(b"RFC822.SIZE", 0)
            whole = size <= MAX_MESSAGE_BYTES
            parts = self._fetch(uid, "BODY.PEEK[]" if whole else f"BODY.PEEK[]<0.{HEADER_BYTES}>")
        return next(((raw or b"", whole) for name, raw in parts.items() if name.startswith(b"BODY[")), None)

    def mark_done(self, uid: int) -> None:
        with _failures():
            self._client.add_flags([uid], [SEEN], silent=True)

    def close(self) -> None:
        with suppress(OSError, IMAPClientError):
            self._client.shutdown()

    def _fetch(self, uid: int, part: str) -> dict[bytes, Any]:
        return dict(self._client.fetch([uid], [part]).get(uid, {}))


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (OSError, IMAPClientError, UnicodeError) as error:
        raise UnavailableError(f"The mailbox cannot be read: {error}. Check [channels.mail].") from None
