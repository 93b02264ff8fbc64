"""Two contrasts against each other, on simulated studies whose truth is known, and on pain and rejection."""

import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

import regionlens as rl
from regionlens.dashboard.cli.main import main
from tests.refusals import refused
from tests.studies import write_group, write_maps

QUICK = {"methods": "svm", "cv": 3, "region_permutations": 100, "jobs": 1, "progress": False}
NAMES = ["same", "unrelated", "larger", "opposite", "first_only", "noise"]
ATLAS = np.repeat(NAMES, 30)
_OWN, _OTHER = np.random.default_rng(0).normal(size=(2, 6, 30))
FIRST = (_OWN * np.array([1, 1, 1, 1, 1, 0])[:, None]).ravel()
SECOND = np.concatenate([_OWN[0], _OTHER[1], 2.5 * _OWN[2], -_OWN[3], np.zeros(60)])
SHARED, DIFFERENT = {"same", "larger"}, {"unrelated", "larger", "opposite", "first_only"}


def paired(pattern, seed, people=range(20), classes=("on", "off"), **options):
    X = np.random.default_rng(seed).normal(size=(2 * len(people), len(pattern)))
    X[::2] += pattern
    return rl.run(
        X, y=np.tile(classes, len(people)), groups=np.repeat(people, 2), classes=classes, atlas=ATLAS, **QUICK | options
    )


def between(X, is_patient, people):
    return rl.run(
        X,
        y=np.where(is_patient, "patient", "control"),
        groups=people,
        classes=["patient", "control"],
        atlas=ATLAS,
        **QUICK,
    )


def compare(first, second, **options):
    return rl.compare(first, second, jobs=1, progress=False, **options).set_index("region")


def findings(table, level=0.01):
    """The planted effects are strong, so a level of 1% finds them, and spares these many checks a chance finding."""
    return set(table.index[table["p_shared"] <= level]), set(table.index[table["p_differ"] <= level])


pytestmark = pytest.mark.filterwarnings("ignore:.*opposite")


@pytest.mark.parametrize("people", [range(20), range(100, 118), range(4, 26), range(17, 40)], ids=str)
def test_the_same_people_or_others_or_some_of_each(people):
    table = compare(paired(FIRST, 1), paired(SECOND, 2, people, ("in", "out")))
    assert findings(table) == (SHARED, DIFFERENT)
    assert table.loc[["same", "larger", "opposite"], "similarity"].tolist() == pytest.approx([1, 1, -1], abs=0.1)
    assert abs(table.loc["unrelated", "similarity"]) < 0.4 and np.isnan(table.loc["noise", "similarity"])


def test_the_difference_within_people_is_the_region_test_of_their_differences():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2, 40, 180)) + 0.2 * np.array([FIRST, SECOND])[:, None] * np.tile([1, 0], 20)[:, None]
    y, people = np.tile(["a", "b"], 20), np.repeat(range(20), 2)
    table = compare(*(rl.run(maps, y=y, groups=people, atlas=ATLAS, **QUICK) for maps in X))
    contrasts = np.stack(X[:, ::2] - X[:, 1::2], axis=1).reshape(40, -1)
    expected = rl.run(contrasts, y=y, groups=people, atlas=ATLAS, **QUICK).regions.set_index("region")["z"]
    assert table["z_differ"].tolist() == pytest.approx(expected[table.index].tolist(), abs=1e-3)


def test_the_classes_order_decides_the_sign_and_a_class_in_both_stands_for_itself():
    first, turned = paired(FIRST, 1), paired(-SECOND, 2, classes=("out", "in"))
    with pytest.warns(UserWarning, match=r"opposite pattern in 2 regions.*test_classes=\['in', 'out'\]"):
        assert findings(compare(first, turned))[0] == {"opposite"}
    assert findings(compare(first, turned, test_classes=["in", "out"])) == (SHARED, DIFFERENT)
    assert findings(compare(first, paired(-SECOND, 2, classes=("off", "in")))) == (SHARED, DIFFERENT)
    with refused("should list the second result's classes"):
        compare(first, turned, test_classes=["on", "off"])


@pytest.mark.parametrize("design", ["two cohorts", "the same controls", "other images"])
def test_between_subjects(design):
    rng, is_patient = np.random.default_rng(1), np.arange(80) < 40
    X, others = rng.normal(size=(2, 80, 180)) + np.array([FIRST, SECOND])[:, None] * is_patient[:, None]
    people = np.arange(80) + {"two cohorts": 100, "the same controls": 100 * is_patient, "other images": 0}[design]
    if design == "the same controls":
        others[40:] = X[40:]
    assert findings(compare(between(X, is_patient, range(80)), between(others, is_patient, people))) == (
        SHARED,
        DIFFERENT,
    )


