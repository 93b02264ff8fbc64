"""The tangent embedding of covariance matrices (Varoquaux et al. 2010), whose reference is learned from some samples.

A matrix C becomes log(R^−½ C R^−½), where the reference R is the geometric mean of the training samples' matrices.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.workers import SERIAL, Workers

_TOLERANCE = 0.005  # the RMS of the mean embedding, which is 0 at the geometric mean
_MAX_STEPS = 20
_ROUNDING = 1e-7  # of float32
_CACHE_BYTES = 2**30


class Embedding(NamedTuple):
    reference: Floats  # (regions, regions)
    values: Floats  # (samples, connections) the upper triangles, with 0 where a sample lacks a region


@dataclass(frozen=True, eq=False)
class Covariances:
    """Each sample's covariance matrix. Embeddings are kept, since every method and readout asks for the same folds."""

    matrices: Floats  # (all samples, regions, regions) with NaN for a region that a sample lacks
    inverses: Floats  # their upper triangles with the diagonal, as (all samples, entries)
    rows: Ints  # the samples that this object stands for
    _embeddings: dict[bytes, Embedding] = field(default_factory=dict)  # of all samples, by the training rows

    @classmethod
    def of(cls, matrices: Floats, workers: Workers = SERIAL) -> Self:
        upper = np.triu_indices(matrices.shape[1])
        inverses = np.empty((len(matrices), len(upper[0])), np.float32)
        for row, inverse in enumerate(workers.map_in_threads(np.linalg.inv, map(_completed, matrices))):
            inverses[row] = inverse[upper]
        return cls(matrices, inverses, np.arange(len(matrices)))

    def take(self, rows: Ints) -> Self:
        return replace(self, rows=self.rows[rows])

    def learned_from(self, train: Ints, workers: Workers = SERIAL) -> Embedding:
        """Embed every sample at the geometric mean of these samples."""
        key = self.rows[train].tobytes()
        embedding = self._embeddings.get(key) or self._learn(self.rows[train], workers)
        if (len(self._embeddings) + 1) * embedding.values.nbytes <= _CACHE_BYTES:
            self._embeddings[key] = embedding
        is_whole = np.array_equal(self.rows, np.arange(len(self.matrices)))
        return embedding if is_whole else embedding._replace(values=embedding.values[self.rows])

    def embedded_at(self, reference: Floats) -> Floats:
        """Embed every sample at a reference that was learned elsewhere, as (samples, connections)."""
        values = self._empty_values()
        self._embed(self.rows, reference, values)
        return values[self.rows]

    def _learn(self, train: Ints, workers: Workers) -> Embedding:
        """Take Newton's steps until the training embeddings' mean is near 0. The start is mostly near enough."""
        reference, values = self._first_guess(train), self._empty_values()
        for step in range(_MAX_STEPS + 1):
            mean, curvature = self._embed(train, reference, values, workers)
            mean -= mean.diagonal().mean() * np.eye(len(mean))  # the reference's size changes no connection
            if step == _MAX_STEPS or np.sqrt(np.square(mean).mean()) < _TOLERANCE:
                break
            root = _of_eigenvalues(np.sqrt, reference)
            reference = root @ _of_eigenvalues(np.exp, mean / curvature) @ root
        self._embed(np.setdiff1d(np.arange(len(values)), train), reference, values)
        return Embedding(reference, values)

    def _first_guess(self, train: Ints) -> Floats:
        """Find the point midway between the arithmetic and the harmonic mean, which lie on either side of it."""
        arithmetic, mean_inverse = np.zeros((2, *self.matrices.shape[1:]))
        for row in train:
            arithmetic += _completed(self.matrices[row]) / len(train)
        mean_inverse[np.triu_indices(len(arithmetic))] = self.inverses[train].mean(axis=0, dtype=float)
        mean_inverse += np.triu(mean_inverse, 1).T
        root = _of_eigenvalues(np.sqrt, arithmetic)
        return np.asarray(root @ _of_eigenvalues(lambda values: values**-0.5, root @ mean_inverse @ root) @ root)

    def _embed(self, rows: Ints, reference: Floats, values: Floats, workers: Workers = SERIAL) -> tuple[Floats, float]:
        """Write these rows of `values`. Return their mean as a matrix, and the mean curvature of their distances."""
        tangent, upper = _Tangent(reference), np.triu_indices(len(reference), 1)
        total, curvature = np.zeros_like(reference), 0.0
        embeddings = workers.map_in_threads(tangent.embed, (self.matrices[row] for row in rows))
        for row, (embedded, log_eigenvalues) in zip(rows, embeddings, strict=True):
            values[row] = embedded[upper]
            total += embedded
            curvature += _curvature(log_eigenvalues)
        return total / max(len(rows), 1), curvature / max(len(rows), 1)

    def _empty_values(self) -> Floats:
        n_samples, n_regions, _ = self.matrices.shape
        return np.empty((n_samples, n_regions * (n_regions - 1) // 2), np.float32)


class _Tangent:
    """The tangent space at one reference."""

    def __init__(self, reference: Floats) -> None:
        self.reference = reference
        self.whitening = _of_eigenvalues(lambda values: values**-0.5, reference).astype(np.float32)

    def embed(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Embed a matrix, and give its logarithm's eigenvalues too. Regions that it lacks are left out of both."""
        is_present = ~np.isnan(matrix.diagonal())
        if not is_present.all():
            block, embedded = np.ix_(is_present, is_present), np.zeros(matrix.shape)
            embedded[block], log_eigenvalues = _Tangent(self.reference[block]).embed(matrix[block])
            return embedded, log_eigenvalues
        eigenvalues, axes = np.linalg.eigh(self.whitening @ matrix @ self.whitening)
        log_eigenvalues = np.log(eigenvalues.clip(min=_ROUNDING * eigenvalues[-1]))
        return (axes * log_eigenvalues) @ axes.T, log_eigenvalues


def _completed(matrix: Floats) -> Floats:
    """Make any region that a matrix lacks an independent one of unit variance."""
    return np.where(np.isnan(matrix), np.eye(len(matrix)), matrix) if np.isnan(matrix.trace()) else matrix


def _of_eigenvalues(function: Callable[[Floats], Floats], matrix: Floats) -> Floats:
    """Apply a function to a symmetric matrix."""
    eigenvalues, axes = np.linalg.eigh(matrix)
    return np.asarray((axes * function(eigenvalues)) @ axes.T)


def _curvature(log_eigenvalues: Floats) -> float:
    """Estimate the curvature of half the squared distance to a matrix, from a typical gap between its eigenvalues."""
    half_gap = max(float(log_eigenvalues.std()) / np.sqrt(2), 1e-6)
    return float(half_gap / np.tanh(half_gap))
