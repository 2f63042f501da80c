"""HTML mail as plain text, with quoted passages marked by > as they are in plain mail."""

import re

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
    from inscriptis import get_text  # type: ignore[import-untyped]

    html = _INLINE_DATA.sub("", html)[:MAX_HTML_CHARACTERS]
    for pattern, replacement in _REWRITES.items():
        html = re.sub(pattern, replacement, html, flags=re.I)
    lines, depth = [], 0
    for line in get_text(f"<div>{html}</div>").splitlines():
        words = " ".join(line.replace(_OPEN, "").replace(_CLOSE, "").split())
        depth += line.count(_OPEN)
        if words or not line.strip():
            lines.append(f"> {words}".rstrip() if depth else words)
        depth = max(depth - line.count(_CLOSE), 0)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
