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
from .event_choice import Events, choose_events
from .labelling import Labelling, label_scans, label_trials
from .pairing import RunFiles
from .scan_times import Clock, check_fit, run_clock

_SUBJECT = re.compile(r"(?<![a-z])(?:sub-0*([a-z0-9]+)|sub(?:j|ject)?[-_]?0*(\d+))")
# The share of a class's scans that other classes may claim too. A GLM can part responses that overlap.
_MAX_CONFLICTS = {"scans": 0.5, "blocks": 0.5, "betas": 0.9}


@dataclass(frozen=True)
class _LabelledRun:
    files: RunFiles
    image: Image
    run: Run
    labelling: Labelling
    nuisance: Nuisance | None
    notes: list[Note]

    @property
    def event_of_scan(self) -> pd.Index:
        """-1 for scans that have no event or were scrubbed."""
        usable = np.isin(np.arange(self.image.n_volumes), self.run.usable)
        return pd.Index(np.where(usable, self.labelling.event, -1))


def run_design(files: list[RunFiles], settings: DataSettings) -> Design:
    if settings.kind == "maps":
        raise InputError("These runs have events, so they are a time series. Leave out ⟦kind maps⟧.")
    names = _short_names(files)
    group_name, groups = _groups(files, names, settings)
    events = choose_events(files, names, settings)
    wanted = events.timing["run"][events.timing["kept"]].unique()
    images = {number: open_image(files[number].image, settings.orientation) for number in wanted}
    clocks = {number: run_clock(files[number], image, settings.tr) for number, image in images.items()}
    timing = events.timing[events.timing["run"].isin(wanted)]
    strategy = settings.denoise or ("simple" if any(files[number].confounds for number in wanted) else "none")

    labelled, rows, columns = [], [], []
    for position, number in enumerate(wanted):
        own = timing[timing["run"] == number]
        run = _label(files[number], names[number], images[number], clocks[number], own, strategy, settings)
        labelled.append(run)
        targets = events.timing["target"].reindex(run.event_of_scan).to_numpy()
        scans = [f"{names[number]},{scan + 1}" for scan in range(len(targets))]
        if settings.samples == "trials":
            scans = [f"{names[number]} at {onset:g} s" for onset in own["onset"].reindex(run.event_of_scan)]
        rows.append(
            pd.DataFrame({"target": targets, "name": scans, "group": groups[number]}, dtype=object).assign(
                run=position, block=run.labelling.event
            )
        )
        columns.append(events.columns.reindex(run.event_of_scan))

    notes = [*events.notes, *(note for run in labelled for note in run.notes)]
    notes += _overlap_notes(labelled, events, settings)
    notes += _labelling_notes(labelled, int(timing["kept"].sum()), settings)
    notes += _cleaning_notes(labelled, strategy)
    notes += _pairing_notes([run.files for run in labelled])
    return Design(
        "timeseries",
        [run.image for run in labelled],
        _with_none(pd.concat(rows, ignore_index=True), ["target"]),
        _with_none(pd.concat(columns, ignore_index=True), list(events.columns)),
        settings.target or "condition",
        group_name,
        [run.run for run in labelled],
        masks=[run.files.mask for run in labelled if run.files.mask],
        sources=[path for run in labelled for path in _sources(run)],
        notes=list(dict.fromkeys(notes)),
        has_trials=settings.samples == "trials",
    )


def _groups(files: list[RunFiles], names: list[str], settings: DataSettings) -> tuple[str, list[str]]:
    """What is held out, and each run's: the subject if the runs' names hold several, or else the run."""
    matches = [_SUBJECT.search(run.name.lower()) for run in files]
    subjects = [f"sub-{match[1] or match[2]}" for match in matches if match]
    pooled = len(subjects) == len(files) and len(set(subjects)) > 1
    offered = {"subject": subjects, "run": names} if pooled else {"run": names}
    chosen = (settings.group or next(iter(offered))).lower()
    if chosen not in offered:
        raise InputError(f"With events the groups are the runs, not '{settings.group}'. Leave out ⟦group⟧.")
    return chosen, offered[chosen]


def _label(
    files: RunFiles, name: str, image: Image, clock: Clock, events: pd.DataFrame, strategy: str, settings: DataSettings
) -> _LabelledRun:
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

    labelling = _trials(run, events) if settings.samples == "trials" else label_scans(events, run.times, settings.delay)
    labels_left = events["target"].reindex(labelling.event[run.usable])
    if lost := sorted(set(labelling.claimed) - set(labels_left)):
        text = f"no scan of {name} is left for {listed(lost)}, so the run gives no such sample."
        notes.append(Note("class-lost", text, "warning"))
    return _LabelledRun(files, image, run, labelling, nuisance, notes)


def _trials(run: Run, events: pd.DataFrame) -> Labelling:
    if (count := (events["kept"] & events["is_class"]).sum()) > len(run.usable):
        raise InputError(
            f"Run {run.name} has {count} events in {len(run.usable)} scans, too close together to be estimated apart. "
            "Use ⟦samples betas⟧, which gives one estimate for each run and condition."
        )
    return label_trials(events, run.times, run.usable)


