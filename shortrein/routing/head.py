"""The head: kernel ridge regression, whose cross-validation needs no refitting."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shortrein.models.encoder import Vector
from shortrein.routing.terms import Indices


@dataclass(frozen=True)
class Scores:
    """A row for each text and a column for each label."""

    values: Vector
    nearest: Vector
    """The kernel's value for the label's closest example."""

    def __getitem__(self, rows: Indices) -> "Scores":
        return Scores(self.values[rows], self.nearest[rows])


@dataclass(frozen=True)
class Fit:
    coefficients: Vector
    """A row for each label and a column for each example."""
    unseen: Scores
    """Each example's scores from a head fitted on all the others."""
    strange: Scores
    """Each example's scores from a head fitted without its whole label: a stand-in for out-of-scope text."""


def fit(kernel: Vector, bounds: Indices, ridge: float) -> Fit:
    """Examples are sorted by label, and label `i` has those from `bounds[i]` to `bounds[i + 1]`.

    `kernel` is overwritten. With G the inverse of the ridged kernel, leaving out the examples B changes
    their residuals to inverse(G[B, B]) @ coefficients[B].
    """
    from scipy.linalg import cho_solve, cholesky, lapack

    labels = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    targets = np.eye(len(bounds) - 1, dtype=np.float32)[labels]
    diagonal = kernel.diagonal() + ridge
    np.fill_diagonal(kernel, 0)
    nearest = np.maximum.reduceat(kernel, bounds[:-1], axis=1)
    np.fill_diagonal(kernel, diagonal)

    root = cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    coefficients = cho_solve((root, True), targets, check_finite=False)
    inverse_root, _ = lapack.strtri(root, lower=True, overwrite_c=True)

    unseen, strange = targets.copy(), targets.copy()
    for start, end in pairwise(bounds):
        columns = inverse_root[start:, start:end]
        block = columns.T @ columns
        unseen[start:end] -= coefficients[start:end] / block.diagonal()[:, None]
        strange[start:end] -= np.linalg.solve(block, coefficients[start:end])
    return Fit(
        np.ascontiguousarray(coefficients.T),
        Scores(unseen, nearest),
        Scores(strange, nearest * (1 - targets)),
    )
