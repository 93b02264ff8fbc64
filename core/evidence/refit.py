"""Refit permutations: the whole cross-validation again, with permuted targets.

They test "no information anywhere", and show what chance looks like for each ranking. They are never
a test of one region.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Floats
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.targets import Targets
from ..fitting.crossval import FoldFit, Validation, fit_fold, refit_fold
from ..fitting.features import Features
from ..fitting.fold_data import FoldCache
from ..fitting.folds import Fold, make_folds
from ..methods import Method
from ..settings import ModelSettings
from .cross_permutations import CrossExchangeability
from .exchangeability import Exchangeability
from .forced_choice import forced_choice
from .refit_outcomes import KeptBatches, Outcomes
from .refit_statistics import STATISTICS, choose_statistics

_MAPPED_PERMUTATIONS = 100  # voxel maps are made for the first so many; kernel weights come with every one
_TIE = 1e-12
_ENOUGH_IN_A_FOLD = 4  # people of each class; permuting within such folds leaves as good as every arrangement open
_BATCH_BYTES = 2**27  # of fitted models


@dataclass(frozen=True)
class RefitNull:
    """What the refit permutations gave, and the p-values that follow."""

    scores: Floats  # (permutations,) balanced accuracy or r
    region_scores: dict[str, Floats]  # readout → (permutations, regions)
    frequencies: dict[str, Floats]  # readout → (permutations, regions) the share of folds that selected the region
    p_value: float
    statistics: tuple[str, ...]  # the names of those compared; p is the largest of their p-values
    forced_choice_p: float | None = None  # where there is one, and the design is balanced so that permuting is exact

    @property
    def studentised(self) -> bool:
        """Whether the score was compared over its standard error."""
        return any(name.startswith("studentised") for name in self.statistics)


@dataclass(frozen=True, eq=False)
class _RefitInputs:
    """What every batch of permutations needs, which is sent to each worker once."""

    features: Features
    exchangeability: Exchangeability
    method: Method
    settings: ModelSettings
    folds: list[Fold]
    statistics: tuple[str, ...]
    keeps_folds: bool  # whether the classes are permuted within the folds, which then stay stratified


def refit_permutations(
    validation: Validation,
    method: Method,
    settings: ModelSettings,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    exchangeability: Exchangeability | None = None,
) -> RefitNull:
    """Repeat the cross-validation with permuted targets, and compare the real one with those.

    Permutation i is seeded by (seed, i) alone, so every method and any number of workers see the same ones. Only
    cross-decoding needs an `exchangeability` of its own.
    """
    inputs, count = _gather_inputs(validation, method, settings, exchangeability), settings.permutations
    folder = workers.kept / method.name if workers.kept else None
    is_brief = method.pipeline.is_brief_on(validation.features) and _are_refitted_together(inputs, validation)
    if is_brief and not workers.scheduler:  # only the maps are worth threads
        inputs, workers = replace(inputs, features=validation.features), SERIAL
    workers = workers.within_memory(validation.fold_bytes)

    batches = _split_into_batches(inputs, validation, is_brief)
    kept = KeptBatches(folder, batches)
    waiting = [numbers for numbers in batches if numbers not in kept.finished]
    if kept.finished:
        text = f"{method.title}: going on from the {kept.n_permutations:,} permutations that an earlier try finished."
        progress.announce(Note("permutations-kept", text))
    progress(kept.n_permutations / count, f"{method.title}: permutation {kept.n_permutations} of {count}")
    for numbers, outcomes in zip(waiting, workers.map_shared(_run_batch, inputs, waiting), strict=True):
        kept.add(numbers, outcomes)
        progress(kept.n_permutations / count, f"{method.title}: permutation {kept.n_permutations} of {count}")
    return _summarise(inputs, validation, Outcomes.join([kept.finished[numbers] for numbers in batches]))


def _split_into_batches(inputs: _RefitInputs, validation: Validation, is_brief: bool) -> list[range]:
    """Divide the permutations' numbers into batches. A batch shares its folds' data, and is one step of progress."""
    bytes_each = sum(fit.fitted.loadings.nbytes + fit.residuals.basis.nbytes for fit in validation.fits)
    count = inputs.settings.permutations
    if is_brief:
        preferred_size = 200
    elif inputs.keeps_folds and inputs.method.model.refits_at_once:
        preferred_size = min(max(count // 4, 4), 250)
    else:
        preferred_size = min(max(count // 8, 4), 32)
    size = max(1, min(preferred_size, _BATCH_BYTES // bytes_each))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def _summarise(inputs: _RefitInputs, validation: Validation, outcomes: Outcomes) -> RefitNull:
    """Compute the p-values of the real targets."""
    count = len(outcomes.scores)
    n_reached = (outcomes.statistics >= np.array(_statistics(inputs, validation)) - _TIE).sum(axis=0)
    p_value = (1 + int(n_reached.max())) / (1 + count)

    forced_score, forced_choice_p = _forced_choice_score(inputs, validation), None
    if not np.isnan(forced_score):
        forced_choice_p = (1 + int((outcomes.forced_choices >= forced_score - _TIE).sum())) / (1 + count)
    region_scores = {name: values[:, 0] for name, values in outcomes.rankings.items()}
    frequencies = {name: values[:, 1] for name, values in outcomes.rankings.items()}
    return RefitNull(outcomes.scores, region_scores, frequencies, p_value, inputs.statistics, forced_choice_p)


def beats_every_permutation(validation: Validation, method: Method, settings: ModelSettings) -> bool:
    """Tell whether `refit_permutations` would give its smallest p. Stop once that fails, which in noise is soon."""
    inputs = _gather_inputs(validation, method, settings)
    observed = np.array(_statistics(inputs, validation))
    cache = _new_cache(inputs)
    for number in range(settings.permutations):
        (refit,) = _refit(inputs, range(number, number + 1), cache)
        if not (np.array(_statistics(inputs, refit)) < observed - _TIE).all():
            return False
    return True


def _gather_inputs(
    validation: Validation, method: Method, settings: ModelSettings, exchangeability: Exchangeability | None = None
) -> _RefitInputs:
    folds, targets = [fit.fold for fit in validation.fits], validation.targets
    exchangeability = exchangeability or Exchangeability(targets)
    statistics = choose_statistics(exchangeability)
    inputs = _RefitInputs(validation.features.serial(), exchangeability, method, settings, folds, statistics, False)
    if _needs_own_folds(inputs) and np.bincount(exchangeability.y).min() >= _ENOUGH_IN_A_FOLD * len(folds):
        return replace(inputs, exchangeability=exchangeability.within([fold.test for fold in folds]), keeps_folds=True)
    return inputs


def _statistics(inputs: _RefitInputs, validation: Validation) -> tuple[float, ...]:
    return tuple(STATISTICS[name](validation, inputs.exchangeability) for name in inputs.statistics)


def _forced_choice_score(inputs: _RefitInputs, validation: Validation) -> float:
    """Score the forced choice, or return NaN if there is none or permuting would not be exact for it."""
    if not inputs.exchangeability.is_balanced:
        return np.nan
    forced = forced_choice(validation.targets, validation.tested, validation.decisions)
    return forced.score if forced else np.nan


def _needs_own_folds(inputs: _RefitInputs) -> bool:
    """Tell whether each permutation needs folds of its own, stratified by its classes."""
    targets = inputs.exchangeability.targets
    tests_another_contrast = isinstance(inputs.exchangeability, CrossExchangeability)
    if inputs.keeps_folds or tests_another_contrast:
        return False
    return targets.is_between_groups and targets.task.categorical and len(inputs.folds) > 1


def _are_refitted_together(inputs: _RefitInputs, validation: Validation) -> bool:
    """Tell whether permutations can share a fit. They cannot if each needs its own folds, or inner ones."""
    if _needs_own_folds(inputs) or not validation.targets.folds_share_features:
        return False
    return all(fit.confound_slopes is None for fit in validation.fits)


def _run_batch(inputs: _RefitInputs, numbers: range) -> Outcomes:
    """Refit the permutations with these numbers, and keep their scores and rankings."""
    refits = _refit(inputs, numbers)
    n_to_map, rankings = max(0, _MAPPED_PERMUTATIONS - numbers.start), {}
    readouts = inputs.method.readouts if len(inputs.features.regions.named) else {}
    for name, readout in readouts.items():
        if ranked := readout.rank_each(refits if readout.sparse else refits[:n_to_map]):
            rankings[name] = np.array([(ranking.scores, ranking.selected.mean(axis=0)) for ranking in ranked], float)
    return Outcomes(
        np.array([refit.score for refit in refits]),
        np.array([_statistics(inputs, refit) for refit in refits]),
        np.array([_forced_choice_score(inputs, refit) for refit in refits]),
        rankings,
    )


def _new_cache(inputs: _RefitInputs) -> FoldCache:
    method = inputs.method
    return FoldCache(inputs.features, method.pipeline.anova, keep=True, by_region=method.model.needs_regions)


def _refit(inputs: _RefitInputs, numbers: range, cache: FoldCache | None = None) -> list[Validation]:
    """Cross-validate the permutations with these numbers. Without a `cache`, a fold's data go when it is done."""
    settings, pipeline = inputs.settings, inputs.method.pipeline
    permuted = [inputs.exchangeability.permuted(np.random.default_rng([settings.seed, number])) for number in numbers]

    def fit_in_own_folds(targets: Targets) -> list[FoldFit]:
        folds = make_folds(targets, settings.cv, settings.seed)
        return [fit_fold(FoldCache(inputs.features, pipeline.anova), targets, pipeline, fold) for fold in folds]

    if _needs_own_folds(inputs):
        by_permutation = [fit_in_own_folds(targets) for targets in permuted]
    else:
        targets = inputs.exchangeability.targets
        observed = targets if inputs.keeps_folds or not targets.task.categorical else None  # a number is not stratified
        by_fold = [refit_fold(cache or _new_cache(inputs), permuted, pipeline, fold, observed) for fold in inputs.folds]
        by_permutation = [list(fits) for fits in zip(*by_fold, strict=True)]
    return [
        Validation(inputs.features, targets, pipeline, fits)
        for targets, fits in zip(permuted, by_permutation, strict=True)
    ]
