import numpy as np
import pytest
from sklearn.svm import SVC

from regionlens.core.fitting.fold_data import centred_inverse
from regionlens.core.models.hard_margin import solve_hard_margin


def problem(seed, voxels):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((40, voxels)) + rng.standard_normal((40, 3)) @ rng.standard_normal((3, voxels))
    X -= X.mean(axis=0)
    return X @ X.T, rng.permutation([1.0] * 15 + [-1.0] * 25)


@pytest.mark.parametrize("voxels", [60, 2000])
@pytest.mark.parametrize("seed", range(5))
def test_the_shortcut_gives_libsvms_solution(seed, voxels):
    kernel, signs = problem(seed, voxels)
    targets = np.array([signs, *(np.random.default_rng(other).permutation(signs) for other in range(4))])
    for target, coefficients, bias, solved in zip(
        targets, *solve_hard_margin(kernel, centred_inverse(kernel), targets, 1.0), strict=True
    ):
        machine = SVC(kernel="precomputed", tol=1e-9).fit(kernel, target)
        assert solved
        np.testing.assert_allclose(kernel @ coefficients + bias, machine.decision_function(kernel), atol=1e-4)
        assert np.flatnonzero(coefficients).tolist() == sorted(machine.support_)


def test_it_declines_a_soft_margin_a_singular_kernel_and_a_wrong_inverse():
    kernel, signs = problem(0, 200)
    assert not solve_hard_margin(kernel, centred_inverse(kernel), signs[None], 1e-4)[2]
    assert not solve_hard_margin(kernel, centred_inverse(problem(1, 200)[0]), signs[None], 1.0)[2]
    assert centred_inverse(problem(0, 20)[0]) is None
