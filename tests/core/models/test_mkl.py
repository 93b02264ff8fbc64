"""MKL against a conic solver, which is given the primal problem on explicit voxels."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from regionlens.core.base.errors import ConvergenceError
from regionlens.core.fitting import region_features
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.fold_data import FoldCache
from regionlens.core.fitting.folds import Fold
from regionlens.core.fitting.model import TrainingSet
from regionlens.core.fitting.sides import ProblemSize, smaller_side
from regionlens.core.models import mkl_solver
from regionlens.core.models.mkl import MKL
from regionlens.core.readouts.kernel_weights import KernelWeights
from tests.core.synthetic import dataset_of, normalised, regions_of, study, targets_of, validate

FOLD = Fold(np.arange(30), np.arange(30, 36))


@pytest.fixture(params=["formed", "swept", "features, on samples", "features, on features"])
def any_form(request, monkeypatch):
    """Hold the kernels in each of the ways that other sizes of data would choose."""
    monkeypatch.setattr(ProblemSize, "stores_kernels", request.param in ("formed", "swept"))
    monkeypatch.setattr(ProblemSize, "forms_kernels", request.param == "formed")
    if request.param == "features, on features":
        monkeypatch.setattr(region_features, "fitting_side", smaller_side)


def penalty(lengths, mu):
    return mu / 2 * sum(lengths) ** 2 + (1 - mu) / 2 * sum(length**2 for length in lengths)


def conic(data, target, parameter, mu):
    """The least objective, its w, and each region's share of the kernel weights."""
    X, spans = normalised(data, FOLD.train)[FOLD.train], [data.regions.columns(m) for m in range(5)]
    w, bias = cp.Variable(X.shape[1]), cp.Variable()
    if data.targets.classes:
        loss = parameter * cp.sum(cp.pos(1 - cp.multiply(target, X @ w + bias)))
    else:
        loss = cp.sum_squares(target - X @ w - bias) / (2 * parameter)
    problem = cp.Problem(cp.Minimize(penalty([cp.norm(w[span]) for span in spans], mu) + loss))
    problem.solve(solver=cp.CLARABEL)
    lengths = np.array([np.linalg.norm(w.value[span]) for span in spans])
    d = lengths / (mu * lengths.sum() + (1 - mu) * lengths)
    return problem.value, w.value, d / d.sum()


def contrasts(data):
    y = data.targets.y[FOLD.train]
    if not data.targets.classes:
        return [(y - y.mean()) / y.std()]
    return [np.where(y == code, 1, -1) for code in range(1 if y.max() == 1 else y.max() + 1)]


@pytest.mark.parametrize(("mu", "parameter"), [(1, 1.0), (1, 0.1), (0.3, 1.0), (0.01, 10.0)])
@pytest.mark.parametrize(("n_classes", "confounded"), [(2, False), (2, True), (3, False), (0, False), (0, True)])
def test_objective_and_weights_are_the_conic_solvers(any_form, n_classes, confounded, mu, parameter):
    data = study(n_classes, effect=0.5, confounded=confounded)
    validation = validate(data, "mkl" if mu == 1 else "mkl_enet", [FOLD], (parameter,), mu=mu)
    objectives, w, shares = zip(*(conic(data, target, parameter, mu) for target in contrasts(data)), strict=True)
    fit = validation.fits[0].fitted
    assert fit.solver_report["duality_gap"] <= 1e-6
    assert fit.solver_report["objective"] == pytest.approx(sum(objectives), rel=1e-6)
    assert_allclose(fit.kernel_weights, shares, atol=1e-3)
    assert_allclose(KernelWeights().maps(validation)[0], w, atol=1e-3)


@pytest.mark.parametrize("mu", [1, 0.2])
@pytest.mark.parametrize("n_classes", [2, 0])
@pytest.mark.parametrize("gap", [0.5, 0.05, 1e-3])
def test_the_gap_bounds_the_distance_from_the_optimum(monkeypatch, n_classes, mu, gap):
    """Stopped early, the model that is returned costs no more than its objective, nor that than the gap allows."""
    monkeypatch.setattr(mkl_solver, "CERTIFIED_GAP", gap)
    monkeypatch.setattr(mkl_solver, "_TOL", gap)
    data = study(n_classes, effect=0.5)
    validation, (target,) = validate(data, "mkl_enet", [FOLD], (1.0,), mu=mu), contrasts(data)
    fit, w = validation.fits[0].fitted, KernelWeights().maps(validation)[0, 0].astype(float)
    decisions = fit.decisions[FOLD.train, 0]
    loss = np.maximum(0, 1 - target * decisions).sum() if n_classes else ((target - decisions) ** 2).sum() / 2
    cost = penalty([np.linalg.norm(w[data.regions.columns(m)]) for m in range(5)], mu) + loss
    least, objective = conic(data, target, 1.0, mu)[0], fit.solver_report["objective"]
    assert objective * (1 - fit.solver_report["duality_gap"]) <= least * (1 + 1e-7)
    assert least < objective
    assert cost <= objective * (1 + 1e-7)


