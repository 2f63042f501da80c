"""`[runner]` and `[review]` in desk.toml."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field

from shortrein.core.errors import DeskError
from shortrein.core.values import Frozen
from shortrein.desk.loader import LoadedDesk

# `[runner]` in desk.toml.


class RunnerSettings(Frozen):
    concurrency: int = Field(32, ge=1, le=1000)
    processes: int | None = Field(None, ge=1, le=64)
    """The most that `run` or `serve` uses. By default one a core, up to 4, when tickets wait for the CPU."""
    lease_seconds: float = Field(15, gt=0)
    deadline_seconds: float = Field(300, gt=0)
    outage_seconds: float = Field(60, ge=0)
    """How long tickets wait for a source that is down, before they go to people."""
    max_attempts: int = Field(3, ge=2)
    poll_seconds: float = Field(0.5, gt=0)
    grace_seconds: float = Field(8, ge=0)
    """How long tickets in hand may take to finish once the process is told to stop."""


# `[review]` in desk.toml.


class ReviewSettings(Frozen):
    drafts_only: tuple[str, ...] = ()
    """Categories whose replies always wait for a person. The console can add others."""
    start_as_drafts: bool = False
    """Whether each procedure's replies by mail or helpdesk are drafts, until an admin promotes it."""
    spot_check_rate: float = Field(0.02, ge=0, le=1)
    max_questions: int = Field(2, ge=0)
    """How many questions in a row a customer is asked before a person takes over."""
    refund_limits: dict[Literal["reviewer", "admin"], Annotated[Decimal, Field(ge=0)]] = {}
    overdue_hours: float = Field(24, gt=0)
    urgent_overdue_hours: float = Field(1, gt=0)
    claim_hours: float = Field(8, gt=0)
    retention_days: float | None = Field(None, gt=0)

    @classmethod
    def of(cls, loaded: LoadedDesk) -> Self:
        settings = loaded.config.section("review", cls)
        known = loaded.desk.categories
        for name in settings.drafts_only:
            if name not in known:
                raise DeskError(f"review.drafts_only: {name} is not one of {', '.join(known)}.")
        return settings

    @property
    def hours_allowed(self) -> tuple[float, float]:
        """How long an ordinary review may wait, and how long an urgent one."""
        return self.overdue_hours, self.urgent_overdue_hours
