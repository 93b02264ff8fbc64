"""Finding samples that are copies of each other, or images of one person under two names.

Either would put a held-out sample's twin into the training set, and a model would only have to recognise it.
"""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...base.arrays import Floats, Ints, divide, positions_by_code, recode
from ...base.limits import require_memory

COPY_CORRELATION = 0.999
MIN_FEATURES = 30  # fewer cannot tell one person from another
_MAX_VOXELS = 8192  # spread evenly; they give a correlation to about 0.01
_ROWS_AT_ONCE = 512
_TYPICAL_PAIRS = 2**21  # about this many pairs are sampled to learn how alike two samples usually are
_COLUMNS_PER_SET = 32
_SD_PER_MAD = 1.4826  # of a normal distribution
_MAX_SCANS = 8  # of one person; more images that are alike are a site or a scanner
_MAX_COMPONENTS = 20
_MAX_SAMPLES_EXACTLY = 1000  # beyond, a randomised search for the components is quicker
_STRONG_COMPONENT = 4.0  # in images' worth of variance; two identical ones give 2
_MIN_SAMPLES = 8
_MIN_CORRELATION = 0.3
_LONE_CORRELATION = 0.7  # for one or two pairs alone: among real task maps, two people now and then reach 0.5
# In robust SDs of the other pairs' likeness. The largest of m normal values is about √(2 ln m).
_MARGIN_OVER_CHANCE = 2.0
_MARGIN_OVER_NEIGHBOURS = 3.0
_ENOUGH_PAIRS = 3  # to believe that a study has people who were scanned twice


@dataclass(frozen=True)
class Pair:
    """Two samples that are alike, by their rows. `first` is the earlier."""

    first: int
    second: int
    correlation: float


class _Neighbours(NamedTuple):
    """Each sample's most similar samples in other groups, the nearest first. Likeness is Fisher's z of r."""

    rows: Ints  # (samples, neighbours)
    likeness: Floats  # (samples, neighbours)
    typical_likeness: Floats  # (pairs,) of an even selection of all pairs in different groups


def spaced_columns(X: Floats) -> Floats:
    """View a few thousand evenly spaced columns of (samples, features), without copying them."""
    stride = 1 + (X.shape[1] - 1) // _MAX_VOXELS
    return X[:, ::stride]


def thinned_copy(X: Floats) -> Floats:
    """Copy the `spaced_columns` of (samples, features), in float64."""
    return spaced_columns(X).astype(float)


def exact_copies(X: Floats) -> list[Pair]:
    """Pair each sample that equals an earlier one with the earliest. Samples with one value throughout do not count."""
    first_row: dict[bytes, int] = {}
    pairs = []
    for row, values in enumerate(X):
        digest = hashlib.sha256(np.ascontiguousarray(values).data).digest()
        original = first_row.setdefault(digest, row)
        if original != row and np.ptp(values) > 0:
            pairs.append(Pair(original, row, 1.0))
    return pairs


def find_lookalikes(X: Floats, groups: Ints, explained: Floats) -> list[Pair]:
    """Find pairs of samples in different groups that are far more alike than any others.

    Likeness is the correlation over standardised voxels, once the (samples, k) columns of `explained`, such as the
    classes, are regressed out. It is judged as Fisher's z against the median and spread of all pairs.
    """
    if len(X) < _MIN_SAMPLES or X.shape[1] < MIN_FEATURES or not np.ptp(groups):
        return []
    require_memory({"use fewer samples or a smaller mask": 40.0 * len(X) * min(X.shape[1], _MAX_VOXELS)})
    unit_rows = _unit_residuals(thinned_copy(X), explained)
    # A site hides pairs unless its component is removed. But many scans of each person make such components too, so
    # pairs are looked for both with the components and without them.
    components = _shared_components(unit_rows)
    pairs = _outlying_pairs(unit_rows, groups)
    if components.size:
        without_components = _normalise_rows(unit_rows - components @ (components.T @ unit_rows))
        pairs |= _outlying_pairs(without_components, groups)
    if len(pairs) < _ENOUGH_PAIRS:
        pairs = {rows: correlation for rows, correlation in pairs.items() if correlation > _LONE_CORRELATION}
    return [Pair(first, second, correlation) for (first, second), correlation in sorted(pairs.items())]


def _outlying_pairs(unit_rows: Floats, groups: Ints) -> dict[tuple[int, int], float]:
    """Find the pairs that stand out from all others. Return their correlations, by their two rows in rising order."""
    neighbours, likeness, typical_likeness = _nearest_neighbours(unit_rows.astype(np.float32), groups)
    centre = np.median(typical_likeness)
    spread = _SD_PER_MAD * np.median(np.abs(typical_likeness - centre))
    scores = divide(likeness - centre, spread)
    n_pairs = len(unit_rows) * (len(unit_rows) - 1) / 2
    largest_by_chance = np.sqrt(2 * np.log(n_pairs))

    # A pair must also be much closer than either of its samples is to the last of its neighbours.
    last_neighbour_scores = np.maximum(scores[:, -1:], scores[neighbours, -1])
    stands_out = (scores - last_neighbour_scores > _MARGIN_OVER_NEIGHBOURS) & (np.tanh(likeness) > _MIN_CORRELATION)
    is_pair = stands_out & (scores > largest_by_chance + _MARGIN_OVER_CHANCE)
    # Where some people were scanned twice, weaker pairs are believed too. Each pair is found from both of its ends.
    if is_pair.sum() >= 2 * _ENOUGH_PAIRS:
        nearest = neighbours[:, 0]
        is_mutual = nearest[nearest] == np.arange(len(unit_rows))
        is_pair[:, 0] |= is_mutual & (scores[:, 0] > largest_by_chance)
    pairs = {}
    for row, rank in np.argwhere(is_pair).tolist():
        other = int(neighbours[row, rank])
        pairs[min(row, other), max(row, other)] = float(np.tanh(likeness[row, rank]))
    return pairs


