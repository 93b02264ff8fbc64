"""Runs with timing: one 4D image each, labelled from their events."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...base.errors import Answer, InputError, counted, listed
from ...base.messages import option
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.fmriprep import Nuisance, load_nuisance
from ..formats.images import Image, open_image
from .design import Design, Run
from .event_choice import choose_events
from .labelling import Labelling, label_scans, label_trials
from .pairing import RunFiles
from .scan_times import Clock, check_fit, run_clock

_SUBJECT = re.compile(r"(?<![a-z])(?:sub-0*([a-z0-9]+)|sub(?:j|ject)?[-_]?0*(\d+))")
# The share of a class's scans that other classes may claim too. A GLM can part responses that overlap.
_MAX_CONFLICTS = {"scans": 0.5, "blocks": 0.5, "betas": 0.9}


@dataclass(frozen=True)
class _LabelledRun:
    """One run, with the event of each of its scans."""

    files: RunFiles
    image: Image
    run: Run
    labelling: Labelling
    nuisance: Nuisance | None
    notes: list[Note]

    @property
    def event_of_scan(self) -> pd.Index:
        """The index of each scan's event, or -1 for scans that have none or were scrubbed."""
        usable = np.isin(np.arange(self.image.n_volumes), self.run.usable)
        return pd.Index(np.where(usable, self.labelling.event, -1))


def run_design(files: list[RunFiles], settings: DataSettings) -> Design:
    """Describe runs as a time series, with scans labelled from the events. A run with no kept event is left out."""
    if settings.kind == "maps":
        raise InputError("These runs have events, so they are a time series. Leave out ⟦kind maps⟧.")
    names = _short_names(files)
    group_name, groups = _choose_groups(files, names, settings.group)
    events = choose_events(files, names, settings)
    timing = events.timing
    used_runs = timing["run"][timing["kept"]].unique()
    images = {number: open_image(files[number].image, settings.orientation) for number in used_runs}
    clocks = {number: run_clock(files[number], image, settings.tr) for number, image in images.items()}
    has_confounds = any(files[number].confounds for number in used_runs)
    strategy = settings.denoise or ("simple" if has_confounds else "none")
    has_trials = settings.samples == "trials"

    labelled, rows, columns = [], [], []
    for position, number in enumerate(used_runs):
        run_events = timing[timing["run"] == number]
        run = _label_run(files[number], names[number], images[number], clocks[number], run_events, strategy, settings)
        labelled.append(run)
        rows.append(_design_rows(run, run_events, position, groups[number], has_trials))
        columns.append(events.columns.reindex(run.event_of_scan))

    notes = [*events.notes, *(note for run in labelled for note in run.notes)]
    notes += _overlap_notes(labelled, events.target_column, settings.samples)
    notes += _labelling_notes(labelled, int(timing["kept"].sum()), settings.samples, settings.delay)
    notes += _cleaning_notes(labelled, strategy)
    notes += _pairing_notes([run.files for run in labelled])
    return Design(
        kind="timeseries",
        images=[run.image for run in labelled],
        rows=_nan_to_none(pd.concat(rows, ignore_index=True), ["target"]),
        columns=_nan_to_none(pd.concat(columns, ignore_index=True), list(events.columns)),
        target_name=settings.target or "condition",
        group_name=group_name,
        runs=[run.run for run in labelled],
        masks=[run.files.mask for run in labelled if run.files.mask],
        sources=[path for run in labelled for path in _source_files(run)],
        notes=list(dict.fromkeys(notes)),
        has_trials=has_trials,
    )


def _design_rows(run: _LabelledRun, events: pd.DataFrame, position: int, group: str, has_trials: bool) -> pd.DataFrame:
    """Build one run's part of `Design.rows`. A scan is named by its number, and a trial by its onset."""
    run_name = run.run.name
    targets = events["target"].reindex(run.event_of_scan).to_numpy()
    if has_trials:
        names = [f"{run_name} at {onset:g} s" for onset in events["onset"].reindex(run.event_of_scan)]
    else:
        names = [f"{run_name},{scan + 1}" for scan in range(len(targets))]
    rows = pd.DataFrame({"target": targets, "name": names, "group": group}, dtype=object)
    return rows.assign(run=position, block=run.labelling.event)


