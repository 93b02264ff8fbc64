"""Each feature's correlation with the decision value over the training samples (Haufe et al. 2014)."""

import numpy as np

from regionlens.core.base.arrays import Floats, divide
from regionlens.core.fitting.crossval import FoldFit, Validation
from regionlens.core.fitting.model import Model
from regionlens.core.readouts.projection import project
from regionlens.core.readouts.readout import Readout


class Pattern(Readout):
    suffix = "pattern"
    title = "pattern"
    meaning = "How strongly the region's voxels follow the model's output."
    models = (Model,)
    definition = "Patterns are each voxel's correlation with the model's output."
    citation = "pattern"
    in_voxel_study = False

    def maps(self, validation: Validation) -> Floats:
        products = project(validation, [_unit_decisions(fit) for fit in validation.fits])
        lengths = _training_lengths(validation)[:, None]
        return np.divide(products, lengths, out=np.zeros_like(products), where=lengths > 0)


def _unit_decisions(fit: FoldFit) -> Floats:
    """Loadings (samples, outputs) of the training samples' decision values, centred and at unit length."""
    own = fit.fitted.decisions[fit.fold.train]
    decisions = np.zeros_like(fit.fitted.decisions)
    decisions[fit.fold.train] = own - own.mean(axis=0)
    return fit.residuals.transposed(divide(decisions, np.linalg.norm(decisions, axis=0)))


def _training_lengths(validation: Validation) -> Floats:
    """(folds, features) each feature's length over the training samples, after centring."""
    fits, n_samples = validation.fits, validation.features.n_samples
    members = np.array([np.bincount(fit.fold.train, minlength=n_samples) for fit in fits], float)
    bases = np.hstack([fit.residuals.basis for fit in fits]).T
    owners = np.repeat(np.eye(len(fits)), [fit.residuals.basis.shape[1] for fit in fits], axis=1)

    def lengths(_: slice, block: Floats) -> Floats:
        explained = owners @ (bases @ block) ** 2
        total = members @ np.square(block, out=block)
        left = total - explained
        return np.sqrt(np.where(left > 1e-10 * total, left, 0))

    key = members.tobytes()
    if key not in validation.memo:
        validation.memo.clear()
        validation.memo[key] = validation.features.map_columns(lengths)
    return validation.memo[key]