def test_noise_that_a_person_has_in_both_contrasts_is_no_shared_pattern():
    rng, y, people = np.random.default_rng(1), np.tile(["a", "b"], 30), np.repeat(range(30), 2)
    noise = 3 * rng.normal(size=(60, 180))
    first, second = (
        rl.run(noise + rng.normal(size=noise.shape), y=y, groups=people, atlas=ATLAS, **QUICK) for _ in "12"
    )
    assert findings(compare(first, second)) == (set(), set())


@pytest.mark.parametrize("n_confounds", [0, 9])
def test_nor_is_it_between_subjects_where_the_mean_and_confounds_are_fitted_to_everyone(n_confounds):
    rng = np.random.default_rng(1)
    noise, confounds = rng.normal(size=(80, 2000)), {f"c{number}": rng.normal(size=80) for number in range(n_confounds)}
    options = {"y": np.tile(["a", "b"], 40), "groups": range(80), "atlas": np.repeat(range(1, 6), 400), **QUICK}
    scans = (0.9 * noise + 0.45 * rng.normal(size=noise.shape) for _ in "12")
    assert not findings(compare(*(rl.run(X, confounds=confounds or None, **options) for X in scans)))[0]


def test_a_confound_that_follows_one_contrast_makes_no_difference():
    rng, results = np.random.default_rng(1), []
    for follows in (1, 0):
        motion = rng.normal(size=60) + follows * np.tile([1, 0], 30)
        X = rng.normal(size=(60, 180)) + np.outer(motion, SECOND) + np.outer(np.tile([1, 0], 30), FIRST)
        y, people = np.tile(["a", "b"], 30), np.repeat(range(30), 2)
        results.append(rl.run(X, y=y, groups=people, atlas=ATLAS, confounds={"motion": motion}, **QUICK))
    assert findings(compare(*results)) == (set(NAMES[:5]), set())


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        (lambda: paired(FIRST, 1), "the same contrast of the same data"),
        (lambda: paired(SECOND, 2, range(4)), "needs 5 runs or subjects"),
        (
            lambda: between(np.random.default_rng(0).normal(size=(30, 180)), np.arange(30) < 15, range(30)),
            "not of a kind",
        ),
    ],
)
def test_what_cannot_be_tested_keeps_the_list_and_says_why(second, reason):
    with pytest.warns(UserWarning, match=reason):
        table = compare(paired(FIRST, 1), second())
    assert table["p_differ"].isna().all() and table["p_shared"].isna().all() and table["supported_in"].notna().all()


def test_other_units_withhold_the_difference_but_not_the_pattern():
    X = 100 * (np.random.default_rng(2).normal(size=(40, 180)) + np.outer(np.tile([1, 0], 20), SECOND))
    scaled = rl.run(X, y=np.tile(["a", "b"], 20), groups=np.repeat(range(20), 2), atlas=ATLAS, **QUICK)
    with pytest.warns(UserWarning, match="their units seem to differ"):
        assert findings(compare(paired(FIRST, 1), scaled)) == (SHARED, set())


