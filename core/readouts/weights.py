"""A linear model's own weights, on the scaled inputs."""

import numpy as np

from ..base.arrays import Floats
from ..fitting.crossval import FoldFit, Validation
from ..fitting.model import LinearModel
from ..models.estimator import Estimator, EstimatorFit
from ..models.glm import GLM
from .projection import project_loadings
from .readout import Readout


class Weights(Readout):
    """The readout of a linear model's weights. Its region scores are known as normalised weights."""

    suffix = "nw"
    title = "weights"
    meaning = "The mean size of the model's {feature} weights in the region."
    models = (LinearModel,)
    needs_targets = False

    def maps(self, validation: Validation) -> Floats:
        return project_loadings(validation, [fit.fitted.loadings for fit in validation.fits])


class Coefficients(Readout):
    """The readout of the weights of a scikit-learn estimator that has `coef_`."""

    suffix, title, meaning = Weights.suffix, Weights.title, Weights.meaning
    models = (Estimator,)

    def can_read(self, validation: Validation) -> bool:
        return all(_coefficients(fit) is not None for fit in validation.fits)

    def maps(self, validation: Validation) -> Floats:
        features, n_outputs = validation.features, validation.targets.task.n_outputs
        maps = np.zeros((len(validation.fits), n_outputs, features.n_features), np.float32)
        for fit, fold_maps in zip(validation.fits, maps, strict=True):
            fold_maps[:, fit.columns] = _coefficients(fit)
        return np.asarray(maps * np.sqrt(features.regions.copies, dtype=np.float32))


def _coefficients(fit: FoldFit) -> Floats | None:
    assert isinstance(fit.fitted, EstimatorFit)
    return fit.fitted.coefficients


class Betas(Readout):
    """The readout of the GLM's beta maps, which are that model's weights."""

    suffix = "beta"
    title = "betas"
    meaning = "The mean size of the class's betas in the region."
    models = (GLM,)
    needs_targets = False

    def maps(self, validation: Validation) -> Floats:
        return Weights().maps(validation)
