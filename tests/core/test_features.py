import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from regionlens.core.base.workers import Workers
from regionlens.core.fitting.features import Features
from tests.core.synthetic import regions_of


def test_kernels_of_many_blocks_are_exact_despite_a_large_mean_and_for_any_number_of_threads():
    regions = regions_of((7, 1, 30_000, 9_000))
    X = np.random.default_rng(0).normal(1e4, 1, (30, regions.bounds[-1])).astype(np.float32)
    centred, features = X - X.mean(axis=0, dtype=float), Features(X, regions)
    assert_allclose(features.gram, centred @ centred.T, atol=1e-6)
    for packed, region in zip(features.kernels, (1, 2, 3), strict=True):
        own = centred[:, regions.columns(region)]
        assert_allclose(packed, (own @ own.T)[np.tril_indices(30)], atol=1e-6)
    assert_allclose(features.map_columns(lambda _, block: block[:2]), centred[:2], atol=1e-6)
    assert_array_equal(Features(X, regions, Workers(2)).gram, features.gram)
