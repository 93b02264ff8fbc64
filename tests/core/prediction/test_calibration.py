"""Probabilities, and a regression's gap and scores."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge

import regionlens as rl
from regionlens.core.analysis.gaps import mean_difference
from regionlens.core.data.task import Task
from regionlens.core.fitting.calibration import Sigmoid
from regionlens.core.fitting.folds import inner_folds
from tests.core.prediction.cohort import QUICK, analyse, cohort, predict
from tests.core.synthetic import targets_of


def probabilities(y, decisions):
    task = Task.of(tuple("abcd"[: y.max() + 1]))
    return np.column_stack(list(Sigmoid.fit(y, decisions).columns(task, decisions, y).values()))


@pytest.mark.parametrize("separation", [1, 20])
def test_the_sigmoid_is_platts(separation):
    rng = np.random.default_rng(0)
    y = (rng.random(80) < 0.7).astype(int)
    decisions = 5 * (rng.standard_normal(80) + separation * (y == 0))[:, None]
    linear = LogisticRegression().fit(decisions, y == 0)
    expected = CalibratedClassifierCV(FrozenEstimator(linear)).fit(decisions, y == 0).predict_proba(decisions)[:, 1:]
    assert_allclose(probabilities(y, decisions), expected, atol=1e-4)


def test_more_classes_recover_their_true_probabilities_and_a_model_below_chance_gets_the_shares():
    rng = np.random.default_rng(0)
    decisions = rng.standard_normal((20_000, 3))
    truth = special.softmax(2 * decisions + [0, 1, -1], axis=1)
    y = (rng.random((20_000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    assert_allclose(probabilities(y, decisions), truth, atol=0.03)
    assert_allclose(probabilities(y, -decisions), np.tile(np.bincount(y) / len(y), (len(y), 1)), atol=1e-3)


def test_probabilities_are_calibrated_in_new_people():
    studies = [(cohort(seed, 200, site_size=0), cohort(10 + seed, 300, site_size=0)) for seed in range(6)]
    rows = pd.concat([predict(analyse(*first, cv=5), *new).predictions for first, new in studies], ignore_index=True)
    for _, of_method in rows.groupby("method"):
        by_bin = of_method.assign(is_first=of_method["true"] == "patient").groupby(
            np.ceil(4 * of_method["probability"])
        )
        assert_allclose(by_bin["is_first"].mean(), by_bin["probability"].mean(), atol=0.07)


def test_probabilities_on_the_pain_data(real_data):
    rows = rl.run(real_data / "pain", space="mni", **QUICK).predictions
    is_heat = rows["true"] == "heat"
    assert ((rows["probability"] - is_heat) ** 2).mean() < 0.17
    is_sure = rows["probability"] > 0.7
    assert is_heat[is_sure].mean() == pytest.approx(rows["probability"][is_sure].mean(), abs=0.07)


def test_the_gap_is_the_error_less_its_line_in_inner_folds():
    (X, table), (new, new_table) = cohort(1), cohort(2, 30)
    result = predict(analyse(X, table, "age", methods="ridge"), new, new_table)
    penalty, age, held_out = result.table("fits")["parameter"].item(), table["age"].to_numpy(), np.empty(len(X))
    for fold in inner_folds(targets_of(age), np.arange(len(X)), seed=0):
        inputs = X.astype(float) - X[fold.train].mean(axis=0)
        inputs /= inputs[fold.train].std()
        held_out[fold.test] = Ridge(penalty).fit(inputs[fold.train], age[fold.train]).predict(inputs[fold.test])
    rows = result.predictions
    expected = rows["predicted"] - rows["true"] - np.polyval(np.polyfit(age, held_out - age, 1), rows["true"])
    assert_allclose(rows["gap"], expected, atol=1e-3)
    assert result.scores.loc["ridge", "mae"] == pytest.approx((rows["predicted"] - rows["true"]).abs().mean())


def test_gaps_are_compared_between_the_groups_of_every_column():
    X, table = cohort(1, 150)
    result = analyse(X, table, "age", methods="ridge", score_by="diagnosis")
    gaps, rows = result.predictions["gap"], result.table("gaps").set_index(["column", "subgroup"])
    assert (
        abs(gaps.corr(table["age"])) < 0.15 < abs((result.predictions["predicted"] - table["age"]).corr(table["age"]))
    )
    for (column, value), row in rows.iterrows():
        design = np.column_stack([table[column] == value, table["age"], np.ones(len(table))])
        slopes, squares = np.linalg.lstsq(design, gaps)[:2]
        error = np.sqrt(squares[0] / (len(table) - 3) * np.linalg.inv(design.T @ design)[0, 0])
        assert row["difference"] == pytest.approx(slopes[0], abs=1e-6)
        assert row["difference_high"] - row["difference"] == pytest.approx(1.98 * error, rel=0.15)
    assert set(rows.index.get_level_values(0)) == {"diagnosis", "stage", "site"}
    assert "the gap in diagnosis control less that in patient is" in repr(result)


def test_with_no_covariate_the_interval_is_welchs_however_often_a_person_is_sampled():
    values, is_member = np.random.default_rng(0).normal(size=20), np.arange(20) < 8
    repeated = np.arange(20).repeat(3)
    once = mean_difference(values, is_member, np.arange(20), np.ones((20, 1)))
    welch = stats.ttest_ind(values[is_member], values[~is_member], equal_var=False)
    assert_allclose(once[1:], welch.confidence_interval())
    assert_allclose(mean_difference(values[repeated], is_member[repeated], repeated, np.ones((60, 1))), once)


def test_groups_that_differ_in_age_alone_do_not_differ_in_their_gap():
    """The gap's line is taken to be wrong by a tenth of a year for each year."""
    rng, is_older, n_covered = np.random.default_rng(0), np.arange(100) < 40, 0
    for _ in range(400):
        age = rng.normal(50 + 20 * is_older, 10)
        gaps = 0.1 * age + rng.normal(0, 3 + 2 * is_older)
        _, low, high = mean_difference(gaps, is_older, np.arange(100), np.column_stack([np.ones(100), age]))
        n_covered += low <= 0 <= high
    assert n_covered / 400 == pytest.approx(0.95, abs=0.025)


def test_values_that_are_off_are_never_called_a_prediction():
    trained, (new, table) = analyse(*cohort(1, site_size=0), "age", methods="ridge"), cohort(2, site_size=0)
    right, off = (predict(trained, new, table.assign(age=table["age"] + shift)) for shift in (0, 20))
    assert "values are off" not in repr(right) and "R² 0." in repr(right) and "MAE" in repr(right)
    assert off.scores.loc["ridge", "r"] == pytest.approx(right.scores.loc["ridge", "r"])
    assert f"values are off: on average they are {-off.scores.loc['ridge', 'bias']:.3g} too low" in repr(off)
