"""What became of a ticket."""

from enum import StrEnum

from pydantic import ConfigDict

from shortrein.core.action import ActionData
from shortrein.core.evidence import Citation
from shortrein.core.frozen import Frozen
from shortrein.core.plan import Subtask


class Status(StrEnum):
    QUEUED = "queued"
    WORKING = "working"
    ANSWERED = "answered"
    ASKED = "asked"
    NEEDS_APPROVAL = "needs_approval"
    NEEDS_HUMAN = "needs_human"
    ACTING = "acting"
    RESOLVED = "resolved"
    IGNORED = "ignored"

    @property
    def in_motion(self) -> bool:
        """Whether a runner will move the ticket on without anyone's help."""
        return self in (Status.QUEUED, Status.WORKING, Status.ACTING)


class Outcome(Frozen):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    id: str
    external_id: str | None = None
    status: Status
    category: str | None = None
    confidence: float | None = None
    reason: str = ""
    reply: str | None = None
    """What the customer is told now."""
    citations: tuple[Citation, ...] = ()
    plan: tuple[Subtask, ...] = ()
    actions: tuple[ActionData, ...] = ()
    bundle: str | None = None
    """The hash of the configuration that decided it; null until it is decided."""
