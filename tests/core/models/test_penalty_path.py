import numpy as np
import pytest
from numpy.testing import assert_allclose

from regionlens.core.fitting.cholesky import Cholesky
from regionlens.core.models.penalty_path import solve_penalty_path


def kernel_of(decay, rank):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, rank)) * np.arange(1, rank + 1) ** -decay
    X -= X.mean(axis=0)
    y = rng.normal(size=900)
    return X @ X.T / X.var(), y - y.mean()


@pytest.mark.slow
@pytest.mark.parametrize(("decay", "rank"), [(0.0, 3000), (1.0, 3000), (0.5, 500), (0.0, 3)])
def test_every_penalty_gets_the_direct_solution_however_the_kernel_is_conditioned(decay, rank):
    (kernel, y), penalties = kernel_of(decay, rank), 10.0 ** np.arange(-1, 9)
    for penalty, solution in zip(penalties, solve_penalty_path(kernel, y, penalties, 1e-10).T, strict=True):
        direct = np.linalg.solve(kernel + penalty * np.eye(900), y)
        assert np.linalg.norm(solution - direct) < 1e-6 * np.linalg.norm(direct)


def test_a_factor_made_in_blocks_solves_the_system_or_refuses_it():
    kernel, y = kernel_of(0.5, 1000)
    matrices = np.array([kernel + 2 * np.eye(900), kernel + 5 * np.eye(900)])
    solved = Cholesky(np.tril(matrices)).solve(np.array([y, -y]))
    assert_allclose(solved, [np.linalg.solve(matrices[0], y), np.linalg.solve(matrices[1], -y)], atol=1e-9)
    matrices[1, -1, -1] = -1e9
    with pytest.raises(np.linalg.LinAlgError):
        Cholesky(np.tril(matrices))
