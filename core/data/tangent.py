"""The tangent embedding of covariance matrices (Varoquaux et al. 2010), whose reference is learned from some samples.

A matrix C becomes log(R^−½ C R^−½), where the reference R is the geometric mean of the training samples' matrices.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ..base.arrays import Floats, Ints

_TOLERANCE = 0.003  # the RMS of the mean embedding, which is 0 at the geometric mean
_MAX_STEPS = 20
_CACHE_BYTES = 2**30


class Embedding(NamedTuple):
    reference: Floats  # (regions, regions)
    values: Floats  # (samples, connections) the upper triangles, with 0 where a sample lacks a region


@dataclass(frozen=True, eq=False)
class Covariances:
    """Each sample's covariance matrix. Embeddings are kept, since every method and readout asks for the same folds."""

    matrices: Floats  # (all samples, regions, regions) with NaN for a region that a sample lacks
    logarithms: Floats  # their upper triangles with the diagonal, as (all samples, entries)
    rows: Ints  # the samples that this object stands for
    _embeddings: dict[bytes, Embedding] = field(default_factory=dict)  # of all samples, by the training rows

    @classmethod
    def of(cls, matrices: Floats) -> Self:
        upper = np.triu_indices(matrices.shape[1])
        logarithms = np.zeros((len(matrices), len(upper[0])), np.float32)
        for row, matrix in enumerate(matrices):
            logarithms[row] = _Tangent(np.eye(len(matrix))).embed(matrix)[0][upper]
        return cls(matrices, logarithms, np.arange(len(matrices)))

    def take(self, rows: Ints) -> Self:
        return replace(self, rows=self.rows[rows])

    def learned_from(self, train: Ints) -> Embedding:
        """Embed every sample at the geometric mean of these samples."""
        key = self.rows[train].tobytes()
        embedding = self._embeddings.get(key) or self._learn(self.rows[train])
        if (len(self._embeddings) + 1) * embedding.values.nbytes <= _CACHE_BYTES:
            self._embeddings[key] = embedding
        is_whole = np.array_equal(self.rows, np.arange(len(self.matrices)))
        return embedding if is_whole else embedding._replace(values=embedding.values[self.rows])

    def embedded_at(self, reference: Floats) -> Floats:
        """Embed every sample at a reference that was learned elsewhere, as (samples, connections)."""
        values = self._empty_values()
        self._embed(self.rows, reference, values)
        return values[self.rows]

    def _learn(self, train: Ints) -> Embedding:
        """Start from the log-Euclidean mean, and take Newton's steps until the training embeddings' mean is near 0."""
        mean_logarithm = np.zeros(self.matrices.shape[1:])
        mean_logarithm[np.triu_indices(len(mean_logarithm))] = self.logarithms[train].mean(axis=0, dtype=float)
        reference, values = _of_eigenvalues(np.exp, mean_logarithm.T), self._empty_values()
        for step in range(_MAX_STEPS + 1):
            mean, curvature = self._embed(train, reference, values)
            if step == _MAX_STEPS or np.sqrt(np.square(mean).mean()) < _TOLERANCE:
                break
            root = _of_eigenvalues(np.sqrt, reference)
            reference = root @ _of_eigenvalues(np.exp, mean / curvature) @ root
        self._embed(np.setdiff1d(np.arange(len(values)), train), reference, values)
        return Embedding(reference, values)

    def _embed(self, rows: Ints, reference: Floats, values: Floats) -> tuple[Floats, float]:
        """Write these rows of `values`. Return their mean as a matrix, and the mean curvature of their distances."""
        tangent, upper = _Tangent(reference), np.triu_indices(len(reference), 1)
        total, curvature = np.zeros_like(reference), 0.0
        for row in rows:
            embedded, log_eigenvalues = tangent.embed(self.matrices[row])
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
        self.whitening = _of_eigenvalues(lambda values: values**-0.5, reference)

    def embed(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Embed a matrix, and give its logarithm's eigenvalues too. Regions that it lacks are left out of both."""
        is_present = ~np.isnan(matrix.diagonal())
        if not is_present.all():
            block, embedded = np.ix_(is_present, is_present), np.zeros(matrix.shape)
            embedded[block], log_eigenvalues = _Tangent(self.reference[block]).embed(matrix[block])
            return embedded, log_eigenvalues
        eigenvalues, axes = np.linalg.eigh(self.whitening @ matrix.astype(float) @ self.whitening)
        log_eigenvalues = np.log(eigenvalues)
        return (axes * log_eigenvalues) @ axes.T, log_eigenvalues


def _of_eigenvalues(function: Callable[[Floats], Floats], matrix: Floats) -> Floats:
    """Apply a function to a symmetric matrix, of which only the lower triangle is read."""
    eigenvalues, axes = np.linalg.eigh(matrix)
    return np.asarray((axes * function(eigenvalues)) @ axes.T)


def _curvature(log_eigenvalues: Floats) -> float:
    """Estimate the curvature of half the squared distance to a matrix, from a typical gap between its eigenvalues."""
    half_gap = max(float(log_eigenvalues.std()) / np.sqrt(2), 1e-6)
    return float(half_gap / np.tanh(half_gap))
