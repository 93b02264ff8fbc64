"""What only thousands of samples, or a long run, call for."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regionlens as rl
from regionlens.core.base.progress import Progress
from regionlens.core.data.sampling.lookalikes import find_lookalikes
from regionlens.core.data.task import Task
from regionlens.core.evidence.intervals import score_interval
from regionlens.core.fitting.crossval import Pipeline, cross_validate, fit_fold, refit_fold
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.fold_data import FoldCache
from regionlens.core.fitting.folds import make_folds
from regionlens.core.fitting.sides import ProblemSize
from regionlens.core.models.mkl import MKL
from regionlens.core.models.svm import SVM
from tests.core.synthetic import regions_of, targets_of
from tests.studies import write_group

pytestmark = pytest.mark.slow


def test_mkl_on_rough_kernels_reaches_the_certified_solution_of_stored_ones(monkeypatch):
    rng, y, regions = np.random.default_rng(0), np.arange(700) % 2, regions_of((5, *[60] * 12))
    X = rng.normal(size=(700, regions.bounds[-1])).astype(np.float32)
    X[:, regions.columns(2)] += 0.2 * y[:, None]
    monkeypatch.setattr("regionlens.core.fitting.fold_data._MAX_DOUBLE_VALUES", 0)
    fits, targets = [], targets_of(y)
    for stores_kernels in (True, False):
        monkeypatch.setattr(ProblemSize, "stores_kernels", stores_kernels)
        features = Features(X, regions)
        fits.append(cross_validate(features, targets, Pipeline((MKL(),)), make_folds(targets, None, 0)[:1]).fits[0])
    stored, rough = (fit.fitted for fit in fits)
    assert rough.solver_report["duality_gap"] <= 1e-6
    assert rough.solver_report["objective"] == pytest.approx(stored.solver_report["objective"], rel=2e-6)
    assert_allclose(rough.kernel_weights, stored.kernel_weights, atol=1e-3)
    assert_allclose(rough.decisions, stored.decisions, atol=5e-3)


def test_permutations_fitted_together_equal_those_fitted_singly():
    rng, groups = np.random.default_rng(0), np.arange(60) // 6
    features = Features(rng.normal(size=(60, 400)).astype(np.float32), regions_of((400,)))
    permuted = [
        targets_of(rng.permuted(np.tile([0, 0, 1, 1, 2, 2], (10, 1)), axis=1).ravel(), groups) for _ in range(5)
    ]
    cache, pipeline, fold = FoldCache(features, None), Pipeline((SVM(),)), make_folds(permuted[0], None, 0)[3]
    for targets, fit in zip(permuted, refit_fold(cache, permuted, pipeline, fold), strict=True):
        assert_allclose(fit.decisions, fit_fold(cache, targets, pipeline, fold).decisions, atol=1e-9)


def test_rescans_are_found_among_thousands():
    rng = np.random.default_rng(0)
    X, pairs = rng.normal(size=(3011, 200)), [(0, 3010), (17, 1500), (2990, 2999)]
    for first, second in pairs:
        X[second] = X[first] + 0.3 * rng.normal(size=200)
    rescans = find_lookalikes(X, np.arange(len(X)), np.empty((len(X), 0)))
    assert_array_equal([(pair.first, pair.second) for pair in rescans], pairs)


def test_the_interval_of_thousands_is_fishers_with_twice_the_variance():
    rng = np.random.default_rng(0)
    y = rng.normal(size=5000)
    guesses = y + rng.normal(size=5000)
    centre, half = np.arctanh(np.corrcoef(y, guesses)[0, 1]), 1.96 * np.sqrt(2 / 4997)
    interval = score_interval(y, guesses, np.arange(5000), Task.of(()))
    assert_allclose(interval, np.tanh([centre - half, centre + half]), atol=1e-3)


def test_a_long_step_tells_its_time_left(monkeypatch):
    clock, messages = iter([0, 0, 5, 120, 3600]), []
    monkeypatch.setattr("regionlens.core.base.progress.time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    step = Progress(lambda _, message: messages.append(message)).part(0.5, 0.6)
    for fraction in (0, 0.01, 0.25, 1):
        step(fraction, "Fitting")
    assert messages == ["Fitting", "Fitting", "Fitting (about 6 min left in this step)", "Fitting"]


@pytest.mark.skipif(sys.platform != "linux", reason="ulimit -v has no effect elsewhere")
def test_a_limit_on_addresses_refuses_what_cannot_fit_and_no_more():
    script = """
import resource, numpy as np, psutil, regionlens as rl
rng, run = np.random.default_rng(0), rl.run
X = rng.standard_normal((9000, 5000), np.float32)
limit = psutil.Process().memory_info().vms + 3 * 2**29
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for n in (200, 9000):
    try:
        run(X[:n], y=np.arange(n) % 2, groups=np.arange(n), methods="svm", jobs=2, progress=False)
        print("ran")
    except rl.InputError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.startswith("ran\nThis needs about"), done.stderr


def test_a_usual_command_starts_neither_scikit_learn_nor_scipy_stats(tmp_path):
    data = write_group(tmp_path / "data", [1])
    script = "import sys; from regionlens.dashboard.cli.main import main; main(); print(*sys.modules)"
    command = [
        sys.executable,
        "-c",
        script,
        "run",
        data / "sub-01",
        "--atlas",
        data / "atlas.nii.gz",
        "--out",
        tmp_path / "out",
    ]
    started = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert rl.load(tmp_path / "out").scores.index.tolist() == ["svm", "mkl"]
    assert not {"sklearn", "scipy.stats"} & set(started)
