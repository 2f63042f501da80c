"""What has an exact form, and so is found by pattern: ids, numbers, amounts, dates and postal addresses."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache

from babel.numbers import get_currency_name, get_currency_symbol

from shortrein.core.values import Frozen

# Ids, typed any way. Their shape is taken from the customer's own records.

_SHORTEST_BARE = 4
"""A shorter number is taken for an id only after "#", the record's noun or the id's own letters."""


def _label(noun: str) -> str:
    return rf"(?:#\s?|\b(?:{noun}s?|ref|reference)\W{{0,3}}(?:(?:no|number|id|is)\b\W{{0,3}}){{0,3}})"


def places_of(code: str, text: str, noun: str) -> list[tuple[int, int]]:
    """Where the text gives this id: in any case and spacing, with or without its letters, or by its end."""
    digits = _digits(code)
    if not digits or digits[-3:] not in _digits(text):
        return []
    plain = _plain(code)
    letters, rest = plain[: plain.index(digits[0])], plain[plain.index(digits[0]) :]
    shaped = _pattern(letters, re.sub(r"\d", "0", re.sub(r"\D", "a", rest)), noun).finditer(text)
    ends = re.finditer(rf"\b{noun} (?:\w+ )?end(?:ing|s) (?:in |with )?(\d{{3,30}})\b", text, re.I)
    found = [*(it for it in shaped if _plain(it[1]) == rest), *(it for it in ends if code.endswith(it[1]))]
    return list(dict.fromkeys(it.span(1) for it in found))


@lru_cache(maxsize=256)
def _pattern(letters: str, shape: str, noun: str) -> re.Pattern[str]:
    """For all ids of one shape: to compile a pattern for each is slow."""
    rest = r"[ \-/_]?".join(r"\d" if char == "0" else r"[^\W\d_]" for char in shape)
    leads = [rf"(?<![a-z0-9]){letters}[ \-/_#]{{0,2}}"] if letters else []
    leads += [_label(noun), *([r"(?<![\w$£€])(?<!\d[.,-])"] if shape.count("0") >= _SHORTEST_BARE else [])]
    return re.compile(rf"(?=(?:{'|'.join(leads)})({rest})(?![a-z0-9]|[.,-]\d{{1,2}}\b))", re.I)


def _digits(text: str) -> str:
    return re.sub(r"\D+", "", text)


def _plain(code: str) -> str:
    return "".join(filter(str.isalnum, code)).lower()


def blanked(text: str, places: Iterable[tuple[int, int]]) -> str:
    """With spaces from each start to its end, so that all else keeps its place."""
    for start, end in places:
        text = text[:start] + " " * (end - start) + text[end:]
    return text


def names_another(text: str, ids: Collection[str], known: Collection[str], noun: str) -> bool:
    """Whether something looks like one of these ids. Blank out those that are, first."""
    lengths = {sum(map(str.isdigit, each)) for each in ids} - {0}
    prefixes = {re.split(r"\d", each)[0].strip("#- ").lower() for each in ids}
    shape = rf"({_label(noun)})?(?<![\d$£€.,-])(?:\b([a-z]{{1,3}})-?|(?<![a-z]))(\d{{1,30}})(?![\w@]|[.,-]\d)"
    for label, letters, number in re.findall(shape, text, re.I) if lengths else ():
        marked = label or (letters and letters.lower() in prefixes)
        fits = (
            len(number) >= min(_SHORTEST_BARE, *lengths) if marked else len(number) in lengths - {*range(6)}
        )
        if fits and number not in known:
            return True
    return False


# Numbers, amounts and dates

_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_NUMBERS = {word: value for value, word in enumerate(_COUNTS.split())} | {"twenty": 20, "dozen": 12}
_LOOSE_NUMBERS = {"a": 1, "an": 1, "single": 1, "both": 2, "couple": 2}
_ORDINALS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "fourth": 3, "last": -1}
_FIGURE = r"\d{1,3}(?:,\d{3}){1,3}(?:\.\d{1,3})?|\d{1,9}(?:\.\d{1,3})?"
_AMOUNT = re.compile(
    rf"[$£€¥₹] ?({_FIGURE})(?![\d,]\d)"
    rf"|(?<![\w.,])({_FIGURE}) ?(?:dollars?|bucks|pounds?|quid|euros?|usd|gbp|eur)\b"
    r"|(?<![\w.,-])(\d{1,9}\.\d\d)(?![\w.]\d)",
    re.I,
)
_CURRENCY = re.compile(r"[$£€¥₹](?= ?\d)|(?<=\d) ?(?:dollar|buck|pound|quid|euro?|usd|gbp)s?\b", re.I)
_UNITS = {"$": "dollar", "buck": "dollar", "£": "pound", "quid": "pound", "€": "euro", "₹": "rupee"}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = "|".join(
    f"{name[:3]}(?:{name[3:]})?"
    for name in [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ]
)
_DATE = re.compile(
    rf"\b(?:(?P<y>\d{{4}})-(?P<m>\d\d)-(?P<d>\d\d)"
    rf"|(?:(?P<d1>\d\d?)(?:st|nd|rd|th)? (?:of )?(?P<m1>{_MONTH})"
    rf"|(?P<m2>{_MONTH})\.? (?:the )?(?P<d2>\d\d?)(?:st|nd|rd|th)?)"
    r"(?:,? (?P<y1>\d{4}))?)\b",
    re.I,
)


def numbers_in(text: str, *, loosely: bool = False) -> list[int]:
    """Whole numbers that are no part of an amount, a date or an id. `loosely`, "a" and "both" count too."""
    words = re.findall(r"(?<![#\w-])\w+", _DATE.sub(" ", _AMOUNT.sub(" ", text)).lower())
    found = [
        int(w) if w.isdecimal() else _NUMBERS[w]
        for w in words
        if w in _NUMBERS or re.fullmatch(r"\d{1,4}", w)
    ]
    loose = [_LOOSE_NUMBERS[word] for word in words if word in _LOOSE_NUMBERS]
    return found or (loose[-1:] if loosely else [])


def counts_in(text: str) -> list[int]:
    """The same, where "the second one" may stand for a record."""
    return numbers_in(re.sub(r"\b(?:the|that|this)(?: \S+)? one\b", " ", text, flags=re.I))


def position_in(text: str) -> int | None:
    """The index that "the second one" means."""
    words = re.findall(r"\w+", _DATE.sub(" ", text).lower())
    return next((_ORDINALS[word] for word in words if word in _ORDINALS), None)


def amounts_in(text: str) -> list[Decimal]:
    return [Decimal("".join(found).replace(",", "")) for found in _AMOUNT.findall(text)]


def names_another_currency(text: str, currency: str) -> bool:
    """ "$" may be any dollar, and is never a pound."""
    ours = (
        f"{currency} {get_currency_symbol(currency, 'en')} {get_currency_name(currency, locale='en')}".lower()
    )
    said = {found.strip().lower().removesuffix("s") for found in _CURRENCY.findall(text)}
    return any(unit not in ours and _UNITS.get(unit, unit) not in ours for unit in said)


def names_in(sentence: str) -> list[str]:
    """Words with a capital that neither begins the sentence nor belongs to "I", a day or a month."""
    words = re.findall(r"(?<=[\w,] )[A-Z]\w+", sentence)
    return [word for word in words if not re.fullmatch(rf"{_MONTH}|\w+day", word, re.I)]


def dates_in(text: str, today: date) -> list[date]:
    """Only unambiguous ones, so not 03/04. One without a year is the nearest such day to `today`."""
    dates = []
    for found in _DATE.finditer(text):
        month = int(found["m"] or _MONTHS.index((found["m1"] or found["m2"])[:3].lower()) + 1)
        day, year = int(found["d"] or found["d1"] or found["d2"]), found["y"] or found["y1"]
        with suppress(ValueError):
            years = [int(year)] if year else range(today.year - 1, today.year + 2)
            dates.append(min((date(each, month, day) for each in years), key=lambda it: abs(it - today)))
    return dates


def days_in(text: str, today: date) -> list[date]:
    """Those that are named by how far off they are."""
    days = {"today": 0, "now": 0, "immediately": 0, "tomorrow": 1}
    offsets = {days[word] for word in re.findall(r"\w+", text.lower()) if word in days}
    return [today + timedelta(offset) for offset in sorted(offsets)]


# Postal addresses: American, Canadian, British and Australian


class Address(Frozen):
    address1: str
    address2: str = ""
    city: str
    state: str = ""
    zip: str
    country: str = ""

    @property
    def lacks_its_state(self) -> bool:
        """Whether it is in the United States, and names no state or territory there."""
        is_american = self.country.upper().replace(".", "") in ("US", "USA", "UNITED STATES")
        known = {*map(str.upper, _STATES), *_STATES.values(), "PR", "GU", "VI", "AS", "MP", "AA", "AE", "AP"}
        return is_american and self.state.upper() not in known

    def __str__(self) -> str:
        parts = (self.address1, self.address2, self.city, f"{self.state} {self.zip}".strip(), self.country)
        return ", ".join(filter(None, parts))


_STATE_LIST = """
    AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,DE Delaware,
    DC District of Columbia,FL Florida,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,IN Indiana,IA Iowa,KS Kansas,
    KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,MI Michigan,MN Minnesota,MS Mississippi,
    MO Missouri,MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,NJ New Jersey,NM New Mexico,NY New York,
    NC North Carolina,ND North Dakota,OH Ohio,OK Oklahoma,OR Oregon,PA Pennsylvania,RI Rhode Island,
    SC South Carolina,SD South Dakota,TN Tennessee,TX Texas,UT Utah,VT Vermont,VA Virginia,WA Washington,
    WV West Virginia,WI Wisconsin,WY Wyoming
