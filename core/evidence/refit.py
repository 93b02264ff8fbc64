"""Refit permutations: the whole cross-validation again, with permuted targets.

They test "no information anywhere", and show what chance looks like for each ranking. They are never
a test of one region.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Floats
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.targets import Targets
from ..fitting.crossval import FoldFit, Validation, fit_fold, refit_fold
from ..fitting.features import Features
from ..fitting.fold_data import FoldCache
from ..fitting.folds import Fold, make_folds
from ..methods import Method
from ..readouts.ranking import Ranking
from ..settings import ModelSettings
from .exchangeability import Exchangeability
from .forced_choice import forced_choice
from .refit_statistics import STATISTICS, choose_statistics

MAPPED = 100  # permutations for which voxel maps are made too; kernel weights come with every one
_TIE = 1e-12
_BATCH_BYTES = 2**27  # of fitted models


@dataclass(frozen=True)
class Null:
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
class _Shared:
    features: Features
    exchange: Exchangeability
    method: Method
    settings: ModelSettings
    folds: list[Fold]
    statistics: tuple[str, ...]


@dataclass(frozen=True)
class _Outcome:
    score: float
    statistics: tuple[float, ...]
    forced_choice: float
    rankings: dict[str, tuple[Floats, Floats]]  # readout → region scores and selection frequencies


def refit_permutations(
    validation: Validation,
    method: Method,
    settings: ModelSettings,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> Null:
    """Permutation i is seeded by (seed, i) alone, so every method and any number of workers see the same ones."""
    shared, count = _share(validation, method, settings), settings.permutations
    is_brief = method.pipeline.is_brief_on(validation.features) and _are_refitted_together(shared, validation)
    if is_brief and not workers.scheduler:  # only the maps are worth threads
        shared, workers = replace(shared, features=validation.features), SERIAL
    workers = workers.within_memory(validation.features.size.fold_bytes(method.model.needs_regions))
    # A batch shares its folds' data, and is one step of progress.
    bytes_each = sum(fit.fitted.loadings.nbytes + fit.residuals.basis.nbytes for fit in validation.fits)
    wanted = 200 if is_brief else min(max(count // 20, 10), 50)
    size = max(1, min(wanted, _BATCH_BYTES // bytes_each))
    batches = [range(start, min(start + size, count)) for start in range(0, count, size)]
    outcomes: list[_Outcome] = []
    progress(0, f"{method.title}: permutation 0 of {count}")
    for batch in workers.spread(_batch, shared, batches):
        outcomes += batch
        progress(len(outcomes) / count, f"{method.title}: permutation {len(outcomes)} of {count}")
    stacked = {
        name: np.array([own.rankings[name] for own in outcomes if name in own.rankings])
        for name in outcomes[0].rankings
    }
    reached = np.array([own.statistics for own in outcomes]) >= np.array(_statistics(shared, validation)) - _TIE
    forced = _forced_choice(shared, validation)
    return Null(
        np.array([own.score for own in outcomes]),
        {name: values[:, 0] for name, values in stacked.items()},
        {name: values[:, 1] for name, values in stacked.items()},
        (1 + int(reached.sum(axis=0).max())) / (1 + count),
        shared.statistics,
        None if np.isnan(forced) else (1 + sum(own.forced_choice >= forced - _TIE for own in outcomes)) / (1 + count),
    )


def beats_every_permutation(validation: Validation, method: Method, settings: ModelSettings) -> bool:
    """Whether `refit_permutations` would give its smallest p. It stops once that fails, which in noise is soon."""
    shared = _share(validation, method, settings)
    observed = np.array(_statistics(shared, validation))
    cache = FoldCache(shared.features, method.pipeline.anova, keep=True)
    refits = (_refits(shared, range(number, number + 1), cache)[0] for number in range(settings.permutations))
    return all((np.array(_statistics(shared, own)) < observed - _TIE).all() for own in refits)


def _share(validation: Validation, method: Method, settings: ModelSettings) -> _Shared:
    exchange, folds = Exchangeability(validation.targets), [fit.fold for fit in validation.fits]
    return _Shared(validation.features.serial(), exchange, method, settings, folds, choose_statistics(exchange))


def _statistics(shared: _Shared, validation: Validation) -> tuple[float, ...]:
    return tuple(STATISTICS[name](validation, shared.exchange) for name in shared.statistics)


def _forced_choice(shared: _Shared, validation: Validation) -> float:
    if not shared.exchange.balanced:
        return np.nan
    forced = forced_choice(validation.targets, validation.tested, validation.decisions)
    return forced.score if forced else np.nan


def _stratifies(shared: _Shared) -> bool:
    """Whether each permutation needs folds of its own."""
    targets = shared.exchange.targets
    return targets.between and targets.task.categorical and len(shared.folds) > 1


def _are_refitted_together(shared: _Shared, validation: Validation) -> bool:
    """They are not if each permutation needs its own folds, or inner ones."""
    return not _stratifies(shared) and all(fit.confound_slopes is None for fit in validation.fits)


def _batch(shared: _Shared, numbers: range) -> list[_Outcome]:
    refits = _refits(shared, numbers, FoldCache(shared.features, shared.method.pipeline.anova, keep=True))
    rankings: dict[str, list[Ranking]] = {}
    for name, readout in shared.method.readouts.items() if len(shared.features.regions.named) else ():
        rankings[name] = readout.rank_each(refits if readout.sparse else refits[: max(0, MAPPED - numbers.start)])
    return [
        _Outcome(
            refit.score,
            _statistics(shared, refit),
            _forced_choice(shared, refit),
            {name: (own[i].scores, own[i].selected.mean(axis=0)) for name, own in rankings.items() if i < len(own)},
        )
        for i, refit in enumerate(refits)
    ]


def _refits(shared: _Shared, numbers: range, cache: FoldCache) -> list[Validation]:
    settings, pipeline = shared.settings, shared.method.pipeline
    permuted = [shared.exchange.permuted(np.random.default_rng([settings.seed, number])) for number in numbers]

    def in_own_folds(targets: Targets) -> list[FoldFit]:
        return [fit_fold(cache, targets, pipeline, fold) for fold in make_folds(targets, settings.cv, settings.seed)]

    if _stratifies(shared):
        fits = list(map(in_own_folds, permuted))
    else:
        by_fold = [refit_fold(cache, permuted, pipeline, fold) for fold in shared.folds]
        fits = [list(own) for own in zip(*by_fold, strict=True)]
    return [Validation(shared.features, targets, pipeline, own) for targets, own in zip(permuted, fits, strict=True)]
