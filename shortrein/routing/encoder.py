"""The sentence encoder: a small ONNX model, on one CPU thread."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from shortrein.core.errors import DeskError
from shortrein.core.values import digest_bytes
from shortrein.telemetry.analytics import opt_out

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
NO_ENCODER = "none"
MAX_TOKENS = 256
_MODELS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")

Vector = NDArray[np.float32]


def session_for(graph: bytes, weights: Mapping[str, np.ndarray] | None = None) -> "InferenceSession":
    """It runs on the caller's thread, and keeps no memory from one text to the next.

    `weights` are those that the graph leaves out.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    if weights:
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in weights.values()]
        options.add_external_initializers(list(weights), values)
    slower = ["SkipLayerNormFusion"]  # on a CPU the fused operator takes twice as long as its parts
    session = onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=slower
    )
    session.disable_fallback()
    session._model_bytes = None  # its copy of the file, kept only to fall back on another kind of processor
    return session


class Encoder:
    def __init__(self, name: str, model: Path, tokenizer: Path) -> None:
        from tokenizers import Tokenizer

        weights = model.read_bytes()
        self.name = name
        self.digest = digest_bytes(weights + tokenizer.read_bytes())
        self._session = session_for(weights)
        self._inputs = {given.name for given in self._session.get_inputs()}
        words = Tokenizer.from_file(str(tokenizer))
        words.padding = words.truncation = None
        self._tokenizer = words.compile()
        # Routing and searching often encode the same sentence.
        self.encode = lru_cache(maxsize=2048)(self.encode_afresh)

    def encode_afresh(self, text: str) -> Vector:
        """A unit vector: the mean over all of the text's tokens, which are read in equal windows."""
        first, *tokens, last = self._tokenizer.encode(text).ids
        windows = np.array_split(tokens, math.ceil(len(tokens) / (MAX_TOKENS - 2)) or 1)
        total = np.sum([self._states([first, *window, last]).sum(axis=0) for window in windows], axis=0)
        return np.asarray(total / np.linalg.norm(total), dtype=np.float32)

    def _states(self, tokens: list[int]) -> Vector:
        """One window at a time, because batching changes a quantised model's output."""
        ids = np.array([tokens], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.atleast_2d(self._session.run(None, {name: feed[name] for name in self._inputs})[0][0])


@cache
def load_encoder(name: str) -> Encoder | None:
    """From a folder or the model hub. None only if `none` was chosen."""
    opt_out()
    if name == NO_ENCODER:
        return None
    is_folder = Path(name).is_dir() or not _HUB_NAME.fullmatch(name)
    files = _from_folder(Path(name)) if is_folder else _from_hub(name)
    try:
        return Encoder(name, *files)
    except Exception as error:  # onnxruntime and tokenizers share no narrower base
        raise DeskError(f"The encoder {name} cannot be loaded: {error}") from None


def _from_folder(folder: Path) -> tuple[Path, Path]:
    model = next((folder / file for file in _MODELS if (folder / file).is_file()), None)
    if model is None or not (folder / _TOKENIZER).is_file():
        raise DeskError(
            f"The encoder {folder} must be a folder with {_TOKENIZER} and {' or '.join(_MODELS)}."
        )
    return model, folder / _TOKENIZER


def _from_hub(name: str) -> tuple[Path, Path]:
    try:
        return _fetched(name, _MODELS), _fetched(name, (_TOKENIZER,))
    except Exception as error:  # the hub's client raises many unrelated types
        raise DeskError(
            f"The encoder {name} is not in the cache, and could not be downloaded ({type(error).__name__}). "
            "Start once with a network, or set routing.encoder to a folder that holds it. To run on word "
            f'features alone, which decides some tickets differently, set encoder = "{NO_ENCODER}" under '
            f"[routing], or SHORTREIN_ROUTING__ENCODER={NO_ENCODER}."
        ) from None


def _fetched(name: str, choices: tuple[str, ...]) -> Path:
    """The first of these files that the model has. A cached one costs no request."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    for file in choices:
        if isinstance(cached := try_to_load_from_cache(name, file), str):
            return Path(cached)
    for file in choices[:-1]:
        with suppress(RemoteEntryNotFoundError):
            return Path(hf_hub_download(name, file))
    return Path(hf_hub_download(name, choices[-1]))
