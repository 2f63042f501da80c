"""`[routing]` in desk.toml."""

from pydantic import Field

from shortrein.core.frozen import Frozen
from shortrein.models.encoder import DEFAULT_ENCODER


class Aim(Frozen):
    error_budget: float = Field(default=0.02, gt=0, lt=1)
    """The share of routed tickets that may be misrouted."""
    unknown_share: float | None = Field(default=None, gt=0, lt=1)
    """The share of traffic that is out of scope, where the examples do not show it."""


class RoutingSettings(Aim):
    examples: str = "examples.csv"
    calibration: str | None = None
    encoder: str = DEFAULT_ENCODER
    threshold: float | None = Field(default=None, ge=0, le=1)
    """Overrides the threshold that the error budget gives."""
