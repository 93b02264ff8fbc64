"""What held-out decision values teach about a model's output: the probability of a class, or the bias of a number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from ..base.arrays import Array, Floats, Ints, one_hot
from ..data.task import Task
from .crossval import FoldFit, HeldOutValues, Validation

_MAX_STEPS, _MAX_HALVINGS, _TOLERANCE = 100, 30, 1e-9


@dataclass(frozen=True)
class Sigmoid:
    """Platt's (1999) sigmoid of the decision value. With more classes it is a softmax, with one slope for all."""

    slope: float
    intercepts: Floats  # (classes,)

    @classmethod
    def fit(cls, y: Ints, decisions: Floats) -> Self:
        """Fit it to held-out (samples, outputs) decision values. If they run against the classes, it is flat."""
        scores = _class_scores(decisions)
        n_classes, spread = scores.shape[1], float(decisions.std()) or 1.0
        # Platt's targets fall short of 1, so that classes which never overlap still get a finite slope.
        doubts = (1 / (np.bincount(y, minlength=n_classes) + 2))[y, None]
        wanted = np.where(one_hot(y, n_classes), 1 - doubts, doubts / (n_classes - 1))
        parameters = _fit_softmax(scores / spread, wanted)
        if parameters[0] <= 0:
            return cls(0.0, np.log(wanted.mean(axis=0)))
        return cls(float(parameters[0]) / spread, parameters[1:])

    def columns(self, task: Task, decisions: Floats, y: Array) -> dict[str, Floats]:
        """Compute its columns of predictions.tsv."""
        probabilities = special.softmax(self.slope * _class_scores(decisions) + self.intercepts, axis=1)
        if task.n_outputs == 1:
            return {"probability": probabilities[:, 0]}
        return {f"probability_{name}": column for name, column in zip(task.classes, probabilities.T, strict=True)}


@dataclass(frozen=True)
class ErrorLine:
    """The line of a regression's error on the true value: it predicts low values too high, and high ones too low."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, y: Floats, decisions: Floats) -> Self:
        errors, deviations = decisions[:, 0] - y, y - y.mean()
        slope = float(deviations @ errors / (deviations @ deviations))
        return cls(slope, float(errors.mean() - slope * y.mean()))

    def columns(self, task: Task, decisions: Floats, y: Array) -> dict[str, Floats]:
        """Compute the gap: the error, less this line (de Lange and Cole 2020). It is NaN where `y` is."""
        return {"gap": decisions[:, 0] - y - (self.intercept + self.slope * y)}


Calibration = Sigmoid | ErrorLine


def held_out_values(fit: FoldFit, validation: Validation) -> HeldOutValues:
    """Find held-out values of a fit's own training samples.

    They come from its inner folds if it had any, and otherwise from the validation's other folds, which costs no fits.
    """
    if fit.inner_values is not None:
        return fit.inner_values
    is_training = np.isin(validation.tested, fit.fold.train)
    return HeldOutValues(validation.tested[is_training], validation.decisions[is_training])


def calibrate(fit: FoldFit, validation: Validation) -> Calibration | None:
    """Calibrate a fit on its `held_out_values`. None if those lack a class, or do not vary."""
    held_out = held_out_values(fit, validation)
    task, y = validation.targets.task, validation.targets.y[held_out.samples]
    if len(np.unique(y)) < max(2, len(task.classes)):
        return None
    return Sigmoid.fit(y, held_out.decisions) if task.categorical else ErrorLine.fit(y, held_out.decisions)


def held_out_calibration(validation: Validation) -> dict[str, Floats]:
    """Compute the probabilities or gaps of the held-out samples, by column. Empty if a fold cannot be calibrated."""
    targets, by_fold = validation.targets, []
    for fit in validation.fits:
        calibration, test = calibrate(fit, validation), fit.fold.test
        if calibration is None:
            return {}
        by_fold.append(calibration.columns(targets.task, fit.decisions[test], targets.y[test]))
    return {name: np.concatenate([columns[name] for columns in by_fold]) for name in by_fold[0]}


def _class_scores(decisions: Floats) -> Floats:
    """Give the second of two classes a score of 0, so that each class has a column."""
    return decisions if decisions.shape[1] > 1 else np.hstack([decisions, np.zeros_like(decisions)])


def _fit_softmax(scores: Floats, wanted: Floats) -> Floats:
    """Minimise the cross-entropy with `wanted` by Newton's method. Return the slope, and then the intercepts."""

    def loss(parameters: Floats) -> float:
        return -float(np.vdot(wanted, special.log_softmax(parameters[0] * scores + parameters[1:], axis=1)))

    parameters = np.zeros(1 + scores.shape[1])
    present_loss = loss(parameters)
    for _ in range(_MAX_STEPS):
        step = _newton_step(parameters, scores, wanted)
        for _ in range(_MAX_HALVINGS):
            new_loss = loss(parameters + step)
            if new_loss <= present_loss:
                break
            step /= 2
        parameters, gain, present_loss = parameters + step, present_loss - new_loss, new_loss
        if gain < _TOLERANCE * len(scores):
            break
    return parameters


def _newton_step(parameters: Floats, scores: Floats, wanted: Floats) -> Floats:
    probabilities = special.softmax(parameters[0] * scores + parameters[1:], axis=1)
    errors = probabilities - wanted
    gradient = np.r_[np.vdot(errors, scores), errors.sum(axis=0)]

    deviations = scores - np.vecdot(probabilities, scores)[:, None]
    hessian = np.empty((len(parameters), len(parameters)))
    hessian[0, 0] = np.vdot(probabilities, deviations**2)
    hessian[0, 1:] = hessian[1:, 0] = (probabilities * deviations).sum(axis=0)
    hessian[1:, 1:] = np.diag(probabilities.sum(axis=0)) - probabilities.T @ probabilities
    return np.asarray(np.linalg.lstsq(hessian, -gradient, rcond=1e-10)[0])  # only the intercepts' differences count
