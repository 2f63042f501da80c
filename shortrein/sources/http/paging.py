"""Finding an answer's next page."""

from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from shortrein.sources.cells import as_text
from shortrein.sources.http.answers import ApiError, Page, at
from shortrein.sources.http.settings import Paging


def with_query(url: str, parameters: dict[str, str]) -> str:
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query, keep_blank_values=True)) | parameters
    return parts._replace(query=urlencode(query, errors="replace")).geturl()


def next_address(url: str, page: Page, paging: Paging | None, number: int, *, empty: bool) -> str | None:
    """`page` came from `url`, and is the `number`th. None if it is the last."""
    if paging is None:
        if page.link:
            raise ApiError("cut_off", "The API has further pages, and the endpoint declares no paging.")
        return None
    if paging.by == "page":
        return None if empty else with_query(url, {paging.parameter or "page": str(number + 1)})
    if (marker := at(page.body, paging.next) if paging.next else page.link) in (None, ""):
        return None
    if paging.by == "cursor":
        return with_query(url, {paging.parameter or "cursor": as_text(marker)})
    following = urljoin(url, as_text(marker))
    if urlsplit(following)[:2] != urlsplit(url)[:2]:
        raise ApiError("malformed", "The next page is on another host, which must not get the credential.")
    return following
