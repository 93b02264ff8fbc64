"""ComBat in the folds, and reference people for a new site."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

import regionlens as rl
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.sampling.sites import code_sites
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.learned_features import fold_features
from tests.core.prediction.cohort import AGE_PATTERN, QUICK, analyse, cohort, predict
from tests.core.synthetic import targets_of
from tests.refusals import refused

THICKNESS = ["lh.aparc_table_thickness.tsv", "rh.aparc_table_thickness.tsv"]


def harmonised(X, table, train, **confounds):
    targets = replace(targets_of(np.arange(len(X)) % 2, **confounds), sites=code_sites(table["site"].tolist(), "site"))
    return fold_features(Features(X, FeatureGroups.single_group(X.shape[1])), targets, train).X


@pytest.mark.parametrize("case", ["plain", "with_age"])
def test_harmonising_equals_neuroharmonize_with_each_training_site_centred(case):
    """The file has what neuroHarmonize 2.5.2 gave for these samples, having learned from the first 48.

    It needs NumPy 1, and so cannot be installed beside this project.
    """
    X, table = cohort(1, 60)
    expected = pd.read_table(Path(__file__).with_name("neuroharmonize.tsv"), index_col="case").loc[case]
    confounds = {"age": table["age"].to_numpy()} if case == "with_age" else {}
    ours, train = harmonised(X[:, :12], table, np.arange(48), **confounds), np.arange(48)
    assert np.abs(X[:, :12] - expected.to_numpy()).max() > 1

    design = np.column_stack([pd.get_dummies(table["site"]), *confounds.values()]).astype(float)
    slopes = np.linalg.lstsq(design[train], X[train, :12])[0][3:]
    site_means = pd.DataFrame(expected.to_numpy() - design[:, 3:] @ slopes)[:48].groupby(table["site"]).mean()
    leftovers = (site_means - site_means.mean()).loc[table["site"]].to_numpy()
    assert_allclose(ours - ours[train].mean(axis=0), expected - leftovers - expected[:48].mean(), atol=2e-4)


def test_each_fold_is_harmonised_by_its_training_samples_alone():
    X, table = cohort(1)
    result, data = analyse(X, table, harmonise="site", methods="svm"), rl.read(X, table=table, target="diagnosis", cv=3)
    expected, weights = np.empty(len(X)), []
    for train, test in data.folds:
        changed = X.copy()
        changed[test[1:]] += 50
        inputs = harmonised(X, table, train).astype(float)
        assert_allclose(harmonised(changed, table, train)[[*train, test[0]]], inputs[[*train, test[0]]])
        inputs -= inputs[train].mean(axis=0)
        inputs /= inputs[train].std()
        machine = SVC(kernel="linear", tol=1e-8).fit(inputs[train], data.y[train] == "patient")
        expected[test] = machine.decision_function(inputs[test])
        weights.append(machine.coef_[0])
    assert_allclose(result.predictions["decision"], expected, atol=1e-3)
    assert_allclose(result.maps("svm_nw")[0], np.mean(weights, axis=0), atol=1e-3)


def test_a_target_that_follows_only_the_site_stays_at_chance():
    scores, supported = [], 0
    for seed in range(5):
        X, table = cohort(seed, 120, "ABCDEF")
        follows = table["site"].isin(list("ABC")) ^ (np.random.default_rng(seed).random(120) < 0.1)
        table["label"] = np.where(follows, "one", "other")
        plain, result = (analyse(X, table, "label", methods="svm", harmonise=site) for site in (None, "site"))
        scores.append([plain.scores.loc["svm", "balanced_accuracy"], result.scores.loc["svm", "balanced_accuracy"]])
        supported += result.summary["region_test"]["n_supported"]
    before, after = np.mean(scores, axis=0)
    assert before > 0.7 and after == pytest.approx(0.5, abs=0.05) and supported <= 1


def test_two_sites_leave_no_trace_in_noise_with_shared_factors():
    """ComBat's shrunken shifts alone would leave enough for 68% here."""
    scores = []
    for seed in range(6):
        rng, site = np.random.default_rng(seed), np.arange(120) // 60
        X = rng.normal(size=(120, 200)) + rng.normal(size=(120, 3)) @ rng.normal(size=(3, 200))
        X += rng.normal(0, 0.5, (2, 200))[site]
        table = pd.DataFrame({"subject": range(120), "site": site, "label": site ^ (rng.random(120) < 0.1)})
        result = rl.run(X, table=table, target="label", harmonise="site", **QUICK)
        scores.append(result.scores.loc["svm", "balanced_accuracy"])
    assert np.mean(scores) < 0.54


