"""A language model's search inside one worker: it names the next call, and code makes it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from shortrein.core.evidence import Evidence
from shortrein.core.result import Failed, Found, Nothing, Result
from shortrein.models.choosing import listed
from shortrein.models.consultant import Consultant
from shortrein.models.grounding import invented_numbers
from shortrein.models.jobs import SEARCH
from shortrein.models.shapes import any_of, one_of, shape
from shortrein.tools.tool import Tool

MOST_STEPS = 5
_DONE = "done"


@dataclass
class Search:
    consultant: Consultant
    tools: Sequence[Tool[Any, Any]]
    call: Callable[[type[Tool[Any, Any]], Any], Awaitable[Result[Any]]]
    question: str
    tried: dict[str, str] = field(default_factory=dict)
    """Each step so far, with what came of it."""
    found: list[Evidence] = field(default_factory=list)

    async def run(self) -> Result[list[Evidence]] | None:
        """None if no tier gave a usable step before anything was found."""
        steps = [shape(tool.name, tool=one_of([tool.name]), args=tool.args) for tool in self.tools]
        output = shape("Next", step=any_of([*steps, shape(_DONE, tool=one_of([_DONE]))]))
        options = listed((tool.name, tool.description) for tool in self.tools)
        for _ in range(MOST_STEPS):
            chosen = await self.consultant.ask(
                SEARCH, output, self._data(), self._objection, evidence=self.found, options=options
            )
            if chosen is None or chosen.step.tool == _DONE:
                if self.found:
                    return Found(self.found)
                return Nothing("No tool found anything about it.") if chosen and self.tried else None
            if failure := await self._take(chosen.step.tool, chosen.step.args):
                return failure
        return Failed("budget", f"It was still searching after {MOST_STEPS} steps, and was stopped.")

    async def _take(self, name: str, args: BaseModel) -> Failed | None:
        tool = next(tool for tool in self.tools if tool.name == name)
        result = await self.call(type(tool), args)
        if isinstance(result, Found):
            self.found += [item for item in tool.evidence(result.value) if item not in self.found]
        self.tried[step_of(name, args)] = result.kind
        return result if isinstance(result, Failed) else None

    def _data(self) -> dict[str, str]:
        steps = "\n".join(f"{step}: {kind}" for step, kind in self.tried.items())
        return {"question": self.question, "steps so far": steps or "none"}

    def _objection(self, chosen: Any) -> str | None:
        if chosen.step.tool == _DONE:
            return None
        if step_of(chosen.step.tool, chosen.step.args) in self.tried:
            return "that step has been taken already"
        known = " ".join([self.question, *(item.text for item in self.found)])
        if invented := invented_numbers(chosen.step.args.model_dump(mode="json"), known):
            return f"{invented[0]} is in neither the question nor the evidence"
        return None


def step_of(tool: str, args: BaseModel) -> str:
    return f"{tool} {args.model_dump_json(exclude_defaults=True)}"
