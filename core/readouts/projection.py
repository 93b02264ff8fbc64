"""From sample space to maps over the features."""

import numpy as np

from ..base.arrays import Floats, Precision
from ..fitting.crossval import Validation


def on_inputs(validation: Validation, loadings: list[Floats]) -> Floats:
    """As `project`, but with the features as each fold's model was given them."""
    maps = project(validation, loadings, validation.features.precision)
    for fit, own in zip(validation.fits, maps, strict=True):
        if fit.fitted.gains is not None:
            own[:, slice(None) if fit.selected is None else fit.selected] *= fit.fitted.gains
    return maps


def project(validation: Validation, loadings: list[Floats], precision: Precision = np.float64) -> Floats:
    """(folds, k, features): every fold's (samples, k) loadings combined with the features, in one product."""
    maps = validation.features.combine(np.hstack(loadings).T, precision)
    return without_dropped(validation, maps.reshape(len(loadings), -1, maps.shape[-1]))


def without_dropped(validation: Validation, maps: Floats) -> Floats:
    """The same (folds, k, features), now 0 where a fold's ANOVA dropped a feature."""
    for fit, own in zip(validation.fits, maps, strict=True):
        if fit.selected is not None:
            kept = own[:, fit.selected]
            own[:] = 0
            own[:, fit.selected] = kept
    return maps
