"""Classification and regression: how each codes its target for a model, and scores the model's predictions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..base.arrays import Array, Floats, Ints, divide, mean_ranks, one_hot


@dataclass(frozen=True)
class Task(ABC):
    """A kind of prediction. `y` is always (samples,), and decision values are (samples, outputs)."""

    classes: tuple[str, ...] = ()

    name: ClassVar[str]  # as the setting `task` has it
    categorical: ClassVar[bool]
    score_range: ClassVar[tuple[float, float]]
    parameter_name: ClassVar[str]  # what the models' tuned parameter is called

    @staticmethod
    def of(classes: tuple[str, ...]) -> "Task":
        """Return the classification of these classes, or regression if there are none."""
        return Classification(classes) if classes else Regression()

    @property
    @abstractmethod
    def chance(self) -> float:
        """Return the score that is expected of predictions with no information."""

    @property
    def n_outputs(self) -> int:
        """Count a model's outputs: one for each class, but only one for two classes or for regression."""
        return len(self.classes) if len(self.classes) > 2 else 1

    @abstractmethod
    def code(self, y: Array) -> Floats:
        """Code the target as the columns of a linear model, (samples, columns)."""

    def design(self, y: Array) -> Floats:
        """Code the target with an intercept: a column for each class, or a constant and the number."""
        return self.code(y) if self.categorical else np.column_stack([np.ones(len(y)), y])

    @abstractmethod
    def contrasts(self, y: Array) -> Floats:
        """Return the values that a model's outputs are trained to reproduce, (samples, outputs)."""

    @abstractmethod
    def scaling(self, y: Array) -> tuple[float, float]:
        """Return the offset and gain that turn a model's outputs into decision values, from the training `y`."""

    @abstractmethod
    def guesses(self, decisions: Floats, offset: Floats) -> Array:
        """Turn decision values into the predictions that are scored, (samples,). `offset` is from `scaling`."""

    def score(self, y: Array, guesses: Array, weights: Floats | None = None) -> Floats:
        """Compute the headline score for each row of (resamples, samples) `weights`; by default one row of ones."""
        return self.scores(y, guesses[:, None], weights)[:, 0]

    @abstractmethod
    def scores(self, y: Array, guesses: Array, weights: Floats | None = None) -> Floats:
        """Compute it for the (samples, models) guesses of several models, as (resamples, models)."""

    @abstractmethod
    def tuning_score(self, y: Array, decisions: Floats) -> float:
        """Compute the score by which a parameter is chosen on inner folds."""

    @abstractmethod
    def all_scores(self, y: Array, decisions: Floats, guesses: Array) -> dict[str, float]:
        """Compute every score that is reported, under its name in summary.json."""

    @abstractmethod
    def shown(self, y: Array) -> Array:
        """Turn coded targets back into the values that the user wrote."""

    @abstractmethod
    def prediction_columns(self, decisions: Floats, guesses: Array) -> dict[str, Array]:
        """Return the columns of predictions.tsv that hold the predictions, by name."""


@dataclass(frozen=True)
class Classification(Task):
    """Prediction of a class. `y` holds positions in `classes`.

    Two classes have one output, which is positive for the first. More classes have one output each.
    """

    name = "classification"
    categorical = True
    score_range = (0.0, 1.0)
    parameter_name = "C"

    @property
    def chance(self) -> float:
        return 1 / len(self.classes)

    def code(self, y: Array) -> Floats:
        return one_hot(y, len(self.classes))

    def contrasts(self, y: Array) -> Floats:
        return np.where(y[:, None] == np.arange(self.n_outputs), 1.0, -1.0)

    def scaling(self, y: Array) -> tuple[float, float]:
        return 0.0, 1.0

    def guesses(self, decisions: Floats, offset: Floats) -> Array:
        return predicted_classes(decisions)

    def scores(self, y: Array, guesses: Array, weights: Floats | None = None) -> Floats:
        """Compute balanced accuracy: the mean recall of the classes that occur."""
        weights = np.ones((1, len(y))) if weights is None else weights
        in_class = one_hot(y)
        class_sizes = weights @ in_class
        right_by_class = (guesses == y[:, None])[:, :, None] * in_class[:, None]
        n_right = (weights @ right_by_class.reshape(len(y), -1)).reshape(len(weights), guesses.shape[1], -1)
        recalls = divide(n_right, class_sizes[:, None])
        return divide(recalls.sum(axis=2), (class_sizes > 0).sum(axis=1, keepdims=True))

    def tuning_score(self, y: Array, decisions: Floats) -> float:
        return float(self.score(y, predicted_classes(decisions))[0])

    def all_scores(self, y: Array, decisions: Floats, guesses: Array) -> dict[str, float]:
        scores = {}
        if len(self.classes) == 2:
            for code, name in enumerate(("sensitivity", "specificity")):
                if code in y:
                    scores[name] = float((guesses[y == code] == code).mean())
        # An ROC curve needs samples both in the class and outside it.
        codes_with_roc = [code for code in range(self.n_outputs) if 0 < (y == code).sum() < len(y)]
        if codes_with_roc:
            areas = [area_under_roc(y == code, decisions[:, code]) for code in codes_with_roc]
            scores["auc"] = float(np.mean(areas))
        scores["accuracy"] = float((y == guesses).mean())
        scores["n_correct"] = int((y == guesses).sum())
        scores["balanced_accuracy"] = float(self.score(y, guesses)[0])
        return scores

    def shown(self, y: Array) -> Array:
        return np.asarray(np.array(self.classes)[y])

    def prediction_columns(self, decisions: Floats, guesses: Array) -> dict[str, Array]:
        names = ["decision"] if self.n_outputs == 1 else [f"decision_{name}" for name in self.classes]
        return {"predicted": self.shown(guesses), **dict(zip(names, decisions.T, strict=True))}


