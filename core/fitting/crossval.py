"""Cross-validation: one pipeline fitted in every fold, with its parameter and thresholds set on inner folds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..base.arrays import Array, Floats, Ints, mean_by
from ..base.workers import SERIAL, Workers
from ..data.targets import Targets
from .combat import fold_features
from .features import Features
from .fold_data import FoldCache, FoldData
from .folds import Fold, inner_folds
from .model import FittedModel, Model, TrainingSet
from .residuals import Residuals

_MAX_SIZE_RATIO = 1.1  # thresholds are corrected when one training class is this much larger than another


@dataclass(frozen=True)
class Pipeline:
    """All that is fixed before any data are seen: feature selection, then one of the candidate models."""

    candidates: tuple[Model, ...]
    anova: float | None = None
    seed: int = 0  # of the inner folds

    @property
    def default(self) -> Model:
        """The candidate whose parameter is nearest to 1, which is used where nothing can be tuned."""
        return min(self.candidates, key=_distance_from_one)

    def is_brief_on(self, features: Features) -> bool:
        """Tell whether its fits to these features are so brief that threads would only wait for each other."""
        is_plain = len(self.candidates) == 1 and self.anova is None
        return is_plain and self.default.refits_at_once and features.is_well_conditioned


class HeldOutValues(NamedTuple):
    """Decision values of samples, each from a model that was not trained on it."""

    samples: Ints
    decisions: Floats  # (samples, outputs)


@dataclass(frozen=True)
class FoldFit:
    """A pipeline as it was fitted in one fold."""

    fold: Fold
    model: Model  # the candidate that was chosen
    fitted: FittedModel
    residuals: Residuals
    selected: Ints | None  # the features that ANOVA kept
    offset: Floats  # (outputs,) minus the thresholds, or the target's training mean
    gain: float  # the target's training SD
    tuning: Floats | None = None  # (candidates,) their scores on inner folds
    moved_thresholds: bool = False
    lacked_inner_folds: bool = False
    confound_slopes: Floats | None = None  # (rank, outputs) what inner folds showed to be left of the confounds
    inner_values: HeldOutValues | None = None  # of the chosen candidate

    @cached_property
    def decisions(self) -> Floats:
        """The (samples, outputs) decision values; for regression, predictions in the target's units."""
        return self.to_decisions(self.fitted.decisions, self.residuals.extended)

    @property
    def columns(self) -> Ints | slice:
        """An index of the data set's features that the model was given."""
        return slice(None) if self.selected is None else self.selected

    def inputs(self, features: Features) -> Features:
        """Select the data set's features that the model was given, and apply their gains."""
        if self.selected is not None:
            features = features.subset(self.selected)
        if self.fitted.gains is None:
            return features
        return Features(features.X * self.fitted.gains, features.regions)

    def to_decisions(self, outputs: Floats, confounds: Floats) -> Floats:
        """Turn the model's (samples, outputs) into decision values. `confounds` are rows of `Residuals.extended`."""
        decisions = outputs * self.gain + self.offset
        return decisions if self.confound_slopes is None else decisions - confounds @ self.confound_slopes


class Tested(Protocol):
    """Predictions that can be scored: those of a `Validation`, or those of a saved model for new samples."""

    @property
    def targets(self) -> Targets: ...
    @property
    def tested(self) -> Ints: ...
    @property
    def decisions(self) -> Floats: ...
    @property
    def guesses(self) -> Array: ...

    @property
    def score(self) -> float: ...


@dataclass(frozen=True)
class Scored:
    """Predictions that come without their models. It is a `Tested`."""

    targets: Targets
    tested: Ints
    decisions: Floats
    guesses: Array

    @property
    def score(self) -> float:
        return float(self.targets.task.score(self.targets.y[self.tested], self.guesses)[0])


