"""Running one analysis: from a data set and settings to scores, rankings and evidence."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..base.arrays import Array, Floats, Ints
from ..base.errors import InputError
from ..base.limits import require_memory
from ..base.messages import option
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers, one_blas_thread
from ..data.dataset import Dataset
from ..data.sampling.sites import final_targets
from ..data.targets import Targets
from ..evidence.performance import Performance, assess_performance
from ..evidence.refit import RefitNull, refit_permutations
from ..evidence.region_test import RegionTest, region_test
from ..fitting.calibration import held_out_calibration
from ..fitting.crossval import FoldFit, Validation, cross_validate
from ..fitting.features import Features
from ..fitting.folds import Fold, fold_notes, make_folds, training_samples
from ..fitting.predictor import Predictor
from ..methods import Estimators, Method, choose_methods
from ..readouts.kernel_weights import kernel_weights
from ..readouts.ranking import Ranking
from ..settings import ModelSettings
from ..statistics.registry import STATISTICS
from ..statistics.statistic import RegionStatistic, StatisticInputs
from .cross_decoding import exchangeability_of
from .memory_estimate import memory_needs
from .searchlight import Searchlight, Spheres, run_searchlight
from .single_modalities import SingleModalities, score_single_modalities
from .subgroups import mean_within, subgroup_scores


@dataclass(frozen=True)
class MethodResult:
    """One method's fits over all folds, with its scores, maps and rankings."""

    method: Method
    fits: list[FoldFit]
    tested: Ints  # the samples that were held out, in the order of the next two
    decisions: Floats
    guesses: Array
    score: float
    maps: dict[str, Floats]  # readout → (maps, features), averaged over folds
    rankings: dict[str, Ranking]
    seconds: float
    weight_path: dict[float, Floats]  # μ → (regions,) kernel weights in percent
    null: RefitNull | None
    performance: Performance
    subgroups: pd.DataFrame  # as `subgroup_scores` gives them
    single_modalities: SingleModalities | None
    calibrated: dict[str, Floats] = field(default_factory=dict)  # probabilities or gaps by column, as `tested` runs
    final: Predictor | None = None  # the model on all samples

    @property
    def moved_thresholds(self) -> bool:
        return any(fit.moved_thresholds for fit in self.fits)


@dataclass(frozen=True)
class Analysis:
    """All that was computed from one data set."""

    dataset: Dataset
    folds: list[Fold]
    methods: list[MethodResult]
    region_test: RegionTest | None
    notes: list[Note]
    statistics: dict[str, Floats]  # by their columns in regions.tsv, each (regions,)
    searchlight: Searchlight | None = None


_MANY_SITES = 10  # with so many, their agreement shows about as much as that of the people


def check_design(
    settings: ModelSettings,
    targets: Targets,
    n_regions: int,
    workers: Workers = SERIAL,
    folds: list[Fold] | None = None,
    estimators: Estimators | None = None,
) -> None:
    """Refuse settings that cannot work with these targets, before any voxel is read."""
    methods = choose_methods(settings, targets.task, n_regions > 0, estimators)
    require_regions(settings, n_regions)
    folds = folds or make_folds(targets, settings.cv, settings.seed)
    require_memory(memory_needs(settings, targets, 0, n_regions, methods, len(folds), workers))


def require_regions(settings: ModelSettings, n_regions: int) -> None:
    """Refuse the settings that need more regions than there are."""
    for name in ("regions", "own_scores"):
        if getattr(settings, name) and not n_regions:
            raise InputError(f"⟦{name}⟧ needs an atlas. Check ⟦space⟧ and ⟦atlas⟧.")
    if settings.lesions and n_regions < 2:
        raise InputError("⟦lesions⟧ needs an atlas of two or more regions, so that something is left without each.")


