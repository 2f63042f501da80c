"""Which products a customer's words may name."""

from collections.abc import Collection, Sequence

from rapidfuzz import fuzz, process, utils

_ALIKE = 75
_SHORTEST_PART = 4
_JOINING = {"a", "an", "the", "my", "your", "of", "and", "for", "with", "in", "on", "to", "s"}


def likeliest(words: str, names: Sequence[str], limit: int) -> list[int]:
    """Positions in `names`, by how many of a name's words were nearly said. A short name wins a tie."""
    said, plain = utils.default_process(words), [utils.default_process(name) for name in names]
    heard = _nearly_said({word for name in plain for word in name.split()}, set(said.split()))
    ranks = {
        place: (count, fuzz.token_set_ratio(said, name))
        for place, name in enumerate(plain)
        if (count := sum(word in heard for word in name.split()))
    }
    return sorted(ranks, key=ranks.__getitem__, reverse=True)[:limit]


def mentioned(words: str, names: Collection[str]) -> set[str]:
    """Every name of which a word was said, or nearly, or as one part of a compound."""
    said = set(utils.default_process(words).split()) - _JOINING
    split = {name: set(utils.default_process(name).split()) - _JOINING for name in names}
    known = set[str]().union(*split.values())
    parts, spaced = tuple(it for it in said if len(it) >= _SHORTEST_PART), " ".join(said)
    compounds = {
        word
        for word in known
        if len(word) >= _SHORTEST_PART and (word in spaced or word.startswith(parts) or word.endswith(parts))
    }
    heard = (known & said) | compounds | _nearly_said(known, said)
    return {name for name, own in split.items() if own & heard}


def _nearly_said(known: set[str], said: set[str]) -> set[str]:
    words = [word for word in known if len(word) > 2]
    scores = process.cdist(words, list(said), scorer=fuzz.ratio, score_cutoff=_ALIKE)
    return {words[place] for place in scores.nonzero()[0]}
