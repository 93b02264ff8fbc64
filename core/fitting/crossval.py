"""Cross-validation: one pipeline fitted in every fold, with its parameter and thresholds set on inner folds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..base.arrays import Array, Floats, Ints, mean_by
from ..base.workers import SERIAL, Workers
from ..data.targets import Targets
from .features import Features
from .fold_data import FoldCache, FoldData, prepare_folds
from .folds import Fold, inner_folds
from .learned_features import fold_features
from .model import FittedModel, Model, TrainingSet
from .residuals import Residuals

_MAX_SIZE_RATIO = 1.1  # thresholds are corrected when one training class is this much larger than another
_LARGE_FOLD_BYTES = 2**25  # such folds spend their time in products, which threads do overlap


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
        """Split it into parts whose fits saw the same features: the whole, or each fold if it has its own."""
        if self.targets.folds_share_features:
            yield self
            return
        for fit in self.fits:
            yield replace(self, features=fold_features(self.features, self.targets, fit.fold.train), fits=[fit])

    @property
    def fold_bytes(self) -> float:
        """Estimate the memory that one fold takes while it is fitted."""
        size, by_region = self.features.size, self.pipeline.default.needs_regions
        if self.targets.folds_share_features:
            return size.fold_bytes(by_region)
        return size.fold_bytes(by_region) + size.own_features_bytes(by_region, self.targets.sites is not None)


def cross_validate(
    features: Features,
    targets: Targets,
    pipeline: Pipeline,
    folds: list[Fold],
    workers: Workers = SERIAL,
    progress: Callable[[float], None] | None = None,
) -> Validation:
    """Fit the pipeline in every fold. `progress` is called with the share of folds that are done."""
    if pipeline.anova is None and targets.folds_share_features:
        prepare_folds(features, by_region=pipeline.default.needs_regions)
    fits: list[FoldFit] = []
    validation = Validation(features, targets, pipeline, fits)
    workers = workers.within_memory(validation.fold_bytes)
    if validation.fold_bytes > _LARGE_FOLD_BYTES and not features.size.forms_kernels:
        workers = replace(workers, forks=False)
    if targets.folds_share_features and pipeline.is_brief_on(features):
        workers = replace(workers, jobs=1)
    for fit in workers.map_shared(_fold_task, _FoldInputs(features.serial(), targets, pipeline), folds, brief=True):
        fits.append(fit)
        if progress:
            progress(len(fits) / len(folds))
    return validation


def fit_fold(cache: FoldCache, targets: Targets, pipeline: Pipeline, fold: Fold) -> FoldFit:
    """Fit the pipeline on one fold's training samples, with inner folds if it needs and can have them."""
    return _fit_alone(cache.for_outer_fold(targets, fold.train), targets, pipeline, fold)


def refit_fold(
    cache: FoldCache, permuted: Sequence[Targets], pipeline: Pipeline, fold: Fold, observed: Targets | None = None
) -> list[FoldFit]:
    """Run `fit_fold` for each permutation of the targets: all at once, if only the models' fits depend on them.

    Given the `observed` targets, all permutations use their inner folds. Otherwise each draws its own.
    """
    cache = cache.for_outer_fold(permuted[0], fold.train)
    needs_inner = {_needs_inner_folds(targets, pipeline, fold) for targets in permuted}
    if pipeline.anova is None and needs_inner == {False}:
        by_target = _fit_candidates(cache.get(permuted[0], fold.train), permuted, [pipeline.default], fold)
        return [fit for (fit,) in by_target]
    can_share = observed is not None and pipeline.anova is None and needs_inner == {True}
    if observed and can_share and (inner := inner_folds(observed, fold.train, pipeline.seed)):
        return _fit_with_inner_folds(cache, permuted, pipeline, fold, inner)
    return [_fit_alone(cache, targets, pipeline, fold) for targets in permuted]


def _fit_alone(cache: FoldCache, targets: Targets, pipeline: Pipeline, fold: Fold) -> FoldFit:
    needs_inner = _needs_inner_folds(targets, pipeline, fold)
    inner = inner_folds(targets, fold.train, pipeline.seed) if needs_inner else []
    if inner:
        return _fit_with_inner_folds(cache, [targets], pipeline, fold, inner)[0]
    ((fit,),) = _fit_candidates(cache.get(targets, fold.train), [targets], [pipeline.default], fold)
    return replace(fit, lacked_inner_folds=True) if needs_inner else fit


class _Choice(NamedTuple):
    """What inner folds have settled for one set of targets."""

    candidate: int
    scores: Floats | None  # of all candidates, if there are several
    thresholds: Floats | None  # if the classes are unequal
    confound_slopes: Floats
    inner_values: HeldOutValues

    def applied_to(self, fit: FoldFit) -> FoldFit:
        return replace(
            fit,
            offset=fit.offset if self.thresholds is None else fit.offset - self.thresholds,
            tuning=self.scores,
            moved_thresholds=self.thresholds is not None,
            confound_slopes=self.confound_slopes,
            inner_values=self.inner_values,
        )