def analyse(
    dataset: Dataset,
    settings: ModelSettings,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    folds: list[Fold] | None = None,
    estimators: Estimators | None = None,
    keeps_models: bool = False,
) -> Analysis:
    """Cross-validate every method, and then test the regions and any searchlight.

    If the caller gives `folds`, the tests see only the samples that some fold trains on. With `keeps_models`, each
    method is calibrated, and fitted once more on all samples.
    """
    targets, notes = dataset.targets, []
    methods = choose_methods(settings, targets.task, dataset.has_atlas, estimators)
    if estimators:  # one that has used OpenMP would hang in a copy of this process
        workers = replace(workers, forks=False)
    if folds is None:
        folds = make_folds(targets, settings.cv, settings.seed)
        notes += fold_notes(targets, settings.cv, len(folds))
    n_features, n_regions = dataset.X.shape[1], len(dataset.regions.named)
    require_memory(memory_needs(settings, targets, n_features, n_regions, methods, len(folds), workers))
    obstacle = exchangeability_of(dataset, folds).obstacle if settings.permutations else None
    if obstacle:
        notes.append(Note("no-permutations", f"No refit permutations were run. {obstacle}", "notice"))
        settings = settings.but(permutations=0)

    spheres = Spheres.of(dataset, settings.searchlight) if settings.searchlight else None
    statistics = [statistic for statistic in STATISTICS if statistic.is_wanted(settings) and dataset.has_atlas]
    stages = _stages(progress, len(methods), statistics, has_searchlight=spheres is not None)
    test, searchlight = None, None
    statistic_columns: dict[str, Floats] = {}
    with one_blas_thread():
        results = [
            run_method(dataset, method, folds, settings, workers, next(stages), keeps_models) for method in methods
        ]
        notes += [note for result in results for note in _method_notes(result)]
        test_progress = next(stages)
        if dataset.has_atlas:
            inputs = StatisticInputs(dataset, seen_by_tests(dataset, folds), folds, methods, workers)
            test = evaluate_regions(inputs, settings, test_progress)
            notes += [Note("region-test", text) for text in test.notes] + _site_notes(dataset, test)
            for statistic in statistics:
                statistic_columns |= statistic.compute(inputs, next(stages))
        if spheres:
            searchlight = run_searchlight(dataset, spheres, folds, settings, workers, next(stages))
    return Analysis(dataset, folds, results, test, notes, statistic_columns, searchlight)


def evaluate_regions(inputs: StatisticInputs, settings: ModelSettings, progress: Progress) -> RegionTest:
    """Run the region test on the samples that it may see."""
    training = inputs.training
    features = Features(training.X, training.regions, inputs.workers)
    are_people = inputs.dataset.blocks_are_people
    return region_test(features, training.targets, settings.region_permutations, settings.seed, progress, are_people)


def _site_notes(dataset: Dataset, test: RegionTest) -> list[Note]:
    """Point out a region test that ran across a few sites, where one across the people was probably meant."""
    targets, name = dataset.targets, dataset.group_name
    if test.withheld or targets.is_between_groups or not dataset.blocks_are_people or targets.n_groups >= _MANY_SITES:
        return []
    text = (
        f"The region test asked whether effects repeat across the {targets.n_groups} values of {name}, which is far "
        f"stricter than across people. To ask that, leave out ⟦group⟧ and give {option('confounds', name)}."
    )
    return [Note("region-test-sites", text, "notice")]


def _stages(
    progress: Progress, n_methods: int, statistics: list[RegionStatistic], has_searchlight: bool
) -> Iterator[Progress]:
    """Divide the progress bar among each method, the region test, each statistic and the searchlight, in turn."""
    shares = [9 / n_methods] * n_methods + [1] + [statistic.relative_time for statistic in statistics]
    if has_searchlight:
        shares.append(8)
    return iter(progress.divide(shares))


def run_method(
    dataset: Dataset,
    method: Method,
    folds: list[Fold],
    settings: ModelSettings,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    keeps_model: bool = False,
) -> MethodResult:
    """Cross-validate one method, compute its readouts, and run any refit permutations."""
    has_modalities = len(dataset.spaces) > 1
    shares = [1, 1 if has_modalities else 0, settings.permutations / 2]
    fitting, comparing, permuting = progress.divide(shares)
    fitting(0, f"{method.title}: forming kernels")
    started = time.perf_counter()
    features = Features(dataset.X, dataset.regions, workers)

    def report_folds(share: float) -> None:
        fitting(0.95 * share, f"{method.title}: fold {round(share * len(folds))} of {len(folds)}")

    validation = cross_validate(features, dataset.targets, method.pipeline, folds, workers, report_folds)
    readable = {name: readout for name, readout in method.readouts.items() if readout.can_read(validation)}
    method = replace(method, readouts=readable)
    maps, rankings = _read_out(method, validation, fitting.part(0.95, 1))
    seconds = time.perf_counter() - started

    each_alone = score_single_modalities(dataset, validation, workers, comparing) if has_modalities else None
    null = None
    if settings.permutations:
        exchangeability = exchangeability_of(dataset, folds)
        null = refit_permutations(validation, method, settings, workers, permuting, exchangeability)
    is_saved = keeps_model and method.model.can_be_saved
    return MethodResult(
        method=method,
        fits=validation.fits,
        tested=validation.tested,
        decisions=validation.decisions,
        guesses=validation.guesses,
        score=validation.score,
        maps=maps,
        rankings=rankings,
        seconds=seconds,
        weight_path=_weight_path(validation),
        null=null,
        performance=assess_performance(validation, settings.seed, null),
        subgroups=subgroup_scores(dataset, validation, settings.seed),
        single_modalities=each_alone,
        calibrated=held_out_calibration(validation) if keeps_model else {},
        final=Predictor.after(validation, final_targets(dataset), np.arange(len(dataset.X))) if is_saved else None,
    )