def _choose_groups(files: list[RunFiles], names: list[str], chosen: str | None) -> tuple[str, list[str]]:
    """Return what is held out, and each run's group: by default the subject if the runs name several, else the run."""
    matches = [_SUBJECT.search(run.name.lower()) for run in files]
    subjects = [f"sub-{match[1] or match[2]}" for match in matches if match]
    has_several_subjects = len(subjects) == len(files) and len(set(subjects)) > 1
    if has_several_subjects and (chosen or "subject").lower() == "subject":
        return "subject", subjects
    if (chosen or "run").lower() == "run":
        return "run", names
    raise InputError(f"With events the groups are the runs, not '{chosen}'. Leave out ⟦group⟧.")


def _label_run(
    files: RunFiles, name: str, image: Image, clock: Clock, events: pd.DataFrame, strategy: str, settings: DataSettings
) -> _LabelledRun:
    """Check that a run's events fit it, load its confounds for the denoising `strategy`, and label its scans."""
    notes = [*clock.notes, *check_fit(events, clock, image, settings)]
    outside = (events["onset"] >= clock.end) | (events["duration"] < 0)
    if ignored := sorted(set(events["target"][outside & events["kept"]])):
        notes.append(Note("outside-run", f"Ignored rows of {listed(ignored)} that lie outside their run."))
    events = events[~outside]

    nuisance, run = None, Run(name, clock.times, events)
    if strategy != "none":
        if files.confounds is None:
            raise InputError(
                f"{files.image.name} has no fMRIPrep confounds file (desc-confounds_timeseries.tsv), which the "
                f"'{strategy}' strategy needs. Put it beside the image, or use ⟦denoise none⟧."
            )
        nuisance = load_nuisance(files.confounds, image.n_volumes, strategy)
        run = Run(name, clock.times, events, nuisance.regressors, nuisance.cosines, nuisance.usable)

    if settings.samples == "trials":
        _require_scan_for_each_trial(run, events)
        labelling = label_trials(events, run.times, run.usable)
    else:
        labelling = label_scans(events, run.times, settings.delay)
    labels_left = events["target"].reindex(labelling.event[run.usable])
    if lost := sorted(set(labelling.n_claimed) - set(labels_left)):
        text = f"no scan of {name} is left for {listed(lost)}, so the run gives no such sample."
        notes.append(Note("class-lost", text, "warning"))
    return _LabelledRun(files, image, run, labelling, nuisance, notes)


def _require_scan_for_each_trial(run: Run, events: pd.DataFrame) -> None:
    n_trials = (events["kept"] & events["is_class"]).sum()
    if n_trials > len(run.usable):
        raise InputError(
            f"Run {run.name} has {n_trials} events in {len(run.usable)} scans, too close together to be estimated "
            "apart. Use ⟦samples betas⟧, which gives one estimate for each run and condition."
        )


def _overlap_notes(runs: list[_LabelledRun], target_column: str, samples: str) -> list[Note]:
    """Name the conditions that share scans with a class. Ask if two classes leave each other too few."""
    n_claimed = sum((run.labelling.n_claimed for run in runs), Counter[str]())
    n_shared = sum((run.labelling.n_shared for run in runs), Counter[tuple[str, str]]())
    classes = n_claimed.keys()
    n_contested = Counter[str]()  # each class's scans that other classes claim too
    for (name, other), count in n_shared.items():
        if other in classes:
            n_contested[name] += count

    notes = []
    for (name, other), count in sorted(n_shared.items()):
        if other not in classes:
            text = f"Rows of {other} overlap {counted(count, 'scan')} of {name}, which were kept as {name}."
            notes.append(Note("overlap", text, "step"))
        elif n_contested[name] > _MAX_CONFLICTS[samples] * n_claimed[name]:
            # A response or modulator overlaps several classes, so that one is proposed first.
            n_overlapped = Counter(condition for condition, _ in n_shared)
            suspects = sorted((name, other), key=lambda condition: -n_overlapped[condition])
            rules = {condition: f"{target_column}={condition}" for condition in suspects}
            raise InputError(
                f"Rows of {name} and of {other} claim the same scans ({count} of the {n_claimed[name]} of {name}), "
                "which can then stand for neither. For an event-related design, use ⟦samples trials⟧. If one of them "
                "is a response or a cue, name the real classes "
                f"with ⟦classes⟧, or leave it out, as with {option('drop', rules[suspects[0]])}.",
                *(Answer(f"Leave out {condition}", {"drop": [rule]}) for condition, rule in rules.items()),
                Answer("Estimate each trial", {"samples": "trials"}),
            )
    return notes


