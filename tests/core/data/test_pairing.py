import shutil

import numpy as np
import pytest

from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.pairing import pair_runs
from tests.core.data.files import EVENTS, SHAPE, design, image, load, noise, said, write
from tests.refusals import refused

NUMBERS = (1, 2, 10)


@pytest.mark.parametrize(
    ("scan", "timing"),
    [
        ("run-{n}_bold.nii.gz", "run-{n}_events.tsv"),
        ("sub-2_task-x_run-{n:02}_bold.nii", "sub-2_task-x_run-{n}_events.tsv"),
        ("func/Run{n}.nii", "logs/events_run_{n}.csv"),
        ("sub1_bold{n}.nii", "sub1_run{n}_events.tsv"),
        ("run{n}/filtered_func_data.nii.gz", "run{n}/Events.txt"),
        ("swr{n}.nii", "events_{n}.tsv"),
    ],
)
def test_events_go_with_the_run_of_their_number(tmp_path, scan, timing):
    expected = [
        (image(tmp_path / scan.format(n=n), noise(n, 2)), write(tmp_path / timing.format(n=n), EVENTS)) for n in NUMBERS
    ]
    assert [(run.image, run.events) for run in pair_runs(Folder.scan(tmp_path))] == expected


@pytest.mark.parametrize(
    ("scan", "timing", "conditions"),
    [
        ("run{n}.nii", "run{n}_{c}.txt", "face house"),
        ("run{n}.nii", "run{n}_{c}.txt", "cond_1 cond_2"),
        ("run{n}.nii", "run{n}_{c}.txt", "1back 2back"),
        ("run{n}.nii", "run{n}_{c}.txt", "hand_l hand_r"),
        ("run{n}.nii", "run{n}_{c}.txt", "flute parcel emotion motion"),
        ("run{n}.nii", "{c}{n}.txt", "face house"),
        ("run{n}.nii", "{c}Run{n}.txt", "face house"),
        ("run{n}.nii", "{n}_{c}.ev", "face house"),
        ("run{n}.nii", "{c}/run{n}.txt", "face house"),
        ("run{n}.nii", "run{n}_{c}_events.txt", "face house"),
        ("bold{n}.nii", "run{n}_{c}.txt", "cond1 cond2"),
        ("run{n}/bold.nii", "run{n}/onsets/{c}", "face house"),
        ("run{n}/bold.nii", "run{n}/{c}.txt", "ev1 ev2"),
        ("face_house_run{n}.nii", "run{n}_{c}.txt", "face house"),
        ("study_s01_run{n}.nii", "study_s01_{c}_run{n}.txt", "face house"),
        ("sub-01_task-face_run-{n}_bold.nii", "sub-01_task-face_run-{n:02}_{c}.txt", "face house"),
        ("BOLD/task001_run{n:03}/bold.nii", "model/model001/onsets/task001_run{n:03}/{c}.txt", "cond001 cond002"),
    ],
)
def test_three_column_files_keep_their_run_and_condition(tmp_path, scan, timing, conditions):
    expected = {
        image(tmp_path / scan.format(n=n), noise(n, 2)): {
            c: write(tmp_path / timing.format(n=n, c=c), "0 2 1\n") for c in conditions.split()
        }
        for n in NUMBERS
    }
    assert {run.image: dict(run.conditions) for run in pair_runs(Folder.scan(tmp_path))} == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["task-a_run-1"], "run-2_bold.nii has 0 timing files"),
        (["task-a_run-1", "task-a_run-3"], "run-3_events.tsv does not belong"),
        (["task-a_run-1", "task-b_run-2"], "task-b_run-2_events.tsv does not belong"),
        (["all"], "all_events.tsv does not belong"),
    ],
)
def test_timing_is_never_paired_by_position(tmp_path, names, message):
    for n in (1, 2):
        image(tmp_path / f"task-a_run-{n}_bold.nii", noise(n, 2))
    for name in names:
        write(tmp_path / f"{name}_events.tsv", EVENTS)
    with refused(message):
        pair_runs(Folder.scan(tmp_path))


def test_the_notes_show_the_pairing_and_what_was_ignored(tmp_path):
    for n in (1, 2):
        image(tmp_path / f"run{n}.nii", noise(n, 10), tr=2)
        write(tmp_path / f"run{n}_face.txt", "0 4 1\n")
        write(tmp_path / f"run{n}_house.txt", "8 4 0.5\n")
    write(tmp_path / "run2_cat.txt", "4 2\n")
    found = design(tmp_path, delay=0)
    assert found.rows["target"].fillna("").tolist() == ["face", "face", "", "", "house", "house", "", "", "", ""] * 2
    assert "Paired run2.nii with run2_face.txt, run2_house.txt." in said(found)
    assert "Did not read 1 other tables as timing: run2_cat.txt." in said(found)
    assert "weights in the three-column files are not all 1" in said(found)


def test_runs_of_one_file_name_are_shown_by_their_folders(tmp_path):
    for run in (1, 2):
        image(tmp_path / f"run{run}.feat/filtered_func_data.nii", noise(run, 20), tr=2)
        write(tmp_path / f"run{run}.feat/events.tsv", EVENTS)
    assert "Paired run2.feat/filtered_func_data.nii with run2.feat/events.tsv." in said(design(tmp_path))


def feat(folder, run):
    """A finished FEAT folder, beside the raw run that it was made from."""
    feat = folder / f"run{run}.feat"
    image(folder / f"run{run}.nii.gz", noise(10 + run, 24), tr=2)
    image(feat / "filtered_func_data.nii.gz", noise(run, 20), tr=1)
    image(feat / "mask.nii.gz", np.arange(120).reshape(SHAPE) != run)
    for name in ("stats/res4d", "filtered_func_data.ica/melodic_IC"):
        image(feat / f"{name}.nii.gz", noise(0, 20))
    for name in ("mean_func", "stats/cope1", "cluster_mask_zstat1", "reg/highres"):
        image(feat / f"{name}.nii.gz", noise(run))
    write(feat / "custom_timing_files/ev1.txt", "4 8 1\n")
    write(feat / "custom_timing_files/ev2.txt", "20 8 1\n")
    write(feat / "tsplot/ps_tsplot_zstat1_ev1.txt", "1 2 3\n4 5 6\n")
    write(
        feat / "design.fsf", '# TR(s)\nset fmri(tr) 2.000000\nset fmri(evtitle1) "face"\nset fmri(evtitle2) "house"\n'
    )


def test_finished_feat_folders_give_their_runs_conditions_masks_and_tr(tmp_path):
    for run in (1, 2):
        feat(tmp_path, run)
    found = load(tmp_path)
    assert (found.group_names, found.targets.classes) == (("run1", "run2"), ("face", "house"))
    assert found.sample_names[:5] == ("run1,5", "run1,6", "run1,7", "run1,8", "run1,13")
    assert found.space.voxels.tolist() == [0, *range(3, 120)]
    shutil.copytree(tmp_path / "run2.feat", tmp_path / "run2+.feat")
    with refused("run2 has several FEAT folders"):
        design(tmp_path)


def test_a_table_beside_feat_folders_may_name_their_estimates(tmp_path):
    for run in (1, 2):
        feat(tmp_path, run)
    write(tmp_path / "t.csv", "file,label,run\nrun1.feat/stats/cope1.nii.gz,a,1\nrun2.feat/stats/cope1.nii.gz,b,2\n")
    assert [image.path.name for image in design(tmp_path).images] == ["cope1.nii.gz"] * 2
