import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from regionlens.core.base.workers import Workers
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.sides import ProblemSize
from tests.core.synthetic import regions_of


@pytest.mark.all_threads
@pytest.mark.parametrize("is_whole", [True, False])
def test_kernels_of_many_blocks_are_exact_despite_a_large_mean_and_for_any_number_of_threads(monkeypatch, is_whole):
    monkeypatch.setattr(ProblemSize, "forms_kernels", is_whole)
    regions = regions_of((7, 1, 30_000, 9_000))
    X = np.random.default_rng(0).normal(1e4, 1, (30, regions.bounds[-1])).astype(np.float32)
    centred, features = X - X.mean(axis=0, dtype=float), Features(X, regions)
    assert_allclose(features.gram, centred @ centred.T, atol=1e-6)
    for kernel, region in zip(features.kernels, (1, 2, 3), strict=True):
        block_of_region = centred[:, regions.columns(region)]
        assert_allclose(
            kernel if is_whole else features.triangles.unpack(kernel), block_of_region @ block_of_region.T, atol=1e-6
        )
    assert_allclose(features.map_columns(lambda block: block[:2], 2), centred[:2], atol=1e-6)
    assert_array_equal(Features(X, regions, Workers(2)).gram, features.gram)


@pytest.mark.parametrize("is_whole", [True, False])
def test_the_kernel_that_is_summed_from_the_regions_includes_the_voxels_outside_them(monkeypatch, is_whole):
    monkeypatch.setattr(ProblemSize, "forms_kernels", is_whole)
    regions = regions_of((70, 100, 300))
    X = np.random.default_rng(0).normal(size=(75, 470))
    features, centred = Features(X, regions), X - X.mean(axis=0)
    assert len(features.kernels) == 2
    assert_allclose(features.gram, centred @ centred.T, atol=1e-9)


def test_features_that_were_changed_in_a_region_have_the_kernels_of_new_ones():
    regions = regions_of((70, 100, 300, 200))
    X = np.random.default_rng(0).normal(size=(20, 670))
    features, changed = Features(X, regions), X.copy()
    changed[3, [0, 200]] += 1
    is_changed = features.changed_regions(changed)
    assert is_changed.tolist() == [True, False, True, False]
    assert_array_equal(features.changed_to(changed, is_changed).kernels, Features(changed, regions).kernels)
    assert_array_equal(features.kernels, Features(X, regions).kernels)


def wide(rng):
    return rng.normal(1e4, 1, (100, 45_000)).astype(np.float32), regions_of((45_000,))


def test_wide_data_take_single_precision_only_where_the_kernel_loses_nothing():
    rng = np.random.default_rng(0)
    X, regions = wide(rng)
    with_baselines = X + rng.normal(0, 100, (10, X.shape[1])).repeat(10, axis=0).astype(np.float32)
    for values, precision in ((X, np.float32), (with_baselines, np.float64), (X * np.float32(1e-25), np.float64)):
        features, centred = Features(values, regions), values - values.mean(axis=0, dtype=float)
        exact, centring = centred @ centred.T, np.eye(100) - 1 / 100
        assert features.precision == precision
        error = np.linalg.norm(centring @ features.gram @ centring - exact, 2)
        assert error < 1e-5 * np.linalg.eigvalsh(exact)[1]


def test_a_kernel_made_in_strips_is_exact():
    X = np.random.default_rng(0).normal(5, 1, (2100, 1100)).astype(np.float32)
    centred = X - X.mean(axis=0, dtype=float)
    assert_allclose(Features(X, regions_of((1100,)), Workers(2)).gram, centred @ centred.T, atol=1e-9)