def _unit_residuals(X: Floats, explained: Floats) -> Floats:
    """Regress `explained` out of (samples, voxels), standardise each voxel, then centre and normalise each sample.

    The product of two rows of the result is their correlation.
    """
    covariates = np.column_stack([np.ones(len(X)), explained])
    residuals = X - covariates @ np.linalg.lstsq(covariates, X, rcond=1e-10)[0]
    spread = residuals.std(axis=0)
    exceeds_rounding = spread > 1e-7 * np.abs(X).max(axis=0)
    residuals = divide(residuals, np.where(exceeds_rounding, spread, 0))
    return _normalise_rows(residuals - residuals.mean(axis=1, keepdims=True))


def _normalise_rows(X: Floats) -> Floats:
    """Scale each row to length 1. A row that holds only rounding error becomes 0."""
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    exceeds_rounding = lengths > 1e-6 * lengths.max()
    return divide(X, np.where(exceeds_rounding, lengths, 0))


def _shared_components(unit_rows: Floats) -> Floats:
    """Find strong principal components that many samples share, as a site's do: (samples, components)."""
    n_components = min(_MAX_COMPONENTS, len(unit_rows) // _MAX_SCANS, unit_rows.shape[1] // 10)
    if not n_components or not unit_rows.any():
        return np.empty((len(unit_rows), 0))
    components, variances = _leading_components(unit_rows, n_components)
    images_involved = 1 / (components**4).sum(axis=0)
    return np.asarray(components[:, (images_involved > _MAX_SCANS) & (variances > _STRONG_COMPONENT)])


def _leading_components(X: Floats, count: int) -> tuple[Floats, Floats]:
    """Find (samples, count) left singular vectors, and their squared singular values."""
    if len(X) <= _MAX_SAMPLES_EXACTLY:
        variances, components = linalg.eigh(X @ X.T, subset_by_index=(len(X) - count, len(X) - 1))
        return components, variances
    from sklearn.utils.extmath import randomized_svd  # slow to start

    components, singular_values, _ = randomized_svd(X, count, random_state=0)
    return components, singular_values**2


def _nearest_neighbours(unit_rows: Floats, groups: Ints) -> _Neighbours:
    """Find each sample's nearest neighbours in other groups, without holding all correlations at once."""
    n_outside_largest_group = len(unit_rows) - np.bincount(groups).max()
    n_neighbours = min(_MAX_SCANS, (n_outside_largest_group + 1) // 2)
    stride = 1 + len(unit_rows) ** 2 // _TYPICAL_PAIRS
    groups = recode(groups)
    members = positions_by_code(groups)
    neighbours, closest, typical = [], [], []
    for start in range(0, len(unit_rows), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        correlations = unit_rows[rows] @ unit_rows.T
        for row, group in zip(correlations, groups[rows], strict=True):
            row[members[group]] = -np.inf
        sampled = correlations.ravel()[::stride]
        typical.append(sampled[np.isfinite(sampled)])
        columns = _columns_of_largest(correlations, n_neighbours)
        neighbours.append(columns)
        closest.append(np.take_along_axis(correlations, columns, axis=1))
    return _Neighbours(np.vstack(neighbours), _fisher_z(np.vstack(closest)), _fisher_z(np.concatenate(typical)))


def _columns_of_largest(values: Floats, count: int) -> Ints:
    """Find the columns of each row's `count` largest values, in falling order, as (rows, count)."""
    n_rows, n_columns = values.shape
    n_sets = n_columns // _COLUMNS_PER_SET
    if n_sets <= count:
        return np.argsort(-values, axis=1, kind="stable")[:, :count]
    # To avoid sorting whole rows, deal the columns into sets: set s has the columns s, s + n_sets, and so on. The
    # largest values must lie in the sets with the largest maxima, or in the few columns that are left over.
    n_dealt = n_sets * _COLUMNS_PER_SET
    maxima = values[:, :n_dealt].reshape(n_rows, _COLUMNS_PER_SET, n_sets).max(axis=1)
    best_sets = np.argpartition(-maxima, count, axis=1)[:, :count]
    in_best_sets = best_sets[:, :, None] + n_sets * np.arange(_COLUMNS_PER_SET)
    left_over = np.tile(np.arange(n_dealt, n_columns), (n_rows, 1))
    candidates = np.hstack([in_best_sets.reshape(n_rows, -1), left_over])
    best = np.argsort(-np.take_along_axis(values, candidates, axis=1), axis=1)[:, :count]
    return np.take_along_axis(candidates, best, axis=1)


def _fisher_z(correlations: Floats) -> Floats:
    return np.asarray(np.arctanh(np.clip(correlations, -0.99999, 0.99999)))
