"""Distillation: a fine-tuned reader goes on to learn what it and a larger encoder would say together.

The two go wrong on different tickets, so their average is better than either, and too slow to ship.
"""

import random
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional

from shortrein.dialogue.examples import Composer, Message
from shortrein.dialogue.finetuning import (
    BATCH_SIZE,
    Logits,
    Plan,
    Progress,
    Sample,
    Task,
    batched,
    descend,
    encoded,
    fine_tune,
    rates_for,
)
from shortrein.dialogue.transformer import Model

TEACHER = "sentence-transformers/all-mpnet-base-v2"
_RATE = 1.2e-4
_TEACHING, _CATCHING_UP, _DISTILLING = 1, 5, 9
"""Added to the seed, so that each stage varies the messages in its own way."""
_PASSES, _FEWEST_LESSONS = 2, 3000
_SPLICED_SHARE = 0.5
"""The models know the messages nearly by heart, and have most to teach about new text."""
_TEACHERS_SHARE = 0.6
_LABEL_TEMPERATURE, _LABEL_WEIGHT, _LEAST_MARGIN = 3, 2, 0.5
_ROLE_TEMPERATURE, _ROLE_WEIGHT = 1.5, 0.6


def distilled(
    task: Task, examples: Sequence[Message], transfer: Sequence[Message], plan: Plan, progress: Progress
) -> Model:
    """The teacher is not trained on `transfer`, so it is as unsure of those messages as of real ones."""

    def between(start: float, end: float) -> Progress:
        return lambda done: progress(start + done * (end - start))

    larger = Plan(TEACHER, epochs=2, seed=plan.seed + _TEACHING, rate=9e-5, frozen=4, head_batches=100)
    teacher = fine_tune(task, Composer(examples, larger.seed), larger, between(0, 0.35))
    student = fine_tune(task, Composer(examples, plan.seed), plan, between(0.35, 0.7))
    _catch_up(task, student, examples, transfer, plan.seed, between(0.7, 0.8))
    _distil(task, student, teacher, [*examples, *transfer], plan.seed, between(0.8, 1))
    return student


def _catch_up(
    task: Task,
    student: Model,
    examples: Sequence[Message],
    transfer: Sequence[Message],
    seed: int,
    progress: Progress,
) -> None:
    """The student learns the transfer set, twice over, among the examples that it knows."""
    torch.manual_seed(seed)
    composer = Composer([*examples, *transfer], seed + _CATCHING_UP)
    lessons = [*composer.messages, *(it for it in transfer if not it.is_frame)]
    batches = batched([task.sample(composer.varied(it)) for it in lessons], random.Random(seed))
    losses = (task.loss(task.logits(student, *encoded(student, batch)), batch) for batch in batches)
    descend(rates_for(student.train(), _RATE), losses, len(batches), progress)


def _distil(
    task: Task, student: Model, teacher: Model, messages: Sequence[Message], seed: int, progress: Progress
) -> None:
    torch.manual_seed(seed)
    chance, composer = random.Random(seed), Composer(messages, seed + _DISTILLING)
    every = composer.messages * max(_PASSES, _FEWEST_LESSONS // len(composer.messages))
    lessons = (composer.spliced(it) if chance.random() < _SPLICED_SHARE else it for it in every)
    batches = batched([task.sample(composer.varied(it)) for it in lessons], chance)
    before = deepcopy(student).eval()

    def opinion(model: Model, batch: Sequence[Sample]) -> Logits:
        with torch.no_grad():
            return task.logits(model, *encoded(model, batch))

    def losses(ahead: ThreadPoolExecutor) -> Iterator[Tensor]:
        coming = ahead.submit(opinion, teacher, batches[0])
        for batch, following in zip(batches, [*batches[1:], batches[0]], strict=True):
            theirs, coming = coming.result(), ahead.submit(opinion, teacher, following)
            own, logits = opinion(before, batch), task.logits(student, *encoded(student, batch))
            yield task.loss(logits, batch) + _disagreement(task, logits, own, theirs, batch)

    with ThreadPoolExecutor(1) as ahead:  # on a second core, the teacher reads the next batch meanwhile
        descend(rates_for(student.train(), _RATE), losses(ahead), len(batches), progress)


def _disagreement(
    task: Task, student: Logits, own: Logits, theirs: Logits, batch: Sequence[Sample]
) -> Tensor:
    """The teachers say how sure to be. Where the answer is known, they may not teach another."""
    labels, roles = task.answers(batch)
    wanted = torch.lerp(own.labels, theirs.labels, _TEACHERS_SHARE) / _LABEL_TEMPERATURE
    corrected = torch.where(labels, wanted.clamp(min=_LEAST_MARGIN), wanted.clamp(max=-_LEAST_MARGIN))
    wanted = torch.where(labels.any(1, keepdim=True), corrected, wanted)
    on_labels = functional.binary_cross_entropy_with_logits(
        student.labels / _LABEL_TEMPERATURE, wanted.sigmoid(), reduction="sum"
    )
    wanted = torch.lerp(own.roles, theirs.roles, _TEACHERS_SHARE) / _ROLE_TEMPERATURE
    right = wanted.argmax(-1) == roles
    on_roles = functional.cross_entropy(
        student.roles[right] / _ROLE_TEMPERATURE, wanted[right].softmax(-1), reduction="sum"
    )
    return (_LABEL_WEIGHT * on_labels + _ROLE_WEIGHT * on_roles) / BATCH_SIZE
