"""Predicting new data with a trained model, which a result holds or which was exported."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Self

import numpy as np

from ..analysis.cross_decoding import check_test_classes
from ..analysis.transfer import Transfer, find_transfer
from ..base.errors import InputError, MissingDataError, counted, joined, listed
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers, one_blas_thread
from ..data.dataset import Dataset
from ..data.formats.cells import value_key
from ..data.layouts.design import NO_TARGET
from ..data.sampling.sites import site_column_of, values_in
from ..data.sources.source import FILES, Source
from ..evidence.fixed_model import require_permutable
from ..fitting.folds import Fold
from ..prediction import matching, shared_people
from ..prediction.new_sites import NewSamples
from ..prediction.predictions import Predictions, predict
from ..prediction.roster import Roster
from ..prediction.saved import FinalFit, Refitter, SavedModel
from ..reporting.command import as_options, command
from ..results.analysis_summary import AnalysisSummary
from ..results.follow_up_files import with_transfer
from ..results.model_file import read_model
from ..results.prediction_summary import PredictionSummary
from ..results.result import Result
from ..results.store import SUMMARY, read_result
from ..results.summarise_prediction import Origin, prediction_result
from ..results.summary import Summary
from ..settings import APPLY_FIXES, ApplySettings, DataSettings, RunSettings
from .kind import Request
from .model_source import TrainedResult, as_trained, training_settings
from .new_data import read_for_model

_SAME_MEAN = 1e-4  # in SDs: new data whose mean is this near to the training mean are the training data


class ApplyRequest(Request):
    """A request to predict new data with a trained model."""

    task = "apply"

    settings: ApplySettings  # the new data's, as the user gave them
    model: Path | None  # a result's folder or an exported model; None for a result that is only in memory
    trained: RunSettings | None = None  # how to read a result's own data, should they be needed

    @classmethod
    def of(cls, result: Result[Summary], new: ApplySettings) -> Self:
        """Ask to apply a result's model to the `new` data."""
        summary = as_trained(result).summary
        if new.test_classes:
            check_test_classes(new.test_classes, summary.classes)
        return cls(
            settings=_with_delay(new, summary.settings.delay),
            model=result.folder.absolute() if result.folder else None,
            trained=training_settings(summary, new.training_data),
        )

    @classmethod
    def of_export(cls, path: Path, new: ApplySettings) -> Self:
        """Ask to apply an exported model to the `new` data."""
        card = _read_export(path).card
        if new.test_classes:
            check_test_classes(new.test_classes, card.classes)
        if new.training_data:
            raise InputError("⟦training_data⟧ is for a result folder. An exported model is never fitted again.")
        return cls(settings=_with_delay(new, card.reading.delay), model=path.absolute())

    def with_data(self, change: Callable[[DataSettings], DataSettings]) -> Self:
        """Change both data sets' settings. Training data that are out of reach are dropped: few runs need them."""
        try:
            trained = self.trained and change(self.trained)
        except InputError:
            trained = None
        return self.model_copy(update={"settings": change(self.settings), "trained": trained})

    def compute(
        self,
        workers: Workers = SERIAL,
        progress: Progress = SILENT,
        source: Source = FILES,
        result: Result[AnalysisSummary] | None = None,
        training_source: Source = FILES,
    ) -> Result[PredictionSummary]:
        """Predict the new data. A Python caller gives the `result` that it holds, and the source of its data."""
        result = result or self._stored_result()
        training = result and TrainedResult(result, self.trained, training_source, workers, progress.part(0, 0.3))
        model = training.model if training else _read_export(self.model or Path())

        dataset, applied_to = read_for_model(model.card, model.space, self.settings, source, progress.part(0.3, 0.6))
        progress(0.6, "Predicting")
        with one_blas_thread():
            new = _prepare(model, dataset, applied_to.settings)
            transfer = None
            if training:
                predictions, transfer = _predict_unseen(training, new, applied_to.settings, progress.part(0.6, 0.95))
            else:
                predictions = _predict_all(model, new.with_notes(_check_overlap(model, new)))
        progress(0.95, "Making the tables")
        name = self.model.name if self.model else "the result in memory"
        missing = {method: share.max() for method, share in matching.missing_weights(model, new.lacking).items()}
        origin = Origin(name, model.card, result, missing)
        applied = prediction_result(predictions, origin, applied_to, self._command(model))
        return (
            with_transfer(applied, predictions.dataset, transfer) if transfer and applied.summary.methods else applied
        )

    def _stored_result(self) -> Result[AnalysisSummary] | None:
        """Open the result whose model is to be applied. None if the model is an exported one."""
        if self.model is None:
            raise InputError("The result that this run was to apply is not known. Apply it afresh.")
        if not (self.model / SUMMARY).is_file():
            return None
        return read_result(self.model, {"analysis": AnalysisSummary})

    def _command(self, model: SavedModel) -> str | None:
        """Write the command that repeats this request. None if the model or the new data are only in memory."""
        new = self.settings.absolute()
        if self.model is None or new.uses_memory:
            return None
        options = as_options(new.but(delay=None, **dict.fromkeys(APPLY_FIXES)))
        if new.delay != model.card.reading.delay:
            options += ["--delay", str(new.delay)]
        return command("apply", self.model, new.data, *options)


def _with_delay(new: ApplySettings, trained_delay: float) -> ApplySettings:
    """Take the model's delay unless the user gave one. A stored request could no longer tell which it was."""
    return new if "delay" in new.model_fields_set else new.but(delay=trained_delay)