def _read_out(
    method: Method, validation: Validation, progress: Progress
) -> tuple[dict[str, Floats], dict[str, Ranking]]:
    """Compute each readout's maps, averaged over folds, and its ranking."""
    maps: dict[str, Floats] = {}
    rankings = {}
    for name, readout in method.readouts.items():
        progress(len(maps) / len(method.readouts), f"{method.title}: mapping {readout.title}")
        fold_maps = readout.fold_maps(validation)
        maps[name] = fold_maps.mean(axis=0)
        rankings[name] = readout.rank(validation, fold_maps)
        if readout.sparse:  # each of two overlapping regions has weights of its own
            maps[name] = validation.features.regions.sum_over_copies(maps[name])
    return maps, rankings


def seen_by_tests(dataset: Dataset, folds: list[Fold]) -> Dataset:
    """Keep what the tests of regions see: the samples that some fold trains on, with any sites as confounds."""
    rows = training_samples(folds)
    dataset = replace(dataset, targets=dataset.targets.with_sites_as_confounds())
    return dataset if len(rows) == len(dataset.X) else dataset.with_rows(rows)


def _weight_path(validation: Validation) -> dict[float, Floats]:
    """Compute kernel weights in percent from sparse to dense, by μ. Empty for a model that has no such path.

    They are fitted on all training samples, at the median of the parameters that the folds chose.
    """
    models = sorted((fit.model for fit in validation.fits), key=lambda model: model.parameter or 0)
    median_model = models[len(models) // 2]
    train = training_samples([fit.fold for fit in validation.fits])
    path = {}
    for mu, model in median_model.sparsity_path().items():
        pipeline = replace(validation.pipeline, candidates=(model,))
        (fit,) = cross_validate(validation.features, validation.targets, pipeline, [Fold(train, train)]).fits
        path[mu] = 100 * kernel_weights(fit).mean(axis=0)
    return path


def _method_notes(result: MethodResult) -> list[Note]:
    """Report the folds that had trouble, moved thresholds, and a score that rests on differences between sites."""
    fits, title = result.fits, result.method.title
    is_affected = {
        "no-inner-folds": [fit.lacked_inner_folds for fit in fits],
        "not-converged": [not fit.fitted.solver_report.get("converged", True) for fit in fits],
        "one-feature": [fit.selected is not None and len(fit.selected) == 1 for fit in fits],
    }
    wording = {
        "no-inner-folds": "had too few training groups for inner folds, so thresholds and penalties kept "
        "their defaults, and decision values were not checked against any confounds",
        "not-converged": "stopped at the limit on training steps, before converging",
        "one-feature": "kept one voxel, the best, since at most one passed the ANOVA",
    }
    notes = [
        Note(code, f"for {title}, {sum(folds)} of {len(fits)} folds {wording[code]}.", "warning")
        for code, folds in is_affected.items()
        if any(folds)
    ]
    if result.moved_thresholds:
        text = f"{title}: the training classes differ in size, so thresholds were set on inner folds."
        notes.append(Note("thresholds", text))
    for column, score_within in mean_within(result.subgroups).items():
        if result.performance.above_chance and score_within < (result.score + result.performance.chance) / 2:
            text = (
                f"most of {title}'s score comes from differences between the values of {column}, and is lost within "
                "them."
            )
            notes.append(Note("subgroups", text, "warning"))
    return notes
