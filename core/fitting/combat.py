"""ComBat (Johnson et al. 2007; Fortin et al. 2018), which takes each site's shift and scale off each feature.

It is never given the target, which a new person does not have. The effects of any confounds are kept out of the sites'
estimates, and stay in the data.

ComBat takes off only part of a site's shift, and a model can find the rest. So here the whole shift is taken off, which
is ComBat followed by centring each training site.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from ..base.arrays import Floats, Ints, divide, mean_by, one_hot, recode
from ..data.feature_groups import FeatureGroups
from ..data.targets import Targets
from .features import Features

_MIN_FEATURES = 3  # fewer say nothing of how a site's effects vary over features
_MAX_STEPS, _TOLERANCE = 200, 1e-6
_ROUNDING = 1e-6  # of a feature's size: an SD below this is none


class SiteEffect(NamedTuple):
    """What one site does to each feature."""

    shift: Floats  # (features,) in the features' units
    scale: Floats  # (features,) its SD as a multiple of the pooled one


@dataclass(frozen=True)
class Combat:
    """The sites' effects, as they were learned from training samples."""

    mean: Floats  # (features,) over all sites, where every confound is 0
    slopes: Floats  # (confounds, features)
    shifts: Floats  # (sites, features)
    scales: Floats  # (sites, features)

    @classmethod
    def fit(cls, features: Features, targets: Targets, train: Ints) -> Self:
        """Estimate every site's effect from the training samples. A site that has none of them gets no effect."""
        assert targets.sites is not None
        X, confounds = features.X[train].astype(float), targets.covariates[train, 1:]
        sites = targets.sites.codes[train]
        size = np.abs(X).max(axis=0)
        slopes = _slopes_within_sites(X, confounds, recode(sites))
        X -= confounds @ slopes
        mean = X.mean(axis=0)
        X -= mean

        membership = one_hot(recode(sites))
        site_means = membership.T @ X / membership.sum(axis=0)[:, None]
        pooled_sds = np.sqrt(np.square(X - membership @ site_means).mean(axis=0))
        pooled_sds[pooled_sds <= _ROUNDING * size] = 0

        shape = len(targets.sites.names), features.n_features
        shifts, scales = np.zeros(shape), np.ones(shape)
        for site in np.unique(sites):
            shifts[site] = X[sites == site].mean(axis=0)
            scales[site] = site_effect(X[sites == site], pooled_sds, features.regions).scale
        return cls(mean, slopes, shifts, scales)

    def apply(self, X: Floats, confounds: Floats, sites: Ints) -> Floats:
        """Harmonise (samples, features), given their (samples, confounds). Those whose site is −1 stay as they are."""
        harmonised = X.copy()
        for site in np.unique(sites[sites >= 0]):
            rows = sites == site
            expected = self.mean + confounds[rows] @ self.slopes
            harmonised[rows] = expected + (X[rows] - expected - self.shifts[site]) / self.scales[site]
        return harmonised


def site_effect(deviations: Floats, pooled_sds: Floats, regions: FeatureGroups) -> SiteEffect:
    """Estimate one site's effect from its (samples, features) deviations from what was expected of them.

    Each feature's estimate is drawn towards those of the other features of its modality. A feature whose pooled SD is
    0 keeps its plain shift.
    """
    shift, scale = deviations.mean(axis=0), np.ones(len(pooled_sds))
    if len(deviations) < 2:
        return SiteEffect(shift, scale)
    variances = deviations.var(axis=0, ddof=1)
    for span in regions.by_modality.values():
        columns = span.start + np.flatnonzero(pooled_sds[span])
        sds = pooled_sds[columns]
        means, ratios = _empirical_bayes(shift[columns] / sds, variances[columns] / sds**2, len(deviations))
        shift[columns] = means * sds
        scale[columns] = np.sqrt(np.where(ratios > 0, ratios, 1))
    return SiteEffect(shift, scale)


def _slopes_within_sites(X: Floats, confounds: Floats, sites: Ints) -> Floats:
    """Regress the features on the confounds within sites. A confound that is constant in each site gets no slope."""
    if not confounds.size:
        return np.zeros((0, X.shape[1]))
    sds = confounds.std(axis=0)
    within = divide(confounds - mean_by(sites, confounds)[sites], sds)
    return divide(linalg.pinv(within, atol=1e-8) @ X, sds[:, None])


def _empirical_bayes(means: Floats, variances: Floats, n_samples: int) -> tuple[Floats, Floats]:
    """Shrink one site's standardised means and variances, under a normal and an inverse-gamma prior over features."""
    if len(means) < _MIN_FEATURES or not np.ptp(variances):
        return means, variances
    prior_mean, prior_variance = means.mean(), means.var(ddof=1)
    gamma_shape = 2 + variances.mean() ** 2 / variances.var(ddof=1)
    gamma_scale = variances.mean() * (gamma_shape - 1)

    shrunk_means, shrunk_variances = means, np.full(len(means), variances.mean())
    for _ in range(_MAX_STEPS):
        share_of_data = n_samples * prior_variance / (n_samples * prior_variance + shrunk_variances)
        shrunk_means = prior_mean + share_of_data * (means - prior_mean)
        squares = (n_samples - 1) * variances + n_samples * (means - shrunk_means) ** 2
        previous, shrunk_variances = shrunk_variances, (gamma_scale + squares / 2) / (n_samples / 2 + gamma_shape - 1)
        if np.abs(shrunk_variances / previous - 1).max() < _TOLERANCE:
            break
    return shrunk_means, shrunk_variances
