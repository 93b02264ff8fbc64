"""What cleaning leaves of an effect, measured on a voxel that holds the effect and nothing else."""

import numpy as np
import pandas as pd
import pytest

from tests.core.data.files import SHAPE, image, load, noise, runs, said, write
from tests.refusals import refused

SCANS, TR = 240, 2
MOTION = [f"{kind}_{axis}{form}" for kind in ("trans", "rot") for axis in "xyz"
          for form in ("", "_derivative1", "_power2", "_derivative1_power2")]  # fmt: skip


def prepared(folder, block, order, moving=0.0):
    """Two runs of fMRIPrep's output, with blocks of `block` seconds and an effect of one noise SD."""
    rng, seconds = np.random.default_rng(0), np.arange(SCANS) * TR
    blocks = np.resize(order, SCANS * TR // block)
    course = np.where(blocks[(seconds // block)] == "a", 0.5, -0.5)
    for run in (1, 2):
        name = folder / f"sub-1/func/sub-1_task-x_run-{run}"
        image(name.with_name(f"{name.name}_desc-preproc_bold.nii"), noise(run, SCANS) + 5 * course, tr=TR)
        image(name.with_name(f"{name.name}_desc-brain_mask.nii"), np.ones(SHAPE))
        events = "".join(f"{k * block}\t{block}\t{label}\n" for k, label in enumerate(blocks))
        write(name.with_name(f"{name.name}_events.tsv"), "onset\tduration\ttrial_type\n" + events)
        table = pd.DataFrame(rng.normal(size=(SCANS, 26)), columns=[*MOTION, "csf", "white_matter"])
        table["trans_z"] += moving * course
        for k in range(2 * SCANS * TR // 128):
            table[f"cosine{k:02}"] = np.cos(np.pi * (k + 1) * (np.arange(SCANS) + 0.5) / SCANS)
        table.to_csv(name.with_name(f"{name.name}_desc-confounds_timeseries.tsv"), sep="\t", index=False)


def effect(found):
    return found.X[found.targets.y == 0].mean() - found.X[found.targets.y == 1].mean()


def test_the_usual_filter_stays_for_short_blocks_and_is_stated(tmp_path):
    prepared(tmp_path, 20, list("ab"))
    assert "Runs were high-pass filtered at 128 s." in load(tmp_path, delay=0).steps


@pytest.mark.parametrize(("block", "order"), [(60, "abba"), (80, "ab"), (120, "abba")])
def test_the_filter_gives_way_to_long_blocks(tmp_path, block, order):
    prepared(tmp_path, block, list(order))
    found = load(tmp_path, delay=0)
    assert "since the usual 128 s would leave only" in " ".join(found.steps)
    assert effect(found) > 0.8 * (1 - 26 / SCANS) * effect(load(tmp_path, delay=0, denoise="none"))


def test_confounds_that_follow_the_design_are_asked_about(tmp_path):
    prepared(tmp_path, 20, list("ab"), moving=8)
    with refused(r"leaves \d% of the target's variance.*--denoise") as question:
        load(tmp_path, delay=0)
    without, accepted = (effect(load(tmp_path, delay=0, **answer.settings)) for answer in question.value.answers)
    assert accepted < 0.15 * without


def test_a_target_that_is_nearly_a_trend_is_asked_about(tmp_path):
    runs(tmp_path, "onset\tduration\ttrial_type\n0\t20\tface\n20\t20\thouse\n")
    with refused(r"leaves 25% of the target's variance.*--confirm cleaning"):
        load(tmp_path, delay=0)
    assert "You confirmed" in said(load(tmp_path, delay=0, confirm=["cleaning"]))


def test_classes_that_fill_whole_runs_are_asked_about(tmp_path):
    image(tmp_path / "bold.nii", noise(0, 24))
    write(tmp_path / "t.csv", "run,label\n" + "".join(f"{i // 6},{'ab'[i // 6 % 2]}\n" for i in range(24)))
    with refused(r"leaves 0% .*give one map for each"):
        load(tmp_path, kind="timeseries")
