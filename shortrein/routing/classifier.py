"""The trained classifier, and its file: arrays and JSON, never a pickle."""

import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from shortrein.core.errors import DeskError
from shortrein.core.frozen import Frozen
from shortrein.core.hashing import digest_bytes
from shortrein.models.encoder import Encoder, Vector
from shortrein.routing.features import Features


class Header(Frozen):
    format: Literal[1] = 1
    labels: tuple[str, ...]
    vocabulary: tuple[str, ...]
    encoder: str | None
    """The digest of the encoder that it was trained with."""


@dataclass(frozen=True)
class Prediction:
    best: str
    confidence: float


class Classifier:
    def __init__(self, header: Header, weights: Vector, bias: Vector, encoder: Encoder | None) -> None:
        self.header, self._weights, self._bias = header, weights, bias
        self._features = Features(header.vocabulary, encoder)

    @property
    def digest(self) -> str:
        return digest_bytes(
            self.header.model_dump_json().encode() + self._weights.tobytes() + self._bias.tobytes()
        )

    def predict(self, text: str) -> Prediction:
        scores = self._weights @ self._features.of(text) + self._bias
        odds = np.exp(scores - scores.max())
        return Prediction(self.header.labels[int(odds.argmax())], float(odds.max() / odds.sum()))

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{os.getpid()}")
        with partial.open("wb") as file:
            np.savez(
                file, header=self.header.model_dump_json().encode(), weights=self._weights, bias=self._bias
            )
        partial.replace(path)

    @classmethod
    def load(cls, path: Path, encoder: Encoder | None) -> Self:
        try:
            with np.load(path, allow_pickle=False) as file:
                header = Header(**json.loads(file["header"].item()))
                classifier = cls(header, file["weights"], file["bias"], encoder)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise DeskError(
                f"{path} is not a router file that this release can read. Train it again."
            ) from None
        if header.encoder != (encoder.digest if encoder else None):
            raise DeskError(f"{path} was trained with another encoder. Train it again.")
        return classifier
