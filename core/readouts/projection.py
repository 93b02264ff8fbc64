"""Turning the folds' loadings on the samples into maps over the features."""

import numpy as np

from ..base.arrays import Floats
from ..fitting.crossval import Validation


def project_loadings(validation: Validation, loadings: list[Floats]) -> Floats:
    """Combine each fold's (samples, k) loadings with the features as its model was given them.

    All folds share one product. Returns (folds, k, features).
    """
    features = validation.features
    stacked = features.combine(np.hstack(loadings).T, features.precision)
    maps = zero_dropped_features(validation, stacked.reshape(len(loadings), -1, features.n_features))
    for fit, fold_maps in zip(validation.fits, maps, strict=True):
        if fit.fitted.gains is not None:
            fold_maps[:, fit.columns] *= fit.fitted.gains
    return maps


def zero_dropped_features(validation: Validation, maps: Floats) -> Floats:
    """Set (folds, k, features) maps to 0 where a fold's ANOVA dropped a feature, in place, and return them."""
    for fit, fold_maps in zip(validation.fits, maps, strict=True):
        if fit.selected is not None:
            selected_values = fold_maps[:, fit.selected]
            fold_maps[:] = 0
            fold_maps[:, fit.selected] = selected_values
    return maps
