"""Fine-tuning the reranker to tell whether a quotation answers a question, on one CPU thread."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from shortrein.sources.documents.passages import sentences
from shortrein.sources.documents.reranker import LAYERS, Reranker

SEED, EPOCHS, BATCH_SIZE = 0, 2, 10
LEARNING_RATE, LAYER_DECAY = 1.5e-4, 0.9
HEADS, FROZEN_LAYERS = 12, 1
RIVALS = 2
"""The wrong quotations that are shown with a question."""
STORY_SHARE = 0.25
"""Of bare questions, those put after another's story. A story must not be a sign that there is an answer."""
STEP = 0.55
"""A matrix's changes are rounded to this share of their standard deviation, and so take three bits each."""


@dataclass
class Lesson:
    question: str
    right: list[str]
    wrong: list[str]
    """The nearest first."""
    scores: dict[str, float] = field(init=False)
    """What each wrong one last scored. Until it is read, a guess from its place."""

    def __post_init__(self) -> None:
        self.scores = {text: -1 - place / 2 for place, text in enumerate(self.wrong)}

    def rivals(self) -> list[str]:
        return sorted(self.scores, key=self.scores.__getitem__, reverse=True)[:RIVALS]


class Model:
    def __init__(self, reranker: Reranker) -> None:
        self.reranker, self.weights = reranker, load_file(reranker.weights_file)
        self.weights["classifier.weight"] = self.weights["classifier.weight"] / 4  # it begins far too sure

    def scores(self, pairs: Sequence[tuple[str, str]]) -> Tensor:
        """The pairs are laid end to end, so that no work goes on padding."""
        embedded = [torch.from_numpy(self.reranker.embedded(*pair)) for pair in pairs]
        states, lengths = torch.cat(embedded), [len(one) for one in embedded]
        with torch.autocast("cpu", enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16"))):
            for number in range(LAYERS - 1):
                states = self._layer(number, states, lengths, states, lengths)
            firsts = states[np.cumsum([0, *lengths[:-1]])]
            states = self._layer(LAYERS - 1, firsts, [1] * len(pairs), states, lengths)
        return self._linear("classifier", self._linear("bert.pooler.dense", states).tanh())[:, 0]

    def _layer(
        self, number: int, some: Tensor, counts: list[int], every: Tensor, lengths: list[int]
    ) -> Tensor:
        def heads(role: str, states: Tensor, sizes: list[int]) -> Sequence[Tensor]:
            projected = self._linear(f"{layer}.attention.self.{role}", states).float()
            return [
                part.transpose(1, 2) for part in projected.view(1, len(states), HEADS, -1).split(sizes, 1)
            ]

        def added(name: str, news: Tensor, states: Tensor) -> Tensor:
            total = states + self._linear(f"{name}.dense", news)
            return functional.layer_norm(total, total.shape[1:], *self._parts(f"{name}.LayerNorm"), 1e-12)

        layer = f"bert.encoder.layer.{number}"
        roles = heads("query", some, counts), heads("key", every, lengths), heads("value", every, lengths)
        with torch.autocast("cpu", enabled=False):  # attention is slower in 16 bits
            heard = [one[0].transpose(0, 1) for one in map(functional.scaled_dot_product_attention, *roles)]
        half = added(f"{layer}.attention.output", torch.cat(heard).flatten(1), some)
        return added(
            f"{layer}.output", functional.gelu(self._linear(f"{layer}.intermediate.dense", half)), half
        )

    def _linear(self, name: str, states: Tensor) -> Tensor:
        return functional.linear(states, *self._parts(name))

    def _parts(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def learning(self, *prefixes: str) -> list[Tensor]:
        return [tensor.requires_grad_() for name, tensor in self.weights.items() if name.startswith(prefixes)]

    def save_changes(self, path: Path) -> None:
        published, arrays = load_file(self.reranker.weights_file), {}
        for name, tensor in self.weights.items():
            if tensor.requires_grad:
                change = (tensor.detach() - published[name]).numpy()
                coarse = STEP * change.std() if name.startswith("bert.encoder") and change.ndim > 1 else 0
                step = np.float32(max(coarse, np.abs(change).max() / 127, 1e-9))
                arrays |= {name: np.rint(change / step).astype(np.int8), f"{name}.step": step}
        np.savez_compressed(path, allow_pickle=False, **arrays)


def loss_of(model: Model, batch: Sequence[Lesson], stories: Sequence[str], chance: random.Random) -> Tensor:
    """The right quotation must beat its rivals and "no answer". Without it, "no answer" must win."""
    pairs, shown = [], []
    for lesson in batch:
        question, rivals = lesson.question, lesson.rivals()
        if len(sentences(question)) == 1 and chance.random() < STORY_SHARE:
            question = f"{chance.choice(stories)} {question}"
        shown.append([*rivals, chance.choice(lesson.right)] if lesson.right else rivals)
        pairs += [(question, text) for text in shown[-1]]
    total = torch.tensor(0.0)
    for lesson, texts, scores in zip(
        batch, shown, model.scores(pairs).split([*map(len, shown)]), strict=True
    ):
        wrong = scores[:-1] if lesson.right else scores
        lesson.scores.update(zip(texts, wrong.tolist(), strict=False))
        unanswered = functional.pad(wrong, (0, 1)).logsumexp(0)
        total += unanswered / 2 + functional.softplus(unanswered - scores[-1]) if lesson.right else unanswered
    return total / len(batch)


def fine_tune(reranker: Reranker, lessons: Sequence[Lesson]) -> Model:
    torch.set_num_threads(1)  # the result would depend on how many
    chance, model = random.Random(SEED), Model(reranker)
    stories = [told[0] for it in lessons if len(told := sentences(it.question)) > 1 and told[0].endswith(".")]
    order = [lesson for _ in range(EPOCHS) for lesson in chance.sample(lessons, len(lessons))]
    batches = [order[at : at + BATCH_SIZE] for at in range(0, len(order), BATCH_SIZE)]
    groups = [{"params": model.learning("bert.pooler", "classifier"), "lr": LEARNING_RATE}]
    for depth, number in enumerate(reversed(range(FROZEN_LAYERS, LAYERS))):
        rate = LEARNING_RATE * LAYER_DECAY**depth
        groups.append({"params": model.learning(f"bert.encoder.layer.{number}."), "lr": rate})
    optimiser = torch.optim.AdamW(groups, weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(20 * (step + 1) / len(batches), 1 - step / len(batches))
    )
    for batch in track(batches, "Fine-tuning"):
        loss_of(model, batch, stories, chance).backward()
        torch.nn.utils.clip_grad_norm_([each for group in groups for each in group["params"]], 2)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return model
