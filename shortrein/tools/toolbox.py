"""One caller's view of the broker: its own tools, and nothing else."""

from collections.abc import Collection
from typing import Any

import anyio
from pydantic import BaseModel

from shortrein.core.evidence import Evidence
from shortrein.core.result import Failed, Found, Nothing, Result
from shortrein.models.consultant import Consultant
from shortrein.tools.broker import Broker
from shortrein.tools.searching import Search, step_of
from shortrein.tools.tool import A, R, Tool


class Toolbox:
    def __init__(
        self,
        broker: Broker,
        caller: str,
        allowed: Collection[type[Tool[Any, Any]]],
        models: Consultant | None = None,
    ) -> None:
        self.models = models.serving(caller) if models else None
        """None unless the desk has language models."""
        self._broker = broker
        self._caller = caller
        self._tools = [tool for tool in broker.tools if isinstance(tool, tuple(allowed))]
        self._failure: Failed | None = None
        self._unread: list[object] = []
        self._fruitless: list[tuple[Tool[Any, Any], BaseModel]] = []

    @property
    def gap(self) -> Failed | None:
        """Why this caller cannot say "there is none": a call failed, or a page was left unread."""
        if self._failure is None and self._unread:
            return Failed("cut_off", "A result had more pages, which were not read.")
        return self._failure

    async def call(self, kind: type[Tool[A, R]], args: A) -> Result[R]:
        tool = self._own(kind)
        if tool is None:
            self._failure = Failed("forbidden", f"{self._caller} may not use {kind.name}.")
            return self._failure
        result = await self._broker.call(self._caller, tool, args)
        if isinstance(result, Failed):
            self._failure = result
        elif isinstance(result, Found):
            self._unread = [page for page in self._unread if page != args]
            if (following := tool.next_page(args, result.value)) is not None:
                self._unread.append(following)
        elif tool.is_search(args):
            self._fruitless.append((tool, args))
        return result

    async def pages(self, kind: type[Tool[A, R]], args: A) -> Result[list[R]]:
        """Every page of a result, or `Failed`; never just some."""
        tool, values = self._own(kind), list[R]()
        following: A | None = args
        while following is not None:
            result = await self.call(kind, following)
            if not isinstance(result, Found):
                vanished = isinstance(result, Nothing) and bool(values)
                return (
                    Failed("cut_off", f"{kind.name} promised a page that it did not have.")
                    if vanished
                    else result
                )
            values.append(result.value)
            following = tool.next_page(following, result.value) if tool else None
        return Found(values)

    async def investigate(self, question: str) -> Result[list[Evidence]]:
        """Look into an open question. A model chooses the calls if there is one that can."""
        result = await Search(self.models, self._tools, self.call, question).run() if self.models else None
        result = result or await self._investigate_locally(question)
        self._fruitless.clear()
        return result

    async def search_again(self) -> None:
        """A model rewords searches that found nothing. What it finds is evidence for the judge alone."""
        if self.models is None or self.gap or not self._fruitless:
            return
        tried = {step_of(tool.name, args): "nothing" for tool, args in self._fruitless}
        tools = [tool for tool in self._tools if any(tool is used for used, _ in self._fruitless)]
        question = "\n".join(args.model_dump_json() for _, args in self._fruitless)
        await Search(self.models, tools, self.call, question, tried).run()

    async def _investigate_locally(self, question: str) -> Result[list[Evidence]]:
        """Try the tools whose descriptions fit best, until one finds something."""
        descriptions = [tool.description for tool in self._tools]
        for position in await anyio.to_thread.run_sync(self._broker.selector.rank, question, descriptions):
            tool = self._tools[position]
            if (args := tool.for_question(question)) is None:
                continue
            result = await self.call(type(tool), args)
            if isinstance(result, Found):
                return Found(list(tool.evidence(result.value)))
            if isinstance(result, Failed):
                return result
        return Nothing("No tool found anything about it.")

    def _own(self, kind: type[Tool[A, R]]) -> Tool[A, R] | None:
        return next((tool for tool in self._tools if isinstance(tool, kind)), None)
