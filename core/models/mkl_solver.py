"""The solver of MKL's `Problem`: interior-point steps, until the duality gap certifies the solution."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Floats
from ..base.errors import ConvergenceError
from ..fitting.mkl_kernels import Solution
from .interior_point import Iterate
from .lasso import solve_as_lasso
from .mkl_problem import Problem

CERTIFIED_GAP = 1e-6
_TOL = 1e-7  # a margin, so that the weights of unused regions can then be set to exactly 0
MAX_ITER = 300  # most fits take under 20; thousands of samples with a large C may take 100


class _Snapshot(NamedTuple):
    """An iterate as it was after some steps."""

    beta: Floats
    bias: float
    eta: Floats  # of all regions
    steps: int


def solve(problem: Problem) -> Solution:
    """Solve to a relative duality gap of `CERTIFIED_GAP`, or raise `ConvergenceError`.

    An aggressive first try screens out regions that look inactive, and takes Mehrotra's correction in full. The
    certificate covers every region, so where that goes wrong it costs only a second, careful try.
    """
    if (shortcut := solve_as_lasso(problem)) is not None:
        solution = _certify(problem, _Snapshot(*shortcut))
        if solution.gap <= CERTIFIED_GAP:
            return solution
    for aggressive in (True, False):
        solution = _certify(problem, _descend(problem, aggressive))
        if solution.gap <= CERTIFIED_GAP:
            return solution
    raise ConvergenceError(
        f"The model's solver did not converge: its relative duality gap was {solution.gap:.1e} after {solution.steps} "
        f"steps, and {CERTIFIED_GAP:g} is required. Check the data for duplicated or degenerate samples."
    )


def _descend(problem: Problem, aggressive: bool) -> _Snapshot:
    """Step until the gap is small enough or no step is left, and return the iterate that had the smallest gap."""
    point, smallest_gap = Iterate(problem, aggressive), np.inf
    best = _Snapshot(point.beta, point.bias, point.eta_of_all_regions(), 0)
    for step in range(MAX_ITER):
        rough = aggressive and smallest_gap > problem.kernels.rough_gap
        products, factorise = problem.kernels.linearise(point.members, point.beta, problem.weights(point.eta), rough)
        objective, gap = problem.objective_and_gap(point.beta, point.bias, point.eta, products)
        if gap < smallest_gap:
            smallest_gap = gap
            best = _Snapshot(point.beta, point.bias, point.eta_of_all_regions(), step)
        if gap <= _TOL:
            break
        has_moved = point.advance(products, factorise, gap * objective)
        if not has_moved:
            break
        if aggressive and gap < problem.screening_gap:
            point.screen()
    return best


def _certify(problem: Problem, point: _Snapshot) -> Solution:
    """Compute the exact gap over all regions, after dropping the tiny weights that the certificate can do without.

    An interior point leaves such traces in the regions that it does not use.
    """
    products = problem.kernels.products(np.arange(len(point.eta)), point.beta)
    for cutoff in (1e-5, 1e-6, 1e-7, 0):
        eta = np.where(point.eta > cutoff, point.eta, 0)
        eta /= eta.sum()
        objective, gap = problem.objective_and_gap(point.beta, point.bias, eta, products)
        if gap <= CERTIFIED_GAP:
            break
    return Solution(point.beta, point.bias, problem.weights(eta), objective, gap, point.steps)
