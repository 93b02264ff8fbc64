"""The estimators: scikit-learn's own checks, the folds of `run`, and real scans."""

import pickle

import numpy as np
import pandas as pd
import pytest
from nilearn.image import math_img, resample_to_img
from nilearn.maskers import NiftiMasker
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import regionlens as rl
from regionlens.core.data.formats.images import as_nifti
from regionlens.core.data.spaces.atlas import named_atlas
from regionlens.core.fitting.folds import Fold
from tests.core.models.test_mkl import conic, contrasts
from tests.core.synthetic import normalised, study, validate

FOLD = Fold(np.arange(30), np.arange(30, 36))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        rl.MKLClassifier(),
        rl.MKLClassifier(mu=0.1),
        rl.MKLRegressor(),
        rl.BackpropClassifier(),
        rl.BackpropClassifier(0),
    ],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("n_classes", [2, 3, 0])
def test_weights_are_a_conic_solvers_with_the_columns_in_any_order(n_classes):
    data, order = study(n_classes, effect=0.5), np.random.default_rng(0).permutation(75)
    kind = rl.MKLClassifier if n_classes else rl.MKLRegressor
    model = kind(regions=10 * data.regions.column_labels[order], C=0.5).fit(data.X[:30, order], data.targets.y[:30])
    solved = [conic(data, target, 0.5 if n_classes else 2.0, 1) for target in contrasts(data)]
    w, shares = (np.squeeze([own[part] for own in solved]) for part in (1, 2))
    factor = {2: -1, 3: 1, 0: data.targets.y[:30].std()}[n_classes]  # of two classes, the second is positive here
    assert model.regions_.tolist() == [0, 10, 20, 30, 40]
    assert_allclose(model.kernel_weights_, shares, atol=1e-3)
    assert_allclose(np.squeeze(model.coef_) / factor, w[..., order], atol=1e-3)
    decide = model.decision_function if n_classes else model.predict
    bias = decide(data.X[:, order]) - np.squeeze(normalised(data, FOLD.train)[:, order] @ model.coef_.T)
    assert np.ptp(bias, axis=0).max() < 1e-4


@pytest.mark.parametrize("y", [np.arange(36) % 2, np.arange(36) % 3, np.tile([0, 0, 1], 12)], ids=["2", "3", "unequal"])
@pytest.mark.parametrize("name", ["mkl", "mkl_enet", "backprop2", "backprop3"])
def test_a_classifier_is_one_fold_of_run(name, y):
    data = study(y=y, groups=np.arange(36) // 6)
    labels = data.regions.column_labels
    model = {
        "mkl": rl.MKLClassifier(labels),
        "mkl_enet": rl.MKLClassifier(labels, mu=0.1),
        "backprop2": rl.BackpropClassifier(hidden_units=0),
        "backprop3": rl.BackpropClassifier(),
    }[name].fit(data.X[:30], y[:30], groups=data.targets.groups[:30])
    expected = validate(data, name, [FOLD]).decisions
    decisions = pickle.loads(pickle.dumps(model)).decision_function(data.X[30:])
    assert_allclose(decisions, -expected[:, 0] if y.max() == 1 else expected, atol=1e-3)


def test_a_network_without_hidden_units_is_linear_in_its_coefficients():
    data = study()
    model = rl.BackpropClassifier(hidden_units=0).fit(data.X, data.targets.y)
    assert np.ptp(model.decision_function(data.X) - data.X.astype(float) @ model.coef_[0]) < 1e-6


def test_regions_may_be_named_or_negative():
    data = study(effect=2)
    for names in (["e", "d", "c", "b", "a"], [7, 0, -3, 2, 9]):
        model = rl.MKLClassifier(np.repeat(names, data.regions.sizes)).fit(data.X, data.targets.y)
        assert model.regions_[model.kernel_weights_.argmax()] == names[2]


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (rl.MKLClassifier(regions=[1, 2]), "`regions`.*75 columns"),
        (rl.MKLClassifier(regions=np.zeros(75)), "`regions` is 0"),
        (rl.MKLClassifier(regions=np.linspace(1, 2, 75)), "`regions`.*nearest"),
        (rl.MKLRegressor(C=0), "`C`"),
        (rl.MKLRegressor(mu=2), "`mu`"),
        (rl.BackpropClassifier(output_layer="relu"), "`output_layer`"),
        (rl.BackpropClassifier(hidden_units=-1), "`hidden_units`"),
    ],
)
def test_bad_parameters_are_named(model, named):
    data = study()
    with pytest.raises(rl.InputError, match=named):
        model.fit(data.X, data.targets.y)


@pytest.fixture(scope="module")
def pain(real_data):
    """The scans' paths, their table, a fitted masker, and each of its columns' AAL label."""
    folder = real_data / "pain"
    table = pd.read_table(folder / "samples.tsv")
    paths, aal = [str(folder / name) for name in table["file"]], named_atlas("aal")
    masker = NiftiMasker(math_img("np.nan_to_num(scans).all(axis=3)", scans=paths), standardize=None).fit()
    atlas = resample_to_img(as_nifti(aal.labels.astype(np.int32), aal.grid), masker.mask_img_, "nearest")
    return paths, table, masker, masker.transform(atlas).ravel().astype(int)


def test_pain_is_97_of_118_with_the_columns_shuffled(pain):
    paths, table, masker, labels = pain
    order = np.random.default_rng(0).permutation(len(labels))
    X, model = masker.transform(paths)[:, order], rl.MKLClassifier(regions=labels[order])
    guesses = cross_val_predict(model, X, table["condition"], groups=table["subject"], cv=LeaveOneGroupOut())
    assert (guesses == table["condition"]).sum() == 97


def test_a_grid_search_after_a_masker(pain):
    paths, table, masker, labels = pain
    grid = {"mklclassifier__C": [0.1, 1]}
    search = GridSearchCV(make_pipeline(masker, rl.MKLClassifier(labels)), grid, cv=GroupKFold(2), error_score="raise")
    search.fit(paths, table["condition"], groups=table["subject"])
    assert search.best_score_ > 0.65
    assert search.best_estimator_[-1].coef_.shape == (1, len(labels))
