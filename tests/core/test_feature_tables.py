"""Tables of features, from their files to a result."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import regionlens as rl
from regionlens.core.fitting.folds import make_folds
from tests.cohorts import write_tables
from tests.core.data.files import load, said, write
from tests.refusals import refused

THICKNESS = ["lh_thickness.tsv", "rh_thickness.tsv"]
ABIDE_THICKNESS = ["lh.aparc_table_thickness.tsv", "rh.aparc_table_thickness.tsv"]
ABIDE_AREA = ["lh.aparc_table_area.tsv", "rh.aparc_table_area.tsv"]
QUICK = {"region_permutations": 200, "jobs": 1, "progress": False}


def save(table, path):
    table.to_csv(path, sep="\t", index=False)


@pytest.fixture
def tables(tmp_path):
    return write_tables(tmp_path)


def test_rows_are_joined_by_id_and_totals_are_confounds(tmp_path, tables):
    data = load(tmp_path, features=THICKNESS, confounds=["eTIV"])
    left = tables["lh_thickness.tsv"].set_index("lh.aparc.thickness").loc[list(data.sample_names)]
    assert_allclose(data.X[:, data.regions.names.index("lh_insula")], left["lh_insula_thickness"], rtol=1e-6)
    assert_allclose(data.targets.confounds["eTIV"], left["eTIV"])
    assert [int(name[-1]) % 2 for name in data.sample_names] == (1 - data.targets.y).tolist()
    assert data.X.shape == (60, 12) and data.group_name == "name"


def test_a_column_that_repeats_a_confound_changes_nothing(tmp_path):
    rng, results = np.random.default_rng(0), []
    table = pd.DataFrame(rng.normal(size=(60, 150))).add_prefix("roi").assign(id=[f"p{n}" for n in range(60)])
    people = table[["id"]].assign(dx=["a", "b"] * 30, head=rng.normal(15e5, 15e4, 60).round(4))
    for name, features in (("plain", table), ("repeated", table.assign(roi150=people["head"]))):
        (tmp_path / name).mkdir()
        save(features, tmp_path / name / "features.tsv")
        save(people, tmp_path / name / "participants.tsv")
        results.append(rl.run(tmp_path / name, target="dx", confounds="head", **QUICK))
    plain, repeated = results
    assert_allclose(repeated.table("predictions")["decision"], plain.table("predictions")["decision"], atol=2e-3)
    assert repeated.regions.set_index("region")["z"]["roi150"] == 0


def test_a_narrow_table_needs_no_more_than_the_names_of_its_features(tmp_path):
    values = np.random.default_rng(0).normal(size=(40, 3)).round(3)
    table = pd.DataFrame(values, columns=["roi1", "roi2", "roi3"])
    save(table.assign(id=[f"p{number}" for number in range(40)], dx=["a", "b"] * 20), tmp_path / "study.tsv")
    data = load(tmp_path, target="dx", feature_columns=["roi*=region"])
    assert_allclose(np.sort(data.X, axis=0), np.sort(values, axis=0), atol=1e-6)


def test_a_folder_of_freesurfers_tables_needs_no_option(tmp_path, tables):
    result = rl.run(tmp_path, **QUICK)
    best = result.regions.nlargest(1, "z").iloc[0]
    assert (best["region"], best["modality"], best["name"]) == ("lh_insula", "thickness", "Left insula")
    assert result.regions.query("p_fwe <= 0.05").shape[0] == 1 and best["x_mm"] < -20 and best["mean_effect"] < -1
    weights = result.image("svm_nw", "thickness")
    lowest = np.unravel_index(weights.get_fdata().argmin(), weights.shape)
    assert (weights.affine @ [*lowest, 1])[0] < -20


@pytest.mark.parametrize(("task", "target"), [("classification", "condition"), ("regression", "age")])
def test_predictions_are_scikit_learns_on_z_scored_columns(tmp_path, tables, task, target):
    name = "svm" if task == "classification" else "ridge"
    result, data = (
        rl.run(tmp_path, task=task, target=target, methods=name, **QUICK),
        load(tmp_path, task=task, target=target),
    )
    found, X, y = result.predictions, data.X.astype(float), data.targets.y
    for number, fit in result.table("fits").set_index("fold").iterrows():
        test = (found["fold"] == number).to_numpy()
        model = SVC(kernel="linear", tol=1e-8) if name == "svm" else Ridge(fit["parameter"])
        fitted = make_pipeline(StandardScaler(), model).fit(X[~test], y[~test])
        if name == "svm":
            assert_allclose(found["decision"][test], -fitted.decision_function(X[test]), atol=2e-3)
        else:
            assert_allclose(found["predicted"][test], fitted.predict(X[test]), rtol=1e-6)


def test_everyone_who_is_lost_is_counted(tmp_path, tables):
    left = tables["lh_thickness.tsv"]
    left.loc[5, "lh_cuneus_thickness"], left.loc[6, "lh_insula_thickness"] = 0, np.nan
    save(left.drop(index=[0, 1]), tmp_path / "lh_thickness.tsv")
    save(tables["people.tsv"].drop(index=[10, 11, 12]), tmp_path / "people.tsv")
    data = load(tmp_path, features=THICKNESS[:1])
    assert len(data.X) == 53
    for text in ("2 rows of people.tsv with no features", "3 rows of the features that", "2 rows with a value missing"):
        assert text in said(data)


def test_ids_as_they_are_written_elsewhere(tmp_path, tables):
    clean, left = load(tmp_path, features=THICKNESS), tables["lh_thickness.tsv"]
    save(
        left.assign(**{"lh.aparc.thickness": "/data/fs/sub-" + left["lh.aparc.thickness"].str.upper() + "/"}),
        tmp_path / THICKNESS[0],
    )
    tables["rh_thickness.tsv"].to_csv(tmp_path / THICKNESS[1], sep=";", decimal=",", index=False)
    assert_array_equal(load(tmp_path, features=THICKNESS).X, clean.X)


def test_one_sheet_for_each_site_is_one_table(tmp_path, tables):
    clean, left = load(tmp_path, features=THICKNESS[:1]), tables["lh_thickness.tsv"]
    save(left[:25], tmp_path / "a.tsv"), save(left[25:], tmp_path / "b.tsv")
    assert_array_equal(load(tmp_path, features=["a.tsv", "b.tsv"]).X, clean.X)


def test_one_table_of_everything_never_predicts_the_target_from_itself(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((30, 8)), columns=[f"marker{n}" for n in range(8)])
    table = table.assign(eid=1000 + np.arange(30), severity=rng.random(30), age=rng.random(30), motion=rng.random(30))
    table.to_csv(tmp_path / "all.csv", index=False)
    options = {"task": "regression", "target": "severity", "confounds": ["motion"]}
    assert load(tmp_path / "all.csv", **options).regions.names == tuple(table.columns[:8])
    corrected = load(tmp_path, **options, feature_columns=["marker0=other", "marker1=Left-Amygdala:volume"])
    assert corrected.regions.modalities == ("value",) * 6 + ("volume",) and corrected.regions.labels[-1] == 41


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("lh_thickness.tsv", lambda t: pd.concat([t, t[:1]]), "lh_thickness.tsv has the ID 's0p000' more than once"),
        ("people.tsv", lambda t: pd.concat([t, t[:1]]), "people.tsv has the ID 's0p000' more than once"),
        (
            "people.tsv",
            lambda t: t.assign(name="x" + t["name"]),
            "lh_thickness.tsv and people.tsv have nobody in common",
        ),
        ("people.tsv", lambda t: t.assign(twin=t["name"][::-1].to_numpy()), "could hold the features' IDs: name, twin"),
        (
            "lh_thickness.tsv",
            lambda t: t.astype(object).mask(t == t.iloc[3, 2], "failed"),
            "lh_thickness.tsv, column lh_cuneus.*'failed'",
        ),
        (
            "lh_thickness.tsv",
            lambda t: t.astype(object).mask(t == t.iloc[3, 2], -9999),
            "lh_cuneus_thickness holds -9999",
        ),
        (
            "lh_thickness.tsv",
            lambda t: t.assign(lh_cuneus_thickness=0),
            "Only 0 of 60 rows have a value in every column. That is because of gaps in lh_cuneus_thickness",
        ),
        ("lh_thickness.tsv", lambda t: t.iloc[:, 1:], "no column of IDs, and rows are never matched by their order"),
        (
            "rh_thickness.tsv",
            lambda t: t.rename(columns=lambda own: own.replace("rh", "lh")),
            "are both the thickness of",
        ),
    ],
)
def test_faults_name_their_file_and_cause(tmp_path, tables, file, change, message):
    save(change(tables[file]), tmp_path / file)
    with refused(message):
        load(tmp_path, features=THICKNESS)


@pytest.mark.parametrize("option", [{"align": True}, {"searchlight": 8}, {"smooth": 6}, {"atlas": "aal"}])
def test_what_needs_a_volume_says_so(tmp_path, tables, option):
    with refused("needs volumes|takes no --atlas"):
        rl.run(tmp_path, **option)


def test_a_model_is_applied_to_enigmas_sheets_by_region(tmp_path):
    write_tables(tmp_path / "first")
    new = write_tables(tmp_path / "second", seed=1)
    trained = rl.run(tmp_path / "first", features=THICKNESS, **QUICK)
    same_names = rl.apply(trained, tmp_path / "second", progress=False)  # whose areas are passed over
    sheet = new["rh_thickness.tsv"].iloc[:, 6:0:-1].join(new["lh_thickness.tsv"].iloc[:, 1:7])
    sheet = sheet.rename(columns=lambda own: own[0].upper() + own[2:].replace("thickness", "thickavg"))
    save(sheet.assign(SubjID=new["people.tsv"]["name"]), tmp_path / "second" / "enigma.tsv")
    enigma = rl.apply(trained, tmp_path / "second", features="enigma.tsv", progress=False)
    assert_allclose(enigma.predictions["decision"], same_names.predictions["decision"])
    assert enigma.scores["balanced_accuracy"].min() > 0.6 and len(enigma.table("subgroups")) == 6


def test_a_run_of_one_measure_is_compared_with_that_measure_of_another(tmp_path, tables):
    both, thickness = (rl.run(tmp_path, features=own, methods="glm", **QUICK) for own in (None, THICKNESS))
    shared = rl.compare(both, thickness)
    assert set(shared["modality"]) == {"thickness"} and len(shared) == 12
    assert shared.query("supported_in == 'both'")["region"].tolist() == ["lh_insula"]


def test_a_score_that_is_only_the_site_is_shown_to_be_so(tmp_path):
    rng, site = np.random.default_rng(0), np.arange(200) % 2
    table = pd.DataFrame(rng.standard_normal((200, 8)) + 2 * site[:, None]).add_prefix("marker")
    table.assign(subject=range(200), site=site, age=20 * site + rng.normal(40, 5, 200)).to_csv(
        tmp_path / "all.csv", index=False
    )
    with pytest.warns(UserWarning, match="comes from differences between the values of site"):
        result = rl.run(tmp_path, task="regression", target="age", methods="ridge", **QUICK)
    within, found = result.table("subgroups").set_index("subgroup")["score"], result.predictions
    assert result.scores.loc["ridge", "r"] > 0.8 and within.abs().max() < 0.25
    assert within["1"] == pytest.approx(found["true"][site == 1].corr(found["centred"][site == 1]))


def test_with_sites_held_out_the_effect_size_is_still_among_people(tmp_path):
    write_tables(tmp_path, n=600, effect=0.5)
    regions = rl.run(tmp_path, features=THICKNESS[:1], group="site", methods="glm", **QUICK).regions.set_index("region")
    assert regions.loc["lh_insula", "mean_effect"] == pytest.approx(-0.5, abs=0.2)


def test_a_few_people_seen_at_two_sites_never_train_for_their_own_test(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 80))
    X[199] = X[0] + 0.1 * rng.standard_normal(80)
    table = pd.DataFrame(X).add_prefix("marker").assign(subject=range(200), site=np.arange(200) // 50)
    write(tmp_path / "all.csv", table.assign(condition=np.resize(["a", "b"], 200)).to_csv(index=False))
    first, *middle, last = make_folds(load(tmp_path, group="site").targets, None, 0)
    assert 199 not in first.train and 0 not in last.train and all({0, 199} <= set(fold.train) for fold in middle)


@pytest.mark.filterwarnings("ignore:.*look like one person")
@pytest.mark.parametrize(
    ("features", "confounds", "r"),
    [
        (ABIDE_THICKNESS, [], 0.78),
        (ABIDE_THICKNESS, ["SITE_ID", "SEX"], 0.45),
        (ABIDE_AREA, [], 0.46),
        (ABIDE_AREA + ABIDE_THICKNESS, [], 0.79),
    ],
)
def test_age_in_abide(real_data, features, confounds, r):
    options = {"task": "regression", "target": "AGE_AT_SCAN", "methods": "ridge", "confounds": confounds}
    result = rl.run(real_data / "abide", features=features, **options, **QUICK)
    assert result.summary["n_samples"] == 1027 and result.summary["n_voxels"] == 34 * len(features)
    assert result.scores.loc["ridge", "r"] == pytest.approx(r, abs=0.015)
