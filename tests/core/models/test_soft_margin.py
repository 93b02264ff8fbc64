import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from regionlens.core.models.soft_margin import OfFeatures, OfSamples, solve_soft_margin


@pytest.mark.parametrize("form", [OfFeatures, lambda inputs: OfSamples(inputs @ inputs.T)])
@pytest.mark.parametrize("n_features", [1, 5, 40])
@pytest.mark.parametrize("C", [0.001, 1.0])
def test_targets_in_step_each_get_libsvms_solution(form, n_features, C):
    rng = np.random.default_rng(n_features)
    X = rng.normal(size=(120, n_features))
    X -= X.mean(axis=0)
    noisy = X[:, 0] + rng.normal(size=120)
    signs = np.where([noisy > 0, noisy > 1.5, X[:, 0] > 0.2], 1.0, -1.0)  # even, uneven and separable
    solutions = solve_soft_margin(form(X), signs, C)
    assert solutions.is_solved.all()
    for y, beta, bias in zip(signs, solutions.coefficients, solutions.bias, strict=True):
        reference = SVC(kernel="linear", C=C, tol=1e-9).fit(X, y)
        assert_allclose(X @ (beta @ X) + bias, reference.decision_function(X), atol=1e-3)
