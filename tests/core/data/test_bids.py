import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from regionlens.core.data.layouts.bids import offered_choices
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.sources.checksums import checksums
from tests.core.data.files import EVENTS, SHAPE, columns, design, image, load, noise, said, write
from tests.refusals import refused

MNI = "MNI152NLin2009cAsym_res-2"
RUNS = [("1", "1"), ("1", "2"), ("2", "1")]  # session, run
LONG = EVENTS + "40\t8\tface\n"


def start(subject, session, run, task="view"):
    return f"sub-{subject}/ses-{session}/func/sub-{subject}_ses-{session}_task-{task}_run-{run}"


@pytest.fixture
def tree(tmp_path):
    """Two subjects' raw data, and fMRIPrep's output for the first in two spaces."""
    write(tmp_path / "task-view_bold.json", '{"RepetitionTime": 2}')
    write(tmp_path / "participants.tsv", "participant_id\nsub-01\nsub-02\n")
    write(tmp_path / "dataset_description.json", "{}")
    prepared = tmp_path / "derivatives/fmriprep"
    image(prepared / "sub-01/anat/sub-01_desc-preproc_T1w.nii.gz", noise(0))
    for number, (session, run) in enumerate(RUNS):
        for subject in ("01", "02"):
            image(tmp_path / f"{start(subject, session, '0' + run)}_bold.nii.gz", noise(9, 30), tr=1)
            write(tmp_path / f"{start(subject, session, '0' + run)}_events.tsv", LONG)
        name = prepared / start("01", session, run)
        write(name.with_name(f"{name.name}_space-fsLR_den-91k_bold.dtseries.nii"), "")
        for space, lost in ((MNI, number), ("T1w", 100)):
            image(name.with_name(f"{name.name}_space-{space}_desc-preproc_bold.nii.gz"), noise(number, 30))
            mask = np.arange(120).reshape(SHAPE) != lost
            image(name.with_name(f"{name.name}_space-{space}_desc-brain_mask.nii.gz"), mask)
    return tmp_path


def test_the_choices_are_listed(tree):
    assert offered_choices(Folder.scan(tree)) == {
        "subject": ["01", "02"],
        "bids_task": ["view"],
        "bids_space": ["fsLR_den-91k", MNI, "raw", "T1w"],
    }


def test_mni_output_is_the_default_with_its_masks_and_the_raw_events(tree):
    found = load(tree, subject="sub-01", atlas="none")
    assert found.space.mni
    assert found.group_names == ("ses-1_run-1", "ses-1_run-2", "ses-2_run-1")
    assert found.space.voxels.tolist() == list(range(3, 120))
    assert len(found.X) == 36


def test_another_space_has_its_own_masks_and_anatomy(tree):
    found = load(tree, subject="1", bids_space="t1w")
    assert not found.space.mni
    assert set(range(120)) - set(found.space.voxels) == {100}
    assert design(tree, subject="1", bids_space="T1w").anatomy.name == "sub-01_desc-preproc_T1w.nii.gz"


def test_scans_that_were_not_registered_to_the_anatomy_do_not_use_it(tree):
    image(tree / "sub-02/anat/sub-02_T1w.nii.gz", noise(0))
    found = design(tree, subject="02")
    assert found.anatomy is None
    assert "These are raw BIDS images" in said(found)


def test_the_nearest_sidecar_and_events_win(tree):
    write(tree / f"{start('02', '1', '02')}_bold.json", '{"RepetitionTime": 2.5}')
    write(tree / f"{start('02', '2', '01')}_bold.json", '{"EchoTime": 0.03}')
    write(tree / "task-view_events.tsv", LONG.replace("face", "cat"))
    write(tree / f"{start('02', '1', '01')}_desc-old_events.tsv", LONG.replace("face", "old"))
    (tree / f"{start('02', '2', '01')}_events.tsv").unlink()
    found = design(tree, subject="02")
    assert [(run.times[1], run.events["target"].iloc[0]) for run in found.runs] == [
        (2, "face"),
        (2.5, "face"),
        (2, "cat"),
    ]


