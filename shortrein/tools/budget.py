"""How much looking one ticket may do."""

from collections import Counter

from pydantic import Field

from shortrein.core.frozen import Frozen
from shortrein.core.result import Failed


class Budget(Frozen):
    """`[budget]` in desk.toml."""

    searches: int = Field(4, ge=0)
    fetches: int = Field(40, ge=0)
    tool_seconds: float = Field(10, gt=0)


class OverBudgetError(BaseException):
    """A caller was told to stop, and tried again. Not an `Exception`, so that a retry loop cannot eat it."""


class Allowance:
    """What is left of one ticket's budget. Spending never awaits, so parallel workers cannot overdraw it."""

    def __init__(self, budget: Budget) -> None:
        self._limits = {"searches": budget.searches, "fetches": budget.fetches}
        self._spent: Counter[str] = Counter()
        self._told: set[str] = set()

    def spend(self, caller: str, *, search: bool) -> Failed | None:
        if caller in self._told:
            raise OverBudgetError(caller)
        kind = "searches" if search else "fetches"
        if self._spent[kind] >= self._limits[kind]:
            self._told.add(caller)
            return Failed(
                "budget", f"All {self._limits[kind]} {kind} for this ticket are used. Stop and escalate."
            )
        self._spent[kind] += 1
        return None
