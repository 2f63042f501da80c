"""Whether a customer wrote in a language other than English, without asking a model."""

import re

_ENGLISH = "the and my to is it of for you with this that was have can please what where how not i"
_OTHERS = """
    el los las mi mis que qué por para una pedido quiero gracias hola dónde está cómo puedo cuál favor
    le les je ma mon mes une est pour vous commande bonjour merci où pas avec
    der das ich meine mein und ist nicht bitte bestellung möchte wie wo kann eine
    il mio ordine vorrei grazie dove che della
    meu minha quero obrigado obrigada onde não uma encomenda
    het een ik mijn niet graag bestelling waar
"""
_LAST_LATIN = 0x24F


def looks_foreign(text: str) -> bool:
    """By the script, or by the commonest words of six European languages."""
    letters = [char for char in text if char.isalpha()]
    if sum(ord(char) > _LAST_LATIN for char in letters) > len(letters) / 3:
        return True
    words = set(re.findall(r"[^\W\d]+", text.lower()))
    return len(words.intersection(_OTHERS.split())) > max(1, len(words.intersection(_ENGLISH.split())))
