"""Turning a finished analysis into a result: its summary and its files."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..analysis.analyse import Analysis, MethodResult
from ..analysis.cross_decoding import NO_PERMUTATIONS
from ..analysis.searchlight import Searchlight
from ..analysis.single_modalities import SingleModalities
from ..analysis.subgroups import mean_within
from ..data.dataset import Dataset
from ..data.spaces.space import Files
from ..data.targets import Targets
from ..data.task import Task
from ..evidence import LEVEL
from ..evidence.exchangeability import Exchangeability
from ..evidence.region_test import RegionTest
from ..fitting.folds import describe_folds, training_samples
from ..methods import Method
from ..settings import RunSettings
from .analysis_summary import (
    METHOD_SUMMARIES,
    AnalysisSummary,
    AppliedTo,
    BestModality,
    ClassifierSummary,
    ReadoutSummary,
    RegionTestSummary,
    RegressorSummary,
    SearchlightSummary,
)
from .null_files import REGION_NULLS, null_image
from .result import Result
from .searchlight_files import searchlight_files
from .summary import space_fields
from .tables import analysis_tables, map_names


@dataclass(frozen=True)
class Transfer:
    """What a summary needs to know of an analysis that was trained on one data set and tested on another."""

    training_data: Dataset
    applied_to: AppliedTo
    validation: str
    steps: list[str]


def analysis_result(
    analysis: Analysis,
    settings: RunSettings,
    inputs: dict[str, str],
    command: str | None,
    transfer: Transfer | None = None,
) -> Result[AnalysisSummary]:
    """Summarise an analysis, and make its tables and maps. `inputs` are the checksums of its files."""
    dataset, results = analysis.dataset, analysis.methods
    is_transfer = bool(transfer or dataset.test_classes)
    trained = dataset.targets.take(training_samples(analysis.folds))
    if transfer:
        validation = transfer.validation
        n_training = len(transfer.training_data.X)
    else:
        validation = describe_folds(trained, len(analysis.folds), dataset.group_name)
        n_training = len(trained.y)
    why_no_permutations = NO_PERMUTATIONS if dataset.test_classes else Exchangeability(trained).obstacle
    summary = AnalysisSummary(
        **dataset_fields(dataset, counted=dataset.targets.take(np.sort(results[0].tested))),
        notes=[*dataset.notes, *analysis.notes],
        command=command,
        n_folds=len(analysis.folds),
        validation=validation,
        preprocessing=transfer.steps if transfer else dataset.steps,
        methods={result.method.name: _summarise_method(dataset, result, is_transfer) for result in results},
        readouts={
            name: _summarise_readout(dataset, result, name) for result in results for name in result.method.readouts
        },
        region_test=_summarise_region_test(analysis.region_test, trained) if analysis.region_test else None,
        searchlight=_summarise_searchlight(analysis.searchlight) if analysis.searchlight else None,
        test_classes=list(dataset.test_classes) or None,
        why_no_permutations=why_no_permutations,
        settings=settings,
        inputs=inputs,
        applied_to=transfer.applied_to if transfer else None,
        n_training=n_training if is_transfer else None,
        confounds_checked=bool(trained.confounds) and not all(fit.lacked_inner_folds for fit in results[0].fits),
    )
    return Result(summary, _analysis_files(analysis))


def _analysis_files(analysis: Analysis) -> Files:
    dataset, test = analysis.dataset, analysis.region_test
    maps = {name: values for result in analysis.methods for name, values in result.maps.items()}
    if test and not test.withheld:
        maps["region_z"] = np.repeat(np.nan_to_num(test.z), dataset.regions.sizes)[None]
    files = Files(analysis_tables(analysis))
    files |= dataset.space.map_files(maps)
    files |= dataset.space.reference_files(dataset.regions)
    if dataset.lookalikes is not None:
        files |= Files({"lookalikes": dataset.lookalikes})
    if test:
        files |= Files(images={REGION_NULLS[column]: null_image(null) for column, null in test.nulls.items()})
    if analysis.searchlight:
        files |= searchlight_files(analysis.searchlight, dataset)
    return files


def dataset_fields(dataset: Dataset, counted: Targets) -> dict[str, Any]:
    """Fill in the fields of a `DataSummary`, counting the samples and groups of `counted`."""
    targets = dataset.targets
    class_sizes = []
    if targets.task.categorical:
        class_sizes = np.bincount(counted.y, minlength=len(targets.classes)).tolist()
    return {
        "n_samples": len(counted.y),
        "n_groups": counted.n_groups,
        "class_sizes": class_sizes,
        "n_voxels": dataset.regions.n_distinct,
        "n_regions": len(dataset.regions.named),
        "classes": list(targets.classes),
        "target": dataset.target_name,
        "group": dataset.group_name,
        "between_subjects": targets.is_between_groups,
        "time_series": targets.timed,
        **space_fields(dataset),
        "atlas": dataset.atlas_name,
        "atlas_digest": dataset.atlas_digest,
        "mask": dataset.mask_source,
        "grid": dataset.space.describe(),
    }


def _summarise_region_test(test: RegionTest, targets: Targets) -> RegionTestSummary:
    return RegionTestSummary(
        n_permutations=test.n_permutations,
        exact=test.exact,
        smallest_p=test.smallest_p,
        withheld=test.withheld,
        counterbalanced=test.counterbalanced,
        swapped_classes=test.swapped_classes,
        decorrelated=test.decorrelated,
        n_flips=test.n_flips,
        whitened=not test.withheld,
        weighted=targets.is_between_groups and not test.withheld,
        n_supported=None if test.withheld else int((test.p <= LEVEL).sum()),
    )


def _summarise_searchlight(searchlight: Searchlight) -> SearchlightSummary:
    spheres, test, outcome = searchlight.spheres, searchlight.test, searchlight.test.outcome
    return SearchlightSummary(
        radius=spheres.radius,
        n_spheres=len(spheres.columns),
        median_size=spheres.median_size,
        n_permutations=test.n_permutations,
        n_flips=test.n_flips,
        smallest_p=outcome.smallest_p if outcome else None,
        withheld=test.withheld,
        n_supported=int((outcome.p <= LEVEL).sum()) if outcome else None,
        seconds=searchlight.seconds,
    )


def _summarise_readout(dataset: Dataset, result: MethodResult, name: str) -> ReadoutSummary:
    readout, nouns = result.method.readouts[name], asdict(dataset.space.nouns)
    return ReadoutSummary(
        method=result.method.name,
        title=f"{result.method.title} {readout.title}",
        meaning=readout.meaning.format(**nouns),
        sparse=readout.sparse,
        signed=readout.signed,
        maps=map_names(dataset, len(result.maps[name])),
        definition=readout.definition and readout.definition.format(**nouns),
        citation=readout.citation,
    )


def _summarise_method(
    dataset: Dataset, result: MethodResult, is_transfer: bool
) -> ClassifierSummary | RegressorSummary:
    targets, method, null = dataset.targets, result.method, result.null
    task, y = targets.task, targets.y[result.tested]
    performance = result.performance
    reports = [fit.fitted.solver_report for fit in result.fits]
    duality_gaps = [report["duality_gap"] for report in reports if "duality_gap" in report]
    scores: dict[str, Any] = task.all_scores(y, result.decisions, result.guesses)
    if forced := performance.forced_choice:
        scores |= {
            "forced_choice": forced.score,
            "forced_choice_interval": forced.interval,
            "forced_choice_groups": len(forced.by_group),
            "forced_choice_p": null.forced_choice_p if null else None,
        }
    return METHOD_SUMMARIES[task.name](
        **scores,
        title=method.title,
        description=method.model.description,
        citation=method.model.citation,
        details=_method_details(method, task),
        chance=performance.chance,
        interval=performance.interval,
        resampled_groups=performance.resampled_groups,
        p_value=null.p_value if null else None,
        n_permutations=len(null.scores) if null else 0,
        studentised=bool(null and null.studentised),
        statistics=list(null.statistics) if null else [],
        above_chance=performance.above_chance,
        is_transfer=is_transfer,
        is_tied_to_time=performance.is_tied_to_time,
        n_features=dataset.regions.n_labelled if method.model.needs_regions else dataset.regions.n_distinct,
        anova=method.pipeline.anova,
        moved_thresholds=result.moved_thresholds,
        largest_duality_gap=max(duality_gaps, default=None),
        seconds=result.seconds,
        within=mean_within(result.subgroups),
        best_modality=_summarise_best_modality(result.single_modalities) if result.single_modalities else None,
    )


def _summarise_best_modality(alone: SingleModalities) -> BestModality:
    difference, low, high = alone.difference
    return BestModality(
        name=alone.best, score=alone.scores[alone.best].score, difference=difference, interval=(low, high)
    )


def _method_details(method: Method, task: Task) -> list[str]:
    """Describe a method's parameters and those of its readouts, as phrases for the methods paragraph."""
    model, details = method.model, []
    grid = [candidate.parameter for candidate in method.pipeline.candidates]
    if len(grid) > 1:
        among = f"powers of ten from {grid[0]:g} to {grid[-1]:g}"
        details.append(f"{task.parameter_name} chosen on inner folds among {among}")
    elif model.parameter is not None:
        details.append(f"{task.parameter_name} = {model.parameter:g}")
    if model.one_against_rest and task.n_outputs > 1:
        details.append("one against the rest")
    details += model.details()
    for readout in method.readouts.values():
        details += readout.details()
    return details
