"""`[routing]` in desk.toml."""

from pydantic import Field

from shortrein.core.frozen import Frozen
from shortrein.models.encoder import DEFAULT_ENCODER


class RoutingSettings(Frozen):
    examples: str = "examples.csv"
    encoder: str = DEFAULT_ENCODER
    threshold: float = Field(0.6, ge=0, le=1)
