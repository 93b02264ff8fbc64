"""svm, ridge and glm against scikit-learn and NumPy on explicit voxels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from regionlens.core.base.errors import ConvergenceError
from regionlens.core.fitting.folds import Fold
from regionlens.core.models import soft_margin, svm
from regionlens.core.readouts.weights import Weights
from tests.core.synthetic import model_output, scaled, study, validate


@pytest.mark.parametrize("confounded", [False, True])
@pytest.mark.parametrize(("n_classes", "C"), [(2, 1.0), (2, 0.005), (3, 1.0)])
def test_svm_is_scikit_learns(n_classes, C, confounded):
    data = study(n_classes, confounded=confounded)
    validation, y = validate(data, "svm", grid=(C,)), data.targets.y
    for fit, weights in zip(validation.fits, Weights().maps(validation), strict=True):
        train = fit.fold.train
        X = scaled(data, train)
        reference = OneVsRestClassifier(SVC(kernel="linear", C=C, tol=1e-8))
        reference.fit(X[train], y[train] == 0 if n_classes == 2 else y[train])
        assert_allclose(model_output(fit).squeeze(), reference.decision_function(X), atol=1e-4)
        assert_allclose(weights, np.vstack([machine.coef_ for machine in reference.estimators_]), atol=1e-5)


@pytest.mark.filterwarnings("error")
def test_where_libsvm_runs_out_of_steps_the_svm_is_found_another_way(monkeypatch):
    data, fold = study(effect=0.1, sizes=(600,) * 4, y=np.arange(560) % 2), Fold(np.arange(540), np.arange(540, 560))
    monkeypatch.setattr(svm, "_ENTRIES_PER_STEP", 10**4)
    monkeypatch.setattr(svm, "_LEAST_STEPS", 1)
    decisions = validate(data, "svm", [fold]).decisions[:, 0]
    X = scaled(data, fold.train)
    reference = SVC(kernel="linear", tol=1e-6).fit(X[fold.train], 1 - data.targets.y[fold.train])
    assert_allclose(decisions, reference.decision_function(X[fold.test]), atol=2e-3)


def test_svm_says_when_it_stops_short(monkeypatch):
    monkeypatch.setattr(svm, "_SAMPLES_PER_TARGET", 0)  # so that LIBSVM is asked
    monkeypatch.setattr(soft_margin, "_MAX_STEPS", 2)
    monkeypatch.setattr(svm, "MAX_ITER", 3)
    with pytest.raises(ConvergenceError, match="did not converge"):
        validate(study(), "svm")


@pytest.mark.parametrize("confounded", [False, True])
def test_ridge_is_scikit_learns_at_the_penalty_it_chose(confounded):
    data = study(0, confounded=confounded)
    validation, y = validate(data, "ridge"), data.targets.y
    for fit, weights in zip(validation.fits, Weights().maps(validation), strict=True):
        train = fit.fold.train
        X = scaled(data, train)
        reference = Ridge(alpha=fit.model.parameter).fit(X[train], y[train])
        assert_allclose(model_output(fit)[:, 0], reference.predict(X), rtol=1e-8)
        assert_allclose(weights[0] * y[train].std(), reference.coef_, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_glm_predicts_the_best_matching_beta_map(n_classes):
    data = study(n_classes, effect=0.3)
    validation, guesses = validate(data, "glm"), []
    for fit, fold_maps in zip(validation.fits, Weights().maps(validation), strict=True):
        X = scaled(data, fit.fold.train)
        betas = np.linalg.lstsq(data.targets.coded[fit.fold.train], X[fit.fold.train])[0]
        assert_allclose(fold_maps, betas, atol=1e-6)
        guesses.extend((X[fit.fold.test] @ betas.T).argmax(axis=1))
    assert list(validation.guesses) == guesses
