"""Each scenario of the bench is what it claims to be."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from regionlens.core.evidence.region_test import region_test
from regionlens.core.fitting.features import Features
from regionlens.core.simulation.planting import SCENARIOS, Truth, choose_truth, plant, remove_effect, shuffle_targets
from tests.core.synthetic import regions_of, study, validate

N = 4000
QUIET = study(effect=0, y=np.arange(N) % 2)


def added(data, name, truth, strength=0.5):
    """What planting adds to each region, in units of each voxel's SD."""
    change = (plant(data, name, truth, strength, np.random.default_rng(0)).X - data.X) / data.X.std(axis=0)
    return [change[:, data.regions.columns(m)].astype(float) for m in range(5)]


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_strength_is_the_difference_between_classes_and_other_regions_are_untouched(n_classes):
    change = added(study(n_classes, effect=0, sizes=(5, 5, 2000, 5, 5)), "few", Truth(np.array([2]), None))
    assert rms(change[2][0] - change[2][1]) == pytest.approx(0.5, rel=0.05)
    assert not any(change[m].any() for m in (0, 1, 3, 4))


def test_strength_is_the_change_over_two_sds_of_a_continuous_target():
    change = added(study(0, effect=0), "few", Truth(np.array([2]), None))
    assert 2 * rms(change[2]) == pytest.approx(0.5, rel=1e-4)


def test_the_suppressor_shares_the_signal_regions_noise_and_has_no_signal():
    change, y = added(QUIET, "suppressor", Truth(np.array([2]), 3)), QUIET.targets.y
    signal, decoy = change[2][:, 0], change[3][:, 0]
    assert abs(np.corrcoef(decoy, y)[0, 1]) < 3 / np.sqrt(N)
    assert abs(np.corrcoef(signal, y)[0, 1]) > 0.4
    assert abs(np.corrcoef(decoy[y == 0], signal[y == 0])[0, 1]) > 0.999


def test_redundant_regions_carry_one_noisy_copy():
    change = added(QUIET, "redundant", Truth(np.array([1, 2]), None))
    assert abs(np.corrcoef(change[1][:, 0], change[2][:, 0])[0, 1]) > 0.999
    assert 0.6 < abs(np.corrcoef(change[1][:, 0], QUIET.targets.y)[0, 1]) < 0.8


def test_the_noisy_region_is_only_noisier():
    planted, span = (
        plant(QUIET, "noisy", Truth(np.array([2]), 3), 0.5, np.random.default_rng(0)),
        QUIET.regions.columns(3),
    )
    assert_array_equal(planted.X[:, span], 3 * QUIET.X[:, span])


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_truth_keeps_the_users_regions_and_its_decoy_apart(name):
    truth = choose_truth(regions_of([1] * 51), name, ("r7", "R9", "R11"), np.random.default_rng(0))
    assert list(truth.signal[:3]) == [7, 9, 11]
    assert len(set(truth.signal) - {0, truth.decoy}) == SCENARIOS[name].n_regions
    assert (truth.decoy is None) == (SCENARIOS[name].decoy is None)


@pytest.mark.parametrize("groups", [None, np.arange(36) // 6], ids=["between", "within"])
@pytest.mark.parametrize("y", [np.arange(36) % 3, np.sin(np.arange(36))], ids=["classes", "continuous"])
def test_nothing_of_the_real_effect_is_left(y, groups):
    weak, strong = (remove_effect(study(effect=effect, y=y, groups=groups)).X for effect in (0, 5))
    assert_allclose(weak - weak.mean(axis=0), strong - strong.mean(axis=0), atol=1e-4)


def test_a_confounds_effect_is_not_taken_for_the_targets():
    data = study(effect=0, y=np.arange(N) % 2, confounded=True)
    assert rms(remove_effect(data).X - data.X) < 0.03  # the classes' means differ by about 1 through the confound


@pytest.mark.slow
@pytest.mark.parametrize("groups", [None, np.arange(24) // 2], ids=["between", "paired"])
def test_removing_the_effect_and_permuting_leaves_an_unbiased_null(groups):
    data, rng = remove_effect(study(effect=3, y=np.arange(24) % 2, groups=groups)), np.random.default_rng(0)
    nulls = [shuffle_targets(data, rng) for _ in range(100)]
    smallest = np.array(
        [np.nanmin(region_test(Features(d.X, d.regions), d.targets, 99, i).p) for i, d in enumerate(nulls)]
    )
    assert smallest.mean() == pytest.approx(0.5, abs=0.09)
    assert np.mean([validate(null, "glm").score for null in nulls]) == pytest.approx(0.5, abs=0.04)
