"""A linear model's own weights, on the scaled inputs."""

from ..base.arrays import Floats
from ..fitting.crossval import Validation
from ..fitting.model import LinearModel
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


class Betas(Readout):
    """The readout of the GLM's beta maps, which are that model's weights."""

    suffix = "beta"
    title = "betas"
    meaning = "The mean size of the class's betas in the region."
    models = (GLM,)
    needs_targets = False

    def maps(self, validation: Validation) -> Floats:
        return Weights().maps(validation)
