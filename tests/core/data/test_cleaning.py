import json

import numpy as np
import pytest
from scipy import signal, stats

from tests.core.data.files import EVENTS, SHAPE, columns, image, labels, load, noise, runs, said, write
from tests.refusals import refused

FACE, HOUSE = [4, 5, 6, 7], [12, 13, 14, 15]


def cleaned(run, dataset):
    return stats.zscore(signal.detrend(columns(noise(run, 20), dataset).astype(float), axis=0), ddof=1)


def test_each_run_is_detrended_and_z_scored_over_all_its_scans(tmp_path):
    runs(tmp_path)
    found = load(tmp_path)
    np.testing.assert_allclose(found.X, np.vstack([cleaned(run, found)[FACE + HOUSE] for run in (1, 2)]), atol=1e-5)
    assert found.targets.blocks.tolist() == np.repeat(range(4), 4).tolist()


def test_blocks_are_means_of_cleaned_scans(tmp_path):
    runs(tmp_path)
    found = load(tmp_path, samples="blocks")
    expected = [cleaned(run, found)[scans].mean(axis=0) for run in (1, 2) for scans in (FACE, HOUSE)]
    np.testing.assert_allclose(found.X, expected, atol=1e-5)
    assert labels(found) == ["face", "house"] * 2


@pytest.mark.parametrize("unit", [1e-20, 1e12])
def test_units_do_not_matter(tmp_path, unit):
    runs(tmp_path)
    before = load(tmp_path)
    image(tmp_path / "run-1_bold.nii", noise(1, 20) * unit, tr=2)
    np.testing.assert_allclose(load(tmp_path).X, before.X, atol=1e-4)


def response(onset, duration, times):
    """A boxcar convolved with Glover's (1999) difference of gamma functions."""

    def step(t):
        return (stats.gamma.cdf(t, 6 / 0.9, scale=0.9) - 0.48 * stats.gamma.cdf(t, 12 / 0.9, scale=0.9)) / 0.52

    return step(times - onset) - step(times - onset - duration)


@pytest.mark.parametrize("rest", ["", "0\t4\trest\n12\t8\trest\n28\t52\trest\n"])
def test_betas_equal_least_squares_with_rest_as_the_baseline(tmp_path, rest):
    runs(tmp_path, EVENTS + rest, scans=40)
    found = load(tmp_path, samples="betas", classes=("house", "face"), confirm=["timing"])
    times = np.arange(40) * 2.0
    model = np.column_stack([response(4, 8, times), response(20, 8, times), times, np.ones(40)])
    fits = [np.linalg.lstsq(model, stats.zscore(columns(noise(run, 40), found)))[0][:2] for run in (1, 2)]
    np.testing.assert_allclose(found.X, np.vstack(fits), atol=0.02)  # nilearn convolves on a grid; betas reach 1
    assert labels(found) == ["face", "house"] * 2


def test_a_voxel_that_is_flat_in_one_run_is_zero_there(tmp_path):
    runs(tmp_path)
    scans = noise(1, 20)
    scans[0, 0, 0] = 123.4
    image(tmp_path / "run-1_bold.nii", scans, tr=2)
    found = load(tmp_path)
    assert not found.X[:8, 0].any()
    assert found.X[8:, 0].all()
    assert "1 voxels are constant in some runs, and count as 0 there." in said(found)


def test_two_maps_are_too_few_for_a_run(tmp_path):
    image(tmp_path / "mask.nii", np.ones(SHAPE))
    image(tmp_path / "bold.nii", noise(0, 4))
    write(tmp_path / "t.csv", "label,run\na,1\nb,1\na,2\nb,2\n")
    with refused(r"Run 1 has 2 usable scans.*--kind maps"):
        load(tmp_path, kind="timeseries")


def test_uneven_scans_are_detrended_and_modelled_at_their_own_times(tmp_path):
    runs(tmp_path)
    times = np.r_[np.arange(10) * 1.0, 10 + np.arange(10) * 3.5]
    write(tmp_path / "bold.json", json.dumps({"VolumeTiming": times.tolist(), "StartTime": 0.5}))
    times += 0.5
    found = load(tmp_path)
    scans, line = columns(noise(1, 20), found).astype(float), np.column_stack([times, np.ones(20)])
    labelled = ((times >= 8) & (times < 16)) | ((times >= 24) & (times < 32))
    expected = stats.zscore(scans - line @ np.linalg.lstsq(line, scans)[0], ddof=1)[labelled]
    np.testing.assert_allclose(found.X[: labelled.sum()], expected, atol=1e-5)
    model = np.column_stack([response(4, 8, times), response(20, 8, times), line])
    betas = np.linalg.lstsq(model, stats.zscore(scans))[0][:2]
    np.testing.assert_allclose(load(tmp_path, samples="betas").X[:2], betas, atol=0.02)


def test_rows_that_are_left_out_keep_their_own_regressor(tmp_path):
    """The cue tells the items apart and the imagery does not, so the imagery's betas must not either."""
    trials = [(6 + 24 * k, item) for k, item in enumerate(["boat", "goat", "goat", "boat"])]
    rows = [f"{t + lag},{d},{part},{item}" for t, item in trials for lag, d, part in ((0, 4, "cue"), (4, 8, "imagine"))]
    runs(tmp_path, "\n".join(["onset,duration,trial_type,item", *rows]), scans=55)
    cues = sum(response(t, 4, np.arange(55) * 2.0) for t, item in trials if item == "boat")
    for run in (1, 2):
        image(tmp_path / f"run-{run}_bold.nii", noise(run, 55) + 20 * cues, tr=2)

    def difference(part):
        betas = load(tmp_path, target="item", samples="betas", keep=[f"trial_type={part}"]).X
        return (betas[0] - betas[1]).mean()

    assert difference("cue") > 2
    assert abs(difference("imagine")) < 0.1
