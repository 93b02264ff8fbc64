from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from regionlens.core.base.workers import SERIAL, Workers
from regionlens.core.evidence.exchangeability import Exchangeability
from regionlens.core.evidence.refit import beats_every_permutation, refit_permutations
from regionlens.core.fitting.folds import make_folds
from regionlens.core.settings import ModelSettings
from tests.core.synthetic import method_of, study, targets_of, validate


def null_of(data, name, count, workers=SERIAL, **settings):
    validation, method = validate(data, name, **settings), method_of(name, data.targets, **settings)
    return refit_permutations(validation, method, ModelSettings(permutations=count, **settings), workers)


@pytest.mark.parametrize(
    ("data", "name", "settings"),
    [
        (study(), "mkl", {}),
        (study(3, confounded=True), "svm", {"anova": 0.2}),
        (study(y=np.repeat([0, 1], [12, 7])), "glm", {"cv": "3"}),
        (study(0), "ridge", {"cv": "2"}),
    ],
    ids=["kept kernels", "fresh anova", "fresh stratified folds", "fresh tuning"],
)
def test_each_permutation_is_a_whole_analysis_of_permuted_targets(data, name, settings):
    null = null_of(data, name, 3, **settings)
    for number in range(3):
        targets = Exchangeability(data.targets).permuted(np.random.default_rng([0, number]))
        fresh = validate(replace(data, targets=targets), name, **settings)
        assert null.scores[number] == pytest.approx(fresh.score)
        for key, readout in method_of(name, targets, **settings).readouts.items():
            ranking = readout.rank(fresh)
            assert_allclose(null.region_scores[key][number], ranking.scores)
            assert_allclose(null.frequencies[key][number], ranking.selected.mean(axis=0))


@pytest.mark.slow
@pytest.mark.all_threads
def test_any_number_of_jobs_gives_the_same_numbers():
    data = study(confounded=True)
    one, two = (null_of(data, "mkl", 12, Workers(jobs), cv="2") for jobs in (1, 2))
    assert_array_equal(one.scores, two.scores)
    for key, scores in one.region_scores.items():
        assert_array_equal(scores, two.region_scores[key])


def test_the_p_value_counts_ties_and_the_observed_score():
    data = study(y=np.tile([0, 1], 4))
    data = replace(data, X=np.random.default_rng(0).standard_normal(data.X.shape, np.float32))
    null, observed = null_of(data, "glm", 30), round(8 * validate(data, "glm").score)
    right = np.rint(8 * null.scores)
    assert (right == observed).any() and null.p_value == (1 + (right >= observed).sum()) / 31


def test_blocks_of_unequal_length_must_pass_by_plain_and_by_studentised_accuracy():
    rng = np.random.default_rng(0)
    labels = rng.permuted(np.tile([0, 1, 1, 1], (6, 1)), axis=1).ravel()
    blocks = np.arange(24).repeat(np.where(labels, 4, 1))
    observed = targets_of(labels[blocks], blocks // 4, blocks)
    folds, larger = make_folds(observed, "2", 0), set()
    permuted = [Exchangeability(observed).permuted(np.random.default_rng([0, i])) for i in range(20)]

    def statistics(data, targets):
        fitted = validate(replace(data, targets=targets), "glm", folds)
        y, guesses = targets.y[fitted.tested], fitted.guesses
        terms = np.where(y, 1 / y.sum(), -1 / (1 - y).sum()) * (guesses - guesses.mean()) / 2
        assert terms.sum() == pytest.approx(fitted.score - 0.5)
        return np.round([terms.sum(), terms.sum() / np.linalg.norm(np.bincount(blocks[fitted.tested], terms))], 10)

    for seed in range(6):
        data = replace(study(effect=0, seed=seed, y=observed.y), targets=observed)
        plain, ratio = (1 + sum(statistics(data, refit) >= statistics(data, observed) for refit in permuted)) / 21
        assert null_of(data, "glm", 20, cv="2").p_value == max(plain, ratio)
        larger.add(np.sign(plain - ratio))
    assert larger >= {-1, 1}


def largest_p(data, name, statistics, count=20):
    """From `statistics(validation)` of the observed targets and of each permutation, fitted afresh."""
    exchange, folds = Exchangeability(data.targets), make_folds(data.targets, "2", 0)
    drawn = [exchange.permuted(np.random.default_rng([0, i])) for i in range(count)]
    values = [statistics(validate(replace(data, targets=targets), name, folds)) for targets in [data.targets, *drawn]]
    return (np.round(values, 10) >= np.round(values[0], 10)).mean(axis=0).max()


def studentised(a, b):
    return a @ b / np.sqrt(a**2 @ b**2)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("heavy_tailed", [False, True])
def test_regression_must_pass_by_the_studentised_correlation_of_values_and_of_ranks(heavy_tailed, seed):
    y = np.random.default_rng(seed).permutation(np.linspace(0.02, 1, 24) ** (-1 if heavy_tailed else 1))
    data = study(effect=0, seed=seed, y=y)

    def statistics(fitted):
        values = pd.DataFrame({"y": fitted.targets.y[fitted.tested], "guess": fitted.guesses})
        ranks, fold = values.rank(), np.arange(24) // 12
        ranks -= ranks.groupby(fold).transform("mean") if heavy_tailed else ranks.mean()
        return [studentised(table["y"], table["guess"]) for table in (values - values.mean(), ranks)]

    assert null_of(data, "ridge", 20, cv="2").p_value == pytest.approx(largest_p(data, "ridge", statistics))


@pytest.mark.parametrize("seed", range(3))
def test_three_classes_within_groups_must_pass_by_accuracy_and_by_margin(seed):
    data = study(3, effect=0, seed=seed)

    def statistics(fitted):
        y, groups = fitted.targets.y[fitted.tested], fitted.targets.groups[fitted.tested]
        own_less_mean = fitted.decisions[np.arange(36), y] - fitted.decisions.mean(axis=1)
        margins = np.bincount(groups, own_less_mean)
        return fitted.score, margins.sum() / np.linalg.norm(margins)

    assert null_of(data, "glm", 20, cv="2").p_value == pytest.approx(largest_p(data, "glm", statistics))


def test_stopping_early_gives_the_verdict_of_all_permutations():
    verdicts = []
    for effect in (0, 0.1, 0.2, 1):
        data = study(effect=effect)
        verdicts.append(
            beats_every_permutation(
                validate(data, "glm"), method_of("glm", data.targets), ModelSettings(permutations=9)
            )
        )
        assert verdicts[-1] == (null_of(data, "glm", 9).p_value == 1 / 10)
    assert set(verdicts) == {False, True}
