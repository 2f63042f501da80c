"""Fine-tuning a BERT encoder as a reader, on a CPU. Only this module needs the `train` extra."""

import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from shortrein.core.errors import DeskError
from shortrein.dialogue.examples import Composer, Message, Piece
from shortrein.dialogue.export import graph_of
from shortrein.dialogue.network import WINDOW, Floats, Vocabulary
from shortrein.routing.encoder import Encoder

BATCH_SIZE, BATCH_TOKENS = 24, 1200
LEARNING_RATE = 1.6e-4
LAYER_DECAY = 0.9
"""Each layer learns this much more slowly than the one above it, which keeps what pretraining taught."""
_NEARBY_TOKENS, _NEARBY_WIDTH = 7, 96
_FEWEST_SAMPLES = 500
"""In an epoch. A small set of examples is gone through several times."""
_HEAD_BATCHES, _HEAD_PASSES = 400, 4
_USUAL = 3
"""A word that the examples hold this often is taken to be rightly spelt."""
_IGNORED = -100
_DROPOUT = 0.1
_PAIRS_AT_ONCE, _PAIR_STEPS, _PAIR_RATE, _PAIR_TEMPERATURE = 512, 1000, 2e-3, 0.06
_PAIR_RESTRAINT = 0.004
"""It keeps the matrix near the identity, so that words which no pair holds keep their meaning."""


