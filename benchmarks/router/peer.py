"""semantic-router's side of intents.py, which starts it in the Python that has it installed.

It reads the three splits as JSON on standard input, and prints its answers.
"""

import json
import sys
import time
from collections import defaultdict

import numpy as np
from semantic_router import IndexedRouter, Route, __version__
from semantic_router.calibration import Calibrator
from semantic_router.encoders import DenseEncoder

Pairs = list[tuple[str, str]]

with np.load(sys.argv[1]) as stored:
    VECTORS = dict(zip(json.loads(stored["texts"].item()), stored["vectors"], strict=True))


class SameEncoder(DenseEncoder):
    def __call__(self, docs: list[str]) -> list[np.ndarray]:
        return [VECTORS[doc] for doc in docs]


def build(examples: Pairs, aggregation: str) -> IndexedRouter:
    texts = defaultdict(list)
    for text, label in examples:
        texts[label].append(text)
    routes = [Route(name=label, utterances=texts[label]) for label in texts if label != "unknown"]
    return IndexedRouter(SameEncoder(name="same"), routes, aggregation=aggregation)


def ask(router: IndexedRouter, cases: Pairs) -> tuple[np.ndarray, np.ndarray]:
    choices = [router(text) for text, _ in cases]
    right = [choice.name == label for choice, (_, label) in zip(choices, cases, strict=True)]
    return np.array([choice.confidence for choice in choices]), np.array(right)


def answer(train: Pairs, validation: Pairs, test: Pairs) -> dict[str, object]:
    """Its aggregation is chosen, and its calibrator fitted, on validation cases that are not indexed."""
    apart = {text for text, _ in validation}
    rest = [example for example in train if example[0] not in apart]
    sample = validation[:: max(len(validation) // 300, 1)]
    aggregation = max(("mean", "max", "sum"), key=lambda way: ask(build(rest, way), sample)[1].mean())
    scores, right = ask(build(rest, aggregation), validation)
    calibrator = Calibrator.fit(scores, right)
    router, started = build(train, aggregation), time.process_time()
    test_scores, test_right = ask(router, test)
    return {
        "version": __version__,
        "aggregation": aggregation,
        "seconds": (time.process_time() - started) / len(test),
        "validation": [calibrator(scores).tolist(), right.tolist()],
        "test": [calibrator(test_scores).tolist(), test_right.tolist()],
    }


print(json.dumps(answer(*json.load(sys.stdin))))
