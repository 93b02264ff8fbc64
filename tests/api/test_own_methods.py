"""scikit-learn's estimators as methods, and `read` for loops of one's own."""

import numpy as np
import pandas as pd
import pytest
from nilearn.masking import apply_mask
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import regionlens as rl
from tests.core.prediction.cohort import ATLAS, QUICK, analyse, cohort, predict
from tests.core.prediction.test_new_data import as_table
from tests.refusals import refused
from tests.studies import write_maps


@pytest.mark.parametrize("classes", [["patient", "control"], ["control", "patient"]])
def test_a_linear_svc_is_the_built_in_svm_with_confounds_and_permutations(classes):
    methods = ["svm", SVC(kernel="linear", tol=1e-8)]
    result = analyse(*cohort(1, 60), methods=methods, classes=classes, confounds=["motion", "site"], permutations=5)
    ours, theirs = (result.predictions.query("method == @name") for name in ("svm", "svc"))
    assert_allclose(theirs[["decision", "probability"]], ours[["decision", "probability"]], atol=2e-3)
    assert result.scores.loc["svc"].equals(result.scores.loc["svm"])
    assert_allclose(*result.table("null_scores")["score"].to_numpy().reshape(2, -1))
    for readout in ("nw", "pattern"):
        assert_allclose(result.maps(f"svc_{readout}"), result.maps(f"svm_{readout}"), atol=1e-3)


@pytest.mark.parametrize(("target", "estimator"), [("stage", LogisticRegression()), ("age", Lasso(0.5))])
def test_estimators_equal_a_loop_over_what_read_gives(target, estimator):
    X, table = cohort(1)
    options = {"task": "regression"} if target == "age" else {"classes": ["late", "early", "middle"]}
    data = rl.read(X, table=table, target=target, atlas=ATLAS, cv=3, **options)
    result, name = rl.run(data, methods=[estimator], **QUICK), type(estimator).__name__.lower()
    expected, weights = np.empty(len(X), data.y.dtype), []
    for train, test in data.folds:
        inputs = data.X.astype(float) - data.X[train].mean(axis=0)
        inputs /= inputs[train].std()
        expected[test] = estimator.fit(inputs[train], data.y[train]).predict(inputs[test])
        weights.append(np.atleast_2d(estimator.coef_))
    in_given_order = np.argsort(np.argsort(ATLAS, kind="stable"))
    by_class = [0] if target == "age" else [1, 0, 2]
    assert_allclose(result.maps(f"{name}_nw"), np.mean(weights, axis=0)[by_class][:, in_given_order], atol=1e-3)
    assert result.predictions["predicted"].tolist() == (
        pytest.approx(expected, abs=1e-3) if target == "age" else list(expected)
    )


def test_an_estimator_without_weights_gets_a_pattern_and_the_seed(tmp_path):
    X, table = cohort(1, site_size=0)
    X[::2, :12] += 1
    methods = [RandomForestClassifier(20), SVC(), SVC(C=5), GaussianProcessClassifier()]
    result, again = (analyse(X, table, methods=methods, jobs=jobs) for jobs in (1, 2))
    names = ["randomforestclassifier", "svc", "svc_2", "gaussianprocessclassifier"]
    assert list(result.summary["readouts"]) == [f"{name}_pattern" for name in names]
    assert result.predictions.equals(again.predictions) and methods[0].random_state is None
    assert result.regions.set_index("region")["svc_pattern"].idxmax() == "insula"
    assert (
        result.scores["auc"].min() > 0.65
        and "SVC(C=5, random_state=0)" in result.summary["methods"]["svc_2"]["details"]
    )
    with refused("is not saved, so it cannot be applied or exported"):
        result.export(tmp_path / "model.zip")


def test_built_in_methods_beside_an_estimator_are_still_applied():
    result = predict(analyse(*cohort(1), methods=[LogisticRegression(), "svm"]), *cohort(2))
    assert result.scores.index.tolist() == ["svm"] and "LogisticRegression was not applied" in repr(result)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (Lasso(), "Lasso is no classifier"),
        (StandardScaler(), "is no classifier"),
        (LogisticRegression, "estimators such as Lasso"),
        (LogisticRegression(C=-1), "could not be fitted.*'C' parameter"),
    ],
)
def test_what_is_no_method_is_refused(method, message):
    with refused(message):
        analyse(*cohort(1, 24), methods=[method])


def test_read_gives_what_run_uses(tmp_path):
    folder = write_maps(tmp_path / "maps")
    data = rl.read(folder, atlas=folder / "atlas.nii.gz", cv=3)
    result = rl.run(data, methods="svm", **QUICK)
    assert result.predictions.equals(
        rl.run(folder, atlas=folder / "atlas.nii.gz", cv=3, methods="svm", **QUICK).predictions
    )
    for number, (_, test) in enumerate(data.folds, 1):
        rows = result.predictions.loc[result.predictions["fold"] == number]
        assert (
            rows[["sample", "group", "true"]].to_numpy().tolist()
            == np.column_stack([data.names, data.groups, data.y])[test].tolist()
        )
    assert (data.image(data.regions).get_fdata() == result.image("atlas").get_fdata()).all()
    mask = result.image("mask")
    assert_allclose(apply_mask(data.image(data.X[0]), mask), apply_mask(folder / data.names[0], mask))
    assert (cross_val_predict(rl.MKLClassifier(data.regions), data.X, data.y, cv=data.folds) == data.y).mean() > 0.9
    assert rl.run(data, keep="subject<7", methods="svm", **QUICK).summary["n_samples"] < len(data.X)
    with pytest.raises(ValueError, match="read-only"):
        data.X[0] = 0
    with refused("one for each of 432 features"):
        data.image([1, 2])


def test_an_estimator_takes_several_measures_and_pairwise_outputs_within_a_pipeline():
    X, table = cohort(1)
    X[:, :3] += 6 * pd.get_dummies(table["stage"]).to_numpy()
    pairwise = make_pipeline(SVC(kernel="linear", decision_function_shape="ovo"))
    result = analyse(as_table(X, table), table, "stage", atlas=None, methods=[pairwise])
    assert result.scores["accuracy"].item() > 0.8 and len(result.table("modalities")) == 2
