import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from regionlens.core.data.task import Classification, Regression


def test_classification_scores_by_hand():
    task, y, decisions = Classification(("a", "b")), np.array([0, 0, 0, 1]), np.array([[2.0], [1], [-2], [-1]])
    scores = task.all_scores(y, decisions, task.guesses(decisions, np.zeros(1)))
    assert (scores.pop("sensitivity"), scores.pop("specificity")) == (2 / 3, 1)
    assert scores == pytest.approx({"accuracy": 3 / 4, "n_correct": 3, "balanced_accuracy": 5 / 6, "auc": 2 / 3})


def test_regression_scores_by_hand():
    scores = Regression().all_scores(np.array([1.0, 2, 3]), np.array([[1.0], [2], [4]]), np.array([-1.0, 1, 0]))
    assert scores == pytest.approx({"r": 0.5, "r2": 0.5, "mae": 1 / 3, "bias": 1 / 3})


def test_weights_act_as_repeated_samples():
    y, guess, counts = np.random.default_rng(0).integers(3, size=(3, 40))
    repeated = y.repeat(counts), guess.repeat(counts)
    assert Classification(tuple("abc")).score(y, guess, counts[None]) == pytest.approx(
        balanced_accuracy_score(*repeated)
    )
    assert Regression().score(y, guess, counts[None]) == pytest.approx(np.corrcoef(*repeated)[0, 1])
