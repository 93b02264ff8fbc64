"""The steps of a primal-dual interior-point method for MKL's `Problem`, whose symbols are used here."""

from functools import partial

import numpy as np

from ..base.arrays import Bools, Floats
from ..fitting.mkl_kernels import AtPoint
from ..fitting.newton_systems import Coefficients, NewtonStep, NewtonSystem
from .barrier import Barrier
from .mkl_problem import Point, Problem

_SCREENING_RATIO = 1e-4  # of a region's weight to its multiplier, below which it is set aside


class Iterate:
    """For each target, a point strictly inside the constraints, which moves towards the saddle point.

    The barrier's slack is η, and for the hinge loss then α = tβ and C − α. `level` is the multiplier of Σ η = 1.
    """

    def __init__(self, problem: Problem, careful: bool) -> None:
        self.problem, self.careful = problem, careful
        targets, n_regions = problem.targets, problem.kernels.count
        slack = np.full((len(targets), n_regions), 1 / n_regions)
        if problem.squared_loss:
            self.beta = (targets - targets.mean(axis=1, keepdims=True)) / (1 + 1 / problem.C)
        else:
            class_sizes = (targets.shape[1] + targets * targets.sum(axis=1, keepdims=True)) / 2
            alpha = np.minimum(0.4 * problem.C, 1) * class_sizes.min(axis=1, keepdims=True) / class_sizes
            self.beta, slack = targets * alpha, np.hstack([slack, alpha, problem.C - alpha])
        self.members = np.arange(n_regions)  # the regions still in play
        self.bias = self.level = np.zeros((len(targets), 1))
        self.barrier = Barrier(slack, np.empty(0))  # the first step sets the multipliers, since it has the gradient

    @property
    def eta(self) -> Floats:
        """The members' η, as a view of the slack."""
        return self.barrier.slack[:, : len(self.members)]

    @property
    def point(self) -> Point:
        return Point(self.beta, self.bias, self.eta)

    def keep(self, rows: Bools) -> None:
        """Go on with some of the targets."""
        self.problem = self.problem.take(np.flatnonzero(rows))
        self.beta, self.bias, self.level = self.beta[rows], self.bias[rows], self.level[rows]
        self.barrier.keep(rows, axis=0)

    def screen(self) -> None:
        """Set aside regions whose weight, for every target, is tiny beside their multiplier: the cost of raising it."""
        n_members, dual = len(self.members), self.barrier.dual
        least_weights = np.minimum(_SCREENING_RATIO * dual[:, :n_members] / self.level, 0.99 / n_members)
        is_active = (self.eta >= least_weights).any(axis=0)
        if is_active.all():
            return
        self.members = self.members[is_active]
        self.barrier.keep(np.concatenate([is_active, np.ones(dual.shape[1] - n_members, bool)]), axis=1)
        self.eta[:] /= self.eta.sum(axis=1, keepdims=True)

    def advance(self, at_point: AtPoint, gaps: Floats) -> bool:
        """Take one step, given the (targets, 1) absolute gaps. Return False if there is none."""
        problem, eta = self.problem, self.eta
        slopes = problem.slopes(eta)
        gradient = np.abs(at_point.half_norms) * slopes
        if not len(self.barrier.dual):
            self._start_multipliers(gradient)
        stiffness = self.barrier.stiffness
        E = stiffness[:, : len(self.members)] + gradient * problem.bends(eta)
        misfit = problem.targets - at_point.outputs - self.bias
        if problem.squared_loss:
            D = np.broadcast_to(1 / problem.C, misfit.shape)
            misfit -= D * self.beta
        else:
            D = np.add(*self._of_box(stiffness))
        try:
            system = at_point.factorise(Coefficients(slopes, D, E, np.abs(self.level)))
        except np.linalg.LinAlgError:
            return False

        # d(η) is curved, so the gap can lag behind slack · dual. Racing on to the boundary would strand it there.
        direction = partial(self._direction, system, misfit, gradient - self.level)
        length, step = self.barrier.advance(direction, 0.01 * gaps, self.careful)
        self.beta = self.beta + length * step.beta
        self.bias = self.bias + length * step.bias
        self.level = self.level + length * step.level
        return bool(np.isfinite(length).all())

    def _start_multipliers(self, gradient: Floats) -> None:
        """Choose the first level above every region's gradient, so that all multipliers are positive."""
        n_members, scale = len(self.members), np.minimum(self.problem.C, 1)
        self.level = 1.2 * gradient.max(axis=1, keepdims=True) + 1e-3 * scale
        of_eta = self.level - gradient
        mean_product = np.vecdot(self.eta, of_eta)[:, None] / n_members
        of_box = np.maximum(mean_product, 0.5 * scale) / self.barrier.slack[:, n_members:]
        self.barrier.dual = np.hstack([of_eta, of_box])

    def _direction(
        self, system: NewtonSystem, misfit: Floats, excess: Floats, pull: Floats
    ) -> tuple[Floats, NewtonStep]:
        """Find Newton's step. `misfit` and `excess` are what is left of the conditions on β and on η."""
        targets, excess = self.problem.targets, excess + pull[:, : len(self.members)]
        if self.problem.squared_loss:
            step = system.solve(misfit, excess)
            return step.eta, step
        from_zero, from_C = self._of_box(pull)
        step = system.solve(misfit + targets * (from_zero - from_C), excess)
        alpha = targets * step.beta
        return np.concatenate([step.eta, alpha, -alpha], axis=1), step

    def _of_box(self, values: Floats) -> tuple[Floats, Floats]:
        """From values that are laid out as the slack, take those of α and those of C − α."""
        n_samples = self.beta.shape[1]
        return values[:, -2 * n_samples : -n_samples], values[:, -n_samples:]
