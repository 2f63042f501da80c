"""Static or adaptive for one desk: the same tickets down both routes, with what each really cost."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from shortrein.core.errors import InputError
from shortrein.core.rates import Rate
from shortrein.core.ticket import Ticket
from shortrein.desk.loader import LoadedDesk
from shortrein.lab import stats
from shortrein.lab.cases import Expect
from shortrein.lab.evaluation.judging import judge
from shortrein.lab.runs import Run, dry_runs
from shortrein.lab.stages.advice_report import Measures, Route, RouteAdvice


async def advise(loaded: LoadedDesk, tickets: Sequence[Ticket], labels: Mapping[str, Expect]) -> RouteAdvice:
    models = loaded.models
    if models is None:
        raise InputError(
            "This desk has no models, so it has no costly stage to select: the routes are the same."
        )
    if len(tickets) < 2:
        raise InputError("It takes at least two tickets to compare the routes, and some hundreds to be sure.")

    async def on(route: Route) -> list[Run]:
        routed = replace(models, settings=models.settings.model_copy(update={"route": route}))
        return await dry_runs(replace(loaded, models=routed), tickets, f"Running the {route} route")

    static, adaptive = await on("static"), await on("adaptive")
    pairs = list(zip(static, adaptive, strict=True))
    # Where both routes made the same calls, any difference in their time or cost is the provider's noise.
    avoided = [_jobs(one) != _jobs(other) for one, other in pairs]
    shifts = [other.automatic - one.automatic for one, other in pairs]
    return RouteAdvice(
        current=models.settings.route,
        static=_measures(static, labels),
        adaptive=_measures(adaptive, labels),
        dollars_saved=stats.mean(
            [differ * (s.cost - a.cost) for (s, a), differ in zip(pairs, avoided, strict=True)]
        ),
        ms_saved=stats.mean(
            [
                differ * (_ms(s) - _ms(a)) - _selecting(a)
                for (s, a), differ in zip(pairs, avoided, strict=True)
            ]
        ),
        gained=shifts.count(1),
        lost=shifts.count(-1),
    )


def _measures(runs: Sequence[Run], labels: Mapping[str, Expect]) -> Measures:
    labelled = [run.outcome for run in runs if run.outcome.id in labels]
    return Measures(
        needed_a_model=Rate.of(run.model_calls for run in runs),
        automatic=Rate.of(run.automatic for run in runs),
        wrong=Rate.of(judge(labels[outcome.id], outcome)[0] == "wrong" for outcome in labelled),
        model_calls=sum(len(run.model_calls) for run in runs),
        dollars=sum(run.cost for run in runs),
        selector_ms=sum(map(_selecting, runs)),
    )


def _jobs(run: Run) -> set[str]:
    return {call.job for call in run.model_calls}


def _ms(run: Run) -> float:
    return sum(call.ms for call in run.model_calls)


def _selecting(run: Run) -> float:
    return run.attempt.stages.selector_ms if run.attempt and run.attempt.stages else 0
