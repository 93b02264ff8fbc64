"""How far apart each pair of classes lies in each region: the crossnobis distance (Walther et al. 2016).

The samples are divided into *parts*, which are runs or subjects, or handfuls of them. A distance is the mean product of
two parts' whitened differences between the classes, so it is 0 in noise. Its test is the region test of those
differences: whitened by themselves alone, so that flipping their signs is exact, and corrected over regions and pairs.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Ints, divide, first_positions, mean_by, one_hot, recode, sum_by
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.feature_groups import FeatureGroups
from ..data.targets import Targets
from .fold_pairs import MAX_FOLDS, FoldPairs, compress
from .null_draws import sign_patterns
from .step_down import Peaks, step_down
from .whitening import MIN_FEATURES_TO_SCALE

_MAX_PARTS = 24
_STORED_VALUES, _STORED_DRAWS = 500_000, (20, 200)  # of the null, for a later group test
_LEAST_BATCHES, _TESTS_AT_ONCE, _DRAWS_AT_ONCE = 16, 4096, 1000
_TIE = 1e-4


@dataclass(frozen=True)
class ClassDistances:
    """The arrays are (named regions, pairs), with the pairs in the order of `itertools.combinations`."""

    distances: (
        Floats  # for each feature, in variances of one run's or subject's noise; NaN if too few have both classes
    )
    p: Floats  # family-wise over regions and pairs
    smallest_p: float
    null: Floats  # (draws, named regions × pairs) the observed z, and then that of some draws
    n_parts: int


def class_distances(
    X: Floats,
    targets: Targets,
    regions: FeatureGroups,
    n_draws: int,
    seed: int,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> ClassDistances:
    """Compute and test the distances of (samples, features) in every named region."""
    rows = _usable_samples(targets)
    cells = _Cells(targets.take(rows))
    signs = sign_patterns(cells.n_parts, n_draws, seed).astype(np.float32)
    first, second = np.triu_indices(cells.n_parts, 1)
    flips = (signs[:, first] * signs[:, second]).T  # (pairs of parts, draws), with the observed signs first
    n_tests = len(regions.named) * len(cells.pairs)
    n_stored = np.clip(_STORED_VALUES // n_tests, *_STORED_DRAWS)

    def measure(position: int) -> tuple[Floats, Floats]:
        distances, kernels = cells.measure(X[rows, regions.columns(position)])
        products = kernels[:, first, second]
        return distances, divide(products, np.linalg.norm(products, axis=1, keepdims=True)).astype(np.float32)

    def test(positions: Ints) -> tuple[Floats, Floats, Peaks]:
        """Test several regions together, since each piece of the draws costs some peaks of its own."""
        distances, by_region = zip(*map(measure, positions.tolist()), strict=True)
        products = np.vstack(by_region)
        stored = products @ flips[:, :n_stored]
        peaks = [
            Peaks.of(stored[:, 0], products @ flips[:, 1 + start : 1 + start + _DRAWS_AT_ONCE], start)
            for start in range(0, max(1, len(signs) - 1), _DRAWS_AT_ONCE)
        ]
        return np.array(distances), stored.T, Peaks.join(peaks)

    n_batches = min(len(regions.named), max(_LEAST_BATCHES, n_tests // _TESTS_AT_ONCE))
    results = []
    for result in workers.map_in_threads(test, np.array_split(regions.named, n_batches)):
        results.append(result)
        progress(len(results) / n_batches, "Measuring distances between classes")
    by_batch, stored, peaks = zip(*results, strict=True)
    distances, null = np.vstack(by_batch), np.hstack(stored)
    corrected = step_down(null[0], peaks, len(signs) - 1, null[0] - _TIE)
    p = np.where(np.isnan(distances), np.nan, corrected.p.reshape(distances.shape))
    return ClassDistances(distances, p, corrected.smallest_p, null, cells.n_parts)


class _Cells:
    """The samples of one class in one part, for every class and part."""

    def __init__(self, targets: Targets) -> None:
        n_classes, parts = len(targets.classes), _deal_into_parts(targets)
        self.n_parts, self.targets = int(parts.max()) + 1, targets
        self.pairs = np.array(list(itertools.combinations(range(n_classes), 2)))
        codes, self._of_sample = np.unique(parts * n_classes + targets.y, return_inverse=True)
        part_of_cell, class_of_cell = np.divmod(codes, n_classes)
        cell_at = np.full((n_classes, self.n_parts), -1)
        cell_at[class_of_cell, part_of_cell] = np.arange(len(codes))
        self._first, self._second = cell_at[self.pairs.T]  # each (pairs, parts)
        self._has_both = (self._first >= 0) & (self._second >= 0)

        self._folds, design = np.arange(self.n_parts) % MAX_FOLDS, one_hot(class_of_cell)
        if not targets.is_between_groups:
            design = np.hstack([design, one_hot(part_of_cell)])
        self._fold_pairs = FoldPairs(self._folds[part_of_cell], design)
        groups_in_cell = np.bincount(self._of_sample[first_positions(recode(targets.groups * n_classes + targets.y))])
        self._share_of_variance = (1 / groups_in_cell).mean()  # that a cell has of one group's

        # A pair's confounds are fitted to its own samples, without their classes. With the other classes' samples,
        # their signal would pass into the slopes; with its own classes, the slopes' error would be in every part alike.
        confounds = self._centred(targets.covariates[:, 1:])
        terms = np.column_stack([np.ones(len(confounds)), divide(confounds, confounds.std(axis=0)).round(8)])
        self._terms_by_class = [(rows, terms[rows]) for rows in targets.coded.T.astype(bool) if confounds.size]
        squares = np.array([of_class.T @ of_class for _, of_class in self._terms_by_class])
        if confounds.size:
            inverses = np.linalg.pinv(squares[self.pairs].sum(axis=1), rcond=1e-8, hermitian=True)
            self._to_confounds_part = self._differences(mean_by(self._of_sample, terms)) @ inverses

    def measure(self, X: Floats) -> tuple[Floats, Floats]:
        """Compute one region's (pairs,) distances, and the (pairs, parts, parts) kernels of their test."""
        values = self._centred(X.astype(float))
        means = mean_by(self._of_sample, values)
        sums = [terms.T @ values[rows] for rows, terms in self._terms_by_class]
        sds = np.sqrt(np.square(means).mean(axis=0))  # which know nothing of the classes
        means, compressed_sums = np.split(compress(divide(np.vstack([means, *sums]), sds)), [len(means)])

        differences = self._differences(means)
        if sums:
            by_class = compressed_sums.reshape(len(sums), -1, means.shape[1])
            differences -= self._to_confounds_part @ by_class[self.pairs].sum(axis=1)
        return self._distances(differences, means, X.shape[1]), _whitened_kernels(differences, X.shape[1])

    def _distances(self, differences: Floats, means: Floats, n_features: int) -> Floats:
        totals, counts = np.zeros((2, len(self.pairs)))
        for *two_folds, root in self._fold_pairs.roots(means, n_features):
            first, second = (self._folds == fold for fold in two_folds)
            totals += np.vecdot(differences[:, first].sum(axis=1) @ root, differences[:, second].sum(axis=1) @ root)
            counts += self._has_both[:, first].sum(axis=1) * self._has_both[:, second].sum(axis=1)
        return np.where(counts, divide(totals, counts) * self._share_of_variance / n_features, np.nan)

    def _differences(self, by_cell: Floats) -> Floats:
        """Take each pair's second class from its first, as (pairs, parts, columns); 0 where a part lacks either."""
        return np.asarray((by_cell[self._first] - by_cell[self._second]) * self._has_both[:, :, None])

    def _centred(self, values: Floats) -> Floats:
        groups = self.targets.groups
        if self.targets.is_between_groups or not values.size:
            return np.asarray(values - values.mean(axis=0))
        return np.asarray(values - mean_by(groups, values)[groups])


