"""The reader as PyTorch trains it: a pretrained BERT or MPNet encoder, and the reader's heads."""

import json
import math
from functools import cache
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from shortrein.core.errors import DeskError
from shortrein.dialogue.export import graph_of
from shortrein.dialogue.network import WINDOW, Vocabulary

_NEARBY_TOKENS, _NEARBY_WIDTH = 7, 96
_DROPOUT = 0.1
_BERT = {
    "attend": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "mixed": ("attention.output.LayerNorm",),
    "up": ("intermediate.dense",),
    "down": ("output.dense",),
    "fed": ("output.LayerNorm",),
}
"""What a pretrained model calls the parts of a `Layer`."""
_MPNET = _BERT | {
    "attend": ("attention.attn.q", "attention.attn.k", "attention.attn.v"),
    "mix": ("attention.attn.o",),
    "mixed": ("attention.LayerNorm",),
}


class Layer(nn.Module):
    def __init__(self, width: int, inner: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attend, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, inner), nn.Linear(inner, width)
        self.mixed, self.fed = nn.LayerNorm(width, 1e-12), nn.LayerNorm(width, 1e-12)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            self.attend(states).float().unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        with torch.autocast("cpu", enabled=False):  # attention is slower in 16 bits
            heard = functional.scaled_dot_product_attention(query, key, value, mask)
        states = self.mixed(states + _dropped(self.mix(heard.transpose(1, 2).flatten(2)), self.training))
        fed = self.down(functional.gelu(self.up(states)))
        return self.fed(states + _dropped(fed, self.training))


class Model(nn.Module):
    """For each token: its vote for each label (twice: the strongest counts, and the mean), the label that it
    serves, and its role."""

    def __init__(self, base: str, vocabulary: Vocabulary, outputs: int) -> None:
        super().__init__()
        config = json.loads(_file(base, "config.json").read_text())
        stored = load_file(_file(base, "model.safetensors"))
        weights = {name.removeprefix("bert."): values for name, values in stored.items()}
        width, self.heads = config["hidden_size"], config["num_attention_heads"]
        words, places = (weights[f"embeddings.{kind}_embeddings.weight"] for kind in ("word", "position"))
        self.distances: Tensor | None = None
        if config["model_type"] == "mpnet":
            words, places, names = words[_ids_in(base, vocabulary)], places[2:], _MPNET
            self.distances = weights["encoder.relative_attention_bias.weight"].T[None, :, _distance_buckets()]
        else:
            places, names = places + weights["embeddings.token_type_embeddings.weight"][0], _BERT
        self.words = nn.Embedding.from_pretrained(words)
        self.places = nn.Parameter(places[:WINDOW], False)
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
                    for ours, theirs in names.items()
                    for part in ("weight", "bias")
                }
            )
        self.nearby = nn.Conv1d(width, _NEARBY_WIDTH, _NEARBY_TOKENS, padding=_NEARBY_TOKENS // 2)
        """A sentence encoder blurs word order, on which a role depends: "keep the lamp"."""
        self.head = nn.Linear(width + _NEARBY_WIDTH, outputs)

    def states(self, ids: Tensor, present: Tensor) -> Tensor:
        length, mask = ids.shape[1], present[:, None, None]
        if self.distances is not None:
            mask = torch.where(mask, self.distances[..., :length, :length], -math.inf)
        states = _dropped(self.norm(self.words(ids) + self.places[:length]), self.training)
        for layer in self.layers:
            states = layer(states, mask)
        return states * present[..., None]

    def scores(self, states: Tensor) -> Tensor:
        states = _dropped(states, self.training)
        nearby = functional.gelu(self.nearby(states.transpose(1, 2))).transpose(1, 2)
        scores: Tensor = self.head(torch.cat([states, nearby], -1))
        return scores

    def head_parameters(self) -> list[nn.Parameter]:
        return [*self.head.parameters(), *self.nearby.parameters()]

    def exported(self) -> bytes:
        weights = {name: values.numpy() for name, values in self.state_dict().items()}
        return graph_of(weights, len(self.layers), self.heads)


def tokenizer_of(base: str) -> str:
    """Its definition. Only a BERT can be exported, and so be the reader itself."""
    if (kind := json.loads(_file(base, "config.json").read_text()).get("model_type")) != "bert":
        raise DeskError(f"The encoder {base} is of the type {kind}. Give --base a BERT, such as a MiniLM.")
    return _file(base, "tokenizer.json").read_text(encoding="utf-8")


def _file(base: str, name: str) -> Path:
    try:
        return (
            Path(base, name).resolve(strict=True)
            if Path(base).is_dir()
            else Path(hf_hub_download(base, name))
        )
    except (OSError, ValueError):
        raise DeskError(f"The encoder {base} has no {name}, or cannot be downloaded.") from None


def _ids_in(base: str, vocabulary: Vocabulary) -> list[int]:
    """MPNet has BERT's word pieces, under other numbers."""
    ours, theirs = (
        json.loads(definition)["model"]["vocab"]
        for definition in (vocabulary.definition, _file(base, "tokenizer.json").read_bytes())
    )
    theirs |= {"[CLS]": theirs["<s>"], "[SEP]": theirs["</s>"]}
    if not ours.keys() <= theirs.keys():
        raise DeskError(f"{base} does not have the word pieces of the encoder that it is to teach.")
    return [theirs[piece] for piece in sorted(ours, key=ours.get)]


def _distance_buckets() -> Tensor:
    """MPNet's, for each pair of places: one for each distance under 8, and 8 more up to 128, each way."""
    ahead = torch.arange(WINDOW) - torch.arange(WINDOW)[:, None]
    far = (8 + 2 * torch.log2(ahead.abs().clamp(min=8) / 8)).long().clamp(max=15)
    return torch.where(ahead.abs() < 8, ahead.abs(), far) + 16 * (ahead > 0)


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
