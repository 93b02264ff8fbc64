"""Whitening for a product of two people's or runs' maps, learned from neither of them.

Such a product is 0 on average unless the maps agree. It would not be if the noise that whitens them included their own,
or any signal. So the rows are dealt into a few folds, and each pair of folds is whitened by the residuals of the rest.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..base.arrays import Floats, Ints
from .contrasts import project_out
from .whitening import on_smaller_side

MAX_FOLDS = 6


class WhitenedPair(NamedTuple):
    """The rows of two folds, with their whitened values as (…, rows, dimensions)."""

    first_rows: Ints
    second_rows: Ints
    first: Floats
    second: Floats


class FoldPairs:
    """Every pair of the (rows,) `folds`. What the (rows, effects) `design` does not explain of a row is its noise."""

    def __init__(self, folds: Ints, design: Floats) -> None:
        self.n_folds, self._basis = len(np.unique(folds)), linalg.orth(design)
        self._pairs = []
        for first, second in itertools.combinations(np.unique(folds), 2):
            others = np.flatnonzero((folds != first) & (folds != second))
            basis = linalg.orth(design[others]) if len(others) else np.empty((0, 0))
            self._pairs.append((np.flatnonzero(folds == first), np.flatnonzero(folds == second), others, basis))

    def whiten(self, images: Floats) -> Iterator[WhitenedPair]:
        """Whiten (rows, features) images for each pair, so that their noise has a variance of about 1.

        The values of a pair are (2, rows, dimensions): the images, and then their residuals.
        """
        n_rows, n_features = images.shape
        values = on_smaller_side(images[None] / (np.sqrt(np.square(images).mean()) or 1))[0]
        residuals = project_out(values, self._basis)
        variance = np.square(residuals).sum() / (n_features * max(n_rows - self._basis.shape[1], 1))
        both = np.array([values, residuals]) / np.sqrt(max(variance, 1e-12))

        for first, second, others, basis in self._pairs:
            noise, freedom = project_out(both[0, others], basis), len(others) - basis.shape[1]
            # As in the region test, the covariance is drawn at least halfway towards that of white noise.
            ridge = max(freedom, n_features)
            covariance = (noise.T @ noise + ridge * np.eye(values.shape[1])) / (freedom + ridge)
            rows = both[:, np.concatenate([first, second])]
            lower = linalg.cholesky(covariance, lower=True, check_finite=False)
            whitened = linalg.solve_triangular(lower, np.vstack(rows).T, lower=True, check_finite=False).T
            yield WhitenedPair(first, second, *np.split(whitened.reshape(rows.shape), [len(first)], axis=1))
