"""Results of the unwhitened region test say so, and are never mixed with newer ones unawares."""

import shutil

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regionlens as rl
from regionlens.core.kinds.registry import open_result
from tests.dashboard.pages import report_text
from tests.dashboard.test_compare import shown
from tests.dashboard.test_stored import STORED
from tests.refusals import refused
from tests.studies import write_group

pytestmark = pytest.mark.slow

EARLIER = "the earlier, unwhitened region test"
OLD_GROUP = STORED / "results-2" / "group"
OLD_SUBJECTS = sorted((OLD_GROUP / "subjects").iterdir())


@pytest.fixture(scope="module")
def new_subject(tmp_path_factory):
    """The folder of a result that could join the stored group, but for its test."""
    folder = tmp_path_factory.mktemp("new")
    study = write_group(folder / "study", [1] * 6, mni=True, seed=1)
    options = {"methods": "svm", "searchlight": 5, "region_permutations": 200, "progress": False}
    rl.run(study, subject="sub-06", atlas=study / "atlas.nii.gz", out=folder / "result", **options)
    return folder / "result"


@pytest.mark.parametrize(
    "stored",
    ["workspace-1/runs/classes/result", "workspace-2/runs/regression/result", "results-2/surface", "results-2/group"],
)
def test_a_stored_result_says_which_test_made_it(stored):
    assert EARLIER in report_text(open_result(STORED / stored))


@pytest.mark.parametrize("name", ["main", "evidence"])
def test_so_do_the_captions_of_its_figures(tmp_path, name):
    rl.load(STORED / "workspace-2/runs/classes/result").figures(tmp_path / "figures", "png", only=name, jobs=1)
    assert EARLIER in (tmp_path / "figures" / "captions.txt").read_text()


def test_a_new_result_does_not(new_subject):
    assert EARLIER not in report_text(open_result(new_subject))


def test_saving_an_old_result_anew_keeps_its_test(tmp_path):
    rl.load(OLD_SUBJECTS[0]).save(tmp_path / "copy")
    assert EARLIER in report_text(open_result(tmp_path / "copy"))


def test_a_group_refuses_to_mix_the_tests(new_subject):
    with refused("sub-01, sub-02 had the earlier, unwhitened region test .* A group takes one test"):
        rl.group([*OLD_SUBJECTS[:2], new_subject])


def test_old_subjects_still_make_a_group_which_says_so(tmp_path):
    group = rl.group(list(shutil.copytree(OLD_GROUP / "subjects", tmp_path / "subjects").iterdir()))
    assert_allclose(group.regions["z"], pd.read_table(OLD_GROUP / "regions.tsv")["z"], rtol=1e-4)
    assert EARLIER in report_text(group._result)


def test_a_comparison_says_that_the_tests_differ_and_gives_no_table_of_shared_regions(new_subject):
    old, new = open_result(OLD_SUBJECTS[0]), open_result(new_subject)
    assert "had different region tests" in shown([old, new])
    assert "had different region tests" not in shown([old, open_result(OLD_SUBJECTS[1])])
    with refused("had different region tests"):
        rl.compare(rl.load(OLD_SUBJECTS[0]), rl.load(new_subject))
