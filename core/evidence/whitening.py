"""Make the units of one run or subject alike in noise, without looking at their labels.

If some units are noisier than others, or neighbours correlate, the variance of a contrast depends on which units it
sets against which, and the observed contrast is not one permutation among equals. After whitening, every contrast
has about the same variance.
"""

import numpy as np

from regionlens.core.base.arrays import Floats, divide

_MEDIAN_STEPS = 4
_NEAREST = 0.1  # of the mean distance: a unit that lies on the centre would otherwise get an infinite weight
_ROUNDING = 1e-9


def whitening(grams: Floats, n_voxels: int) -> Floats:
    """(groups, units, units) weights that turn each group's images into whitened ones, of squared length about 1.

    `grams` (groups, units, units) holds the images' dot products over `n_voxels`, with entries of order 1.
    """
    n_units = grams.shape[1]
    centring = np.eye(n_units) - 1 / n_units
    varies = _squared_lengths(centring, grams).sum(axis=1) > _ROUNDING
    directions = np.zeros_like(grams)
    directions[varies] = centring @ _directions(grams[varies])
    # Few voxels say little about how many units correlate, and undoing chance correlations would cost power.
    ridge = n_units / n_voxels
    weights = inverse_root(directions @ grams @ directions.transpose(0, 2, 1) + ridge * centring) @ directions
    totals = _squared_lengths(weights, grams).sum(axis=1)
    return np.asarray(weights * np.sqrt(divide(np.full(len(grams), n_units - 1), totals))[:, None, None])


def inverse_root(matrices: Floats) -> Floats:
    """Of (…, n, n) positive semi-definite matrices with entries of order 1. Null directions stay 0."""
    values, vectors = np.linalg.eigh(matrices)
    kept = values > _ROUNDING * np.maximum(values[..., -1:], 1)
    gains = divide(np.ones(values.shape), np.sqrt(values * kept))
    return np.asarray((vectors * gains[..., None, :]) @ np.swapaxes(vectors, -1, -2))


def _directions(grams: Floats) -> Floats:
    """(groups, units, units) weights that give each image's direction from its group's spatial median, at length 1.

    The mean would not do as the centre: a noisy unit moves it, and so passes its noise to all the others.
    A few of Weiszfeld's steps from the mean come near enough to the median.
    """
    identity, closeness = np.eye(grams.shape[1]), np.ones(grams.shape[:2])
    for _ in range(1 + _MEDIAN_STEPS):
        shares = closeness / closeness.sum(axis=1, keepdims=True)
        from_centre = identity - shares[:, None, :]
        distances = np.sqrt(_squared_lengths(from_centre, grams))
        closeness = 1 / np.maximum(distances, _NEAREST * distances.mean(axis=1, keepdims=True))
    return np.asarray(closeness[:, :, None] * from_centre)


def _squared_lengths(weights: Floats, grams: Floats) -> Floats:
    """(groups, units) of the images that the rows of `weights` make."""
    return np.asarray(np.abs((weights @ grams * weights).sum(axis=2)))
