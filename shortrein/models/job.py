"""A bounded job for a language model, and what passes to and from one."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from shortrein.core.frozen import Frozen
from shortrein.core.text import Text


@dataclass(frozen=True)
class Job:
    name: str
    version: int
    """Of the prompt. It is recorded with each call."""
    prompt: str
    hard: bool = False
    """An easy job starts on the weakest tier, a hard one on the strongest."""
    quizzed: bool = False
    """Whether it is shown the desk's labels, and must get the control sentences right."""


class Request(Frozen):
    """All that a model is sent."""

    job: str
    instructions: str
    data: str
    output_schema: dict[str, Any]
    max_tokens: int


class Completion(Frozen):
    text: Text
    ending: Literal["complete", "cut_off", "refused"] = "complete"
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    ms: float = 0


Trouble = Literal["busy", "timeout", "schema", "rejected", "setup"]


class RequestError(Exception):
    """A request got no answer. The message holds nothing that the server or a customer wrote.

    `busy` and `timeout` may pass; `schema` may be about the JSON schema; `rejected` is about this one
    request; `setup`, such as a wrong key, will fail every request.
    """

    def __init__(
        self, trouble: Trouble, message: str, retry_after: float | None = None, detail: str = ""
    ) -> None:
        super().__init__(message)
        self.trouble = trouble
        self.retry_after = retry_after
        self.detail = detail
        """The server's own words, which may quote the request. Only `doctor` shows them."""


class Transport(Protocol):
    async def complete(self, request: Request, *, native: bool) -> Completion:
        """One request, never retried. `native` has the server enforce the schema; else the prompt asks."""
