"""Does combining the modalities help? Each is fitted alone, in the same folds."""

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
    """The best is chosen after the fact, which can only understate what the combination gains."""

    scores: dict[str, Performance]
    best: str
    difference: tuple[float, float, float]  # the combination less the best, and its 95% interval


def single_modalities(
    dataset: Dataset, combined: Validation, workers: Workers = SERIAL, progress: Progress = SILENT
) -> SingleModalities:
    targets, pipeline, folds = dataset.targets, combined.pipeline, [fit.fold for fit in combined.fits]
    scores, guesses = {}, {}
    for number, name in enumerate(dataset.spaces):
        progress(number / len(dataset.spaces), f"{pipeline.default.title}: {name} alone")
        own = dataset.of_modalities([name])
        if own.has_atlas or not pipeline.default.needs_regions:
            alone = cross_validate(Features(own.X, own.regions, workers), targets, pipeline, folds, workers)
            scores[name], guesses[name] = assess_performance(alone, pipeline.seed), alone.guesses
    best, tested = max(scores, key=lambda name: scores[name].score), combined.tested
    difference = paired_difference(
        targets.y[tested], combined.guesses, guesses[best], targets.groups[tested], targets.task, pipeline.seed
    )
    return SingleModalities(scores, best, difference)
