"""`[runner]` in desk.toml."""

from pydantic import Field

from shortrein.core.frozen import Frozen


class RunnerSettings(Frozen):
    concurrency: int = Field(32, ge=1, le=1000)
    lease_seconds: float = Field(15, gt=0)
    deadline_seconds: float = Field(300, gt=0)
    max_attempts: int = Field(3, ge=2)
    poll_seconds: float = Field(0.5, gt=0)
    grace_seconds: float = Field(8, ge=0)
    """How long tickets in hand may take to finish once the process is told to stop."""
