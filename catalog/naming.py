"""Which products a customer's words may name."""

from collections.abc import Sequence

from rapidfuzz import fuzz, process, utils

_ALIKE = 75


def likeliest(words: str, names: Sequence[str], limit: int) -> list[int]:
    """Positions in `names`, by how many of a name's words were nearly said. A short name wins a tie."""
    said, plain = utils.default_process(words), [utils.default_process(name) for name in names]
    known = list({word for name in plain for word in name.split() if len(word) > 2})
    scores = process.cdist(known, list(set(said.split())), scorer=fuzz.ratio, score_cutoff=_ALIKE)
    heard = {known[place] for place in scores.nonzero()[0]}
    ranks = {
        place: (count, fuzz.token_set_ratio(said, name))
        for place, name in enumerate(plain)
        if (count := sum(word in heard for word in name.split()))
    }
    return sorted(ranks, key=ranks.__getitem__, reverse=True)[:limit]
