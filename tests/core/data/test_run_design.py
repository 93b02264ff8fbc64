import shutil

import nibabel as nib
import numpy as np
import pytest
from sklearn.svm import SVC

from tests.core.data.files import EVENTS, design, image, labels, load, noise, runs, said, write
from tests.refusals import refused


@pytest.mark.parametrize(
    ("header", "unit", "sidecar", "given", "note"),
    [
        (2, "sec", None, None, "TR 2 s, from the header."),
        (2000, "msec", None, None, "TR 2 s, from the header."),
        (0, "sec", 2, None, "TR 2 s, from the sidecar; the header says 0 s."),
        (1, "sec", 2, None, "TR 2 s, from the sidecar; the header says 1 s."),
        (1, "sec", 3, 2, "TR 2 s, as given; the header says 1 s."),
    ],
)
def test_tr_comes_from_the_user_then_the_sidecar_then_the_header(tmp_path, header, unit, sidecar, given, note):
    runs(tmp_path, tr=header, unit=unit)
    if sidecar:
        write(tmp_path / "run-1_bold.json", f'{{"RepetitionTime": {sidecar}}}')
        write(tmp_path / "bold.json", f'{{"RepetitionTime": {sidecar}}}')
    found = design(tmp_path, tr=given)
    assert [entry.text for entry in found.notes if entry.code == "tr"] == [note]
    assert np.flatnonzero(found.rows["target"] == "face").tolist() == [4, 5, 6, 7, 24, 25, 26, 27]


@pytest.mark.parametrize(
    ("tr", "events", "message"),
    [
        (0, EVENTS, "TR of 0 s.*--tr"),
        (2000, EVENTS, "TR of 2000 s.*--tr"),
        (1, EVENTS, "starts at 20 s, but the run ends at 20 s"),
        (2, EVENTS.replace("20\t8", "20\t8000"), "lasts 8000 s"),
        (2, EVENTS.replace("20\t8", "20\t-8"), "negative duration"),
        (2, EVENTS.replace("\t8", "\tn/a"), "no event has"),
        (2, EVENTS.replace("20", "0:20"), "onset: row 2 holds '0:20'"),
        (2, EVENTS.replace("onset", "start"), "needs the columns onset and duration"),
    ],
)
def test_timing_that_cannot_be_right_is_refused(tmp_path, tr, events, message):
    runs(tmp_path, events, tr)
    with refused(f"run-1.*{message}"):
        design(tmp_path)


def test_incomplete_events_are_counted_and_shift_nothing(tmp_path):
    runs(tmp_path, EVENTS.replace("20\t8", "n/a\t2\tface\n14\t\tface\n16\t2\tn/a\n20\t8"))
    found = load(tmp_path, delay=0)
    assert labels(found) == (["face"] * 4 + ["house"] * 4) * 2
    assert found.sample_names[:8] == tuple(f"run-1,{i}" for i in (3, 4, 5, 6, 11, 12, 13, 14))
    assert "Dropped 6 events with no onset, duration or condition." in said(found)


@pytest.mark.parametrize(
    ("extra", "note"),
    [
        ("8\t10\tcat", "Dropped 4 scans claimed by two conditions."),
        ("38\t1\tcat", "Dropped 2 events whose scans would lie outside"),
        ("30\t14\tcat", "the run ends 4 s before its last event does"),
        ("30\t2\thouse", "Merged 6 events into 4 blocks"),
        ("30\t2\tFace", "'Face' as 'face'"),
    ],
)
def test_what_happens_to_events_is_noted(tmp_path, extra, note):
    runs(tmp_path, EVENTS + extra)
    assert note in said(design(tmp_path))


@pytest.mark.parametrize(
    "events", ["onset,duration,condition\n2,4,a\n10,4,b\n", EVENTS + "30\t30\tcat"], ids=["in scans", "far too long"]
)
def test_events_that_fit_the_run_badly_are_asked_about(tmp_path, events):
    runs(tmp_path, events)
    with refused(r"run-1_bold.nii.*the run lasts 40 s.*--confirm timing"):
        design(tmp_path, tr=2)
    assert "You confirmed that the timing is right" in said(design(tmp_path, confirm=["timing"]))


