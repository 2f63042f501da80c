"""Fine-tuning an encoder as a reader, on a CPU. It needs the `train` extra."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shortrein.dialogue.examples import Composer, Message, Piece
from shortrein.dialogue.network import WINDOW, Floats, Vocabulary
from shortrein.dialogue.transformer import Model, tokenizer_of
from shortrein.routing.encoder import Encoder

BATCH_SIZE, BATCH_TOKENS = 24, 1200
LAYER_DECAY = 0.9
"""Each layer learns this much more slowly than the one above it, which keeps what pretraining taught."""
_FEWEST_SAMPLES = 500
"""In an epoch. A small set of examples is gone through several times."""
_HEAD_RATE, _HEAD_PASSES = 3.2e-3, 4
_USUAL = 3
"""A word that the examples hold this often is taken to be rightly spelt."""
_IGNORED = -100
_PAIRS_AT_ONCE, _PAIR_STEPS, _PAIR_RATE, _PAIR_TEMPERATURE = 512, 1000, 2e-3, 0.06
_PAIR_RESTRAINT = 0.004
"""It keeps the matrix near the identity, so that words which no pair holds keep their meaning."""


Progress = Callable[[float], None]
"""It is told the share that is done."""


@dataclass(frozen=True)
class Plan:
    base: str
    epochs: int
    seed: int
    rate: float = 1.6e-4
    frozen: int = 0
    """How many of the lowest layers stay as they are."""
    head_batches: int = 400
    """How many the heads first learn from by themselves."""


@dataclass(frozen=True)
class Sample:
    ids: list[int]
    labels: list[float]
    roles: list[int]
    serves: list[int]


class Logits(NamedTuple):
    """Of each ticket's labels; and of each token's role, and the label that it serves."""

    labels: Tensor
    roles: Tensor
    serves: Tensor


@dataclass(frozen=True)
class Task:
    vocabulary: Vocabulary
    labels: Sequence[str]
    roles: Sequence[str]

    def sample(self, message: Message) -> Sample:
        pieces = [*message.subject, Piece("\n"), *message.body]
        text = "".join(piece.text for piece in pieces)
        tokens = self.vocabulary.tokens(
            text, len("".join(p.text for p in message.subject).rstrip()), message.after
        )
        ends = list(accumulate(len(piece.text) for piece in pieces))
        roles, serves = [_IGNORED] * len(tokens.ids), [_IGNORED] * len(tokens.ids)
        for word, first in zip(tokens.words, tokens.firsts, strict=True) if message.marked else ():
            piece = next(piece for piece, end in zip(pieces, ends, strict=True) if word.start() < end)
            roles[first] = self.roles.index(piece.role)
            serves[first] = self.labels.index(piece.serves) if piece.serves in self.labels else _IGNORED
        present = message.labels | message.flags
        wanted = [float(label in present) for label in self.labels]
        return Sample(tokens.ids[:WINDOW], wanted, roles[:WINDOW], serves[:WINDOW])

    def logits(self, model: Model, states: Tensor, present: Tensor) -> Logits:
        strongest, mean, serves, roles = model.scores(states).split(
            [*[len(self.labels)] * 3, len(self.roles)], -1
        )
        labels = strongest.masked_fill(~present[..., None], -1e4).amax(1)
        return Logits(
            labels + (mean * present[..., None]).sum(1) / present.sum(1, keepdim=True), roles, serves
        )

    def answers(self, batch: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        """Whether each ticket has each label, and each token's role."""
        labels = torch.tensor([sample.labels for sample in batch]).bool()
        return labels, _padded([sample.roles for sample in batch], _IGNORED)

    def loss(self, logits: Logits, batch: Sequence[Sample]) -> Tensor:
        """A sample that has no label teaches only its marks."""
        wanted, roles = self.answers(batch)
        halves, wanted = logits.labels[wanted.any(1)] / 2, wanted[wanted.any(1)]
        # Labels compete, as under a softmax, and yet several can win (the ZLPR loss of Su et al., 2022).
        sides = ((-halves).masked_fill(~wanted, -1e4), halves.masked_fill(wanted, -1e4))
        total = sum((functional.pad(side, (0, 1)).logsumexp(1).sum() for side in sides), torch.tensor(0.0))
        serves = _padded([sample.serves for sample in batch], _IGNORED)
        for votes, right, weight in ((logits.roles, roles, 0.4), (logits.serves, serves, 0.15)):
            total += weight * functional.cross_entropy(votes.flatten(0, 1), right.flatten(), reduction="sum")
        return total / BATCH_SIZE


def vocabulary_of(base: str, messages: Iterable[Message]) -> Vocabulary:
    counts = Counter(word for it in messages for word in re.findall(r"[^\W\d_]{3,}", it.text.lower()))
    spellings = [word for word, count in counts.most_common() if count >= _USUAL]
    return Vocabulary(tokenizer_of(base), spellings)


