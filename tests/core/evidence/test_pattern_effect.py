"""The size of each region's effect, and the intervals of effects and ranks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regionlens.core.evidence.region_test import region_test
from regionlens.core.fitting.features import Features
from tests.core.synthetic import regions_of, targets_of


@pytest.mark.parametrize(
    ("groups", "are_people", "d"),
    [(np.arange(4000), False, 1), (np.arange(4000) // 2, False, 0.5**0.5), (np.arange(4000) // 400, True, 1)],
    ids=["between", "pairs", "sites"],
)
def test_the_pattern_effect_is_the_distance_between_the_classes(groups, are_people, d):
    """Two features, each of which parts the classes by √½ SDs; a pair's difference has √2 times the noise."""
    y = np.arange(4000) % 2
    X = np.random.default_rng(0).standard_normal((4000, 6))
    X[:, :4] += np.outer(y, [1, -1, 0.5, -0.5]) * 0.5**0.5
    features = Features(np.float32(X), regions_of([2] * 3, 1))
    effects = region_test(features, targets_of(y, groups), 100, 0, are_people=are_people).effects
    truth = np.array([d, d / 2, 0])
    assert_allclose(effects.effect, truth, atol=0.08)
    assert (effects.low < truth).all() and (truth < effects.high).all() and (effects.high - effects.low < 0.25).all()
    assert list(effects.rank_low) == list(effects.rank_high) == [1, 2, 3]


def test_for_a_continuous_target_the_effect_is_a_correlation_and_equal_regions_share_their_ranks():
    rng = np.random.default_rng(0)
    y = rng.standard_normal(3000)
    X = np.float32(np.outer(y, [0.6, -0.6, 0]) + 0.8 * rng.standard_normal((3000, 3)))
    effects = region_test(Features(X, regions_of([1] * 3, 1)), targets_of(y), 100, 0).effects
    assert_allclose(effects.effect, [0.6, 0.6, 0], atol=0.04)
    assert [list(effects.rank_low), list(effects.rank_high)] == [[1, 1, 3], [2, 2, 3]]
