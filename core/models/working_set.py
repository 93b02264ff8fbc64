"""A shortcut to MKL's solution for the hinge loss, where samples are many and their classes lie well apart.

Samples beyond the margin have no part in the solution. So it is sought on a few, to which those that their model
leaves within the margin are added, until there are none.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..base.arrays import Floats, Ints
from ..fitting.mkl_kernels import Restrictable
from ..fitting.sides import FEW_SAMPLES
from .mkl_problem import Point, Problem

_SHARE_ADDED = 0.15  # of all samples, in each round
_NEAR = 1.25  # samples with a smaller margin are likely to be needed in the next round
_MOST_WITHIN = (0.85, 0.5, 0.4, 0.4, 0.4, 0.4)  # for each round, the share within the margin at which to give up
_NEGLIGIBLE = 1e-7  # a kernel's weight that moves no margin


def suits_working_set(problem: Problem) -> bool:
    """Tell whether the shortcut is worth trying."""
    kernels, is_large = problem.kernels, problem.targets.shape[1] > FEW_SAMPLES
    return is_large and not problem.squared_loss and isinstance(kernels, Restrictable) and kernels.is_worth_restricting


def solve_on_working_set(
    descend: Callable[[Problem], tuple[Point, Ints]], problem: Problem
) -> tuple[Point, Ints] | None:
    """Find a single target's point and number of steps, or None if too many samples matter."""
    kernels, (signs,) = problem.kernels, problem.targets
    assert isinstance(kernels, Restrictable)
    n_added, steps = int(_SHARE_ADDED * len(signs)), np.zeros(1, int)
    samples = _some_of_each_class(signs, n_added // 2)
    for most_within in _MOST_WITHIN:
        point, more_steps = descend(replace(problem, kernels=kernels.restricted(samples), targets=signs[None, samples]))
        beta = np.zeros_like(problem.targets)
        beta[:, samples] = point.beta
        point, steps = point._replace(beta=beta), steps + more_steps

        margins = _margins(problem, point)
        others = np.setdiff1d(np.flatnonzero(margins < _NEAR), samples)
        if (margins[others] >= 1).all():
            return point, steps
        if np.mean(margins < 1.001) > most_within:
            break
        nearest = others[np.argsort(margins[others], kind="stable")[:n_added]]
        samples = np.union1d(samples[margins[samples] < _NEAR], nearest)
    return None


def _some_of_each_class(signs: Floats, count: int) -> Ints:
    """Take up to `count` evenly spaced samples of each class."""
    classes = np.flatnonzero(signs > 0), np.flatnonzero(signs < 0)
    return np.unique([samples[np.linspace(0, len(samples) - 1, count).astype(int)] for samples in classes])


def _margins(problem: Problem, point: Point) -> Floats:
    members = np.flatnonzero(point.eta[0] > _NEGLIGIBLE)
    outputs = problem.weights(point.eta[0, members]) @ problem.kernels.products(members, point.beta)[0]
    return np.asarray(problem.targets[0] * (outputs + point.bias[0]))
