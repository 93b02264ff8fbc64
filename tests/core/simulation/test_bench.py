from dataclasses import replace

import numpy as np
import pytest

from regionlens.core.base.errors import InputError
from regionlens.core.evidence.exchangeability import Exchangeability
from regionlens.core.simulation.bench import run_bench
from regionlens.core.simulation.brain import add_autocorrelation, noise_dataset
from regionlens.core.simulation.settings import BenchSettings
from tests.core.synthetic import study

pytestmark = pytest.mark.slow


def test_the_bench_finds_what_it_planted_and_not_the_users_real_effect():
    data = study(effect=3, sizes=(20,) * 13)
    settings = BenchSettings(scenarios=("noisy",), regions=("R5", "R7"), strengths=(1.5,), repeats=6)
    result = run_bench(settings, data)
    auc, detection = result.summary.auc["noisy"], result.table("detection").set_index("strength")
    assert auc["1.5"]["region_test"] == auc["1.5"]["mkl_d"] == detection["power"][1.5] == 1
    assert auc["0"]["region_test"] == pytest.approx(0.5, abs=0.25)
    assert detection["power"][0] < 0.1
    regions = result.table("regions").query("strength == 0").set_index("region")
    assert list(regions.index[regions["role"] == "signal"]) == ["R5", "R7"]
    assert regions["region_test"]["R2"] < 1.5
    assert regions["role"][regions["svm_nw"].idxmax()] == "noisy"


def test_a_bench_that_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("regionlens.core.base.limits.available_memory", lambda: 10**8)
    settings = BenchSettings(scenarios=("few",), strengths=(1.0,), repeats=1)
    assert run_bench(settings, study(sizes=(20,) * 13)).summary.auc
    with pytest.raises(InputError, match="of memory"):
        run_bench(settings, study(sizes=(50_000,) * 13))


def test_the_bench_sets_max_t_beside_the_region_test_and_measures_what_smoothing_carries_next_door():
    settings = BenchSettings(scenarios=("few", "smoothed"), methods=("glm",), strengths=(3,), repeats=2)
    result = run_bench(settings)
    detection = result.table("detection").query("strength == 3").set_index("scenario")
    assert result.summary.readouts["max_t"] == "Voxelwise max-t" and result.summary.auc["few"]["3"]["max_t"] > 0.95
    assert detection.loc["few", ["power", "power_max_t"]].tolist() == [1, 1]
    assert np.isnan(detection.loc["few", "neighbours"]) and detection.loc["smoothed", "neighbours"] > 0.05
    assert result.summary.neighbours["3"].region_test == detection.loc["smoothed", "neighbours"]


def test_chance_is_one_half_even_for_a_readout_that_favours_some_regions():
    data = study(effect=0, sizes=(20,) * 9)
    data = replace(data, X=data.X * 3 ** data.regions.column_labels.astype(np.float32))  # betas follow the noise

    def no_signal(**settings):
        settings = BenchSettings(scenarios=("few",), methods=("glm",), **settings)
        return run_bench(settings, data).summary.auc["few"]["0"]["glm_beta"]

    for seed in range(3):
        assert no_signal(strengths=(0,), repeats=60, seed=seed) == pytest.approx(0.5, abs=0.08)
    assert no_signal(strengths=(1,), repeats=5, regions=("R7", "R8")) == 1


def test_autocorrelated_noise_is_stationary_from_the_first_scan():
    series = add_autocorrelation(np.random.default_rng(0).standard_normal((4, 50_000)))
    np.testing.assert_allclose(np.cov(series), 0.4 ** np.abs(np.subtract.outer(range(4), range(4))), atol=0.02)


def test_a_few_broad_components_hold_much_of_the_simulated_noise():
    variances = np.linalg.svdvals(noise_dataset(np.random.default_rng(0)).X) ** 2
    assert 0.35 < variances[:5].sum() / variances.sum() < 0.55


def test_the_simulated_brain_has_every_region_and_a_design_that_can_be_tested():
    data = noise_dataset(np.random.default_rng(0))
    exchange = Exchangeability(data.targets)
    assert (len(data.X), len(exchange.y), exchange.obstacle) == (216, 24, None)
    assert len(data.regions.named) == 116
