"""What kind of target is predicted. A task codes it for models, scores their predictions, and knows chance."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..base.arrays import Array, Floats, Ints, divide, mean_ranks, one_hot


@dataclass(frozen=True)
class Task(ABC):
    """`y` is always (samples,), and decision values are (samples, outputs)."""

    classes: tuple[str, ...] = ()

    name: ClassVar[str]  # as the setting `task` has it
    categorical: ClassVar[bool]
    score_range: ClassVar[tuple[float, float]]
    parameter_name: ClassVar[str]  # what the models' tuned parameter is called

    @staticmethod
    def of(classes: tuple[str, ...]) -> "Task":
        return Classification(classes) if classes else Regression()

    @property
    @abstractmethod
    def chance(self) -> float:
        """The score of predictions that know nothing."""

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else 1

    @abstractmethod
    def code(self, y: Array) -> Floats:
        """(samples, k) the target as the columns of a linear model."""

    @abstractmethod
    def contrasts(self, y: Array) -> Floats:
        """(samples, outputs) what each of a model's outputs is to reproduce."""

    @abstractmethod
    def scaling(self, y: Array) -> tuple[float, float]:
        """The offset and gain that turn a model's outputs into decision values, from the training samples' `y`."""

    @abstractmethod
    def guesses(self, decisions: Floats, offset: Floats) -> Array:
        """(samples,) what is scored."""

    @abstractmethod
    def score(self, y: Array, guesses: Array, weights: Floats | None = None) -> Floats:
        """The headline score for each row of (resamples, samples) `weights`; by default one row of ones."""

    @abstractmethod
    def tuning_score(self, y: Array, decisions: Floats) -> float:
        """What a parameter is chosen by on inner folds."""

    @abstractmethod
    def all_scores(self, y: Array, decisions: Floats, guesses: Array) -> dict[str, float]:
        """By their names in summary.json."""

    @abstractmethod
    def shown(self, y: Array) -> Array:
        """Targets as the user wrote them."""

    @abstractmethod
    def prediction_columns(self, decisions: Floats, guesses: Array) -> dict[str, Array]:
        """For predictions.tsv."""


@dataclass(frozen=True)
class Classification(Task):
    """`y` holds positions in `classes`. Two classes have one output, positive for the first; more have one each."""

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

    def score(self, y: Array, guesses: Array, weights: Floats | None = None) -> Floats:
        """Balanced accuracy: the mean recall of the classes that occur."""
        weights = np.ones((1, len(y))) if weights is None else weights
        members = one_hot(y)
        totals = weights @ members
        recalls = divide(weights @ (members * (guesses == y)[:, None]), totals)
        return divide(recalls.sum(axis=1), (totals > 0).sum(axis=1))

    def tuning_score(self, y: Array, decisions: Floats) -> float:
        return float(self.score(y, predicted_classes(decisions))[0])

    def all_scores(self, y: Array, decisions: Floats, guesses: Array) -> dict[str, float]:
        present = [code for code in range(self.n_outputs) if 0 < (y == code).sum() < len(y)]
        areas = [_area_under_roc(y == code, decisions[:, code]) for code in present]
        recalls = {"sensitivity": 0, "specificity": 1} if len(self.classes) == 2 else {}
        return {
            **{name: float((guesses[y == code] == code).mean()) for name, code in recalls.items() if code in y},
            **({"auc": float(np.mean(areas))} if areas else {}),
            "accuracy": float((y == guesses).mean()),
            "n_correct": int((y == guesses).sum()),
            "balanced_accuracy": float(self.score(y, guesses)[0]),
        }

    def shown(self, y: Array) -> Array:
        return np.asarray(np.array(self.classes)[y])

    def prediction_columns(self, decisions: Floats, guesses: Array) -> dict[str, Array]:
        names = ["decision"] if self.n_outputs == 1 else [f"decision_{name}" for name in self.classes]
        return {"predicted": self.shown(guesses), **dict(zip(names, decisions.T, strict=True))}


@dataclass(frozen=True)
class Regression(Task):
    """Models are fitted to the standardised target. Decision values are predictions in its own units."""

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
        """Predictions less their fold's training mean. Left on, it gives noise a negative r."""
        return np.asarray(decisions[:, 0] - offset[0])

    def score(self, y: Array, guesses: Array, weights: Floats | None = None) -> Floats:
        """Pearson's r."""
        weights = np.ones((1, len(y))) if weights is None else weights
        a, b = y - y.mean(), guesses - guesses.mean()
        moments = weights @ np.column_stack([a, b, a * a, b * b, a * b])
        mean_a, mean_b, aa, bb, ab = moments.T / weights.sum(axis=1)
        variances = (aa - mean_a**2) * (bb - mean_b**2)
        return divide(ab - mean_a * mean_b, np.sqrt(np.abs(variances)))

    def tuning_score(self, y: Array, decisions: Floats) -> float:
        """R²."""
        return float(1 - ((y - decisions[:, 0]) ** 2).mean() / y.var())

    def all_scores(self, y: Array, decisions: Floats, guesses: Array) -> dict[str, float]:
        return {
            "r": float(self.score(y, guesses)[0]),
            "r2": self.tuning_score(y, decisions),
            "mae": float(np.abs(y - decisions[:, 0]).mean()),
        }

    def shown(self, y: Array) -> Array:
        return y

    def prediction_columns(self, decisions: Floats, guesses: Array) -> dict[str, Array]:
        return {"predicted": decisions[:, 0], "centred": guesses}


def _area_under_roc(is_positive: Array, values: Floats) -> float:
    """Mann and Whitney's U, as a share of all pairs."""
    positives = is_positive.sum()
    return float((mean_ranks(values)[is_positive].mean() - (positives + 1) / 2) / (len(values) - positives))


def predicted_classes(decisions: Floats) -> Ints:
    """Class codes from (…, outputs) decision values."""
    if decisions.shape[-1] == 1:
        return np.asarray(decisions[..., 0] <= 0, int)
    return np.asarray(decisions.argmax(axis=-1), int)
