"""Which route suits a desk, and why."""

from typing import Literal

from pydantic import computed_field

from shortrein.core.frozen import Frozen
from shortrein.core.rates import Rate
from shortrein.lab import charts, stats
from shortrein.lab.page import Page, Report, Table, counted
from shortrein.lab.stats import Estimate

Route = Literal["static", "adaptive"]


class Measures(Frozen):
    needed_a_model: Rate
    automatic: Rate
    wrong: Rate
    """Of the tickets that have a label."""
    model_calls: int
    dollars: float
    selector_ms: float


class RouteAdvice(Report):
    current: Route
    static: Measures
    adaptive: Measures
    dollars_saved: Estimate
    ms_saved: Estimate
    """By the adaptive route, for one ticket, once selecting is paid for."""
    gained: int
    lost: int
    """Tickets that the adaptive route alone, or the static alone, decides without a person."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def advice(self) -> Route:
        return self._choice()[0]

    def _choice(self) -> tuple[Route, str]:
        """Wrong outcomes count first, then automation, then money, then time."""
        if self.adaptive.wrong.count != self.static.wrong.count:
            return _adaptive_if(
                self.adaptive.wrong.count < self.static.wrong.count
            ), "it gets fewer tickets wrong"
        if stats.sign_test(self.gained, self.lost) < 0.05:
            return _adaptive_if(self.gained > self.lost), "it leaves fewer tickets to people"
        if self.dollars_saved.value > 0:
            return "adaptive", "it spends less on models"
        if self.ms_saved.value > 0:
            return "adaptive", "the calls that it avoids take longer than selecting does"
        return "static", "on these tickets, selecting saves less than it costs"

    def page(self) -> Page:
        route, reason = self._choice()
        both = {"Static": self.static, "Adaptive": self.adaptive}
        rows: list[list[object]] = [
            ["Needed a model", *(it.needed_a_model for it in both.values())],
            ["Without a person", *(it.automatic for it in both.values())],
            ["Wrong", *(it.wrong for it in both.values())],
            ["Model calls", *(it.model_calls for it in both.values())],
            ["Dollars", *(f"{it.dollars:.4f}" for it in both.values())],
            ["Selecting, ms", *(f"{it.selector_ms:.2f}" for it in both.values())],
        ]
        saved = [["Dollars", f"{self.dollars_saved:+.6f}"], ["Milliseconds", f"{self.ms_saved:+.3f}"]]
        return Page(
            f"Static or adaptive, on {counted(self.static.automatic.total, 'ticket')}",
            f"Use the {route} route: {reason}.",
            "Keep it as it is." if route == self.current else f'Set route = "{route}" under [models].',
            tables=[
                Table("Measured", ["", *both], rows),
                Table("What adaptive saves on a ticket", [], saved),
            ],
            charts=[
                charts.bars("Model calls", [charts.Point(name, it.model_calls) for name, it in both.items()])
            ],
        )


def _adaptive_if(better: bool) -> Route:
    return "adaptive" if better else "static"
