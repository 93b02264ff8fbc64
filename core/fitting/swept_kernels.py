"""Stored kernels of many samples. They are never formed: a compiled loop scales each entry as it passes over it."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.caching import unlocked_property
from . import triangle_loops
from .mkl_kernels import AtPoint, Kernels, Need
from .stored_kernels import StoredKernels
from .triangles import Triangles


class SweptKernels(StoredKernels):
    """`FoldKernels` from Gram matrices in the layout of `Triangles`."""

    targets_at_once = 1
    is_worth_restricting = True

    def at(self, members: Ints, beta: Floats, weights: Floats, need: Need) -> AtPoint:
        return self._parts.at(members, beta, weights, need)

    def restricted(self, samples: Ints) -> Kernels:
        """Copy the kernels of some training samples."""
        kept, features = np.sort(self.train[samples]), self.features
        layout = Triangles(len(kept))
        exact = np.zeros((self.count, layout.size))
        triangle_loops.gather(
            np.asarray(features.kernels), features.triangles.row_starts, kept, layout.row_starts, exact
        )
        left, right, train = self.left[..., samples], self.right[..., samples], kept.searchsorted(self.train[samples])
        return _Parts(layout, exact, exact.astype(np.float32), self.scales[:, kept], left, right, train, self.count)

    @unlocked_property
    def _parts(self) -> "_Parts":
        exact, rough = np.asarray(self.features.kernels), np.asarray(self.features.rough_kernels)
        return _Parts(self.features.triangles, exact, rough, self.scales, self.left, self.right, self.train, self.count)

    def _gram_diagonals(self) -> Floats:
        return 2 * self.features.kernels[:, self.features.triangles.diagonal]

    def _gram_products(self, members: Ints, vectors: Floats) -> Floats:
        grams, width, unused = np.asarray(self.features.kernels), self.features.triangles.width, np.empty((0, 0))
        products = np.empty_like(vectors)
        for k in range(vectors.shape[1]):
            padded = _padded(vectors[:, k], width, grams)
            padded_products = np.zeros_like(padded)
            triangle_loops.sweep(grams, members, padded, padded_products, unused, np.empty(0), unused)
            products[:, k] = padded_products[:, : vectors.shape[2]]
        return products


@dataclass
class _Parts:
    """`Kernels` as their parts, S G S − leftᵀ · right, with G in double and in single precision."""

    layout: Triangles
    exact: Floats
    rough: Floats
    scales: Floats  # (regions, samples)
    left: Floats  # (regions, 2 × rank, training samples)
    right: Floats  # the same, with its halves swapped
    train: Ints
    count: int
    targets_at_once: int = 1

    def products(self, members: Ints, beta: Floats) -> Floats:
        return self._sweep(self.exact, members, beta[0], np.empty(0))[0][None]

    def at(self, members: Ints, beta: Floats, weights: Floats, need: Need) -> AtPoint:
        products, summed = self._sweep(self.rough if need is Need.NOTHING else self.exact, members, beta[0], weights[0])
        return AtPoint.on_samples(products[None], beta, weights, lambda: self._combine(members, weights[0], summed))

    def _sweep(self, grams: Floats, members: Ints, beta: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Compute K_m β, and the triangle of Σ weights_m S G S, in one pass."""
        scales = _padded(self.scales[members], self.layout.width, grams)
        vectors, gram_products = np.zeros_like(scales), np.zeros_like(scales)
        vectors[:, self.train] = scales[:, self.train] * beta
        summed = np.zeros((self.layout.n, self.layout.width), grams.dtype)
        triangle_loops.sweep(grams, members, vectors, gram_products, scales, weights.astype(grams.dtype), summed)
        low_rank = np.vecmat(self.right[members] @ beta, self.left[members])
        return (gram_products * scales).take(self.train, axis=1) - low_rank, summed

    def _combine(self, members: Ints, weights: Floats, summed: Floats) -> Floats:
        """Take the low-rank term off the training samples' part. Its second half is the first's transpose."""
        n_train, rank = len(self.train), self.left.shape[1] // 2
        left = (self.left[members, :rank] * weights[:, None, None]).reshape(-1, n_train).astype(summed.dtype)
        crossed = left.T @ self.right[members, :rank].reshape(-1, n_train).astype(summed.dtype)
        combined = np.zeros((1, n_train, n_train), summed.dtype)
        triangle_loops.combine(summed, crossed, self.train, combined[0])
        return combined


def _padded(rows: Floats, width: int, grams: Floats) -> Floats:
    """Copy rows in the precision of `grams`, with zeros up to the width that the compiled loop reads."""
    padded = np.zeros((len(rows), width), grams.dtype)
    padded[:, : rows.shape[1]] = rows
    return padded
