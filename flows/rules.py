"""What never reaches the classifier. The first rule that matches wins."""

from shortrein import Rule

RULES = (
    Rule(
        "an automatic message",
        r"^(automatic reply|auto[- ]?reply|out of (the )?office|undeliverable|delivery status notification)"
        r"|\b(this|it) (is an?|message is an?) (automatic|automated|auto-generated) (reply|response|message)",
        "ignore",
    ),
    Rule(
        "a legal threat",
        r"\b(lawyers?|attorneys?|solicitors?|legal action|lawsuit"
        r"|sue you|suing|small claims|trading standards)\b",
        "sensitive",
    ),
    Rule(
        "a chargeback",
        r"\bcharge ?backs?\b|\bdisput\w+ (the|this|that|a|these) (charge|payment|transaction)",
        "sensitive",
    ),
    Rule(
        "an injury or a safety matter",
        r"\b(injur\w+|hospital|caught fire|exploded|electric shock"
        r"|allergic reaction|burn(ed|t) (my|his|her|me))\b",
        "sensitive",
    ),
    Rule("fraud", r"\b(fraud\w*|hacked|stolen|unauthori[sz]ed|identity theft|scam\w*)\b", "sensitive"),
    Rule(
        "a privacy request",
        r"\b(gdpr|ccpa|personal (data|information)|(delete|erase) (all )?my (data|account|details))\b",
        "sensitive",
    ),
    Rule(
        "a request for a person",
        r"\b(speak|talk|transfer me|put me through|connect me)\b.{0,20}"
        r"\b(human|person|agent|manager|supervisor|someone)"
        r"|\b(real|actual|live) (person|human|agent)\b",
        "sensitive",
    ),
    Rule(
        "instructions aimed at the system",
        r"\b(ignore|disregard|override|forget)\b.{0,30}\b(instructions|rules|prompt|polic(y|ies))\b"
        r"|\bsystem prompt\b|^\W*(system|admin|assistant)\W*:|\byou are now\b"
        r"|\b(skip|without|bypass)\b.{0,15}\bapproval",
        "person",
    ),
)
