"""Running methods on one data set: their cross-validation, readouts, refit permutations and final models."""

import time
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..base.arrays import Array, Floats, Ints
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..data.sampling.sites import final_targets
from ..evidence.performance import Performance, assess_performance
from ..evidence.refit import RefitNull, refit_permutations
from ..fitting.calibration import held_out_calibration
from ..fitting.crossval import FoldFit, Validation, cross_validate
from ..fitting.features import Features
from ..fitting.folds import Fold, training_samples
from ..fitting.predictor import Predictor
from ..methods import Method
from ..readouts.kernel_weights import kernel_weights
from ..readouts.ranking import Ranking
from ..settings import ModelSettings
from .cross_decoding import exchangeability_of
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
class MethodRun:
    """All that the methods of one analysis share. With `keeps_models`, each is calibrated and fitted on all samples."""

    dataset: Dataset
    folds: list[Fold]
    settings: ModelSettings
    workers: Workers = SERIAL
    keeps_models: bool = False

    def results(
        self, methods: list[Method], progress: Progress = SILENT, features: Features | None = None
    ) -> list[MethodResult]:
        """Run each method. Any `features` are the data set's, with some of their products already made.

        Those with a kernel for each region go first, since the others' one kernel is the sum of theirs.
        """
        features = features or Features(self.dataset.X, self.dataset.regions, self.workers)
        in_turn = sorted(methods, key=lambda method: not method.model.needs_regions)
        results = {
            method.name: self._run(method, features, progress.part(turn / len(methods), (turn + 1) / len(methods)))
            for turn, method in enumerate(in_turn)
        }
        return [results[method.name] for method in methods]

    def _run(self, method: Method, features: Features, progress: Progress) -> MethodResult:
        dataset, folds, settings, workers = self.dataset, self.folds, self.settings, self.workers
        has_modalities = len(dataset.spaces) > 1
        shares = [1, 1 if has_modalities else 0, settings.permutations / 2]
        fitting, comparing, permuting = progress.divide(shares)
        fitting(0, f"{method.title}: forming kernels")
        started = time.perf_counter()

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
        is_saved = self.keeps_models and method.model.can_be_saved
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
            calibrated=held_out_calibration(validation) if self.keeps_models else {},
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


def method_notes(result: MethodResult) -> list[Note]:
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