def test_permutations_and_penalties_that_are_solved_in_step_get_the_fits_that_they_get_alone(any_form):
    data, rng = study(3, effect=0.5, confounded=True), np.random.default_rng(0)
    prepared = FoldCache(Features(data.X, data.regions), None).get(data.targets, FOLD.train)
    trainings = [TrainingSet(prepared, rng.permutation(data.targets.y[:30]), data.targets.task) for _ in range(12)]
    models = [MKL(C) for C in (0.1, 1.0, 100.0)]
    together = [*MKL().fit_many(trainings), *MKL.fit_each(models, trainings[0])]
    alone = [*map(MKL().fit, trainings), *(model.fit(trainings[0]) for model in models)]
    for one, other in zip(together, alone, strict=True):
        assert one.solver_report["objective"] == pytest.approx(other.solver_report["objective"], rel=2e-6)
        assert_allclose(one.kernel_weights, other.kernel_weights, atol=2e-3)


def test_a_trace_that_the_solver_left_ties_with_the_unused_regions():
    validation = validate(study(), "mkl", [FOLD])
    validation.fits[0].fitted.kernel_weights[:] = [0, 1 - 1e-6, 1e-6, 0, 0]
    scores = KernelWeights().rank(validation).scores[:5]
    assert scores[2] == scores[3] == 0 and np.nansum(scores) == pytest.approx(100, abs=1e-9)


def test_stopping_short_is_an_error(monkeypatch):
    monkeypatch.setattr(mkl_solver, "MAX_ITER", 3)
    with pytest.raises(ConvergenceError, match="duality gap"):
        validate(study(), "mkl")


def test_the_elastic_net_keeps_a_near_copy_that_l1_drops():
    rng, y = np.random.default_rng(0), np.arange(36) % 2
    signal = rng.standard_normal((36, 10)) + 2 * y[:, None]
    X = np.hstack([signal, signal + 0.5 * rng.standard_normal((36, 10))])
    data = dataset_of(X, targets_of(y), regions_of((10, 10), first_label=1))
    assert validate(data, "mkl", [FOLD]).fits[0].fitted.kernel_weights[0, 1] == 0
    assert validate(data, "mkl_enet", [FOLD]).fits[0].fitted.kernel_weights[0, 1] > 0.3


def awkward(seed):
    """Tiny, flat, duplicated and low-rank regions; repeated images; rare classes; C past both ends of its grid."""
    rng = np.random.default_rng(seed)
    n = rng.choice([4, 7, 20, 60, 150])
    y = (np.arange(n) < max(1, n * rng.choice([0.03, 0.2, 0.5]))).astype(int)
    effect, blocks = rng.choice([0, 1, 30]), []
    for kind in rng.integers(6, size=rng.choice([1, 2, 5, 40])):
        size = rng.choice([1, 1, 2, 3, 50])
        block = rng.standard_normal((n, size)) + effect * rng.standard_normal(size) * y[:, None]
        odd = [block[:, :1] * rng.standard_normal(size), block > 1, blocks[-1] if blocks else block, 0 * block]
        blocks.append(odd[kind] if kind < len(odd) else block)
    X = np.hstack(blocks).astype(float)
    if rng.random() < 0.3:
        X = X[rng.integers(n, size=n)]
    target = y + rng.choice([1e-3, 1]) * rng.standard_normal(n) if rng.random() < 0.4 else y
    data = dataset_of(X, targets_of(target), regions_of([block.shape[1] for block in blocks], first_label=1))
    return data, float(rng.choice([1e-3, 1e-2, 1, 1, 1e2, 1e3])), float(rng.choice([1, 1, 0.9, 0.1, 1e-3, 1e-6]))


def solve_awkward(seed):
    data, parameter, mu = awkward(seed)
    everyone = np.arange(len(data.X))
    prepared = FoldCache(Features(data.X, data.regions), None).get(data.targets, everyone)
    return MKL(parameter, mu).fit(TrainingSet(prepared, data.targets.y, data.targets.task))


@pytest.mark.slow
def test_awkward_problems_converge(any_form):
    """The named ones need the careful second try, or have a best w of 0, which lets the weights drift."""
    for seed in (*range(400), 3222, 4767, 7172, 4064, 5833, 6698, 6964, 8328, 8829):
        fit = solve_awkward(seed)
        assert fit.solver_report["duality_gap"] <= 1e-6, seed
        assert np.isfinite(fit.decisions).all(), seed