def test_rival_events_are_refused(tree):
    write(tree / f"derivatives/fmriprep/{start('01', '1', '1')}_events.tsv", EVENTS)
    with refused("several events files that differ"):
        design(tree, subject="01")


def test_single_echoes_and_phase_images_are_passed_over(tree):
    for extra in ("echo-1", "part-phase"):
        image(
            tree / f"derivatives/fmriprep/{start('01', '1', '1')}_{extra}_space-T1w_desc-preproc_bold.nii", noise(0, 30)
        )
    assert len(design(tree, subject="01", bids_space="T1w").runs) == 3


@pytest.mark.parametrize(
    ("folder", "settings", "message"),
    [
        ("", {}, "2 subjects; it offers 01, 02.*--subject"),
        ("", {"subject": "03"}, "no single subject '03'"),
        ("", {"subject": "02"}, "2 tasks; it offers rest, view.*--bids-task"),
        ("", {"subject": "02", "bids_task": "rest"}, "has no events.tsv"),
        ("", {"subject": "01", "denoise": "simple"}, "has no fMRIPrep confounds file"),
        ("derivatives/fmriprep", {}, "fMRIPrep does not copy these"),
    ],
)
def test_what_is_missing_is_asked_for(tree, folder, settings, message):
    image(tree / f"{start('02', '1', '1', 'rest')}_bold.nii", noise(0, 2))
    with refused(message):
        design(tree / folder, **settings)


@pytest.fixture
def confounds(tree, real_data):
    """A real confounds file of 30 scans in each run, with n/a in its first row."""
    path = real_data / "label-tables/fmriprep_desc-confounds_timeseries.tsv"
    table = pd.read_csv(path, sep="\t")
    for session, run in RUNS:
        shutil.copyfile(path, tree / f"derivatives/fmriprep/{start('01', session, run)}_desc-confounds_timeseries.tsv")
    return table


def rewrite(tree, table, sidecar=None):
    for path in tree.rglob("*_timeseries.tsv"):
        table.to_csv(path, sep="\t", index=False, na_rep="n/a")
        if sidecar:
            write(path.with_suffix(".json"), json.dumps(sidecar))


def longer(tree, table):
    """Runs of 120 scans, as 30 are too few for 24 motion regressors. The first row stays the real one."""
    rng = np.random.default_rng(0)
    more = table.mean().to_numpy() + table.std().to_numpy() * rng.normal(size=(90, table.shape[1]))
    table = pd.concat([table, pd.DataFrame(more, columns=table.columns)], ignore_index=True)
    table = table.drop(columns=table.filter(regex="outlier").columns)
    table["non_steady_state_outlier00"] = np.arange(120) == 4
    table = table.astype(float).assign(framewise_displacement=0.01, std_dvars=0.5)
    for number, path in enumerate(sorted(tree.rglob("*preproc_bold.nii.gz"))):
        image(path, noise(number, 120))
    for path in tree.rglob("*_events.tsv"):
        write(path, LONG + "230\t4\trest\n")
    return table


def test_the_simple_strategy_equals_least_squares_on_its_regressors(tree, confounds):
    table = longer(tree, confounds)
    rewrite(tree, table)
    found = load(tree, subject="01", atlas="none")
    model = table.filter(regex=r"^(trans_|rot_|cosine|csf$|white_matter$)").bfill().assign(trend=range(120))
    usable = np.delete(np.arange(120), 4)
    model = np.column_stack([np.ones(119), stats.zscore(model.to_numpy()[usable])])
    scans = columns(noise(0, 120), found)[usable].astype(float)
    expected = stats.zscore(scans - model @ np.linalg.lstsq(model, scans)[0], ddof=1)
    chosen = np.isin(usable, [5, 6, 7, 12, 13, 14, 15, 22, 23, 24, 25])
    np.testing.assert_allclose(found.X[:11], expected[chosen], atol=1e-4)
    assert "Cleaned with nilearn's 'simple' strategy, which dropped 3 scans." in said(found)