def _overlap_notes(runs: list[_LabelledRun], events: Events, settings: DataSettings) -> list[Note]:
    """Name the conditions that share scans with a class. Ask if two classes leave each other too few."""
    claimed = sum((run.labelling.claimed for run in runs), Counter[str]())
    shared = sum((run.labelling.shared for run in runs), Counter[tuple[str, str]]())
    contested = Counter[str]()
    for (name, other), count in shared.items():
        contested[name] += count * (other in claimed)
    notes = []
    for (name, other), count in sorted(shared.items()):
        if other not in claimed:
            text = f"Rows of {other} overlap {counted(count, 'scan')} of {name}, which were kept as {name}."
            notes.append(Note("overlap", text, "step"))
        elif contested[name] > _MAX_CONFLICTS[settings.samples] * claimed[name]:
            # A response or modulator overlaps several classes, so that one is proposed first.
            suspects = sorted((name, other), key=lambda own: -sum(first == own for first, _ in shared))
            rules = {own: f"{events.target_column}={own}" for own in suspects}
            raise InputError(
                f"Rows of {name} and of {other} claim the same scans ({count} of the {claimed[name]} of {name}), "
                "which can then stand for neither. For an event-related design, use ⟦samples trials⟧. If one of them "
                "is a response or a cue, name the real classes "
                f"with ⟦classes⟧, or leave it out, as with {option('drop', rules[suspects[0]])}.",
                *(Answer(f"Leave out {own}", {"drop": [rule]}) for own, rule in rules.items()),
                Answer("Estimate each trial", {"samples": "trials"}),
            )
    return notes


def _labelling_notes(runs: list[_LabelledRun], n_events: int, settings: DataSettings) -> list[Note]:
    if settings.samples == "betas":
        return []
    if settings.samples == "trials":
        unseen = sum(run.labelling.late_blocks for run in runs)
        text = f"Dropped {counted(unseen, 'event')} whose response peaks outside the run's usable scans."
        return [Note("dropped", text, "step")] if unseen else []
    notes = []
    if (n_blocks := sum(run.labelling.n_blocks for run in runs)) < n_events:
        text = f"Merged {n_events} events into {n_blocks} blocks, each with its first event's other columns."
        notes.append(Note("merged", text))
    notes.append(Note("delay", f"Scans were labelled {settings.delay:g} s after their events.", "step"))
    if conflicts := sum(run.labelling.conflicts.sum() for run in runs):
        notes.append(Note("dropped", f"Dropped {counted(conflicts, 'scan')} claimed by two conditions.", "step"))
    if late := sum(run.labelling.late_blocks for run in runs):
        text = f"Dropped {counted(late, 'event')} whose scans would lie outside their run."
        notes.append(Note("dropped", text, "step"))
    return notes


def _cleaning_notes(runs: list[_LabelledRun], strategy: str) -> list[Note]:
    if strategy == "none":
        return []
    dropped = sum(run.image.n_volumes - len(run.run.usable) for run in runs)
    text = f"Cleaned with nilearn's '{strategy}' strategy, which dropped {counted(dropped, 'scan')}."
    notes = [Note("denoised", text, "step")]
    gaps = [
        f"{count} of {run.run.name} with no {name}"
        for run in runs
        for name, count in (run.nuisance.gaps.items() if run.nuisance else ())
    ]
    if gaps:
        notes.append(Note("confound-gap", "Scans with a gap in a confound are among those.", "step", listed(gaps, 4)))
    return notes


def _pairing_notes(files: list[RunFiles]) -> list[Note]:
    """Files go by their names, or by their paths where the runs' images share a name, as FEAT's do."""
    alike = len({run.image.name for run in files}) < len(files)
    root = os.path.commonpath([path for run in files for path in (run.image, *run.timing)])

    def shown(path: Path) -> str:
        return path.relative_to(root).as_posix() if alike else path.name

    return [
        Note("paired", f"Paired {shown(run.image)} with {listed(map(shown, run.timing))}.", "detail") for run in files
    ]


def _sources(run: _LabelledRun) -> list[Path]:
    confounds = run.nuisance.files if run.nuisance else []
    return [*run.files.timing, *run.files.sidecars, *run.files.others, *confounds]


def _short_names(files: list[RunFiles]) -> list[str]:
    """The runs' names without the underscore-separated parts that all of them share."""
    parts = [run.name.split("_") for run in files]
    shared = set.intersection(*map(set, parts))
    short = ["_".join(part for part in name if part not in shared) for name in parts]
    return short if all(short) and len(set(short)) == len(short) else [run.name for run in files]


def _with_none(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """None in place of the NaN that pandas puts into columns of text."""
    return table.assign(**{name: table[name].astype(object).where(table[name].notna(), None) for name in names})
