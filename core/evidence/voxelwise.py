"""The ordinary max-t test (Nichols and Holmes 2002), for single connections and for the bench.

Each feature gets a t, or an F for more than two classes, and is compared with the largest over all features in each
permutation.
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, divide
from ..fitting.features import Features
from .contrasts import Contrasts
from .null_draws import Draws, draws_of_rows

_TIE = 1e-5


@dataclass(frozen=True)
class VoxelwiseTest:
    """The max-t test's result for each feature, or for each named region's best."""

    t: Floats  # |t|, or the root of F
    p: Floats  # family-wise


def voxelwise_test(features: Features, contrasts: Contrasts, draws: Draws) -> VoxelwiseTest:
    """Test every labelled feature by permutations alone, as is usual, and report each region's best."""
    test, starts, named = _max_t(features, contrasts, [draws]), features.regions.bounds[:-1], features.regions.named
    return VoxelwiseTest(np.maximum.reduceat(test.t, starts)[named], np.minimum.reduceat(test.p, starts)[named])


def feature_test(features: Features, contrasts: Contrasts, count: int, seed: int) -> VoxelwiseTest:
    """Test every labelled feature against the kinds of draw that the region test uses, and report the larger p."""
    return _max_t(features, contrasts, draws_of_rows(contrasts, count, seed))


def _max_t(features: Features, contrasts: Contrasts, kinds: list[Draws]) -> VoxelwiseTest:
    images = contrasts.images(features)
    lengths = np.sqrt(np.einsum("ij,ij->i", images, images, dtype=float))
    images *= divide(features.regions.column_labels > 0, lengths)[:, None]

    def explained_share(targets: Floats) -> Floats:
        """Compute the share of each feature's variance that each target explains, which rises with its t."""
        lengths = np.linalg.norm(targets, axis=1, keepdims=True)
        unit_targets = targets / np.maximum(lengths, _TIE)
        return np.asarray(sum(np.square(images @ contrast) for contrast in unit_targets))  # (features, draws)

    observed, p = explained_share(kinds[0].observed)[:, 0], np.zeros(len(images))
    for draws in kinds:
        by_batch = features.workers.map_in_threads(
            lambda batch: explained_share(batch.targets()).max(axis=0), draws.batches
        )
        maxima = np.sort(np.concatenate([np.empty(0), *by_batch]))
        n_reached = len(maxima) - np.searchsorted(maxima, observed * (1 - _TIE))
        p = np.maximum(p, (1 + n_reached) / (1 + draws.n_others))
    n_contrasts = contrasts.target.shape[1]
    f = observed / np.maximum(1 - observed, _TIE) * (contrasts.freedom - n_contrasts) / n_contrasts
    return VoxelwiseTest(np.sqrt(f, dtype=float), p)