@pytest.mark.parametrize("classes", [(), ("face", "house")])
@pytest.mark.parametrize("marker", ["41\t0\tEND", "40\t0\ttrigger", "55\t3\tend of run"])
def test_a_marker_after_the_run_changes_nothing(tmp_path, marker, classes):
    runs(tmp_path / "clean")
    runs(tmp_path / "marked", EVENTS + marker)
    clean, marked = (load(tmp_path / name, classes=classes) for name in ("clean", "marked"))
    assert labels(marked) == labels(clean)
    np.testing.assert_array_equal(marked.X, clean.X)


def test_responses_neither_erase_a_class_nor_cut_its_blocks(tmp_path):
    stimuli = [f"{start + 2 * k},0.5,{name}" for start, name in ((4, "face"), (20, "house")) for k in range(4)]
    presses = ["4,0.4,button", "6.7,0,button", "8.2,0.9,button", "22.9,0.1,click"]
    runs(tmp_path / "clean", "\n".join(["onset,duration,trial_type", *stimuli]))
    runs(tmp_path / "pressed", "\n".join(["onset,duration,trial_type", *stimuli, *presses]))
    clean = load(tmp_path / "clean")
    for settings in ({"classes": ("face", "house")}, {"drop": ["trial_type=button,click"]}):
        pressed = load(tmp_path / "pressed", **settings)
        assert pressed.sample_names == clean.sample_names
        assert pressed.targets.blocks.tolist() == clean.targets.blocks.tolist()
    assert "Rows of button overlap" in said(load(tmp_path / "pressed", classes=("face", "house")))
    with refused(r"button and of face claim the same scans.*--drop trial_type=button"):
        load(tmp_path / "pressed")


def trials(parts, column="trial_type"):
    """Four trials in a run of 110 s, each of several rows that name one item."""
    rows = [
        f"{6 + 24 * k + lag},{duration},{part},{item}"
        for k, item in enumerate(["boat", "goat", "goat", "boat"])
        for lag, duration, part in parts
    ]
    return "\n".join([f"onset,duration,{column},item", *rows])


@pytest.mark.parametrize(
    ("parts", "column", "rule"),
    [
        ([(0, 4, "cue"), (4, 8, "imagine"), (12, 2, "rate")], "trial_type", "trial_type=imagine"),
        ([(-5, 2, "cue"), (4, 8, "imagine")], "trial_type", "trial_type=imagine"),
        ([(0, 4, "see"), (4, 4, "think"), (8, 4, "think")], "phase", None),
        ([(0, 4, "cue"), (4, 8, "imagine")], "stim_type", "stim_type=imagine"),
        ([(0, 4, "1"), (4, 8, "2")], "segment", "segment=2"),
        ([(0, 4, "x"), (4, 8, "x")], "task", "duration=8"),
    ],
)
def test_the_parts_of_a_trial_are_never_merged_unasked(tmp_path, parts, column, rule):
    runs(tmp_path, trials(parts, column), scans=55)
    rule = rule or "phase=think"
    with refused(f"different parts of a trial.*--keep {rule}"):
        design(tmp_path, target="item")
    found = design(tmp_path, target="item", keep=[rule], delay=0)
    assert np.flatnonzero(found.rows["target"][:20].notna()).tolist() == [5, 6, 7, 8, 17, 18, 19]


def test_rare_rows_within_blocks_are_no_parts_of_trials(tmp_path):
    """As a one-back task's targets."""
    runs(tmp_path, trials([(2 * k, 1, "target" if k == 3 else "other") for k in range(6)]), scans=55)
    assert design(tmp_path, target="item").rows["block"].max() > 0


def test_a_trial_that_is_left_out_parts_its_neighbours(tmp_path):
    runs(tmp_path, "onset,duration,trial_type,correct\n4,2,a,1\n6,2,a,0\n8,2,a,1\n20,8,b,1\n")
    found = design(tmp_path, keep=["correct=1"], delay=0)
    assert found.rows["target"][:6].tolist() == [None, None, "a", None, "a", None]


def test_a_run_can_be_left_out_by_name(tmp_path):
    runs(tmp_path, count=3)
    found = load(tmp_path, drop=["run=run-2"])
    assert found.group_names == ("run-1", "run-3")
    np.testing.assert_array_equal(found.X, np.delete(load(tmp_path).X, range(8, 16), axis=0))