@dataclass(frozen=True)
class Validation:
    """One pipeline's fits in every fold. Held-out values are in the order of `tested`."""

    features: Features
    targets: Targets
    pipeline: Pipeline
    fits: list[FoldFit]

    @cached_property
    def tested(self) -> Ints:
        """The held-out samples, fold after fold."""
        return np.concatenate([fit.fold.test for fit in self.fits])

    @cached_property
    def decisions(self) -> Floats:
        return np.concatenate([fit.decisions[fit.fold.test] for fit in self.fits])

    @cached_property
    def guesses(self) -> Array:
        """The held-out predictions, in the form that the task scores."""
        task = self.targets.task
        return np.concatenate([task.guesses(fit.decisions[fit.fold.test], fit.offset) for fit in self.fits])

    @cached_property
    def score(self) -> float:
        """The balanced accuracy or r of the pooled held-out predictions."""
        return float(self.targets.task.score(self.targets.y[self.tested], self.guesses)[0])

    def by_features(self) -> Iterator["Validation"]:
        """Split it into parts whose fits saw the same features: the whole, or if it is harmonised each fold."""
        if self.targets.sites is None:
            yield self
            return
        for fit in self.fits:
            yield replace(self, features=fold_features(self.features, self.targets, fit.fold.train), fits=[fit])

    @property
    def fold_bytes(self) -> float:
        """Estimate the memory that one fold takes while it is fitted."""
        size, by_region = self.features.size, self.pipeline.default.needs_regions
        return size.fold_bytes(by_region) + (size.harmonised_fold_bytes(by_region) if self.targets.sites else 0)


def cross_validate(
    features: Features,
    targets: Targets,
    pipeline: Pipeline,
    folds: list[Fold],
    workers: Workers = SERIAL,
    progress: Callable[[float], None] | None = None,
) -> Validation:
    """Fit the pipeline in every fold. `progress` is called with the share of folds that are done."""
    if pipeline.anova is None and targets.sites is None:
        features.prepare(by_region=pipeline.default.needs_regions)
    fits: list[FoldFit] = []
    validation = Validation(features, targets, pipeline, fits)
    workers = workers.within_memory(validation.fold_bytes)
    if targets.sites is None and pipeline.is_brief_on(features):
        workers = replace(workers, jobs=1)
    for fit in workers.map_shared(_fold_task, _FoldInputs(features.serial(), targets, pipeline), folds, brief=True):
        fits.append(fit)
        if progress:
            progress(len(fits) / len(folds))
    return validation


def fit_fold(cache: FoldCache, targets: Targets, pipeline: Pipeline, fold: Fold) -> FoldFit:
    """Fit the pipeline on one fold's training samples, with inner folds if it needs and can have them."""
    needs_inner = _needs_inner_folds(targets, pipeline, fold)
    inner = inner_folds(targets, fold.train, pipeline.seed) if needs_inner else []
    if inner:
        return _fit_with_inner_folds(cache, targets, pipeline, fold, inner)
    (fit,) = _fit_candidates(cache.get(targets, fold.train), targets, [pipeline.default], fold)
    return replace(fit, lacked_inner_folds=True) if needs_inner else fit


def _fit_with_inner_folds(
    cache: FoldCache, targets: Targets, pipeline: Pipeline, fold: Fold, inner: list[Fold]
) -> FoldFit:
    """Choose the candidate, its thresholds and its confound slopes on the inner folds, and then fit it.

    Class weights do nothing when features outnumber samples, so unequal classes get their thresholds moved.
    """
    data = cache.get(targets, fold.train)
    held_out = np.concatenate([inner_fold.test for inner_fold in inner])
    y, confounds = targets.y[held_out], data.residuals.extended[held_out]
    decisions, offsets = _inner_decisions(cache, targets, pipeline, inner)
    slopes = _confound_slopes(confounds, decisions - offsets)  # a fold's training mean runs against its held-out one
    decisions -= confounds @ slopes

    moves_thresholds = _has_unequal_classes(targets, fold.train)
    thresholds, scores = [], []
    for candidate_decisions in decisions:
        threshold = _midpoints(y, candidate_decisions) if moves_thresholds else np.zeros(decisions.shape[2])
        thresholds.append(threshold)
        scores.append(targets.task.tuning_score(y, candidate_decisions - threshold))
    best = _best_candidate(pipeline.candidates, scores)

    (fit,) = _fit_candidates(data, targets, [pipeline.candidates[best]], fold)
    return replace(
        fit,
        offset=fit.offset - thresholds[best],
        tuning=np.array(scores) if len(scores) > 1 else None,
        moved_thresholds=moves_thresholds,
        confound_slopes=slopes[best],
        inner_values=HeldOutValues(held_out, decisions[best] - thresholds[best]),
    )


