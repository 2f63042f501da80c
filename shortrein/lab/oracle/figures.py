"""The four cells, the break-even, and how well escalation was aimed."""

from typing import Self

from pydantic import computed_field

from shortrein.core.frozen import Frozen
from shortrein.core.rates import Rate
from shortrein.lab.sheet import Flags

NO_DEARER = "The strong tier costs no more than the weak one, so a cascade cannot save money."


class Cells(Frozen):
    both: int
    weak_only: int
    strong_only: int
    neither: int

    @classmethod
    def of(cls, weak: Flags, strong: Flags) -> "Cells":
        return Cells(
            both=int((weak & strong).sum()),
            weak_only=int((weak & ~strong).sum()),
            strong_only=int((~weak & strong).sum()),
            neither=int((~weak & ~strong).sum()),
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ceiling(self) -> float:
        return 1 - self.neither / self.total

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rates(self) -> dict[str, Rate]:
        counts = {
            "weak": self.both + self.weak_only,
            "strong": self.both + self.strong_only,
            "ceiling": self.total - self.neither,
            "headroom": self.strong_only,
        }
        return {name: Rate(count=count, total=self.total) for name, count in counts.items()}

    @property
    def total(self) -> int:
        return self.both + self.weak_only + self.strong_only + self.neither


class BreakEven(Frozen):
    """The least share of items that must stay on the weak tier for the cascade to save money."""

    break_even: float | None = None
    break_even_weak_paid: float | None = None
    """The same where the weak call is also paid for on escalated items."""
    cost_note: str = ""

    @classmethod
    def at_costs(cls, weak: float | None, strong: float | None, gate: float) -> "BreakEven":
        if weak is None or strong is None:
            return BreakEven(cost_note="Give the cost of each tier to get the break-even.")
        if strong <= weak:
            return BreakEven(cost_note=NO_DEARER)
        alone, paid = gate / (strong - weak), (gate + weak) / strong
        note = "The gate costs all that the weak tier saves, so no share pays." if alone >= 1 else ""
        return BreakEven(break_even=alone, break_even_weak_paid=paid, cost_note=note)


class Edge(Cells, BreakEven):
    weak: str
    strong: str


class Aim(Frozen):
    """How well a gate chose what to escalate."""

    escalated: Rate
    rescue: Rate
    unnecessary: Rate
    false_negatives: Rate
    right: Rate

    @classmethod
    def of(cls, weak: Flags, strong: Flags, escalated: Flags) -> Self:
        return cls(
            escalated=Rate.of(escalated),
            rescue=Rate.of(strong[escalated]),
            unnecessary=Rate.of(weak[escalated]),
            false_negatives=Rate.of(~escalated & ~weak),
            right=Rate.of((escalated & strong) | (~escalated & weak)),
        )

    def rows(self) -> list[tuple[str, Rate]]:
        return [
            ("Escalated", self.escalated),
            ("Rescue rate: escalated, then right", self.rescue),
            ("Unnecessary: escalated, though weak was right", self.unnecessary),
            ("False negatives: not escalated, and wrong", self.false_negatives),
            ("Right in the end", self.right),
        ]
