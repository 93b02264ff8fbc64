import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from regionlens.core.models.conjugate_gradient import PowellBeale, line_search, minimise


class Function:
    def __init__(self, value, gradient):
        self.value, self.gradient = value, gradient

    def evaluate(self, x):
        return self.value(x), self.gradient(x)

    def along(self, x, direction):
        return lambda t: (self.value(x + t * direction), self.gradient(x + t * direction) @ direction), np.inf


@pytest.mark.parametrize("start", [[-1.2, 1], [0] * 10, [2] * 30])
def test_finds_rosenbrocks_minimum(start):
    descent = minimise(Function(rosen, rosen_der), np.array(start, float), 2000)
    assert descent.converged
    assert_allclose(descent.x, 1, atol=1e-6)
    assert (np.diff(descent.values) <= 0).all()


def test_solves_a_quadratic_far_sooner_than_steepest_descent_could():
    curvatures = np.geomspace(1, 1e3, 10)  # steepest descent takes thousands of steps
    descent = minimise(Function(lambda x: curvatures @ x**2 / 2, lambda x: curvatures * x), np.ones(10), 200)
    assert descent.converged
    assert_allclose(descent.x, 0, atol=1e-7)


def test_says_when_the_steps_run_out():
    descent = minimise(Function(rosen, rosen_der), np.array([-1.2, 1]), 5)
    assert not descent.converged
    assert len(descent.values) == 6


def test_directions_follow_powell_1977():
    def part(g, direction, change):
        return g @ change / (direction @ change) * direction

    g0, g1, g2, g3 = np.array([[1, 0, 0, 0], [0.05, 1, 0, 0], [0.3, 0.05, 1, 0], [0, 0, 0.3, 0.5]])
    directions = PowellBeale(g0)
    p1, p2, p3 = (directions.next(g) for g in (g1, g2, g3))
    assert_allclose(p1, -g1 + part(g1, -g0, g1 - g0))
    assert_allclose(p2, -g2 + part(g2, p1, g2 - g1) + part(g2, -g0, g1 - g0))
    assert_allclose(p3, -g3 + part(g3, p2, g3 - g2))  # g2 · g3 is large, so this is a restart


def test_the_line_search_is_bounded():
    assert line_search(lambda t: (-t, -1.0), 0.0, -1.0, 1.0, longest=5.0) == 5
    assert line_search(lambda t: (1.0, 1.0), 0.0, -1.0, 1.0) == 0
