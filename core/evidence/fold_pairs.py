"""Whitening for a product of two people's or runs' maps, learned from neither of them.

Such a product is 0 on average unless the maps agree. It would not be if the noise that whitens them included their own,
or any signal. So the rows are dealt into a few folds, and each pair of folds is whitened by the residuals of the rest.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import linalg

from ..base.arrays import Floats, Ints
from .contrasts import project_out
from .whitening import on_smaller_side

MAX_FOLDS = 6


class FoldPairs:
    """Every pair of the (rows,) `folds`. What the (rows, effects) `design` does not explain of a row is its noise."""

    def __init__(self, folds: Ints, design: Floats) -> None:
        self.folds, self._basis, self._pairs = folds, linalg.orth(design), []
        for first, second in itertools.combinations(np.unique(folds).tolist(), 2):
            others = np.flatnonzero((folds != first) & (folds != second))
            basis = linalg.orth(design[others]) if len(others) else np.empty((0, 0))
            self._pairs.append((first, second, others, basis))

    def residuals(self, values: Floats) -> Floats:
        return project_out(values, self._basis)

    def roots(self, values: Floats, n_features: int) -> Iterator[tuple[int, int, Floats]]:
        """Yield each pair of folds, and R such that the noise of `values @ R` has a variance of about 1.

        `values` are (rows, dimensions), as `compress` gives them for `n_features`.
        """
        n_free = max(len(values) - self._basis.shape[1], 1)
        variance = max(np.square(self.residuals(values)).sum() / (n_features * n_free), 1e-12)
        for first, second, others, basis in self._pairs:
            noise, freedom = project_out(values[others], basis), len(others) - basis.shape[1]
            # As in the region test, the covariance is drawn at least halfway towards that of white noise.
            ridge = max(freedom, n_features)
            covariance = (noise.T @ noise + ridge * variance * np.eye(values.shape[1])) / (freedom + ridge)
            upper = linalg.cholesky(covariance, check_finite=False)
            yield first, second, linalg.lapack.dtrtri(upper)[0]


def compress(images: Floats) -> Floats:
    """Give (rows, features) images an RMS of 1, and no more columns than rows, but the same dot products otherwise."""
    return np.asarray(on_smaller_side(images[None] / (np.sqrt(np.square(images).mean()) or 1))[0])
