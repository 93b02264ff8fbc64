"""Whether combining the modalities helps. Each is fitted alone, in the same folds."""

from dataclasses import dataclass

from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..evidence.intervals import paired_difference
from ..evidence.performance import Performance, assess_performance
from ..fitting.crossval import Validation, cross_validate
from ..fitting.features import Features


@dataclass(frozen=True)
class SingleModalities:
    """Each modality's score alone, and how the combination compares with the best of them.

    The best is chosen after the fact, which can only understate what the combination gains.
    """

    scores: dict[str, Performance]
    best: str
    difference: tuple[float, float, float]  # the combination less the best, and its 95% interval


def score_single_modalities(
    dataset: Dataset, combined: Validation, workers: Workers = SERIAL, progress: Progress = SILENT
) -> SingleModalities:
    """Cross-validate the pipeline of `combined` on each modality that it can take, and compare it with the best."""
    targets, pipeline = dataset.targets, combined.pipeline
    folds = [fit.fold for fit in combined.fits]
    scores, guesses = {}, {}
    for number, name in enumerate(dataset.spaces):
        progress(number / len(dataset.spaces), f"{pipeline.default.title}: {name} alone")
        modality = dataset.of_modalities([name])
        if modality.has_atlas or not pipeline.default.needs_regions:
            features = Features(modality.X, modality.regions, workers)
            validation = cross_validate(features, targets, pipeline, folds, workers)
            scores[name] = assess_performance(validation, pipeline.seed)
            guesses[name] = validation.guesses
    best = max(scores, key=lambda name: scores[name].score)
    y, groups = targets.y[combined.tested], targets.groups[combined.tested]
    difference = paired_difference(y, combined.guesses, guesses[best], groups, targets.task, pipeline.seed)
    return SingleModalities(scores, best, difference)
