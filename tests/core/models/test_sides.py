"""Models give the same answers from a kernel as from the features, whichever side is the smaller."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regionlens.core.fitting.folds import Fold
from regionlens.core.fitting.region_features import RegionFeatures
from regionlens.core.fitting.sides import ProblemSize, Side, fitting_side, smaller_side
from regionlens.core.models.mkl_problem import Problem
from regionlens.core.models.mkl_solver import solve
from tests.core.synthetic import method_of, study, validate

N = 150
FOLD = Fold(np.arange(120), np.arange(120, N))


@pytest.mark.parametrize("tables", [frozenset(), frozenset({""})])
@pytest.mark.parametrize(
    ("name", "n_classes"),
    [("svm", 2), ("svm", 3), ("glm", 3), ("backprop2", 2), ("mkl", 2), ("mkl_enet", 3), ("ridge", 0), ("mkl", 0)],
)
def test_both_sides_agree(monkeypatch, name, n_classes, tables):
    y = np.arange(N) % n_classes if n_classes else np.random.default_rng(0).normal(40, 10, N)
    data = study(n_classes, effect=0.3, sizes=(3, 4, 6, 1, 5), y=y, confounded=True)
    data = replace(data, regions=replace(data.regions, table_modalities=tables))
    readout, outcomes = next(iter(method_of(name, data.targets).readouts.values())), []
    for side in (Side.SAMPLES, Side.FEATURES):
        monkeypatch.setattr(ProblemSize, "side", side)
        monkeypatch.setattr(ProblemSize, "stores_kernels", side is Side.SAMPLES)
        validation = validate(data, name, [FOLD])
        outcomes.append((validation.decisions, readout.maps(validation), validation.fits[0].model))
    assert outcomes[0][2] == outcomes[1][2]
    for by_kernel, by_features in zip(outcomes[0][:2], outcomes[1][:2], strict=True):
        assert_allclose(by_features, by_kernel, atol=5e-3 * np.abs(by_kernel).max())


@pytest.mark.parametrize("seed", range(6))
def test_rounding_does_not_stall_an_svm_on_a_table_that_it_nearly_separates(seed):
    rng, signs = np.random.default_rng(seed), np.resize([1.0, -1.0], 900)
    inputs = rng.normal(size=(180, 900)) + rng.normal(size=(180, 2)) @ rng.normal(size=(2, 900))
    inputs[:20] += 0.3 * signs
    (solved,) = solve(Problem(RegionFeatures(inputs, np.array([0, 180])), signs[None], np.ones((1, 1))))
    w = inputs @ solved.beta
    primal = w @ w / 2 + np.maximum(0, 1 - signs * (w @ inputs + solved.bias)).sum()
    assert signs @ solved.beta - w @ w / 2 == pytest.approx(primal, rel=1.1e-7)


def test_models_move_to_the_features_only_with_over_500_samples_and_over_twice_as_many():
    assert [smaller_side(10, n_features) for n_features in (10, 11)] == [Side.FEATURES, Side.SAMPLES]
    assert [fitting_side(n_samples, 3) for n_samples in (500, 501)] == [Side.SAMPLES, Side.FEATURES]
    assert [fitting_side(n_samples, 400) for n_samples in (800, 801)] == [Side.SAMPLES, Side.FEATURES]
