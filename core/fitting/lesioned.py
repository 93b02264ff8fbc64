"""A data set's features less some regions. Their kernels follow from the whole's, so most models copy no data."""

from functools import cached_property

import numpy as np

from ..base.arrays import Floats, Ints, first_positions
from ..base.workers import SERIAL
from .features import Features
from .sides import ProblemSize


class Lesioned(Features):
    """The features of `whole` without some regions of one modality. Overlapping regions lose those features too."""

    def __init__(self, whole: Features, positions: Ints) -> None:
        regions, self._whole, self._modality = whole.regions, whole, whole.regions.modalities[positions[0]]
        is_removed = np.repeat(np.isin(np.arange(len(regions)), positions), regions.sizes)
        self._removed = np.flatnonzero(is_removed)  # each feature once
        if regions.origins is not None:
            self._removed = self._removed[first_positions(regions.origins[is_removed])]
            is_removed = np.isin(regions.origins, regions.origins[is_removed])
        self._kept = np.flatnonzero(~is_removed)
        self.regions, self.workers = regions.take(self._kept), SERIAL
        self.n_samples, self.n_features = whole.n_samples, len(self._kept)
        self.size = ProblemSize(self.n_samples, self.n_features, len(regions))
        self._is_wide = False

    @cached_property
    def X(self) -> Floats:  # type: ignore[override]
        return self._whole.X.take(self._kept, axis=1)

    @cached_property
    def grams(self) -> dict[str, Floats]:
        """Subtract the regions' Gram matrix from that of their modality."""
        whole, modality = self._whole, self._modality
        grams = {name: gram for name, gram in whole.grams.items() if name in self.regions.by_modality}
        if modality in grams:
            values = whole.centred(self._removed)
            grams[modality] = grams[modality] - values @ values.T
        return grams
