"""Stored kernels of few samples. A fold forms them whole, so that a step is two products, for any number of targets."""

from functools import partial

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.caching import unlocked_property
from .mkl_kernels import AtPoint, Need, targets_in_step
from .stored_kernels import StoredKernels

_VALUES_IN_CACHE = 2**16


class FormedKernels(StoredKernels):
    """`FoldKernels` from whole Gram matrices."""

    @property
    def targets_at_once(self) -> int:
        return targets_in_step(len(self.train) * (len(self.train) + self.count))

    def products(self, members: Ints, beta: Floats) -> Floats:
        """Form the kernels in double precision only where several targets repay it."""
        return _products(self._exact, members, beta) if len(beta) > 1 else super().products(members, beta)

    def at(self, members: Ints, beta: Floats, weights: Floats, need: Need) -> AtPoint:
        products = _products(self._rough, members, beta) if need is Need.NOTHING else self.products(members, beta)
        return AtPoint.on_samples(products, beta, weights, partial(self._combine, members, weights, need))

    def _combine(self, members: Ints, weights: Floats, need: Need) -> Floats:
        kernels = self._exact if need is Need.EVERYTHING else self._rough
        all_weights = np.zeros((len(weights), self.count), kernels.dtype)
        all_weights[:, members] = weights
        combined = (all_weights @ kernels.reshape(self.count, -1)).reshape(len(weights), *kernels.shape[1:])
        return combined if need is Need.NOTHING else combined.astype(float, copy=False)

    @unlocked_property
    def _rough(self) -> Floats:
        return self._form(self.features.rough_kernels)

    @unlocked_property
    def _exact(self) -> Floats:
        return self._form(self.features.kernels)

    def _form(self, grams: Floats) -> Floats:
        """Compute the (regions, training samples, training samples) kernels in the precision of `grams`."""
        precision = grams.dtype
        train, count = self.train, max(1, _VALUES_IN_CACHE // grams[0].size)
        entries = train[:, None] * self.features.n_samples + train
        scales: Floats = self.scales[:, train].astype(precision)
        left, right = np.array([self.left, self.right], precision)
        kernels = np.empty((self.count, len(train), len(train)), precision)
        for start in range(0, self.count, count):
            some = slice(start, start + count)
            formed = kernels[some]
            grams[some].reshape(len(formed), -1).take(entries, 1, formed, "wrap")  # the default mode makes a copy
            formed *= scales[some, None]
            formed *= scales[some, :, None]
            formed -= left[some].mT @ right[some]
        return kernels

    def _gram_diagonals(self) -> Floats:
        return np.diagonal(self.features.kernels, axis1=1, axis2=2)

    def _gram_products(self, members: Ints, vectors: Floats) -> Floats:
        grams = self.features.kernels
        if len(members) == self.count:
            return vectors @ grams
        return np.array([rows @ grams[member] for member, rows in zip(members, vectors, strict=True)])


def _products(kernels: Floats, members: Ints, beta: Floats) -> Floats:
    """Compute K_m β in the kernels' precision, as (targets, members, samples)."""
    products = (beta.astype(kernels.dtype) @ kernels.reshape(-1, beta.shape[1]).T).reshape(len(beta), len(kernels), -1)
    return products if len(members) == len(kernels) else products[:, members]
