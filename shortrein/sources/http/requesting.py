"""One GET, retried only for named failures, and bounded in tries, time and size."""

import json
import time
from decimal import Decimal
from typing import Any

import httpx2
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
    wait_random_exponential,
)

from shortrein.sources.http.answers import ApiError, Page

MAX_BYTES = 10 * 1024 * 1024
_BACKOFF = wait_random_exponential(multiplier=0.1, max=2)


class Requester:
    def __init__(self, headers: dict[str, str], tries: int, setting: str) -> None:
        self.client = httpx2.Client(headers={"Accept": "application/json", **headers})
        self.tries, self.setting = tries, setting

    def get(self, url: str, deadline: float) -> Page | None:
        """None if the API says that there is no such thing."""
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, ApiError) and error.passing),
            stop=stop_after_attempt(self.tries) | stop_before_delay(deadline - time.monotonic()),
            wait=_pause,
            reraise=True,
        )
        return retrying(self._try, url, deadline)

    def _try(self, url: str, deadline: float) -> Page | None:
        try:
            with self.client.stream("GET", url, timeout=self._left(deadline)) as response:
                if response.status_code in (404, 410):
                    return None
                self._check(response)
                return Page(self._body(response, deadline), response.links.get("next", {}).get("url"))
        except httpx2.TimeoutException:
            raise self._late() from None
        except (httpx2.RequestError, httpx2.InvalidURL):
            reason = f"The API cannot be reached. Check {self.setting}.url."
            raise ApiError("unavailable", reason, passing=True) from None

    def _check(self, response: httpx2.Response) -> None:
        status, said = response.status_code, f"The API answered {response.status_code}."
        if status in (401, 403):
            raise ApiError("forbidden", f"{said} Check the credential in {self.setting}.token_variable.")
        if status in (408, 504):
            raise ApiError("timeout", said, passing=True)
        if status == 429 or status >= 500:
            wait = response.headers.get("Retry-After", "")
            raise ApiError("unavailable", said, passing=True, wait=int(wait) if wait.isdecimal() else 0)
        if status != 200:
            raise ApiError("malformed", f"{said} Check {self.setting}.url and the endpoint's path.")

    def _body(self, response: httpx2.Response, deadline: float) -> Any:
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            self._left(deadline)
            if len(content) > MAX_BYTES:
                raise ApiError("cut_off", f"The API's answer is over {MAX_BYTES} bytes.")
        try:
            return json.loads(content, parse_float=Decimal)
        except (ValueError, RecursionError):
            raise ApiError("malformed", f"The API's answer is not JSON. Check {self.setting}.url.") from None

    def _left(self, deadline: float) -> float:
        if (left := deadline - time.monotonic()) <= 0:
            raise self._late()
        return left

    def _late(self) -> ApiError:
        return ApiError("timeout", f"The API did not answer in time ({self.setting}.seconds).")


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(_BACKOFF(state), error.wait if isinstance(error, ApiError) else 0)
