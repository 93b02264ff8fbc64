"""Refit a finished analysis on its own data, and predict another data set."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..analysis.analyse import analyse
from ..analysis.chosen_regions import within_regions
from ..analysis.cross_decoding import check_test_classes
from ..analysis.shared_people import transfer_folds
from ..analysis.transfer import join_datasets
from ..base.errors import Answer, InputError, listed
from ..base.notes import Note
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..data.formats.cells import value_key
from ..data.layouts.design import Design
from ..data.sampling.selection import all_classes
from ..data.sources.checksums import Fingerprint, checksums, load_unchanged
from ..data.sources.load import load_dataset, load_new_data
from ..data.sources.source import FILES, Source, unpacked
from ..reporting.command import as_options, command
from ..results.analysis_summary import AnalysisSummary, AppliedTo
from ..results.result import Result
from ..results.summarise import Transfer, analysis_result
from ..results.summary import Summary
from ..settings import APPLY_FIXES, ApplySettings, RunSettings
from .kind import Request


class ApplyRequest(Request):
    """A request to refit a finished analysis on its own data, and predict new data."""

    task = "apply"

    settings: ApplySettings  # the new data's, as the user gave them
    trained: RunSettings
    fingerprint: Fingerprint
    classes: list[str]
    result: Path | None  # where the analysis is stored, for the command that repeats this

    @classmethod
    def of(cls, result: Result[Summary], new: ApplySettings) -> "ApplyRequest":
        """Ask to apply a result to the `new` data. Refuse one that is not a plain analysis."""
        summary = result.summary
        if not isinstance(summary, AnalysisSummary) or summary.applied_to:
            name = result.folder.name if result.folder else "This"
            raise InputError(f"{name} is not the result of 'regionlens run', so it cannot be applied.")
        if summary.test_classes:
            raise InputError("This is a cross-decoding. Apply an analysis of its training classes alone.")
        if new.test_classes:
            check_test_classes(new.test_classes, summary.classes)
        if "delay" not in new.model_fields_set:
            new = new.but(delay=summary.settings.delay)
        return cls(
            settings=new,
            trained=summary.settings.but(permutations=0, searchlight=None),
            fingerprint=summary.fingerprint,
            classes=summary.classes,
            result=result.folder.absolute() if result.folder else None,
        )

    @classmethod
    def rerun_of(cls, summary: AnalysisSummary, **changes: object) -> "ApplyRequest":
        """Ask for an applied analysis again, with some settings of its training changed."""
        assert summary.applied_to is not None
        new, trained = summary.applied_to.settings, summary.settings.but(**changes)
        return cls(settings=new, trained=trained, fingerprint=summary.fingerprint, classes=summary.classes, result=None)

    def compute(
        self,
        workers: Workers = SERIAL,
        progress: Progress = SILENT,
        source: Source = FILES,
        training_source: Source = FILES,
    ) -> Result[AnalysisSummary]:
        new_settings = _inherit_settings(self.settings.absolute(), self.trained, self.classes)
        with unpacked(new_settings) as unpacked_settings:
            design = source.design(unpacked_settings)
            _require_classes(design, unpacked_settings)
            training, inputs = self._load_training_data(training_source, progress.part(0, 0.3))
            training = within_regions(training, self.trained)
            unpacked_settings = unpacked_settings.but(
                **_confound_types(training, self.trained), **self._undo_event_settings(design)
            )
            new = load_new_data(unpacked_settings, design, progress.part(0.3, 0.6), source)
            applied_to = AppliedTo(settings=new_settings, inputs=checksums(new, unpacked_settings.data))
        _require_comparable(training, new, self.trained, new_settings)

        dataset = join_datasets(training, new, new_settings)
        if list(map(value_key, new.targets.classes)) != list(map(value_key, training.targets.classes)):
            dataset = replace(dataset, test_classes=new.targets.classes)
        folds, notes = transfer_folds(training, new, dataset, self.trained, new_settings)
        analysis = analyse(dataset.with_notes(notes), self.trained, workers, progress.part(0.6, 1), folds)
        transfer = _describe_transfer(training, new, applied_to, notes)
        return analysis_result(analysis, self.trained, inputs, self._command(), transfer)

    def _load_training_data(self, source: Source, progress: Progress) -> tuple[Dataset, dict[str, str]]:
        """Load the analysis's own data again, with their checksums. They must be unchanged."""
        if self.trained.uses_memory and source is FILES:
            raise InputError(
                "This analysis was run on data in memory, which are not stored with it. Apply the result that "
                "`run` returned, or run it again from files."
            )
        with unpacked(self.trained) as unpacked_settings:
            load = partial(load_dataset, unpacked_settings, progress, source=source)
            return load_unchanged(load, self.fingerprint, unpacked_settings.data)

    def _undo_event_settings(self, design: Design) -> dict[str, Any]:
        """List the changes that undo inherited timing and cleaning, which mean nothing to new data without events."""
        if design.has_events:
            return {}
        delay = None if self.settings.delay == self.trained.delay else self.settings.delay
        return {"delay": delay, "denoise": self.settings.denoise}

    def _command(self) -> str | None:
        """Write the command that repeats this request. None if the result or any data are only in memory."""
        new = self.settings.absolute()
        if self.result is None or new.uses_memory or self.trained.uses_memory:
            return None
        options = as_options(new.but(delay=None, **dict.fromkeys(APPLY_FIXES)))
        if new.delay != self.trained.delay:
            options += ["--delay", str(new.delay)]
        return command("apply", self.result, new.data, *options)