def test_on_abide_a_label_made_of_sites_is_decoded_only_without_harmonising(real_data):
    table = pd.read_csv(real_data / "abide" / "phenotypes.csv")
    table["label"] = np.where(pd.factorize(table["SITE_ID"])[0] % 2, "odd", "even")
    options = {"table": table, "target": "label", "features": THICKNESS, "methods": "svm", "cv": 5, **QUICK}
    with pytest.warns(UserWarning):
        plain, result = (rl.run(real_data / "abide", harmonise=site, **options) for site in (None, "SITE_ID"))
    assert plain.scores.loc["svm", "balanced_accuracy"] > 0.7
    assert result.scores.loc["svm", "balanced_accuracy"] == pytest.approx(0.5, abs=0.04)


def test_harmonising_works_with_every_option_and_is_written_up():
    X, table = cohort(1, 120)
    options = {"confounds": "motion", "permutations": 3, "own_scores": True, "anova": 0.5}
    result = analyse(X, table, harmonise="site", **options)
    assert result.scores["above_chance"].all() and "harmonised over site" in repr(result)
    assert result.regions["own_score"].notna().all() and len(result.table("null_scores")) == 6


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"harmonise": "diagnosis"}, "is the target"),
        ({}, {"harmonise": "age"}, "needs a column with two or more sites"),
        ({0: "D"}, {"harmonise": "site"}, "needs 3 samples to be harmonised.*--drop site=d"),
        (
            {},
            {"harmonise": "site", "group": "site", "kind": "maps"},
            "held-out samples and in none.*--harmonise.*--reference",
        ),
    ],
)
def test_what_cannot_be_harmonised_is_refused(change, options, message):
    X, table = cohort(1)
    table["site"] = [change.get(row, site) for row, site in enumerate(table["site"])]
    with refused(message):
        analyse(X, table, **options)


@pytest.mark.parametrize("options", [{}, {"harmonise": "site"}, {"confounds": "site"}], ids=str)
def test_reference_people_bring_a_model_to_a_new_site(options):
    """The truth is what the model says of the same people without their site's effect."""
    trained = analyse(*cohort(1, 300, site_size=0.3), "age", methods="ridge", **options)
    (new, table), (at_no_site, _) = cohort(2, 400, "Z", site_size=1.5), cohort(2, 400, "Z", site_size=0)
    new += 0.4 * AGE_PATTERN  # this scanner makes everyone look 16 years older
    is_patient = (table["diagnosis"] == "patient").to_numpy()
    expected = predict(analyse(*cohort(1, 300, site_size=0), "age", methods="ridge"), at_no_site, table).predictions

    result = predict(trained, new, table, reference="diagnosis=control")
    assert result.predictions["sample"].tolist() == [f"#{row}" for row in np.flatnonzero(is_patient)]
    assert (result.summary["n_samples"], result.summary["n_reference"]) == (200, 200)
    assert result.predictions["predicted"].corr(expected["predicted"][is_patient].reset_index(drop=True)) > 0.95
    assert (
        result.scores.loc["ridge", "mae"] < 1.25 * (expected["predicted"] - expected["true"])[is_patient].abs().mean()
    )
    if options:
        with refused("has not seen site Z.*--reference"):
            predict(trained, new, table)
        unnamed = predict(trained, new, table.drop(columns="site"), reference="diagnosis=control")
        assert_allclose(unnamed.predictions["predicted"], result.predictions["predicted"])
    else:
        assert predict(trained, new, table).scores.loc["ridge", "mae"] > 1.3 * result.scores.loc["ridge", "mae"]


