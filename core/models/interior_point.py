"""The steps of a primal-dual interior-point method for MKL's `Problem`, whose symbols are used here."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Floats
from ..fitting.system_factors import Cholesky, Factorise, Factors
from .mkl_problem import Problem

_SCREENING_RATIO = 0.002  # of a region's weight to its multiplier, below which it is set aside


class _Direction(NamedTuple):
    """A change to each part of an `Iterate`."""

    beta: Floats
    bias: float
    level: float
    slack: Floats
    dual: Floats


class _NewtonStep(NamedTuple):
    """The solution of a `_NewtonSystem`."""

    beta: Floats
    bias: float
    eta: Floats
    level: float


class _NewtonSystem:
    """The system  A Δβ + Gᵀ Δη + Δb = r,   G Δβ − E Δη − Δτ = −s,   with Δβ and Δη each summing to 0.

    A is (samples, samples) and factorised, G is (regions, samples), and E is a (regions,) diagonal. b is the bias and τ
    the level. Δβ is eliminated, which leaves the Schur complement, a (regions, regions) system.
    """

    def __init__(self, A: Factors, G: Floats, E: Floats) -> None:
        self.A, self.G = A, G
        solved_ones = A.solve(np.ones(G.shape[1]))
        self.shares, self.total = solved_ones / solved_ones.sum(), solved_ones.sum()
        along_ones = G @ self.shares
        self.schur = Cholesky(A.inverse_products(G) - np.outer(self.total * along_ones, along_ones), E)
        self.eta_per_level = self.schur.solve(np.ones(len(E)))

    def solve(self, r: Floats, s: Floats) -> _NewtonStep:
        beta, bias = self._solve_for_beta(r)
        unconstrained_eta = self.schur.solve(self.G @ beta + s)
        level = unconstrained_eta.sum() / self.eta_per_level.sum()
        eta = unconstrained_eta - level * self.eta_per_level
        if len(eta) > 1:  # a lone weight cannot move
            beta, bias = self._solve_for_beta(r - eta @ self.G)
        return _NewtonStep(beta, bias, eta, level)

    def _solve_for_beta(self, r: Floats) -> tuple[Floats, float]:
        """Solve A Δβ + Δb = r, with Δβ summing to 0."""
        unconstrained = self.A.solve(r)
        excess = unconstrained.sum()
        return unconstrained - excess * self.shares, excess / self.total


class _Linearisation(NamedTuple):
    """The optimality conditions at one iterate, which its predictor and corrector share."""

    system: _NewtonSystem
    misfit: Floats  # (samples,) the saddle function's gradient in β, less the bias
    gradient: Floats  # (members,) minus its gradient in η
    stiffness: Floats  # dual / slack


class Iterate:
    """A point strictly inside the constraints, which moves towards the saddle point.

    `slack` holds all that must stay positive: η, and for the hinge loss then α = tβ and C − α. `dual` holds their
    multipliers, and `level` is the multiplier of Σ η = 1. An `aggressive` one takes Mehrotra's correction in full.
    """

    def __init__(self, problem: Problem, aggressive: bool) -> None:
        self.problem, self.aggressive = problem, aggressive
        target, n_regions = problem.target, problem.kernels.count
        uniform = np.full(n_regions, 1 / n_regions)
        if problem.squared_loss:
            self.beta = (target - target.mean()) / (1 + 1 / problem.C)
            self.slack = uniform
        else:
            class_sizes = np.where(target > 0, (target > 0).sum(), (target < 0).sum())
            alpha = min(problem.C / 4, 1.0) * class_sizes.min() / class_sizes
            self.beta = target * alpha
            self.slack = np.concatenate([uniform, alpha, problem.C - alpha])
        self.members = np.arange(n_regions)  # the regions still in play
        self.bias = self.level = 0.0
        self.dual: Floats = np.empty(0)  # set by the first step, which has the gradient

    @property
    def eta(self) -> Floats:
        """The members' η, as a view of `slack`."""
        return self.slack[: len(self.members)]

    def eta_of_all_regions(self) -> Floats:
        """Copy η, with 0 for the regions that were set aside."""
        eta = np.zeros(self.problem.kernels.count)
        eta[self.members] = self.eta
        return eta

    def screen(self) -> None:
        """Set aside regions whose weight is tiny beside their multiplier, the cost of raising it."""
        n_members = len(self.members)
        is_inactive = self.eta < np.minimum(_SCREENING_RATIO * self.dual[:n_members] / self.level, self.eta.mean())
        if not is_inactive.any():
            return
        stays = np.concatenate([~is_inactive, np.ones(len(self.slack) - n_members, bool)])
        self.members = self.members[~is_inactive]
        self.slack, self.dual = self.slack[stays], self.dual[stays]
        self.eta[:] /= self.eta.sum()

    def advance(self, products: Floats, factorise: Factorise, gap: float) -> bool:
        """Take one predictor-corrector step (Mehrotra 1992), given the absolute gap. Return False if there is none."""
        try:
            conditions = self._linearise(products, factorise)
        except np.linalg.LinAlgError:
            return False
        predictor = self._direction(conditions, np.zeros(len(self.slack)))
        step = self._direction(conditions, self._corrector_aim(predictor, gap))
        length = min(1.0, 0.99 * self._longest_step(step, limit=2))
        self.beta = self.beta + length * step.beta
        self.bias = self.bias + length * step.bias
        self.level = self.level + length * step.level
        self.slack = self.slack + length * step.slack
        self.dual = self.dual + length * step.dual
        return bool(np.isfinite(length))

    def _start_multipliers(self, gradient: Floats) -> None:
        """Choose the first level above every region's gradient, so that all multipliers are positive."""
        n_members, scale = len(self.members), min(self.problem.C, 1)
        self.level = 1.2 * gradient.max() + 1e-3 * scale
        of_eta = self.level - gradient
        mean_product = (self.eta @ of_eta) / n_members
        of_box = max(mean_product, 0.5 * scale) / self.slack[n_members:]
        self.dual = np.concatenate([of_eta, of_box])

    def _linearise(self, products: Floats, factorise: Factorise) -> _Linearisation:
        """Set up and factorise Newton's system at this point, from (members, training samples) K_m β."""
        problem, eta = self.problem, self.eta
        n_members, n_samples = products.shape
        slopes = problem.slopes(eta)
        gradient = products @ self.beta / 2 * slopes
        if not len(self.dual):
            self._start_multipliers(gradient)
        stiffness = self.dual / self.slack
        curvature = 2 * gradient * (1 - problem.mu) / (problem.mu + (1 - problem.mu) * eta)
        diagonal = np.full(n_samples, problem.ridge) + stiffness[n_members:].reshape(-1, n_samples).sum(axis=0)
        system = _NewtonSystem(factorise(diagonal), products * slopes[:, None], stiffness[:n_members] + curvature)
        misfit = problem.target - problem.weights(eta) @ products - problem.ridge * self.beta - self.bias
        return _Linearisation(system, misfit, gradient, stiffness)

    def _direction(self, conditions: _Linearisation, aim: Floats) -> _Direction:
        """Find the step after which slack · dual would equal `aim`."""
        problem, n_members = self.problem, len(self.members)
        pull = aim / self.slack  # away from each bound
        eta_residual = conditions.gradient + pull[:n_members] - self.level
        if problem.squared_loss:
            step = conditions.system.solve(conditions.misfit, eta_residual)
            slack = step.eta
        else:
            from_zero, from_C = pull[n_members:].reshape(2, -1)
            step = conditions.system.solve(conditions.misfit + problem.target * (from_zero - from_C), eta_residual)
            alpha = problem.target * step.beta
            slack = np.concatenate([step.eta, alpha, -alpha])
        dual = pull - self.dual - conditions.stiffness * slack
        return _Direction(step.beta, step.bias, step.level, slack, dual)

    def _corrector_aim(self, predictor: _Direction, gap: float) -> Floats:
        """Choose the slack · dual to aim for: the less the predictor would gain, the further from the boundary."""
        length = self._longest_step(predictor, limit=1)
        complementarity = self.slack @ self.dual
        predicted = (self.slack + length * predictor.slack) @ (self.dual + length * predictor.dual)
        centring = (predicted / complementarity) ** 3
        # d(η) is curved, so the gap can lag behind slack · dual. Racing on to the boundary would strand it there.
        centring = max(centring, min(1.0, 0.01 * gap / complementarity))
        correction = (1.0 if self.aggressive else length) * predictor.slack * predictor.dual
        return np.asarray(centring * complementarity / len(self.slack) - correction)

    def _longest_step(self, direction: _Direction, limit: float) -> float:
        """Find the step length at which a slack or a multiplier first reaches 0, or else `limit`."""
        return 1 / max(1 / limit, -(direction.slack / self.slack).min(), -(direction.dual / self.dual).min())
