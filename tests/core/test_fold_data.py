from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from regionlens.core.fitting.anova import anova_p
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.fold_data import FoldCache
from regionlens.core.fitting.folds import Fold
from regionlens.core.fitting.residuals import Residuals
from regionlens.core.readouts.kernel_weights import KernelWeights
from regionlens.core.readouts.pattern import Pattern
from tests.core.synthetic import centred, confound_design, study, targets_of, validate
from tests.refusals import refused

TRAIN = np.arange(30)


def p_values(data):
    residuals = Residuals.fit(data.targets, TRAIN)
    return anova_p(Features(data.X, data.regions), data.targets, TRAIN, residuals)


def test_confounds_are_fitted_on_the_training_samples():
    data = study(confounded=True)
    residuals = Residuals.fit(data.targets, TRAIN)
    assert_allclose(residuals.apply(data.X.astype(float)), centred(data, TRAIN), atol=1e-9)


@pytest.mark.parametrize(("n_groups", "spread"), [(18, 0.0), (4, 3.0)], ids=["many groups", "groups that differ"])
def test_a_confound_has_one_slope_within_groups_and_another_between_them(n_groups, spread):
    rng, groups = np.random.default_rng(0), np.arange(n_groups).repeat(36 // n_groups)
    motion, X = rng.standard_normal(36) + spread * groups, rng.standard_normal((36, 5))
    train = np.flatnonzero(groups > 0)
    design = np.column_stack([np.ones(36), motion, [motion[groups == group].mean() for group in groups]])
    residuals = Residuals.fit(targets_of(np.arange(36) % 2, groups, motion=motion), train)
    assert_allclose(residuals.apply(X), X - design @ np.linalg.lstsq(design[train], X[train])[0], atol=1e-9)


def test_too_many_confounds_are_refused():
    with refused("fewer --confounds"):
        Residuals.fit(targets_of(np.arange(36) % 2, **dict(zip(map(str, range(36)), np.eye(36), strict=True))), TRAIN)


@pytest.mark.parametrize("n_classes", [2, 3, 0])
def test_anova_is_scipys(n_classes):
    data = study(n_classes)
    X, y = data.X[TRAIN].astype(float), data.targets.y[TRAIN]
    test = stats.f_oneway(*(X[y == c] for c in range(n_classes))) if n_classes else stats.pearsonr(X, y[:, None])
    assert_allclose(p_values(data), test.pvalue, rtol=1e-4)


def test_anova_with_confounds_is_the_partial_f_test():
    data = study(3, confounded=True)
    X, covariates = data.X[TRAIN].astype(float), confound_design(data)[TRAIN]
    designs = covariates, np.hstack([covariates, data.targets.coded[TRAIN]])
    without, full = (((X - design @ np.linalg.pinv(design, 1e-10) @ X) ** 2).sum(axis=0) for design in designs)
    assert_allclose(p_values(data), stats.f.sf((without - full) / 2 / (full / 25), 2, 25), rtol=1e-4)


@pytest.mark.parametrize("confounded", [False, True])
def test_anova_finds_nothing_in_voxels_that_vary_only_in_held_out_samples(confounded):
    data = study(confounded=confounded, y=np.arange(36) // 15 % 2, sizes=(100, 100, 100))
    lesions = replace(data, X=np.where(np.arange(36)[:, None] < 30, 0, data.X))
    assert p_values(lesions).min() > 0.999


def test_dropped_voxels_and_emptied_regions_count_as_zero():
    data = study(effect=2)
    validation = validate(data, "mkl", [Fold(TRAIN, np.arange(30, 36))], anova=1e-4)
    fit, passes = validation.fits[0], p_values(data) < 1e-4
    assert_array_equal(fit.selected, np.flatnonzero(passes))
    assert passes[data.regions.columns(2)].sum() == passes.sum() > 1
    assert_array_equal(fit.fitted.kernel_weights, [[0, 0, 1, 0, 0]])
    for readout in (KernelWeights().maps, Pattern().maps):
        assert_array_equal(readout(validation)[0, 0] != 0, passes)


def test_one_labelled_voxel_is_kept_when_none_passes():
    data = study(effect=0)
    prepared = FoldCache(Features(data.X, data.regions), 1e-12).get(data.targets, TRAIN)
    assert list(prepared.selected) == [5 + p_values(data)[5:].argmin()]
