"""A live API. Not found, forbidden, timed out and malformed are four different results."""

import os
import re
import time
from collections.abc import Mapping
from urllib.parse import quote

from pydantic import JsonValue

from shortrein.core.errors import DeskError
from shortrein.core.result import Failed, Found, Nothing, Result
from shortrein.sources.cells import Row
from shortrein.sources.http.answers import ApiError, records_in, rows_of
from shortrein.sources.http.paging import next_address, with_query
from shortrein.sources.http.settings import ApiSettings, Endpoint
from shortrein.tools.source import Source
from shortrein.tools.tool import Scope

_PLACE = re.compile(r"\{(\w+)\}")
_NOT_A_SEGMENT = re.compile(r"\A\.*\Z|[/\\\x00-\x1f\ud800-\udfff]")


class Api(Source):
    def __init__(self, settings: ApiSettings, setting: str) -> None:
        """`setting` is the section of desk.toml that messages name."""
        from shortrein.sources.http.requesting import Requester  # a desk with no API is spared the client

        self._settings, self._setting = settings, setting
        self._requester = Requester(_credential(settings, setting), settings.tries, setting)

    def fetch(self, scope: Scope, endpoint: str, **arguments: str) -> Result[list[Row]]:
        """The records of every page, or `Failed`; never just some."""
        declared = self._settings.endpoints[endpoint]
        if scope.customer is None and not declared.public:
            return Failed("forbidden", "The sender is not a known customer.")
        values = {**arguments, "customer": scope.customer or ""}
        if any(_NOT_A_SEGMENT.search(values[name]) for name in _PLACE.findall(declared.path)):
            return Failed("malformed", "An id that is empty, or has a slash, cannot stand in a path.")
        setting = f"{self._setting}.endpoints.{endpoint}"
        try:
            rows = rows_of(self._records(declared, values, setting), declared, scope.customer, setting)
        except ApiError as error:
            return error.failure
        return Found(rows) if rows else Nothing("The API has no such record.")

    def describe(self) -> JsonValue:
        return self._settings.model_dump(
            mode="json", exclude_defaults=True, include={"endpoints", "max_pages"}
        )

    def health(self) -> Failed | None:
        """Without a `health_path`, any answer but a refusal or an outage will do."""
        try:
            url = self._settings.url.rstrip("/") + self._settings.health_path
            page = self._requester.get(url, time.monotonic() + self._settings.seconds)
        except ApiError as error:
            return None if error.failure.fault == "malformed" else error.failure
        if page is None and self._settings.health_path:
            return Failed("unavailable", f"The API does not know {self._setting}.health_path.")
        return None

    def _records(self, endpoint: Endpoint, values: Mapping[str, str], setting: str) -> list[object]:
        deadline = time.monotonic() + self._settings.seconds
        path = _PLACE.sub(lambda place: quote(values[place[1]], safe=""), endpoint.path)
        query = {
            name: _PLACE.sub(lambda place: values[place[1]], text) for name, text in endpoint.query.items()
        }
        url = with_query(self._settings.url.rstrip("/") + path, query)
        records: list[object] = []
        for number in range(1, self._settings.max_pages + 1):
            if (page := self._requester.get(url, deadline)) is None:
                if number > 1:
                    raise ApiError("cut_off", "The API promised a page that it did not have.")
                return []
            records += (held := records_in(page.body, endpoint, setting))
            if (following := next_address(url, page, endpoint.paging, number, empty=not held)) is None:
                return records
            url = following
        raise ApiError("cut_off", f"The API has over {number} pages ({self._setting}.max_pages).")


def _credential(settings: ApiSettings, setting: str) -> dict[str, str]:
    if settings.token_variable is None:
        return {}
    token = os.environ.get(settings.token_variable, "").strip()
    if not token or not (token.isascii() and token.isprintable()):
        raise DeskError(
            f"Set ${settings.token_variable}, which {setting}.token_variable names, to the credential."
        )
    bare = settings.token_header.lower() == "authorization" and " " not in token
    return {settings.token_header: f"Bearer {token}" if bare else token}
