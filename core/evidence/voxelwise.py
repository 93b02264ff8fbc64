"""The ordinary max-t test (Nichols and Holmes 2002), for single connections and for the bench.

Each feature gets a t, or an F for more than two classes, and is compared with the largest over all features in each
permutation.
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, divide
from ..fitting.features import Features
from .agreement_test import FeatureSets
from .contrasts import Contrasts
from .null_draws import Batch, Draws, draws_of_rows
from .region_test import region_members

_TIE = 1e-5


@dataclass(frozen=True)
class VoxelwiseTest:
    """The max-t test's result for each feature, or for each named region's best."""

    t: Floats  # |t|, or the root of F
    p: Floats  # family-wise


def voxelwise_test(features: Features, contrasts: Contrasts, draws: Draws) -> VoxelwiseTest:
    """Test every labelled feature by permutations alone, as is usual, and report each region's best."""
    sets = FeatureSets(contrasts.images(features), region_members(features.regions))
    return max_t_of_shares(best_shares(sets, draws), contrasts)


def best_shares(sets: FeatureSets, draws: Draws) -> Floats:
    """Find the largest share explained in any of each set's features, as (1 + draws, sets) with the observed first."""
    targets = np.concatenate([draws.observed, *(batch.targets() for batch in draws.batches)], axis=2)
    targets, images = _unit_targets(targets), _unit_images(sets.images)
    members = np.split(sets.members.indices, sets.members.indptr[1:-1])
    return np.column_stack([_explained_shares(images[rows], targets).max(axis=0) for rows in members])


def max_t_of_shares(shares: Floats, contrasts: Contrasts) -> VoxelwiseTest:
    """Test the sets whose `best_shares` these are."""
    return VoxelwiseTest(_as_t(shares[0], contrasts), _p_values(shares[0], shares[1:].max(axis=1)))


def feature_test(features: Features, contrasts: Contrasts, count: int, seed: int) -> VoxelwiseTest:
    """Test every labelled feature against the kinds of draw that the region test uses, and report the larger p."""
    kinds, images = draws_of_rows(contrasts, count, seed), _unit_images(contrasts.images(features))
    images[features.regions.column_labels == 0] = 0

    def largest_shares(batch: Batch) -> Floats:
        return np.asarray(_explained_shares(images, _unit_targets(batch.targets())).max(axis=0))

    observed, p = _explained_shares(images, _unit_targets(kinds[0].observed))[:, 0], np.zeros(len(images))
    for draws in kinds:
        maxima = np.concatenate([np.empty(0), *features.workers.map_in_threads(largest_shares, draws.batches)])
        p = np.maximum(p, _p_values(observed, maxima))
    return VoxelwiseTest(_as_t(observed, contrasts), p)


def _unit_images(images: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", images, images, dtype=float))
    return np.asarray(np.multiply(images, divide(np.ones(1), lengths)[:, None], out=np.empty_like(images)))


def _unit_targets(targets: Floats) -> Floats:
    return np.asarray(targets / np.maximum(np.linalg.norm(targets, axis=1, keepdims=True), _TIE))


def _explained_shares(images: Floats, targets: Floats) -> Floats:
    """Compute the (features, draws) share of variance that each target explains, which rises with t."""
    shares: Floats = images @ targets[0]
    np.square(shares, out=shares)
    for contrast in targets[1:]:
        shares += np.square(images @ contrast)
    return shares


def _p_values(observed: Floats, maxima: Floats) -> Floats:
    n_reached = len(maxima) - np.searchsorted(np.sort(maxima), observed * (1 - _TIE))
    return np.asarray((1 + n_reached) / (1 + len(maxima)))


def _as_t(shares: Floats, contrasts: Contrasts) -> Floats:
    n_contrasts = contrasts.target.shape[1]
    f = shares / np.maximum(1 - shares, _TIE) * (contrasts.freedom - n_contrasts) / n_contrasts
    return np.asarray(np.sqrt(f, dtype=float))
