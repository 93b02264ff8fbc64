"""Running one analysis: from a data set and settings to scores, rankings and evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..base.arrays import Floats
from ..base.errors import InputError
from ..base.limits import require_memory
from ..base.messages import option
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers, one_blas_thread
from ..data.dataset import Dataset
from ..data.targets import Targets
from ..evidence.region_test import RegionTest, region_test
from ..fitting.features import Features
from ..fitting.folds import Fold, fold_notes, make_folds, training_samples
from ..methods import Estimators, choose_methods
from ..settings import ModelSettings
from ..statistics.registry import STATISTICS
from ..statistics.statistic import RegionStatistic, StatisticInputs
from .cross_decoding import exchangeability_of
from .memory_estimate import memory_needs
from .method_run import MethodResult, MethodRun, method_notes
from .searchlight import Searchlight, Spheres, run_searchlight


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
    stages = _stages(progress, statistics, has_searchlight=spheres is not None)
    test, searchlight = None, None
    statistic_columns: dict[str, Floats] = {}
    with one_blas_thread():
        results = MethodRun(dataset, folds, settings, workers, keeps_models).results(methods, next(stages))
        notes += [note for result in results for note in method_notes(result)]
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


def _stages(progress: Progress, statistics: list[RegionStatistic], has_searchlight: bool) -> Iterator[Progress]:
    """Divide the progress bar among the methods, the region test, each statistic and the searchlight, in turn."""
    shares = [9, 1] + [statistic.relative_time for statistic in statistics]
    if has_searchlight:
        shares.append(8)
    return iter(progress.divide(shares))


def seen_by_tests(dataset: Dataset, folds: list[Fold]) -> Dataset:
    """Keep what the tests of regions see: the samples that some fold trains on, with any sites as confounds."""
    rows = training_samples(folds)
    dataset = replace(dataset, targets=dataset.targets.with_sites_as_confounds())
    return dataset if len(rows) == len(dataset.X) else dataset.with_rows(rows)