def test_the_command_line_writes_a_table_or_a_result_and_says_if_the_data_are_gone(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, effect in (("one", 1), ("two", 3)):
        maps = write_maps(tmp_path / f"{name}-maps", effect=effect, seed=effect)
        rl.run(maps, atlas=maps / "atlas.nii.gz", out=name, **QUICK)
    assert main(["compare", "one", "two", "--out", "both", "--jobs", "1"]) == 0
    assert "cold − hot in one and cold − hot in two share a pattern" in capsys.readouterr().out
    result = rl.load("both")
    assert findings(result.table("regions").set_index("region")) == ({"Alpha_L"}, {"Alpha_L"})
    result.report("report.html")
    assert "In 1 region they do both" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert {"shared", "differ", "shared_montage"} <= {path.stem for path in result.figures("figures", format="png")}

    shutil.rmtree("two-maps")
    assert main(["compare", "one", "two", "--out", "list.tsv"]) == 0
    assert "need the data of two again" in capsys.readouterr().out
    assert pd.read_table("list.tsv")["p_differ"].isna().all()
    assert main(["compare", "one", "two", "--out", "again"]) == 2


def subject(pattern, seed, **options):
    """Eight runs, with a scrambling of the pattern that is the subject's own."""
    signs = np.random.default_rng([1, seed % 100]).choice([-1, 1], len(pattern))
    return paired(signs * pattern, 1 + seed, range(8), **options)


def test_two_groups_of_the_same_subjects_are_compared_within_each():
    first = rl.group({f"sub-{number}": subject(FIRST, number) for number in range(4)})
    second = rl.group({f"sub-{number}": subject(SECOND, 100 + number, classes=("in", "out")) for number in range(4)})
    assert findings(compare(first, second)) == (SHARED, DIFFERENT)

    repeated = rl.group({f"sub-{number}": subject(SECOND, 100 + number) for number in range(4)})
    with refused("same contrast of other scans.*--same-subjects"):
        compare(first, repeated)
    assert findings(compare(first, repeated, same_subjects=True)) == (SHARED, DIFFERENT)


@pytest.mark.slow
@pytest.mark.parametrize("mni", [True, False])
def test_two_groups_of_other_subjects_by_their_maps_or_their_effects(tmp_path, mni):
    groups = []
    for seed, effect in enumerate((0, 2)):
        study = write_group(tmp_path / f"study{seed}", [effect] * 6, mni=mni, seed=seed)
        groups.append(rl.run(study, subject="all", atlas=study / "atlas.nii.gz", out=tmp_path / str(seed), **QUICK))
    with pytest.warns(UserWarning, match="common space") if not mni else np.errstate():
        table = compare(*groups, new_subjects=True, out=tmp_path / "both")
    assert table["p_shared"].notna().all() == mni and not findings(table)[0]
    assert rl.load(tmp_path / "both").summary["basis"] == ("subjects' maps" if mni else "subjects' effects")
    assert findings(table)[1] <= {"Alpha_L"} and (mni or findings(table)[1])


@pytest.mark.slow
def test_a_study_and_its_results_can_come_from_zips(tmp_path):
    study = write_group(tmp_path / "study", [1, 1, 1], mni=True)
    options = QUICK | {"subject": "all", "atlas": "atlas.nii.gz", "searchlight": 5}
    packed = shutil.make_archive(tmp_path / "study", "zip", tmp_path, "study")
    plain, result = rl.run(study, **options), rl.run(packed, out=tmp_path / "group", **options)
    assert result.regions.equals(plain.regions)
    settings = result.subjects["sub-01"].summary["settings"]
    assert settings["data"] == packed and settings["atlas"].startswith(packed)

    peak = result.table("clusters").iloc[0]
    z, p = (result.image(f"searchlight_{name}").get_fdata() for name in ("z", "p_fwe"))
    assert peak["peak_z"] == pytest.approx(z.max()) and peak["peak_region"] == "Alpha_L"
    assert result.table("clusters")["size"].sum() == (p <= 0.05).sum()

    archives = [
        shutil.make_archive(folder, "zip", folder) for folder in sorted((tmp_path / "group" / "subjects").iterdir())
    ]
    assert all(map(zipfile.is_zipfile, archives))
    assert rl.group(archives).regions["z"].tolist() == pytest.approx(plain.regions["z"].tolist())


@pytest.mark.slow
def test_pain_and_rejection_differ_where_the_reference_says(real_data):
    pain = rl.run(real_data / "pain", space="mni", classes=["heat", "warmth"], **QUICK)
    rejection = rl.run(real_data / "rejection", space="mni", classes=["rejection", "friend"], **QUICK)
    reference = pd.read_table(real_data.parent / "reference" / "pain_whitened.tsv", index_col="region")
    expected = set(reference.index[reference["p_differ_from_rejection"] <= 0.05])
    assert len(findings(compare(pain, rejection), 0.05)[1] ^ expected) <= 2


def scored(X, y):
    return rl.run(X, y=y, task="regression", groups=np.arange(len(y)), atlas=ATLAS, **QUICK | {"methods": ["ridge"]})


def test_it_does_not_matter_which_result_is_named_first():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2, 60))
    X = rng.normal(size=(60, 180)) + np.outer(scores[0], FIRST)
    first, second = scored(X, scores[0]), scored(X, scores[1])
    one_way, other_way = (compare(*pair).sort_index() for pair in ((first, second), (second, first)))
    for column in ("p_differ", "p_shared"):
        assert one_way[column].notna().all()
        np.testing.assert_allclose(one_way[column], other_way[column])


def test_a_target_in_months_and_in_years_makes_no_difference():
    rng = np.random.default_rng(0)
    ages = rng.uniform(10, 40, size=(2, 40))
    images = [rng.normal(size=(40, 180)) + np.outer(years / 10, FIRST) for years in ages]
    with pytest.warns(UserWarning, match="target is 1[0-4].* times as large"):
        table = compare(scored(images[0], ages[0]), scored(images[1], 12 * ages[1]))
    assert table["p_differ"].isna().all() and table["p_shared"].notna().all()
