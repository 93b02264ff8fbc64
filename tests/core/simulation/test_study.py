from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regionlens.core.models import backprop
from regionlens.core.simulation.conclusions import format_auc_with_interval, study_headline
from regionlens.core.simulation.roc import FALSE_ALARMS, hit_rates, roc_auc
from regionlens.core.simulation.settings import StudySettings
from regionlens.core.simulation.voxel_study import run_study, simulate

pytestmark = pytest.mark.slow


def test_the_posters_data():
    X, targets, truth, values = simulate(StudySettings(), np.random.default_rng(0))
    assert X.shape == (560, 140)
    assert list(np.bincount(targets.y[:280])) == [40] * 7
    assert list(truth.sum(axis=1)) == [10] * 7
    assert list(truth.sum(axis=0)) == [1] * 70 + [0] * 70
    assert ((values != 0) == truth).all()
    assert values[truth].std() == pytest.approx(2, abs=0.4)
    assert (X - values[targets.y]).std() == pytest.approx(1, abs=0.02)


def test_overlap_is_the_share_of_voxels_that_code_the_next_category_too():
    truth = simulate(StudySettings(overlap=0.3), np.random.default_rng(0))[2]
    assert list((truth[1:] & truth[:-1]).sum(axis=1)) == [3] * 6


def test_roc_by_hand_with_ties():
    truth, scores = np.array([True, True, False, False]), np.array([2.0, 1, 1, 0])
    assert roc_auc(truth, scores) == 7 / 8
    assert_allclose(hit_rates(truth, scores), np.minimum(0.5 + FALSE_ALARMS, 1))


def areas(name, **settings):
    return np.array([getattr(summary(**settings), kind)[name] for kind in ("auc", "auc_other_category")])


@cache
def summary(**settings):
    return run_study(StudySettings(network="backprop2", **settings)).summary


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("glm_beta", {}, (0.92, 0.89)),
        ("backprop2_path", {}, (0.89, 0.87)),
        ("backprop2_noise", {}, (0.58, 0.42)),
        ("backprop2_noise", {"error_count": "units", "output_layer": "sigmoid"}, (0.85, 0.83)),
    ],
)
def test_the_poster_preset_lands_near_an_independent_implementation(name, settings, expected):
    """The difference between two means of 20 repeats has an SD of about 0.01."""
    assert_allclose(areas(name, **settings), expected, atol=0.03)


def test_the_independent_softmax_values_lie_between_our_stopping_rule_and_full_training(monkeypatch):
    """With softmax, noise sensitivity gets worse the longer the network trains."""
    usual = areas("backprop2_softmax_noise")
    monkeypatch.setattr(backprop, "TARGET_LOSS", 1e-6)
    longer = run_study(StudySettings(network="backprop2")).summary
    assert 0.62 < longer.auc["backprop2_softmax_noise"] < 0.69 < usual[0] < 0.76
    assert 0.42 < longer.auc_other_category["backprop2_softmax_noise"] < 0.48 < usual[1] < 0.55


def test_a_sweep_of_the_signal_starts_at_chance():
    settings = StudySettings(
        network="backprop2", output_layer="sigmoid", repeats=2, sweep="signal", sweep_values=(0, 5)
    )
    means = run_study(settings).table("sweep").query("readout == 'glm_beta'").groupby("value")["auc"].mean()
    assert means[0] == pytest.approx(0.5, abs=0.08)
    assert means[5] > 0.9


def test_the_headline_quotes_the_auc_that_it_speaks_of():
    areas = pd.DataFrame({"readout": list("aaabbb"), "auc": [0.9] * 3 + [0.72] * 3})
    areas["auc_other_category"] = [0.79, 0.8, 0.81, 0.5, 0.51, 0.52]
    assert study_headline(areas, {"a": "Path strength", "b": "Noise"}) == (
        "Path strength tells a category's own voxels from those of the others (AUC 0.80), but noise is not shown to "
        "(AUC 0.51)."
    )


def test_an_aucs_interval_ends_at_one():
    assert format_auc_with_interval(pd.Series([0.9, 1, 1, 1, 1])) == "0.98 (0.92 to 1.00)"
