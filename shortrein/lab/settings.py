"""`[lab]` in desk.toml."""

from typing import Literal

from pydantic import Field

from shortrein.core.frozen import Frozen

Stakes = Literal["low", "medium", "high"]


class LabSettings(Frozen):
    cases: str = "cases.jsonl"
    requests: str = "tool_requests.csv"
    baseline: str = "baseline.json"
    pass_mark: float = Field(0.9, ge=0, le=1)
    """The least share of a kind's facts that must be reachable."""
    tolerance: float = Field(0, ge=0, le=1)
    """The share of a category's tickets, or of a tool's requests, that a change may lose."""
    token_cap: int = Field(4000, gt=0)
    shared: tuple[str, ...] = ()
    """Fields of tools' results that are the same for every customer, such as a list of products."""
    replaces: dict[str, str] = {}
    """For each new tool, the tool that it makes redundant, or `nothing`."""
    stakes: Stakes = "medium"
