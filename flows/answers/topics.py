"""What people ask about a shop's rules, and what a sentence must hold to be the answer.

The nearest passage to "How many days do I have to return it?" is about returns whether or not it gives a
number of days. So each point says what its answer looks like, and a question whose point no sentence meets
goes unanswered.
"""

import re
from dataclasses import dataclass

from flows.reading.cues import pattern


def _all_of(*parts: str) -> re.Pattern[str]:
    return re.compile("".join(rf"(?=.*\b(?:{part}))" for part in parts), re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Subject:
    asked: re.Pattern[str]
    search: str
    named: re.Pattern[str]
    """How a sentence, or its heading, shows that it is about this."""


@dataclass(frozen=True)
class Point:
    asked: re.Pattern[str]
    search: str
    answer: re.Pattern[str]
    any_subject: bool = False
    """The answer holds whichever action the question is about."""


_ALTER = r"chang|modif|edit|amend|alter|updat|switch|swap|redirect|correct"
_UNSHIPPED = r"pending|(?:hasn'?t|not|before it) (?:\w+ )?ship"
_MONEY_BACK = r"refund|money|reimburs|credited|funds|paid back|business days|restored|topped"
_TIME = (
    r"how (?:long|soon|quick|fast|many (?:\w+ )?days)|time ?(?:line|frame|limit)|window|deadline|turnaround"
)
_DURATION = r"\d+ (?:\w+ )?(?:hours?|days?|weeks?|months?|years?)"

SUBJECTS = (
    Subject(
        _all_of(_ALTER, r"address|where (?:it|a|the|my)"),
        "modify the shipping address of a pending order",
        pattern("address"),
    ),
    Subject(
        _all_of(_ALTER, r"payment|card|how i pa|paypal"),
        "modify the address or payment method of a pending order",
        pattern("payment"),
    ),
    Subject(_all_of("cancel"), "cancel a pending order", pattern(r"cancel\w*")),
    Subject(
        _all_of(r"exchang|swap|trade|replacement", rf"^(?!.*(?:{_UNSHIPPED}))"),
        "exchange a delivered order",
        pattern(r"exchang\w*"),
    ),
    Subject(
        _all_of(r"return|sen[dt]\w* (?:\w+ ){0,3}back"), "return a delivered order", pattern(r"return\w*")
    ),
    Subject(_all_of(_ALTER), "modify a pending order", pattern(r"modif\w*|chang(?:e|ing)|swap|amend\w*")),
    Subject(
        _all_of(r"ship(?:ping)?\b|deliver(?:y)?\b|postage"),
        "delivery",
        pattern(r"delivery?|ship(?:ping)?|postage"),
    ),
)

REFUND_TIME = Point(
    _all_of(
        _MONEY_BACK,
        rf"{_TIME}|when\b(?! (?:i|you|an?|someone) (?:cancel|return|order))|instant|immediate|wait|days"
        rf"|(?:right|straight) away|take|faster|quicker|speed",
    ),
    "refunded immediately or in business days",
    _all_of("refund", rf"{_DURATION}|immediate"),
    any_subject=True,
)
REFUND_METHOD = Point(
    _all_of(
        _MONEY_BACK,
        r"where|which|go(?:es)? (?:back )?(?:to|on)|card|original|credit|method|paypal|account|options"
        r"|choose",
    ),
    "where the refund must go: the original payment method or a gift card",
    _all_of("refund", "original"),
    any_subject=True,
)
WHEN_POSSIBLE = Point(
    _all_of(
        r"when|until|cut-?off|how long do|stage|status|state\b|point|how late|too late|situation|circumstance"
        r"|condition|eligib"
        r"|still"
        r"|pending|process|ship|dispatch|deliver|arriv|transit|on its way|after|before|once|polic|rules?|work"
        r"|(?:which|what) (?:kinds? of )?orders|any order"
        r"|(?:allow|let|possible|able)\w* .*(?:address|payment)"
    ),
    "when you can",
    _all_of(r"pending|delivered|of delivery", r"can|may|must|only"),
)
OVERVIEW = _all_of(r"polic|rules|terms|how (?:do|does) .* work")

POINTS = (
    Point(
        _all_of(
            r"(?:another|other|different) (?:customer|person|user|people)|(?:some|any)(?:one|body) else"
            r"|on behalf|\w+'s (?:order|account)"
        ),
        "requests related to any other user or customer",
        _all_of(r"(?:other|another) (?:user|customer|person)|someone else|account holder"),
        any_subject=True,
    ),
    Point(
        _all_of(
            r"gift ?card",
            r"cover|enough|too low|lower|rules? for pay|(?:full|whole|entire) (?:amount|total|order)|partial"
            r"|less than|short"
            r"|conditions?",
        ),
        "a gift card must have enough balance to cover it",
        _all_of("gift card", "cover|enough"),
        any_subject=True,
    ),
    Point(
        _all_of(
            r"difference(?! between)|costs? (?:more|less)|cheaper|more expensive|pricier|price gap|pay extra"
            r"|(?:higher|lower) price",
            r"exchang|swap|chang|replace|new|modif",
        ),
        "in an exchange, pay or receive a refund of the price difference",
        _all_of("difference"),
        any_subject=True,
    ),
    Point(
        _all_of(
            r"split|half|(?:two|multiple|several|more than one) (?:\w+ )?(?:cards?|methods?|payments?)"
            r"|part\w* .* (?:the )?rest"
        ),
        "a single payment method for an order",
        _all_of(r"single|split|only one|whole amount", r"pay"),
        any_subject=True,
    ),
    REFUND_TIME,
    Point(
        _all_of(_TIME, r"return|exchang|send\w* (?:\w+ )?back"),
        "within how many days",
        _all_of(rf"(?:within|up to|have|after) {_DURATION}"),
    ),
    Point(
        _all_of(_TIME, r"ship|deliver|arriv", r"take|usual|standard"),
        "takes how many days",
        _all_of(_DURATION, r"deliver|ship"),
    ),
    Point(
        _all_of(
            r"fees?\b|costs?\b|charge (?:for|me|a)|pay for (?:the )?(?:return|ship|post|deliv)|who pays"
            r"|free\b|how much|penalt"
        ),
        "cost, fee or free of charge",
        _all_of(r"free\b|fees?\b|costs?\b|no charge"),
    ),
    Point(
        _all_of(r"reasons?\b|(?:say|explain|tell you) why|justif|grounds|just because"),
        "the reason",
        _all_of("reason"),
    ),
    Point(
        _all_of(
            r"(?:after|if|once|does) (?:\w+ ){0,3}(?:chang|modif|swap|edit)",
            r"cancel|lock|again|further|later|afterward",
        ),
        "after items are modified the order cannot be changed or cancelled",
        _all_of(r"cannot|not be able|no longer", r"cancel", r"modif|chang"),
        any_subject=True,
    ),
    Point(
        _all_of(
            r"how (?:many times|often)|more than once|twice|second|again|(?:another|more|rest)\b.*later|limit"
            r"|one[- ]time|at a time|at once|one by one|multiple|several",
            rf"exchang|{_ALTER}",
        ),
        "exchange or modify only once per order",
        _all_of(r"once(?=[,.]| per)|one time"),
        any_subject=True,
    ),
    Point(
        _all_of(
            r"(?:different|another|other|same) (?:\w+ )?(?:kind|type|product|item|size|colou?r)|like for like"
            r"|something (?:else|\w* ?different)"
            r"|(?:for|to|into) (?:an? pair of |an? |some )?(?!exchange|order)\w+s?\?",
            rf"exchang|trade|{_ALTER}",
            r"^(?!.*(?:address|payment|card))",
        ),
        "for another version of the same product",
        _all_of("same product"),
        any_subject=True,
    ),
    Point(
        _all_of(r"stock\b|availab", r"exchang|replace|swap"),
        "an available item in stock",
        _all_of("available|in stock"),
    ),
    REFUND_METHOD,
    Point(
        _all_of(r"(?:new|another|fresh|separate) order|re-?order|order (?:it )?again"),
        "place a new order",
        _all_of("new order"),
    ),
    Point(
        _all_of(
            r"what happens (?:after|next|once|when)|next step|instruction|label|e-?mail"
            r"|(?:how|where) .*(?:send|ship|post|mail) .*(?:back|return)",
            r"return|exchang|back",
        ),
        "receive an email on how to return items",
        _all_of(r"e-?mail|label|instruction"),
    ),
    Point(
        _all_of(
            r"what (?:\w+ )?(?:information|info|details)|what do (?:you|i) (?:need|have to)",
            r"return|exchang|cancel",
        ),
        "needs to confirm or provide the order id",
        _all_of(r"(?:needs? to|must) (?:confirm|provide|give|tell)"),
    ),
    Point(
        _all_of(
            r"what (?:\w+ ){0,6}(?:can|allowed|able|may|could)|which (?:parts|things|details)",
            _ALTER,
            r"^(?!.*(?:status|stage|point))",
        ),
        "modify the address, payment method or items of a pending order",
        _all_of("address", "payment"),
        any_subject=True,
    ),
    Point(
        _all_of(
            r"(?:what|which) .*(?:pay|cards)|(?:pay ?pal|cards?) accepted"
            r"|do (?:you|u) (?:\w+ )?(?:take|accept|support) .*(?:pay ?pal|cards?|visa)"
            r"|pay (?:with|by|using) (?:a )?(?:pay ?pal|credit|gift)"
        ),
        "types of payment methods accepted: credit card, paypal, gift card",
        _all_of(r"paypal|visa|credit cards?", r"accept|types of|take"),
        any_subject=True,
    ),
    Point(
        _all_of(r"statuses|(?:possible|different) (?:order )?(?:status|states)"),
        "the status of an order can be pending, processed, delivered or cancelled",
        _all_of("pending", "processed", "delivered"),
        any_subject=True,
    ),
    Point(
        _all_of(
            r"do (?:you|u) (?:\w+ )?(?:ship|deliver) (?:to|outside|over)|countries|international|abroad"
            r"|overseas"
        ),
        "which countries we deliver to",
        _all_of(r"(?:deliver|ship)s? (?:only |anywhere )?(?:within|to|worldwide|international)"),
        any_subject=True,
    ),
    Point(_all_of(r"warrant|guarantee"), "warranty", _all_of(r"warrant|guarantee"), any_subject=True),
    Point(
        _all_of(r"verif|identi|authentic|who i am"),
        "authenticate the identity",
        _all_of(r"verif|authenticat", r"identi"),
        any_subject=True,
    ),
    WHEN_POSSIBLE,
)
"""The first that a question raises must be answered; a second is answered if it can be."""