"""
_STATES = {entry.strip()[3:].lower(): entry.strip()[:2] for entry in _STATE_LIST.split(",")}
_STATE = "|".join([*_STATES, *_STATES.values()])
_STREET_KIND = (
    "street|st|avenue|ave|road|rd|drive|dr|lane|ln|boulevard|blvd|way|court|ct|place|pl|terrace|circle|cir"
    "|parkway|pkwy|highway|hwy|trail|square|plaza|row|close|crescent|loop|alley"
)
_WORD = (
    r"(?!(?:to|is|should|instead|please|at|my|order|not|it)\b)(?:[^\W\d_][\w'.-]{0,30}|\d+(?:st|nd|rd|th))"
)
_UNIT = (
    r"(?:(?:apartment|apt|suite|ste|unit|flat|floor|fl|room|building|bldg)\b\.? ?#?|#) ?[\w-]+|\d+\w\w floor"
)
_GAP = r"(?:[ \t]{0,9}[,\n][\s,]{0,9})"
_NUMBER = r"(?<![\w#$.-])\d{1,5}[a-z]?(?:-\d+)?"
_ADDRESS = re.compile(
    rf"(?:(?P<unit_first>{_UNIT}){_GAP})?"
    rf"(?P<street>{_NUMBER}(?: {_WORD}){{1,5}}?(?=\s{{0,9}}(?:[,\n]|{_UNIT}))"
    rf"|{_NUMBER}(?: {_WORD}){{1,4}}? (?:{_STREET_KIND})\b\.?(?: (?:[ns][ew]|[nsew])\b)?)"
    rf"(?:(?:{_GAP}| )(?P<unit>{_UNIT}))?(?:{_GAP}| in | )(?P<city>{_WORD}(?: {_WORD}){{0,3}}?)(?:{_GAP}| )"
    rf"(?:(?P<state>{_STATE})\.?(?:{_GAP}| )(?:zip(?: code)?(?: is)?:? )?(?P<zip>\d{{5}}(?:-\d{{4}})?)"
    rf"|(?P<province>[a-z]{{2}})(?:{_GAP}| )(?P<canadian>[a-z]\d[a-z] ?\d[a-z]\d)"
    rf"|(?P<territory>nsw|vic|qld|wa|sa|tas|act|nt)(?:{_GAP}| )(?P<australian>\d{{4}})"
    r"|(?P<british>[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}))(?!\w)",
    re.IGNORECASE,
)
_UNIT_ALONE = re.compile(rf"(?<!\w)(?:{_UNIT})", re.IGNORECASE)
_COUNTRIES = {"zip": "USA", "canadian": "Canada", "australian": "Australia", "british": "UK"}


def addresses_in(text: str) -> Iterator[tuple[range, Address]]:
    """Whole ones alone, with a street, a city and a postal code; and where each stands."""
    for found in _ADDRESS.finditer(text):
        state = found["state"] or found["province"] or found["territory"] or ""
        code, country = next((found[group], name) for group, name in _COUNTRIES.items() if found[group])
        address = Address(
            address1=_tidy(found["street"]),
            address2=_tidy(found["unit"] or found["unit_first"] or ""),
            city=_tidy(found["city"]),
            state=_STATES.get(state.lower(), state.upper()),
            zip=code.upper(),
            country=country,
        )
        yield range(*found.span()), address


def names_a_unit_apart(text: str) -> bool:
    """Whether a flat or a suite is given outside any whole address, and so would be lost from it."""
    return any(
        re.search(r"\d", unit) and unit[0] != "#" for unit in _UNIT_ALONE.findall(without_addresses(text))
    )


def without_addresses(text: str) -> str:
    """Blanked out, so that a postal code is not taken for an id."""
    return _ADDRESS.sub(lambda found: " " * len(found[0]), text)


def _tidy(line: str) -> str:
    if not (line.islower() or line.isupper()):
        return line
    return " ".join(word.capitalize() if word[0].isalpha() else word for word in line.split())
