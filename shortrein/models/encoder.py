"""The sentence encoder: a small ONNX model, on one CPU thread."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shortrein.core.errors import DeskError
from shortrein.core.hashing import digest_bytes
from shortrein.telemetry.analytics import opt_out
from shortrein.telemetry.logs import log

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
NO_ENCODER = "none"
MAX_TOKENS = 256
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")

Vector = NDArray[np.float32]


class Encoder:
    def __init__(self, name: str, model: Path, tokenizer: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        weights = model.read_bytes()
        self.name = name
        self.digest = digest_bytes(weights + tokenizer.read_bytes())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = {given.name for given in self._session.get_inputs()}
        words = Tokenizer.from_file(str(tokenizer))
        words.padding = words.truncation = None
        self._tokenizer = words.compile()
        # Routing and searching often encode the same sentence.
        self.encode = lru_cache(maxsize=2048)(self._encode)

    def _encode(self, text: str) -> Vector:
        """A unit vector. Texts go one at a time, because batching changes a quantised model's output."""
        tokens = list(self._tokenizer.encode(text).ids)
        ids = np.array([tokens[:-1][: MAX_TOKENS - 1] + tokens[-1:]], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)


@cache
def load_encoder(name: str) -> Encoder | None:
    """From a folder or the model hub. None, with a notice, if it cannot be downloaded."""
    opt_out()
    if name == NO_ENCODER:
        return None
    if Path(name).is_dir():
        model, tokenizer = (Path(name, file) for file in _FILES)
        if not (model.is_file() and tokenizer.is_file()):
            raise DeskError(f"The encoder folder {name} must hold {' and '.join(_FILES)}.")
        return Encoder(name, model, tokenizer)
    try:
        model, tokenizer = (_from_hub(name, file) for file in _FILES)
    except Exception as error:  # the hub's client raises many unrelated types
        log.warning(
            "The encoder %s could not be downloaded (%s). Running on word features alone, "
            "which sends more tickets to people.",
            name,
            type(error).__name__,
        )
        return None
    return Encoder(name, model, tokenizer)


def _from_hub(name: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, file)
    return Path(cached if isinstance(cached, str) else hf_hub_download(name, file))
