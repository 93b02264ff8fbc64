"""MKL's weight for each region's kernel."""

import numpy as np

from regionlens.core.base.arrays import Floats
from regionlens.core.fitting.crossval import FoldFit, Validation
from regionlens.core.models.mkl import MKL, MKLFit
from regionlens.core.readouts.projection import without_dropped
from regionlens.core.readouts.ranking import Ranking, rank_kernel_weights
from regionlens.core.readouts.readout import Readout


class KernelWeights(Readout):
    suffix = "d"
    title = "region weights"
    meaning = "The region's share of the combined kernel."
    models = (MKL,)
    sparse = True

    def maps(self, validation: Validation) -> Floats:
        """MKL's w, on each region's centred, unit-length vector."""
        features, fits = validation.features, validation.fits
        maps = np.zeros((len(fits), validation.targets.task.n_outputs, features.n_features), np.float32)
        for region in features.regions.named:
            loadings = np.concatenate([fit.fitted.loadings[region].T for fit in fits])
            if loadings.any():
                for columns, block in features.region_blocks(region):
                    maps[..., columns] = (loadings @ block).reshape(*maps.shape[:2], -1)
        return without_dropped(validation, maps)

    def rank(self, validation: Validation, maps: Floats | None = None) -> Ranking:
        return rank_kernel_weights(np.array(list(map(kernel_weights, validation.fits))), validation.features.regions)


def kernel_weights(fit: FoldFit) -> Floats:
    """(outputs, regions)"""
    assert isinstance(fit.fitted, MKLFit)
    return fit.fitted.kernel_weights
