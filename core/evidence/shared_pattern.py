"""Whether two contrasts share a pattern: does one person's map of the first agree with other people's of the second?

The agreement is the mean whitened product of such maps. It varies for two reasons, and is compared with both. Other
people would give other maps, which the jackknife measures. And two real patterns that have nothing to do with each
other still lie at some angle by chance, the less so the more dimensions the region has.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..base.arrays import Floats, Ints, divide, recode
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.feature_groups import FeatureGroups
from ..fitting.sides import Side, smaller_side
from . import LEVEL
from .contrast_maps import N_COVARIATE_FITS, ContrastMaps
from .fold_pairs import MAX_FOLDS, FoldPairs, compress
from .whitening import MIN_FEATURES_TO_SCALE

_LEAST_SIZE = 5  # noise SDs: a contrast that agrees less with itself has no pattern to be similar to
_ANGLES = np.pi * (np.arange(360) + 0.5) / 360


class Agreement(NamedTuple):
    """One region's row of the table of agreements."""

    across: float  # between the contrasts
    first: float  # of the first contrast with itself
    second: float
    variance: float  # of `across`, over other people
    freedom: float  # of that variance
    noise_variance: float  # of `across`, if neither contrast had a pattern
    dimensions: float  # the effective number that the whitened noise has; 0 for one feature, which has only its sign


class _Rows:
    """Both contrasts' units, one below the other, dealt into folds by person.

    Fitting covariates puts each person's noise into the others' maps, where it would agree with their own. So with
    covariates each fold has a fit of its own, and there are only as many as two maps and their whitening need.
    """

    def __init__(self, first: ContrastMaps, second: ContrastMaps, persons: Ints) -> None:
        self.persons, contrasts = persons, (first, second)
        sides = np.repeat([0, 1], [len(first), len(second)])
        self.is_member = sides[:, None] == [0, 1]  # (rows, contrasts)
        has_covariates = bool(first.n_covariates or second.n_covariates)
        n_folds = N_COVARIATE_FITS if has_covariates else min(MAX_FOLDS, len(first), len(second))
        targets = np.full((2, persons.max() + 1), np.inf)
        targets[sides, persons] = np.concatenate([first.target, second.target])
        folds = np.argsort(np.lexsort(targets))[persons] % n_folds

        self._parts, self.weights = [], np.zeros(self.is_member.shape)  # a row's weight is in its contrast's column
        fits = folds * has_covariates
        for side, fit in itertools.product((0, 1), np.unique(fits)):
            rows = np.flatnonzero((sides == side) & (fits == fit))
            self._parts.append((rows, contrasts[side].take(rows - side * len(first))))
            self.weights[rows, side] = self._parts[-1][1].weights
        self.pairs = FoldPairs(folds, self.weights)
        # The covariates' fit hides this much of the noise from the jackknife.
        self.inflation = np.prod([len(each) / each.n_free for each in contrasts])

    def images(self, columns: slice, is_tabular: bool) -> Floats:
        """Gather one region's (rows, values), free of the covariates."""
        order = np.argsort(np.concatenate([rows for rows, _ in self._parts]))
        images = np.vstack([part.without_covariates(columns) for _, part in self._parts])[order]
        return np.vstack([_of_one_size(images[is_member], is_tabular) for is_member in self.is_member.T])


