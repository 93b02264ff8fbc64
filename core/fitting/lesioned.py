"""A data set's features less one region. Their kernels follow from the whole's, so most models never copy the data."""

from functools import cached_property

import numpy as np

from ..base.arrays import Floats
from ..base.workers import SERIAL
from .features import Features
from .sides import ProblemSize


class Lesioned(Features):
    """The features of `whole` without the region at `position`. Overlapping regions lose its features too."""

    def __init__(self, whole: Features, position: int) -> None:
        regions, self._whole, self._position = whole.regions, whole, position
        is_removed = np.zeros(whole.n_features, bool)
        is_removed[regions.columns(position)] = True
        if regions.origins is not None:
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
        """Subtract the region's Gram matrix from that of its modality."""
        whole, modality = self._whole, self.regions.modalities[self._position]
        if whole.regions.origins is not None:
            return super().grams
        grams = {name: gram for name, gram in whole.grams.items() if name in self.regions.by_modality}
        if modality in grams:
            values = whole.centred(whole.regions.columns(self._position))
            grams[modality] = grams[modality] - values @ values.T
        return grams
