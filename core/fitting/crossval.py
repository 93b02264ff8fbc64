"""Cross-validation: one pipeline fitted in every fold, with its parameter and thresholds set on inner folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array, Floats, Ints, mean_by
from ..base.workers import SERIAL, Workers
from ..data.targets import Targets
from .features import Features
from .fold_data import FoldCache, FoldData
from .folds import Fold, inner_folds
from .model import FittedModel, Model, TrainingSet
from .residuals import Residuals

UNEQUAL = 1.1  # thresholds are corrected when one training class is this much larger than another


@dataclass(frozen=True)
class Pipeline:
    """All that is fixed before any data are seen: feature selection, then one of the candidate models."""

    candidates: tuple[Model, ...]
    anova: float | None = None
    seed: int = 0  # of the inner folds

    @property
    def default(self) -> Model:
        return min(self.candidates, key=_distance_from_one)

    def is_brief_on(self, features: Features) -> bool:
        """Whether its fits are so brief that threads would only wait for each other."""
        is_plain = len(self.candidates) == 1 and self.anova is None
        return is_plain and self.default.refits_at_once and features.is_well_conditioned


@dataclass(frozen=True)
class FoldFit:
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

    @cached_property
    def decisions(self) -> Floats:
        """(samples, outputs); for regression, predictions in the target's units."""
        return self.finish(self.fitted.decisions, self.residuals.extended)

    def inputs(self, features: Features) -> Features:
        """Of the data set's features, those that the model was given, with their gains."""
        used = features if self.selected is None else features.subset(self.selected)
        return used if self.fitted.gains is None else Features(used.X * self.fitted.gains, used.regions)

    def finish(self, outputs: Floats, confounds: Floats) -> Floats:
        """Decision values from the model's (samples, outputs), and those samples' rows of `Residuals.extended`."""
        decisions = outputs * self.gain + self.offset
        return decisions if self.confound_slopes is None else decisions - confounds @ self.confound_slopes


@dataclass(frozen=True)
class Validation:
    """One pipeline's fits in every fold. Held-out values are in the order of `tested`."""

    features: Features
    targets: Targets
    pipeline: Pipeline
    fits: list[FoldFit]

    @cached_property
    def tested(self) -> Ints:
        return np.concatenate([fit.fold.test for fit in self.fits])

    @cached_property
    def decisions(self) -> Floats:
        return np.concatenate([fit.decisions[fit.fold.test] for fit in self.fits])

    @cached_property
    def guesses(self) -> Array:
        task = self.targets.task
        return np.concatenate([task.guesses(fit.decisions[fit.fold.test], fit.offset) for fit in self.fits])

    @cached_property
    def score(self) -> float:
        return float(self.targets.task.score(self.targets.y[self.tested], self.guesses)[0])


def cross_validate(
    features: Features,
    targets: Targets,
    pipeline: Pipeline,
    folds: list[Fold],
    workers: Workers = SERIAL,
    progress: Callable[[float], None] | None = None,
) -> Validation:
    if pipeline.anova is None:
        features.prepare(by_region=pipeline.default.needs_regions)
    fits = []
    workers = workers.within_memory(features.fold_bytes(pipeline.default.needs_regions))
    if pipeline.is_brief_on(features):
        workers = replace(workers, jobs=1)
    for fit in workers.spread(_fold_task, _Shared(features.serial(), targets, pipeline), folds, brief=True):
        fits.append(fit)
        if progress:
            progress(len(fits) / len(folds))
    return Validation(features, targets, pipeline, fits)


def fit_fold(cache: FoldCache, targets: Targets, pipeline: Pipeline, fold: Fold) -> FoldFit:
    """Class weights do nothing when features outnumber samples, so unequal classes get their thresholds moved."""
    unequal, needs_inner = _has_unequal_classes(targets, fold.train), _needs_inner_folds(targets, pipeline, fold)
    inner = inner_folds(targets, fold.train, pipeline.seed) if needs_inner else []
    if not inner:
        (fit,) = _fit(cache.get(targets, fold.train), targets, [pipeline.default], fold)
        return replace(fit, lacked_inner_folds=True) if needs_inner else fit

    held_out = np.concatenate([own.test for own in inner])
    data = cache.get(targets, fold.train)
    y, confounds = targets.y[held_out], data.residuals.extended[held_out]
    decisions, offsets = _inner_decisions(cache, targets, pipeline, inner)
    slopes = _confound_slopes(confounds, decisions - offsets)  # a fold's training mean runs against its held-out one
    decisions -= confounds @ slopes
    thresholds = [_midpoints(y, own) if unequal else np.zeros(own.shape[1]) for own in decisions]
    scores = [targets.task.tuning_score(y, own - cut) for own, cut in zip(decisions, thresholds, strict=True)]
    best = _best(pipeline.candidates, scores)
    (fit,) = _fit(data, targets, [pipeline.candidates[best]], fold)
    return replace(
        fit,
        offset=fit.offset - thresholds[best],
        tuning=np.array(scores) if len(scores) > 1 else None,
        moved_thresholds=unequal,
        confound_slopes=slopes[best],
    )


