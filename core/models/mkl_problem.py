"""The optimisation problem of multiple kernel learning, and the bounds that certify a solution.

It is the saddle point of   tᵀβ − ½ βᵀ (Σ d(η_m) K_m + ridge · I) β,   a maximum over β (summing to
0, and within a box for the hinge loss) and a minimum over η on the simplex. d(η) = η / (μ + (1 − μ) η)
gives the elastic-net penalty, and μ = 1 SimpleMKL's. docs/methods.md has the derivation.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..base.arrays import Floats, Ints
from ..fitting.mkl_kernels import Kernels


class Point(NamedTuple):
    """A candidate solution for each target."""

    beta: Floats
    bias: Floats  # (targets, 1)
    eta: Floats


@dataclass(frozen=True)
class Problem:
    """Several targets' problems. β is (targets, training samples), and η and d are (targets, regions)."""

    kernels: Kernels
    targets: Floats  # (targets, training samples) t, which is ±1 for the hinge loss
    C: Floats  # (targets, 1)
    squared_loss: bool = False  # C/2 · Σ residual², in place of C · Σ hinge
    mu: float = 1.0

    def take(self, rows: Ints) -> Self:
        """Keep some of the targets."""
        return replace(self, targets=self.targets[rows], C=self.C[rows])

    def weights(self, eta: Floats) -> Floats:
        """Compute the kernels' weights d(η)."""
        return np.asarray(eta / (self.mu + (1 - self.mu) * eta))

    def slopes(self, eta: Floats) -> Floats:
        """Compute the weights' derivatives d′(η)."""
        return np.asarray(self.mu / (self.mu + (1 - self.mu) * eta) ** 2)

    def bends(self, eta: Floats) -> Floats:
        """Compute −d″(η) / d′(η)."""
        return np.asarray(2 * (1 - self.mu) / (self.mu + (1 - self.mu) * eta))

    def objectives_and_gaps(self, point: Point, half_norms: Floats, outputs: Floats) -> tuple[Floats, Floats]:
        """Compute each target's primal objective and relative duality gap, from ½ βᵀ K_m β and Σ d_m K_m β."""
        C, decisions = self.C[:, 0], outputs + point.bias
        penalty, dual = np.vecdot(self.weights(point.eta), half_norms), np.vecdot(self.targets, point.beta)
        if self.squared_loss:
            loss = np.square(self.targets - decisions).sum(axis=1) / 2
            dual -= np.vecdot(point.beta, point.beta) / (2 * C)
        else:
            loss = np.maximum(0, 1 - self.targets * decisions).sum(axis=1)
        # d is concave in η, so its tangent bounds the best that any other η could do against this β.
        gradient = half_norms * self.slopes(point.eta)
        dual -= penalty + gradient.max(axis=1) - np.vecdot(point.eta, gradient)
        primal = penalty + C * loss
        return primal, np.abs(primal - dual) / primal
