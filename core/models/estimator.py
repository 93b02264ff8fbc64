"""Any scikit-learn estimator as a model. It is given the inputs that the SVM gets, and the user's own target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Floats
from ..base.errors import InputError
from ..data.task import Task
from ..fitting.model import FittedModel, Model, TrainingSet


@dataclass(frozen=True, kw_only=True)
class EstimatorFit(FittedModel):
    """An estimator's outputs in one fold. The estimator itself is not kept."""

    coefficients: Floats | None  # (outputs, features) its `coef_`, if it has one for each output and feature


@dataclass(frozen=True, eq=False)
class Estimator(Model):
    """A user's estimator, which is cloned for every fit."""

    title = "The estimator"
    description = "an estimator with scikit-learn's interface"
    scaling = "own"
    tasks = ("classification", "regression")
    can_be_saved = False

    estimator: Any

    @classmethod
    def of(cls, estimator: Any, task: Task, seed: int) -> "Estimator":
        """Check that it suits the task, and give the seed to each of its parts that has none."""
        from sklearn.base import clone, is_classifier, is_regressor  # slow to start

        if not (is_classifier(estimator) if task.categorical else is_regressor(estimator)):
            needed = "classifier" if task.categorical else "regressor"
            raise InputError(f"{type(estimator).__name__} is no {needed}, as {task.name} needs. Check ⟦task⟧.")
        parameters = estimator.get_params()
        unseeded = [name for name in parameters if name.split("__")[-1] == "random_state" and parameters[name] is None]
        return cls(clone(estimator).set_params(**dict.fromkeys(unseeded, seed)))

    def details(self) -> list[str]:
        return [" ".join(repr(self.estimator).split())]

    def fit(self, training: TrainingSet) -> EstimatorFit:
        from sklearn.base import clone

        data, task = training.data, training.task
        inputs = data.inputs()
        try:
            fitted = clone(self.estimator).fit(inputs[data.train], task.shown(training.y))
        except (ValueError, TypeError) as error:
            raise InputError(f"{type(self.estimator).__name__} could not be fitted: {error}") from error

        coefficients = _coefficients(fitted, task, inputs.shape[1])
        if task.categorical:
            decisions = _in_our_order(_class_scores(fitted, inputs), fitted, task)
        else:
            mean, sd = task.scaling(training.y)
            decisions = (np.reshape(fitted.predict(inputs), (-1, 1)) - mean) / sd
        if not np.isfinite(decisions).all():
            raise InputError(f"{type(self.estimator).__name__} gave outputs that are no numbers. Check its parameters.")
        return EstimatorFit(decisions=decisions, loadings=np.empty((0, 0)), coefficients=coefficients)


def _class_scores(fitted: Any, inputs: Floats) -> Floats:
    """Score the samples as (samples, `classes_`), or for two classes as one column that is positive for the second."""
    n_classes = len(fitted.classes_)
    shapes = [value for name, value in fitted.get_params().items() if name.endswith("decision_function_shape")]
    is_pairwise = n_classes > 2 and "ovo" in shapes
    if hasattr(fitted, "decision_function") and not is_pairwise:
        return np.reshape(fitted.decision_function(inputs), (len(inputs), -1))
    if hasattr(fitted, "predict_proba"):
        shares = fitted.predict_proba(inputs)
    else:
        shares = np.equal.outer(fitted.predict(inputs), fitted.classes_).astype(float)
    return np.asarray(shares[:, 1:] - shares[:, :1] if n_classes == 2 else shares - 1 / n_classes)


def _coefficients(fitted: Any, task: Task, n_features: int) -> Floats | None:
    """Read `coef_` as (outputs, features). None if there is none, or one for each pair of classes."""
    is_pairwise = task.n_outputs > 1 and hasattr(fitted, "decision_function_shape")
    if not hasattr(fitted, "coef_") or is_pairwise or np.size(fitted.coef_) != task.n_outputs * n_features:
        return None
    by_output = np.reshape(fitted.coef_, (task.n_outputs, n_features)).astype(np.float32)
    return _in_our_order(by_output.T, fitted, task).T if task.categorical else by_output


def _in_our_order(columns: Floats, fitted: Any, task: Task) -> Floats:
    """Put columns that follow `classes_` in the order of the task's classes. One column gets the first class's sign."""
    their_classes = list(fitted.classes_)
    if task.n_outputs == 1:
        return columns if their_classes[1] == task.classes[0] else -columns
    return columns[:, [their_classes.index(name) for name in task.classes]]
