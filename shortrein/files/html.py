"""HTML mail as plain text, with quoted passages marked by > as they are in plain mail."""

import re
from html import unescape

MAX_HTML_CHARACTERS = 500_000
_OPEN, _CLOSE = "\ue000", "\ue001"
_REWRITES = {
    r"<\?xml[^<>]*>|<meta[^<>]*>|[\ue000\ue001]": "",
    r"<blockquote\b[^<>]*>": f"<div>{_OPEN}</div>",
    r"</blockquote\s*>": f"<div>{_CLOSE}</div>",
    # Tables in mail are nearly always layout. Set as columns, they would interleave sentences.
    r"<(/?)(table|tbody|thead|tfoot|tr)\b": r"<\1div",
    r"<(/?)t[dh]\b": r" <\1span",
}
_INLINE_DATA = re.compile(r"data:[\w/+.-]+;base64,[\w+/=\s]+")


def html_to_text(html: str) -> str:
    html = _INLINE_DATA.sub("", html)[:MAX_HTML_CHARACTERS]
    for pattern, replacement in _REWRITES.items():
        html = re.sub(pattern, replacement, html, flags=re.I)
    lines, depth = [], 0
    for line in _laid_out(html).splitlines():
        words = " ".join(line.replace(_OPEN, "").replace(_CLOSE, "").split())
        depth += line.count(_OPEN)
        if words or not line.strip():
            lines.append(f"> {words}".rstrip() if depth else words)
        depth = max(depth - line.count(_CLOSE), 0)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _laid_out(html: str) -> str:
    from inscriptis.html_engine import Inscriptis  # type: ignore[import-untyped]
    from lxml.html import HTMLParser, document_fromstring

    parser = HTMLParser()
    tree = document_fromstring(f"<div>{html}</div>", parser=parser)
    if any("depth" in problem.message for problem in parser.error_log):
        # The parser drops whatever lies below 256 open tags. Rough text is better than none.
        return unescape(re.sub(r"<[^<>]*>", "\n", html))
    return str(Inscriptis(tree).get_text())
