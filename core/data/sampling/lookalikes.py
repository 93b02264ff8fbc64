"""Images that are copies of each other, or of one person under two names.

Either would put a held-out sample's twin into the training set, and a model would only have to recognise it.
"""

import hashlib
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Floats, Ints, divide, recode, split_by
from ...base.limits import require_memory

COPY_CORRELATION = 0.999
MIN_FEATURES = 30  # fewer cannot tell one person from another
_MAX_VOXELS = 8192  # spread evenly; they give a correlation to about 0.01
_ROWS_AT_ONCE = 512
_TYPICAL_PAIRS = 2**21
_SET = 32  # columns
_MAX_SCANS = 8  # of one person; more images that are alike are a site or a scanner
_MAX_COMPONENTS = 20
_STRONG_COMPONENT = 4.0  # in images' worth of variance; two identical ones give 2
_MIN_SAMPLES = 8
_MIN_CORRELATION = 0.3
_LONE_CORRELATION = 0.7  # for one or two pairs alone: among real task maps, two people now and then reach 0.5
# In robust SDs of the other pairs' likeness. The largest of m normal values is about √(2 ln m).
_BEYOND_THE_LARGEST = 2.0
_BEYOND_OWN_NEIGHBOURS = 3.0
_ENOUGH_PAIRS = 3


@dataclass(frozen=True)
class Pair:
    first: int
    second: int
    correlation: float


