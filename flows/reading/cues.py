"""Grammar that a sentence classifier is poor at: negation, conditions, and whether anything is asked.

A cue never makes a request by itself. It backs the classifier up, or overrules it in favour of a person.
"""

import re

from contracts.categories import Intent


def pattern(*alternatives: str) -> re.Pattern[str]:
    """Any of these, as whole words, in any letter case."""
    return re.compile(rf"(?<!\w)(?:{'|'.join(alternatives)})(?!\w)", re.IGNORECASE)


_ALTER = r"chang\w+|switch\w*|modif\w+|amend\w*|updat\w+|alter|edit|fix|correct\w*|instead|rather"
VERBS = {
    Intent.CANCEL: pattern(
        r"canc\w+|call\w* (?:\w+ )?off|void|scrap|kill|nix|annul|stop|undo|withdraw|drop|pull|rid of"
    ),
    Intent.RETURN: pattern(
        r"re?tu?r?u?n\w*|refund\w*|rma|money back|back (?:it|they) go\w*",
        r"(?:send|sent|tak|go|com|giv|ship|post|mail|hand)\w*(?: \S+){0,7}? back",
    ),
    Intent.SWAP: pattern(
        r"exch\w+|swap\w*|trade|replac\w+|(?:up|down)grade|make (?:it|that|them)|in place", _ALTER
    ),
    Intent.CHANGE_ADDRESS: pattern(
        r"ad+res+|re-?(?:direct|route)\w*|divert|forward|ship\w*|sen[dt]|deliver\w*|go"
    ),
    Intent.CHANGE_PAYMENT: pattern(r"pa(?:y|id)\w*|charg\w+|(?:re-?)?bill\w*|put|mov\w+|use", _ALTER),
}
"""The verbs with which each action is asked for."""

