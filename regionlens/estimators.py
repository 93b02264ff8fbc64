"""The models as scikit-learn estimators. They are fitted by the code that fits each fold of `run`."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from regionlens._tables import align_to_columns
from regionlens.core.base.arrays import Array, Floats, Ints, recode
from regionlens.core.base.errors import InputError
from regionlens.core.base.workers import one_blas_thread
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.targets import Targets
from regionlens.core.fitting.crossval import Pipeline, fit_fold
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.fold_data import FoldCache
from regionlens.core.fitting.folds import Fold
from regionlens.core.fitting.model import FittedModel, Model
from regionlens.core.fitting.predictor import Cleaner, Predictor
from regionlens.core.models.backprop import HIDDEN_UNITS, Backprop, NetworkFit
from regionlens.core.models.mkl import MKL, MKLFit


def _is_no_region(labels: Array) -> Array:
    """Mark the labels that are 0, which NumPy turns into '0' among names."""
    return np.asarray(labels == ("0" if labels.dtype.kind == "U" else 0))


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """The fitting and predicting that all the estimators share."""

    def _fit(self, X: Floats, targets: Targets, model: Model, labels: Ints) -> FittedModel:
        """Sort the columns by region, and fit the model. `labels` (features,) count regions from 1, with 0 for none."""
        regions, self._order = FeatureGroups.sort(labels, {label: str(label) for label in np.unique(labels).tolist()})
        self._regions, features, samples = regions, Features(X[:, self._order], regions), np.arange(len(X))
        with one_blas_thread():
            fit = fit_fold(FoldCache(features, anova=None), targets, Pipeline((model,)), Fold(samples, samples[:0]))
            self._predictor = Predictor.of(fit, features)
            self._cleaner, _ = Cleaner.fit(features, targets, samples)
        return fit.fitted

    def _decisions(self, X: Any) -> Floats:
        """Validate new samples, and compute their decision values as (samples, outputs)."""
        check_is_fitted(self)
        with _as_input_error():
            X = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        samples = np.arange(len(X))
        cleaned = self._cleaner.clean(X[:, self._order], np.ones((len(X), 1)), groups=samples, sites=samples[:0])
        return self._predictor.decide(cleaned, self._regions).decisions

    def _in_given_order(self, weights: Floats) -> Floats:
        """Put (outputs, features) weights back into the order of the caller's columns."""
        return weights[:, np.argsort(self._order)].astype(float)


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    def decision_function(self, X: Any) -> Floats:
        """Compute decision values for new samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        numpy.ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, positive for ``classes_[1]``.
        """
        decisions = self._decisions(X)
        return decisions[:, 0] if len(self.classes_) == 2 else decisions

    def predict(self, X: Any) -> Array:
        """Predict the classes of new samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        numpy.ndarray of shape (n_samples,)
        """
        decisions = self.decision_function(X)
        is_binary = decisions.ndim == 1
        codes = np.where(decisions > 0, 1, 0) if is_binary else decisions.argmax(axis=1)
        return np.asarray(self.classes_[codes])

    def _training_data(self, X: Any, y: Any, groups: Any) -> tuple[Floats, Targets]:
        """Validate the training data, set `classes_`, and code the targets."""
        with _as_input_error():
            X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
            check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("⟦y⟧ holds only one class, and needs two or more.")
        if groups is not None and np.shape(groups) != y.shape:
            raise InputError(f"⟦groups⟧ should have one value for each of the {len(y)} samples.")
        names = tuple(map(str, self.classes_))
        if len(names) == 2:  # scikit-learn's positive class is the second, and ours the first
            codes, names = 1 - codes, names[::-1]
        samples = np.arange(len(y))
        group_codes = samples if groups is None else recode(np.asarray(groups))
        return X, Targets(codes, names, group_codes, samples)


