"""A row of a table, whatever kind of file it came from."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Any


@dataclass(frozen=True)
class Row:
    place: str
    """The file and line, for messages."""
    cells: dict[str, Any]
    """By `column_name`. Text, or a number or truth value where the file has types."""


@dataclass(frozen=True)
class BadRow:
    place: str
    problem: str

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


@lru_cache(maxsize=1024)
def column_name(heading: str) -> str:
    """In lower case with underscores: "Order ID" is `order_id`."""
    plain = unicodedata.normalize("NFKC", heading).replace("\ufeff", "")
    return re.sub(r"[\s-]+", "_", plain.strip().lower())


@lru_cache(maxsize=1024)
def letters(heading: str) -> str:
    """What is left when spelling is set aside: `OrderID`, `order_id` and "Order ID:" agree."""
    return re.sub(r"[\W_]+", "", column_name(heading))