_PLAIN_VERBS = {
    Intent.CANCEL: pattern("cancel"),
    Intent.RETURN: pattern(r"(?<!a )(?<!the )(?<!in )return(?! (?:the|my) (?:money|payment|funds))"),
    Intent.SWAP: pattern(r"(?<!an )(?<!the )(?<!in )exchange", r"(?<!a )(?<!the )swap"),
}
_NEGATED = re.compile(
    r"\b(?:not|never|no longer|no need|don'?t|won'?t|without|rather than|instead of)"
    r"(?: (?:to|want|wish|need|asking|looking|trying|going|be|you|it|this|that|a|an|for|actually))* $",
    re.IGNORECASE,
)
_ASKING = re.compile(
    r"\?|^\W*(?:(?:and|also|but|so|then|just|now|oh|hi|hey|hello|yo)\W+)*"
    r"(?:wh?at'?s?|where'?s?|which(?! (?:means|is|was|i)\b)|how(?! (?:sad|silly|annoying))|why|who|can|could"
    r"|would"
    r"|do (?:you|u|i)|does|did (?:you|u|my|it|the|i)|is|are|has|have (?:you|i)"
    r"|any (?:chance|news|update|idea)"
    r"|need|want|tell|give|send|show|list|check|add|remove|delete|update|change|make|put|sign|reset|close"
    r"|call"
    r"|email|include|cancel|return|exchange|swap|switch|ship|sort|remind|confirm)\b(?!'t)"
    r"|\b(?:please|pls|plz|kindly|wonder\w*|wanna|let me know|tell me|(?:can|could|would|will) (?:you|u)"
    r"|(?:i|we)(?: \w+)? (?:(?:need|want|wish) (?:to|you|know)|require|demand|request)"
    r"|(?:would|id|\w+'d) (?:\w+ )?(?:like|love|appreciate|prefer|obliged|grateful))\b",
    re.IGNORECASE,
)
_WANTING = pattern(r"(?<!n't )(?<!dont )(?<!not )(?<!longer )(?:need|want)s?")
_REPORTED = pattern(r"told|tells|said|says|suggest\w*|reckons|thinks")
_ABANDONED = pattern(r"(?:was|were) (?:going|about|planning|ready) to|nearly|almost|had (?:asked|wanted)")
TROUBLE = pattern(
    r"forgot\w*|can'?t|cannot|unable|slow\w*|trouble|problem|issue|keeps|site|website|cart|checkout",
    r"missing|damaged|broken|smashed|crushed|cracked|lost|empty|wrong|never|declined|rejected|error|password"
    r"|log ?in",
    r"(?:not|n't|stopped) (?:\w+ )?(?:work\w*|arriv\w+|receiv\w+|load\w*)|nothing|different|rude|charged"
    r"|locked",
)
"""What turns a remark about something that we do not handle into a complaint."""
GRIEVANCE = pattern(
    r"(?:charged|billed) (?:me )?(?:twice|double|two times)|double[- ](?:charg|bill)\w+|overcharg\w+",
    r"(?:sent|shipped|received|got) (?:me )?(?:the|a) (?:wrong|different) (?:item|product|thing|order)",
    r"password|user ?name|two[- ]factor|2fa|(?:log|sign)(?:ging|ing)? ?in(?:to)?"
    r"|access(?:ing)? (?:to )?my account",
    r"missing from|compensat\w+|formal complaint",
)
_HARMLESS_CONDITION = pattern(
    r"if (?:\S+ ){0,3}(?:possible|ok|okay|alright|can|could|would|mind|needed|necessary|any|allowed|so)",
    r"if (?:\S+ ){0,4}(?:not|hasn'?t|haven'?t|isn'?t) (?:\w+ ){0,2}(?:shipped|sent|left|gone|dispatched"
    r"|late)",
    r"if (?:\S+ ){0,5}(?:pending|time|stock|available|difference|extra|costs? (?:more|less)|cheaper)",
    r"(?:wonder\w*|ask\w*|see|know|grateful|great|appreciate(?: it)?|sorry|even) if",
)
_CONDITION = pattern(
    r"if|unless|otherwise(?! (?:the )?(?:same|identical))(?=,? \w)|or else|depending|provided|in case"
)
HYPOTHETICAL = pattern(
    r"suppos(?:e|ing)|hypothetical\w*|in theory|were (?:i|we) to|what if|say (?:i|we)",
    r"if (?:i|we) (?:\w+ )?(?:were|was|wanted|decided?|ended|end|chose|did|cancel\w*|return\w*|exchang\w+)",
    r"(?:i|we) (?:might|may)(?! have| as well)|(?:thinking|thought) (?:about|of)|considering|tempted"
    r"|debating",
)
UNDECIDED = pattern(
    r"(?:haven'?t|have not|not) (?:yet )?(?:decided|made up)|undecided|not sure (?:yet|if|whether)|hold off",
    r"(?:don'?t|do not) (?:\w+ ){1,4}yet|(?:just|only) (?:asking|curious)|future reference",
)
TAKEN_BACK = pattern(
    r"never ?mind|nvm|(?:scratch|strike|belay|forget|ignore|disregard) (?:all )?(?:that|it|this|the above"
    r"|what i)",
    r"second thoughts?|take that back|after all|(?:leave|keep) (?:it|the order|everything)"
    r"|let it (?:ship|come)",
    r"(?:don'?t|do not) (?:cancel|return|bother|do)",
)
FOR_ANOTHER = pattern(
    r"(?:my|our) (?!last|this|today|yesterday)\w+(?:-in-law)?'s (?:order|account|purchase|gift card|card)",
    r"(?:his|her|their) (?:own )?(?:order|account|card|paypal)|on behalf of",
)


def asks(text: str) -> bool:
    """Whether it has the form of a question or a request, whatever it is about."""
    return bool(_ASKING.search(text))


def wants(text: str) -> bool:
    """Weaker than asking: "I need the number" is a request, "I need every penny" is not."""
    return bool(_WANTING.search(text))


def only_reports(text: str, sentence: str) -> bool:
    """Whether it tells what somebody else advised, or what the writer once meant to do."""
    overruled = re.search(r'\b(?:but|though|however)\b|["“]', sentence, re.IGNORECASE)
    if overruled and _REPORTED.search(text) and not re.search(r"\bplease\b|\?", text, re.IGNORECASE):
        return True
    return bool(_ABANDONED.search(text)) and not asks(text)


def _affirmed(verb: re.Pattern[str], text: str) -> bool:
    return any(not _NEGATED.search(text[: found.start()]) for found in verb.finditer(text))


def urges(intent: Intent, text: str) -> bool:
    """Whether it holds a verb for this action that is not negated."""
    return _affirmed(VERBS[intent], text)


def forbids(intent: Intent, text: str) -> bool:
    return bool(VERBS[intent].search(text)) and not urges(intent, text)


def plainly_urged(text: str) -> set[Intent]:
    """The actions that it names in so many words."""
    return {intent for intent, verb in _PLAIN_VERBS.items() if _affirmed(verb, text)}


def conditional(text: str) -> bool:
    """Whether it hangs on something other than being possible, which is checked anyway."""
    return bool(_CONDITION.search(_HARMLESS_CONDITION.sub(" ", text)))
