import numpy as np
import pytest
from sklearn.svm import SVC

from regionlens.core.models.splitting import solve_by_splitting


@pytest.mark.parametrize("C", [1e-3, 1])
def test_decision_values_are_near_libsvms(C):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(260, 20)) @ rng.normal(size=(20, 900)) / 4 + rng.normal(size=(260, 900))
    X -= X[:200].mean(axis=0)
    kernel, signs = X @ X[:200].T, rng.choice([-1.0, 1.0], (5, 200))
    solutions = solve_by_splitting(kernel[:200], signs, C)
    assert solutions.is_solved.all()
    for y, coefficients, bias in zip(signs, solutions.coefficients, solutions.bias, strict=True):
        expected = SVC(C=C, kernel="precomputed", tol=1e-6).fit(kernel[:200], y).decision_function(kernel[200:])
        np.testing.assert_allclose(kernel[200:] @ coefficients + bias, expected, atol=0.02)
