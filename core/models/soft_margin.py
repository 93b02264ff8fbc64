"""The SVM for many targets in step, by a primal-dual interior-point method.

It minimises ½ βᵀ K β − tᵀβ, with β summing to 0 and each α = tβ between 0 and C. Its steps are few however near to
singular K is, as it is with few features, where LIBSVM's run into millions.
"""

import numpy as np

from ..base.arrays import Bools, Floats
from .barrier import Barrier
from .hard_margin import Solutions
from .margin_systems import Kernel
from .mkl_solver import CERTIFIED_GAP

_TOL = 1e-10  # decision values are out by about its square root
_NEAR = 1e-7  # the relative gap that slack · dual must promise before the true one is worth computing
_MAX_STEPS = 100


def solve_soft_margin(kernel: Kernel, signs: Floats, C: float) -> Solutions:
    """Solve for (targets, samples) signs. Those whose relative duality gap is certified count as solved."""
    best, smallest_gaps = np.zeros(signs.shape), np.full(len(signs), np.inf)
    points, rows = _Points(kernel, signs, C), np.arange(len(signs))  # of the targets that are still open
    for _ in range(_MAX_STEPS):
        try:
            points.advance()
        except np.linalg.LinAlgError:
            break
        if points.promised_gaps().min() > _NEAR:
            continue
        beta, gaps = points.feasible_beta_and_gaps()
        is_better = gaps < smallest_gaps[rows]
        best[rows[is_better]], smallest_gaps[rows[is_better]] = beta[is_better], gaps[is_better]
        is_open = (gaps > _TOL) & (is_better | (smallest_gaps[rows] > CERTIFIED_GAP))
        if not is_open.any():
            break
        points.keep(is_open)
        rows = rows[is_open]
    return Solutions(best, _best_bias(kernel.times(best), signs), smallest_gaps <= CERTIFIED_GAP)


def _best_bias(outputs: Floats, signs: Floats) -> Floats:
    """Find the bias with the least hinge loss. Where a range is as good, take its middle, as LIBSVM does."""
    kinks, n_positive = np.sort(signs - outputs, axis=1), (signs > 0).sum(axis=1, keepdims=True)
    return np.asarray(np.take_along_axis(kinks, np.hstack([n_positive - 1, n_positive]), axis=1).mean(axis=1))


class _Points:
    """A point strictly inside the bounds for each target. The barrier's slack is α, and then C − α."""

    def __init__(self, kernel: Kernel, signs: Floats, C: float) -> None:
        self.kernel, self.signs, self.C = kernel, signs, C
        alpha = np.full(signs.shape, min(C / 2, 1.0))  # with a rare class, to start from a sum of 0 takes more steps
        slack = np.hstack([alpha, C - alpha])
        self.barrier = Barrier(slack, 1.5 * min(C, 1) / slack)
        self.model = np.zeros((len(signs), kernel.model_size))

    @property
    def alpha(self) -> Floats:
        return self.barrier.slack[:, : self.signs.shape[1]]

    def keep(self, rows: Bools) -> None:
        self.signs, self.model = self.signs[rows], self.model[rows]
        self.barrier.keep(rows, axis=0)

    def promised_gaps(self) -> Floats:
        """Estimate each target's relative duality gap, as if every step had been exact."""
        return np.asarray(self.barrier.complementarity[:, 0] / self.alpha.sum(axis=1))

    def feasible_beta_and_gaps(self) -> tuple[Floats, Floats]:
        """Compute β, with what is left of its sum taken off the heavier class, and its relative duality gap."""
        beta = self.signs * self.alpha
        excess = beta.sum(axis=1, keepdims=True)
        of_heavier = beta * ((beta > 0) == (excess > 0))
        beta -= of_heavier * (excess / of_heavier.sum(axis=1, keepdims=True))
        outputs = self.kernel.times(beta)
        half_norms = np.vecdot(outputs, beta) / 2
        primal = half_norms + self.C * np.maximum(0, 1 - self.signs * (outputs + self.model[:, -1:])).sum(axis=1)
        return beta, np.abs(primal - np.vecdot(self.signs, beta) + half_norms) / primal

    def advance(self) -> None:
        """Take one step, or raise `LinAlgError`."""
        signs, stiffness, n = self.signs, self.barrier.stiffness, self.signs.shape[1]
        solve = self.kernel.solver(stiffness[:, :n] + stiffness[:, n:], signs * self.alpha, self.model)

        def direction(pull: Floats) -> tuple[Floats, Floats]:
            beta, model = solve(signs * (1 + pull[:, :n] - pull[:, n:]))
            alpha = signs * beta
            return np.concatenate([alpha, -alpha], axis=1), model

        length, model = self.barrier.advance(direction)
        self.model += length * model
