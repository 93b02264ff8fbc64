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
        """Fit the mean and the confounds on the training samples."""
        is_training = np.bincount(train, minlength=len(targets.y)) > 0
        if not targets.confounds and len(train) > 1:
            terms = np.array([[1 / np.sqrt(len(train))], [0.0]])
            return cls(np.full((len(is_training), 1), terms[0]), is_training[:, None] * terms[0], terms)
        # A group's training and held-out samples get separate means, so that nothing held out is learned from.
        design = with_group_means(targets.covariates, 2 * targets.groups + is_training)
        needs_every_mean = targets.is_between_groups or len(np.unique(targets.groups[train])) >= _ENOUGH_GROUPS
        if targets.has_one_slope:
            terms = _plain_terms(targets.covariates[train])
        else:
            terms = _terms(design[train], _ROUNDING if needs_every_mean else _NEGLIGIBLE_SHARE)
        if terms.shape[1] >= len(train):
            raise InputError(
                f"The confounds take {terms.shape[1] - 1} columns, which leaves nothing of {len(train)} "
                "training samples. Use fewer ⟦confounds⟧."
            )
        extended = design @ terms
        return cls(extended, np.where(is_training[:, None], extended, 0), terms)

    def apply(self, values: Floats) -> Floats:
        """Compute P · values, for (samples, k) values."""
        return values - self.extended @ (self.basis.T @ values)

    def apply_transposed(self, values: Floats) -> Floats:
        """Compute Pᵀ · values, for (…, samples, k) values."""
        return values - self.basis @ (self.extended.T @ values)


def with_group_means(covariates: Floats, groups: Ints) -> Floats:
    """Append the groups' means to the covariates, as (samples, 2 × covariates)."""
    codes = recode(groups)
    return np.hstack([covariates, mean_by(codes, covariates)[codes]])


def _terms(design: Floats, least_share: float) -> Floats:
    """Find (2 × covariates, rank) weights that make orthonormal columns of the training samples' design.

    The confounds are turned into uncorrelated directions, and each is split into its groups' means and the deviations
    from them. Means that hold under `least_share` of a direction's variance are left out.
    """
    directions = _orthonormal_directions(design[:, : design.shape[1] // 2])
    means = np.vstack([np.zeros_like(directions), directions])
    deviations = np.vstack([directions, -directions])
    share_between, rotation = np.linalg.eigh((design @ means).T @ (design @ means))
    share_within = 1 - share_between

    columns = [np.eye(design.shape[1], 1) / np.sqrt(len(design))]
    for weights, shares, threshold in ((deviations, share_within, _ROUNDING), (means, share_between, least_share)):
        is_used = shares > threshold
        columns.append(weights @ rotation[:, is_used] / np.sqrt(shares[is_used]))
    return np.hstack(columns)


def _plain_terms(covariates: Floats) -> Floats:
    """Find such weights with none on the groups' means."""
    constant = np.eye(covariates.shape[1], 1) / np.sqrt(len(covariates))
    on_values = np.hstack([constant, _orthonormal_directions(covariates)])
    return np.vstack([on_values, np.zeros_like(on_values)])


def _orthonormal_directions(covariates: Floats) -> Floats:
    """Find (covariates, rank − 1) weights that give centred, orthonormal columns. The first covariate is constant."""
    means = covariates.mean(axis=0)
    sds = np.where(np.ptp(covariates, axis=0) > 0, covariates.std(axis=0), 0)
    _, singular_values, axes = np.linalg.svd(divide(covariates - means, sds), full_matrices=False)
    is_used = singular_values > _ROUNDING * len(covariates) ** 0.5
    directions = divide(axes[is_used].T / singular_values[is_used], sds[:, None])
    directions[0] -= means @ directions
    return directions