class _MKL(_Estimator):
    def __init__(self, regions: Any = None, C: float = 1.0, mu: float = 1.0) -> None:
        self.regions, self.C, self.mu = regions, C, mu

    def _fit_kernels(self, X: Floats, targets: Targets) -> tuple[Floats, Floats]:
        """Fit MKL, and return its weights (outputs, features) and its kernel weights (outputs, regions)."""
        if not (isinstance(self.C, Real) and 0 < float(self.C) < np.inf):
            raise InputError(f"⟦C⟧ should be a number above 0, but it is {self.C!r}.")
        if not (isinstance(self.mu, Real) and 0 < float(self.mu) <= 1):
            raise InputError(f"⟦mu⟧ should be above 0 and at most 1, but it is {self.mu!r}.")
        self.regions_, region_of_column = self._encode_regions(X.shape[1])
        labels = np.where(_is_no_region(self.regions_), 0, np.arange(1, len(self.regions_) + 1))
        strength = self.C if targets.task.categorical else 1 / self.C
        fitted = self._fit(X, targets, MKL(float(strength), float(self.mu)), labels[region_of_column])

        assert isinstance(fitted, MKLFit)
        kernel_weights = fitted.kernel_weights[:, np.searchsorted(self._regions.labels, labels)]
        return self._in_given_order(self._predictor.rule.weights) * self._predictor.gain, kernel_weights

    def _encode_regions(self, n_features: int) -> tuple[Array, Ints]:
        """Validate `regions`, and return its sorted labels and each column's position among them."""
        columns = pd.Index(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        labels = (
            np.ones(n_features, int) if self.regions is None else align_to_columns(self.regions, columns, "regions")
        )
        regions = np.asarray(labels)
        if regions.dtype.kind == "O":  # names, among which 0 or nothing stands for no region
            regions = np.asarray(pd.Series(regions.ravel()).fillna(0).infer_objects().tolist()).reshape(regions.shape)
        if regions.shape != (n_features,):
            raise InputError(
                f"⟦regions⟧ should have a label for each of X's {n_features:,} columns, but its shape is "
                f"{regions.shape}. A step that drops columns cannot come before this one."
            )
        if regions.dtype.kind == "f" and (regions % 1 != 0).any():
            raise InputError("⟦regions⟧ should hold whole numbers or names. Resample an atlas by nearest neighbour.")
        if _is_no_region(regions).all():
            raise InputError("⟦regions⟧ is 0 throughout, which stands for no region. Count the regions from 1.")
        return np.unique(regions, return_inverse=True)


class MKLClassifier(_Classifier, _MKL):
    """Multiple kernel learning with one linear kernel for each region, solved to a certified duality gap of 1e-6.

    Features are centred on the training samples, and each sample's values in each region are scaled to unit length.
    More than two classes are fitted one against the rest. With unequal classes, thresholds are set on inner folds.

    Parameters
    ----------
    regions : array-like of shape (n_features,), optional
        Each column's region, in any order, as a name or a whole number. **Columns labelled 0 are not used**, as an
        atlas's background. By default all columns are one region.
    C : float
        The cost of the hinge loss.
    mu : float
        The share of the sparse penalty: 1 is the method ``mkl``, and less the elastic net.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    regions_ : ndarray of shape (n_regions,)
        The sorted labels, with 0 if it occurs.
    kernel_weights_ : ndarray of shape (n_regions,), or (n_classes, n_regions) for more than two classes
        In the order of `regions_`. They sum to 1.
    coef_ : ndarray of shape (1, n_features), or (n_classes, n_features) for more than two classes
        Weights on the scaled values, in the order of X's columns.

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> X, y = np.random.default_rng(0).normal(size=(40, 60)), np.tile([0, 1], 20)  # simulated
    >>> X[y == 1, 20:40] += 1.5
    >>> model = rl.MKLClassifier(regions=np.repeat([1, 2, 3], 20)).fit(X[:30], y[:30])
    >>> int(model.regions_[model.kernel_weights_.argmax()]), model.score(X[30:], y[30:])
    (2, 1.0)
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            Subjects or runs, which the inner folds for unequal classes keep whole.

        Returns
        -------
        self
        """
        self.coef_, weights = self._fit_kernels(*self._training_data(X, y, groups))
        self.kernel_weights_ = weights[0] if len(self.classes_) == 2 else weights
        return self


class MKLRegressor(RegressorMixin, _MKL):  # type: ignore[misc]
    """Multiple kernel learning with a squared loss. Features are prepared as for `MKLClassifier`.

    Parameters
    ----------
    regions : array-like of shape (n_features,), optional
        As for `MKLClassifier`: columns labelled 0 are not used.
    C : float
        The cost of the squared loss on the standardised target. It is 1 / the penalty, which `run` chooses on inner
        folds; here, use `GridSearchCV`.
    mu : float
        The share of the sparse penalty: 1 is the method ``mkl``, and less the elastic net.

    Attributes
    ----------
    regions_ : ndarray of shape (n_regions,)
        The sorted labels, with 0 if it occurs.
    kernel_weights_ : ndarray of shape (n_regions,)
        In the order of `regions_`. They sum to 1.
    coef_ : ndarray of shape (n_features,)
        Weights on the scaled values, in the target's units and the order of X's columns.

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> X = np.random.default_rng(0).normal(size=(80, 30))  # simulated
    >>> model = rl.MKLRegressor(regions=np.repeat(["a", "b", "c"], 10)).fit(X, X[:, :10].sum(axis=1))
    >>> str(model.regions_[model.kernel_weights_.argmax()])
    'a'
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)

        Returns
        -------
        self
        """
        with _as_input_error():
            X, y = validate_data(self, X, y, dtype=[np.float64, np.float32], y_numeric=True, ensure_min_samples=2)
            y = y.astype(float)
        if np.ptp(y) == 0:
            raise InputError("⟦y⟧ is the same for every sample, so there is nothing to predict.")
        samples = np.arange(len(y))
        coef, weights = self._fit_kernels(X, Targets(y, (), samples, samples))
        self.coef_, self.kernel_weights_ = coef[0], weights[0]
        return self

    def predict(self, X: Any) -> Floats:
        """Predict the target for new samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        numpy.ndarray of shape (n_samples,)
        """
        return self._decisions(X)[:, 0]


class BackpropClassifier(_Classifier):
    """A backpropagation network, trained by conjugate gradient on the cross-entropy.

    Features are centred on the training samples, and divided by one number that makes their mean variance 1.

    Parameters
    ----------
    hidden_units : int
        The number of tanh units: 15 is the method ``backprop3``, and 0 is ``backprop2``.
    output_layer : {"sigmoid", "softmax"}
    random_state : int, RandomState or None
        For the initial weights of a hidden layer.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features), or (n_classes, n_features) for more than two classes
        The sum of the weights' products along every path from a feature to the decision value, per unit of X.
    loss_curve_ : ndarray of shape (n_steps + 1,)
        The cross-entropy per training sample.

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> X, y = np.random.default_rng(0).normal(size=(40, 60)), np.tile([0, 1], 20)  # simulated
    >>> X[y == 1, :20] += 1.5
    >>> rl.BackpropClassifier().fit(X[:30], y[:30]).score(X[30:], y[30:])
    1.0
    """

    def __init__(self, hidden_units: int = HIDDEN_UNITS, output_layer: Any = "sigmoid", random_state: Any = 0) -> None:
        self.hidden_units, self.output_layer, self.random_state = hidden_units, output_layer, random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            Subjects or runs, which the inner folds for unequal classes keep whole.

        Returns
        -------
        self
        """
        model = self._model()
        X, targets = self._training_data(X, y, groups)
        fitted = self._fit(X, targets, model, np.zeros(X.shape[1], int))
        assert isinstance(fitted, NetworkFit)
        paths = fitted.head.summed_paths(self._predictor.rule.weights.T).T
        self.coef_ = self._in_given_order(paths[:1] - paths[1:] if len(paths) == 2 else paths)
        self.loss_curve_ = fitted.losses
        return self

    def _model(self) -> Backprop:
        if not (isinstance(self.hidden_units, Integral) and self.hidden_units >= 0):
            raise InputError(f"⟦hidden_units⟧ should be a whole number from 0, but it is {self.hidden_units!r}.")
        if self.output_layer not in ("sigmoid", "softmax"):
            raise InputError(f"⟦output_layer⟧ should be 'sigmoid' or 'softmax', but it is {self.output_layer!r}.")
        is_seed = isinstance(self.random_state, Integral)
        seed = self.random_state if is_seed else check_random_state(self.random_state).randint(2**31)
        return Backprop(int(self.hidden_units), self.output_layer, int(seed))


@contextmanager
def _as_input_error() -> Iterator[None]:
    """Turn the ValueErrors of scikit-learn's checks into `InputError`. Their messages name `X` and `y` already."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
