"""MKL's weight for each region's kernel."""

import numpy as np

from ..base.arrays import Floats
from ..fitting.crossval import FoldFit, Validation
from ..models.mkl import MKL, MKLFit
from .projection import without_dropped
from .ranking import Ranking, rank_kernel_weights
from .readout import Readout


class KernelWeights(Readout):
    suffix = "d"
    title = "region weights"
    meaning = "The region's share of the combined kernel."
    models = (MKL,)
    sparse = True

    def maps(self, validation: Validation) -> Floats:
        """MKL's w, on each region's centred and scaled vector."""
        features, fits = validation.features, validation.fits
        maps = np.zeros((len(fits), validation.targets.task.n_outputs, features.n_features), np.float32)
        by_loadings = []
        for number, fit in enumerate(fits):
            assert isinstance(fit.fitted, MKLFit)
            if fit.fitted.feature_weights is None:
                by_loadings.append(number)
            else:
                maps[number][:, slice(None) if fit.selected is None else fit.selected] = fit.fitted.feature_weights
        for region in features.regions.named if by_loadings else ():
            loadings = np.concatenate([fits[number].fitted.loadings[region].T for number in by_loadings])
            if loadings.any():
                for columns, block in features.region_blocks(region):
                    maps[by_loadings, :, columns] = (loadings @ block).reshape(len(by_loadings), maps.shape[1], -1)
        return without_dropped(validation, maps)

    def rank(self, validation: Validation, maps: Floats | None = None) -> Ranking:
        return rank_kernel_weights(np.array(list(map(kernel_weights, validation.fits))), validation.features.regions)


def kernel_weights(fit: FoldFit) -> Floats:
    """(outputs, regions)"""
    assert isinstance(fit.fitted, MKLFit)
    return fit.fitted.kernel_weights
