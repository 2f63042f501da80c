"""What a customer has just written, without the courtesies around it, sentence by sentence."""

import re

from shortrein.files.quoting import new_text

_HELLO = r"(?:hi|hiya|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|to whom it may concern)"
_READER = (
    r"(?:there|all|again|folks|guys|sir or madam|sirs?|madam|(?:customer )?(?:support|service|care)|team)"
)
_GREETING = re.compile(
    rf"""{_HELLO}(?:[ ]{_READER}){{0,2}}[ ]*(?:[,!:.;]+|[ ][-–—])\s+
       | {_HELLO}(?:[ ](?-i:[A-Z])[\w.]*|[ ]{_READER}){{0,4}}[ ]*(?:[,!:]*[ ]*\n|,[ ])\s*""",
    re.I | re.X,
)
_THANKS = r"(?:many |kind )?(?:thanks|thank you)(?: (?:so|very) much| a lot| again)?(?: in advance)?"
_FAREWELL = (
    rf"(?:{_THANKS}|(?:thanks (?:and|&) )?(?:with )?(?:kind|kindest|best|warm|warmest)? ?(?:regards|wishes)"
    r"|cheers|(?:all the )?best|(?:yours )?(?:sincerely|faithfully|truly)|respectfully|take care)"
)
_SIGN_OFF = re.compile(
    rf"(?:\n|(?<=[.!?]) ) *{_FAREWELL} *[,.!]*(?: +(?-i:[A-Z])[\w.'-]*){{0,3}} *$", re.I | re.M
)
_SENTENCE_WORD = re.compile(
    r"\?|^\W*(?:p\.?p?s|also|please)\b|\b(?:i|i'm|i'd|my|me|it|isn't|can|could|want|need)\b|\bw?\d{7}\b",
    re.I,
)
_COURTESY = re.compile(
    rf"""(?:(?:i[ ])?hope[ ](?:you|this|all|everything)\b[\w' ]{{0,40}}\b(?:well|good|great|day|week|weekend)
       | {_THANKS.replace(" ", "[ ]")}(?:[ ]for[ ](?:all[ ])?(?:your|the|any)[ ](?:help|time|assistance))?
       | have[ ]an?[ ]\w+[ ](?:day|week|weekend|evening)
       | (?:i[ ])?look(?:ing)?[ ]forward[ ]to[ ](?:hearing|your)\b[\w ]{{0,25}}
       | sorry[ ]to[ ](?:bother|trouble)[ ]you(?:[ ]again)?
    )\W*""",
    re.I | re.X,
)
_BOUNDARY = re.compile(
    r"""(?<=[.!?]) (?<!\b(?:mr|ms|dr|vs)\.) (?<!\b(?:mrs|apt|ste|e\.g|i\.e)\.) \s+
      | (?<=[.!?])\n | (?<=[。！？]) | \n\n | \n(?=(?:[-*•]|\d{1,2}[.)])[ ])""",
    re.I | re.X,
)
_NUMBERED = re.compile(r"\b(no|nr|st|rd|ave)\. +(?=#|\w?\d)", re.I)
_LONG_NUMBER = re.compile(r"#?\b[a-z]?\d{5,}\b", re.I)


def essence(body: str) -> str:
    """The words that should decide a route. A text that is all courtesy is left as it is."""
    written = sentences(new_text(body))
    return " ".join([sentence for sentence in written if not _COURTESY.fullmatch(sentence)] or written)


def sentences(text: str) -> list[str]:
    """Without the greeting and the signature. A line break inside a sentence is kept."""
    lines = [" ".join(line.split()) for line in text.replace("’", "'").strip().splitlines()]
    text = _without_signature("\n".join(lines))
    if greeting := _GREETING.match(text):
        text = text[greeting.end() :]
    pieces = _BOUNDARY.split(_NUMBERED.sub(r"\1 ", text))
    return [piece.strip() for piece in pieces if any(char.isalnum() for char in piece)]


def masked(text: str) -> str:
    """One order number is as good as another."""
    return _LONG_NUMBER.sub("#12345", " ".join(text.split()))


def _without_signature(text: str) -> str:
    """After a sign-off, only lines that read as part of the message are kept, such as a postscript."""
    sign_off = _SIGN_OFF.search(text)
    if sign_off is None:
        return text
    message, below = text[: sign_off.start()], text[sign_off.end() :].splitlines()
    resumes = next((place for place, line in enumerate(below) if _SENTENCE_WORD.search(line)), len(below))
    return "\n".join([message, "", *below[resumes:]])
