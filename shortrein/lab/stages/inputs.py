"""The experiment's stated inputs. They are invented, and measure no real model or tool."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from shortrein.core.frozen import Frozen

Kind = Literal["exact", "model", "fresh", "either"]
Policy = Literal["exact_then_model", "exact_then_filter_and_tool", "adaptive", "oracle"]
KINDS: tuple[Kind, ...] = get_args(Kind)
POLICIES: tuple[Policy, ...] = get_args(Policy)

MIXES = {
    "mostly_exact": (0.98, 0.006, 0.008, 0.006),
    "model_heavy": (0.2, 0.6, 0.1, 0.1),
    "tool_heavy": (0.2, 0.1, 0.6, 0.1),
    "mixed": (0.25, 0.25, 0.25, 0.25),
    "either_heavy": (0.2, 0.1, 0.1, 0.6),
}
"""The share of each kind of record, in the order of `KINDS`."""

Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def utility(correct: float, wrong: float, abstain: float, latency_ms: float, cost: float) -> float:
    return 100 * correct - 100 * wrong - 15 * abstain - latency_ms - 8 * cost


class Stage(Frozen):
    latency_ms: Amount
    cost: Amount
    correct: dict[Kind, Share]
    wrong: dict[Kind, Share] = {}
    """On the rest of a kind, the stage leaves the record open."""

    @model_validator(mode="after")
    def _chances_fit(self) -> Self:
        if any(self.correct.get(kind, 0) + self.wrong.get(kind, 0) > 1 for kind in KINDS):
            raise ValueError("correct and wrong add up to more than 1")
        return self


class Inputs(Frozen):
    seed: int = Field(0, ge=0, lt=2**32)
    trials: int = Field(48, ge=2, le=1000)
    records: int = Field(500, ge=1, le=10_000)
    selector_ms: Amount = 1.2
    """What the adaptive policy pays on every record for being able to choose."""
    selector_accuracy: Share = 0.9
    exact: Stage = Stage(latency_ms=0.05, cost=0, correct={"exact": 1})
    filter: Stage = Stage(latency_ms=0.5, cost=0.01, correct={"either": 0.5}, wrong={"either": 0.005})
    tool: Stage = Stage(
        latency_ms=5, cost=0.25, correct={"fresh": 0.98, "either": 0.95}, wrong={"fresh": 0.005}
    )
    model: Stage = Stage(
        latency_ms=8,
        cost=0.6,
        correct={"model": 0.95, "either": 0.95, "fresh": 0.05},
        wrong={"model": 0.02, "either": 0.02, "fresh": 0.2},
    )
