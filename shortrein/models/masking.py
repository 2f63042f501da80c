"""Card numbers are masked in all text that leaves for a model."""

import re

_DIGIT_GROUPS = re.compile(r"\d+(?:(?:,|[\s.\-_/\u200b-\u200d\u2010-\u2015]{1,8})\d+)*")
_GROUP = re.compile(r"\d+")
_SECURITY_CODE = re.compile(
    r"\b(cvv2?|cvc2?|csc|security (?:code|number))"
    r"((?:\W{1,3}(?:code|number|no|on the back|of the card|is|was)){0,4}\W{0,3})\d{3,4}\b",
    re.I,
)
_AS_PRINTED = ([4, 4, 4, 4], [4, 6, 5])


def mask_cards(text: str) -> str:
    """Keeps the last four digits, by which a customer tells their cards apart."""
    return _SECURITY_CODE.sub(r"\1\2***", _DIGIT_GROUPS.sub(_mask_run, text))


def _mask_run(match: re.Match[str]) -> str:
    """A run of digit groups may hold a card beside a date, an order number or another card."""
    run = match.group()
    groups = list(_GROUP.finditer(run))
    hidden: set[int] = set()
    for first in range(len(groups)):
        for last in range(first, min(first + 19, len(groups))):
            span = groups[first : last + 1]
            if _is_card([group.group() for group in span]):
                hidden.update([place for group in span for place in range(*group.span())][:-4])
    return "".join("*" if place in hidden else char for place, char in enumerate(run))


def _is_card(groups: list[str]) -> bool:
    sizes = [len(group) for group in groups]
    if not 13 <= sum(sizes) <= 19:
        return False
    if sizes in _AS_PRINTED or sizes == [16]:  # even with a digit mistyped
        return True
    evenly_grouped = len(set(sizes)) == 1 or min(sizes[:-1]) >= 3
    return evenly_grouped and _passes_luhn("".join(groups))


def _passes_luhn(digits: str) -> bool:
    values = [int(digit) for digit in reversed(digits)]
    doubled = [sum(divmod(value * 2, 10)) for value in values[1::2]]
    return (sum(values[::2]) + sum(doubled)) % 10 == 0
