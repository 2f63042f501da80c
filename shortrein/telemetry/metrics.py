"""Prometheus metrics of this process. Labels come from fixed sets, never from a ticket."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from shortrein.core.attempt import Decision

registry = CollectorRegistry()
ProcessCollector(registry=registry)

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)

decisions = Counter(
    "shortrein_decisions", "Decisions committed.", ["status", "category", "cause"], registry=registry
)
step_seconds = Histogram(
    "shortrein_step_seconds", "Time in each step.", ["step"], buckets=_SECONDS, registry=registry
)
tool_calls = Counter("shortrein_tool_calls", "Tool calls, by result.", ["tool", "result"], registry=registry)
leases_lost = Counter(
    "shortrein_leases_lost", "Work dropped because another runner had taken the ticket.", registry=registry
)
refusals = Counter("shortrein_refusals", "Requests refused by a limit.", ["limit"], registry=registry)


def count_decisions(committed: Iterable[Decision]) -> None:
    for decision in committed:
        outcome = decision.outcome
        decisions.labels(outcome.status.value, outcome.category or "", decision.cause or "").inc()
        for step in decision.attempt.steps:
            step_seconds.labels(step.name).observe(step.ms / 1000)
        for call in decision.attempt.calls:
            tool_calls.labels(call.tool, call.kind).inc()
