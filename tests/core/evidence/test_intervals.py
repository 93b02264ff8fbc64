import numpy as np
import pytest

from regionlens.core.data.task import Classification, Regression
from regionlens.core.evidence.intervals import paired_difference, score_interval

Y, RUNS = np.arange(216) // 9 % 2, np.arange(216) // 18
TWO_CLASSES = Classification(("a", "b"))


def wrong_at(*samples):
    return np.where(np.isin(np.arange(216), samples), 1 - Y, Y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("y", "groups", "spread"),
    [(Y, RUNS, 2), (Y[:54], RUNS[:54], 2), (np.repeat([0, 1], [90, 10]), np.arange(100), 1e6)],
    ids=["12 runs", "3 runs", "90 against 10"],
)
@pytest.mark.parametrize("truth", [0.6, 0.95])
def test_accuracy_intervals_cover_the_truth(y, groups, spread, truth):
    rng, intervals = np.random.default_rng(0), []
    for _ in range(60):
        accuracy = rng.beta(5 * spread * truth, 5 * spread * (1 - truth), groups.max() + 1)[groups]
        intervals.append(score_interval(y, np.where(rng.random(len(y)) < accuracy, y, 1 - y), groups, TWO_CLASSES))
    low, high = np.transpose(intervals)
    assert ((low <= truth) & (truth <= high)).mean() >= 0.95


def test_correlation_intervals_cover_the_truth_and_exclude_zero():
    samples = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], (60, 40))
    low, high = np.transpose([score_interval(*pair.T, np.arange(40), Regression()) for pair in samples])
    assert ((low <= 0.7) & (high >= 0.7)).mean() >= 0.95
    assert (low > 0).mean() > 0.9


def test_errors_that_cluster_in_a_group_widen_the_interval():
    even, clustered = (score_interval(Y, wrong_at(*at), RUNS, TWO_CLASSES) for at in (range(0, 216, 6), range(36)))
    assert clustered[0] < 0.6 < 0.7 < even[0] < 5 / 6 < even[1] < 0.92 < clustered[1]


def test_a_perfect_score_of_few_subjects_is_not_certain():
    y = np.arange(20) % 2
    low, high = score_interval(y, y, np.arange(20), TWO_CLASSES)
    assert 0.5 < low < 0.025 ** (1 / 20)  # the exact binomial bound
    assert high == 1


def test_one_group_says_nothing_about_another():
    assert score_interval(Y, wrong_at(*range(100)), 0 * RUNS, TWO_CLASSES) == (0, 1)
    assert score_interval(Y + 0.0, wrong_at(*range(100)), 0 * RUNS, Regression()) == (-1, 1)


def test_the_order_of_classes_does_not_matter():
    y, guess = np.repeat([0, 1], [30, 10]), np.arange(40) // 21
    assert score_interval(y, guess, np.arange(40), TWO_CLASSES) == score_interval(
        1 - y, 1 - guess, np.arange(40), TWO_CLASSES
    )


@pytest.mark.parametrize("more", [(0, 1), (0, 100)], ids=["one run", "two runs"])
@pytest.mark.parametrize("other", [(20, 40, 60, 80, 120), (21, 41, 61, 81, 121)], ids=["same errors", "other errors"])
def test_209_against_211_of_216_names_no_winner(more, other):
    first, second = wrong_at(20, 40, 60, 80, 120, *more), wrong_at(*other)
    difference, low, high = paired_difference(Y, first, second, RUNS, TWO_CLASSES)
    assert difference == pytest.approx(-2 / 216)
    assert low < difference < 0 < high


def test_one_more_error_in_each_of_three_runs_names_no_winner():
    assert paired_difference(Y[:54], Y[:54], wrong_at(0, 18, 36)[:54], RUNS[:54], TWO_CLASSES)[1] < 0


def test_a_steady_lead_names_a_winner():
    assert paired_difference(Y, Y, wrong_at(*range(0, 216, 7)), RUNS, TWO_CLASSES)[1] > 0


@pytest.mark.parametrize("groups", [np.arange(40), np.arange(40) // 20], ids=["40 groups", "2 groups"])
def test_equally_good_regressions_rarely_have_a_winner(groups):
    winners = 0
    for y, a, b in np.random.default_rng(0).standard_normal((60, 3, 40)):
        difference, low, high = paired_difference(y, y + a, y + b, groups, Regression())
        assert difference == pytest.approx(Regression().score(y, y + a) - Regression().score(y, y + b))
        winners += not low < 0 < high
    assert winners <= 3


def test_models_that_never_disagreed_may_still_differ():
    assert paired_difference(Y, Y, Y, RUNS, TWO_CLASSES) == pytest.approx((0, -0.0175, 0.0175), abs=1e-4)