def _read_export(path: Path) -> SavedModel:
    if not path.exists():
        raise InputError(f"There is no model at {path}. Check the name.")
    return read_model(path, path.name)


def _prepare(model: SavedModel, dataset: Dataset, settings: ApplySettings) -> NewSamples:
    """Bring new data to the model's features, confounds and sites, and check that they are fit for it."""
    matched, covered = matching.on_model_features(model, dataset, settings)
    new = NewSamples.of(model.card, matched, covered, settings, dataset.target_name)
    notes = matching.unit_notes(model, matched, new.clean(model.fit, np.arange(len(matched.X))).X, covered, settings)
    if new.lacking.any():
        by_method = matching.missing_weights(model, new.lacking)
        shares = {model.card.methods[name].title: share for name, share in by_method.items()}
        lacking, consequence = matching.describe_lacking(model, new.lacking), "Those were set to the training mean."
        notes.append(matching.missing_weight_note(lacking, shares, consequence, matched, settings))
    if settings.permutations:
        require_permutable(matched.targets.take(np.flatnonzero(matched.targets.is_known & ~new.is_reference)))
    if model.card.is_simulated:
        notes.append(Note("simulated", "The model was trained on simulated data.", "notice"))
    if dataset.target_name == NO_TARGET and (settings.target or "").lower() != "none":
        text = (
            f"The new data have no column {model.card.target}, so nothing was scored. "
            "If another holds it, name that with ⟦target⟧."
        )
        notes.append(Note("no-target", text, "notice"))
    return new.with_notes(notes)


def _predict_all(model: SavedModel, new: NewSamples) -> Predictions:
    return predict(new, [(Fold(np.arange(model.card.n_samples), np.arange(len(new.dataset.X))), model.fit)])


def _predict_unseen(
    training: TrainedResult, new: NewSamples, settings: ApplySettings, progress: Progress
) -> tuple[Predictions, Transfer | None]:
    """Predict everyone by a model that has not seen them: the saved one, or else one that is fitted without them.

    Where that takes the training data, a cross-decoding also gets the regions in which it holds.
    """
    model, summary, roster = training.model, training.result.summary, training.roster
    if summary.estimators:
        titles = joined(summary.methods[name].title for name in summary.estimators)
        new = new.with_notes([Note("estimators", f"Estimators are not saved, so {titles} was not applied.", "notice")])
    matches = shared_people.match_people(roster, new.dataset, new.covered, settings)
    names = shared_people.shared_names(new.dataset, matches)
    if not names:
        return _predict_all(model, new), None

    answer = shared_people.as_other_people(roster, new.dataset, settings)
    try:
        refitter = training.refitter
    except MissingDataError as error:
        raise MissingDataError(
            f"The model was trained on {listed(names, 4)}, and must be fitted again without them. {error.text} If they "
            f"are other people, say so with {shared_people.setting_of(answer)}.",
            answer,
        ) from None
    # This release may read the data into other groups than the one that made the result did.
    matches = shared_people.match_people(Roster.of(refitter.dataset), new.dataset, new.covered, settings)
    folds = shared_people.folds_without_shared(refitter.dataset, new.dataset, matches, refitter.settings, answer)

    def fits() -> Iterator[tuple[Fold, FinalFit]]:
        n_all = model.card.n_samples
        with closing(refitter.fit_each([fold.train for fold in folds if len(fold.train) != n_all])) as refits:
            for number, fold in enumerate(folds):
                progress(number / len(folds), f"Fitting without shared people: {number + 1} of {len(folds)}")
                yield fold, model.fit if len(fold.train) == n_all else next(refits)

    predictions = predict(new.with_notes(shared_people.shared_people_notes(names, settings)), fits())
    return predictions, _transfer(refitter, predictions, matches)


def _transfer(refitter: Refitter, predictions: Predictions, matches: shared_people.Matches) -> Transfer | None:
    """Find where the new data's classes share the training classes' pattern, if they are other classes."""
    training, new, rows = refitter.dataset, predictions.dataset, predictions.tested
    if not (new.test_classes and training.has_atlas and len(set(new.targets.y[rows])) == len(new.test_classes)):
        return None
    n_groups = training.targets.n_groups
    of_new = [min(matches[group], default=n_groups + group) for group in np.unique(new.targets.groups[rows])]
    return find_transfer(training, new.with_rows(rows), np.r_[np.arange(n_groups), of_new], refitter.workers)


def _check_overlap(model: SavedModel, new: NewSamples) -> list[Note]:
    """Refuse an exported model's own training data, and warn of its sites. That is all it knows of its people."""
    card, dataset = model.card, new.dataset
    if len(dataset.X) == card.n_samples and not card.is_time_series:
        mean = new.clean(model.fit, np.arange(card.n_samples)).X.mean(axis=0, keepdims=True)
        if model.fit.norms.distances(mean, new.covered)[0] < _SAME_MEAN:
            raise InputError("These are the very data that the model was trained on, so its scores would be too high.")
    trained_sites = set(map(value_key, card.training_sites))
    shared = [
        site
        for site in dict.fromkeys(values_in(dataset, card.reading.harmonise or site_column_of(dataset)))
        if value_key(site) in trained_sites
    ]
    if not shared:
        return [Note("overlap", "An exported model does not know its training people, so none were looked for here.")]
    text = (
        f"the model was trained on people from {counted(len(shared), 'site')} in these data ({listed(shared, 4)}), "
        "and an exported model cannot know them again. If any are here, the scores are too high: leave them out with "
        "⟦drop⟧."
    )
    return [Note("overlap", text, "warning")]