def test_controls_as_the_reference_do_not_pull_a_wide_model_towards_them():
    rng = np.random.default_rng(0)
    pattern = rng.normal(0, 0.08, 1000)

    def people(prefix, n):
        table = pd.DataFrame(
            {"subject": [f"{prefix}{i}" for i in range(n)], "diagnosis": ["patient", "control"] * (n // 2)}
        )
        return rng.normal(size=(n, 1000)) + np.outer(table["diagnosis"] == "patient", pattern), table

    trained, (new, table) = analyse(*people("a", 80), atlas=None), people("b", 400)
    table["role"] = np.where(table.index < 120, "reference", "test")
    plain = predict(trained, new, table, keep="role=test").predictions.set_index("sample")
    aligned = predict(trained, new + rng.normal(0, 0.5, 1000), table, reference=["role=reference", "diagnosis=control"])
    rows = aligned.predictions.set_index("sample").loc[plain.index]
    assert rows["probability"].mean() == pytest.approx(plain["probability"].mean(), abs=0.06)
    assert (rows["predicted"] == plain["predicted"]).mean() > 0.85


def test_the_ages_of_several_sites_reference_people_earn_no_score():
    trained, (new, table) = analyse(*cohort(1, 200), "age", methods="ridge"), cohort(2, 240, "WXYZ")
    table["age"] = table["age"] / 4 + 15 * pd.factorize(table["site"])[0] + 15
    shuffled = np.random.default_rng(0).permutation(new)
    result = predict(trained, shuffled, table, reference="diagnosis=control")
    rows = result.predictions.assign(site=table["site"][table["diagnosis"] == "patient"].to_numpy())
    within = rows[["true", "predicted"]] - rows.groupby("site")[["true", "predicted"]].transform("mean")
    assert rows["true"].corr(rows["predicted"]) > 0.5
    assert result.scores.loc["ridge", "r"] == pytest.approx(within["true"].corr(within["predicted"]))
    assert not result.scores.loc["ridge", "above_chance"]
    assert "site" not in set(result.table("gaps")["column"]) and len(result.table("reference")) == 120


def test_patients_targets_play_no_part_in_aligning_their_site():
    trained, (new, table) = analyse(*cohort(1), harmonise="site", methods="svm"), cohort(2, 60, "YZ")
    labelled = predict(trained, new, table, reference="diagnosis=control")
    hidden = predict(trained, new, table.replace("patient", None), reference="diagnosis=control")
    assert hidden.predictions["true"].isna().all() and hidden.scores.empty
    assert_allclose(hidden.predictions["decision"], labelled.predictions["decision"])
    assert labelled.scores.loc["svm", "accuracy"] > 0.75 and not labelled.scores["above_chance"].any()


def test_a_site_that_was_harmonised_keeps_its_own_estimates():
    X, table = cohort(1, 120)
    result = predict(
        analyse(X[:90], table[:90], harmonise="site", methods="svm"), X[90:], table[90:].reset_index(drop=True)
    )
    inputs = harmonised(X, table, np.arange(90)).astype(float)
    inputs = (inputs - inputs[:90].mean(axis=0)) / (inputs[:90] - inputs[:90].mean(axis=0)).std()
    machine = SVC(kernel="linear", tol=1e-8).fit(inputs[:90], table["diagnosis"][:90] == "patient")
    assert_allclose(result.predictions["decision"], machine.decision_function(inputs[90:]), atol=1e-3)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("site=Y", "site Z has fewer"),
        ("age>0", "nobody is left to predict"),
        ("group=control", "has no column 'group'"),
        ("diagnosis=healthy", "no row has the diagnosis healthy"),
    ],
)
def test_a_reference_that_cannot_work_is_refused(rule, message):
    with refused(message):
        predict(analyse(*cohort(1), methods="svm"), *cohort(2, 40, "YZ"), reference=rule)
