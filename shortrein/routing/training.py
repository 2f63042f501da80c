"""Training the classifier from labelled examples."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from shortrein.core.errors import InputError
from shortrein.core.frozen import Frozen
from shortrein.core.hashing import digest
from shortrein.files.records import read_records
from shortrein.models.encoder import Encoder
from shortrein.routing.classifier import Classifier, Header
from shortrein.routing.features import Features, vocabulary_of
from shortrein.telemetry.logs import log

METHOD = 1
"""Raise this when training changes, so that cached routers are not reused."""


class Example(Frozen):
    text: str
    label: str


def train(examples: Sequence[Example], encoder: Encoder | None) -> Classifier:
    from sklearn.linear_model import LogisticRegression

    if len({example.label for example in examples}) < 3:
        raise InputError("The examples need at least three different labels.")
    vocabulary = vocabulary_of(example.text for example in examples)
    features = Features(vocabulary, encoder)
    rows = np.stack([features.of(example.text) for example in examples])
    fitted = LogisticRegression(C=40, max_iter=300).fit(rows, [example.label for example in examples])
    header = Header(
        labels=tuple(fitted.classes_),
        vocabulary=tuple(vocabulary),
        encoder=encoder.digest if encoder else None,
    )
    return Classifier(header, fitted.coef_.astype(np.float32), fitted.intercept_.astype(np.float32), encoder)


def desk_classifier(root: Path, examples_file: Path, encoder: Encoder | None) -> Classifier:
    """The desk's saved router. The first call trains it, or copies one trained on the same examples."""
    path = root / ("router.npz" if encoder else "router-words.npz")
    if not path.exists():
        examples = list(read_records(examples_file, Example))
        key = digest([METHOD, encoder.digest if encoder else None, [[e.text, e.label] for e in examples]])
        cached = user_cache_path("shortrein") / f"router-{key[:32]}.npz"
        if not cached.exists():
            log.info("Training the router on %d examples.", len(examples))
            train(examples, encoder).save(cached)
        Classifier.load(cached, encoder).save(path)
    return Classifier.load(path, encoder)
