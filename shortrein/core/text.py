"""Users' text, made safe to store and to show."""

import re
from typing import Annotated

from pydantic import BeforeValidator

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def storable(value: object) -> object:
    """Replace NUL and lone surrogates, which databases refuse, anywhere in a JSON value."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return value


def printable(text: str) -> str:
    """Replace the characters with which text could drive a terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


Text = Annotated[str, BeforeValidator(storable)]
