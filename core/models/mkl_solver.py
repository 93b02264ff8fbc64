"""The solver of MKL's `Problem`: interior-point steps, until the duality gap certifies the solution."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..base.arrays import Ints
from ..base.errors import ConvergenceError
from ..fitting.mkl_kernels import Need, Solution
from .interior_point import Iterate
from .lasso import is_lasso, solve_as_lasso
from .mkl_problem import Point, Problem
from .working_set import solve_on_working_set, suits_working_set

CERTIFIED_GAP = 1e-6
_TOL = 1e-7  # a margin, so that the weights of unused regions can then be set to exactly 0
_ROUGH_GAP = 3e-4  # above which steps need not be exact
_MAX_ROUGH_STEPS = 20  # with a large C, rounding can hold the gap above that
TRACE = 1e-5  # the weight that an interior point may leave in a region that it does not use
MAX_ITER = 300  # most fits take under 20; thousands of samples with a large C may take 100

_Attempt = Callable[[Problem], tuple[Point, Ints] | None]  # may give a point, and each target's number of steps


def solve(problem: Problem) -> list[Solution]:
    """Solve for each target to a relative duality gap of `CERTIFIED_GAP`, or raise `ConvergenceError`.

    Each attempt takes the targets that those before it have left. The certificate covers every region exactly, so a
    shortcut that goes wrong costs only another attempt.
    """
    solutions: dict[int, Solution] = {}
    waiting = np.arange(len(problem.targets))
    for attempt, at_once in _attempts(problem):
        for rows in np.array_split(waiting, -(-len(waiting) // at_once)):
            part = problem.take(rows)
            if found := attempt(part):
                solutions.update(zip(rows.tolist(), _certify(part, *found), strict=True))
        waiting = np.setdiff1d(waiting, [row for row, solution in solutions.items() if solution.gap <= CERTIFIED_GAP])
        if not len(waiting):
            return [solutions[row] for row in range(len(solutions))]
    failed = solutions[waiting[0]]
    raise ConvergenceError(
        f"The model's solver did not converge: its relative duality gap was {failed.gap:.1e} after {failed.steps} "
        f"steps, and {CERTIFIED_GAP:g} is required. Check the data for duplicated or degenerate samples."
    )


def _attempts(problem: Problem) -> Iterator[tuple[_Attempt, int]]:
    """List the ways to a solution from the quickest to the safest, with the number of targets that each takes."""
    if is_lasso(problem):
        yield solve_as_lasso, len(problem.targets)
    aggressive = partial(_descend, aggressive=True)
    if suits_working_set(problem):
        yield partial(solve_on_working_set, aggressive), 1
    yield aggressive, problem.kernels.targets_at_once
    yield partial(_descend, aggressive=False), 1


def _descend(problem: Problem, aggressive: bool) -> tuple[Point, Ints]:
    """Step until the gaps are small enough or no step is left, and give each target the point with its smallest gap.

    An `aggressive` descent takes rough steps, sets aside regions that look inactive, and takes Mehrotra's correction
    in full.
    """
    iterate, n_targets = Iterate(problem, careful=not aggressive), len(problem.targets)
    best = Point(*(np.array(part) for part in iterate.point))
    smallest_gaps, steps = np.full(n_targets, np.inf), np.zeros(n_targets, int)
    rows, need = np.arange(n_targets), Need.NOTHING if aggressive else Need.EVERYTHING  # of the targets still open
    for step in range(MAX_ITER):
        point = iterate.point
        at_point = problem.kernels.at(iterate.members, point.beta, problem.weights(point.eta), need)
        objectives, gaps = iterate.problem.objectives_and_gaps(point, at_point.half_norms, at_point.outputs)
        for position in np.flatnonzero(gaps < smallest_gaps[rows]):
            row = rows[position]
            smallest_gaps[row], steps[row] = gaps[position], step
            best.beta[row], best.bias[row], best.eta[row] = point.beta[position], point.bias[position], 0
            best.eta[row, iterate.members] = point.eta[position]
        is_open = gaps > _TOL
        if not is_open.any() or not iterate.advance(at_point, (gaps * objectives)[:, None]):
            break
        if not is_open.all():
            rows = rows[is_open]
            iterate.keep(is_open)
        if aggressive:
            iterate.screen()
        if aggressive and (gaps.min() < _ROUGH_GAP or step >= _MAX_ROUGH_STEPS):
            need = Need.PRODUCTS
    return best, steps


def _certify(problem: Problem, point: Point, steps: Ints) -> list[Solution]:
    """Compute the exact gaps over all regions, after dropping the traces that the certificate can do without."""
    products = problem.kernels.products(np.arange(problem.kernels.count), point.beta)
    half_norms = np.matvec(products, point.beta) / 2
    cutoffs = np.full(len(steps), TRACE)
    for next_cutoff in (1e-6, 1e-7, 0, 0):
        eta = np.where(point.eta > cutoffs[:, None], point.eta, 0)
        eta /= eta.sum(axis=1, keepdims=True)
        weights = problem.weights(eta)
        outputs = np.vecmat(weights, products)
        objectives, gaps = problem.objectives_and_gaps(point._replace(eta=eta), half_norms, outputs)
        if (gaps <= CERTIFIED_GAP).all():
            break
        cutoffs[gaps > CERTIFIED_GAP] = next_cutoff
    numbers = objectives.tolist(), gaps.tolist(), steps.tolist()
    return list(map(Solution, point.beta, point.bias[:, 0].tolist(), weights, *numbers))
