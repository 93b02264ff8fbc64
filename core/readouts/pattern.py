"""Each feature's correlation with the decision value over the training samples (Haufe et al. 2014)."""

import numpy as np

from ..base.arrays import Floats, divide
from ..fitting.crossval import FoldFit, Validation
from ..fitting.model import Model
from .projection import zero_dropped_features
from .readout import Readout

_SINGLE_SHARE = 0.01  # of a sum of squares: where centring leaves less, single precision is not enough


class Pattern(Readout):
    """The readout of which features follow a model's output. It can read any model."""

    suffix = "pattern"
    title = "pattern"
    meaning = "How strongly the region's {features} follow the model's output."
    models = (Model,)
    definition = "Patterns are each {feature}'s correlation with the model's output."
    citation = "pattern"
    in_voxel_study = False
    needs_targets = False

    def maps(self, validation: Validation) -> Floats:
        features, fits = validation.features, validation.fits
        precision = features.correlation_precision
        loadings: Floats = np.hstack([_unit_decisions(fit) for fit in fits]).T.astype(precision)
        # Permutations repeat their folds, whose lengths are found once.
        distinct = {id(fit.residuals): fit for fit in fits}
        fold_of_fit = [list(distinct).index(id(fit.residuals)) for fit in fits]
        fold_of_map = np.repeat(fold_of_fit, len(loadings) // len(fits))
        lengths = _TrainingLengths(list(distinct.values()), features.n_samples)

        def correlations(block: Floats) -> Floats:
            products = loadings @ block
            products *= lengths.inverses(block)[fold_of_map]
            return np.asarray(products)

        maps = features.map_columns(correlations, len(loadings), precision)
        return zero_dropped_features(validation, maps.reshape(len(fits), -1, features.n_features))


def _unit_decisions(fit: FoldFit) -> Floats:
    """Turn the training samples' decision values, centred and at unit length, into (samples, outputs) loadings."""
    in_training = fit.fitted.decisions[fit.fold.train]
    decisions = np.zeros_like(fit.fitted.decisions)
    decisions[fit.fold.train] = in_training - in_training.mean(axis=0)
    return fit.residuals.apply_transposed(divide(decisions, np.linalg.norm(decisions, axis=0)))


class _TrainingLengths:
    """The lengths of features over each fold's training samples, once the mean and confounds are taken off."""

    def __init__(self, fits: list[FoldFit], n_samples: int) -> None:
        self.is_training = np.array([np.bincount(fit.fold.train, minlength=n_samples) for fit in fits], np.float32)
        self.bases = np.hstack([fit.residuals.basis for fit in fits]).T
        ranks = [fit.residuals.basis.shape[1] for fit in fits]
        self.fold_of_basis = np.repeat(np.eye(len(fits), dtype=np.float32), ranks, axis=1)

    def inverses(self, block: Floats) -> Floats:
        """Compute 1 / length as (folds, features), with 0 for a feature of which nothing is left."""
        raw_squares = self.is_training @ np.square(block)
        squares = raw_squares - self.fold_of_basis @ np.square(self.bases.astype(block.dtype) @ block)
        if block.dtype == np.float32 and not (squares > _SINGLE_SHARE * raw_squares + 1e-30).all():
            return self.inverses(block.astype(float))
        return np.asarray(1 / np.sqrt(np.where(squares > 1e-10 * raw_squares, squares, np.inf)))
