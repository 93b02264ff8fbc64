"""What must hold of every model in cross-validation."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from regionlens.core.fitting.features import Features
from regionlens.core.fitting.folds import Fold, inner_folds
from regionlens.core.fitting.predictor import Cleaner, Predictor
from regionlens.core.readouts.kernel_weights import KernelWeights
from regionlens.core.readouts.weights import Weights
from tests.core.synthetic import method_of, normalised, scaled, study, validate

FOLD = Fold(np.arange(30), np.arange(30, 36))
CLASSIFIERS = ["svm", "mkl", "mkl_enet", "glm", "backprop2", "backprop3"]
EVERY_MODEL = [*((name, 2) for name in CLASSIFIERS), ("svm", 3), ("mkl", 3), ("ridge", 0), ("mkl", 0)]


def with_targets(data, **changes):
    return replace(data, targets=replace(data.targets, **changes))


def readouts(data, name, validation):
    return {key: readout.maps(validation) for key, readout in method_of(name, data.targets).readouts.items()}


@pytest.mark.parametrize("anova", [None, 0.2])
@pytest.mark.parametrize(("name", "n_classes"), [("svm", 2), ("svm", 3), ("mkl", 2), ("ridge", 0), ("mkl", 0)])
def test_the_voxel_map_reproduces_the_decisions(name, n_classes, anova):
    data = study(n_classes, confounded=True)
    validation = validate(data, name, [FOLD], anova=anova)
    inputs, weights = (normalised, KernelWeights().maps) if name == "mkl" else (scaled, Weights().maps)
    fit = validation.fits[0]
    bias = fit.fitted.decisions - inputs(data, FOLD.train, fit.selected) @ weights(validation)[0].T
    assert np.ptp(bias, axis=0).max() < 1e-5 * fit.fitted.decisions.std()


@pytest.mark.slow
@pytest.mark.parametrize("thorough", [False, True], ids=["plain", "anova, confounds, tuning, thresholds"])
@pytest.mark.parametrize(("name", "n_classes"), EVERY_MODEL)
def test_held_out_samples_change_nothing_learned(name, n_classes, thorough):
    unequal = np.tile([0, 0, 0, 1, 1, n_classes - 1], 6) if thorough and n_classes else None
    data = study(n_classes, confounded=thorough, y=unequal, groups=np.arange(36) // 6)
    is_held_out, targets = np.arange(36) >= 30, data.targets
    other = with_targets(
        replace(data, X=np.where(is_held_out[:, None], 7 * data.X[::-1] - 30, data.X)),
        y=np.where(is_held_out, targets.y[::-1], targets.y),
        confounds={key: values + 5 * is_held_out for key, values in targets.confounds.items()},
    )
    settings = {"anova": 0.2, "tune": True} if thorough else {}
    first, second = (validate(each, name, [FOLD], **settings) for each in (data, other))
    a, b = first.fits[0], second.fits[0]
    assert a.model == b.model
    assert_array_equal(a.selected, b.selected)
    assert_allclose(a.decisions[:30], b.decisions[:30], atol=1e-4)
    changed = readouts(other, name, second)
    for key, values in readouts(data, name, first).items():
        if not key.endswith("_noise"):  # which is measured on the held-out samples
            assert_allclose(values, changed[key], atol=1e-4 * np.abs(values).max())


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_swapping_the_classes_flips_only_the_sign(name):
    data = study(y=np.repeat([0, 1], [14, 9]))
    swapped = with_targets(data, y=1 - data.targets.y)
    first, second = validate(data, name, cv="3"), validate(swapped, name, cv="3")
    assert_allclose(first.decisions, -second.decisions, atol=1e-4)
    flipped = readouts(swapped, name, second)
    for key, values in readouts(data, name, first).items():
        assert_allclose(values, -flipped[key] if values.shape[1] == 1 else flipped[key][:, ::-1], atol=1e-4)


@pytest.mark.parametrize(("gain", "shift"), [(2.0**-40, 0), (2.0**40, 0), (3, 4096)])
@pytest.mark.parametrize(("name", "n_classes"), EVERY_MODEL)
def test_the_images_units_do_not_matter(name, n_classes, gain, shift):
    data = study(n_classes)
    data = replace(data, X=np.round(64 * data.X))  # so that float32 holds the other units exactly
    other = replace(data, X=gain * data.X + shift)
    first, second = validate(data, name, [FOLD]), validate(other, name, [FOLD])
    assert_allclose(first.decisions, second.decisions, atol=1e-4)
    rescaled = readouts(other, name, second)
    for key, values in readouts(data, name, first).items():
        assert_allclose(values, rescaled[key], atol=1e-4 * np.abs(values).max())


@pytest.mark.parametrize("gain", [1e-9, -1e9])
@pytest.mark.parametrize("name", ["ridge", "mkl"])
def test_the_units_of_target_and_confounds_do_not_matter(name, gain):
    data = study(0, confounded=True)
    confounds = {key: gain * (values + 1000) for key, values in data.targets.confounds.items()}
    other = with_targets(data, y=gain * (data.targets.y + 1000), confounds=confounds)
    first, second = validate(data, name, [FOLD], anova=0.2), validate(other, name, [FOLD], anova=0.2)
    assert_allclose(first.decisions, second.decisions / gain - 1000, atol=1e-3)
    assert first.score == pytest.approx(second.score, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sizes", "settings"),
    [
        ("svm", (10, 10), {"cv": "leave-one-group-out"}),
        ("mkl", (6, 6), {}),
        ("glm", (90, 10), {"cv": "3"}),
        ("svm", (90, 10), {"cv": "2"}),
        ("svm", (10, 10), {"anova": 0.05}),
        ("svm", (6, 6), {"tune": True, "cv": "2"}),
    ],
)
def test_noise_gives_chance(name, sizes, settings):
    y = np.repeat([0, 1], sizes)
    noise = (study(effect=0, seed=seed, y=y, sizes=(50, 100, 150)) for seed in range(25))
    assert np.mean([validate(data, name, **settings).score for data in noise]) == pytest.approx(0.5, abs=0.08)


def mean_r_in_noise(name, grid):
    rng = np.random.default_rng(0)
    noise = (study(effect=0, seed=seed, y=rng.normal(50, 9, 30), sizes=(50, 100, 150)) for seed in range(25))
    return np.mean([validate(data, name, grid=grid, cv="5").score for data in noise])


@pytest.mark.parametrize(("name", "penalty"), [("ridge", 1e5), ("mkl", 100.0)])
def test_noise_gives_no_correlation(name, penalty):
    """So high a penalty predicts little but the training mean, which left on would give a negative r."""
    assert mean_r_in_noise(name, (penalty,)) == pytest.approx(0, abs=0.13)


def test_choosing_the_penalty_finds_nothing_in_noise():
    """It leans a little negative: see docs/calibration.md."""
    assert mean_r_in_noise("ridge", None) < 0.05


@pytest.mark.parametrize("name", ["svm", "mkl", "glm", "backprop2"])
def test_unequal_classes_with_a_real_effect_score_well(name):
    data = study(effect=0.13, y=np.repeat([0, 1], [70, 30]), sizes=(10, 10, 3000))
    assert validate(data, name, cv="5").score > 0.9


def test_tuning_scores_each_value_on_inner_folds_and_takes_the_best():
    data = study(effect=0.25)
    fit, y = validate(data, "svm", [FOLD], tune=True).fits[0], data.targets.y
    grid, curve = [model.C for model in method_of("svm", data.targets, tune=True).pipeline.candidates], []
    for C in grid:
        guesses = np.empty(30)
        for inner in inner_folds(data.targets, FOLD.train, seed=0):
            X = scaled(data, inner.train)
            machine = SVC(kernel="linear", C=C, tol=1e-8).fit(X[inner.train], y[inner.train])
            guesses[inner.test] = machine.predict(X[inner.test])
        curve.append(balanced_accuracy_score(y[:30], guesses))
    assert np.ptp(curve) > 0
    assert_allclose(fit.tuning, curve)
    assert curve[grid.index(fit.model.parameter)] == max(curve)


def test_an_effect_of_the_confound_alone_is_removed():
    studies = [study(effect=0, seed=seed, y=np.arange(120) % 2, confounded=True) for seed in range(8)]
    assert np.mean([validate(with_targets(data, confounds={}), "glm").score for data in studies]) > 0.57
    assert np.mean([validate(data, "glm").score for data in studies]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("anova", [None, 0.2])
@pytest.mark.parametrize(("name", "n_classes"), [*EVERY_MODEL, ("backprop3", 3), ("glm", 3)])
def test_a_fitted_model_predicts_samples_that_it_never_had(name, n_classes, anova):
    data = study(n_classes, confounded=True)
    expected = validate(data, name, [FOLD], anova=anova).decisions
    pipeline = method_of(name, data.targets, anova=anova).pipeline
    features, targets = Features(data.X[:30], data.regions), data.targets.take(FOLD.train)
    cleaner, _ = Cleaner.fit(features, targets, FOLD.train)
    cleaned = cleaner.clean(data.X[30:], data.targets.covariates[30:], data.targets.groups[30:], np.empty(0))
    decided = Predictor.train(features, targets, pipeline, FOLD.train).decide(cleaned, data.regions)
    assert_allclose(decided.decisions, expected, atol=1e-4)
