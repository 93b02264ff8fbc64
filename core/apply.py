"""Refit a finished analysis on its own data, and predict another data set."""

from functools import partial
from pathlib import Path
from typing import Any

from core.analysis import analyse
from core.data.cells import identity
from core.data.checksums import checksums, load_unchanged
from core.data.dataset import Dataset
from core.data.design import Design
from core.data.layouts import describe
from core.data.load import load_dataset, unpacked
from core.data.selection import all_classes
from core.errors import Answer, InputError, listed
from core.options import absolute, as_options, command
from core.progress import SILENT, Progress
from core.results.store import Content, Stored
from core.results.summary import analysis_content, class_sizes
from core.settings import APPLY_FIXES, ApplySettings, RunSettings
from core.shared_people import transfer_folds
from core.transfer import join
from core.workers import SERIAL, Workers


def apply_analysis(
    result: Path,
    new: ApplySettings,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    confine: Path | None = None,
) -> Content:
    stored = Stored(result)
    if stored.kind != "analysis" or "applied_to" in stored.summary:
        raise InputError(f"{result.name} is not the result of 'regionlens run', so it cannot be applied.")
    settings = RunSettings.of(**stored.summary["settings"]).but(permutations=0, confine=confine)
    own, new = absolute(_inheriting(new, settings, stored.summary["classes"])), absolute(new)
    with unpacked(own) as local:
        design = describe(local)
        _require_classes(design, stored.summary["classes"])
        with unpacked(settings) as trained_on:
            load = partial(load_dataset, trained_on, progress.part(0, 0.3))
            first, inputs = load_unchanged(load, stored.summary, trained_on.data)
        read_alike = _confounds_read_as_in(first, settings)
        if not design.has_events:  # there the analysis's own mean nothing
            read_alike |= {"delay": new.delay, "denoise": new.denoise}
        second = load_dataset(local.but(**read_alike), progress.part(0.3, 0.6), design=design, only_predicted=True)
        new_inputs = checksums(second, local.data)
    _require_comparable(first, second, settings, new)

    dataset = join(first, second, new)
    folds, notes = transfer_folds(first, second, dataset, settings, new)
    analysis = analyse(dataset.noting(notes), settings, workers, progress.part(0.6, 1), folds)
    options = as_options(new.but(delay=None, **dict.fromkeys(APPLY_FIXES)))
    options += ["--delay", str(own.delay)] if own.delay != settings.delay else []
    new_steps = [f"In the new data: {step}" for step in second.steps if step not in first.steps]
    trained = "one data set, less any group being tested," if notes else f"all {len(first.X)} samples of one data set"
    return analysis_content(analysis, settings, inputs).adding(
        preprocessing=[*first.steps, *new_steps, *(note.text for note in notes if note.level == "step")],
        n_samples=len(second.X),
        n_training=len(first.X),
        class_sizes=class_sizes(second),
        n_groups=len(second.group_names),
        validation=f"training on {trained} and testing on another",
        applied_to={"settings": own.model_dump(mode="json"), "inputs": new_inputs},
        command=command("apply", result.absolute(), new.data, *options),
    )


def _inheriting(new: ApplySettings, settings: RunSettings, classes: list[str]) -> ApplySettings:
    """The new data's settings, with those that the analysis fixes, and its defaults for some others."""
    fixed = {name: getattr(settings, name) for name in ("task", "confounds", "samples", "smooth")}
    return new.but(
        **fixed,
        classes=classes,
        atlas="none",
        atlas_labels=None,
        align=False,
        alignment=None,
        anatomy=None,
        target=new.target or settings.target,
        denoise=new.denoise or settings.denoise,
        delay=new.delay if "delay" in new.model_fields_set else settings.delay,
        # That the first data's odd values were real says nothing of the new data's.
        missing=(*new.missing, *(code for code in settings.missing if not code.lower().endswith("none"))),
    )


def _confounds_read_as_in(first: Dataset, settings: RunSettings) -> dict[str, Any]:
    """A few new values could pass for codes where many were amounts, or the reverse."""
    amounts = set(map(identity, first.targets.confounds))
    return {
        "numeric": [name for name in settings.confounds if identity(name) in amounts],
        "categorical": [name for name in settings.confounds if identity(name) not in amounts],
    }


def _require_classes(design: Design, classes: list[str]) -> None:
    present = all_classes(design)
    if not set(map(identity, classes)) <= set(map(identity, present)):
        raise InputError(
            f"The model tells apart {listed(classes)}, but the new data's {design.target_name} holds "
            f"{listed(present)}. Both data sets must have the same classes."
        )


def _require_comparable(first: Dataset, second: Dataset, settings: RunSettings, new: ApplySettings) -> None:
    must_vouch = settings.says_native or not (first.space.mni or first.space.grid.shares_lattice(second.space.grid))
    if first.space.mni != second.space.mni or (must_vouch and new.space != "native"):
        raise InputError(
            "The model's data and the new data are not known to be in one space. If both are in MNI space, say so "
            "for each with ⟦space mni⟧; if both are in register in one subject's native space, use ⟦space native⟧.",
            Answer("The new data are in MNI space", {"space": "mni"})
            if first.space.mni
            else Answer("They are in register", {"space": "native"}),
        )
    if first.targets.timed != second.targets.timed:
        raise InputError("One data set is a time series and the other holds maps, so their values are not comparable.")
