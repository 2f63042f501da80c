"""Stage selection: a costly stage opens only if its result could change the outcome."""

import time
from collections.abc import Callable

from shortrein.core.usage import Stages
from shortrein.pipeline.work import Work

LOCAL = ("rules", "classifier", "tools")


def opens(work: Work, could_matter: Callable[[], bool]) -> bool:
    """On the static route nothing is weighed: whatever the local way leaves open goes to a model."""
    if work.consultant.settings.route == "static":
        return True
    started = time.perf_counter()
    worth_it = could_matter()
    work.selector_ms += (time.perf_counter() - started) * 1000
    return worth_it


def stages_of(work: Work) -> Stages:
    """Whatever was not opened by the time the ticket was settled counts as cancelled."""
    attempt, routed = work.attempt, work.attempt.classification
    ran = {call.job for call in attempt.model_calls if call.result != "skipped"} | {"rules"}
    if routed and routed.layer != "rule":
        ran.add("classifier")
    if attempt.calls:
        ran.add("tools")
    ladder = [*LOCAL, *(job.name for job in work.desk.jobs)] if work.models else LOCAL
    return Stages(
        opened=tuple(stage for stage in ladder if stage in ran),
        cancelled=tuple(stage for stage in ladder if stage not in ran),
        selector_ms=round(work.selector_ms, 3),
    )
