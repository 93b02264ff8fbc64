"""A score is that of the voxels and classes that the result names."""

import numpy as np
import pandas as pd
import pytest

import regionlens as rl
from tests.core.data.files import SHAPE, image, load, maps, noise, said, write

QUICK = {"region_permutations": 200, "jobs": 1, "progress": False}


@pytest.mark.parametrize("kind", ["masks", "small atlas"])
def test_a_few_regions_are_decoded_alone_unless_the_whole_brain_is_chosen(tmp_path, kind):
    values, labels = noise(0, 40), np.zeros(SHAPE)
    values[3:, ..., ::2] += 20
    labels[0], labels[1] = 1, 2
    maps(tmp_path / "data", values)
    for label in (1, 2):
        image(tmp_path / "rois" / f"roi{label}.nii", labels == label)
    atlas = tmp_path / "rois" if kind == "masks" else image(tmp_path / "atlas.nii", labels)
    within, whole = (rl.run(tmp_path / "data", atlas=atlas, whole_brain=chosen, **QUICK) for chosen in (False, True))
    assert within.scores["balanced_accuracy"].max() < 0.75 and whole.scores.loc["svm", "balanced_accuracy"] == 1
    assert "SVM and MKL used the 40 voxels in the 2 regions." in repr(within)
    assert "SVM used all 120 voxels; MKL used the 40 voxels in the 2 regions." in repr(whole)


def write_runs(folder, events_of):
    for run in range(8):
        settling = 30 * np.exp(-np.arange(60) / 8)
        image(folder / f"run-{run}_bold.nii", noise(run, 60) + settling, tr=2)
        events = pd.DataFrame(events_of(run), columns=["onset", "duration", "trial_type"])
        write(folder / f"run-{run}_events.tsv", events.to_csv(sep="\t", index=False))
    image(folder / "mask.nii", np.ones(SHAPE))


def test_classes_in_a_fixed_order_are_never_above_chance(tmp_path):
    write_runs(tmp_path, lambda _: [(0, 20, "face"), (60, 20, "house")])
    result = rl.run(tmp_path, **QUICK)
    assert result.scores.loc["svm", "interval_low"] > 0.55 and not result.scores.loc["svm", "above_chance"]
    assert "may only be telling their place in time" in repr(result)


@pytest.mark.parametrize(
    "markers",
    [
        [(0, 0, "start")],
        [(0, 4, "Instructions"), (110, 2, "RunEnd")],
        [(0, 0, "MRI_go"), (112, 0, "stop")],
        [(onset, 0, "trigger") for onset in range(0, 100, 2)],
    ],
)
def test_markers_in_events_are_no_classes(tmp_path, markers):
    write_runs(tmp_path, lambda _: [*markers, (10, 20, "face"), (60, 20, "house")])
    data = load(tmp_path)
    assert data.targets.classes == ("face", "house") and len(data.X) == 160 and "only mark times" in said(data)


def test_stop_trials_are_a_class(tmp_path):
    write_runs(tmp_path, lambda _: [(onset, 0, ("go", "stop")[onset // 10 % 2]) for onset in range(10, 110, 10)])
    assert load(tmp_path).targets.classes == ("go", "stop")
