"""Tables as real cohorts have them: which columns are features, and which rows are whose. All values are simulated."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regionlens as rl
from regionlens.core.data.formats.cells import unify_spellings
from regionlens.core.fitting.folds import make_folds
from regionlens.dashboard.cli.main import main
from tests.cohorts import REGIONS
from tests.core.data.files import image, load, noise, said
from tests.refusals import refused

THICKNESS = [f"{side}_{region}_thickness" for side in ("lh", "rh") for region in REGIONS]


def measures(n, columns=THICKNESS, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(2.5, 0.1, (n, len(columns))).round(4), columns=columns)


def people(n):
    return pd.DataFrame({"participant_id": [f"sub-{i:02}" for i in range(n)], "condition": np.resize(["a", "b"], n)})


def saved(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


def features_of(data):
    return {column for space in data.spaces.values() for column in space.columns}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("brain", "others"),
    [
        (THICKNESS, ["Unnamed: 0", "birth_year", "MMSE", *(f"BDI_{item}" for item in range(1, 22))]),
        ([*THICKNESS, "Left-Lateral-Ventricle", "3rd-Ventricle"], ["eTIV", "grip_left", "grip_right"]),
        (THICKNESS, [f"{sign}_{side}" for sign in ["tremor", "grip", "tap", "gait", "ear", "eye"] for side in "LR"]),
        ([f"roi_{number}" for number in range(1, 13)], ["Unnamed: 0", "birth_year"]),
        (
            [
                f"gm_{name}"
                for name in ["frontal", "parietal", "occipital", "temporal", "limbic", "deep", "front", "back"]
            ],
            ["MMSE"],
        ),
        (
            [side + name for name in ["Hip", "Amy", "AngGy", "FroPo", "OccPo", "TemPo", "SubCalAr"] for side in "lr"],
            ["TIV", "IQR"],
        ),
    ],
    ids=["scores", "aseg", "hands", "numbered", "prefixed", "CAT12"],
)
def test_only_what_is_recognised_is_a_feature_in_one_table_as_in_two(tmp_path, brain, others):
    table, values = people(20), measures(20, [*others, *brain])
    one = load(saved(tmp_path / "one", everything=table.join(values)))
    two = load(saved(tmp_path / "two", people=table, measures=table[["participant_id"]].join(values)[::-1]))
    assert features_of(one) == features_of(two) == set(brain)
    assert_array_equal(one.X, two.X)


@pytest.mark.slow
@pytest.mark.parametrize(
    "columns",
    [
        [f"{field}-2.0" for field in (34, 21003, *range(25011, 25020))],
        [f"p{field}_i2" for field in (34, 21003, *range(25011, 25020))],
        [f"{name}_{number}" for name in ("roi", "bdi") for number in range(1, 7)],
        ["frontal", "parietal", "occipital", "temporal", "limbic", "deep", "weight", "height", "income"],
        [*(f"item_{number}" for number in range(1, 12)), "hippo_vol"],
    ],
    ids=["codes", "prefixed codes", "two families", "no family", "a measure outside the family"],
)
def test_columns_that_nothing_identifies_are_asked_about_together(tmp_path, columns):
    saved(tmp_path, everything=people(20).join(measures(20, columns)).assign(age=40))
    with refused(
        f"Nothing says which columns of everything.csv are brain measures: {columns[0]}, {columns[1]}"
    ) as asked:
        load(tmp_path)
    assert features_of(load(tmp_path, **asked.value.answers[0].settings)) == set(columns)
    assert features_of(load(tmp_path, feature_columns=[f"{columns[-1]}=region"])) == {columns[-1]}


def test_a_questionnaire_is_no_family_of_measures(tmp_path):
    items = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (20, 21))).add_prefix("BDI_")
    with refused("Nothing says which columns"):
        load(saved(tmp_path, everything=people(20).join(items)))


def test_scores_of_quality_are_no_volumes(tmp_path):
    ids, names = people(20)[["participant_id"]], ["left thalamus", "right thalamus", "brain-stem"]
    qc = ids.join(measures(20, ["thalamus", "brainstem"]))
    saved(tmp_path, people=people(20), volumes=ids.join(measures(20, names)), qc=qc)
    assert features_of(load(tmp_path)) == set(names)


@pytest.mark.parametrize(
    "ids",
    [
        {"scan_id": [f"s{row}" for row in range(20)], "PATNO": np.arange(20) // 2, "EVENT_ID": ["BL", "V04"] * 10},
        {"subject": [f"s{row // 2:02}_{'post' if row % 2 else 'pre'}" for row in range(20)]},
        {"subject": range(20), "Mother_ID": np.arange(20) // 2},
        {"subject": range(20), "ab_g_stc__design_id__fam": np.arange(20) // 2},
    ],
)
def test_other_names_for_people_visits_and_families(tmp_path, ids):
    table = pd.DataFrame(ids).assign(condition=np.resize(["a", "a", "b", "b"], 20)).join(measures(20))
    groups = load(saved(tmp_path, everything=table)).targets.groups
    assert len(set(groups)) == 10
    assert_array_equal(groups[::2], groups[1::2])


@pytest.mark.parametrize(
    ("values", "classes"), [(["F", "Female", "M", "Male"], {"Female", "Male"}), (["a", "b", "?", "a"], {"a", "b"})]
)
def test_a_class_that_may_stand_for_another_or_for_none_is_asked_about(tmp_path, values, classes):
    saved(tmp_path, everything=people(20).assign(condition=np.resize(values, 20)).join(measures(20)))
    with refused("condition holds") as asked:
        load(tmp_path)
    mended, as_typed = (load(tmp_path, **answer.settings).targets.classes for answer in asked.value.answers)
    assert (set(mended), set(as_typed)) == (classes, set(values))


def test_what_is_used_is_listed_before_any_model_is_fitted(tmp_path, capsys):
    saved(tmp_path / "data", everything=people(20).join(measures(20, [*THICKNESS, "MMSE"])))
    assert main(["run", str(tmp_path / "data"), "--methods", "glm", "--out", str(tmp_path / "out")]) == 0
    before = capsys.readouterr().err.partition("forming kernels")[0]
    assert "Used 12 columns of thickness: lh_bankssts_thickness" in before and "of the brain (MMSE)" in before


def test_ventricles_are_drawn_where_they_are(tmp_path):
    names = ["Left-Lateral-Ventricle", "Right-Lateral-Ventricle", "4th-Ventricle", "Right-Cerebellum-Cortex"]
    result = rl.run(saved(tmp_path, all=people(20).join(measures(20, names))), methods="glm", progress=False)
    left, right, fourth, cerebellum = result.regions.set_index("region").loc[names, ["x_mm", "y_mm", "z_mm"]].to_numpy()
    assert -20 < left[0] < -8 and 8 < right[0] < 20 and 5 < left[2] < 25
    assert abs(fourth[0]) < 3 and fourth[2] < -25 and cerebellum[0] > 15 and cerebellum[1] < -50


def visits(**columns):
    """Ten people's three visits, whose class is their own."""
    person, visit = np.divmod(np.arange(30), 3)
    named = {name: [form.format(p, v) for p, v in zip(person, visit, strict=True)] for name, form in columns.items()}
    return pd.DataFrame(named), np.array(["a", "b"])[person % 2]


