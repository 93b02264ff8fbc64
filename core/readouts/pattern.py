"""Each feature's correlation with the decision value over the training samples (Haufe et al. 2014)."""

import numpy as np

from ..base.arrays import Floats, Precision, divide
from ..fitting.crossval import FoldFit, Validation
from ..fitting.model import Model
from .projection import without_dropped
from .readout import Readout

_SINGLE_SHARE = 0.01  # of a sum of squares: where centring leaves less, single precision is not enough


class Pattern(Readout):
    suffix = "pattern"
    title = "pattern"
    meaning = "How strongly the region's voxels follow the model's output."
    models = (Model,)
    definition = "Patterns are each voxel's correlation with the model's output."
    citation = "pattern"
    in_voxel_study = False
    needs_targets = False

    def maps(self, validation: Validation) -> Floats:
        features, fits = validation.features, validation.fits
        precision: Precision = np.float32 if features.is_wide else np.float64
        loadings: Floats = np.hstack([_unit_decisions(fit) for fit in fits]).T.astype(precision)
        # Permutations repeat their folds, whose lengths are found once.
        distinct = {id(fit.residuals): fit for fit in fits}
        places = np.repeat([list(distinct).index(id(fit.residuals)) for fit in fits], len(loadings) // len(fits))
        lengths = _TrainingLengths(list(distinct.values()), features.n_samples)

        def correlations(block: Floats) -> Floats:
            products = loadings @ block
            products *= lengths.inverses(block)[places]
            return np.asarray(products)

        maps = features.map_columns(correlations, len(loadings), precision)
        return without_dropped(validation, maps.reshape(len(fits), -1, features.n_features))


def _unit_decisions(fit: FoldFit) -> Floats:
    """Loadings (samples, outputs) of the training samples' decision values, centred and at unit length."""
    own = fit.fitted.decisions[fit.fold.train]
    decisions = np.zeros_like(fit.fitted.decisions)
    decisions[fit.fold.train] = own - own.mean(axis=0)
    return fit.residuals.transposed(divide(decisions, np.linalg.norm(decisions, axis=0)))


class _TrainingLengths:
    """Of features over each fold's training samples, after centring."""

    def __init__(self, fits: list[FoldFit], n_samples: int) -> None:
        self.members = np.array([np.bincount(fit.fold.train, minlength=n_samples) for fit in fits], np.float32)
        self.bases = np.hstack([fit.residuals.basis for fit in fits]).T
        ranks = [fit.residuals.basis.shape[1] for fit in fits]
        self.owners = np.repeat(np.eye(len(fits), dtype=np.float32), ranks, axis=1)

    def inverses(self, block: Floats) -> Floats:
        """(folds, features); 0 for a feature of which nothing is left."""
        total = self.members @ np.square(block)
        left = total - self.owners @ np.square(self.bases.astype(block.dtype) @ block)
        if block.dtype == np.float32 and not (left > _SINGLE_SHARE * total + 1e-30).all():
            return self.inverses(block.astype(float))
        return np.asarray(1 / np.sqrt(np.where(left > 1e-10 * total, left, np.inf)))