def _labelling_notes(runs: list[_LabelledRun], n_events: int, samples: str, delay: float) -> list[Note]:
    """Say how events became labels, and how many events and scans were dropped on the way."""
    if samples == "betas":
        return []
    n_outside = sum(run.labelling.n_outside for run in runs)
    if samples == "trials":
        text = f"Dropped {counted(n_outside, 'event')} whose response peaks outside the run's usable scans."
        return [Note("dropped", text, "step")] if n_outside else []

    n_blocks = sum(run.labelling.n_blocks for run in runs)
    n_conflicts = sum(run.labelling.conflicts.sum() for run in runs)
    notes = []
    if n_blocks < n_events:
        text = f"Merged {n_events} events into {n_blocks} blocks, each with its first event's other columns."
        notes.append(Note("merged", text))
    notes.append(Note("delay", f"Scans were labelled {delay:g} s after their events.", "step"))
    if n_conflicts:
        notes.append(Note("dropped", f"Dropped {counted(n_conflicts, 'scan')} claimed by two conditions.", "step"))
    if n_outside:
        text = f"Dropped {counted(n_outside, 'event')} whose scans would lie outside their run."
        notes.append(Note("dropped", text, "step"))
    return notes


def _cleaning_notes(runs: list[_LabelledRun], strategy: str) -> list[Note]:
    """Say how the runs were denoised, and how many scans that dropped."""
    if strategy == "none":
        return []
    n_dropped = sum(run.image.n_volumes - len(run.run.usable) for run in runs)
    text = f"Cleaned with nilearn's '{strategy}' strategy, which dropped {counted(n_dropped, 'scan')}."
    notes = [Note("denoised", text, "step")]
    gaps = []
    for run in runs:
        if run.nuisance:
            gaps += [f"{count} of {run.run.name} with no {name}" for name, count in run.nuisance.gaps.items()]
    if gaps:
        notes.append(Note("confound-gap", "Scans with a gap in a confound are among those.", "step", listed(gaps, 4)))
    return notes


def _pairing_notes(files: list[RunFiles]) -> list[Note]:
    """Say which timing files each image got. Paths are shown where the images share a name, as FEAT's do."""
    images_share_name = len({run.image.name for run in files}) < len(files)
    root = os.path.commonpath([path for run in files for path in (run.image, *run.timing)])

    def display_name(path: Path) -> str:
        return path.relative_to(root).as_posix() if images_share_name else path.name

    return [
        Note("paired", f"Paired {display_name(run.image)} with {listed(map(display_name, run.timing))}.", "detail")
        for run in files
    ]


def _source_files(run: _LabelledRun) -> list[Path]:
    """List the files other than the image that were read for a run."""
    confounds = run.nuisance.files if run.nuisance else []
    return [*run.files.timing, *run.files.sidecars, *run.files.other_sources, *confounds]


def _short_names(files: list[RunFiles]) -> list[str]:
    """Drop the underscore-separated pieces that all runs' names share, if each run then still has a distinct name."""
    pieces_by_run = [run.name.split("_") for run in files]
    shared = set.intersection(*map(set, pieces_by_run))
    short_names = ["_".join(piece for piece in pieces if piece not in shared) for pieces in pieces_by_run]
    if all(short_names) and len(set(short_names)) == len(short_names):
        return short_names
    return [run.name for run in files]


def _nan_to_none(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Put None in place of the NaN that pandas puts into these columns of text."""
    return table.assign(**{name: table[name].astype(object).where(table[name].notna(), None) for name in names})
