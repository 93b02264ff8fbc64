"""One beta for each event."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.trials import nilearn_beta
from regionlens.core.evidence.exchangeability import Exchangeability
from tests.core.data.files import labels, load, runs, said
from tests.refusals import refused


def rapid(folder, count=40, spacing=1.9, last=None):
    """Events that come faster than the scans, with a response among them that is no class."""
    rng, tables = np.random.default_rng(0), []
    runs(folder, count=3, scans=50)
    for run in range(1, 4):
        onsets = np.cumsum(rng.uniform(0.5 * spacing, 1.5 * spacing, count)).round(2)
        onsets[-1] = last or onsets[-1]
        kinds = rng.permutation(np.resize(["face", "house", "face", "press"], count))
        kinds[-1] = "face"
        tables.append(
            pd.DataFrame({"onset": onsets, "duration": 0.5, "trial_type": kinds, "rt": rng.random(count).round(3)})
        )
        tables[-1].to_csv(folder / f"run-{run}_events.tsv", sep="\t", index=False)
    return tables


def test_each_beta_is_that_of_nilearns_glm_for_that_trial(tmp_path):
    events = rapid(tmp_path)[1]
    data = load(tmp_path, samples="trials", classes=["face", "house"], confounds=["rt"])
    trials, run_rows = events[events["trial_type"] != "press"], np.flatnonzero(data.targets.groups == 1)
    assert [labels(data)[row] for row in run_rows] == trials["trial_type"].tolist()
    assert_allclose(data.targets.confounds["rt"][run_rows], trials["rt"])
    assert data.sample_names[run_rows[0]] == f"run-2 at {trials['onset'].iloc[0]:g} s"
    scans, mask = nib.load(tmp_path / "run-2_bold.nii"), nib.load(tmp_path / "mask.nii")
    for row, trial in list(zip(run_rows, trials.index, strict=True))[::5]:
        expected = nilearn_beta(scans, mask, events.drop(columns="rt"), trial) / scans.get_fdata().std(axis=3)
        assert_allclose(data.X[row], expected.ravel()[data.space.voxels], rtol=1e-4, atol=1e-3)


def test_nulls_keep_a_runs_trials_of_one_class_together(tmp_path):
    rapid(tmp_path)
    exchange = Exchangeability(load(tmp_path, samples="trials", classes=["face", "house"]).targets)
    assert len(exchange.y) == 3 * 2 and not exchange.obstacle


def test_a_number_can_be_predicted_for_each_trial(tmp_path):
    events = pd.concat(rapid(tmp_path)).query("trial_type != 'press'")
    data = load(tmp_path, samples="trials", task="regression", target="rt", drop=["trial_type=press"])
    assert data.targets.y == pytest.approx(events["rt"].to_numpy())


def test_trials_that_cannot_be_estimated(tmp_path):
    rapid(tmp_path, last=97.5)
    assert "Dropped 3 events whose response peaks outside" in said(load(tmp_path, samples="trials"))
    rapid(tmp_path, count=60, spacing=1.2)
    with refused("60 events in 50 scans"):
        load(tmp_path, samples="trials")