def _describe_transfer(
    training: Dataset, new: Dataset, applied_to: AppliedTo, shared_group_notes: list[Note]
) -> Transfer:
    """Put the processing of both data sets, and how the model was validated, into words."""
    steps = [*training.steps, *(f"In the new data: {step}" for step in new.steps if step not in training.steps)]
    steps += [note.text for note in shared_group_notes if note.level == "step"]
    trained_on = f"all {len(training.X)} samples of one data set"
    if shared_group_notes:
        trained_on = "one data set, less any group being tested,"
    return Transfer(training, applied_to, f"training on {trained_on} and testing on another", steps)


def _inherit_settings(new: ApplySettings, settings: RunSettings, classes: list[str]) -> ApplySettings:
    """Complete the new data's settings with those that the analysis fixes, and its defaults for some others."""
    fixed = {name: getattr(settings, name) for name in ("task", "confounds", "samples", "smooth")}
    return new.but(
        **fixed,
        classes=new.test_classes or classes,
        pool=new.pool or settings.pool,
        modality=new.modality or settings.modality,
        atlas="none",
        atlas_labels=None,
        align=False,
        alignment=None,
        anatomy=None,
        target=new.target or settings.target,
        denoise=new.denoise or settings.denoise,
        # That the first data's odd values were real says nothing of the new data's.
        missing=(*new.missing, *(code for code in settings.missing if not code.lower().endswith("none"))),
    )


def _confound_types(training: Dataset, settings: RunSettings) -> dict[str, Any]:
    """Make the settings that read each confound as amounts or as codes, as it was read in training.

    A few new values could pass for codes where many were amounts, or the reverse.
    """
    amounts = set(map(value_key, training.targets.confounds))
    return {
        "numeric": [name for name in settings.confounds if value_key(name) in amounts],
        "categorical": [name for name in settings.confounds if value_key(name) not in amounts],
    }


def _require_classes(design: Design, new: ApplySettings) -> None:
    """Refuse new data that hold none of the model's classes, or that lack any of the test classes."""
    present = all_classes(design, new)
    absent = [name for name in new.classes if value_key(name) not in map(value_key, present)]
    if new.test_classes and absent:
        raise InputError(f"⟦test_classes⟧ names {listed(absent)}, but the new data hold {listed(present, 20)}.")
    if absent and len(absent) == len(new.classes):
        raise InputError(
            f"The model tells apart {listed(new.classes)}, but the new data's {design.target_name} holds "
            f"{listed(present)}. Say which of those stand for the model's classes, in their order, with ⟦test_classes⟧."
        )


def _require_comparable(training: Dataset, new: Dataset, settings: RunSettings, new_settings: ApplySettings) -> None:
    """Refuse two data sets that are not known to be in one space, or of which only one is a time series."""
    training_spaces = [space for space in training.spaces.values() if not space.is_standard]
    new_spaces = [space for space in new.spaces.values() if not space.is_standard]
    for space, new_space in zip(training_spaces, new_spaces, strict=False):
        must_vouch = settings.says_native or not (space.mni or space.matches(new_space))
        has_vouched = new_settings.space == "native"
        if space.mni == new_space.mni and (has_vouched or not must_vouch):
            continue
        if space.mni:
            answer = Answer("The new data are in MNI space", {"space": "mni"})
        else:
            answer = Answer("They are in register", {"space": "native"})
        raise InputError(
            "The model's data and the new data are not known to be in one space. If both are in MNI space, say so "
            "for each with ⟦space mni⟧; if both are in register in one subject's native space, use ⟦space native⟧.",
            answer,
        )
    if training.targets.timed != new.targets.timed:
        raise InputError("One data set is a time series and the other holds maps, so their values are not comparable.")