@pytest.mark.parametrize(
    ("in_features", "in_phenotypes"),
    [
        ({"ID": "sub-{:02}_ses-{}"}, {"ID": "sub-{:02}_ses-{}"}),
        ({"ID": "/fs/sub-{:02}_ses-{}_T1w.nii.gz"}, {"participant_id": "sub-{:02}", "session_id": "ses-{1}"}),
        ({"ID": "sub-{0:02}_ses-{1}.long.sub-{0:02}"}, {"participant_id": "{}"}),
        ({"ID": "P{:02}_visit{}"}, {"subject": "P{:02}"}),
        ({"RID": "{}", "VISCODE": "m{1}"}, {"RID": "{}", "VISCODE": "M{1}"}),
        ({"subject": "P{}"}, {"subject": "P{}"}),
    ],
)
def test_a_persons_visits_are_joined_and_stay_in_one_fold(tmp_path, in_features, in_phenotypes):
    values, (phenotypes, classes) = measures(30), visits(**in_phenotypes)
    phenotypes = phenotypes.assign(condition=classes).drop_duplicates()
    data = load(saved(tmp_path, measures=visits(**in_features)[0].join(values)[::-1], people=phenotypes))
    rows = [np.abs(np.sort(values) - row).sum(axis=1).argmin() for row in np.sort(data.X)]
    assert sorted(rows) == list(range(30)) and len(set(data.sample_names)) == 30
    assert_array_equal(data.targets.groups, np.array(rows) // 3)
    assert_array_equal(data.targets.y, np.array(rows) // 3 % 2)


def test_visits_that_cannot_be_paired_are_refused_until_a_rule_leaves_one(tmp_path):
    ids, classes = visits(subject="P{}", occasion="{1}")
    saved(tmp_path, measures=ids[["subject"]].join(measures(30)), people=ids.assign(condition=classes))
    with refused("people.csv has the ID 'P0' more than once, in rows 1, 2, 3"):
        load(tmp_path)
    saved(tmp_path, measures=ids[["subject"]].join(measures(30))[::3])
    assert len(load(tmp_path, keep=["occasion=1"]).X) == 10


def test_maps_of_visits_need_no_question(tmp_path):
    ids, classes = visits(subject="P{}", session="{1}")
    image(tmp_path / "all.nii", noise(0, 30))
    assert load(saved(tmp_path, samples=ids.assign(condition=classes))).targets.n_groups == 10


@pytest.mark.parametrize("with_images", [False, True])
def test_relatives_stay_in_one_fold(tmp_path, with_images):
    table = people(40).assign(
        Family_ID=[f"F{i // 2}" if i < 30 else None for i in range(40)], condition=np.arange(40) // 2 % 2
    )
    if with_images:
        image(tmp_path / "all.nii", noise(0, 40))
    data = load(saved(tmp_path, samples=table if with_images else table.join(measures(40))))
    assert data.targets.n_groups == 25 and data.group_name == "Family_ID"
    assert all(np.isin(fold.test[fold.test < 30] ^ 1, fold.test).all() for fold in make_folds(data.targets, None, 0))


def test_a_history_of_illness_in_the_family_is_no_family(tmp_path):
    table = people(40).assign(family=np.arange(40) // 2 % 2).join(measures(40))
    assert load(saved(tmp_path, everything=table)).targets.n_groups == 40


@pytest.mark.parametrize(
    "cells", [["Site A", "Site-A", "site_a", "SiteA"], ["UM 1", "UM-1", "um1"], ["St. Mary's", "St Marys"]]
)
def test_spacing_punctuation_and_case_make_no_other_category(cells):
    assert len(set(unify_spellings(cells))) == 1


@pytest.mark.parametrize(
    "cells", [["A+", "A-", "A"], ["1.5", "15", "1-5"], ["-1", "1"], ["dose -1", "dose 1"], ["a>b", "a<b"]]
)
def test_signs_and_numbers_do(cells):
    assert unify_spellings(cells) == cells


def test_a_row_of_descriptions_is_no_person(tmp_path):
    table = people(20).join(measures(20))
    described = pd.concat([pd.DataFrame([[f"What {name} means" for name in table]], columns=table.columns), table])
    assert_array_equal(load(saved(tmp_path / "a", t=described)).X, load(saved(tmp_path / "b", t=table)).X)


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "\u202f,", "'."])
def test_thousands_marks_are_read_where_a_column_shows_what_they_are(tmp_path, marks):
    values = measures(12, ["Left-Hippocampus", "Right-Hippocampus", "eTIV"]).mul([400, 1600, 6e5]).round(1)
    marked = values.map(lambda value: f"{value:,.1f}".translate(str.maketrans(",.", marks)))
    data = load(saved(tmp_path, cohort=people(12).join(marked)), confounds=["eTIV"])
    assert_allclose(data.X, values.iloc[:, :2], rtol=1e-6)
    assert_allclose(data.targets.confounds["eTIV"], values["eTIV"])


def test_a_region_with_units_in_its_cells_is_refused_and_not_passed_over(tmp_path):
    table = people(12).join(measures(12))
    with refused(f"{THICKNESS[0]}: row 1 holds"):
        load(saved(tmp_path, cohort=table.assign(**{THICKNESS[0]: table[THICKNESS[0]].map("{} mm".format)})))


def test_a_row_that_says_patient_is_no_header(tmp_path):
    table = measures(12).assign(scan=list("abcdefghijkl"), diagnosis=np.resize(["patient", "control"], 12))
    assert len(load(saved(tmp_path, cohort=table[["scan", "diagnosis", *THICKNESS]]), target="diagnosis").X) == 12


def test_points_that_may_mark_thousands_are_refused(tmp_path):
    saved(tmp_path, t=people(20).join(measures(20)).assign(**{"Left-Amygdala": ["987", "1.034"] * 10}))
    with refused("holds both 987 and 1.034, whose point may mark thousands"):
        load(tmp_path)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d-%b-%y", "%Y-%m-%dT%H:%M:%S", "%d %b %Y", "%B %d, %Y"]
)
def test_a_date_is_an_amount_of_time(tmp_path, form):
    days = np.arange(20) * 9
    dates = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime(form)
    data = load(saved(tmp_path, t=people(20).assign(scanned=dates).join(measures(20))), confounds=["scanned"])
    assert_allclose(data.targets.confounds["scanned"] - 18_262, days)


