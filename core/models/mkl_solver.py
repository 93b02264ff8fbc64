"""Multiple kernel learning by a primal-dual interior-point method, with a certified duality gap.

It finds the saddle point of   tᵀβ − ½ βᵀ (Σ d(η_m) K_m + ridge · I) β,   a maximum over β (summing to
0, and within a box for the hinge loss) and a minimum over η on the simplex. d(η) = η / (μ + (1 − μ) η)
gives the elastic-net penalty, and μ = 1 SimpleMKL's. docs/methods.md has the derivation.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.errors import ConvergenceError
from ..fitting.system_factors import CholeskyRoot, Root, RootOf

CERTIFIED_GAP = 1e-6
_TOL = 1e-7  # a margin, so that the weights of unused regions can then be set to exactly 0
MAX_ITER = 300  # most fits take under 20; thousands of samples with a large C may take 100
_SCREENING_RATIO = 0.002  # of a region's weight to its multiplier, below which it is set aside


class Kernels(Protocol):
    count: int
    rough_gap: float  # steps from above it need not be exact

    def products(self, members: Ints, beta: Floats) -> Floats:
        """(members, training samples) K_m β."""

    def linearised(self, members: Ints, beta: Floats, weights: Floats, rough: bool) -> tuple[Floats, RootOf]:
        """The products, and Σ weights_m K_m. If they may be `rough`, an approximation will do."""


@dataclass(frozen=True)
class Problem:
    kernels: Kernels
    target: Floats  # (training samples,) ±1 for the hinge loss
    C: float
    squared: bool = False  # C/2 · Σ residual², in place of C · Σ hinge
    mu: float = 1.0
    screening_gap: float = np.inf  # below which regions that look inactive are set aside

    def weights(self, eta: Floats) -> Floats:
        return np.asarray(eta / (self.mu + (1 - self.mu) * eta))

    def slopes(self, eta: Floats) -> Floats:
        return np.asarray(self.mu / (self.mu + (1 - self.mu) * eta) ** 2)

    def bounds(self, beta: Floats, bias: float, eta: Floats, products: Floats) -> tuple[float, float]:
        """The primal objective and the relative duality gap, from (regions, training samples) K_m β."""
        d, halves = self.weights(eta), products @ beta / 2
        decisions, gradient = d @ products + bias, halves * self.slopes(eta)
        if self.squared:
            loss, conjugate = ((self.target - decisions) ** 2).sum() / 2, float(beta @ beta) / (2 * self.C)
        else:
            loss, conjugate = np.maximum(0, 1 - self.target * decisions).sum(), 0.0
        primal = d @ halves + self.C * loss
        # d is concave in η, so its tangent bounds the best that any other η could do against this β.
        dual = self.target @ beta - conjugate - d @ halves - (gradient.max() - eta @ gradient)
        return float(primal), float(abs(primal - dual) / primal)


@dataclass(frozen=True)
class Solution:
    beta: Floats  # (training samples,)
    bias: float
    weights: Floats  # (regions,) d
    objective: float
    gap: float
    steps: int


def solve(problem: Problem) -> Solution:
    """Solve to a relative duality gap of `CERTIFIED_GAP`, or raise `ConvergenceError`.

    An aggressive first try screens out regions that look inactive, and takes Mehrotra's correction in full. The
    certificate covers every region, so where that goes wrong it costs only a second, careful try.
    """
    for aggressive in (True, False):
        solution = _certified(problem, *_descend(problem, aggressive))
        if solution.gap <= CERTIFIED_GAP:
            return solution
    raise ConvergenceError(
        f"The model's solver did not converge: its relative duality gap was {solution.gap:.1e} after {solution.steps} "
        f"steps, and {CERTIFIED_GAP:g} is required. Check the data for duplicated or degenerate samples."
    )


def _descend(problem: Problem, aggressive: bool) -> tuple[Floats, float, Floats, int]:
    """β, the bias and η of the iterate with the smallest gap, and the steps taken to it."""
    point, least = _Iterate(problem, aggressive), np.inf
    best = point.beta, point.bias, point.all_eta(), 0
    for step in range(MAX_ITER):
        rough = aggressive and least > problem.kernels.rough_gap
        products, root_of = problem.kernels.linearised(point.members, point.beta, problem.weights(point.eta), rough)
        objective, gap = problem.bounds(point.beta, point.bias, point.eta, products)
        if gap < least:
            least, best = gap, (point.beta, point.bias, point.all_eta(), step)
        if gap <= _TOL or not point.advance(products, root_of, gap * objective):
            break
        if aggressive and gap < problem.screening_gap:
            point.screen()
    return best


def _certified(problem: Problem, beta: Floats, bias: float, interior: Floats, steps: int) -> Solution:
    """An interior point leaves traces in unused regions. Drop those that the certificate can do without."""
    products = problem.kernels.products(np.arange(len(interior)), beta)
    for trace in (1e-5, 1e-6, 1e-7, 0):
        eta = np.where(interior > trace, interior, 0)
        eta /= eta.sum()
        objective, gap = problem.bounds(beta, bias, eta, products)
        if gap <= CERTIFIED_GAP:
            break
    return Solution(beta, bias, problem.weights(eta), objective, gap, steps)


class _Iterate:
    """The iterate. `slack` holds η and β's distances to its bounds; `dual` their multipliers."""

    def __init__(self, problem: Problem, aggressive: bool) -> None:
        self.problem, self.aggressive, self.m = problem, aggressive, problem.kernels.count
        target, uniform = problem.target, np.full(self.m, 1 / self.m)
        if problem.squared:
            self.beta = (target - target.mean()) / (1 + 1 / problem.C)
            self.slack = uniform
        else:
            class_sizes = np.where(target > 0, (target > 0).sum(), (target < 0).sum())
            alpha = min(problem.C / 4, 1.0) * class_sizes.min() / class_sizes
            self.beta = target * alpha
            self.slack = np.concatenate([uniform, alpha, problem.C - alpha])
        self.members = np.arange(self.m)  # the regions still in play
        self.bias = self.level = 0.0
        self.dual: Floats = np.empty(0)

    @property
    def eta(self) -> Floats:
        return self.slack[: self.m]

    def all_eta(self) -> Floats:
        eta = np.zeros(self.problem.kernels.count)
        eta[self.members] = self.eta
        return eta

    def screen(self) -> None:
        """Set aside regions whose weight is tiny beside their multiplier, the cost of raising it."""
        inactive = self.eta < np.minimum(_SCREENING_RATIO * self.dual[: self.m] / self.level, self.eta.mean())
        if inactive.any():
            kept = np.concatenate([~inactive, np.ones(len(self.slack) - self.m, bool)])
            self.members, self.slack, self.dual = self.members[~inactive], self.slack[kept], self.dual[kept]
            self.m = len(self.members)
            self.slack[: self.m] /= self.eta.sum()

    def advance(self, products: Floats, root_of: RootOf, gap: float) -> bool:
        """Take one predictor-corrector step (Mehrotra 1992), given the absolute gap. False if there is none to take."""
        problem, eta = self.problem, self.eta
        slopes = problem.slopes(eta)
        gradient = products @ self.beta / 2 * slopes
        if not len(self.dual):
            self.level = 1.2 * gradient.max() + 1e-3 * min(problem.C, 1)
            mean = (eta @ (self.level - gradient)) / self.m
            self.dual = np.concatenate(
                [self.level - gradient, max(mean, 0.5 * min(problem.C, 1)) / self.slack[self.m :]]
            )
        ridge = 1 / problem.C if problem.squared else 0.0
        stiffness = self.dual / self.slack
        curvature = 2 * gradient * (1 - problem.mu) / (problem.mu + (1 - problem.mu) * eta)
        diagonal = np.full(len(self.beta), ridge) + stiffness[self.m :].reshape(-1, len(self.beta)).sum(axis=0)
        try:
            system = _Newton(root_of(diagonal), products * slopes[:, None], stiffness[: self.m] + curvature)
        except np.linalg.LinAlgError:
            return False
        misfit = problem.target - problem.weights(eta) @ products - ridge * self.beta - self.bias

        def direction(aim: Floats) -> tuple[Floats, float, float, Floats, Floats]:
            """The step after which slack · dual would equal `aim`."""
            pull = aim / self.slack
            push = 0 if problem.squared else problem.target * np.subtract(*pull[self.m :].reshape(2, -1))
            beta, bias, weights, level = system.solve(misfit + push, gradient + pull[: self.m] - self.level)
            alpha = np.empty(0) if problem.squared else problem.target * beta
            slack = np.concatenate([weights, alpha, -alpha])
            return beta, bias, level, slack, pull - self.dual - stiffness * slack

        *_, slack, dual = direction(np.zeros(len(self.slack)))
        length, now = self._longest(slack, dual), self.slack @ self.dual
        centring = ((self.slack + length * slack) @ (self.dual + length * dual) / now) ** 3
        # d(η) is curved, so the gap can lag behind slack · dual. Racing on to the boundary would strand it there.
        centring = max(centring, min(1.0, 0.01 * gap / now))
        correction = (1.0 if self.aggressive else length) * slack * dual
        beta, bias, level, slack, dual = direction(centring * now / len(slack) - correction)
        length = min(1.0, 0.99 * self._longest(slack, dual, 2))
        self.beta = self.beta + length * beta
        self.bias, self.level = self.bias + length * bias, self.level + length * level
        self.slack, self.dual = self.slack + length * slack, self.dual + length * dual
        return bool(np.isfinite(length))

    def _longest(self, slack: Floats, dual: Floats, most: float = 1) -> float:
        return 1 / max(1 / most, -(slack / self.slack).min(), -(dual / self.dual).min())


