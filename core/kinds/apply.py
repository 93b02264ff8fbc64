"""Refit a finished analysis on its own data, and predict another data set."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..analysis.analyse import analyse
from ..analysis.chosen_regions import within_regions
from ..analysis.cross_decoding import check_test_classes
from ..analysis.shared_people import transfer_folds
from ..analysis.transfer import join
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
    task = "apply"

    settings: ApplySettings  # the new data's, as the user gave them
    trained: RunSettings
    fingerprint: Fingerprint
    classes: list[str]
    result: Path | None  # where the analysis is stored, for the command that repeats this

    @classmethod
    def of(cls, result: Result[Summary], new: ApplySettings) -> "ApplyRequest":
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
    def extending(cls, summary: AnalysisSummary, **more: object) -> "ApplyRequest":
        """A finished one again, with something more."""
        assert summary.applied_to is not None
        new, trained = summary.applied_to.settings, summary.settings.but(**more)
        return cls(settings=new, trained=trained, fingerprint=summary.fingerprint, classes=summary.classes, result=None)

    def compute(
        self,
        workers: Workers = SERIAL,
        progress: Progress = SILENT,
        source: Source = FILES,
        training_source: Source = FILES,
    ) -> Result[AnalysisSummary]:
        new = _inheriting(self.settings.absolute(), self.trained, self.classes)
        with unpacked(new) as local:
            design = source.design(local)
            _require_classes(design, local)
            first, inputs = self._training_data(training_source, progress.part(0, 0.3))
            first = within_regions(first, self.trained)
            local = local.but(**_confounds_read_as_in(first, self.trained), **self._not_inherited(design))
            second = load_new_data(local, design, progress.part(0.3, 0.6), source)
            applied_to = AppliedTo(settings=new, inputs=checksums(second, local.data))
        _require_comparable(first, second, self.trained, new)

        dataset = join(first, second, new)
        if list(map(value_key, second.targets.classes)) != list(map(value_key, first.targets.classes)):
            dataset = replace(dataset, test_classes=second.targets.classes)
        folds, notes = transfer_folds(first, second, dataset, self.trained, new)
        analysis = analyse(dataset.noting(notes), self.trained, workers, progress.part(0.6, 1), folds)
        return analysis_result(
            analysis, self.trained, inputs, self._command(), _transfer(first, second, applied_to, notes)
        )

    def _training_data(self, source: Source, progress: Progress) -> tuple[Dataset, dict[str, str]]:
        if self.trained.uses_memory and source is FILES:
            raise InputError(
                "This analysis was run on data in memory, which are not stored with it. Apply the result that "
                "`run` returned, or run it again from files."
            )
        with unpacked(self.trained) as local:
            return load_unchanged(partial(load_dataset, local, progress, source=source), self.fingerprint, local.data)

    def _not_inherited(self, design: Design) -> dict[str, Any]:
        """The analysis's timing and cleaning mean nothing to new data without events."""
        if design.has_events:
            return {}
        delay = None if self.settings.delay == self.trained.delay else self.settings.delay
        return {"delay": delay, "denoise": self.settings.denoise}

    def _command(self) -> str | None:
        new = self.settings.absolute()
        if self.result is None or new.uses_memory or self.trained.uses_memory:
            return None
        options = as_options(new.but(delay=None, **dict.fromkeys(APPLY_FIXES)))
        if new.delay != self.trained.delay:
            options += ["--delay", str(new.delay)]
        return command("apply", self.result, new.data, *options)


def _transfer(first: Dataset, second: Dataset, applied_to: AppliedTo, on_shared_groups: list[Note]) -> Transfer:
    steps = [*first.steps, *(f"In the new data: {step}" for step in second.steps if step not in first.steps)]
    steps += [note.text for note in on_shared_groups if note.level == "step"]
    trained_on = f"all {len(first.X)} samples of one data set"
    if on_shared_groups:
        trained_on = "one data set, less any group being tested,"
    return Transfer(first, applied_to, f"training on {trained_on} and testing on another", steps)


def _inheriting(new: ApplySettings, settings: RunSettings, classes: list[str]) -> ApplySettings:
    """The new data's settings, with those that the analysis fixes, and its defaults for some others."""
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


def _confounds_read_as_in(first: Dataset, settings: RunSettings) -> dict[str, Any]:
    """A few new values could pass for codes where many were amounts, or the reverse."""
    amounts = set(map(value_key, first.targets.confounds))
    return {
        "numeric": [name for name in settings.confounds if value_key(name) in amounts],
        "categorical": [name for name in settings.confounds if value_key(name) not in amounts],
    }


def _require_classes(design: Design, new: ApplySettings) -> None:
    """One of the model's classes is enough. Test classes are named for these data, so all must be there."""
    present = all_classes(design, new)
    absent = [name for name in new.classes if value_key(name) not in map(value_key, present)]
    if new.test_classes and absent:
        raise InputError(f"⟦test_classes⟧ names {listed(absent)}, but the new data hold {listed(present, 20)}.")
    if absent and len(absent) == len(new.classes):
        raise InputError(
            f"The model tells apart {listed(new.classes)}, but the new data's {design.target_name} holds "
            f"{listed(present)}. Say which of those stand for the model's classes, in their order, with ⟦test_classes⟧."
        )


def _require_comparable(first: Dataset, second: Dataset, settings: RunSettings, new: ApplySettings) -> None:
    placed, new_placed = ([own for own in data.spaces.values() if not own.is_standard] for data in (first, second))
    for space, other in zip(placed, new_placed, strict=False):
        must_vouch = settings.says_native or not (space.mni or space.matches(other))
        if space.mni == other.mni and not (must_vouch and new.space != "native"):
            continue
        raise InputError(
            "The model's data and the new data are not known to be in one space. If both are in MNI space, say so "
            "for each with ⟦space mni⟧; if both are in register in one subject's native space, use ⟦space native⟧.",
            Answer("The new data are in MNI space", {"space": "mni"})
            if space.mni
            else Answer("They are in register", {"space": "native"}),
        )
    if first.targets.timed != second.targets.timed:
        raise InputError("One data set is a time series and the other holds maps, so their values are not comparable.")