def _fit_with_inner_folds(
    cache: FoldCache, all_targets: Sequence[Targets], pipeline: Pipeline, fold: Fold, inner: list[Fold]
) -> list[FoldFit]:
    """Choose the candidate, its thresholds and its confound slopes on the inner folds, and fit it, for each target."""
    data = cache.get(all_targets[0], fold.train)
    held_out = np.concatenate([inner_fold.test for inner_fold in inner])
    confounds = data.residuals.extended[held_out]
    all_decisions, offsets = _inner_decisions(cache, all_targets, pipeline, inner)
    all_slopes = _confound_slopes(confounds, all_decisions - offsets)  # a fold's training mean runs against the rest's
    all_decisions -= confounds @ all_slopes
    choices = [
        _choose(targets, pipeline, fold, HeldOutValues(held_out, decisions), slopes)
        for targets, decisions, slopes in zip(all_targets, all_decisions, all_slopes, strict=True)
    ]
    fits: dict[int, FoldFit] = {}
    for candidate in {choice.candidate for choice in choices}:
        numbers = [number for number, choice in enumerate(choices) if choice.candidate == candidate]
        chosen = _fit_candidates(
            data, [all_targets[number] for number in numbers], [pipeline.candidates[candidate]], fold
        )
        fits |= {number: choices[number].applied_to(fit) for number, (fit,) in zip(numbers, chosen, strict=True)}
    return [fits[number] for number in range(len(choices))]


def _choose(targets: Targets, pipeline: Pipeline, fold: Fold, held_out: HeldOutValues, slopes: Floats) -> _Choice:
    """Choose among the candidates, whose held-out decision values are (candidates, samples, outputs).

    Class weights do nothing when features outnumber samples, so unequal classes get their thresholds moved.
    """
    y, decisions, thresholds = targets.y[held_out.samples], held_out.decisions, None
    if _has_unequal_classes(targets, fold.train):
        thresholds = np.array([_midpoints(y, of_candidate) for of_candidate in decisions])
        decisions = decisions - thresholds[:, None]
    best, scores = 0, None
    if len(decisions) > 1:
        scores = np.array([targets.task.tuning_score(y, of_candidate) for of_candidate in decisions])
        best = _best_candidate(pipeline.candidates, scores)
    inner_values = HeldOutValues(held_out.samples, decisions[best])
    return _Choice(best, scores, None if thresholds is None else thresholds[best], slopes[best], inner_values)


@dataclass(frozen=True, eq=False)
class _FoldInputs:
    """What every fold's task needs, which is sent to each worker once."""

    features: Features
    targets: Targets
    pipeline: Pipeline


def _fold_task(shared: _FoldInputs, fold: Fold) -> FoldFit:
    return fit_fold(FoldCache(shared.features, shared.pipeline.anova), shared.targets, shared.pipeline, fold)


def _fit_candidates(
    data: FoldData, all_targets: Sequence[Targets], models: Sequence[Model], fold: Fold
) -> list[list[FoldFit]]:
    """Fit each model to each set of targets. The fits are listed by targets, and then by model."""
    task = all_targets[0].task
    trainings = [TrainingSet(data, targets.y[fold.train], task) for targets in all_targets]
    by_target: list[Sequence[FittedModel]]
    if len(models) == 1:
        by_target = [[fitted] for fitted in models[0].fit_many(trainings)]
    else:
        by_target = [models[0].fit_each(models, training) for training in trainings]
    return [
        [_wrap_fit(fold, model, training, fitted) for model, fitted in zip(models, fitted_models, strict=True)]
        for training, fitted_models in zip(trainings, by_target, strict=True)
    ]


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
    cache: FoldCache, all_targets: Sequence[Targets], pipeline: Pipeline, inner: list[Fold]
) -> tuple[Floats, Floats]:
    """Predict the inner folds' held-out samples with every candidate.

    Returns the (targets, candidates, samples, outputs) decision values, and their folds' offsets in a like shape.
    """
    decisions, offsets = [], []
    for fold in inner:
        by_target = _fit_candidates(cache.get(all_targets[0], fold.train), all_targets, pipeline.candidates, fold)
        decisions.append([[fit.decisions[fold.test] for fit in fits] for fits in by_target])
        offsets.append(np.repeat([[[fits[0].offset]] for fits in by_target], len(fold.test), axis=2))
    return np.concatenate(decisions, axis=2), np.concatenate(offsets, axis=2)


def _confound_slopes(confounds: Floats, decisions: Floats) -> Floats:
    """Regress held-out decision values on the confounds, as (…, rank, outputs) with 0 for the constant.

    The error of the confounds' fit is in every held-out image. Where noise is unequal or correlated, the weights lean
    along that error, so pure noise would be decoded through any confound that follows the target.
    """
    slopes = np.linalg.pinv(confounds) @ decisions
    slopes[..., 0, :] = 0
    return np.asarray(slopes)


def _midpoints(y: Ints, decisions: Floats) -> Floats:
    """Find each output's threshold: midway between its class's mean decision value and the other classes' mean."""
    means = mean_by(y, decisions)
    of_class = means.diagonal()
    of_others = (means.sum(axis=0) - of_class) / (len(means) - 1)
    return np.asarray((of_class + of_others) / 2)


def _best_candidate(candidates: tuple[Model, ...], scores: Floats) -> int:
    """Find the position of the highest score. Ties go to the parameter nearest to 1."""

    def merit(position: int) -> tuple[float, float]:
        return np.round(scores[position], 9), -_distance_from_one(candidates[position])

    return max(range(len(scores)), key=merit)


def _distance_from_one(model: Model) -> float:
    return abs(float(np.log(model.parameter or 1)))
