"""The optimisation problem of multiple kernel learning, and the bounds that certify a solution.

It is the saddle point of   tᵀβ − ½ βᵀ (Σ d(η_m) K_m + ridge · I) β,   a maximum over β (summing to
0, and within a box for the hinge loss) and a minimum over η on the simplex. d(η) = η / (μ + (1 − μ) η)
gives the elastic-net penalty, and μ = 1 SimpleMKL's. docs/methods.md has the derivation.
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats
from ..fitting.mkl_kernels import Kernels


@dataclass(frozen=True)
class Problem:
    """One output's problem. β is (training samples,), and η and d are (regions,)."""

    kernels: Kernels
    target: Floats  # (training samples,) t, which is ±1 for the hinge loss
    C: float
    squared_loss: bool = False  # C/2 · Σ residual², in place of C · Σ hinge
    mu: float = 1.0
    screening_gap: float = np.inf  # below which regions that look inactive are set aside

    @property
    def ridge(self) -> float:
        return 1 / self.C if self.squared_loss else 0.0

    def weights(self, eta: Floats) -> Floats:
        """Compute the kernels' weights d(η)."""
        return np.asarray(eta / (self.mu + (1 - self.mu) * eta))

    def slopes(self, eta: Floats) -> Floats:
        """Compute the weights' derivatives d′(η)."""
        return np.asarray(self.mu / (self.mu + (1 - self.mu) * eta) ** 2)

    def objective_and_gap(self, beta: Floats, bias: float, eta: Floats, products: Floats) -> tuple[float, float]:
        """Compute the primal objective and the relative duality gap, from (regions, training samples) K_m β."""
        d = self.weights(eta)
        half_norms = products @ beta / 2  # ½ βᵀ K_m β
        decisions = d @ products + bias
        if self.squared_loss:
            loss = ((self.target - decisions) ** 2).sum() / 2
            conjugate = float(beta @ beta) / (2 * self.C)
        else:
            loss = np.maximum(0, 1 - self.target * decisions).sum()
            conjugate = 0.0
        primal = d @ half_norms + self.C * loss
        # d is concave in η, so its tangent bounds the best that any other η could do against this β.
        gradient = half_norms * self.slopes(eta)
        dual = self.target @ beta - conjugate - d @ half_norms - (gradient.max() - eta @ gradient)
        return float(primal), float(abs(primal - dual) / primal)
