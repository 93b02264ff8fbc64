import itertools
from collections import Counter

import numpy as np
import pytest

from regionlens.core.evidence.exchangeability import Exchangeability
from tests.core.synthetic import targets_of


def series(orders, scans=3):
    orders = np.array(orders)
    blocks = np.arange(orders.size).repeat(scans)
    return targets_of(orders.ravel()[blocks], blocks // orders.shape[1], blocks)


def draws(targets, count):
    exchange, rng = Exchangeability(targets), np.random.default_rng(0)
    return np.array([exchange.permuted(rng).y for _ in range(count)])


def test_whole_blocks_move_within_their_run_and_every_order_is_equally_likely():
    drawn = draws(series([[0, 0, 1], [1, 0, 1]]), 900).reshape(900, 2, 3, 3)
    assert (drawn == drawn[..., :1]).all()
    assert (drawn[..., 0].sum(axis=2) == [1, 2]).all()
    counts = Counter(map(bytes, drawn))
    assert len(counts) == 9
    assert 70 < min(counts.values()) <= max(counts.values()) < 130


def test_between_subjects_whole_subjects_move():
    drawn = draws(targets_of([0, 0, 0, 1, 1, 0], [0, 0, 0, 1, 1, 2]), 50)
    assert set(map(tuple, drawn)) == {(0, 0, 0, 1, 1, 0), (1, 1, 1, 0, 0, 0), (0, 0, 0, 0, 0, 1)}


def test_enumeration_lists_each_arrangement_once_with_the_observed_first():
    y = np.array([2, 0, 1, 1, 1, 0, 0])
    exchange = Exchangeability(targets_of(y, [0, 1, 0, 1, 0, 1, 0]))
    orders = [tuple(row) for row in y[exchange.arrangements(y, 36)]]
    pairs = itertools.product(set(itertools.permutations(y[::2])), set(itertools.permutations(y[1::2])))
    assert sorted(orders) == sorted((a[0], b[0], a[1], b[1], a[2], b[2], a[3]) for a, b in pairs)
    assert orders[0] == tuple(y)
    assert exchange.arrangements(y, 35) is None


@pytest.mark.parametrize(
    "orders",
    [[[0, 1]] * 6, [[0, 1, 0, 1]] * 2, [[0, 1, 2, 3]] * 7 + [[1, 0, 3, 2]], [[0.5, 1.5, 4.0]] * 4],
    ids=["two blocks", "two runs", "all but one run", "continuous"],
)
def test_a_fixed_order_is_an_obstacle(orders):
    assert "same or a patterned order" in Exchangeability(series(orders)).obstacle


@pytest.mark.parametrize("codes", [[0, 1] * 3, [0, 1, 2, 3], [0.0, 1.0, 2.5, 3.0]])
def test_random_orders_are_left_alone(codes):
    rng = np.random.default_rng(0)
    exchanges = [Exchangeability(series(rng.permuted([codes] * 8, axis=1))) for _ in range(60)]
    assert sum(bool(exchange.obstacle) or exchange.counterbalanced for exchange in exchanges) <= 1


@pytest.mark.parametrize("pattern", [[0, 1, 1, 0], [0, 1, 0, 1, 0], [0, 0, 0, 1, 1, 1]])
def test_permutations_of_counterbalanced_runs_keep_their_pattern(pattern):
    mirror = [1 - code for code in pattern]
    targets = series([pattern, mirror] * 3, scans=1)
    assert Exchangeability(targets).obstacle is None
    assert set(map(tuple, draws(targets, 20).reshape(-1, len(pattern)))) == {tuple(pattern), tuple(mirror)}


def test_a_pattern_is_seen_when_one_run_departs_from_it():
    pattern = np.array([0, 1, 1, 0, 0, 1, 1, 0])
    assert Exchangeability(series([pattern, 1 - pattern] * 3 + [[0, 1, 0, 0, 1, 1, 0, 1]])).counterbalanced


def labelled(runs):
    """A label for each scan, as a table gives it: adjoining scans of one label are one block."""
    y, groups = np.concatenate(runs), np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    starts = (np.diff(y, prepend=-1) != 0) | (np.diff(groups, prepend=-1) != 0)
    return targets_of(y, groups, np.cumsum(starts) - 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("codes", "lengths"), [([0, 1] * 2, [6, 6]), ([0, 1, 2] * 2, [1, 1, 1]), ([0, 0, 1, 1, 1, 1], [10, 3])]
)
def test_merged_blocks_in_random_order_are_found_again(codes, lengths):
    rng, n_recovered = np.random.default_rng(0), 0
    for _ in range(40):
        orders = rng.permuted([codes] * 8, axis=1)
        exchange = Exchangeability(labelled([order.repeat(np.take(lengths, order)) for order in orders]))
        presented = np.arange(orders.size).repeat(np.take(lengths, orders.ravel()))
        if exchange.obstacle is None and np.array_equal(exchange.unit, presented):
            n_recovered += 1
    assert n_recovered >= 39


def test_merged_blocks_are_found_when_rounding_or_the_runs_end_changes_their_length():
    rng = np.random.default_rng(0)
    orders = rng.permuted([[0, 1] * 4] * 6, axis=1)
    runs = [order.repeat(rng.choice([12, 13], 8, p=[0.8, 0.2])) for order in orders]
    assert list(Exchangeability(labelled([runs[0][:-4], *runs[1:]])).y) == list(orders.ravel())


@pytest.mark.parametrize(
    "runs",
    [
        [np.repeat([0, 1, 0, 1], 6)] * 4,
        [np.repeat([0, 1, 1, 0, 1, 0], 6)] * 4,
        [np.repeat([0, 1, 0, 1], lengths) for lengths in ([6, 12, 12, 6], [12, 6, 6, 12], [6, 6, 12, 12])],
        [np.repeat([0, 1, 0, 1], 6)] * 7 + [np.repeat([1, 0, 0, 1], 6)],
        [np.repeat(np.arange(count) % 2, 6) for count in (8, 8, 7, 6, 5, 8)],
    ],
    ids=["alternating", "with a double block", "varied durations", "all but one run", "runs cut short"],
)
def test_a_fixed_order_is_still_an_obstacle_as_a_label_for_each_scan(runs):
    assert "same or a patterned order" in Exchangeability(labelled(runs)).obstacle


def test_long_blocks_of_varied_duration_are_not_split():
    rng = np.random.default_rng(0)
    runs = [np.repeat((np.arange(6) + run) % 2, rng.choice([8, 10, 14], 6)) for run in range(6)]
    exchange = Exchangeability(labelled(runs))
    assert exchange.counterbalanced and not exchange.split


def test_means_of_merged_blocks_swap_whole_classes():
    runs = [[0, 1], [1, 0, 1], [0, 1, 0, 1], [0, 1, 0], [0, 1], [0, 1, 0, 1], [0, 1, 0], [0, 1]]
    exchange = Exchangeability(labelled(runs))
    assert exchange.counterbalanced and exchange.obstacle is None


def test_a_target_that_drifts_from_scan_to_scan_is_an_obstacle():
    walks = np.random.default_rng(0).standard_normal((4, 30)).cumsum(axis=1)
    assert "changes smoothly" in Exchangeability(series(walks, scans=1)).obstacle


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("size", [2, 400], ids=["pairs", "between subjects"])
def test_conditional_permutations_keep_the_tie_to_a_confound_and_no_more(size, continuous):
    rng = np.random.default_rng(0)
    y = rng.standard_normal(400) if continuous else np.arange(400) % 2
    confound = 0.5 * y / y.std() + rng.standard_normal(400)
    drawn = draws(targets_of(y, np.arange(400) // 2 if size == 2 else None, age=confound), 40)
    ties = [np.corrcoef(y_drawn, confound)[0, 1] for y_drawn in drawn]
    assert np.mean(ties) == pytest.approx(np.corrcoef(y, confound)[0, 1], abs=0.03)
    assert (drawn != y).mean() > 0.2
