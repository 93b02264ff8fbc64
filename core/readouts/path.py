"""Path strength: (Σ_h w_ih w_hc) × the feature's mean training input in class c."""

from ..base.arrays import Floats
from ..fitting.crossval import Validation
from ..models.backprop import Backprop, NetworkFit
from .projection import project_loadings
from .readout import Readout


class PathStrength(Readout):
    """The readout of how strongly a feature drives each of a network's outputs, for that class's samples."""

    suffix = "path"
    title = "path strength"
    meaning = "Weights from {feature} to output, times the class's mean input."
    models = (Backprop,)
    signed = True

    def maps(self, validation: Validation) -> Floats:
        paths, means = [], []
        for fit in validation.fits:
            network = fit.fitted
            assert isinstance(network, NetworkFit)
            paths.append(network.head.summed_paths(network.loadings))
            means.append(network.class_means)
        return project_loadings(validation, paths) * project_loadings(validation, means)