def test_scrubbing_drops_the_scans_that_moved(tree, confounds):
    table = longer(tree, confounds)
    table.loc[13, "framewise_displacement"] = 3
    rewrite(tree, table)
    found = load(tree, subject="01", atlas="none", denoise="scrubbing")
    assert [name.partition(",")[2] for name in found.sample_names[:7]] == ["6", "7", "8", "13", "15", "16", "23"]


def test_compcor_takes_the_components_that_its_sidecar_names(tree, confounds):
    table = longer(tree, confounds)
    rewrite(tree, table)
    with refused(r"do not suit the 'compcor' strategy, which needs sub-01_\S+_timeseries\.json beside them"):
        design(tree, subject="01", denoise="compcor")
    rewrite(tree, table, {"a_comp_cor_00": {"Mask": "combined", "Method": "aCompCor"}})
    nuisance = design(tree, subject="01", denoise="compcor").runs[0].regressors
    assert np.corrcoef(table["a_comp_cor_00"], nuisance.T)[0, 1:].max() == pytest.approx(1)


def test_confounds_must_have_a_row_for_each_scan(tree, confounds):
    rewrite(tree, confounds[:29])
    with refused("30 scans, but its confounds have 29 rows"):
        design(tree, subject="01")


def test_fmriprep_files_in_one_flat_folder_keep_their_confounds(tree, confounds, tmp_path_factory):
    flat = tmp_path_factory.mktemp("flat")
    for path in [*tree.rglob("sub-01*events.tsv"), *(tree / "derivatives").rglob("sub-*.*")]:
        shutil.copy(path, flat)
    assert [len(run.nuisance) for run in design(flat, tr=2).runs] == [30] * 3


def test_raw_runs_may_be_timed_by_three_column_files(tmp_path):
    for run in "12":
        image(tmp_path / f"{start('01', '1', run)}_bold.nii", noise(0, 4), tr=2)
        write(tmp_path / f"{start('01', '1', run)}_face.txt", "0 4 1")
        write(tmp_path / f"{start('01', '1', run)}_house.txt", "4 4 1")
    assert design(tmp_path, delay=0).rows["target"].tolist() == ["face", "face", "house", "house"] * 2


def test_a_run_that_the_chosen_space_lacks_is_named(tree):
    next(tree.rglob(f"*ses-2*{MNI}*bold.nii.gz")).unlink()
    assert f"no image in space {MNI}: ses-2_task-view_run-1." in said(design(tree, subject="01"))


def test_events_of_another_modality_or_folder_are_not_inherited(tree):
    for path in tree.rglob("sub-02*events.tsv"):
        path.unlink()
    write(tree / "task-view_events.tsv", LONG)
    for folder in ("sub-02/beh", "sub-02/ses-1/eeg", "code", "derivatives/glm/sub-02", "sourcedata/sub-02"):
        write(tree / folder / "sub-02_task-view_events.tsv", LONG.replace("face", "yes"))
    assert set(design(tree, subject="02").rows["target"].dropna()) == {"face", "house"}


def test_raw_runs_do_not_inherit_from_derivatives(tree):
    write(tree / "derivatives/fmriprep/sub-01/sub-01_task-view_bold.json", '{"RepetitionTime": 2, "StartTime": 0.9}')
    first_scan = {space: design(tree, subject="01", bids_space=space).runs[0].times[0] for space in ("raw", MNI)}
    assert first_scan == {"raw": 0, MNI: 0.9}


@pytest.mark.parametrize("place", ["sourcedata/raw", "sourcedata", "events"])
def test_a_derivative_finds_the_events_of_its_source(tree, place):
    prepared = tree / "derivatives/fmriprep"
    shutil.copytree(tree / "sub-01", prepared / place / "sub-01", ignore=shutil.ignore_patterns("*.gz"))
    found = design(prepared, tr=2)
    assert found.rows["target"].tolist() == design(tree, subject="01").rows["target"].tolist()


