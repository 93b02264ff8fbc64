"""Applying a published weight map to new data."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..base.errors import InputError, listed
from ..base.limits import MAX_CLASSES
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers, one_blas_thread
from ..data.formats.cells import value_key
from ..data.formats.images import Image, open_image
from ..data.layouts.design import Design
from ..data.sampling.selection import all_classes
from ..data.sources.checksums import checksums, digest
from ..data.sources.load import load_new_data
from ..data.sources.source import FILES, Source, unpacked
from ..prediction.weight_map import METHOD, place_map, read_weights, respond
from ..reporting.command import as_options, command
from ..results.analysis_summary import AppliedTo
from ..results.prediction_summary import PredictionSummary
from ..results.result import Result
from ..results.summarise_prediction import Origin, prediction_result
from ..settings import ApplySettings
from .kind import Request
from .new_data import require_target

_NEED_TRAINING = ("confounds", "harmonise", "reference", "test_classes", "training_data", "permutations")


class WeightMapRequest(Request):
    """A request for each sample's response to a weight map. Of two `classes`, the first should respond more."""

    task = "weight map"

    settings: ApplySettings
    model: Path | None  # the map; None for one that is only in memory

    def compute(
        self, workers: Workers = SERIAL, progress: Progress = SILENT, source: Source = FILES, image: Image | None = None
    ) -> Result[PredictionSummary]:
        settings = self.settings.absolute()
        _refuse_training_settings(settings)
        image = image or self._open_map()
        read_weights(image)  # to refuse a bad map before the data are read
        with unpacked(settings) as unpacked_settings:
            design = source.design(unpacked_settings)
            require_target(design, settings)
            dataset = load_new_data(_with_classes(design, unpacked_settings), design, progress.part(0, 0.8), source)
            applied_to = AppliedTo(settings=settings, inputs=checksums(dataset, unpacked_settings.data))

        progress(0.8, "Computing the responses")
        placed = place_map(image, dataset, settings)
        targets = dataset.targets
        is_scored = len(settings.classes) == 2 and len(np.unique(targets.y[targets.is_known])) == 2
        notes = [note for note in dataset.notes if note.code not in ("design", "unlabelled")] + placed.notes
        if len(targets.classes) > 1 and not is_scored:
            text = "For forced choice and AUC, name two ⟦classes⟧, the one that should respond more first."
            notes.append(Note("no-classes", text, "notice"))
        with one_blas_thread():
            predictions = respond(replace(dataset, notes=tuple(notes)), placed.weights)

        origin = Origin(image.path.name, None, None, {METHOD: placed.missing_share}, is_scored)
        result = prediction_result(predictions, origin, applied_to, self._command())
        inputs = {file.name: digest(file) for file in image.files}
        files = result.files | dataset.space.map_files({METHOD: placed.weights[None]})
        return replace(result.with_summary(inputs=inputs), files=files)

    def _open_map(self) -> Image:
        if self.model is None or not self.model.exists():
            raise InputError(f"There is no weight map at {self.model}. Check the name.")
        return open_image(self.model, self.settings.orientation)

    def _command(self) -> str | None:
        new = self.settings.absolute()
        return (
            None if self.model is None or new.uses_memory else command("apply", self.model, new.data, *as_options(new))
        )


def _refuse_training_settings(settings: ApplySettings) -> None:
    for name in _NEED_TRAINING:
        if getattr(settings, name):
            raise InputError(f"⟦{name}⟧ needs a trained model, and cannot be used with a weight map. Leave it out.")


def _with_classes(design: Design, settings: ApplySettings) -> ApplySettings:
    """Check the classes that the user named. With none, all are read, so that each response has its label."""
    present = all_classes(design, settings)
    if absent := [name for name in settings.classes if value_key(name) not in map(value_key, present)]:
        raise InputError(f"⟦classes⟧ names {listed(absent)}, but the data hold {listed(present, 20) or 'none'}.")
    if settings.classes or settings.task == "regression":
        return settings
    return settings.but(classes=present) if 0 < len(present) <= MAX_CLASSES else settings.but(task="regression")
