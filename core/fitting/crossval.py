"""Cross-validation: one pipeline fitted in every fold, with its parameter and thresholds set on inner folds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from regionlens.core.base.arrays import Array, Floats, Ints, mean_by
from regionlens.core.base.workers import SERIAL, Workers
from regionlens.core.data.targets import Targets
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.fold_data import FoldCache, FoldData
from regionlens.core.fitting.folds import Fold, inner_folds
from regionlens.core.fitting.model import FittedModel, Model, TrainingSet
from regionlens.core.fitting.residuals import Residuals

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

    @property
    def decisions(self) -> Floats:
        """(samples, outputs); for regression, predictions in the target's units."""
        return self.fitted.decisions * self.gain + self.offset


@dataclass(frozen=True)
class Validation:
    """One pipeline's fits in every fold. Held-out values are in the order of `tested`."""

    features: Features
    targets: Targets
    pipeline: Pipeline
    fits: list[FoldFit]
    memo: dict[bytes, Floats] = field(default_factory=dict)  # what readouts keep from one permutation to the next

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

    @property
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
    if pipeline.anova is None:  # made once, before the folds part ways
        _ = features.kernels if pipeline.default.needs_regions else features.gram
    fits = []
    for fit in workers.spread(_fold_task, _Shared(features.serial(), targets, pipeline), folds, brief=True):
        fits.append(fit)
        if progress:
            progress(len(fits) / len(folds))
    return Validation(features, targets, pipeline, fits)


def fit_fold(cache: FoldCache, targets: Targets, pipeline: Pipeline, fold: Fold) -> FoldFit:
    """Class weights do nothing when features outnumber samples, so unequal classes get their thresholds moved."""
    unequal = _has_unequal_classes(targets, fold.train)
    is_tuned = len(pipeline.candidates) > 1
    inner = inner_folds(targets, fold.train, pipeline.seed) if unequal or is_tuned else []
    if not inner:
        fit = _fit(cache.get(targets, fold.train), targets, pipeline.default, fold)
        return replace(fit, lacked_inner_folds=unequal or is_tuned)

    y, decisions = _inner_decisions(cache, targets, pipeline, inner)
    thresholds = [_midpoints(y, own) if unequal else np.zeros(own.shape[1]) for own in decisions]
    scores = [targets.task.tuning_score(y, own - cut) for own, cut in zip(decisions, thresholds, strict=True)]
    best = _best(pipeline.candidates, scores)
    fit = _fit(cache.get(targets, fold.train), targets, pipeline.candidates[best], fold)
    tuning = np.array(scores) if is_tuned else None
    return replace(fit, offset=fit.offset - thresholds[best], tuning=tuning, moved_thresholds=unequal)


@dataclass(frozen=True, eq=False)
class _Shared:
    features: Features
    targets: Targets
    pipeline: Pipeline


def _fold_task(shared: _Shared, fold: Fold) -> FoldFit:
    return fit_fold(FoldCache(shared.features, shared.pipeline.anova), shared.targets, shared.pipeline, fold)


def _fit(data: FoldData, targets: Targets, model: Model, fold: Fold) -> FoldFit:
    y, task = targets.y[fold.train], targets.task
    fitted = model.fit(TrainingSet(data, y, task))
    offset, gain = task.scaling(y)
    return FoldFit(fold, model, fitted, data.residuals, data.selected, np.full(task.n_outputs, offset), gain)


def _has_unequal_classes(targets: Targets, train: Ints) -> bool:
    if not targets.task.categorical:
        return False
    sizes = np.bincount(targets.y[train])
    return bool(sizes.max() > UNEQUAL * sizes.min())


def _inner_decisions(cache: FoldCache, targets: Targets, pipeline: Pipeline, inner: list[Fold]) -> tuple[Array, Floats]:
    """The inner folds' held-out targets, and their decision values as (candidates, samples, outputs)."""
    by_fold = []
    for fold in inner:
        data = cache.get(targets, fold.train)
        by_fold.append([_fit(data, targets, model, fold).decisions[fold.test] for model in pipeline.candidates])
    y = np.concatenate([targets.y[fold.test] for fold in inner])
    return y, np.concatenate(by_fold, axis=1)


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