def test_of_two_versions_side_by_side_the_user_chooses(tree):
    shutil.copytree(tree / "derivatives/fmriprep", tree / "derivatives/fmriprep-23.2")
    with refused(r"2 pipelines.*derivatives/fmriprep-23.2.*--bids-pipeline"):
        design(tree, subject="01")
    assert len(offered_choices(Folder.scan(tree))["bids_pipeline"]) == 2
    for name in ("fmriprep", "fmriprep-23.2", "derivatives/fmriprep-23.2"):
        found = design(tree, subject="01", bids_pipeline=name)
        assert all(f"{name}/sub-01" in str(path) for path in (*found.masks, *(image.path for image in found.images)))
        assert (len(found.runs), len(found.masks)) == (3, 3)


def test_a_templates_cohorts_are_spaces_of_their_own(tree):
    for path in list(tree.rglob("*space-T1w*")):
        for cohort in "12":
            shutil.copy(path, str(path).replace("T1w_desc", f"MNIPediatricAsym_cohort-{cohort}_desc"))
    found = design(tree, subject="01", bids_space="MNIPediatricAsym_cohort-2")
    assert ["cohort-2" in path.name for path in (*found.masks, *(image.path for image in found.images))] == [True] * 6
    with refused(r"no single space.*cohort-1.*cohort-2"):
        design(tree, subject="01", bids_space="MNIPediatricAsym")


def test_two_studies_side_by_side_keep_their_own_events(tree, tmp_path_factory):
    both = tmp_path_factory.mktemp("both")
    for study in ("young", "old"):
        shutil.copytree(tree, both / study)
    for path in (both / "old").rglob("*events.tsv"):
        write(path, LONG.replace("face", "cat"))
    assert set(design(both, subject="01", bids_pipeline="old", bids_space=MNI).rows["target"]) == {"cat", "house", None}


def test_unzipped_output_and_runs_named_within_each_other_get_their_own_confounds(tmp_path, confounds):
    folder = tmp_path / "other/sub-01/func"
    for number, name in enumerate(["sub-01_task-a_dir-AP", "sub-01_task-a_acq-mb_dir-AP"]):
        image(folder / f"{name}_space-T1w_desc-preproc_bold.nii", noise(number, 30), tr=2)
        write(folder / f"{name}_events.tsv", LONG)
        table = confounds.assign(csf=np.arange(30) == 10 + number).astype(float)
        table.to_csv(folder / f"{name}_desc-confounds_timeseries.tsv", sep="\t", index=False, na_rep="n/a")
    spikes = {run.name: run.nuisance[:, 0].argmax() for run in design(tmp_path / "other").runs}
    assert spikes == {"task-a_dir-AP": 10, "task-a_acq-mb_dir-AP": 11}


def test_a_scan_with_a_gap_in_a_confound_is_dropped_and_named(tree, confounds):
    table = longer(tree, confounds)
    table.loc[13, "csf"] = np.nan
    rewrite(tree, table)
    found = load(tree, subject="01", atlas="none")
    assert [name.partition(",")[2] for name in found.sample_names[:6]] == ["6", "7", "8", "13", "15", "16"]
    assert "1 of ses-1_run-1 with no csf" in said(found)
    assert sum("desc-confounds" in name for name in checksums(found, tree)) == 3
    rewrite(tree, table.assign(csf=np.nan))
    with refused("no values for most scans in csf"):
        design(tree, subject="01")


@pytest.mark.parametrize("pattern", [f"*{MNI}*bold.nii.gz", "sub-01*events.tsv", f"*{MNI}*mask.nii.gz", "*_bold.json"])
@pytest.mark.parametrize("locked", [True, False])
def test_files_that_datalad_has_not_fetched_are_named(tree, pattern, locked):
    path = next(tree.rglob(pattern))
    path.unlink()
    if locked:
        path.symlink_to("../../.git/annex/objects/Xx/Yy/MD5E-s1--0/MD5E-s1--0")
    else:
        write(path, "/annex/objects/MD5E-s1--0\n")
    with refused(f"{path.name}.*datalad get"):
        load(tree, subject="01", atlas="none")
