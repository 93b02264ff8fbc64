"""The ordinary voxelwise max-t test (Nichols and Holmes 2002), which the bench sets beside the region test.

Each feature gets a t, or an F for more than two classes, and is compared with the largest over all features in each
permutation. A region counts as found if any of its features is.
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, divide
from ..fitting.features import Features
from .contrasts import Contrasts
from .null_draws import Draws

_TIE = 1e-5


@dataclass(frozen=True)
class VoxelwiseTest:
    """The max-t test's result for each named region."""

    t: Floats  # (named regions,) the largest |t| in each, or the root of the largest F
    p: Floats  # family-wise


def voxelwise_test(features: Features, contrasts: Contrasts, draws: Draws) -> VoxelwiseTest:
    """Test every labelled feature, and report each region's best."""
    regions, images = features.regions, contrasts.images(features)
    images = divide(images, np.linalg.norm(images.astype(float), axis=1, keepdims=True)).astype(np.float32)
    images[regions.column_labels == 0] = 0

    def explained_share(targets: Floats) -> Floats:
        """Compute the share of each feature's variance that each target explains, which rises with its t."""
        lengths = np.linalg.norm(targets, axis=1, keepdims=True)
        unit_targets = targets / np.maximum(lengths, _TIE)
        return np.asarray(sum(np.square(images @ contrast) for contrast in unit_targets))  # (features, draws)

    observed = np.maximum.reduceat(explained_share(draws.observed)[:, 0], regions.bounds[:-1])[regions.named]
    maxima = np.concatenate([explained_share(batch.targets()).max(axis=0) for batch in draws.batches])
    n_reached = (maxima[:, None] >= observed * (1 - _TIE)).sum(axis=0)
    n_contrasts = contrasts.target.shape[1]
    f = observed / np.maximum(1 - observed, _TIE) * (contrasts.freedom - n_contrasts) / n_contrasts
    return VoxelwiseTest(np.sqrt(f, dtype=float), (1 + n_reached) / (1 + draws.n_others))
