"""The dashboard's charts."""

from markupsafe import Markup

from shortrein.core.outcome import Status
from shortrein.lab import charts
from shortrein.lab.charts import Point
from shortrein.runtime.dashboard import Dashboard
from shortrein.web.console import wording
from shortrein.web.console.rendering import words

_OUTCOMES = {
    "Answered": (Status.ANSWERED,),
    "Needs approval": (Status.NEEDS_APPROVAL,),
    "Needs a person": (Status.NEEDS_HUMAN,),
    "Resolved": (Status.RESOLVED,),
    "In progress": (Status.QUEUED, Status.WORKING, Status.ACTING),
    "Asked": (Status.ASKED,),
    "Ignored": (Status.IGNORED,),
}


def figures(board: Dashboard) -> list[Markup]:
    days = {f"{day.day:%b} {day.day.day}": day for day in board.days}
    volume = {
        name: [sum(day.volume.get(status, 0) for status in statuses) for day in board.days]
        for name, statuses in _OUTCOMES.items()
    }
    tiers = sorted({tier for day in board.days for tier in day.model_cost})
    costs = {tier: [day.model_cost.get(tier, 0) for day in board.days] for tier in tiers}
    refunds = {
        total.currency: [
            float(sum(it.amount for it in day.refunds if it.currency == total.currency)) for day in board.days
        ]
        for total in board.refunds
    }
    confusion = {
        words(right): {words(chosen): count for chosen, count in row.items()}
        for right, row in board.confusion.items()
    }
    ages = [Point(*band) for band in board.backlog_ages.items()] if board.backlog.open else []
    causes = [Point(wording.cause(code), count) for code, count in board.causes.items()]
    return [
        charts.stacked_bars("Tickets by outcome", list(days), volume),
        charts.line("Automation rate", [Point.of(name, day.automation) for name, day in days.items()]),
        charts.line(
            "Spot-check error", [Point.of(name, day.spot_check_errors) for name, day in days.items()]
        ),
        charts.line("Unknown rate", [Point.of(name, day.unknown) for name, day in days.items()]),
        charts.bars("Open reviews by age", ages),
        charts.bars("Why tickets went to a person", causes[:6]),
        charts.stacked_bars("Refunds", list(days), refunds),
        charts.stacked_bars("Model cost in US dollars", list(days), costs),
        charts.matrix("Corrections: a person (rows) against the router (columns)", confusion),
    ]
