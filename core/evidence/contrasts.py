"""The target and the images as the region test sees them: rows that are free of group means and confounds.

Between subjects, a row is a subject. Within runs or subjects, a small group of n units gives n − 1 rows, which are
orthonormal contrasts of its units, so a pair of maps gives one row, their difference. A large group's rows are its
centred units.
"""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from ..base.arrays import ONLY_ROUNDING, Floats, Ints, divide, mean_by, positions_by_group_size, sum_by
from ..fitting.features import Features
from .exchangeability import Exchangeability
from .row_groups import MAX_SMALL_GROUP, EqualGroups, RowGroups
from .time_courses import average_courses

_RANK_TOLERANCE = 1e-7
_MIN_COURSE_RMS = 0.025  # a smaller one is only the error of averaging over random orders
_MIN_GROUPS_TO_FLIP = 8  # fewer have so few patterns of signs that real effects would be missed
_MIN_GROUPS_TO_SWAP = 10  # which gives p down to 1/512
MIN_CLASS = 5  # subjects in the second largest class, unless the largest has no more


class Contrasts:
    """The design of a test: its rows, their groups, its covariates and its target.

    Targets are drawn as (contrasts, rows, draws) arrays, where k classes have k − 1 contrasts.
    """

    def __init__(self, exchangeability: Exchangeability) -> None:
        self.exchangeability, self.is_between = exchangeability, exchangeability.targets.is_between_groups
        self._to_rows, self.groups = _row_matrix(exchangeability)
        self._time_courses = [
            (samples, _orthonormal_basis(courses, _MIN_COURSE_RMS))
            for samples, courses in average_courses(exchangeability)
        ]

        confounds = exchangeability.targets.covariates[:, 1:]
        standardised = divide(confounds - confounds.mean(axis=0), confounds.std(axis=0))
        confounds = self._reduce_to_units(standardised)
        constant = np.ones((len(confounds), 1 if self.is_between else 0))  # within groups, units are centred already
        unit_covariates = _orthonormal_basis(np.hstack([constant, confounds]))
        self.covariates: Floats = self._to_rows @ unit_covariates  # (rows, covariates), orthonormal

        coded = exchangeability.coded
        centred = (coded - mean_by(exchangeability.strata, coded)[exchangeability.strata]) / coded.std()
        # (units, contrasts), orthonormal, so that a small class counts as much as a large
        self.unit_target = _orthonormal_basis(project_out(centred, unit_covariates))
        self.target: Floats = self._to_rows @ self.unit_target  # (rows, contrasts)
        self.coded_squares = float(np.vdot(centred, centred) * coded.var())  # its sum of squares, in its own units

    @cached_property
    def obstacle(self) -> str | None:
        """Why the test is withheld, if it is."""
        if self.exchangeability.obstacle:
            return self.exchangeability.obstacle
        n_subjects, n_covariates = self.covariates.shape
        if self.is_between and n_subjects < n_covariates + 3:
            return f"{n_subjects} subjects are too few for it."
        if self.is_between and self.exchangeability.targets.task.categorical:
            second, largest = np.sort(np.bincount(self.exchangeability.y))[-2:]
            if second < MIN_CLASS and largest > second:
                return (
                    f"With {second} against {largest} subjects, a difference between the classes cannot be told "
                    f"from more noise in the smaller one. It needs at least {MIN_CLASS} subjects."
                )
        if not self.target.size:
            return "The confounds explain the target completely, so nothing of it is left to test."
        if self.freedom <= self.target.shape[1]:
            return "The confounds leave too few samples for it."
        return None

    @cached_property
    def group_freedom(self) -> Ints:
        """The number of independent rows in each group."""
        sizes = self.groups.sizes
        return np.where(sizes > MAX_SMALL_GROUP, sizes - 1, sizes)

    @property
    def freedom(self) -> int:
        """The number of independent rows that the covariates leave: the degrees of freedom."""
        return int(self.group_freedom.sum() - self.covariates.shape[1])

    @cached_property
    def target_variances(self) -> Floats:
        """The mean square that a contrast has in each row, over all permutations."""
        if self.is_between:
            return np.full(self.groups.n_rows, 1 / self.groups.n_rows)
        squares = self.groups.sums(np.square(self.target).mean(axis=1)[None])[0]
        return np.asarray((squares / self.group_freedom)[self.groups.of_row])

    @cached_property
    def weighs_units_alike(self) -> bool:
        """Whether every permutation gives every unit the same weight, as with two equal classes and no confound."""
        exchangeability = self.exchangeability
        if exchangeability.targets.confounds or len(exchangeability.targets.classes) != 2:
            return False
        if not self.is_between:
            return exchangeability.is_balanced
        return 2 * int(exchangeability.y.sum()) == len(exchangeability.y)

    @property
    def swaps_classes(self) -> bool:
        """Whether permutations only swap whole classes within groups, which turns the sign of a group's contrast map.

        With two equal classes in many groups there are enough of those, and they cost far less.
        """
        if self.is_between or not self.weighs_units_alike:
            return False
        return self.exchangeability.n_contributing >= _MIN_GROUPS_TO_SWAP

    @property
    def groups_to_decorrelate(self) -> list[EqualGroups]:
        """The groups whose rows are whitened among themselves: small ones, where unequal noise can harm."""
        if self.weighs_units_alike:
            return []
        return [groups for groups in self.groups.by_size if groups.n_rows > 1 and not groups.is_large]

    @property
    def flips_signs(self) -> bool:
        """Whether sign flips are needed beside permutations, and there are enough groups for them."""
        n_groups = self.groups.n_rows if self.is_between else self.exchangeability.n_contributing
        return not self.weighs_units_alike and n_groups >= _MIN_GROUPS_TO_FLIP

    def images(self, features: Features) -> Floats:
        """Turn the samples into (features, rows), as float32. A table's columns share no units, so get one length."""
        images = np.empty((features.n_features, self.groups.n_rows), np.float32)
        is_tabular = features.regions.is_tabular
        for columns, block in features.blocks():
            rows = project_out(self._to_rows @ self._reduce_to_units(block), self.covariates)
            squares = np.einsum("ij,ij->j", rows, rows)
            varies = squares > ONLY_ROUNDING * np.einsum("ij,ij->j", block, block)
            lengths = np.where(is_tabular[columns], np.sqrt(squares), 1)
            scales = divide(np.ones(1), np.where(varies, lengths, 0))
            images[columns] = (rows * scales).T
        return images

    def permuted_targets(self, orders: Ints) -> Floats:
        """Make float32 targets from (draws, units) permutations. Each is freed of the covariates again."""
        targets = self.unit_target.T.astype(np.float32).take(orders, axis=1).mT
        if not self.is_between:
            to_rows = self._to_rows.astype(np.float32)
            targets = np.array([to_rows @ contrast for contrast in targets])
        if not self.exchangeability.targets.confounds:
            return targets
        return project_out(targets, self.covariates.astype(np.float32))

    def flipped_targets(self, signs: Ints) -> Floats:
        """Make float32 targets from (draws, groups) signs. Each is freed of the covariates again."""
        targets = self.target.T.astype(np.float32)[:, :, None] * signs.T[self.groups.of_row]
        return project_out(targets, self.covariates.astype(np.float32))

    def _reduce_to_units(self, values: Floats) -> Floats:
        """Turn (samples, k) into (units, k): each subject's mean, or each unit's sum after centring in its group."""
        unit, strata = self.exchangeability.unit, self.exchangeability.strata
        if not values.shape[1]:
            return np.empty((len(strata), 0))
        if self.is_between:
            return mean_by(unit, values)
        if self._time_courses:
            values = values.copy()
            for samples, basis in self._time_courses:
                values[samples] = project_out(values[samples], basis)
        sums, sizes = sum_by(unit, values), np.bincount(unit)
        group_means = sum_by(strata, sums) / np.bincount(strata, sizes)[:, None]
        return sums - sizes[:, None] * group_means[strata]


