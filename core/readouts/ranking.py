"""Region scores from voxel maps, and their ranks."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, divide, mean_ranks
from ..data.feature_groups import FeatureGroups

SELECTED = 1e-4  # a sparse ranking selects a region whose kernel weight is above this
N_TOP_REGIONS = 10  # a dense ranking "selects" a region in a fold by placing it among this many


@dataclass(frozen=True)
class Ranking:
    """One readout of one method. Scores are percentages, NaN for a region that the readout cannot score."""

    by_class: Floats  # (maps, regions)
    by_fold: Floats  # (folds, maps, regions)
    sparse: bool = False

    @property
    def scores(self) -> Floats:
        """The (regions,) scores, averaged over the classes' maps."""
        return np.asarray(self.by_class.mean(axis=0))

    @property
    def selected(self) -> Bools:
        """Whether each fold selected each region, as (folds, regions)."""
        return selected_regions(self.by_fold, self.sparse)


def rank_maps(maps: Floats, regions: FeatureGroups) -> Ranking:
    """Score regions from (folds, maps, features): by their mean absolute value, as a share of those means' sum."""

    def shares(values: Floats) -> Floats:
        means = np.add.reduceat(np.abs(values), regions.bounds[:-1], axis=-1) / regions.sizes
        return 100 * divide(means, means.sum(axis=-1, keepdims=True))

    return Ranking(shares(maps.mean(axis=0)), shares(maps))


def rank_kernel_weights(weights: Floats, regions: FeatureGroups) -> Ranking:
    """Score regions by MKL's (folds, outputs, regions) weights. Unlabelled voxels have no kernel, and get NaN."""
    percent = np.where(regions.labels != 0, 100 * weights, np.nan)
    return Ranking(percent.mean(axis=0), percent, sparse=True)


def selected_regions(by_fold: Floats, sparse: bool) -> Bools:
    """Mark the regions that each fold selects, as (folds, regions) from (folds, maps, regions) scores.

    A sparse ranking selects those with a weight for any class, and a dense one those in its top ranks.
    """
    if sparse:
        return np.asarray((by_fold > 100 * SELECTED).any(axis=1))
    scores = by_fold.mean(axis=1)
    return np.asarray((ranks(scores) <= N_TOP_REGIONS) & (scores > 0))


def ranks(scores: Floats) -> Floats:
    """Rank along the last axis, with 1 for the highest score. Ties share their mean rank, and NaN stays NaN."""
    ranked = mean_ranks(np.where(np.isnan(scores), np.inf, -scores))
    return np.where(np.isnan(scores), np.nan, ranked)
