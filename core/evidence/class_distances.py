"""How far apart each pair of classes lies in each region: the crossnobis distance (Walther et al. 2016).

The samples are divided into *parts*, which are runs or subjects, or handfuls of them. A distance is the mean product of
two parts' whitened differences between the classes, so it is 0 in noise. Its test is that of the regions: the sum of
those products over its SD, compared with flips of the parts' signs.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ..base.arrays import Floats, Ints, divide, first_positions, mean_by, one_hot, recode
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.feature_groups import FeatureGroups
from ..data.targets import Targets
from .contrasts import project_out
from .fold_pairs import MAX_FOLDS, FoldPairs
from .null_draws import sign_patterns
from .step_down import Peaks, step_down

_MAX_PARTS = 24
_STORED_VALUES, _STORED_DRAWS = 500_000, (20, 200)  # of the null, for a later group test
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
    cells = _Cells(targets)
    signs = sign_patterns(cells.n_parts, n_draws, seed).astype(np.float32)
    first, second = np.triu_indices(cells.n_parts, 1)
    flips = (signs[:, first] * signs[:, second]).T  # (pairs of parts, draws), with the observed signs first
    n_tests = len(regions.named) * len(cells.pairs)
    n_stored = np.clip(_STORED_VALUES // n_tests, *_STORED_DRAWS)

    def test_region(position: int) -> tuple[Floats, Floats, Peaks]:
        products = cells.products(X[:, regions.columns(position)])[:, first, second]
        counts = cells.is_usable[:, first, second].sum(axis=1)
        distances = np.where(counts, divide(products.sum(axis=1), counts), np.nan)
        z = divide(products, np.linalg.norm(products, axis=1, keepdims=True)).astype(np.float32) @ flips
        return distances, z[:, :n_stored].T.copy(), Peaks.of(z[:, 0], z[:, 1:], 0)

    results = []
    for result in workers.map_in_threads(test_region, regions.named.tolist()):
        results.append(result)
        progress(len(results) / len(regions.named), "Measuring distances between classes")
    by_region, stored, peaks = zip(*results, strict=True)
    distances, null = np.array(by_region), np.hstack(stored)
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
        self._parts, self._classes = np.divmod(codes, n_classes)
        self._confounds = _confound_basis(targets)

        folds = np.arange(self.n_parts) % MAX_FOLDS
        design = one_hot(self._classes)
        if not targets.is_between_groups:
            design = np.hstack([design, one_hot(self._parts)])
        self._fold_pairs = FoldPairs(folds[self._parts], design)

        is_present = np.isin(np.arange(self.n_parts * n_classes), codes).reshape(self.n_parts, n_classes)
        has_both = is_present.T[self.pairs].all(axis=1)
        # (pairs of classes, parts, parts)
        self.is_usable = has_both[:, :, None] & has_both[:, None] & (folds[:, None] != folds)
        groups_in_cell = np.bincount(self._of_sample[first_positions(recode(targets.groups * n_classes + targets.y))])
        self._share_of_variance = (1 / groups_in_cell).mean()  # that a cell has of one group's

    def products(self, X: Floats) -> Floats:
        """Multiply each part's whitened difference by each other's, as (pairs of classes, parts, parts)."""
        targets, values = self.targets, X.astype(float)
        values -= values.mean(axis=0) if targets.is_between_groups else mean_by(targets.groups, values)[targets.groups]
        means = mean_by(self._of_sample, project_out(values, self._confounds))
        means = divide(means, np.sqrt(np.square(means).mean(axis=0)))  # by SDs that know nothing of the classes

        n_classes = len(targets.classes)
        grams = np.zeros((self.n_parts * n_classes,) * 2)
        place = self._parts * n_classes + self._classes
        for pair in self._fold_pairs.whiten(means):
            grams[np.ix_(place[pair.first_rows], place[pair.second_rows])] = pair.first[0] @ pair.second[0].T
        by_class = (grams + grams.T).reshape(self.n_parts, n_classes, self.n_parts, n_classes).transpose(1, 3, 0, 2)
        a, b = self.pairs.T
        products = by_class[a, a] - by_class[a, b] - by_class[b, a] + by_class[b, b]
        return np.asarray(products * self.is_usable * self._share_of_variance / X.shape[1])


def _deal_into_parts(targets: Targets) -> Ints:
    """Give each sample its part. Between subjects, each class's people are dealt out, so that all parts have some."""
    if not targets.is_between_groups:
        return targets.groups % _MAX_PARTS
    classes = targets.y[first_positions(targets.groups)]
    turns = np.argsort(np.argsort(classes, kind="stable"))
    return np.asarray(turns % min(_MAX_PARTS, int(np.median(np.bincount(classes)))))[targets.groups]


def _confound_basis(targets: Targets) -> Floats:
    """Find orthonormal columns for the confounds, as they vary between subjects or else within groups."""
    confounds = targets.covariates[:, 1:]
    if not confounds.size:
        return confounds
    standardised = divide(confounds - confounds.mean(axis=0), confounds.std(axis=0))
    if not targets.is_between_groups:
        standardised -= mean_by(targets.groups, standardised)[targets.groups]
    return np.asarray(linalg.orth(standardised.round(8), rcond=1e-6))
