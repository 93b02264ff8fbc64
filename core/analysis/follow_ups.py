"""What a reviewer asks next of some designs, and so is always computed for them."""

from dataclasses import dataclass, replace

import numpy as np

from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers, one_blas_thread
from ..evidence.class_distances import ClassDistances, class_distances
from ..fitting.folds import training_samples
from ..settings import ModelSettings
from .analyse import Analysis, seen_by_tests
from .baseline import Baseline, fit_baseline
from .connections import FeatureEffects, Motion, connection_effects, find_motion
from .networks import Wholes, analyse_networks, analyse_pairs
from .transfer import Transfer, find_transfer


@dataclass(frozen=True)
class FollowUps:
    baseline: Baseline | None = None  # with confounds
    class_distances: ClassDistances | None = None  # with more than two classes
    transfer: Transfer | None = None  # in cross-decoding
    networks: Wholes | None = None  # if the atlas has any
    network_pairs: Wholes | None = None  # of connectomes, as are the next two
    connections: FeatureEffects | None = None
    motion: Motion | None = None


def follow_up(
    analysis: Analysis, settings: ModelSettings, workers: Workers = SERIAL, progress: Progress = SILENT
) -> FollowUps:
    dataset, folds, answers = analysis.dataset, analysis.folds, FollowUps()
    with one_blas_thread():
        if dataset.targets.confounds:
            fits = {result.method.name: result.fits for result in analysis.methods}
            answers = replace(answers, baseline=fit_baseline(dataset.targets, folds, fits, settings.seed))
        if analysis.region_test is None:
            return answers

        training = seen_by_tests(dataset, folds)
        for_networks, for_pairs, progress = progress.divide(
            [bool(dataset.networks), 3 * dataset.space.has_connections, 1]
        )
        answers = replace(
            answers,
            networks=analyse_networks(analysis, settings, workers, for_networks),
            network_pairs=analyse_pairs(analysis, settings, workers, for_pairs),
            connections=connection_effects(training, settings, workers),
            motion=find_motion(training, settings),
        )
        if len(dataset.targets.classes) > 2 and not analysis.region_test.withheld:
            draws, part = (settings.region_permutations, settings.seed), progress.part(0, 0.5)
            distances = class_distances(training.X, training.targets, dataset.regions, *draws, workers, part)
            answers = replace(answers, class_distances=distances)
        if dataset.test_classes:
            rows = training_samples(folds), np.sort(analysis.methods[0].tested)
            persons = np.concatenate([np.unique(dataset.targets.groups[of_contrast]) for of_contrast in rows])
            transfer = find_transfer(training, dataset.with_rows(rows[1]), persons, workers, progress.part(0.5, 1))
            answers = replace(answers, transfer=transfer)
    return answers
