"""Groups of subjects, against known truth and references that are written out here."""

import itertools
import os
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import regionlens as rl
from benchmarks import groups as calibration
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.evidence.group_test import group_test, prevalence
from regionlens.core.groups.plan import GroupPlan
from regionlens.core.kinds import group as group_kind
from regionlens.core.reporting.group_wording import headline
from regionlens.core.settings import GroupSettings
from regionlens.dashboard.cli.main import main
from tests.refusals import refused
from tests.studies import write_bids, write_group

QUICK = {"methods": "svm", "jobs": 1, "progress": False, "region_permutations": 500}


def group_of(study, **options):
    return rl.run(study, **{"subject": "all", "atlas": study / "atlas.nii.gz", **QUICK, **options})


def one(study, subject, **options):
    return rl.run(study / subject, **{"atlas": study / "atlas.nii.gz", **QUICK, **options})


def test_the_group_test_is_that_over_every_combination_of_draws():
    rng = np.random.default_rng(0)
    nulls = rng.standard_normal((3, 12, 4))
    nulls[:, 0, 0] += 1.5
    z = nulls[:, 0].copy()
    z[2, 3] = np.nan  # the last subject lacks the last region
    counts, lacking = np.array([3, 3, 3, 2]), nulls * ~np.isnan(z)[:, None]
    sums = np.array([sum(draws) for draws in itertools.product(*lacking)]) / np.sqrt(counts)
    test = group_test(z, list(nulls), 40_000, seed=0)
    assert_allclose(test.z, sums[0], rtol=1e-6)
    order = np.argsort(-sums[0])
    by_step = [(sums[:, order[step:]].max(axis=1) >= sums[0, order[step]]).mean() for step in range(4)]
    assert_allclose(test.p[order], np.maximum.accumulate(by_step), atol=0.012)
    assert_allclose(test.p_uncorrected, (sums >= sums[0]).mean(axis=0), atol=0.012)


@pytest.mark.parametrize(("k", "n"), [(0, 10), (1, 14), (7, 14), (7, 7), (24, 30)])
def test_prevalence_is_the_posterior_of_the_share_of_people(k, n):
    shares = np.linspace(0, 1, 200_001)
    likelihood = stats.binom.pmf(k, n, shares + 0.05 * (1 - shares))
    expected = shares[likelihood.argmax()], shares[np.searchsorted(np.cumsum(likelihood), 0.05 * likelihood.sum())]
    assert_allclose(prevalence(np.array(k), np.array(n)), expected, atol=1e-4)


@pytest.mark.slow
def test_the_group_test_keeps_its_level():
    assert not calibration.false_findings(calibration.KINDS["mixed"], 5, 60).exceeds_level(0.005)


def test_patterns_that_differ_in_every_subject_are_found_in_regions_and_spheres(tmp_path):
    study = write_group(tmp_path / "study", [1] * 7, mni=True, seed=1)
    found = group_of(study, searchlight=4, methods=["svm", "mkl"])
    regions = found.regions.set_index("region")
    assert regions.query("p_fwe <= 0.05").index.tolist() == ["Alpha_L"]
    assert regions.loc["Alpha_L", ["prevalence", "mkl_selected_subjects", "n_subjects"]].tolist() == [1, 7, 7]
    assert "the left Alpha does so in most people" in headline(found._result)[1]
    subjects = list(found.subjects.values())
    assert_allclose(regions["svm_nw"], np.mean([own.regions["svm_nw"] for own in subjects], axis=0))
    effects = np.array([own.regions["pattern_effect"] for own in subjects])
    interval = stats.ttest_1samp(effects, 0).confidence_interval()
    assert_allclose(regions["pattern_effect"], effects.mean(axis=0))
    assert_allclose(regions[["pattern_effect_low", "pattern_effect_high"]].T, interval)
    assert regions.loc["Alpha_L", "rank_high"] == 1 and regions.query("p_pattern <= 0.05").index.tolist() == ["Alpha_L"]
    for name, scale in (("svm_nw", 7), ("searchlight_accuracy", 7), ("searchlight_z", 7**0.5)):
        assert_allclose(
            found.image(name).get_fdata(), sum(own.image(name).get_fdata() for own in subjects) / scale, atol=1e-5
        )
    supported = found.image("searchlight_p_fwe").get_fdata() <= 0.05
    assert supported[:2].mean() > 0.9 and not supported[3:].any()
    scores = found.scores.query("method == 'svm'")["balanced_accuracy"]
    assert found.summary["methods"]["svm"]["mean"] == pytest.approx(scores.mean())
    assert (
        found.summary["methods"]["svm"]["interval"][0] <= stats.ttest_1samp(scores, 0).confidence_interval().low + 1e-9
    )


