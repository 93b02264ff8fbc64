"""The target and the images as the region test sees them: rows that are free of group means and confounds.

Between subjects, a row is a subject. Within runs or subjects, a small group of n units gives n − 1 rows, which are
orthonormal contrasts of its units, so a pair of maps gives one row, their difference. A large group's rows are its
centred units.
"""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from ..base.arrays import Floats, Ints, divide, mean_by, members_of, sum_by
from ..fitting.features import Features
from .exchangeability import Exchangeability
from .row_groups import MAX_SMALL_GROUP, RowGroups, SameSize
from .time_courses import average_courses

_ROUNDING = 1e-20  # a sum of squares that has shrunk by this factor holds only rounding error
_RANK_TOLERANCE = 1e-7
_LEAST_COURSE = 0.025  # a smaller one is only the error of averaging over random orders
_MIN_GROUPS_TO_FLIP = 8  # fewer have so few patterns of signs that real effects would be missed
_MIN_GROUPS_TO_SWAP = 10  # which gives p down to 1/512
MIN_CLASS = 5  # subjects in the second largest class, unless the largest has no more


class Contrasts:
    """The design of a test. Targets come in (contrasts, rows, draws) stacks; k classes have k − 1 contrasts."""

    def __init__(self, exchange: Exchangeability) -> None:
        self.exchange, self.is_between = exchange, exchange.targets.between
        self._to_rows, self.groups = _rows_of(exchange)
        self._time_courses = [
            (samples, _basis(courses, _LEAST_COURSE)) for samples, courses in average_courses(exchange)
        ]

        confounds = exchange.targets.covariates[:, 1:]
        confounds = self._of_units(divide(confounds - confounds.mean(axis=0), confounds.std(axis=0)))
        constant = np.ones((len(confounds), 1 if self.is_between else 0))  # within groups, units are centred already
        unit_covariates = _basis(np.hstack([constant, confounds]))
        self.covariates: Floats = self._to_rows @ unit_covariates  # (rows, covariates), orthonormal

        coded = exchange.coded
        centred = (coded - mean_by(exchange.strata, coded)[exchange.strata]) / coded.std()
        # (units, contrasts), orthonormal, so that a small class counts as much as a large
        self.unit_target = _basis(residuals(centred, unit_covariates))
        self.target: Floats = self._to_rows @ self.unit_target  # (rows, contrasts)
        self.coded_squares = float(np.vdot(centred, centred) * coded.var())  # the target's, in its own units

    @cached_property
    def obstacle(self) -> str | None:
        """Why the test is withheld, if it is."""
        if self.exchange.obstacle:
            return self.exchange.obstacle
        subjects, covariates = self.covariates.shape
        if self.is_between and subjects < covariates + 3:
            return f"{subjects} subjects are too few for it."
        if self.is_between and self.exchange.targets.task.categorical:
            second, largest = np.sort(np.bincount(self.exchange.y))[-2:]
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
        """(groups,) how many independent rows each has."""
        sizes = self.groups.sizes
        return np.where(sizes > MAX_SMALL_GROUP, sizes - 1, sizes)

    @property
    def freedom(self) -> int:
        """The independent rows that the covariates leave."""
        return int(self.group_freedom.sum() - self.covariates.shape[1])

    @cached_property
    def target_variances(self) -> Floats:
        """(rows,) the mean square that a contrast has in each row, over all permutations."""
        if self.is_between:
            return np.full(self.groups.n_rows, 1 / self.groups.n_rows)
        squares = self.groups.sums(np.square(self.target).mean(axis=1)[None])[0]
        return np.asarray((squares / self.group_freedom)[self.groups.of_row])

    @cached_property
    def weighs_units_alike(self) -> bool:
        """Whether every permutation gives every unit the same weight, as with two equal classes and no confound."""
        exchange = self.exchange
        if exchange.targets.confounds or len(exchange.targets.classes) != 2:
            return False
        return 2 * int(exchange.y.sum()) == len(exchange.y) if self.is_between else exchange.balanced

    @property
    def swaps_classes(self) -> bool:
        """Whether permutations only swap whole classes within groups, which turns the sign of a group's contrast map.

        With two equal classes in many groups there are enough of those, and they cost far less.
        """
        return self.weighs_units_alike and not self.is_between and self.exchange.contributing >= _MIN_GROUPS_TO_SWAP

    @property
    def to_decorrelate(self) -> list[SameSize]:
        """The groups whose rows are whitened among themselves: small ones, where unequal noise can harm."""
        if self.weighs_units_alike:
            return []
        return [same for same in self.groups.by_size if same.n_rows > 1 and not same.is_large]

    @property
    def flips_signs(self) -> bool:
        """Whether sign flips are needed beside permutations, and there are enough groups for them."""
        n_groups = self.groups.n_rows if self.is_between else self.exchange.contributing
        return not self.weighs_units_alike and n_groups >= _MIN_GROUPS_TO_FLIP

    def images(self, features: Features) -> Floats:
        """(features, rows) as float32. A table's columns, which share no units, are scaled to one length."""
        images = np.empty((features.n_features, self.groups.n_rows), np.float32)
        is_tabular = features.regions.is_tabular
        for columns, block in features.blocks():
            rows = residuals(self._to_rows @ self._of_units(block), self.covariates)
            squares = np.einsum("ij,ij->j", rows, rows)
            varies = squares > _ROUNDING * np.einsum("ij,ij->j", block, block)
            images[columns] = (rows * divide(varies, np.where(is_tabular[columns], np.sqrt(squares), 1))).T
        return images

    def permuted(self, orders: Ints) -> Floats:
        """A stack of targets as float32, from (draws, units) permutations. Each is freed of the covariates again."""
        stack = self.unit_target.T.astype(np.float32).take(orders, axis=1).mT
        if not self.is_between:
            to_rows = self._to_rows.astype(np.float32)
            stack = np.array([to_rows @ contrast for contrast in stack])
        return residuals(stack, self.covariates.astype(np.float32)) if self.exchange.targets.confounds else stack

    def flipped(self, signs: Ints) -> Floats:
        """The same from (draws, groups) signs."""
        stack = self.target.T.astype(np.float32)[:, :, None] * signs.T[self.groups.of_row]
        return residuals(stack, self.covariates.astype(np.float32))

    def _of_units(self, values: Floats) -> Floats:
        """(units, k) from (samples, k): each subject's mean, or each unit's sum after centring within its group."""
        unit, strata = self.exchange.unit, self.exchange.strata
        if not values.shape[1]:
            return np.empty((len(strata), 0))
        if self.is_between:
            return mean_by(unit, values)
        if self._time_courses:
            values = values.copy()
            for samples, basis in self._time_courses:
                values[samples] = residuals(values[samples], basis)
        sums, sizes = sum_by(unit, values), np.bincount(unit)
        group_means = sum_by(strata, sums) / np.bincount(strata, sizes)[:, None]
        return sums - sizes[:, None] * group_means[strata]


