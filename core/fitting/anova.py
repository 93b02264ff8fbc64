"""Choosing features by an F test on a fold's training samples."""

import numpy as np
from scipy import special

from ..base.arrays import Floats, Ints, divide
from ..data.targets import Targets
from .features import Features
from .residuals import Residuals


def passing_features(features: Features, targets: Targets, train: Ints, residuals: Residuals, level: float) -> Ints:
    """Those with p below `level`. A model needs some input, so the best labelled one is always kept."""
    p = anova_p(features, targets, train, residuals)
    labelled = features.regions.column_labels != 0
    passing = p < level
    passing[np.where(labelled | ~labelled.any(), p, np.inf).argmin()] = True
    return np.flatnonzero(passing)


def anova_p(features: Features, targets: Targets, train: Ints, residuals: Residuals) -> Floats:
    """Each voxel's p-value for an effect of the target on the training samples, beyond the confounds."""
    covariates = residuals.basis[train]
    coded = targets.coded[train]
    effect = coded - covariates @ (covariates.T @ coded)
    directions, strengths, _ = np.linalg.svd(effect, full_matrices=False)
    directions = directions[:, strengths > 1e-8 * strengths.max()]
    between = max(directions.shape[1], 1)
    within = max(len(train) - covariates.shape[1] - between, 1)

    def explained_share(block: Floats) -> Floats:
        own = block[train]
        before = np.einsum("ij,ij->j", own, own)
        own -= covariates @ (covariates.T @ own)
        left = np.einsum("ij,ij->j", own, own)
        varies = left > 1e-20 * before  # beyond rounding error, which can follow the target by chance
        return divide(((directions.T @ own) ** 2).sum(axis=0), left * varies)

    share = features.map_columns(explained_share, 1)[0].astype(float).clip(0, 1)
    return np.asarray(special.betainc(within / 2, between / 2, 1 - share))