def test_a_strong_effect_in_one_of_fourteen_does_not_read_as_general(tmp_path):
    found = group_of(write_group(tmp_path / "study", [5] + [0] * 13, runs=12))
    alpha = found.regions.set_index("region").loc["Alpha_L"]
    assert alpha["prevalence"] < 0.2 and alpha["prevalence_low"] < 0.1
    assert "does so in most" not in " ".join(headline(found._result))
    assert found.subjects["sub-01"].regions["p_fwe"][0] <= 0.05


def test_fingers(real_data):
    found = rl.run(real_data / "fingers", subject="all", atlas=real_data / "fingers/atlas.nii.gz", **QUICK)
    assert found.scores["n_correct"].tolist() == [33, 20, 21, 24, 27, 32, 28]
    assert (found.table("subject_regions")["p_fwe"] <= 0.05).all()
    assert found.regions[["region", "n_passed", "prevalence"]].to_numpy().tolist() == [["M1", 7, 1]]


def test_a_failed_subject_is_named_and_only_it_is_run_again(tmp_path, capsys, monkeypatch):
    study, out = write_group(tmp_path / "study", [1] * 4), tmp_path / "out"
    (study / "sub-03" / "betas.nii.gz").rename(tmp_path / "aside.nii.gz")
    words = [
        "run",
        str(study),
        "--subject",
        "all",
        "--atlas",
        str(study / "atlas.nii.gz"),
        "--jobs",
        "1",
        "--out",
        str(out),
    ]
    assert main(words) == 2 and not out.exists()
    assert (
        "1 of 4 subjects failed, so there is no group result yet. sub-03: There are no images"
        in capsys.readouterr().err
    )

    analysed, analyse = [], group_kind._analyse_subject
    monkeypatch.setattr(
        group_kind,
        "_analyse_subject",
        lambda workers, task: analysed.append(task[0].subject) or analyse(workers, task),
    )
    (tmp_path / "aside.nii.gz").rename(study / "sub-03" / "betas.nii.gz")
    table = study / "sub-01" / "samples.tsv"  # what was kept of a subject must not outlive their files
    table.write_text(table.read_text() + "\n")
    assert main(words) == 0 and analysed == ["sub-01", "sub-03"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "study"]

    folders = [str(path) for path in sorted(out.glob("subjects/*"))]
    assert main(["group", *folders, "--out", str(tmp_path / "again")]) == 0
    pd.testing.assert_frame_equal(rl.load(out).regions, rl.load(tmp_path / "again").regions, atol=1e-3)
    (out / "subjects" / "sub-02" / "mine.txt").write_text("my own")
    assert main([*words, "--overwrite"]) == 2 and "subjects/sub-02/mine.txt" in capsys.readouterr().err
    assert "were left out: sub-03" in " ".join(group_of(study, skip_subjects=3).notes)


@pytest.mark.slow
@pytest.mark.parametrize("change", ["scans swapped", "kept table altered", "kept map cut short"])
def test_a_resumed_group_equals_a_fresh_one(tmp_path, change):
    study, out = write_group(tmp_path / "study", [0.3] * 3), tmp_path / "out"
    (study / "sub-03" / "betas.nii.gz").rename(tmp_path / "aside.nii.gz")
    with refused("1 of 3 subjects failed"):
        group_of(study, out=out)
    (tmp_path / "aside.nii.gz").rename(study / "sub-03" / "betas.nii.gz")
    if change == "scans swapped":  # with the size and time that the file had
        table = study / "sub-01" / "samples.tsv"
        before = table.stat()
        table.write_text(table.read_text().replace("hot\t1\ncold\t1", "cold\t1\nhot\t1"))
        os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif change == "kept table altered":
        kept = next(tmp_path.glob(".out*/*/regions.tsv"))
        kept.write_text(kept.read_text().replace("7", "1"))
    else:
        next(tmp_path.glob(".out*/*/region_null.nii.gz")).write_bytes(b"")
    resumed, fresh = group_of(study, out=out), group_of(study)
    pd.testing.assert_frame_equal(resumed.regions, fresh.regions, check_dtype=False, atol=1e-3)


