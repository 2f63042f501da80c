"""The words that keyword search compares."""

import re
import threading
from functools import lru_cache

from Stemmer import Stemmer

_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about also am an and any are as at be been but by can could d did do does for from get had has
        have hello hi how i if in into is it its just ll m many may me much must my of on or our please re s
        should so t than thanks that the their them then there these they this to us ve was we were what when
        where which who why will with would you your""",
    )
)
_stemmer = Stemmer("english", 0)
_one_at_a_time = threading.Lock()


def words_of(text: str) -> list[str]:
    """Stemmed. "Not" and "no" stay, which the usual stop lists drop."""
    return [_stem(word) for word in re.findall(r"\w+", text.casefold()) if word not in _COMMON]


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    with _one_at_a_time:
        return str(_stemmer.stemWord(word))
