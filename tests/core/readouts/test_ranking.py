import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from regionlens.core.readouts.ranking import rank_kernel_weights, rank_maps, ranks
from tests.core.synthetic import regions_of


def test_scores_come_from_the_fold_averaged_map_and_expected_rank_from_each_fold():
    maps = np.array([[[1, 6, -6, 3]], [[1, -4, 0, 5]]], float)  # their mean is 1, 1, −3, 4
    ranking = rank_maps(maps, regions_of((1, 2, 1)))
    assert_allclose(ranking.scores, np.array([1, 2, 4]) / 7 * 100)
    assert_allclose(ranking.by_fold[:, 0], [[10, 60, 30], [12.5, 25, 62.5]])
    assert_allclose(ranks(ranking.by_fold[:, 0]).mean(axis=0), [3, 1.5, 1.5])


def test_classes_count_equally_whatever_the_size_of_their_maps():
    assert_allclose(rank_maps(np.array([[[300.0, 100], [0, 1]]]), regions_of((1, 1))).scores, [37.5, 62.5])


def test_kernel_weights_leave_out_unlabelled_voxels_and_select_above_a_ten_thousandth():
    ranking = rank_kernel_weights(np.array([[[0, 0.99991, 0.00009]], [[0, 0.99989, 0.00011]]]), regions_of((1, 1, 1)))
    assert_allclose(ranking.scores, [np.nan, 99.99, 0.01])
    assert_array_equal(ranking.selected.sum(axis=0), [0, 2, 1])


def test_ties_share_their_rank():
    assert_array_equal(ranks(np.array([0, np.nan, 5, 0])), [2.5, np.nan, 1, 2.5])