def test_subjects_in_their_own_spaces_with_their_own_copies_of_an_atlas(tmp_path):
    study = write_group(tmp_path / "study", [1] * 3)
    labels = np.asarray(nib.load(study / "atlas.nii.gz").dataobj)
    for number, folder in enumerate(sorted(study.glob("sub-*"))):
        affine = nib.affines.from_matvec(4 * np.eye(3), [1.3 * number, 0, 0])
        nib.Nifti1Image(nib.load(folder / "betas.nii.gz").get_fdata(), affine).to_filename(folder / "betas.nii.gz")
        nib.Nifti1Image(labels * (labels != 6 * number), affine).to_filename(folder / "atlas.nii.gz")
        shutil.copy(study / "atlas.tsv", folder)
    found = group_of(study, atlas=study / "sub-03" / "atlas.nii.gz")
    assert found.regions["n_subjects"].tolist() == [3, 3, 3, 3, 3, 2] and "Gamma_R (2)" in " ".join(found.notes)
    assert "svm_nw" not in found.image_names
    with refused("2 of 3 subjects failed.* each is in a space of their own"):
        group_of(study)


def test_a_bids_subject_without_scans_is_not_lost(tmp_path):
    study = write_bids(tmp_path / "bids", runs=6)
    found = rl.run(study, subject=[1, "sub-02"], mask=study / "mask.nii.gz", space="mni", atlas="none", **QUICK)
    assert found.summary["subjects"] == ["sub-01", "sub-02"] and found.regions.empty
    (study / "sub-03" / "anat").mkdir(parents=True)
    with refused("sub-03: The BIDS folder has no single subject"):
        rl.run(study, subject="all", mask=study / "mask.nii.gz", space="mni", atlas="none", **QUICK)


def test_results_that_make_no_group_are_refused_by_name(tmp_path):
    study = write_group(tmp_path / "study", [1] * 3)
    first, second = one(study, "sub-01"), one(study, "sub-02")
    renamed = dict(enumerate("abcdef", 1))
    shutil.copytree(study / "sub-01", study / "copy")
    for other, message in [
        (
            one(study, "sub-03", classes=["hot", "cold"]),
            "classes: sub-03 has hot, cold, against cold, hot in sub-01, sub-02",
        ),
        (one(study, "sub-03", methods="glm"), "methods: sub-03 has glm"),
        (one(study, "sub-03", atlas_labels=renamed), "atlases: label 1 is Alpha_L in sub-01, and a in sub-03"),
        (one(study, "sub-03", atlas="none"), "sub-01 has one, and sub-03 has none"),
        (one(study, "sub-01", seed=1), "result_1 and result_3 are both of sub-01"),
        (one(study, "copy"), "sub-01 and result_3 were run on the same scans"),
        (rl.group([first, second]), "not the result of 'regionlens run' on one subject"),
    ]:
        with refused(message):
            rl.group([first, second, other])
    with refused("at least two subjects"):
        rl.group([first])


def test_a_result_without_null_draws_says_to_run_it_again(tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "stored/workspace-1/runs/classes/result", tmp_path / "old")
    summary = old / "summary.json"
    summary.write_text(summary.read_text().replace('"group": "subject"', '"group": "run"'))
    with refused("old was made before results kept the null draws .* Run it again"):
        rl.group([old, one(write_group(tmp_path / "study", [1]), "sub-01")])


def test_subjects_with_too_few_runs_to_pass_alone_have_a_group_test_and_no_prevalence(tmp_path):
    found = group_of(write_group(tmp_path / "study", [2] * 8, runs=4), progress=False)
    assert found.regions["p_fwe"][0] <= 0.05 and found.regions["prevalence"].isna().all()


def test_an_atlas_that_lies_unused_in_the_folder_is_pointed_out(tmp_path):
    result = rl.run(write_group(tmp_path, [1, 1]), subject="all", **QUICK)
    assert "To use the folder's atlas.nii.gz" in repr(result)


@pytest.mark.parametrize("is_bids", [False, True])
def test_a_study_is_listed_once_and_each_subject_sees_no_others_files(tmp_path, monkeypatch, is_bids):
    study = write_bids(tmp_path, ("01", "02", "010")) if is_bids else write_group(tmp_path, [1, 1, 1])
    listed, scan = [], Folder.scan
    monkeypatch.setattr(Folder, "scan", lambda root: listed.append(root) or scan(root))
    rl.run(study, subject="all", space="mni", atlas="none", mask=study / "mask.nii.gz" if is_bids else None, **QUICK)
    assert listed.count(study) == 1
    files = GroupPlan.of(GroupSettings(data=study)).source_of("sub-01").folder.files
    assert {file.relative_to(study).parts[0] for file in files} - {"mask.nii.gz"} == {"sub-01"}
