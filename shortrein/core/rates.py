"""A rate, with its count and its confidence interval."""

from pydantic import computed_field

from shortrein.core.frozen import Frozen


class Rate(Frozen):
    count: int
    total: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def value(self) -> float | None:
        return self.count / self.total if self.total else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interval(self) -> tuple[float, float]:
        """Exact (Clopper-Pearson), two-sided, 95%."""
        return self.lower_bound(0.975), self.upper_bound(0.975)

    def upper_bound(self, confidence: float = 0.95) -> float:
        from scipy.special import betaincinv

        misses = self.total - self.count
        return float(betaincinv(self.count + 1, misses, confidence)) if misses else 1.0

    def lower_bound(self, confidence: float = 0.95) -> float:
        return 1 - Rate(count=self.total - self.count, total=self.total).upper_bound(confidence)

    def __str__(self) -> str:
        if self.value is None:
            return "no cases"
        low, high = self.interval
        return f"{self.value:.1%} ({self.count} of {self.total}; 95% interval {low:.1%} to {high:.1%})"