class _Newton:
    """Solves  A Δβ + Gᵀ Δη + Δb = r,   G Δβ − E Δη − Δτ = −s,   with Δβ and Δη each summing to 0."""

    def __init__(self, root: Root, G: Floats, E: Floats) -> None:
        self.root = root  # of A
        whitened = root.forward(np.vstack([G, np.ones(G.shape[1])]))
        self.H, self.ones = whitened[:-1], whitened[-1]
        self.projected = self.H - np.outer(self._along_ones(self.H), self.ones)
        self.schur = CholeskyRoot(self.projected @ self.projected.T, E)
        self.uniform = self._by_schur(np.ones(len(E)))

    def solve(self, r: Floats, s: Floats) -> tuple[Floats, float, Floats, float]:
        whitened = self.root.forward(r[None])[0]
        free = self._by_schur(self.projected @ whitened + s)
        level = free.sum() / self.uniform.sum()
        eta = free - level * self.uniform
        rest = whitened - eta @ self.H
        bias = float(self._along_ones(rest))
        return self.root.backward(rest - bias * self.ones), bias, eta, level

    def _by_schur(self, vector: Floats) -> Floats:
        return self.schur.backward(self.schur.forward(vector[None])[0])

    def _along_ones(self, values: Floats) -> Floats:
        return np.asarray(values @ self.ones / (self.ones @ self.ones))
