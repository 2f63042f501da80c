"""What the receiving server found out about the sender: Authentication-Results, RFC 8601."""

import re
from collections.abc import Iterator
from itertools import takewhile

from shortrein.files.mail import Mail

_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|\((?:[^()\\]|\\.|\([^()]*\))*\)')
_QUOTED_DOMAIN = re.compile(r'".*(@[\w.-]+)"')
_RESULT = re.compile(r"\s*(spf|dkim|dmarc)\s*=\s*(\w+)")
_DOMAIN = re.compile(r"\b(?:header\.(?:d|i|from)|smtp\.(?:mailfrom|helo))=(?:\S*@)?([\w.-]+)")


def why_unverified(mail: Mail, checked_by: str | None = None) -> str | None:
    """`checked_by` names the server whose verdict is required. Without it, mail with no verdict passes."""
    if len(mail.senders) != 1 or len(mail.headers("From")) != 1:
        return "it does not name exactly one sender"
    headers = _own_headers(mail, checked_by)
    results = [result for header in headers for result in _results(header)]
    if not results:
        return f"{checked_by} has not checked its sender" if checked_by else None
    domain = mail.senders[0].rpartition("@")[2]
    passed = any(verdict == "pass" and _covers(method, named, domain) for method, verdict, named in results)
    if passed and not any((method, verdict) == ("dmarc", "fail") for method, verdict, _ in results):
        return None
    found = ", ".join(dict.fromkeys(f"{method}={verdict[:20]}" for method, verdict, _ in results))
    return f"the receiving server could not confirm that it is from {domain} ({found})"


def _own_headers(mail: Mail, checked_by: str | None) -> list[str]:
    """Our server writes its headers at the top. Those further down may be the sender's own work."""
    headers = [
        _QUOTED_OR_COMMENT.sub(_domain_only, value).lower()
        for value in mail.headers("Authentication-Results")
    ]
    if not headers:
        return []
    server = _server(headers[0])
    if server is None:  # Microsoft's servers give no name
        return headers[:1] if checked_by in (None, "*") else []
    if checked_by not in (None, "*") and server != str(checked_by).lower():
        return []
    return list(takewhile(lambda header: _server(header) == server, headers))


def _domain_only(aside: re.Match[str]) -> str:
    """The sender chooses what stands in quotes and comments. Of a quoted address, the domain is kept."""
    address = _QUOTED_DOMAIN.fullmatch(aside[0])
    return address[1] if address else ""


def _server(header: str) -> str | None:
    first = header.partition(";")[0].split()
    return first[0] if first and "=" not in first[0] else None


def _results(header: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each check's method, its verdict, and the domains that it speaks of."""
    for clause in header.split(";"):
        if result := _RESULT.match(clause):
            # A server's greeting is the sender's to choose, unless it is what was checked.
            named = _DOMAIN.findall(re.sub(r"smtp\.helo=\S+", "", clause))
            yield result[1], result[2], named or _DOMAIN.findall(clause)


def _covers(method: str, named: list[str], domain: str) -> bool:
    """A pass for another domain, or for none, says nothing about From. Only DMARC is always about it."""
    if not named:
        return method == "dmarc"
    return any(
        one == domain or one.endswith(f".{domain}") or ("." in one and domain.endswith(f".{one}"))
        for one in named
    )
