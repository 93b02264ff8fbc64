"""Each region's own score: one method on that region's features alone, in the same folds."""

from dataclasses import dataclass

import numpy as np

from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..evidence.performance import Performance, judge
from ..fitting.crossval import Pipeline, cross_validate
from ..fitting.features import Features
from ..fitting.folds import Fold

_BRIEF_FITS = 2000  # fewer are not worth starting processes for


@dataclass(frozen=True, eq=False)
class _Shared:
    dataset: Dataset
    pipeline: Pipeline
    folds: list[Fold]


def own_scores(
    dataset: Dataset, pipeline: Pipeline, folds: list[Fold], workers: Workers = SERIAL, progress: Progress = SILENT
) -> dict[int, Performance]:
    """By the position of each named region."""
    positions = dataset.regions.named.tolist()
    is_brief = len(positions) * len(folds) * len(pipeline.candidates) < _BRIEF_FITS
    scores: list[Performance] = []
    for score in workers.spread(_alone, _Shared(dataset, pipeline, folds), positions, brief=is_brief):
        scores.append(score)
        progress(len(scores) / len(positions), f"Own scores: region {len(scores)} of {len(positions)}")
    return dict(zip(positions, scores, strict=True))


def _alone(shared: _Shared, position: int) -> Performance:
    dataset = shared.dataset
    columns = dataset.regions.columns(position)
    X = np.ascontiguousarray(dataset.X[:, columns])
    alone = FeatureGroups.one(X.shape[1], is_tabular=dataset.regions.tabular_groups[position])
    validation = cross_validate(Features(X, alone), dataset.targets, shared.pipeline, shared.folds)
    return judge(validation, shared.pipeline.seed)
