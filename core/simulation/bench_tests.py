"""The bench's two tests, which are made many times in one noise, with a signal in a few regions.

In both, a region's statistic depends on its own features alone. So the noise is tested once, and after that only the
regions that were changed.
"""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..data.dataset import Dataset
from ..evidence.agreement_test import FeatureSets, family_wise_p, z_in_every_draw
from ..evidence.contrasts import Contrasts
from ..evidence.null_draws import draw_permutations, null_draws
from ..evidence.region_test import region_members
from ..evidence.voxelwise import VoxelwiseTest, best_shares, max_t_of_shares
from ..fitting.features import Features

PERMUTATIONS = 1000


class Findings(NamedTuple):
    """Both tests' results for the named regions."""

    z: Floats
    p: Floats  # the region test's, family-wise
    max_t: VoxelwiseTest


class RepeatedTests:
    """The region test and max-t, for copies of one data set in which some regions differ."""

    def __init__(self, noise: Dataset, contrasts: Contrasts, seed: int) -> None:
        self._noise, self._contrasts = noise, contrasts
        self._draws = null_draws(contrasts, PERMUTATIONS, seed)
        self._permutations = draw_permutations(contrasts, PERMUTATIONS, seed)
        self._in_noise = self._statistics(Features(noise.X, noise.regions))

    def of(self, X: Floats, is_changed: Bools) -> Findings:
        """Test (samples, features) that differ from the noise's in the named regions that are flagged."""
        regions = self._noise.regions
        statistics = [values.copy() for values in self._in_noise]
        if is_changed.any():
            for values, new in zip(
                statistics, self._statistics(self._features_in(X, regions.named[is_changed])), strict=True
            ):
                values[:, is_changed] = new
        *z_by_kind, shares = statistics
        p = np.max([family_wise_p(z) for z in z_by_kind], axis=0)
        return Findings(z_by_kind[0][0].astype(float), p, max_t_of_shares(shares, self._contrasts))

    def _features_in(self, X: Floats, positions: Ints) -> Features:
        """Take the features of some regions, and leave the other regions empty."""
        regions = self._noise.regions
        columns = np.flatnonzero(np.repeat(np.isin(np.arange(len(regions)), positions), regions.sizes))
        return Features(X, regions).subset(columns)

    def _statistics(self, features: Features) -> list[Floats]:
        """Compute z for each kind of draw, and then max-t's shares, as (1 + draws, named regions with features)."""
        images, members = self._contrasts.images(features), region_members(features.regions)
        sets = FeatureSets(images, members[np.flatnonzero(np.diff(members.indptr))])
        return [*z_in_every_draw(sets, self._contrasts, self._draws), best_shares(sets, self._permutations)]