def project_out(values: Floats, basis: Floats) -> Floats:
    """Subtract from (…, rows, k) values their projection on the orthonormal columns of `basis`."""
    return np.asarray(values - basis @ (basis.mT @ values)) if basis.size else values


def _orthonormal_basis(columns: Floats, min_rms: float = _RANK_TOLERANCE) -> Floats:
    """Find orthonormal columns that span the given ones, but for directions whose RMS is under `min_rms`."""
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, lengths > min_rms * np.sqrt(len(columns))]


def _row_matrix(exchangeability: Exchangeability) -> tuple[sparse.csr_array, RowGroups]:
    """Build the (rows, units) matrix that makes rows of centred units, and return it with the rows' groups."""
    n_units = len(exchangeability.y)
    if exchangeability.targets.is_between_groups:
        return sparse.eye_array(n_units, format="csr"), RowGroups(np.ones(n_units, int))
    rows, units, weights = [], [], []
    sizes: list[int] = []
    for members in positions_by_group_size(exchangeability.strata):
        n_groups, size = members.shape
        group_matrix = sparse.coo_array(linalg.helmert(size) if size <= MAX_SMALL_GROUP else sparse.eye_array(size))
        n_rows = group_matrix.shape[0]
        first_rows = sum(sizes) + n_rows * np.arange(n_groups)
        rows.append((first_rows[:, None] + group_matrix.row).ravel())
        units.append(members[:, group_matrix.col].ravel())
        weights.append(np.tile(group_matrix.data, n_groups))
        if n_rows:  # a group of one unit has no contrast
            sizes += [n_rows] * n_groups
    coordinates = np.concatenate(rows), np.concatenate(units)
    matrix = sparse.csr_array((np.concatenate(weights), coordinates), shape=(sum(sizes), n_units))
    return matrix, RowGroups(np.array(sizes, int))