def refit_fold(cache: FoldCache, permuted: Sequence[Targets], pipeline: Pipeline, fold: Fold) -> list[FoldFit]:
    """`fit_fold` for each permutation of the targets: all at once, if only the model's fit depends on them."""
    if pipeline.anova is not None or any(_needs_inner_folds(targets, pipeline, fold) for targets in permuted):
        return [fit_fold(cache, targets, pipeline, fold) for targets in permuted]
    data, model = cache.get(permuted[0], fold.train), pipeline.default
    trainings = [TrainingSet(data, targets.y[fold.train], targets.task) for targets in permuted]
    return [_finished(fold, model, *own) for own in zip(trainings, model.fit_many(trainings), strict=True)]


@dataclass(frozen=True, eq=False)
class _Shared:
    features: Features
    targets: Targets
    pipeline: Pipeline


def _fold_task(shared: _Shared, fold: Fold) -> FoldFit:
    return fit_fold(FoldCache(shared.features, shared.pipeline.anova), shared.targets, shared.pipeline, fold)


def _fit(data: FoldData, targets: Targets, models: Sequence[Model], fold: Fold) -> list[FoldFit]:
    training = TrainingSet(data, targets.y[fold.train], targets.task)
    fitted = models[0].fit_each(models, training)
    return [_finished(fold, model, training, own) for model, own in zip(models, fitted, strict=True)]


def _finished(fold: Fold, model: Model, training: TrainingSet, fitted: FittedModel) -> FoldFit:
    data, task = training.data, training.task
    offset, gain = task.scaling(training.y)
    return FoldFit(fold, model, fitted, data.residuals, data.selected, np.full(task.n_outputs, offset), gain)


def _needs_inner_folds(targets: Targets, pipeline: Pipeline, fold: Fold) -> bool:
    return len(pipeline.candidates) > 1 or bool(targets.confounds) or _has_unequal_classes(targets, fold.train)


def _has_unequal_classes(targets: Targets, train: Ints) -> bool:
    if not targets.task.categorical:
        return False
    sizes = np.bincount(targets.y[train]).tolist()
    return bool(max(sizes) > UNEQUAL * min(sizes))


def _inner_decisions(
    cache: FoldCache, targets: Targets, pipeline: Pipeline, inner: list[Fold]
) -> tuple[Floats, Floats]:
    """The held-out decision values as (candidates, samples, outputs), and their folds' (samples, outputs) offsets."""
    decisions, offsets = [], []
    for fold in inner:
        fits = _fit(cache.get(targets, fold.train), targets, pipeline.candidates, fold)
        decisions.append([fit.decisions[fold.test] for fit in fits])
        offsets.append(np.tile(fits[0].offset, (len(fold.test), 1)))
    return np.concatenate(decisions, axis=1), np.concatenate(offsets)


def _confound_slopes(confounds: Floats, decisions: Floats) -> Floats:
    """(candidates, rank, outputs) how held-out decision values still follow the confounds; 0 for the constant.

    The error of the confounds' fit is in every held-out image. Where noise is unequal or correlated, the weights lean
    along that error, so pure noise would be decoded through any confound that follows the target.
    """
    slopes = np.linalg.pinv(confounds) @ decisions
    slopes[:, 0] = 0
    return np.asarray(slopes)


def _midpoints(y: Ints, decisions: Floats) -> Floats:
    """For each output, midway between its class's mean decision value and the mean of the other classes' means."""
    means = mean_by(y, decisions)
    own = means.diagonal()
    others = (means.sum(axis=0) - own) / (len(means) - 1)
    return np.asarray((own + others) / 2)


def _best(candidates: tuple[Model, ...], scores: list[float]) -> int:
    """Ties go to the parameter nearest to 1."""
    return max(range(len(scores)), key=lambda i: (np.round(scores[i], 9), -_distance_from_one(candidates[i])))


def _distance_from_one(model: Model) -> float:
    return abs(float(np.log(model.parameter or 1)))
