import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from regionlens.core.models.margin_systems import OfFeatures, OfSamples
from regionlens.core.models.soft_margin import solve_soft_margin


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


@pytest.mark.parametrize("C", [0.01, 1.0])
def test_rare_classes_among_many_samples_get_libsvms_solution_though_few_samples_make_each_system(C):
    rng, classes = np.random.default_rng(0), np.arange(900) % 12
    X = rng.normal(size=(900, 30)) + rng.normal(size=(12, 30))[classes] * np.linspace(0, 1, 12)[classes, None]
    X -= X.mean(axis=0)
    signs = np.where(classes == np.arange(3, 12)[:, None], 1.0, -1.0)
    solutions = solve_soft_margin(OfFeatures(X), signs, C)
    assert solutions.is_solved.all()
    assert_allclose(solutions.coefficients.sum(axis=1), 0, atol=1e-12)
    for y, beta, bias in zip(signs, solutions.coefficients, solutions.bias, strict=True):
        reference = SVC(kernel="linear", C=C, tol=1e-7).fit(X, y)
        assert_allclose(X @ (beta @ X) + bias, reference.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_outlying_samples_do_not_stall_it(seed):
    rng, signs = np.random.default_rng(seed), np.where(np.arange(600) < 30, 1.0, -1.0)
    X = rng.standard_cauchy((600, 5)) + signs[:, None] * rng.normal(size=5)
    X -= X.mean(axis=0)
    assert solve_soft_margin(OfFeatures(X / X.std()), signs[None], 1.0).is_solved.all()
