"""The record of one pass through the pipeline: what a reviewer, and the lab, get to see."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, JsonValue

from shortrein.core.action import Proposal
from shortrein.core.classification import Classification
from shortrein.core.draft import Draft
from shortrein.core.evidence import Evidence
from shortrein.core.frozen import Frozen
from shortrein.core.outcome import Outcome
from shortrein.core.plan import Subtask
from shortrein.core.usage import ModelCall, Stages


class Report(Frozen):
    """What one worker was asked, and what it came back with."""

    subtask: Subtask
    kind: Literal["found", "nothing", "failed"]
    value: JsonValue = None
    reason: str = ""


class ToolCall(Frozen):
    caller: str
    tool: str
    args: dict[str, JsonValue]
    kind: Literal["found", "nothing", "failed"]
    reason: str = ""


class StepTime(Frozen):
    name: str
    ms: float


class Attempt(BaseModel):
    """Filled in as the steps run, so that a ticket that fails half-way still shows how far it got."""

    version: Literal[1] = 1
    classification: Classification | None = None
    customer: str | None = None
    plan: tuple[Subtask, ...] = ()
    reports: list[Report] = []
    calls: list[ToolCall] = []
    evidence: list[Evidence] = []
    draft: Draft | None = None
    proposals: tuple[Proposal, ...] = ()
    steps: list[StepTime] = []
    model_calls: list[ModelCall] = []
    stages: Stages | None = None


@dataclass(frozen=True)
class Decision:
    """All that is committed, in one transaction, when a runner finishes with a ticket."""

    outcome: Outcome
    attempt: Attempt
    cause: str | None = None
    urgent: bool = False
