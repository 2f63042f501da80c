"""Whether a customer speaks of a thing to part with it, or to keep it."""

import re

from flows.reading.cues import pattern

_EXCEPTION = pattern(
    r"except\w*|apart from|aside from|other than|minus|excluding|besides|save for|bar|with the exception of",
    r"(?:everything|all|every item|the lot)(?: \S+){0,4} but",
    r"(?<!not )(?<!n't )(?<!want to )(?:keep|keeping|hold(?:ing)? on ?to|hang(?:ing)? on ?to)",
    r"(?<!not )(?<!n't )want to keep|leave(?: out)?|not(?= (?:the|my|that|those)\b)",
)
_PARTING = pattern(r"return\w*|send\w*|exchang\w+|swap\w*|chang\w+|refund\w*|back|just|only")
_STAYS = re.compile(
    r"^[^,;\n]{0,25}?\b(?<!not )(?<!n't )(?:stays?|staying|keepers?|keep(?:ing)?(?! (?:the|my|\w+ing)\b))\b",
    re.I,
)
_PRAISE = pattern(
    r"fine|great|lov(?:e|es|ely|ing)|perfect\w*|good|happy|excellent|brilliant|fantastic|wonderful|ok|okay"
    r"|nice"
)
_RESERVATION = pattern(r"not|no|never|\w+n't|dont|isnt|but|too|though|except")


def _line(text: str, start: int, end: int) -> tuple[str, str]:
    """What stands before and after the words, in their clause."""
    return text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]


def kept(text: str, start: int, end: int) -> bool:
    before, after = _line(text, start, end)
    markers = list(_EXCEPTION.finditer(before))
    if markers and not _PARTING.search(before[markers[-1].end() :]):
        return True
    stays = _STAYS.match(after)
    return bool(stays) and not _PARTING.search(before) and not _PARTING.search(stays.group() if stays else "")


def praised(text: str, start: int, end: int) -> bool:
    clause = " ".join(_line(text, start, end))
    return bool(_PRAISE.search(clause)) and not _RESERVATION.search(clause)
