"""One trial. Every policy meets the same records and the same luck, so that they compare in pairs."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from shortrein.lab.stages.inputs import KINDS, Inputs, Kind, Policy, Stage, utility
from shortrein.lab.stats import Floats

Route = tuple[str, ...]

OPTIONAL = ("filter", "tool", "model")
ROUTES: list[Route] = [("exact", *rest) for length in range(4) for rest in permutations(OPTIONAL, length)]
MEASURES = ("correct", "wrong", "abstain", "latency_ms", "cost", "cancelled")
_WORTH = np.array([*(utility(*unit) for unit in np.eye(5)), 0])


def trial(inputs: Inputs, mix: Sequence[float], seed: Sequence[int]) -> dict[Policy, Floats]:
    """Each policy's totals, in the order of `MEASURES`."""
    random = np.random.RandomState(seed)  # the one generator whose stream numpy never changes
    kinds = random.choice(len(KINDS), inputs.records, p=mix)
    luck = {name: random.random_sample(inputs.records) for name in ("exact", *OPTIONAL)}
    answers = {name: _answers(getattr(inputs, name), kinds, luck[name]) for name in luck}
    by_route = np.stack([_follow(inputs, route, answers) for route in ROUTES])

    mistaken = random.random_sample(inputs.records) >= inputs.selector_accuracy
    guesses = np.where(mistaken & (kinds > 0), 1 + (kinds + random.randint(2, size=len(kinds))) % 3, kinds)
    chosen = np.array([ROUTES.index(route_for(inputs, kind)) for kind in KINDS])[guesses]
    each = np.arange(inputs.records)
    selecting = np.array([inputs.selector_ms * (name == "latency_ms") for name in MEASURES])
    return {
        "exact_then_model": by_route[ROUTES.index(("exact", "model"))].sum(axis=0),
        "exact_then_filter_and_tool": by_route[ROUTES.index(("exact", "filter", "tool"))].sum(axis=0),
        "adaptive": (by_route[chosen, each] + selecting).sum(axis=0),
        "oracle": by_route[(by_route @ _WORTH).argmax(axis=0), each].sum(axis=0),
    }


def worth(totals: Floats) -> Floats:
    return np.asarray(totals @ _WORTH)


def route_for(inputs: Inputs, guess: Kind) -> Route:
    """What the selector opens: the route worth most, allowing for its own mistakes. It may open nothing."""
    doubt = (1 - inputs.selector_accuracy) / 2
    belief = {kind: inputs.selector_accuracy if kind == guess else doubt for kind in KINDS[1:]}
    return max(ROUTES, key=lambda route: sum(p * _expected(inputs, route, k) for k, p in belief.items()))


def _expected(inputs: Inputs, route: Route, kind: Kind) -> float:
    total, still_open = 0.0, 1.0
    for stage in (getattr(inputs, name) for name in route):
        correct, wrong = stage.correct.get(kind, 0), stage.wrong.get(kind, 0)
        total += still_open * utility(correct, wrong, 0, stage.latency_ms, stage.cost)
        still_open *= 1 - correct - wrong
    return total + utility(0, 0, still_open, 0, 0)


def _answers(stage: Stage, kinds: NDArray[np.int_], luck: Floats) -> NDArray[np.int_]:
    """1 where the stage would be correct, -1 where wrong, and 0 where it would leave the record open."""
    correct, wrong = (
        np.array([odds.get(k, 0) for k in KINDS])[kinds] for odds in (stage.correct, stage.wrong)
    )
    return np.select([luck < correct, luck < correct + wrong], [1, -1], 0)


def _follow(inputs: Inputs, route: Route, answers: dict[str, NDArray[np.int_]]) -> Floats:
    """A row of `MEASURES` for each record. Stages after the one that settles it are cancelled."""
    result = np.zeros(inputs.records, dtype=int)
    latency, cost, cancelled = np.zeros((3, inputs.records))
    for name in route:
        stage, opened = getattr(inputs, name), result == 0
        latency += opened * stage.latency_ms
        cost += opened * stage.cost
        cancelled += ~opened
        result = np.where(opened, answers[name], result)
    return np.column_stack([result == 1, result == -1, result == 0, latency, cost, cancelled])
