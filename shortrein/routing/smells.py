"""Signs that a desk's categories are cut wrongly, from the plans that its tickets were given."""

from collections.abc import Collection, Iterable
from itertools import combinations

from shortrein.core.classification import UNKNOWN
from shortrein.core.outcome import Outcome

MOST_BRANCHES = 12
ENOUGH_PLANS = 10


def smells(categories: Collection[str], outcomes: Iterable[Outcome]) -> list[str]:
    plans: dict[str, list[frozenset[str]]] = {category: [] for category in categories if category != UNKNOWN}
    for outcome in outcomes:
        if outcome.plan and outcome.category in plans:
            plans[outcome.category].append(frozenset(subtask.worker for subtask in outcome.plan))
    shapes = {category: set(seen) for category, seen in plans.items() if len(seen) >= ENOUGH_PLANS}

    found = []
    if len(plans) > MOST_BRANCHES:
        found.append(f"The desk has {len(plans)} categories. Keep about a dozen, and make the rest intents.")
    if len(shapes) > 1 and len(set().union(*shapes.values())) == 1:
        return [*found, "The plan never varies, so routing decides nothing. A fixed pipeline would do."]
    return found + [
        f"{first} and {second} always get the same workers. Consider merging them."
        for first, second in combinations(shapes, 2)
        if shapes[first] == shapes[second]
    ]