def residuals(values: Floats, basis: Floats) -> Floats:
    """(…, rows, k) values less their projection on the orthonormal columns of `basis`."""
    return np.asarray(values - basis @ (basis.mT @ values)) if basis.size else values


def _basis(columns: Floats, least: float = _RANK_TOLERANCE) -> Floats:
    """Orthonormal columns that span the given ones, but for directions whose RMS is under `least`."""
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, lengths > least * np.sqrt(len(columns))]


def _rows_of(exchange: Exchangeability) -> tuple[sparse.csr_array, RowGroups]:
    """The (rows, units) matrix that makes rows of centred units, and the rows' groups."""
    n_units = len(exchange.y)
    if exchange.targets.between:
        return sparse.eye_array(n_units, format="csr"), RowGroups(np.ones(n_units, int))
    rows, units, weights = [], [], []
    sizes: list[int] = []
    for members in members_of(exchange.strata):
        n_groups, size = members.shape
        one_group = sparse.coo_array(linalg.helmert(size) if size <= MAX_SMALL_GROUP else sparse.eye_array(size))
        n_rows = one_group.shape[0]
        rows.append((sum(sizes) + n_rows * np.arange(n_groups)[:, None] + one_group.row).ravel())
        units.append(members[:, one_group.col].ravel())
        weights.append(np.tile(one_group.data, n_groups))
        if n_rows:  # a group of one unit has no contrast
            sizes += [n_rows] * n_groups
    places = np.concatenate(rows), np.concatenate(units)
    matrix = sparse.csr_array((np.concatenate(weights), places), shape=(sum(sizes), n_units))
    return matrix, RowGroups(np.array(sizes, int))
