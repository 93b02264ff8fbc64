"""One sample's connections, from its (scans, regions) series or its matrix. A region that it lacks gives NaN."""

from collections.abc import Callable

import numpy as np

from ...base.arrays import Bools, Floats

_LARGEST_R = 0.99999


def regions_of_series(series: Floats) -> Bools:
    """Mark the regions that a series has: those that vary, and have a value in every scan."""
    return np.asarray(np.ptp(series, axis=0) > 0)


def usable_scans(series: Floats) -> Floats:
    """Drop the scans that were censored: rows of zeros, and those with a gap in a region that most scans have."""
    is_gap = np.isnan(series)
    is_blank = (is_gap | (series == 0)).all(axis=1)
    is_usual = 2 * is_gap[~is_blank].sum(axis=0) < (~is_blank).sum()
    return np.asarray(series[~is_blank & ~is_gap[:, is_usual].any(axis=1)])


def regions_of_matrix(matrix: Floats) -> Bools:
    """Mark the regions that a matrix has: those with any connection that is neither 0 nor missing."""
    return np.asarray(((np.nan_to_num(matrix) != 0) & ~np.eye(len(matrix), dtype=bool)).any(axis=0))


def holds_correlations(matrix: Floats) -> bool:
    """Tell whether a matrix is one of Pearson's r, by its diagonal of ones and its range."""
    diagonal = matrix.diagonal()[regions_of_matrix(matrix)]
    return bool(len(diagonal) and np.allclose(diagonal, 1, atol=1e-3) and np.nanmax(np.abs(matrix)) <= 1.001)


def fisher_z(correlations: Floats) -> Floats:
    return np.asarray(np.arctanh(correlations.clip(-_LARGEST_R, _LARGEST_R)))


def from_series(series: Floats, measure: str) -> Floats:
    """Compute the (regions, regions) matrix of a measure. For the tangent that is the covariance of z-scores."""
    is_present = regions_of_series(series)
    scores = series[:, is_present].astype(float)
    scores -= scores.mean(axis=0)
    scores /= scores.std(axis=0, ddof=1)  # a region's amplitude is in the scanner's units, and would tell the site
    matrix = np.full((len(is_present), len(is_present)), np.nan, np.float32)
    matrix[np.ix_(is_present, is_present)] = _MEASURES[measure](scores)
    return matrix


def _correlation(scores: Floats) -> Floats:
    return fisher_z(scores.T @ scores / (len(scores) - 1))


def _partial_correlation(scores: Floats) -> Floats:
    return -_unit_diagonal(np.linalg.inv(_shrunk_covariance(scores)))


def _shrunk_covariance(scores: Floats) -> Floats:
    from sklearn.covariance import ledoit_wolf_shrinkage  # slow to start

    covariance = scores.T @ scores / len(scores)
    shrinkage = ledoit_wolf_shrinkage(scores, assume_centered=True)
    return np.asarray((1 - shrinkage) * covariance + shrinkage * covariance.diagonal().mean() * np.eye(len(covariance)))


def _unit_diagonal(matrix: Floats) -> Floats:
    scales = matrix.diagonal() ** -0.5
    return np.asarray(matrix * np.outer(scales, scales))


_MEASURES: dict[str, Callable[[Floats], Floats]] = {
    "correlation": _correlation,
    "partial": _partial_correlation,
    "tangent": _shrunk_covariance,
}