def agreements(
    first: ContrastMaps,
    second: ContrastMaps,
    persons: Ints,
    regions: FeatureGroups,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """Compute an `Agreement` for each named region, indexed by its position.

    `persons` numbers the units of the first contrast and then those of the second, alike where they are the same.
    """
    rows = _Rows(first, second, recode(persons))

    def agreement_in(position: int) -> Agreement:
        return _agreement(rows.images(regions.columns(position), regions.tabular_groups[position]), rows)

    found = []
    for agreement in workers.map_in_threads(agreement_in, regions.named.tolist()):
        found.append(agreement)
        progress(len(found) / len(regions.named), "Testing for shared patterns")
    return pd.DataFrame(found, regions.named)


def pool_subjects(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Average the tables of subjects who were each compared alone, by their index."""
    by_region = pd.concat(tables).groupby(level=tables[0].index.names)
    pooled, counts = by_region.mean(), by_region.size()
    pooled[["variance", "noise_variance"]] = pooled[["variance", "noise_variance"]].div(counts, axis=0)
    return pooled.assign(freedom=by_region["freedom"].sum())


def shared_pattern_test(table: pd.DataFrame) -> pd.DataFrame:
    """Give each row of a table of agreements its `similarity`, and family-wise p that it is positive and negative."""
    across, first, second, variance, freedom, noise_variance, dimensions = table[list(Agreement._fields)].to_numpy().T
    largest = np.sqrt(first.clip(min=0) * second.clip(min=0))  # the agreement of patterns that are the same
    reach = np.where(dimensions > 0, largest, 0)
    # The jackknife counts twice what the product of two noises adds.
    sds = np.sqrt(np.maximum(variance - noise_variance, noise_variance))
    by_chance, shares = reach[:, None] * np.cos(_ANGLES), _shares_of_angles(dimensions)

    def p_of(observed: Floats) -> Floats:
        """Compute how often the agreement at a chance angle, with its error, reaches the observed one."""
        t = divide(by_chance - observed[:, None], sds[:, None])
        return _holm(np.vecdot(shares, special.stdtr(freedom[:, None], t)))

    p_shared, p_opposite = p_of(across), p_of(-across)
    has_patterns = np.minimum(first, second) > _LEAST_SIZE * np.sqrt(noise_variance)
    similarity = divide(across, largest).clip(-1, 1)
    is_defined = (largest > 0) & (has_patterns | (np.minimum(p_shared, p_opposite) <= LEVEL))
    columns = {"p_shared": p_shared, "similarity": np.where(is_defined, similarity, np.nan), "p_opposite": p_opposite}
    return pd.DataFrame(columns, table.index)


def _shares_of_angles(dimensions: Floats) -> Floats:
    """Compute how often two random directions lie at each of `_ANGLES`, as (regions, angles)."""
    densities = np.sin(_ANGLES) ** (dimensions.clip(min=2)[:, None] - 2)
    return np.asarray(densities / densities.sum(axis=1, keepdims=True))


def _of_one_size(images: Floats, is_tabular: bool) -> Floats:
    """Scale (units, features) so that neither a noisy unit nor a table's units of measure decide."""
    if is_tabular:
        images = divide(images, np.linalg.norm(images, axis=0))
    if images.shape[1] >= MIN_FEATURES_TO_SCALE:
        images = divide(images, np.linalg.norm(images, axis=1, keepdims=True))
    return divide(images, np.sqrt(np.square(images).mean()))


def _agreement(images: Floats, design: _Rows) -> Agreement:
    """Compute it from one region's (rows, features) images."""
    weights, is_member, pairs = design.weights, design.is_member, design.pairs
    # Each row's summed products with the rows of either contrast in other folds, and what those sums would be if every
    # pair agreed by 1.
    products, totals = np.zeros((2, *weights.shape))
    row_weights = weights.sum(axis=1)
    noise_squares, n_squares, noise_products, n_products = np.zeros(2), np.zeros(2), 0.0, 0
    compressed = compress(images)
    with_residuals = np.array([compressed, pairs.residuals(compressed)])
    for *two_folds, root in pairs.roots(compressed, images.shape[1]):
        rows_of_folds = [np.flatnonzero(pairs.folds == fold) for fold in two_folds]
        whitened = [(rows, with_residuals[:, rows] @ root) for rows in rows_of_folds]
        for (rows, values), (other_rows, others) in itertools.permutations(whitened):
            products[rows] += row_weights[rows, None] * (values[0] @ (others[0].T @ weights[other_rows]))
            totals[rows] += np.outer(row_weights[rows] ** 2, np.square(weights[other_rows]).sum(axis=0))
            noise_squares += np.square(values[1]).sum(axis=1) @ is_member[rows]
            n_squares += is_member[rows].sum(axis=0)
            noise, other_noise = values[1, is_member[rows, 0]], others[1, is_member[other_rows, 1]]
            noise_products += _squared_products(noise, other_noise)
            n_products += len(noise) * len(other_noise)

    total_weights = is_member.T @ totals
    (first, across), (_, second) = divide(is_member.T @ products, total_weights)
    of_other_contrast = is_member[:, ::-1]
    influences = np.bincount(design.persons, ((products - across * totals) * of_other_contrast).sum(axis=1))
    n_units = int(is_member.sum(axis=0).min())
    mean_product = noise_products / n_products
    mean_squares = noise_squares / n_squares
    return Agreement(
        across,
        first,
        second,
        variance=design.inflation * np.square(influences / total_weights[0, 1]).sum() * n_units / (n_units - 2),
        freedom=n_units - 1,
        noise_variance=design.inflation * mean_product / total_weights[0, 1],
        dimensions=mean_squares.prod() / (mean_product or np.inf) if images.shape[1] > 1 else 0,
    )


def _squared_products(first: Floats, second: Floats) -> float:
    """Sum the squared dot products of every row of `first` with every row of `second`."""
    if smaller_side(len(first), first.shape[1]) is Side.SAMPLES:
        return float(np.square(first @ second.T).sum())
    return float(np.vdot(first.T @ first, second.T @ second))


def _holm(p: Floats) -> Floats:
    """Correct p-values for their number, step by step from the smallest (Holm 1979)."""
    order, corrected = np.argsort(p), np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected
