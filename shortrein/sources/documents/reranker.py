"""The reranker: a small BERT that reads a question and a quotation together, on one CPU thread.

It is a published model, plus the changes in reranker.npz, which teach it whether the one answers the other.
`benchmarks/sources/answers.py` makes those.
"""

import threading
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shortrein.core.errors import DeskError
from shortrein.routing.encoder import Vector, session_for

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import CompiledTokenizer

NAME = "cross-encoder/ms-marco-MiniLM-L6-v2"
REVISION = "233902d25c440f23af6f7d6e94d2946bac0bee0a"
"""The changes hold for this revision alone."""
CHANGES_FILE = Path(__file__).with_suffix(".npz")
"""For each changed tensor, whole numbers under its name, and what one is worth under `NAME.step`."""
LAYER_FILE = Path(__file__).with_suffix(".onnx")
"""The graph of one layer, since the model is published as bare weights."""
LAYERS, _MAX_TOKENS = 6, 512
_LARGEST_WEIGHT = 63
"""Seven bits, since eight overflow on processors without VNNI."""
_PARTS = ("weight", "bias")
_STORED_AS = {
    **{role: f"attention.self.{role}" for role in ("query", "key", "value")},
    "merge": "attention.output.dense",
    "half": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "end": "output.LayerNorm",
}


class Reranker:
    """The files are opened when the first question comes."""

    def __init__(self, weights: Path, tokenizer: Path, changes: Path | None = CHANGES_FILE) -> None:
        self.weights_file, self.tokenizer_file, self._changes_file = weights, tokenizer, changes
        self._one_at_a_time = threading.Lock()

    def knows(self, word: str) -> bool:
        """Whether a word in lower case is common enough to be a single token."""
        return self._tokenizer.token_to_id(word) is not None

    def score(self, question: str, text: str) -> float:
        """The log-odds that the text answers the question."""
        with self._one_at_a_time:
            states = self.embedded(question, text)[None]
            for layer in self._layers:
                wanted = states[:, :1] if layer is self._layers[-1] else states
                (states,) = layer.run(None, {"some": wanted, "all": states})
            pooler, classifier = self._head
        return float(_linear(np.tanh(_linear(states[0, 0], *pooler)), *classifier)[0])

    def embedded(self, question: str, text: str) -> Vector:
        """What the first layer is given: a row for each token of the pair."""
        asked = list(self._tokenizer.encode(question).ids)[: _MAX_TOKENS // 2]
        tokens = [*asked, *list(self._tokenizer.encode(text).ids)[1:]][:_MAX_TOKENS]
        word, position, side = (
            self._weights.get_slice(f"bert.embeddings.{kind}_embeddings.weight")
            for kind in ("word", "position", "token_type")
        )
        states = np.concatenate([word[token : token + 1] for token in tokens])
        states += position[: len(tokens)] + side[:][(np.arange(len(tokens)) >= len(asked)).astype(int)]
        standard = (states - states.mean(axis=-1, keepdims=True)) / states.std(axis=-1, keepdims=True)
        scale, shift = (self._weights.get_tensor(f"bert.embeddings.LayerNorm.{part}") for part in _PARTS)
        return np.asarray(standard * scale + shift)

    @cached_property
    def _weights(self) -> Any:
        """They stay on disk: half of them are words, of which a text needs few."""
        return _opened(self.weights_file)

    @cached_property
    def _layers(self) -> list["InferenceSession"]:
        return [self._layer(number) for number in range(LAYERS)]

    @cached_property
    def _head(self) -> list[list[Vector]]:
        return self._tuned("bert.pooler.dense", "classifier")

    def _layer(self, number: int) -> "InferenceSession":
        modules = self._tuned(*(f"bert.encoder.layer.{number}.{stored}" for stored in _STORED_AS.values()))
        tensors: dict[str, np.ndarray] = {}
        for name, (weight, bias) in zip(_STORED_AS, modules, strict=True):
            if weight.ndim > 1:
                scale = tensors[f"{name}_scale"] = np.abs(weight).max(axis=1) / _LARGEST_WEIGHT
                weight /= scale[:, None]
                weight = np.ascontiguousarray(np.rint(weight, out=weight).astype(np.int8).T)
            tensors |= {f"{name}_weight": weight, f"{name}_bias": bias}
        return session_for(LAYER_FILE.read_bytes(), tensors)

    def _tuned(self, *modules: str) -> list[list[Vector]]:
        """Each one's weight and bias. The file is opened anew, or what is read would stay in memory."""
        published = _opened(self.weights_file)
        tensors = {f"{it}.{part}": published.get_tensor(f"{it}.{part}") for it in modules for part in _PARTS}
        if self._changes_file:
            with np.load(self._changes_file, allow_pickle=False) as changes:
                for name in tensors.keys() & changes.keys():
                    tensors[name] += changes[name] * changes[f"{name}.step"]
        return [[tensors[f"{module}.{part}"] for part in _PARTS] for module in modules]

    @cached_property
    def _tokenizer(self) -> "CompiledTokenizer":
        from tokenizers import Tokenizer

        words = Tokenizer.from_file(str(self.tokenizer_file))
        words.padding = words.truncation = None
        return words.compile()


def _opened(file: Path) -> Any:
    from safetensors import SafetensorError, safe_open

    try:
        return safe_open(file, "numpy")
    except (SafetensorError, OSError) as error:
        raise DeskError(f"Cannot load {file}: {error}. Delete it and start again.") from None


def _linear(state: Vector, weight: Vector, bias: Vector) -> Vector:
    """Not by `@`, which would wake a thread for each core."""
    return np.asarray(np.einsum("ij,j", weight, state) + bias)


@cache
def load_reranker() -> Reranker:
    """From the model hub; a cached copy costs no request."""
    from huggingface_hub import hf_hub_download

    try:
        files = [hf_hub_download(NAME, f, revision=REVISION) for f in ("model.safetensors", "tokenizer.json")]
    except Exception as error:  # the hub's client raises many unrelated types
        raise DeskError(
            f"The reranker {NAME} is not in the cache, and could not be downloaded ({type(error).__name__}). "
            'Start once with access to the model hub, or set encoder = "none" under [routing].'
        ) from None
    return Reranker(*map(Path, files))