def fine_tune(task: Task, composer: Composer, plan: Plan, progress: Progress) -> Model:
    torch.manual_seed(plan.seed)
    torch.set_num_threads(1)  # small batches gain little from more, and the result would depend on how many
    shuffler = random.Random(plan.seed)
    model = Model(plan.base, task.vocabulary, 3 * len(task.labels) + len(task.roles))
    nn.init.constant_(model.head.bias[: len(task.labels)], -4)  # most labels are absent from most tickets
    model.layers[: plan.frozen].requires_grad_(False).eval()
    batches = [
        batch
        for _ in range(max(plan.epochs, _FEWEST_SAMPLES * plan.epochs // len(composer.messages)))
        for batch in batched([task.sample(composer.varied(it)) for it in composer.messages], shuffler)
    ]

    # The heads learn first, on the encoder as it is. Their early, wild gradients would otherwise spoil it.
    with torch.no_grad():
        cached = [(encoded(model, batch), batch) for batch in batches[: plan.head_batches]] * _HEAD_PASSES
    losses = (task.loss(task.logits(model, *states), batch) for states, batch in cached)
    descend(
        [{"params": model.head_parameters(), "lr": _HEAD_RATE}], losses, len(cached), lambda _: progress(0)
    )
    cached.clear()

    losses = (task.loss(task.logits(model, *encoded(model, batch)), batch) for batch in batches)
    descend(rates_for(model, plan.rate), losses, len(batches), progress)
    model.eval()
    return model


def rates_for(model: Model, rate: float) -> list[dict[str, Any]]:
    layers = (
        {"params": list(layer.parameters()), "lr": rate * LAYER_DECAY**depth}
        for depth, layer in enumerate(reversed(model.layers))
    )
    return [{"params": model.head_parameters(), "lr": 3 * rate}, *layers]


def fit_synonyms(pairs: Sequence[tuple[str, str]], encoder: Encoder, seed: int) -> Floats:
    """A matrix under which the vector of what is said lies nearer to its own thing's name than to others."""
    torch.manual_seed(seed)
    said, named = (
        torch.tensor(np.array(list(map(encoder.encode, side)))) for side in zip(*pairs, strict=True)
    )
    identity = torch.eye(said.shape[1])
    change = torch.zeros_like(identity, requires_grad=True)

    def loss() -> Tensor:
        some = torch.randperm(len(pairs))[:_PAIRS_AT_ONCE]
        left, right = (functional.normalize(side[some] @ (identity + change)) for side in (said, named))
        mislinks = functional.cross_entropy(left @ right.T / _PAIR_TEMPERATURE, torch.arange(len(some)))
        return mislinks + _PAIR_RESTRAINT * change.square().sum()

    losses = (loss() for _ in range(_PAIR_STEPS))
    descend([{"params": [change], "lr": _PAIR_RATE}], losses, _PAIR_STEPS, lambda _: None)
    return np.asarray((identity + change).detach())


def encoded(model: Model, batch: Sequence[Sample]) -> tuple[Tensor, Tensor]:
    ids = _padded([sample.ids for sample in batch], 0)
    has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # it is then twice as fast
    with torch.autocast("cpu", enabled=has_bfloat16):
        return model.states(ids, ids != 0), ids != 0


def descend(
    groups: list[dict[str, Any]],
    losses: Iterable[Tensor],
    steps: int,
    progress: Progress,
) -> None:
    """AdamW, with a rate that warms up and then falls to nothing."""
    optimiser = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)
    warm_up = steps / 20
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / warm_up, (steps - step) / (steps - warm_up))
    )
    for done, loss in enumerate(losses, 1):
        loss.backward()
        nn.utils.clip_grad_norm_([each for group in groups for each in group["params"]], 5)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        progress(done / steps)


def batched(samples: list[Sample], shuffler: random.Random) -> list[list[Sample]]:
    """Each of like lengths, so that little of the work is padding."""
    shuffler.shuffle(samples)
    batches = [batch for at in range(0, len(samples), 1500) for batch in _by_length(samples[at : at + 1500])]
    shuffler.shuffle(batches)
    return batches


def _by_length(samples: list[Sample]) -> Iterator[list[Sample]]:
    batch: list[Sample] = []
    for sample in sorted(samples, key=lambda sample: len(sample.ids)):
        if len(batch) == BATCH_SIZE or (len(batch) + 1) * len(sample.ids) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(sample)
    yield batch


def _padded(rows: list[list[int]], filler: int) -> Tensor:
    longest = max(map(len, rows))
    return torch.tensor([row + [filler] * (longest - len(row)) for row in rows])
