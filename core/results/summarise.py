"""An analysis in memory, as a result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regionlens.core.analysis.analyse import Analysis, MethodResult
from regionlens.core.data.dataset import Dataset
from regionlens.core.data.spaces.space import Files
from regionlens.core.data.task import Task
from regionlens.core.evidence import LEVEL
from regionlens.core.evidence.exchange import Exchange
from regionlens.core.evidence.intervals import score_interval
from regionlens.core.evidence.region_test import RegionTest
from regionlens.core.fitting.folds import describe_folds
from regionlens.core.methods import Method
from regionlens.core.results.analysis_summary import (
    METHOD_SUMMARIES,
    AnalysisSummary,
    AppliedTo,
    ClassifierSummary,
    ReadoutSummary,
    RegionTestSummary,
    RegressorSummary,
)
from regionlens.core.results.result import Result
from regionlens.core.results.tables import analysis_tables, map_names
from regionlens.core.settings import RunSettings


@dataclass(frozen=True)
class Transfer:
    """Of an analysis that was trained on one data set and tested on another."""

    trained_on: Dataset
    tested_on: Dataset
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
    dataset, results = analysis.dataset, analysis.methods
    own_validation = describe_folds(dataset.targets, len(analysis.folds), dataset.group_name)
    summary = AnalysisSummary(
        **dataset_fields(dataset, counted=transfer.tested_on if transfer else dataset),
        notes=[*dataset.notes, *analysis.notes],
        command=command,
        n_folds=len(analysis.folds),
        validation=transfer.validation if transfer else own_validation,
        preprocessing=transfer.steps if transfer else dataset.steps,
        methods={result.method.name: _method(dataset, result, settings.seed) for result in results},
        readouts={name: _readout(dataset, result, name) for result in results for name in result.method.readouts},
        region_test=_region_test(analysis.region_test) if analysis.region_test else None,
        why_no_permutations=Exchange(dataset.targets).obstacle,
        settings=settings,
        inputs=inputs,
        applied_to=transfer.applied_to if transfer else None,
        n_training=len(transfer.trained_on.X) if transfer else None,
    )
    maps = {name: values for result in results for name, values in result.maps.items()}
    space = dataset.space
    return Result(
        summary, Files(analysis_tables(analysis)) | space.map_files(maps) | space.reference_files(dataset.regions)
    )


def dataset_fields(dataset: Dataset, counted: Dataset) -> dict[str, Any]:
    """Those of a `DataSummary`, with the samples and groups of `counted`."""
    targets = dataset.targets
    return {
        "n_samples": len(counted.X),
        "n_groups": len(counted.group_names),
        "class_sizes": np.bincount(counted.targets.y).tolist() if targets.task.categorical else [],
        "n_voxels": dataset.X.shape[1],
        "n_regions": len(dataset.regions.named),
        "classes": list(targets.classes),
        "target": dataset.target_name,
        "group": dataset.group_name,
        "between_subjects": targets.between,
        "time_series": targets.timed,
        "space": dataset.space.kind,
        "mni": dataset.space.mni,
        "atlas": dataset.atlas_name,
        "atlas_digest": dataset.atlas_digest,
        "mask": dataset.mask_source,
        "grid": dataset.space.describe(),
    }


def _region_test(test: RegionTest) -> RegionTestSummary:
    return RegionTestSummary(
        n_permutations=test.n_permutations,
        exact=test.exact,
        smallest_p=test.smallest_p,
        withheld=test.withheld,
        counterbalanced=test.counterbalanced,
        n_flips=test.n_flips,
        whitened=test.whitened,
        weighted=test.weighted,
        n_supported=None if test.withheld else int((test.p <= LEVEL).sum()),
    )


def _readout(dataset: Dataset, result: MethodResult, name: str) -> ReadoutSummary:
    readout = result.method.readouts[name]
    return ReadoutSummary(
        method=result.method.name,
        title=f"{result.method.title} {readout.title}",
        meaning=readout.meaning,
        sparse=readout.sparse,
        signed=readout.signed,
        maps=map_names(dataset, len(result.maps[name])),
        definition=readout.definition,
        citation=readout.citation,
    )


def _method(dataset: Dataset, result: MethodResult, seed: int) -> ClassifierSummary | RegressorSummary:
    targets, method, null = dataset.targets, result.method, result.null
    task, y = targets.task, targets.y[result.tested]
    groups = targets.groups[result.tested]
    if not np.ptp(groups):  # new data of one run or subject: its blocks are all that can be resampled
        groups = targets.blocks[result.tested]
    low, high = score_interval(y, result.guesses, groups, task, seed)
    reports = [fit.fitted.solver_report for fit in result.fits]
    scores: dict[str, Any] = task.all_scores(y, result.decisions, result.guesses)
    return METHOD_SUMMARIES[task.name](
        **scores,
        title=method.title,
        description=method.model.description,
        citation=method.model.citation,
        details=_details(method, task),
        chance=task.chance,
        interval=(low, high),
        resampled_groups=len(np.unique(groups)),
        p_value=null.p_value if null else None,
        n_permutations=len(null.scores) if null else 0,
        studentised=bool(null and null.studentised),
        statistics=list(null.statistics) if null else [],
        above_chance=_is_above_chance(result, low, task),
        anova=method.pipeline.anova,
        moved_thresholds=result.moved_thresholds,
        largest_duality_gap=max((own["duality_gap"] for own in reports if "duality_gap" in own), default=None),
        seconds=result.seconds,
    )


def _is_above_chance(result: MethodResult, low: float, task: Task) -> bool:
    """By the permutations, if there were enough to reach the level; otherwise by the interval's lower end."""
    if result.null and 1 / (1 + len(result.null.scores)) <= LEVEL:
        return result.null.p_value <= LEVEL and result.score > task.chance
    shown = METHOD_SUMMARIES[task.name].format  # an interval must never seem to touch chance and yet clear it
    return low > task.chance and shown(low) != shown(task.chance)


def _details(method: Method, task: Task) -> list[str]:
    model, details = method.model, []
    grid = [candidate.parameter for candidate in method.pipeline.candidates]
    if len(grid) > 1:
        among = f"powers of ten from {grid[0]:g} to {grid[-1]:g}"
        details.append(f"{task.parameter_name} chosen on inner folds among {among}")
    elif model.parameter is not None:
        details.append(f"{task.parameter_name} = {model.parameter:g}")
    if model.one_against_rest and task.n_outputs > 1:
        details.append("one against the rest")
    return [*details, *model.details(), *(text for readout in method.readouts.values() for text in readout.details())]
