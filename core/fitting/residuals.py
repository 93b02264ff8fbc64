"""Centring and the removal of confounds, learned from a fold's training samples alone.

A confound gets one slope within runs or subjects, and another between them. With a single slope, the groups' baselines
would be taken for effects of the confound, and that error written into every image in proportion to it. If the confound
follows the target, a model then decodes the error.
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Ints, divide, mean_by, recode
from ..base.errors import InputError
from ..data.targets import Targets

_ROUNDING = 1e-8
# A few groups whose means of a confound nearly agree give a wild slope, which would swamp a held-out group's images.
_ENOUGH_GROUPS, _NEGLIGIBLE_SHARE = 10, 0.1


@dataclass(frozen=True)
class Residuals:
    """The map P = I − extended · basisᵀ, which takes from every sample the fit made on the training samples.

    With no confounds the fit is the training mean.
    """

    extended: Floats  # (samples, rank) a constant and the confounds' terms, orthonormal over the training samples
    basis: Floats  # the same, with 0 for all other samples
    terms: Floats  # (2 × covariates, rank) from covariates and their groups' means to `extended`

    @classmethod
    def fit(cls, targets: Targets, train: Ints) -> "Residuals":
        is_training = np.isin(np.arange(len(targets.y)), train)
        design = _with_group_means(targets.covariates, 2 * targets.groups + is_training)
        needs_every_mean = targets.between or len(np.unique(targets.groups[train])) >= _ENOUGH_GROUPS
        terms = _terms(design[train], _ROUNDING if needs_every_mean else _NEGLIGIBLE_SHARE)
        if terms.shape[1] >= len(train):
            raise InputError(
                f"The confounds take {terms.shape[1] - 1} columns, which leaves nothing of {len(train)} "
                "training samples. Use fewer ⟦confounds⟧."
            )
        extended = design @ terms
        return cls(extended, extended * is_training[:, None], terms)

    def apply(self, values: Floats) -> Floats:
        """P · values, for (samples, k)."""
        return values - self.extended @ (self.basis.T @ values)

    def transposed(self, values: Floats) -> Floats:
        """Pᵀ · values, for (…, samples, k)."""
        return values - self.basis @ (self.extended.T @ values)

    def extend(self, covariates: Floats, groups: Ints) -> Floats:
        """The rows of `extended` that new samples would have."""
        return _with_group_means(covariates, groups) @ self.terms


def _with_group_means(covariates: Floats, groups: Ints) -> Floats:
    """(samples, 2 × covariates)"""
    codes = recode(groups)
    return np.hstack([covariates, mean_by(codes, covariates)[codes]])


def _terms(design: Floats, least_share: float) -> Floats:
    """(2 × covariates, rank) weights that make orthonormal columns of the training samples' design.

    The confounds are turned into uncorrelated directions, and each is split into its groups' means and the deviations
    from them. Means that hold under `least_share` of a direction's variance are left out.
    """
    directions = _orthonormal_directions(design[:, : design.shape[1] // 2])
    means = np.vstack([np.zeros_like(directions), directions])
    deviations = np.vstack([directions, -directions])
    between, turn = np.linalg.eigh((design @ means).T @ (design @ means))
    within = 1 - between

    columns = [np.eye(design.shape[1], 1) / np.sqrt(len(design))]
    for weights, shares, least in ((deviations, within, _ROUNDING), (means, between, least_share)):
        kept = shares > least
        columns.append(weights @ turn[:, kept] / np.sqrt(shares[kept]))
    return np.hstack(columns)


def _orthonormal_directions(covariates: Floats) -> Floats:
    """(covariates, rank − 1) weights that give centred, orthonormal columns. The first covariate is the constant."""
    means = covariates.mean(axis=0)
    spreads = covariates.std(axis=0) * (np.ptp(covariates, axis=0) > 0)
    _, strengths, axes = np.linalg.svd(divide(covariates - means, spreads), full_matrices=False)
    kept = strengths > _ROUNDING * len(covariates) ** 0.5
    directions = divide(axes[kept].T / strengths[kept], spreads[:, None])
    directions[0] -= means @ directions
    return directions