def test_dates_that_could_be_read_two_ways_are_refused(tmp_path):
    saved(tmp_path, t=people(20).assign(scanned=[f"0{1 + i % 9}/03/2020" for i in range(20)]).join(measures(20)))
    with refused("the day or the month may come first"):
        load(tmp_path, confounds=["scanned"])


def test_a_far_value_with_decimals_is_no_code(tmp_path):
    saved(tmp_path, t=people(20).assign(score=[*np.linspace(1, 3, 19), 59.2509]).join(measures(20)))
    assert load(tmp_path, target="score", task="regression").targets.y.max() == 59.2509


@pytest.mark.slow
def test_too_many_columns_are_refused_before_they_are_read(tmp_path):
    saved(tmp_path, t=people(4).join(measures(4, [f"roi{number}" for number in range(6000)])))
    with refused("the limit is 5,000 regions"):
        load(tmp_path)


def test_a_stray_image_beside_maps_named_as_anatomy_is_not_the_sample(tmp_path):
    for number, name in enumerate([*(f"sub-{i:02}_T1w_gm" for i in range(8)), "average_gm"]):
        image(tmp_path / f"{name}.nii", noise(number))
    data = load(saved(tmp_path, participants=people(8)))
    assert len(data.X) == 8 and "other image in the folder: average_gm.nii" in said(data)
