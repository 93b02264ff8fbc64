"""Confusions, distances between classes, lesions, the confounds alone, and the p-value of a cross-decoding."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rsatoolbox.data import Dataset as RsaDataset
from rsatoolbox.data.noise import prec_from_unbalanced
from rsatoolbox.rdm import calc_rdm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regionlens as rl
from regionlens.core.simulation.planting import Truth, plant
from regionlens.core.statistics.lesion import lesion_cases
from tests.core.prediction.cohort import ATLAS, QUICK, analyse, cohort, predict
from tests.core.prediction.test_new_data import as_table
from tests.refusals import refused


def runs_of_classes(n_runs, seed=0, size=1.0):
    """Four classes in every run. In the insula, c and d have one pattern; the other regions hold noise."""
    rng, y, runs = np.random.default_rng(seed), np.tile(list("abcd"), n_runs), np.repeat(range(n_runs), 4)
    patterns = size * np.random.default_rng(0).normal(size=(3, 36)) * (ATLAS == "insula")
    X = rng.normal(size=(len(y), 36)) @ (np.eye(36) + 0.1) + np.tile(patterns[[0, 1, 2, 2]], (n_runs, 1))
    return X, y, runs


def test_confusions_are_counted_for_a_subject_and_summed_for_a_group():
    results = [
        rl.run(X, y=y, groups=runs, atlas=ATLAS, methods="svm", **QUICK)
        for X, y, runs in (runs_of_classes(10, seed, 2) for seed in (1, 2))
    ]
    counts = [confusion_matrix(result.predictions["true"], result.predictions["predicted"]) for result in results]
    assert results[0].table("confusion")["n"].tolist() == counts[0].ravel().tolist()
    group = rl.group(results)
    assert group.table("confusion")["n"].tolist() == sum(counts).ravel().tolist()
    assert "SVM confuses c and d most" in repr(group) and "the nearest are c and d" in repr(group)

    pairs = group.table("class_pairs")
    assert_allclose(pairs["distance"], np.mean([result.table("class_pairs")["distance"] for result in results], axis=0))
    apart = pairs[pairs["p_fwe"] <= 0.05]
    assert set(apart["region"]) == {"insula"} and set(apart["class_a"] + apart["class_b"]) == {
        "ab",
        "ac",
        "ad",
        "bc",
        "bd",
    }


def test_a_distance_is_rsatoolboxs_crossnobis_with_noise_from_the_other_runs():
    X, y, runs = runs_of_classes(6)
    ours = (
        rl.run(X, y=y, groups=runs, atlas=ATLAS, methods="svm", **QUICK)
        .table("class_pairs")
        .query("region == 'insula'")
    )
    values = X[:, :12].reshape(6, 4, 12) - X[:, :12].reshape(6, 4, 12).mean(axis=1, keepdims=True)
    values /= np.sqrt(np.square(values).mean(axis=(0, 1)))
    variance = np.square(values - values.mean(axis=0)).sum() / (12 * 15)
    expected = []
    for pair in map(list, itertools.combinations(range(6), 2)):
        others = np.delete(values, pair, axis=0)
        noise = np.vstack(others - others.mean(axis=0))  # with 9 degrees of freedom
        precision = np.linalg.inv((noise.T @ noise + 12 * variance * np.eye(12)) / (9 + 12))
        data = RsaDataset(np.vstack(values[pair]), obs_descriptors={"class": y[:8], "run": runs[:8]})
        expected.append(calc_rdm(data, "crossnobis", "class", precision, "run").dissimilarities[0])
    assert_allclose(ours["distance"], np.mean(expected, axis=0), atol=1e-4)


def test_distances_are_0_in_noise_with_many_more_features_than_samples():
    rng, means = np.random.default_rng(0), []
    for _ in range(5):
        X, (_, y, runs) = rng.normal(size=(32, 1200)), runs_of_classes(8)
        result = rl.run(X, y=y, groups=runs, atlas=np.repeat([1, 2, 3, 4], 300), methods="glm", **QUICK)
        means.append(result.table("class_pairs")["distance"].mean())
    assert np.mean(means) == pytest.approx(0, abs=0.01)


@pytest.mark.slow
def test_the_fingers_distances_follow_those_of_rsatoolboxs_usual_whitening(real_data):
    study = real_data / "fingers"
    group = rl.run(study, subject="all", atlas=study / "atlas.nii.gz", methods="svm", **QUICK)
    for name, result in group.subjects.items():
        read = rl.read(study, subject=name, progress=False)
        data = RsaDataset(read.X.astype(float), obs_descriptors={"finger": read.y, "run": read.groups})
        theirs = calc_rdm(data, "crossnobis", "finger", prec_from_unbalanced(data, "finger", method="diag"), "run")
        assert np.corrcoef(result.table("class_pairs")["distance"], theirs.dissimilarities[0])[0, 1] > 0.9
    assert (group.table("class_pairs")["p_fwe"] <= 0.05).all()


@pytest.mark.parametrize("share_lacking", [0.5, 0.9])
def test_a_class_that_many_people_lack_does_not_make_two_others_differ(share_lacking):
    X, y, people = runs_of_classes(100, size=4)
    is_kept = (y != "d") | (people >= 100 * share_lacking)
    result = rl.run(X[is_kept], y=y[is_kept], groups=people[is_kept], atlas=ATLAS, methods="glm", cv=3, **QUICK)
    pairs = result.table("class_pairs").query("region == 'insula'").set_index(["class_a", "class_b"])
    assert (
        pairs.loc[("c", "d"), "p_fwe"] > 0.05
        and abs(pairs.loc[("c", "d"), "distance"]) < 0.02 * pairs["distance"].max()
    )


def test_people_in_three_classes_get_distances_too():
    X, table = cohort(1, 120, site_size=0)
    X[table["stage"] == "late", :12] += 1
    apart = analyse(X, table, "stage", methods="svm").table("class_pairs").query("p_fwe <= 0.05")
    assert apart[["region", "class_a", "class_b"]].to_numpy().tolist() == [
        ["insula", "early", "late"],
        ["insula", "late", "middle"],
    ]


@pytest.mark.parametrize(
    ("options", "is_table"),
    [
        ({"methods": "svm"}, False),
        ({"methods": "mkl", "confounds": "motion"}, False),
        ({"target": "age", "methods": "ridge"}, True),
    ],
    ids=["svm", "mkl", "ridge on a table"],
)
def test_a_lesion_is_the_analysis_without_that_region(options, is_table):
    X, table = cohort(1, 60)
    data, options = (as_table(X, table), options | {"atlas": None}) if is_table else (X, options)
    result = analyse(data, table, lesions=True, **options)
    score = "r" if is_table else "balanced_accuracy"
    for region in result.regions.head(3).itertuples():
        if is_table:
            rest = analyse(data.drop(columns=f"{region.region}_{region.modality}"), table, **options)
        else:
            rest = analyse(X[:, region.region != ATLAS], table, atlas=ATLAS[region.region != ATLAS], **options)
        assert region.lesion_drop == pytest.approx(result.scores[score].item() - rest.scores[score].item(), abs=1e-6)
        assert region.lesion_drop_low < region.lesion_drop < region.lesion_drop_high


@pytest.mark.parametrize(
    ("scenario", "signal", "expected"),
    [
        ("few", [0], ["needed", *["unused"] * 5]),
        ("redundant", [0, 1, 2], [*["redundant"] * 3, *["unused"] * 3]),
        ("suppressor", [0], ["needed", *["unused"] * 4, "used only to cancel noise"]),
    ],
)
def test_lesions_name_the_benchs_cases(scenario, signal, expected):
    rng, atlas = np.random.default_rng(0), np.repeat(range(1, 7), 100)
    design = {"y": np.tile(["a", "b"], 100), "groups": np.repeat(range(100), 2), "atlas": atlas}
    noise = rl.read(rng.normal(size=(200, 600)), **design)._dataset
    planted = plant(noise, scenario, Truth(np.array(signal), 5 if scenario == "suppressor" else None), 0.7, rng)
    result = rl.run(planted.X, methods="svm", cv=3, lesions=True, **design, **QUICK)
    assert lesion_cases(result.regions).tolist() == expected
    assert ("to cancel noise" in repr(result)) == (scenario == "suppressor")


def test_lesions_of_one_region_are_refused():
    with refused("--lesions needs an atlas of two or more regions"):
        analyse(*cohort(1), atlas=np.ones(36, int), lesions=True)


@pytest.mark.parametrize("brain_knows_more", [True, False])
def test_the_confounds_alone_and_what_the_brain_adds(brain_knows_more):
    X, table = cohort(1, 400, site_size=0)
    is_patient, rng = table["diagnosis"] == "patient", np.random.default_rng(0)
    table["age"] = (rng.normal(50, 10, 400) + 10 * is_patient).round(1)
    if not brain_knows_more:
        X = rng.normal(size=X.shape) + np.outer(table["age"] / 5, rng.normal(size=36))
    result, data = analyse(X, table, methods="svm", confounds="age"), rl.read(X, table=table, target="diagnosis", cv=3)
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    expected = balanced_accuracy_score(data.y, cross_val_predict(model, table[["age"]], data.y, cv=data.folds))
    assert result.summary["baseline"] == pytest.approx(expected) and expected > 0.65
    assert (result.summary["baseline_details"]["gains"]["svm"]["interval"][0] > 0) == brain_knows_more
    assert ("no clear gain" in repr(result)) != brain_knows_more and "From age alone" in repr(result)
    assert "baseline" not in analyse(X, table, methods="svm").summary


def two_contrasts(seed, transfers):
    """Training patterns in the insula and the thalamus, of which the tested contrast may have the first."""
    rng = np.random.default_rng(seed)
    X, pattern = rng.normal(size=(24, 4, 90)), np.random.default_rng(0).normal(size=90) * (np.arange(90) < 60)
    X[:, 0] += pattern
    X[:, 2, :30] += transfers * pattern[:30]
    table = pd.DataFrame({"condition": np.tile(list("abcd"), 24), "subject": np.repeat(range(24), 4)})
    return (
        np.vstack(X),
        table,
        {"atlas": np.repeat(["insula", "thalamus", "cuneus"], 30), "methods": "svm", "cv": 3, **QUICK},
    )


@pytest.mark.parametrize("transfers", [True, False])
@pytest.mark.parametrize("by_apply", [False, True])
def test_cross_decoding_has_a_p_value_and_says_where_it_holds(transfers, by_apply):
    X, table, options = two_contrasts(1, transfers)
    crossing = {"test_classes": ["c", "d"], "permutations": 99}
    if by_apply:
        is_tested = table["condition"].isin(["c", "d"]).to_numpy()
        trained = rl.run(X[~is_tested], table=table[~is_tested].reset_index(drop=True), **options)
        result = predict(trained, X[is_tested], table[is_tested].reset_index(drop=True), **crossing)
    else:
        result = rl.run(X, table=table, classes=["a", "b"], **crossing, **options)
    scores = result.scores.loc["svm"]
    assert scores["above_chance"] == transfers == (scores["forced_choice_p"] <= 0.05) and 0 < scores["p_value"] <= 1
    assert len(result.table("null_scores")) == 99
    assert set(result.regions.query("p_fwe <= 0.05")["region"]) == {"insula", "thalamus"}
    assert result.regions.query("p_shared <= 0.05")["region"].tolist() == ["insula"] * transfers


def test_a_groups_cross_decoding_says_where_it_holds():
    results = []
    for seed in (1, 2):
        X, table, options = two_contrasts(seed, True)
        runs = table.rename(columns={"subject": "run"})
        results.append(rl.run(X, table=runs, classes=["a", "b"], test_classes=["c", "d"], lesions=True, **options))
    regions = rl.group(results).regions.set_index("region")
    assert regions.index[regions["p_shared"] <= 0.05].tolist() == ["insula"] == [regions["lesion_drop"].idxmax()]
