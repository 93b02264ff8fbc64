import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from regionlens.core.fitting.region_features import RegionFeatures
from regionlens.core.models.lasso import solve_as_lasso
from regionlens.core.models.mkl_problem import Problem
from regionlens.core.models.mkl_solver import CERTIFIED_GAP, solve


def table(C, with_copy=False):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(12, 80)) + rng.normal(size=80)
    if with_copy:
        inputs[1] = inputs[0]
    inputs -= inputs.mean(axis=1, keepdims=True)
    target = inputs[0] - 0.5 * inputs[2] + rng.normal(size=80)
    return Problem(RegionFeatures(inputs, np.arange(13)), target[None], np.array([[C]]), squared_loss=True)


def optimum(problem):
    w, bias = cp.Variable(12), cp.Variable()
    loss = cp.sum_squares(problem.targets[0] - w @ problem.kernels.inputs - bias)
    return cp.Problem(cp.Minimize((cp.square(cp.norm1(w)) + problem.C[0, 0] * loss) / 2)).solve(cp.CLARABEL), w.value


@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_the_shortcut_finds_cvxpys_weights(C):
    problem = table(C)
    ((beta,), _, (eta,)), _ = solve_as_lasso(problem)
    assert_allclose(eta * (problem.kernels.inputs @ beta), optimum(problem)[1], atol=1e-4)


def test_a_repeated_column_still_gets_a_certified_solution():
    problem = table(1, with_copy=True)
    (solution,) = solve(problem)
    assert solution.gap <= CERTIFIED_GAP and solution.objective == pytest.approx(optimum(problem)[0], rel=1e-5)
