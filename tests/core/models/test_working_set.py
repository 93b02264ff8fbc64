"""MKL on a working set of samples, against the same solver on all of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regionlens.core.fitting.folds import Fold
from regionlens.core.fitting.sides import ProblemSize
from regionlens.core.models import mkl_solver
from tests.core.synthetic import study, validate

N = 660
FOLD = Fold(np.random.default_rng(0).permutation(600), np.arange(600, N))


@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize(("effect", "is_found"), [(1.0, True), (0.0, False)])
def test_the_shortcut_gives_the_same_model_where_classes_lie_apart_and_gives_up_in_noise(
    monkeypatch, is_stored, effect, is_found
):
    monkeypatch.setattr(ProblemSize, "stores_kernels", is_stored)
    monkeypatch.setattr(ProblemSize, "forms_kernels", False)
    data = study(effect=effect, sizes=(20, 90, 120, 60, 100), y=np.arange(N) % 2, confounded=True)
    shortcut, found = mkl_solver.solve_on_working_set, []
    monkeypatch.setattr(
        mkl_solver, "solve_on_working_set", lambda *arguments: found.append(shortcut(*arguments)) or found[-1]
    )
    quick = validate(data, "mkl", [FOLD]).fits[0].fitted
    assert (found[-1] is not None) == is_found
    if is_found:
        point, steps = found[-1]
        assert quick.solver_report["steps"] == steps[0] and np.count_nonzero(point.beta) < 300

    monkeypatch.setattr(mkl_solver, "suits_working_set", lambda problem: False)
    plain = validate(data, "mkl", [FOLD]).fits[0].fitted
    assert quick.solver_report["objective"] == pytest.approx(plain.solver_report["objective"], rel=2e-6)
    assert_allclose(quick.decisions, plain.decisions, atol=2e-3)
