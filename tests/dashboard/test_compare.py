import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from regionlens.core.kinds.registry import open_result
from regionlens.core.reporting.agreement import atlas_numbers, rank_agreement
from regionlens.core.reporting.comparison import ComparedMethod
from regionlens.core.settings import RunSettings
from regionlens.dashboard.components.comparison import Choices, ComparedRun, comparison_view
from tests.core.commands import run_analysis
from tests.dashboard.pages import text_of
from tests.dashboard.test_stored import STORED
from tests.studies import write_maps

ALL = Choices(13, False, None)


def analysed(data, **settings):
    return run_analysis(
        RunSettings.of(data=data, **{"methods": ["glm"], "cv": 2, "region_permutations": 100} | settings)
    )


def shown(results, choices=ALL):
    runs = [ComparedRun(str(n), f"[{n}]", "run", result, lambda *_: "") for n, result in enumerate(results, 1)]
    return text_of(comparison_view([(run, run.result.summary.main_readouts[0]) for run in runs], choices))


@pytest.mark.parametrize("selected", [5, 20, 116])
def test_unrelated_rankings_do_not_agree_however_sparse(selected):
    rng = np.random.default_rng(0)

    def ranking():
        return rng.permutation(np.r_[rng.random(selected), np.zeros(116 - selected)])

    assert np.mean([rank_agreement(ranking(), ranking()) for _ in range(200)]) == pytest.approx(0, abs=0.02)
    same = ranking()
    assert rank_agreement(same, same**2) == pytest.approx(1)


def test_agreement_by_hand():
    """Of six pairs, three agree and one does not; each ranking ties one."""
    assert rank_agreement(np.array([3, 2, 0, 0]), np.array([5, 0, 1, 0])) == pytest.approx((3 - 1) / 5)


def test_an_atlas_is_known_by_its_content_and_not_its_name_or_numbers(tmp_path):
    data = write_maps(tmp_path / "data")
    atlas = nib.load(data / "atlas.nii.gz")
    for folder in ("copy", "other"):
        (tmp_path / folder).mkdir()
    nib.save(atlas, tmp_path / "copy" / "renamed.nii")
    nib.save(nib.Nifti1Image(np.asarray(atlas.dataobj)[::-1], atlas.affine), tmp_path / "other" / "renamed.nii")
    named, copy, other = (
        analysed(data, atlas=str(path))
        for path in (data / "atlas.nii.gz", tmp_path / "copy" / "renamed.nii", tmp_path / "other" / "renamed.nii")
    )
    assert atlas_numbers([named, copy, other]) == [0, 0, 2]
    assert "◆\N{NO-BREAK SPACE} Region" in shown([copy, copy])
    assert "◆\N{NO-BREAK SPACE} Region" not in (apart := shown([copy, other])) and "different atlases" in apart
    assert atlas_numbers([open_result(STORED / f"workspace-{n}/runs/classes/result") for n in (1, 2)]) == [0, 0]


def test_without_an_atlas_chance_is_still_said_and_every_class_is_drawn(tmp_path):
    three = analysed(write_maps(tmp_path / "three", classes=["a", "b", "c"], effect=0))
    two = analysed(tmp_path / "three", classes=["a", "b"], anova=0.5)
    page = shown([three, two])
    assert "not shown to be above chance" in page and all(f"[1] GLM betas, {name}" in page for name in "abc")
    assert "Classes a; b; c a; b" in page and "ANOVA selection (p below) default 0.5" in page
    assert "[1] GLM betas: overlap between classes" in page
    one_class = shown([three, two], Choices(13, False, "c"))
    assert "[2] run has no class c" in one_class and "[2] GLM betas," not in one_class and "betas, a" not in one_class


def test_runs_that_hold_out_other_groups_are_paired_but_not_averaged(tmp_path):
    data = write_maps(tmp_path / "data")
    table = pd.read_csv(data / "samples.tsv", sep="\t")
    table.assign(site=table["subject"] % 4).to_csv(data / "samples.tsv", sep="\t", index=False)
    results = [analysed(data, group="subject"), analysed(data, group="site", kind="maps")]
    assert "[1] GLM − [2] GLM" in shown(results)
    assert len({ComparedMethod("", result, "glm").aim for result in results}) == 2


def test_two_subjects_samples_are_not_paired_for_having_the_same_names(tmp_path):
    results = [analysed(write_maps(tmp_path / str(seed), seed=seed)) for seed in (0, 1)]
    assert "No two of these methods predicted the same samples" in shown(results)
