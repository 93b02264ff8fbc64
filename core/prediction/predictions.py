"""Running a model on new samples, and what comes of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ..base.arrays import Array, Bools, Floats, Ints, mean_by, recode
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..fitting.crossval import Scored
from ..fitting.folds import Fold
from ..fitting.predictor import Cleaned, Decided, Predictor
from .new_sites import NewSamples
from .saved import FinalFit


@dataclass(frozen=True)
class Answers:
    """What one model says of some samples."""

    decisions: Floats  # (samples, outputs)
    guesses: Array  # (samples,) as the task scores them
    contributions: Floats  # (samples, regions)
    calibrated: pd.DataFrame  # a row for each sample, with probabilities or a gap

    @classmethod
    def of(cls, predictor: Predictor, decided: Decided, dataset: Dataset, rows: Ints) -> Self:
        """Classify and calibrate what a predictor has decided for these rows of the data set."""
        task, (decisions, contributions) = dataset.scored_task, decided
        calibration = predictor.calibration
        columns = calibration.columns(task, decisions, dataset.targets.y[rows]) if calibration else {}
        calibrated = pd.DataFrame(columns, index=range(len(rows)))
        return cls(decisions, task.guesses(decisions, predictor.offset), contributions, calibrated)

    @classmethod
    def join(cls, parts: list["Answers"], order: Ints) -> Self:
        """Stack the answers of several fits, and put their rows in this order."""
        return cls(
            np.concatenate([part.decisions for part in parts])[order],
            np.concatenate([part.guesses for part in parts])[order],
            np.concatenate([part.contributions for part in parts])[order],
            pd.concat([part.calibrated for part in parts]).iloc[order].reset_index(drop=True),
        )


@dataclass(frozen=True)
class Predictions:
    """Every method's answers for all the new samples, the reference ones included."""

    dataset: Dataset
    is_reference: Bools
    by_method: dict[str, Answers]
    by_region: list[Answers]  # of each named region alone, if the model has own scores
    samples: pd.DataFrame  # a row for each: its `fold`, and for a trained model its `distance` and whether `outside`
    fits: pd.DataFrame  # a row for each method and fold, as in fits.tsv
    sites: Ints | None = None  # (samples,) if there are several, and reference people have set the level of some

    @property
    def listed(self) -> Ints:
        """The samples that were to be predicted: all but the reference ones."""
        return np.flatnonzero(~self.is_reference)

    @property
    def tested(self) -> Ints:
        """Those of them whose target is known."""
        return np.flatnonzero(self.dataset.targets.is_known & ~self.is_reference)

    def scored(self, answers: Answers) -> Scored:
        tested = self.tested
        targets, decisions, guesses = self.dataset.targets, answers.decisions[tested], answers.guesses[tested]
        if self.sites is None or targets.task.categorical:
            return Scored(targets, tested, decisions, guesses)
        # The sites' levels came from their reference people's targets, so only what lies within sites is scored.
        sites, y = recode(self.sites[tested]), targets.y.copy()
        levels = mean_by(sites, y[tested])[sites]
        y[tested] -= levels
        centred = guesses - mean_by(sites, guesses)[sites]
        return Scored(replace(targets, y=y), tested, decisions - levels[:, None], centred)


def predict(new: NewSamples, fits: Iterable[tuple[Fold, FinalFit]]) -> Predictions:
    """Predict each fold's `test` rows of the new samples by its fit. Together the folds must hold each row once."""
    dataset, regions = new.dataset, new.dataset.regions
    by_method: dict[str, list[Answers]] = {}
    by_fold_and_region, samples, fit_rows = [], [], []
    for number, (fold, fit) in enumerate(fits, 1):
        cleaned, reference = new.clean(fit, fold.test), new.clean(fit, np.flatnonzero(new.is_reference))
        for name, predictor in fit.predictors.items():
            decisions, contributions = predictor.decide(cleaned, regions)
            decided = Decided(decisions - new.site_offsets(predictor, reference)[fold.test], contributions)
            by_method.setdefault(name, []).append(Answers.of(predictor, decided, dataset, fold.test))
            fit_rows.append({"method": name, "fold": number, **_describe_fit(predictor, fold, new)})
        by_fold_and_region.append(_own_answers(fit, cleaned, dataset, fold.test))
        distances = fit.norms.distances(cleaned.X, new.covered)
        columns = {"fold": number, "distance": distances, "outside": distances > fit.norms.far}
        samples.append(pd.DataFrame(columns, index=fold.test))

    sample_table, sites = pd.concat(samples), recode(new.aligned_sites.astype(str))
    order = np.argsort(sample_table.index.to_numpy())
    return Predictions(
        dataset=dataset,
        is_reference=new.is_reference,
        by_method={name: Answers.join(parts, order) for name, parts in by_method.items()},
        by_region=[Answers.join(list(parts), order) for parts in zip(*by_fold_and_region, strict=True)],
        samples=sample_table.sort_index(),
        fits=pd.concat(rows for _, rows in pd.DataFrame(fit_rows).groupby("method", sort=False)),
        sites=sites if sites.any() else None,
    )


def _own_answers(fit: FinalFit, cleaned: Cleaned, dataset: Dataset, rows: Ints) -> list[Answers]:
    regions, answers = dataset.regions, []
    for position, predictor in zip(regions.named, fit.own_predictors, strict=False):
        of_region = Cleaned(cleaned.X[:, regions.columns(position)], cleaned.confound_terms)
        one_region = FeatureGroups.single_group(regions.sizes[position], regions.tabular_groups[position])
        answers.append(Answers.of(predictor, predictor.decide(of_region, one_region), dataset, rows))
    return answers


def _describe_fit(predictor: Predictor, fold: Fold, new: NewSamples) -> dict[str, float]:
    regions = new.dataset.regions
    return {
        "n_train": len(fold.train),
        "n_test": int((~new.is_reference[fold.test]).sum()),
        "n_voxels": (regions if predictor.selected is None else regions.take(predictor.selected)).n_distinct,
        "parameter": np.nan if predictor.parameter is None else predictor.parameter,
        **predictor.solver_report,
    }
