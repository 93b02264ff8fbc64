import numpy as np
import pytest

from tests.core.data.files import columns, image, load, noise, write
from tests.refusals import refused

TABLE = """subject,label,Site Name,age
1,a,NYU,9.5
2,b,NYU,18
3,a,UCLA,30
4,b,ucla,n/a
5,a,Yale,17.9
6,b,Yale,41
7,a,,25
8,b,NYU,33
"""


@pytest.fixture
def cohort(tmp_path):
    image(tmp_path / "all.nii", noise(0, 8))
    write(tmp_path / "t.csv", TABLE)
    return tmp_path


@pytest.mark.parametrize(
    ("keep", "drop", "subjects"),
    [
        (["site_name=nyu, UCLA"], [], "12348"),
        (["age>=18"], [], "23678"),
        ([], ["age < 18"], "234678"),
        (["age>=18", "Site Name!=Yale"], [], "238"),
        ([], ["subject=01,2", "site_name=n/a"], "34568"),
        (["age<=30"], ["sample=all.nii,3"], "1257"),
    ],
)
def test_rules_choose_rows_and_shift_nothing(cohort, keep, drop, subjects):
    found = load(cohort, keep=keep, drop=drop)
    assert "".join(found.group_names) == subjects
    np.testing.assert_array_equal(found.X, columns(noise(0, 8), found)[[int(number) - 1 for number in subjects]])


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("age", "is no rule.*quotes"),
        ("age=>18", "is no rule"),
        ("sex=F", "no column 'sex'"),
        ("site_name=NUY", "no row has the Site Name NUY. It holds NYU"),
        ("age>old", "a number is expected"),
        ("site_name>3", "holds 'NYU'"),
        ("age>0", "leaves no row|too few|one class"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(cohort, rule, message):
    with refused(message):
        load(cohort, drop=[rule, "age=n/a"])


def test_scans_that_are_left_out_still_serve_to_clean_their_run(tmp_path):
    image(tmp_path / "bold.nii", noise(0, 16))
    image(tmp_path / "mask.nii", np.ones((6, 5, 4)))
    rows = [f"{'baaabbba'[i % 8]},{i // 8},{int(i == 2)}" for i in range(16)]
    write(tmp_path / "t.csv", "\n".join(["label,run,moved", *rows]))
    whole, less = (load(tmp_path, kind="timeseries", drop=drop) for drop in ([], ["moved=1"]))
    np.testing.assert_array_equal(less.X, np.delete(whole.X, 2, axis=0))
    np.testing.assert_array_equal(less.targets.blocks, np.delete(whole.targets.blocks, 2))