def test_columns_that_differ_in_case_matter_only_if_they_are_used(tmp_path):
    runs(tmp_path, "onset,duration,trial_type,reward,Reward,target\n4,8,face,1,no,7\n20,8,house,2,yes,9\n")
    assert labels(load(tmp_path))[::4] == ["face", "house"] * 2
    assert labels(load(tmp_path, target="Reward"))[::4] == ["no", "yes"] * 2
    assert load(tmp_path, confounds=["target"]).targets.confounds["target"][::4].tolist() == [7, 9] * 2
    with refused("several columns that could be the target: reward, Reward"):
        load(tmp_path, target="REWARD")


@pytest.mark.parametrize(("start", "scans"), [(0, [5, 13]), (0.98, [4, 12])])
def test_start_time_moves_brief_events_to_the_scan_that_is_nearest(tmp_path, start, scans):
    runs(tmp_path, "onset,duration,trial_type\n5.2,0,a\n21.4,0,b\n36,0,rest\n")
    write(tmp_path / "bold.json", f'{{"RepetitionTime": 2, "StartTime": {start}}}')
    assert np.flatnonzero(design(tmp_path).rows["target"][:20].notna()).tolist() == scans


@pytest.mark.parametrize(
    ("times", "settings", "message"), [([0, 2, 4], {}, "20 scans.*3 times"), (list(range(0, 60, 3)), {"tr": 2}, "--tr")]
)
def test_volume_timing_must_suit_the_run(tmp_path, times, settings, message):
    runs(tmp_path)
    write(tmp_path / "bold.json", f'{{"VolumeTiming": {times}}}')
    with refused(message):
        design(tmp_path, **settings)


def test_runs_of_several_subjects_are_held_out_by_subject(tmp_path):
    for subject, run in np.ndindex(2, 2):
        image(tmp_path / f"sub-{subject + 1}_run-{run}_bold.nii", noise(2 * subject + run, 20), tr=2)
        write(tmp_path / f"sub-{subject + 1}_run-{run}_events.tsv", EVENTS)
    assert design(tmp_path).rows["group"].unique().tolist() == ["sub-1", "sub-2"]
    assert design(tmp_path, group="run").rows["group"].nunique() == 4


def test_haxby_events_give_the_published_label_of_every_scan(real_data):
    found = design(real_data / "haxby-25mm", delay=0)
    expected = np.loadtxt(real_data / "haxby-slice/labels.txt", str, skiprows=1)
    assert found.rows["target"].fillna("rest").tolist() == expected[:, 0].tolist()
    assert found.rows["run"].tolist() == expected[:, 1].astype(int).tolist()


@pytest.mark.parametrize(("delay", "right"), [(4, 206), (2, 209)])
def test_haxby_stimuli_merge_into_blocks_that_decode_as_expected(real_data, tmp_path, delay, right):
    bold = nib.load(real_data / "haxby-slice/bold.nii.gz")
    for run, scans in enumerate(np.split(bold.get_fdata(), 12, axis=3), 1):
        image(tmp_path / f"run{run}.nii", scans, bold.affine, tr=2.5)
    shutil.copytree(real_data / "haxby-events-per-stimulus", tmp_path / "events", copy_function=shutil.copyfile)
    (tmp_path / "events").chmod(0o755)
    found = load(tmp_path, mask=str(real_data / "haxby-slice/mask.nii.gz"), classes=("face", "house"), delay=delay)
    y, hits = found.targets.y, 0
    for held in found.targets.groups == np.arange(12)[:, None]:
        X = found.X - found.X[~held].mean(axis=0)
        X /= X[~held].std()
        hits += (SVC(kernel="linear").fit(X[~held], y[~held]).predict(X[held]) == y[held]).sum()
    assert (hits, len(y), len(set(found.targets.blocks))) == (right, 216, 24)


def test_a_run_behind_a_link_is_not_lost_in_silence(tmp_path):
    runs(tmp_path / "data")
    runs(tmp_path / "more")
    (tmp_path / "data/day2").symlink_to(tmp_path / "more")
    with refused(r"more images in the linked folders day2.*--confirm links"):
        design(tmp_path / "data")
    assert len(design(tmp_path / "data", confirm=["links"]).runs) == 2


def test_responses_that_lie_half_in_each_class_are_asked_about(tmp_path):
    runs(tmp_path, EVENTS + "8\t0\tresponse\n24\t0\tresponse\n")
    with refused("claim the same scans.*--drop trial_type=response") as question:
        load(tmp_path)
    assert len(load(tmp_path, **question.value.answers[0].settings).X) == 16