def _whitened_kernels(differences: Floats, n_features: int) -> Floats:
    """Compute the region test's H = K (K + λI)⁻¹ for each pair's (parts, dimensions) differences."""
    if n_features >= MIN_FEATURES_TO_SCALE:
        differences = divide(differences, np.linalg.norm(differences, axis=2, keepdims=True))
    kernels, n_parts = differences @ differences.mT, differences.shape[1]
    ridges = np.trace(kernels, axis1=1, axis2=2) / min(n_parts, n_features) + 1e-10
    return np.asarray(np.linalg.solve(kernels + ridges[:, None, None] * np.eye(n_parts), kernels))


def _usable_samples(targets: Targets) -> Ints:
    """Choose the samples. Only groups that hold every class can be merged into parts, so few others are used."""
    if targets.is_between_groups or targets.n_groups <= _MAX_PARTS:
        return np.arange(len(targets.y))
    has_class = sum_by(targets.groups, targets.coded) > 0
    is_complete = np.asarray(has_class.all(axis=1))
    if is_complete.sum() >= _MAX_PARTS:
        return np.flatnonzero(is_complete[targets.groups])
    # Each class's groups in turn, so that every class is among them; and within a turn, the fullest groups first.
    turns = np.where(has_class, has_class.cumsum(axis=0), np.inf).min(axis=1)
    chosen = np.lexsort((-has_class.sum(axis=1), turns, ~is_complete))[:_MAX_PARTS]
    return np.flatnonzero(np.isin(targets.groups, chosen))


def _deal_into_parts(targets: Targets) -> Ints:
    """Give each sample its part. Between subjects, each class's people are dealt out, so that all parts have some."""
    if not targets.is_between_groups:
        return targets.groups % _MAX_PARTS
    classes = targets.y[first_positions(targets.groups)]
    turns = np.argsort(np.argsort(classes, kind="stable"))
    return np.asarray(turns % min(_MAX_PARTS, int(np.median(np.bincount(classes)))))[targets.groups]
