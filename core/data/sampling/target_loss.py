"""How much of the target's time course cleaning takes with it.

Whatever is regressed out of the scans takes the part of an effect that resembles it. Blocks of a minute look like
drift to a high-pass filter, and the analysis would then find nothing where there is something.
"""

import itertools
import math
from dataclasses import replace

import numpy as np

from ...base.arrays import Floats, one_hot
from ...base.errors import Answer
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import confirmed
from ..formats.fmriprep import HIGH_PASS_SECONDS
from ..layouts.design import Design, Run
from .cleaning import nuisance_basis
from .selection import Selection

_CUTOFFS = (192, 256, 384, 512, 768, 1024, math.inf)  # seconds
# Of what the trend leaves. The usual filter removes much noise too, so it gives way only where it costs a lot.
_TOLERATED, _AIMED_AT = 0.6, 0.8
_MIN_LEFT = 1 / 3


def spare_target(design: Design, selection: Selection, settings: DataSettings) -> Design:
    """The design with a high-pass filter slow enough for its target. Asks if cleaning still takes most of it."""
    if design.kind == "maps":
        return design
    courses = _courses(design, selection)
    runs, notes = design.runs, []
    if any(run.cosines is not None for run in runs):
        runs, note = _filtered(runs, courses)
        notes.append(note)

    left = _share_left(runs, courses)
    finding = f"Cleaning the runs leaves {left:.0%} of the target's variance."
    if left >= _MIN_LEFT:
        notes.append(Note("target-left", finding))
    elif _share_left([replace(run, nuisance=None, cosines=None) for run in runs], courses) >= _MIN_LEFT:
        remedy = "The confounds follow the design, so a real effect would be missed. Choose another ⟦denoise⟧."
        no_confounds = Answer("Do not remove fMRIPrep's confounds", {"denoise": "none"})
        notes.append(confirmed(settings, "cleaning", finding, remedy, no_confounds))
    else:
        remedy = (
            "It changes between runs or steadily within them, and each run is detrended and z-scored, so a real "
            "effect would be missed. To compare whole runs or their halves, give one map for each."
        )
        notes.append(confirmed(settings, "cleaning", finding, remedy))
    return replace(design, runs=runs, notes=design.notes + notes)


def _filtered(runs: list[Run], courses: dict[int, Floats]) -> tuple[list[Run], Note]:
    """All runs get the same cutoff: the usual one, or else the shortest that spares the target."""

    def with_cutoff(seconds: float) -> list[Run]:
        if seconds == HIGH_PASS_SECONDS:
            return runs
        # Cosine k, counted from 1, has a period of 2 / k times the run's length.
        return [
            run if run.cosines is None else replace(run, cosines=run.cosines[:, : int(2 * run.seconds / seconds)])
            for run in runs
        ]

    def left(seconds: float) -> float:
        return _share_left([replace(run, nuisance=None) for run in with_cutoff(seconds)], courses)

    unfiltered = left(math.inf)
    if left(HIGH_PASS_SECONDS) >= _TOLERATED * unfiltered:
        return runs, Note("high-pass", f"Runs were high-pass filtered at {HIGH_PASS_SECONDS} s.", "step")
    cutoff = next(seconds for seconds in _CUTOFFS if left(seconds) >= _AIMED_AT * unfiltered)
    done = "not high-pass filtered" if cutoff == math.inf else f"high-pass filtered at {cutoff} s"
    reason = f"the usual {HIGH_PASS_SECONDS} s would leave only {left(HIGH_PASS_SECONDS):.0%} of the target's variance"
    return with_cutoff(cutoff), Note("high-pass", f"Runs were {done}, since {reason}.", "step")


def _courses(design: Design, selection: Selection) -> dict[int, Floats]:
    """For each run with samples, (scans, contrasts): each difference of two classes, or the centred target."""
    used = selection.sample >= 0
    y = selection.y[selection.sample[used]]
    if selection.classes:
        shares = one_hot(y) / np.bincount(y)
        pairs = itertools.combinations(range(len(selection.classes)), 2)
        contrasts = np.column_stack([shares[:, a] - shares[:, b] for a, b in pairs])
    else:
        contrasts = (y - y.mean())[:, None]
    courses = np.zeros((len(used), contrasts.shape[1]))
    courses[used] = contrasts
    run_of_row = design.rows["run"].to_numpy()
    return {int(number): courses[run_of_row == number] for number in np.unique(run_of_row[used])}


def _share_left(runs: list[Run], courses: dict[int, Floats]) -> float:
    """Over all runs, for the contrast that loses most."""
    before, after = [], []
    for number, whole in courses.items():
        course, basis = whole[runs[number].usable], nuisance_basis(runs[number])
        centred = course - course.mean(axis=0)
        before.append((course**2).sum(axis=0))
        after.append(((centred - basis @ (basis.T @ centred)) ** 2).sum(axis=0))
    return float((np.sum(after, axis=0) / np.sum(before, axis=0)).min())
