"""A job, made ready for one ticket: the request to send, and how to read what comes back."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic

from shortrein.core.evidence import Evidence
from shortrein.models.context import DATA_NOTICE, block, render, tokens_in
from shortrein.models.job import Completion, Job, Request
from shortrein.models.masking import mask_cards
from shortrein.models.parsing import T, parse
from shortrein.models.quiz import Paper, Quiz
from shortrein.models.settings import ModelSettings

Gate = Callable[[T], str | None]
"""A deterministic check of an answer: why it may not be used, or None. It runs on a thread."""


@dataclass(frozen=True)
class Task(Generic[T]):
    job: Job
    output: type[T]
    gate: Gate[T]
    paper: Paper | None
    request: Request

    @staticmethod
    def of(
        job: Job,
        output: type[T],
        gate: Gate[T],
        settings: ModelSettings,
        quiz: Quiz | None,
        data: Mapping[str, str],
        evidence: Sequence[Evidence],
        options: str,
    ) -> "Task[T] | str":
        """The task, or why it does not fit the window."""
        if (shown := render(settings.context, data, evidence)) is None:
            return "The text is longer than models.context.evidence allows."
        quiz = quiz if job.quizzed else None
        paper = quiz.paper(shown, settings.controls) if quiz else None
        legend, controls = quiz.legend if quiz else "", paper.words if paper else ""
        parts = [" ".join(job.prompt.split()), options, legend, controls, DATA_NOTICE]
        instructions = mask_cards("\n\n".join(filter(None, parts)))
        schema = (paper.around(output) if paper else output).model_json_schema()
        if tokens_in(instructions + json.dumps(schema)) > settings.context.instructions:
            return "The instructions are longer than models.context.instructions allows."
        request = Request(
            job=job.name,
            instructions=instructions,
            data=shown,
            output_schema=schema,
            max_tokens=settings.context.output,
        )
        return Task(job, output, gate, paper, request)

    def read(self, completion: Completion) -> T | str:
        """The typed answer, or why there is none."""
        return self.paper.mark(completion, self.output) if self.paper else parse(completion, self.output)

    def again(self, attempt: int, objection: str) -> Request:
        note = block("data", f"Answer {attempt} was rejected: {objection}.", id="feedback")
        return self.request.model_copy(update={"data": f"{self.request.data}\n{note}"})
