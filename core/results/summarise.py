"""Turning a finished analysis into a result: its summary and its files."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.analyse import Analysis
from ..analysis.cross_decoding import exchangeability_of
from ..analysis.gaps import is_pair
from ..analysis.method_run import MethodResult
from ..analysis.searchlight import Searchlight
from ..analysis.single_modalities import SingleModalities
from ..analysis.subgroups import mean_within
from ..data.dataset import Dataset
from ..data.formats.cells import name_key
from ..data.spaces.connectome import ConnectomeSpace
from ..data.spaces.space import Files
from ..data.targets import Targets
from ..data.task import Task
from ..evidence import LEVEL
from ..evidence.performance import Performance
from ..evidence.refit import RefitNull
from ..evidence.region_test import RegionTest
from ..fitting.crossval import Scored
from ..fitting.folds import describe_folds, training_samples
from ..methods import Method
from ..settings import RunSettings
from .analysis_summary import (
    METHOD_SUMMARIES,
    AnalysisSummary,
    BestModality,
    ClassifierSummary,
    GapDifference,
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

_MAX_GROUPS_IN_WORDS = 4


def analysis_result(
    analysis: Analysis,
    settings: RunSettings,
    inputs: dict[str, str],
    command: str | None,
) -> Result[AnalysisSummary]:
    """Summarise an analysis, and make its tables and maps. `inputs` are the checksums of its files."""
    dataset, results = analysis.dataset, analysis.methods
    is_transfer = bool(dataset.test_classes)
    trained = dataset.targets.take(training_samples(analysis.folds))
    files = _analysis_files(analysis)
    summary = AnalysisSummary(
        **dataset_fields(dataset, counted=dataset.targets.take(np.sort(results[0].tested))),
        notes=[*dataset.notes, *analysis.notes],
        command=command,
        n_folds=len(analysis.folds),
        validation=describe_folds(trained, len(analysis.folds), dataset.group_name),
        preprocessing=dataset.steps,
        methods={result.method.name: summarise_method(dataset, result, is_transfer) for result in results},
        readouts={
            name: _summarise_readout(dataset, result, name) for result in results for name in result.method.readouts
        },
        region_test=_summarise_region_test(analysis.region_test, trained) if analysis.region_test else None,
        searchlight=_summarise_searchlight(analysis.searchlight) if analysis.searchlight else None,
        test_classes=list(dataset.test_classes) or None,
        why_no_permutations=exchangeability_of(dataset, analysis.folds).obstacle,
        settings=settings,
        inputs=inputs,
        estimators=[result.method.name for result in results if not result.method.model.can_be_saved] or None,
        gap_differences=gap_differences(files.tables.get("gaps"), settings.score_by),
        n_training=len(trained.y) if is_transfer else None,
        confounds_checked=bool(trained.confounds) and not all(fit.lacked_inner_folds for fit in results[0].fits),
    )
    return Result(summary, files)


def _analysis_files(analysis: Analysis) -> Files:
    dataset, test = analysis.dataset, analysis.region_test
    maps = {name: values for result in analysis.methods for name, values in result.maps.items()}
    if test and not (test.withheld or dataset.space.has_connections):  # a connection is in two regions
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
        class_sizes = np.bincount(counted.y[counted.is_known], minlength=len(targets.classes)).tolist()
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
        "connectivity": dataset.space.measure if isinstance(dataset.space, ConnectomeSpace) else None,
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


def summarise_method(dataset: Dataset, result: MethodResult, is_transfer: bool) -> ClassifierSummary | RegressorSummary:
    method, null, task = result.method, result.null, dataset.targets.task
    reports = [fit.fitted.solver_report for fit in result.fits]
    duality_gaps = [report["duality_gap"] for report in reports if "duality_gap" in report]
    scores = score_fields(Scored(dataset.targets, result.tested, result.decisions, result.guesses), result.performance)
    return METHOD_SUMMARIES[task.name](
        **scores,
        title=method.title,
        description=method.model.description,
        citation=method.model.citation,
        details=_method_details(method, task),
        **null_fields(null),
        is_transfer=is_transfer,
        n_features=dataset.regions.n_labelled if method.model.needs_regions else dataset.regions.n_distinct,
        anova=method.pipeline.anova,
        moved_thresholds=result.moved_thresholds,
        largest_duality_gap=max(duality_gaps, default=None),
        seconds=result.seconds,
        within=mean_within(result.subgroups),
        best_modality=_summarise_best_modality(result.single_modalities) if result.single_modalities else None,
    )


def score_fields(scored: Scored, performance: Performance) -> dict[str, Any]:
    """Fill in the fields of a `MethodSummary` that say how well it predicted."""
    targets = scored.targets
    scores = targets.task.all_scores(targets.y[scored.tested], scored.decisions, scored.guesses)
    return scores | performance_fields(performance)


def null_fields(null: RefitNull | None) -> dict[str, Any]:
    """Fill in the fields of a `MethodSummary` that permutations give, if there were any."""
    if null is None:
        return {}
    return {
        "p_value": null.p_value,
        "forced_choice_p": null.forced_choice_p,
        "n_permutations": len(null.scores),
        "studentised": null.studentised,
        "statistics": list(null.statistics),
    }


def performance_fields(performance: Performance) -> dict[str, Any]:
    """Fill in the fields of a `MethodSummary` that judge its score, and any forced choice."""
    names = ("chance", "interval", "resampled_groups", "above_chance", "is_tied_to_time")
    fields = {name: getattr(performance, name) for name in names}
    if forced := performance.forced_choice:
        fields |= {
            "forced_choice": forced.score,
            "forced_choice_interval": forced.interval,
            "forced_choice_groups": len(forced.by_group),
        }
    return fields


def gap_differences(gaps: pd.DataFrame | None, named_columns: Iterable[str]) -> list[GapDifference] | None:
    """Select from the table `gaps` the comparisons that are put into sentences: of named columns with a few groups."""
    if gaps is None:
        return None
    differences, wanted = [], set(map(name_key, named_columns))
    for (method, column), rows in gaps.groupby(["method", "column"], sort=False):
        if name_key(column) not in wanted or len(rows) > _MAX_GROUPS_IN_WORDS:
            continue
        other = rows["subgroup"].iloc[1] if is_pair(rows) else None
        for row in (rows.head(1) if other else rows).itertuples():
            interval = row.difference_low, row.difference_high
            differences.append(
                GapDifference(
                    method=method,
                    column=column,
                    subgroup=row.subgroup,
                    other=other,
                    difference=row.difference,
                    interval=interval,
                )
            )
    return differences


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
