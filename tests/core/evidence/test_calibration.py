"""A quick, seeded version of benchmarks/calibration.py."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import calibration, real_noise
from benchmarks.calibration import Rate, data_sets, interval_finding, measure, refit_finding, region_finding
from benchmarks.calibration_designs import DESIGNS
from benchmarks.noise import REGIONS, Noise, RealNoise
from benchmarks.real_studies import STUDIES
from regionlens.core.evidence.contrasts import Contrasts
from regionlens.core.fitting.features import Features

pytestmark = pytest.mark.slow

DOUBT = 0.005
TESTABLE = [name for name in DESIGNS if DESIGNS[name].testable]
WEAK = ("extreme", "three_maps_4", "three_maps_5", "trials_4")  # these have little power, and tests of their own

# One design's few data sets cannot tell a family-wise rate of 5% from 10%. Its regions' own p-values can, since they
# are ten times as many; and so can the family-wise p-values of many designs together.
SETS, MOST_UNCORRECTED, MOST_FAMILY_WISE = 70, 0.08, 0.07
BATCHES = [TESTABLE[start::4] for start in range(4)]


def false_findings(name, noise):
    """The shares of regions that pass by themselves, and of data sets in which any passes after correction."""
    sets = data_sets(DESIGNS[name], SETS, noise=noise)
    tests = [calibration.region_outcome(Features(X, REGIONS), targets, seed) for X, targets, seed in sets]
    assert tests.count(None) <= 2
    tests = list(filter(None, tests))
    return np.mean([test.p_uncorrected <= 0.05 for test in tests]), np.mean([test.p.min() <= 0.05 for test in tests])


@pytest.mark.parametrize("names", BATCHES, ids=lambda names: f"{names[0]} and others")
def test_the_region_test_keeps_its_level_in_real_noise(real_data, names):
    rates = {name: false_findings(name, RealNoise) for name in names}
    assert {name: share for name, (share, _) in rates.items() if share > MOST_UNCORRECTED} == {}
    assert np.mean([share for _, share in rates.values()]) <= MOST_FAMILY_WISE


def test_a_true_rate_of_ten_percent_would_fail_those_bounds():
    values, sets = SETS * len(REGIONS), SETS * min(map(len, BATCHES))
    assert binom.cdf(MOST_UNCORRECTED * values, values, 0.1) < 0.05
    assert binom.cdf(MOST_FAMILY_WISE * sets, sets, 0.1) < 0.001


def test_a_test_that_ignored_unequal_noise_would_fail_them(monkeypatch):
    assert false_findings("sites", Noise)[0] <= MOST_UNCORRECTED
    monkeypatch.setattr(Contrasts, "weighs_units_alike", True)
    assert false_findings("sites", Noise)[0] > MOST_UNCORRECTED


@pytest.mark.parametrize("name", [name for name in TESTABLE if name not in WEAK])
def test_the_region_test_finds_an_effect(name):
    assert measure(region_finding, DESIGNS[name], 6, planted=True).findings >= 4


@pytest.mark.parametrize("name", WEAK[1:])
def test_a_few_groups_of_three_classes_show_an_effect_more_often_than_noise(name):
    assert measure(region_finding, DESIGNS[name], 20, planted=True).exceeds_level(DOUBT)


@pytest.mark.parametrize(("shape", "times"), real_noise.LEAST_POWER.items())
def test_in_real_maps_it_has_the_promised_power_beside_max_t(real_data, shape, times):
    ours, max_t = real_noise.power(STUDIES["pairs"], shape, 8)
    assert ours >= times * max_t > 0.2


def test_intervals_of_effects_and_ranks_cover_the_truth_in_a_real_table(real_data):
    *shares, mean_in_noise = real_noise.coverage(STUDIES["sites_age"], 12).values()
    assert min(shares) >= 0.9 and abs(mean_in_noise) < 0.02


def test_the_region_test_keeps_its_level_with_a_heavy_tailed_target():
    assert not measure(region_finding, DESIGNS["extreme"], 200).exceeds_level(DOUBT)


def test_means_of_merged_blocks_keep_the_level_and_are_seldom_withheld():
    """In 1 of 128 such studies all eight runs open with one class, and look like a fixed order."""
    false = measure(region_finding, DESIGNS["block_means"], 200)
    assert not false.exceeds_level(DOUBT)
    assert not false.withholds_wrongly(DESIGNS["block_means"])


def test_the_benchmark_fails_above_six_percent_or_if_it_withholds_wrongly():
    assert [Rate(findings, 0, 3000).fails() for findings in (180, 181)] == [False, True]
    assert [Rate(findings, 0, 100).fails() for findings in (8, 20)] == [False, True]
    assert Rate(0, 540, 3000).withholds_wrongly(DESIGNS["labelled_scans"])
    assert Rate(0, 2999, 3000).withholds_wrongly(DESIGNS["fixed"])


def test_refit_permutations_keep_their_level_with_a_heavy_tailed_target():
    assert not measure(partial(refit_finding, folds=10), DESIGNS["extreme"], 80).exceeds_level(DOUBT)


def test_a_fixed_order_is_withheld():
    assert measure(region_finding, DESIGNS["fixed"], 3).withheld == 3


def test_permuting_scans_in_place_of_blocks_is_caught():
    def by_scan(X, targets, seed, planted):
        return region_finding(X, replace(targets, blocks=np.arange(len(X)), timed=False), seed, planted)

    assert measure(by_scan, DESIGNS["blocks"], 200).exceeds_level(DOUBT)


@pytest.mark.parametrize(
    ("check", "name"), [(refit_finding, "blocks"), (refit_finding, "confound"), (interval_finding, "small")]
)
def test_a_score_is_rarely_called_above_chance_in_noise_and_often_with_an_effect(monkeypatch, check, name):
    monkeypatch.setattr(calibration, "REFIT_FOLDS", 3)  # the benchmark's two leave little to fit a confound on
    assert not measure(check, DESIGNS[name], 40).exceeds_level(DOUBT)
    assert measure(check, replace(DESIGNS[name], effect=2), 5, planted=True).findings >= 4


@pytest.mark.parametrize("name", ["confound_paired", "confound_unequal", "confound_scans", "confound_4"])
def test_noise_is_not_decoded_through_a_confound_that_follows_the_target(name):
    """With the fit taken off the images alone, these score 58%, 60%, 59% and 32%."""
    studies = [DESIGNS[name].simulate(Noise(np.random.default_rng(seed))) for seed in range(25)]
    scores = [calibration.performance_of(X.astype(np.float32), targets, 0).score for X, targets in studies]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)