@dataclass(frozen=True)
class Regression(Task):
    """Prediction of a number. Models are fitted to the standardised target; decision values are in its own units."""

    name = "regression"
    categorical = False
    score_range = (-1.0, 1.0)
    parameter_name = "penalty"

    @property
    def chance(self) -> float:
        return 0.0

    def code(self, y: Array) -> Floats:
        return y[:, None].astype(float)

    def contrasts(self, y: Array) -> Floats:
        mean, sd = self.scaling(y)
        return (self.code(y) - mean) / sd

    def scaling(self, y: Array) -> tuple[float, float]:
        return float(y.mean()), float(y.std()) or 1.0

    def guesses(self, decisions: Floats, offset: Floats) -> Array:
        """Subtract the fold's training mean from the predictions. If it is left in, noise gets a negative r."""
        return np.asarray(decisions[:, 0] - offset[0])

    def scores(self, y: Array, guesses: Array, weights: Floats | None = None) -> Floats:
        """Compute Pearson's r, from weighted moments of the centred target (a) and predictions (b)."""
        weights = np.ones((1, len(y))) if weights is None else weights
        a, b = (y - y.mean())[:, None], guesses - guesses.mean(axis=0)
        moments = weights @ np.hstack([a, a * a, b, b * b, a * b]) / weights.sum(axis=1, keepdims=True)
        mean_a, mean_aa, (mean_b, mean_bb, mean_ab) = moments[:, :1], moments[:, 1:2], np.hsplit(moments[:, 2:], 3)
        variance_product = (mean_aa - mean_a**2) * (mean_bb - mean_b**2)
        return divide(mean_ab - mean_a * mean_b, np.sqrt(np.abs(variance_product)))

    def tuning_score(self, y: Array, decisions: Floats) -> float:
        """Compute R²."""
        return float(1 - ((y - decisions[:, 0]) ** 2).mean() / y.var())

    def all_scores(self, y: Array, decisions: Floats, guesses: Array) -> dict[str, float]:
        return {
            "r": float(self.score(y, guesses)[0]),
            "r2": self.tuning_score(y, decisions),
            "mae": float(np.abs(y - decisions[:, 0]).mean()),
            "bias": float((decisions[:, 0] - y).mean()),
        }

    def shown(self, y: Array) -> Array:
        return y

    def prediction_columns(self, decisions: Floats, guesses: Array) -> dict[str, Array]:
        return {"predicted": decisions[:, 0], "centred": guesses}


def area_under_roc(is_positive: Array, values: Floats) -> float:
    """Compute the area as Mann and Whitney's U, divided by the number of pairs of a positive and a negative."""
    n_positive = is_positive.sum()
    n_negative = len(values) - n_positive
    mean_positive_rank = mean_ranks(values)[is_positive].mean()
    return float((mean_positive_rank - (n_positive + 1) / 2) / n_negative)


def predicted_classes(decisions: Floats) -> Ints:
    """Turn (…, outputs) decision values into class codes."""
    if decisions.shape[-1] == 1:
        return np.asarray(decisions[..., 0] <= 0, int)
    return np.asarray(decisions.argmax(axis=-1), int)