class Layer(nn.Module):
    def __init__(self, width: int, inner: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attend, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, inner), nn.Linear(inner, width)
        self.mixed, self.fed = nn.LayerNorm(width, 1e-12), nn.LayerNorm(width, 1e-12)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        query, key, value = (
            self.attend(states).float().unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        with torch.autocast("cpu", enabled=False):  # attention is slower in 16 bits
            heard = functional.scaled_dot_product_attention(query, key, value, present[:, None, None])
        states = self.mixed(states + _dropped(self.mix(heard.transpose(1, 2).flatten(2)), self.training))
        fed = self.down(functional.gelu(self.up(states)))
        return self.fed(states + _dropped(fed, self.training))


_PRETRAINED_NAMES = {
    "attend": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "mixed": ("attention.output.LayerNorm",),
    "up": ("intermediate.dense",),
    "down": ("output.dense",),
    "fed": ("output.LayerNorm",),
}


def _dropped(states: Tensor, training: bool) -> Tensor:
    """Dropout, by a random stretch of one long mask: on a CPU, drawing each afresh is slow."""
    if not training:
        return states
    start = int(torch.randint(len(mask := _mask()) - states.numel(), ()))
    return states * mask[start : start + states.numel()].view(states.shape)


@cache
def _mask() -> Tensor:
    kept = torch.rand(2**22, generator=torch.Generator().manual_seed(0)) > _DROPOUT
    return (kept / (1 - _DROPOUT)).bfloat16()


class Model(nn.Module):
    """For each token: its vote for each label (twice: the strongest counts, and the mean), the label that it
    serves, and its role."""

    def __init__(self, base: str, outputs: int) -> None:
        super().__init__()
        config = json.loads(_file(base, "config.json").read_text())
        weights = {k.removeprefix("bert."): v for k, v in load_file(_file(base, "model.safetensors")).items()}
        width, self.heads = config["hidden_size"], config["num_attention_heads"]
        self.words = nn.Embedding.from_pretrained(weights["embeddings.word_embeddings.weight"])
        places = weights["embeddings.position_embeddings.weight"][:WINDOW]
        self.places = nn.Parameter(places + weights["embeddings.token_type_embeddings.weight"][0], False)
        self.norm = nn.LayerNorm(width, 1e-12).requires_grad_(False)
        self.norm.load_state_dict(
            {part: weights[f"embeddings.LayerNorm.{part}"] for part in ("weight", "bias")}
        )
        self.layers = nn.ModuleList()
        for number in range(config["num_hidden_layers"]):
            self.layers.append(layer := Layer(width, config["intermediate_size"], self.heads))
            layer.load_state_dict(
                {
                    f"{ours}.{part}": torch.cat(
                        [weights[f"encoder.layer.{number}.{it}.{part}"] for it in theirs]
                    )
                    for ours, theirs in _PRETRAINED_NAMES.items()
                    for part in ("weight", "bias")
                }
            )
        self.nearby = nn.Conv1d(width, _NEARBY_WIDTH, _NEARBY_TOKENS, padding=_NEARBY_TOKENS // 2)
        """A sentence encoder blurs word order, on which a role depends: "keep the lamp"."""
        self.head = nn.Linear(width + _NEARBY_WIDTH, outputs)

    def states(self, ids: Tensor, present: Tensor) -> Tensor:
        states = _dropped(self.norm(self.words(ids) + self.places[: ids.shape[1]]), self.training)
        for layer in self.layers:
            states = layer(states, present)
        return states * present[..., None]

    def scores(self, states: Tensor) -> Tensor:
        states = _dropped(states, self.training)
        nearby = functional.gelu(self.nearby(states.transpose(1, 2))).transpose(1, 2)
        scores: Tensor = self.head(torch.cat([states, nearby], -1))
        return scores

    def exported(self) -> bytes:
        weights = {name: values.numpy() for name, values in self.state_dict().items()}
        return graph_of(weights, len(self.layers), self.heads)


@dataclass(frozen=True)
class Sample:
    ids: list[int]
    labels: list[float]
    roles: list[int]
    serves: list[int]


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

    def loss(self, scores: Tensor, present: Tensor, batch: Sequence[Sample]) -> Tensor:
        count = len(self.labels)
        strongest, mean, serves, roles = scores.split([count, count, count, len(self.roles)], -1)
        logits = strongest.masked_fill(~present[..., None], -1e4).amax(1)
        logits = logits + (mean * present[..., None]).sum(1) / present.sum(1, keepdim=True)
        wanted = torch.tensor([sample.labels for sample in batch]).bool()
        # Labels compete, as under a softmax, and yet several can win (the ZLPR loss of Su et al., 2022).
        sides = ((-logits / 2).masked_fill(~wanted, -1e4), (logits / 2).masked_fill(wanted, -1e4))
        total = sum((functional.pad(side, (0, 1)).logsumexp(1).sum() for side in sides), torch.tensor(0.0))
        for votes, right, weight in ((roles, "roles", 0.4), (serves, "serves", 0.15)):
            targets = _padded([getattr(sample, right) for sample in batch], _IGNORED)
            total += weight * functional.cross_entropy(
                votes.flatten(0, 1), targets.flatten(), reduction="sum"
            )
        return total / BATCH_SIZE


def vocabulary_of(base: str, messages: Iterable[Message]) -> Vocabulary:
    counts = Counter(word for it in messages for word in re.findall(r"[^\W\d_]{3,}", it.text.lower()))
    spellings = [word for word, count in counts.most_common() if count >= _USUAL]
    return Vocabulary(_file(base, "tokenizer.json").read_text(encoding="utf-8"), spellings)


def fine_tune(
    task: Task,
    composer: Composer,
    base: str,
    epochs: int,
    seed: int,
    progress: Callable[[float, float], None],
) -> bytes:
    """The trained model, as an 8-bit ONNX graph. `progress` is told the share done and the latest loss."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # small batches gain little from more, and the result would depend on how many
    shuffler = random.Random(seed)
    model = Model(base, 3 * len(task.labels) + len(task.roles))
    nn.init.constant_(model.head.bias[: len(task.labels)], -4)  # most labels are absent from most tickets
    heads = [*model.head.parameters(), *model.nearby.parameters()]
    batches = [
        batch
        for _ in range(max(epochs, _FEWEST_SAMPLES * epochs // len(composer.messages)))
        for batch in _batches([task.sample(composer.varied(it)) for it in composer.messages], shuffler)
    ]

    # The heads learn first, on the encoder as it is. Their early, wild gradients would otherwise spoil it.
    with torch.no_grad():
        encoded = [(*_encoded(model, batch), batch) for batch in batches[:_HEAD_BATCHES]] * _HEAD_PASSES
    losses = (task.loss(model.scores(states), present, batch) for states, present, batch in encoded)
    _descend(
        [{"params": heads, "lr": 20 * LEARNING_RATE}], losses, len(encoded), lambda _, loss: progress(0, loss)
    )
    encoded.clear()

    def loss_of(batch: Sequence[Sample]) -> Tensor:
        states, present = _encoded(model, batch)
        return task.loss(model.scores(states), present, batch)

    groups = [{"params": heads, "lr": 3 * LEARNING_RATE}]
    for depth, layer in enumerate(reversed(model.layers)):
        groups.append({"params": list(layer.parameters()), "lr": LEARNING_RATE * LAYER_DECAY**depth})
    _descend(groups, map(loss_of, batches), len(batches), progress)
    return model.exported()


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
    _descend([{"params": [change], "lr": _PAIR_RATE}], losses, _PAIR_STEPS, lambda *_: None)
    return np.asarray((identity + change).detach())


def _encoded(model: Model, batch: Sequence[Sample]) -> tuple[Tensor, Tensor]:
    ids = _padded([sample.ids for sample in batch], 0)
    has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # it is then twice as fast
    with torch.autocast("cpu", enabled=has_bfloat16):
        return model.states(ids, ids != 0), ids != 0


def _descend(
    groups: list[dict[str, Any]],
    losses: Iterable[Tensor],
    steps: int,
    progress: Callable[[float, float], None],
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
        progress(done / steps, loss.item())


def _batches(samples: list[Sample], shuffler: random.Random) -> list[list[Sample]]:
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


def _file(base: str, name: str) -> Path:
    try:
        return (
            Path(base, name).resolve(strict=True)
            if Path(base).is_dir()
            else Path(hf_hub_download(base, name))
        )
    except (OSError, ValueError):
        raise DeskError(f"The encoder {base} has no {name}, or cannot be downloaded.") from None
