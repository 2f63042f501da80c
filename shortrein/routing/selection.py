"""Choosing features and head by leave-one-out cross-validation."""

from collections.abc import Sequence

import numpy as np

from shortrein.core.frozen import Frozen
from shortrein.core.rates import Rate
from shortrein.models.encoder import Vector
from shortrein.routing.calibration import sharpen
from shortrein.routing.features import Recipe, Space, likeness_among
from shortrein.routing.head import fit
from shortrein.routing.terms import Indices, TermIndex

RECIPES = (
    Recipe(head="linear", features="words", ridge=0.3),
    Recipe(head="radial", features="words", ridge=0.03),
    Recipe(head="radial", features="embedding", ridge=0.1),
    Recipe(head="linear", features="both", word_weight=1, ridge=0.5),
    Recipe(head="radial", features="both", word_weight=0.12, ridge=0.05),
    Recipe(head="radial", features="both", word_weight=0.3, ridge=0.05),
    Recipe(head="radial", features="both", word_weight=1, ridge=0.3),
)


class Tried(Frozen):
    recipe: Recipe
    accuracy: Rate
    log_loss: float


def bounds_of(labels: Indices) -> Indices:
    """Where each label's examples start in a sorted list, and where the last one's end."""
    return np.concatenate([[0], np.cumsum(np.bincount(labels))])


def sample(labels: Indices, limit: int) -> Indices:
    """The places of at most `limit` examples, in order. The commonest labels are thinned first."""
    shuffled = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))
    turns = np.arange(len(labels)) - bounds_of(labels)[labels[shuffled]]
    return np.sort(shuffled[np.argsort(turns, kind="stable")[:limit]])


def try_recipes(texts: Sequence[str], embeddings: Vector, labels: Indices) -> list[Tried]:
    """Best first, by log loss: it tells close recipes apart with fewer examples than accuracy does."""
    meaning, wording = likeness_among(texts, Space.of(embeddings), TermIndex.of(texts), slice(None))
    tried = []
    for recipe in RECIPES:
        if embeddings.size or recipe.features == "words":
            scores = fit(recipe.kernel(meaning, wording), bounds_of(labels), recipe.ridge).unseen
            accuracy = Rate(count=int((scores.values.argmax(axis=1) == labels).sum()), total=len(labels))
            tried.append(Tried(recipe=recipe, accuracy=accuracy, log_loss=sharpen(scores, labels)[1]))
    return sorted(tried, key=lambda trial: trial.log_loss)
