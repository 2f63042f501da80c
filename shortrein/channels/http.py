"""HTTP for channels. Addresses come from the settings alone, and no redirect is followed."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from shortrein.channels.channel import Undelivered

TIMEOUT_SECONDS = 15
_FINAL = (400, 404, 410, 413, 422)


class CallError(Exception):
    """Its message holds no address, token or text from the answer."""

    def __init__(self, reason: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_after = retry_after

    def undelivered(self) -> Undelivered:
        return Undelivered(str(self), "give up" if self.status in _FINAL else "retry", self.retry_after)


class Remote:
    def __init__(self, name: str, base_url: str = "") -> None:
        self._name = name
        self._client = httpx2.Client(base_url=base_url, timeout=TIMEOUT_SECONDS, follow_redirects=False)

    def tell(self, url: str, **request: Any) -> None:
        """POST, without reading the answer's body."""
        self._call("POST", url, request, read=False)

    def ask(self, method: str, path: str, **request: Any) -> Any:
        try:
            return self._call(method, path, request, read=True).json()
        except ValueError:
            raise CallError(f"{self._name} did not answer in JSON.") from None

    def _call(self, method: str, url: str, request: dict[str, Any], *, read: bool) -> httpx2.Response:
        try:
            with self._client.stream(method, url, **request) as response:
                if not response.is_success:
                    status = response.status_code
                    raise CallError(f"{self._name} answered {status}.", status, _retry_after(response))
                if read:
                    response.read()
                return response
        except httpx2.HTTPError as error:
            cause = "its certificate is not trusted" if "CERTIFICATE" in str(error) else type(error).__name__
            raise CallError(f"{self._name} cannot be reached: {cause}.") from None


def _retry_after(response: httpx2.Response) -> float:
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(int(value[:9]))
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    return 0
