"""The follow-ups of an analysis, as parts of its result."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

from ..analysis.analyse import Analysis
from ..analysis.baseline import Baseline
from ..analysis.follow_ups import FollowUps
from ..analysis.transfer import Transfer
from ..data.dataset import Dataset
from ..data.spaces.space import Files
from ..evidence import LEVEL
from ..evidence.class_distances import ClassDistances
from ..evidence.shared_pattern import shared_pattern_test
from .analysis_summary import (
    METHOD_SUMMARIES,
    AnalysisSummary,
    BaselineSummary,
    ClassPairsSummary,
    Gain,
    TransferSummary,
)
from .network_files import with_connections, with_motion, with_networks, with_pairs
from .null_files import CLASS_PAIRS_NULL, null_image
from .result import Result, S
from .summarise import score_fields
from .tables import region_columns

SHARED_COLUMNS = ["p_shared", "similarity"]


def with_follow_ups(result: Result[AnalysisSummary], analysis: Analysis, answers: FollowUps) -> Result[AnalysisSummary]:
    dataset = analysis.dataset
    if answers.networks:
        result = with_networks(result, analysis, answers.networks)
    if answers.network_pairs:
        result = with_pairs(result, analysis, answers.network_pairs)
    if answers.connections:
        result = with_connections(result, analysis, answers.connections)
    if answers.motion:
        result = with_motion(result, answers.motion)
    if answers.baseline:
        details = _summarise_baseline(answers.baseline)
        result = result.with_summary(baseline=details.alone.score, baseline_details=details)
    if answers.class_distances:
        result = _with_class_pairs(result, dataset, answers.class_distances)
    return with_transfer(result, dataset, answers.transfer) if answers.transfer else result


def with_transfer(result: Result[S], dataset: Dataset, transfer: Transfer) -> Result[S]:
    """Add to the table of regions where the tested contrast shares the training one's pattern."""
    if transfer.agreements is None:
        return result.with_summary(transfer=TransferSummary(withheld=transfer.withheld))
    test = shared_pattern_test(transfer.agreements)
    tables = {
        "regions": result.table("regions").join(test[SHARED_COLUMNS]),
        "agreements": region_columns(dataset).join(transfer.agreements, how="inner").reset_index(drop=True),
    }
    return replace(result, files=result.files | Files(tables)).with_summary(transfer=summarise_transfer(test))


def summarise_transfer(test: pd.DataFrame) -> TransferSummary:
    """Count the findings of `shared_pattern_test`."""
    return TransferSummary(n_shared=(test["p_shared"] <= LEVEL).sum(), n_opposite=(test["p_opposite"] <= LEVEL).sum())


def _summarise_baseline(baseline: Baseline) -> BaselineSummary:
    task = baseline.scored.targets.task
    alone = METHOD_SUMMARIES[task.name](
        **score_fields(baseline.scored, baseline.performance),
        title="Confounds alone",
        description="logistic regression, with classes of equal weight" if task.categorical else "ridge regression",
    )
    gains = {name: Gain(difference=gain, interval=(low, high)) for name, (gain, low, high) in baseline.gains.items()}
    return BaselineSummary(alone=alone, gains=gains)


def _with_class_pairs(
    result: Result[AnalysisSummary], dataset: Dataset, pairs: ClassDistances
) -> Result[AnalysisSummary]:
    n_regions, n_pairs = pairs.distances.shape
    first, second = zip(*itertools.combinations(dataset.targets.classes, 2), strict=True)
    table = region_columns(dataset).iloc[np.repeat(dataset.regions.named, n_pairs)].reset_index(drop=True)
    table = table.assign(
        class_a=first * n_regions, class_b=second * n_regions, distance=pairs.distances.ravel(), p_fwe=pairs.p.ravel()
    )
    images = {} if dataset.targets.is_between_groups else {CLASS_PAIRS_NULL: null_image(pairs.null)}
    summary = ClassPairsSummary(n_parts=pairs.n_parts, smallest_p=pairs.smallest_p)
    return replace(result, files=result.files | Files({"class_pairs": table}, images)).with_summary(class_pairs=summary)
