"""The tiers of a desk, from the weakest up."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from shortrein.core.errors import InputError
from shortrein.models import context
from shortrein.models.adviser import Adviser
from shortrein.models.hosted import Hosted
from shortrein.models.job import Job
from shortrein.models.prices import price_of
from shortrein.models.recording import Recording
from shortrein.models.settings import Edge, ModelSettings
from shortrein.models.tier import Tier


@dataclass(frozen=True)
class Cascade:
    tiers: tuple[Tier, ...]
    settings: ModelSettings
    recording: Recording | None = None
    adviser: Adviser | None = None

    @classmethod
    def of(cls, settings: ModelSettings, recording: Path | None) -> Self:
        def tier(name: str) -> Tier:
            own = settings.tiers[name]
            return Tier(name, own.model, Hosted(name, own), price_of(name, own), own.concurrency)

        recorded = Recording(recording, offline=settings.offline) if recording else None
        return cls(tuple(map(tier, settings.order)), settings, recorded)

    @property
    def names(self) -> list[str]:
        return [tier.name for tier in self.tiers]

    def only(self, name: str) -> Self:
        """Every job on this one tier."""
        if name not in self.names:
            raise InputError(f"There is no tier named {name}. This desk has: {', '.join(self.names)}.")
        return replace(self, tiers=tuple(tier for tier in self.tiers if tier.name == name))

    def tiers_for(self, job: Job) -> tuple[Tier, ...]:
        return self.tiers[-1:] if job.hard else self.tiers

    def edge_from(self, tier: Tier) -> Edge:
        """The last edge leads to a person, so it is always closed."""
        stated = self.settings.edges.get(tier.name, Edge(on_gate_error="closed"))
        return stated.model_copy(update={"on_gate_error": "closed"}) if tier is self.tiers[-1] else stated

    def describe(self, jobs: Sequence[Job]) -> dict[str, JsonValue]:
        """What decides behaviour, for the bundle. No keys, addresses or paths."""
        settings = self.settings
        return {
            "tiers": [
                {"name": t.name, "model": t.model, **self.edge_from(t).model_dump()} for t in self.tiers
            ],
            "prompts": {job.name: asdict(job) for job in jobs},
            "context": {"version": context.VERSION, **settings.context.model_dump()},
            **settings.model_dump(mode="json", include={"route", "controls", "min_confidence", "limits"}),
        }
