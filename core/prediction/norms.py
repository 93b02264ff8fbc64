"""What cleaned training samples were like. New samples are judged against this, and new sites are brought to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..base.arrays import Array, Floats, Ints, divide, one_hot, recode
from ..data.feature_groups import FeatureGroups
from ..data.targets import Targets
from ..data.task import Task
from ..fitting.combat import site_effect
from ..fitting.features import Features
from ..fitting.residuals import Residuals

# A sample is far outside the training data if its distance is so many robust SDs above their median, on a log scale.
_FAR_SDS = 4
_LEAST_FAR = 1.5  # times their median: training samples lie nearer to their own mean than any new ones do
_SD_PER_MAD = 1.4826
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Norms:
    """The means and spreads of the cleaned features."""

    sds: Floats  # (features,)
    effects: Floats  # (classes, features) each class's mean; for regression (2, features), an intercept and a slope
    residual_sds: Floats  # (features,) about those, within sites
    far: float  # the distance beyond which a sample lies outside the training data

    @classmethod
    def fit(cls, features: Features, targets: Targets, train: Ints, sites: Array) -> Self:
        """Describe the training samples, whose features must be harmonised already if they are to be.

        `sites` has every sample's site. As in ComBat, a new site's spread is compared with that within the others.
        """
        basis = Residuals.fit(targets, train).basis[train]
        design = targets.task.design(targets.y[train])
        to_effects, in_site = np.linalg.pinv(design), one_hot(recode(sites[train]))
        to_site_means = (in_site / in_site.sum(axis=0)).T
        effects = np.empty((design.shape[1], features.n_features), np.float32)
        sds, residual_sds = np.empty((2, features.n_features), np.float32)
        squared_distances = np.zeros(len(train))
        for columns, block in features.blocks():
            values = block[train]
            slopes = basis.T @ values
            values -= np.dot(basis, slopes)  # with one column, `@` is many times slower
            effects[:, columns] = to_effects @ values
            residuals = values - np.dot(design, effects[:, columns])
            residuals -= np.dot(in_site, to_site_means @ residuals)
            unexplained = np.einsum("ij,ij->j", residuals, residuals)

            squares = np.square(values, out=values)
            totals = squares.sum(axis=0)
            is_rounding = totals <= _ROUNDING * np.square(slopes).sum(axis=0)
            totals[is_rounding] = unexplained[is_rounding] = 0
            sds[columns], residual_sds[columns] = np.sqrt(totals / len(train)), np.sqrt(unexplained / len(train))
            squared_distances += squares @ divide(np.full(1, len(train)), totals)
        effects *= _share_of_signal(effects, sds, design)
        return cls(sds, effects, residual_sds, _far_distance(np.sqrt(squared_distances / max(1, (sds > 0).sum()))))

    def of_features(self, columns: Ints) -> "Norms":
        return Norms(self.sds[columns], self.effects[:, columns], self.residual_sds[columns], self.far)

    def distances(self, cleaned: Floats, covered: Array) -> Floats:
        """Compute how far each sample is from the training mean: the root mean square of its z-scores."""
        precisions = divide(covered, self.sds.astype(float) ** 2)
        return np.asarray(np.sqrt(np.square(cleaned) @ precisions / max(1, int(np.count_nonzero(precisions)))))

    def align_site(self, cleaned: Floats, reference: Floats, y: Array, task: Task, regions: FeatureGroups) -> Floats:
        """Shift and scale a site's samples, so that its `reference` ones are like training samples of their `y`."""
        expected = task.design(y) @ self.effects
        effect = site_effect(reference - expected, self.residual_sds.astype(float), regions)
        centre = expected.mean(axis=0)
        return np.asarray(centre + (cleaned - centre - effect.shift) / effect.scale)


def _share_of_signal(effects: Floats, sds: Floats, design: Floats) -> float:
    """Estimate how much of the features' fit to the target is more than their noise would give (James and Stein)."""
    standardised = divide(effects, sds)
    explained = np.vdot(standardised, design.T @ design @ standardised)
    by_noise = (design.shape[1] - 1) * np.count_nonzero(sds)
    return float(1 - by_noise / max(explained, by_noise, 1))


def _far_distance(distances: Floats) -> float:
    logs = np.log(distances.clip(min=_ROUNDING))
    spread = _SD_PER_MAD * np.median(np.abs(logs - np.median(logs)))
    return float(np.exp(np.median(logs) + max(_FAR_SDS * spread, np.log(_LEAST_FAR))))
