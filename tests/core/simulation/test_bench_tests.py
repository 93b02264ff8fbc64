import numpy as np
import pytest
from numpy.testing import assert_allclose

from regionlens.core.evidence.contrasts import Contrasts
from regionlens.core.evidence.exchangeability import Exchangeability
from regionlens.core.evidence.null_draws import draw_permutations
from regionlens.core.evidence.region_test import region_test
from regionlens.core.evidence.voxelwise import voxelwise_test
from regionlens.core.fitting.features import Features
from regionlens.core.simulation.bench_tests import PERMUTATIONS, RepeatedTests
from tests.core.synthetic import study


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("strength", [0, 0.5])
def test_testing_only_the_changed_regions_gives_the_whole_tests_answers(n_classes, strength):
    noise = study(n_classes, effect=0, confounded=True)
    regions, contrasts, X = noise.regions, Contrasts(Exchangeability(noise.targets)), noise.X.copy()
    X[:, regions.columns(regions.named[1])] += strength * noise.targets.coded[:, :1]
    found = RepeatedTests(noise, contrasts, seed=3).of(
        X, Features(noise.X, noise.regions).changed_regions(X)[noise.regions.named]
    )

    whole = region_test(Features(X, regions), noise.targets, PERMUTATIONS, seed=3)
    assert_allclose(found.z, whole.z[regions.named], atol=1e-4)
    assert np.array_equal(found.p, whole.p[regions.named])
    max_t = voxelwise_test(Features(X, regions), contrasts, draw_permutations(contrasts, PERMUTATIONS, 3))
    assert_allclose(found.max_t.t, max_t.t, rtol=1e-5)
    assert np.array_equal(found.max_t.p, max_t.p)
