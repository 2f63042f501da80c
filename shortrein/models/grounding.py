"""Checks that what a model wrote stands in the text that it was shown."""

import re

from shortrein.models.masking import mask_cards

_JOINER = "[.,'’/-]"


def stands_in(quote: str, text: str) -> bool:
    """Whether these words occur in the text, in this order; case and punctuation aside."""
    words = _words(quote)
    return bool(words) and any(f" {words} " in f" {_words(form)} " for form in (text, mask_cards(text)))


def stands_whole_in(quote: str, text: str) -> bool:
    """Whether the quotation occurs without splitting a word or a figure, as "0 days" splits "30 days"."""
    pattern = r"\s+".join(map(re.escape, quote.split()))
    return re.search(rf"(?<!\w)(?<!\w{_JOINER}){pattern}(?!{_JOINER}?\w)", text) is not None


def invented_numbers(written: object, text: str) -> list[str]:
    """Runs of digits in the strings of a JSON value that the text does not hold."""
    known = set(re.findall(r"\d+", text)) | set(re.findall(r"\d+", mask_cards(text)))
    return [number for number in re.findall(r"\d+", " ".join(_strings(written))) if number not in known]


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        return _strings(list(value.values()))
    if isinstance(value, list | tuple):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.replace("&lt;", "<").casefold()))