def thinned(X: Floats) -> Floats:
    """(samples, a few thousand of the voxels), in float64."""
    return X[:, :: 1 + (X.shape[1] - 1) // _MAX_VOXELS].astype(float)


def exact_copies(X: Floats) -> list[Pair]:
    """Each sample that equals an earlier one. Samples with one value throughout do not count."""
    first: dict[bytes, int] = {}
    pairs = []
    for row, values in enumerate(X):
        original = first.setdefault(hashlib.sha256(np.ascontiguousarray(values).data).digest(), row)
        if original != row and np.ptp(values) > 0:
            pairs.append(Pair(original, row, 1.0))
    return pairs


def lookalikes(X: Floats, groups: Ints, explained: Floats) -> list[Pair]:
    """Pairs of samples in different groups that are far more alike than any others.

    Likeness is the correlation over standardised voxels, once the (samples, k) columns of `explained`, such as the
    classes, are regressed out. It is judged as Fisher's z against the median and spread of all pairs.
    """
    if len(X) < _MIN_SAMPLES or X.shape[1] < MIN_FEATURES or not np.ptp(groups):
        return []
    require_memory({"use fewer samples or a smaller mask": 40.0 * len(X) * min(X.shape[1], _MAX_VOXELS)})
    # A site hides pairs unless its component is removed. Many scans of each person make such components themselves.
    units = _unit_residuals(thinned(X), explained)
    shared = _shared_components(units)
    pairs = _outlying_pairs(units, groups)
    if shared.size:
        pairs |= _outlying_pairs(_unit_rows(units - shared @ (shared.T @ units)), groups)
    if len(pairs) < _ENOUGH_PAIRS:
        pairs = {rows: correlation for rows, correlation in pairs.items() if correlation > _LONE_CORRELATION}
    return [Pair(first, second, correlation) for (first, second), correlation in sorted(pairs.items())]


def _outlying_pairs(units: Floats, groups: Ints) -> dict[tuple[int, int], float]:
    """The correlation of each pair that stands out, by its two rows in rising order."""
    neighbours, likeness, typical = _nearest(units.astype(np.float32), groups)
    centre = np.median(typical)
    spread = 1.4826 * np.median(np.abs(typical - centre))
    scores = divide(likeness - centre, spread)
    largest = np.sqrt(2 * np.log(len(units) * (len(units) - 1) / 2))

    beyond_own = scores - np.maximum(scores[:, -1:], scores[neighbours, -1])
    stands_out = (beyond_own > _BEYOND_OWN_NEIGHBOURS) & (np.tanh(likeness) > _MIN_CORRELATION)
    found = stands_out & (scores > largest + _BEYOND_THE_LARGEST)
    if found.sum() >= 2 * _ENOUGH_PAIRS:  # where some people were scanned twice, weaker pairs are believed too
        is_mutual = neighbours[neighbours[:, 0], 0] == np.arange(len(units))
        found[:, 0] |= is_mutual & (scores[:, 0] > largest)
    pairs = {}
    for row, place in np.argwhere(found).tolist():
        other = int(neighbours[row, place])
        pairs[min(row, other), max(row, other)] = float(np.tanh(likeness[row, place]))
    return pairs


def _unit_residuals(X: Floats, explained: Floats) -> Floats:
    """(samples, voxels) standardised by voxel, then centred and of unit length by sample."""
    covariates = np.column_stack([np.ones(len(X)), explained])
    left = X - covariates @ np.linalg.lstsq(covariates, X, rcond=1e-10)[0]
    spread = left.std(axis=0)
    left = divide(left, spread * (spread > 1e-7 * np.abs(X).max(axis=0)))
    return _unit_rows(left - left.mean(axis=1, keepdims=True))


def _unit_rows(X: Floats) -> Floats:
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return divide(X, lengths * (lengths > 1e-6 * lengths.max()))


def _shared_components(units: Floats) -> Floats:
    """(samples, k) strong components of many images, as of a site. They would hide the few that are one person's."""
    from sklearn.utils.extmath import randomized_svd

    count = min(_MAX_COMPONENTS, len(units) // _MAX_SCANS, units.shape[1] // 10)
    if not count or not units.any():
        return np.empty((len(units), 0))
    components, strengths, _ = randomized_svd(units, count, random_state=0)
    images_involved = 1 / (components**4).sum(axis=0)
    return np.asarray(components[:, (images_involved > _MAX_SCANS) & (strengths**2 > _STRONG_COMPONENT)])


def _nearest(units: Floats, groups: Ints) -> tuple[Ints, Floats, Floats]:
    """Each sample's nearest others in other groups (samples, k), their Fisher z, and that of a spread of all pairs."""
    count = min(_MAX_SCANS, (len(units) - np.bincount(groups).max() + 1) // 2)
    groups = recode(groups)
    members, neighbours, likeness, typical = split_by(groups), [], [], []
    for start in range(0, len(units), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        correlations = units[rows] @ units.T
        for row, group in zip(correlations, groups[rows], strict=True):
            row[members[group]] = -np.inf
        spread = correlations.ravel()[:: 1 + len(units) ** 2 // _TYPICAL_PAIRS]
        typical.append(spread[np.isfinite(spread)])
        neighbours.append(_largest(correlations, count))
        likeness.append(np.take_along_axis(correlations, neighbours[-1], axis=1))
    return np.vstack(neighbours), _fisher(np.vstack(likeness)), _fisher(np.concatenate(typical))


def _largest(values: Floats, count: int) -> Ints:
    """(rows, count) the columns of each row's largest values, in falling order."""
    n_rows, n_columns = values.shape
    n_sets = n_columns // _SET
    if n_sets <= count:
        return np.argsort(-values, axis=1, kind="stable")[:, :count]
    # They must lie in the sets of columns with the largest maxima, or in the few columns that are left over.
    maxima = values[:, : n_sets * _SET].reshape(n_rows, _SET, n_sets).max(axis=1)
    sets = np.argpartition(-maxima, count, axis=1)[:, :count, None] + n_sets * np.arange(_SET)
    columns = np.hstack([sets.reshape(n_rows, -1), np.tile(np.arange(n_sets * _SET, n_columns), (n_rows, 1))])
    best = np.argsort(-np.take_along_axis(values, columns, axis=1), axis=1)[:, :count]
    return np.take_along_axis(columns, best, axis=1)


def _fisher(correlations: Floats) -> Floats:
    return np.asarray(np.arctanh(np.clip(correlations, -0.99999, 0.99999)))
