"""Choosing features by an F test on a fold's training samples."""

import numpy as np
from scipy import special

from ..base.arrays import ONLY_ROUNDING, Floats, Ints, divide
from ..data.targets import Targets
from .features import Features
from .residuals import Residuals


def select_features(features: Features, targets: Targets, train: Ints, residuals: Residuals, level: float) -> Ints:
    """Find the features with p below `level`. A model needs some input, so the best labelled one is always kept."""
    p = anova_p(features, targets, train, residuals)
    passes = p < level
    is_labelled = features.regions.column_labels != 0
    best = np.where(is_labelled, p, np.inf).argmin() if is_labelled.any() else p.argmin()
    origins = features.regions.origins
    passes[best if origins is None else origins == origins[best]] = True
    return np.flatnonzero(passes)


def anova_p(features: Features, targets: Targets, train: Ints, residuals: Residuals) -> Floats:
    """Test each feature for an effect of the target on the training samples, beyond the confounds, and return p."""
    covariates = residuals.basis[train]
    coded = targets.coded[train]
    effect = coded - covariates @ (covariates.T @ coded)
    directions, singular_values, _ = np.linalg.svd(effect, full_matrices=False)
    directions = directions[:, singular_values > 1e-8 * singular_values.max()]
    df_between = max(directions.shape[1], 1)
    df_within = max(len(train) - covariates.shape[1] - df_between, 1)

    def explained_share(block: Floats) -> Floats:
        values = block[train]
        raw_squares = np.einsum("ij,ij->j", values, values)
        values -= covariates @ (covariates.T @ values)
        squares = np.einsum("ij,ij->j", values, values)
        varies = squares > ONLY_ROUNDING * raw_squares  # rounding error can follow the target by chance
        return divide(((directions.T @ values) ** 2).sum(axis=0), np.where(varies, squares, 0))

    share = features.map_columns(explained_share, 1)[0].astype(float).clip(0, 1)
    return np.asarray(special.betainc(df_within / 2, df_between / 2, 1 - share))
