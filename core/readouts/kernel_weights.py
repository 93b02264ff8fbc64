"""MKL's weight for each region's kernel."""

import numpy as np

from ..base.arrays import Floats
from ..fitting.crossval import FoldFit, Validation
from ..models.mkl import MKL, MKLFit
from ..models.mkl_solver import TRACE
from .projection import zero_dropped_features
from .ranking import Ranking, rank_kernel_weights
from .readout import Readout


class KernelWeights(Readout):
    """The readout that scores a region by its kernel's weight, and not from a map."""

    suffix = "d"
    title = "region weights"
    meaning = "The region's share of the combined kernel."
    models = (MKL,)
    sparse = True

    def maps(self, validation: Validation) -> Floats:
        """Compute MKL's w, which acts on each region's centred and scaled vector."""
        fits = validation.fits
        maps = np.zeros((len(fits), validation.targets.task.n_outputs, validation.features.n_features), np.float32)
        folds_with_loadings = []
        for number, fit in enumerate(fits):
            assert isinstance(fit.fitted, MKLFit)
            if fit.fitted.feature_weights is None:
                folds_with_loadings.append(number)
            else:
                maps[number][:, fit.columns] = fit.fitted.feature_weights
        if folds_with_loadings:
            _fill_from_loadings(maps, validation, folds_with_loadings)
        return zero_dropped_features(validation, maps)

    def rank(self, validation: Validation, maps: Floats | None = None) -> Ranking:
        return rank_kernel_weights(np.array(list(map(kernel_weights, validation.fits))), validation.features.regions)


def kernel_weights(fit: FoldFit) -> Floats:
    """Return a fold's (outputs, regions) kernel weights, without traces, which would rank above a true 0."""
    assert isinstance(fit.fitted, MKLFit)
    weights = np.where(fit.fitted.kernel_weights > TRACE, fit.fitted.kernel_weights, 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _fill_from_loadings(maps: Floats, validation: Validation, folds: list[int]) -> None:
    """Write these folds' weights into the (folds, outputs, features) maps, in one pass over each region."""
    features = validation.features
    for region in features.regions.named:
        loadings = np.concatenate([validation.fits[number].fitted.loadings[region].T for number in folds])
        if not loadings.any():
            continue
        for columns, block in features.region_blocks(region):
            maps[folds, :, columns] = (loadings @ block).reshape(len(folds), maps.shape[1], -1)