def refit_fold(cache: FoldCache, permuted: Sequence[Targets], pipeline: Pipeline, fold: Fold) -> list[FoldFit]:
    """Run `fit_fold` for each permutation of the targets: all at once, if only the model's fit depends on them."""
    if pipeline.anova is not None or any(_needs_inner_folds(targets, pipeline, fold) for targets in permuted):
        return [fit_fold(cache, targets, pipeline, fold) for targets in permuted]
    data, model = cache.get(permuted[0], fold.train), pipeline.default
    trainings = [TrainingSet(data, targets.y[fold.train], targets.task) for targets in permuted]
    fitted_models = model.fit_many(trainings)
    return [_wrap_fit(fold, model, training, fitted) for training, fitted in zip(trainings, fitted_models, strict=True)]


@dataclass(frozen=True, eq=False)
class _FoldInputs:
    """What every fold's task needs, which is sent to each worker once."""

    features: Features
    targets: Targets
    pipeline: Pipeline


def _fold_task(shared: _FoldInputs, fold: Fold) -> FoldFit:
    return fit_fold(FoldCache(shared.features, shared.pipeline.anova), shared.targets, shared.pipeline, fold)


def _fit_candidates(data: FoldData, targets: Targets, models: Sequence[Model], fold: Fold) -> list[FoldFit]:
    training = TrainingSet(data, targets.y[fold.train], targets.task)
    fitted_models = models[0].fit_each(models, training)
    return [_wrap_fit(fold, model, training, fitted) for model, fitted in zip(models, fitted_models, strict=True)]


def _wrap_fit(fold: Fold, model: Model, training: TrainingSet, fitted: FittedModel) -> FoldFit:
    """Join a fitted model to its fold, and to the scaling that turns its outputs into decision values."""
    data, task = training.data, training.task
    offset, gain = task.scaling(training.y)
    return FoldFit(fold, model, fitted, data.residuals, data.selected, np.full(task.n_outputs, offset), gain)


def _needs_inner_folds(targets: Targets, pipeline: Pipeline, fold: Fold) -> bool:
    return len(pipeline.candidates) > 1 or bool(targets.confounds) or _has_unequal_classes(targets, fold.train)


def _has_unequal_classes(targets: Targets, train: Ints) -> bool:
    if not targets.task.categorical:
        return False
    sizes = np.bincount(targets.y[train]).tolist()
    return bool(max(sizes) > _MAX_SIZE_RATIO * min(sizes))


def _inner_decisions(
    cache: FoldCache, targets: Targets, pipeline: Pipeline, inner: list[Fold]
) -> tuple[Floats, Floats]:
    """Predict the inner folds' held-out samples with every candidate.

    Returns the (candidates, samples, outputs) decision values, and the (samples, outputs) offsets of their folds.
    """
    decisions, offsets = [], []
    for fold in inner:
        fits = _fit_candidates(cache.get(targets, fold.train), targets, pipeline.candidates, fold)
        decisions.append([fit.decisions[fold.test] for fit in fits])
        offsets.append(np.tile(fits[0].offset, (len(fold.test), 1)))
    return np.concatenate(decisions, axis=1), np.concatenate(offsets)


def _confound_slopes(confounds: Floats, decisions: Floats) -> Floats:
    """Regress held-out decision values on the confounds, as (candidates, rank, outputs) with 0 for the constant.

    The error of the confounds' fit is in every held-out image. Where noise is unequal or correlated, the weights lean
    along that error, so pure noise would be decoded through any confound that follows the target.
    """
    slopes = np.linalg.pinv(confounds) @ decisions
    slopes[:, 0] = 0
    return np.asarray(slopes)


def _midpoints(y: Ints, decisions: Floats) -> Floats:
    """Find each output's threshold: midway between its class's mean decision value and the other classes' mean."""
    means = mean_by(y, decisions)
    of_class = means.diagonal()
    of_others = (means.sum(axis=0) - of_class) / (len(means) - 1)
    return np.asarray((of_class + of_others) / 2)


def _best_candidate(candidates: tuple[Model, ...], scores: list[float]) -> int:
    """Find the position of the highest score. Ties go to the parameter nearest to 1."""

    def merit(position: int) -> tuple[float, float]:
        return np.round(scores[position], 9), -_distance_from_one(candidates[position])

    return max(range(len(scores)), key=merit)


def _distance_from_one(model: Model) -> float:
    return abs(float(np.log(model.parameter or 1)))
