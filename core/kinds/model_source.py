"""Where a trained model comes from: an exported file, a result that holds it, or a result's data, fitted again."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..base.errors import InputError, MissingDataError, counted, joined
from ..base.progress import Progress
from ..base.workers import SERIAL, Workers, one_blas_thread
from ..data.dataset import Dataset
from ..data.sources.source import FILES, Source
from ..data.spaces.space import Files
from ..prediction.card import ModelCard
from ..prediction.roster import Roster
from ..prediction.saved import FinalFit, Refitter, SavedModel
from ..reporting.model_card import card_of, card_text
from ..results.analysis_summary import AnalysisSummary
from ..results.model_file import MODEL, ROSTER, model_bytes, read_model, read_roster, roster_bytes
from ..results.result import Result
from ..results.summary import Summary
from ..settings import RunSettings
from .own_data import read_again

WHERE_THEY_WENT = "If they have moved, say where with ⟦training_data⟧."
_MIN_PEOPLE = 3  # behind every mean that an exported model holds


def model_files(summary: AnalysisSummary, dataset: Dataset, fit: FinalFit) -> Files:
    """Make the files in which a result keeps its model, and who that was trained on."""
    model = _saved_model(summary, dataset, fit)
    return Files(archives={MODEL: model_bytes(model, card_text(model.card)), ROSTER: roster_bytes(Roster.of(dataset))})


def as_trained(result: Result[Summary]) -> Result[AnalysisSummary]:
    """Refuse a result that has no model to apply or export."""
    summary = result.summary
    if not isinstance(summary, AnalysisSummary) or summary.applied_to:
        name = result.folder.name if result.folder else "This"
        advice = " Choose one subject's result within it." if result.members else ""
        raise InputError(f"{name} is not the result of one 'regionlens run', so it holds no model.{advice}")
    if summary.test_classes:
        raise InputError("This is a cross-decoding. Use an analysis of its training classes alone.")
    if set(summary.estimators or ()) == set(summary.methods):
        titles = joined(method.title for method in summary.methods.values())
        raise InputError(
            f"A scikit-learn estimator ({titles}) is not saved, so it cannot be applied or exported. Use a built-in "
            "method, or fit the estimator to what `regionlens.read` gives."
        )
    return result.of_kind(AnalysisSummary)


def training_settings(summary: AnalysisSummary, moved_to: Path | None) -> RunSettings:
    """Make the settings that read an analysis's data again, from where they are now if they have moved."""
    settings = summary.settings
    if summary.estimators:
        built_in = [name for name in settings.methods if name not in summary.estimators]
        settings = settings.but(methods=built_in, own_scores=settings.own_scores and built_in[0] == settings.methods[0])
    if moved_to is None or settings.uses_memory:
        return settings
    new_data = moved_to.expanduser().absolute()
    if new_data.is_dir() and settings.data.suffix and (new_data / settings.data.name).is_file():
        new_data /= settings.data.name  # the data were one file, and its folder was given
    old_folder, new_folder = (settings.data, new_data) if new_data.is_dir() else (settings.data.parent, new_data.parent)

    def follow(path: Path) -> Path:
        if path.is_relative_to(old_folder):
            return new_folder / path.relative_to(old_folder)
        return path if path.exists() else new_folder.parent / path.name

    features = [str(follow(Path(name))) if Path(name).is_absolute() else name for name in settings.features]
    return settings.with_paths(follow).but(data=new_data, features=features)


@dataclass(frozen=True)
class TrainedResult:
    """An analysis as the source of a model. Its data are read only if `refitter` is asked for."""

    result: Result[AnalysisSummary]
    settings: RunSettings | None  # by which to read its data; None if they are out of reach
    source: Source = FILES
    workers: Workers = SERIAL
    progress: Progress = field(default_factory=Progress)

    @property
    def holds_model(self) -> bool:
        return MODEL in self.result.files.archives

    @cached_property
    def model(self) -> SavedModel:
        if self.holds_model:
            return read_model(self.result.files.archives[MODEL], f"The result's {MODEL}")
        try:
            refitter = self.refitter
        except MissingDataError as error:
            why = "This result was made before results held their models, so the model must be fitted again."
            raise MissingDataError(f"{why} {error.text}") from None
        with one_blas_thread():
            return _saved_model(self.result.summary, refitter.dataset, refitter.fit(progress=self.progress))

    @property
    def roster(self) -> Roster:
        return read_roster(self.result.files.archives[ROSTER]) if self.holds_model else Roster.of(self.refitter.dataset)

    @cached_property
    def refitter(self) -> Refitter:
        """Read the analysis's own data again. They must be unchanged."""
        summary, settings = self.result.summary, self.settings
        if settings is None and not summary.settings.uses_memory:
            raise MissingDataError(f"The analysis's own data are missing. {WHERE_THEY_WENT}")
        settings = settings or summary.settings
        try:
            return Refitter(read_again(summary, settings, self.source, self.progress), settings, self.workers)
        except MissingDataError as error:
            raise MissingDataError(error.text if settings.uses_memory else f"{error.text} {WHERE_THEY_WENT}") from None

    def export(self) -> bytes:
        """Make the file to share."""
        card = self.model.card
        if obstacle := why_not_shared(card):
            raise InputError(obstacle)
        return model_bytes(self.model, card_text(card))


def why_not_shared(card: ModelCard) -> str | None:
    """Say why a model may not be exported, if it holds the mean of so few people as to give their data away."""
    if card.smallest_category is None or card.smallest_category >= _MIN_PEOPLE:
        return None
    return (
        "A model holds the mean of each class and site and the effect of each confound, and one of these rests on only "
        f"{counted(card.smallest_category, 'person')}, whose data it would give away. To export it, leave out "
        f"that confound, or leave out or merge what has under {_MIN_PEOPLE} people, and run the analysis again."
    )


def export_model(
    result: Result[Summary], out: Path, overwrite: bool, training_data: Path | None, source: Source = FILES
) -> str:
    """Write a result's model as one file to share, and return the text of its card."""
    trained = as_trained(result)
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"{out} cannot be written. Give ⟦out⟧ the name of a zip file, in a folder that exists.")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists already. Choose another ⟦out⟧, or add ⟦overwrite⟧.")
    training = TrainedResult(trained, training_settings(trained.summary, training_data), source)
    out.write_bytes(training.export())
    return card_text(training.model.card)


def _saved_model(summary: AnalysisSummary, dataset: Dataset, fit: FinalFit) -> SavedModel:
    return SavedModel(card_of(summary, dataset, fit.predictors), dataset.space, dataset.regions, fit)
