"""The router that is audited, and that a promoted rule runs: logistic regression on the terms."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from shortrein.core.errors import InputError
from shortrein.escalation.features import NUMERIC, Features, terms_of
from shortrein.lab.sheet import Flags
from shortrein.lab.stats import Floats

FOLDS = 5


class Design:
    """Items as a matrix. Numeric terms are standardised, which uses no outcome."""

    def __init__(self, items: Sequence[Features]) -> None:
        rows = [terms_of(item) for item in items]
        if not any(rows):
            raise InputError("The features are empty in every row, so there is nothing to learn from.")
        self._scales = {}
        for name in {name for row in rows for name in row if name.startswith(NUMERIC)}:
            values = np.array([row.get(name, 0.0) for row in rows])
            self._scales[name] = centre, spread = float(values.mean()), float(values.std()) or 1.0
            for row, value in zip(rows, values, strict=True):
                row[name] = (value - centre) / spread
        vectorizer = DictVectorizer()
        matrix = sparse.csr_matrix(vectorizer.fit_transform(rows))
        narrow = (matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))
        self.matrix = sparse.csr_matrix(narrow, shape=matrix.shape)  # liblinear takes no other indices
        self.terms: list[str] = vectorizer.feature_names_

    def risks(self, fails: Flags, held_out: Flags) -> Floats:
        """For the held-out items, from a model trained on the rest."""
        if fails[~held_out].all() or not fails[~held_out].any():
            return np.full(int(held_out.sum()), 0.5)
        model = _fit(self.matrix[~held_out], fails[~held_out])
        return np.asarray(model.predict_proba(self.matrix[held_out])[:, 1])

    def out_of_fold_risks(self, fails: Flags) -> Floats:
        risks = np.zeros(len(fails))
        for held_out in folds(fails):
            risks[held_out] = self.risks(fails, held_out)
        return risks

    def weights(self, fails: Flags) -> tuple[dict[str, float], float]:
        """Weights for the terms as `terms_of` gives them, and the bias."""
        model = _fit(self.matrix, fails)
        weights, bias = dict(zip(self.terms, model.coef_[0].tolist(), strict=True)), model.intercept_[0]
        for name, (centre, spread) in self._scales.items():
            weights[name] /= spread
            bias -= weights[name] * centre
        return weights, float(bias)


def folds(fails: Flags) -> Iterator[Flags]:
    for _, held_out in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(fails, fails):
        yield np.isin(np.arange(len(fails)), held_out)


def _fit(matrix: Any, fails: Flags) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression(solver="liblinear", dual=True, tol=0.01, random_state=0).fit(matrix, fails)
