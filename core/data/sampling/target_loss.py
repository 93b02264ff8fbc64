"""Checking how much of the target's time course is removed when the runs are cleaned.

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
from ..confirmations import require_confirmation
from ..formats.fmriprep import HIGH_PASS_SECONDS
from ..layouts.design import Design, Run
from .cleaning import nuisance_basis
from .selection import Selection

_CUTOFFS = (192, 256, 384, 512, 768, 1024, math.inf)  # seconds
# Shares of the target's variance that a filter must leave, of what detrending leaves. The usual filter removes much
# noise too, so it is replaced only where it costs a lot.
_MIN_LEFT_BY_USUAL_FILTER = 0.6
_MIN_LEFT_BY_SLOWER_FILTER = 0.8
_MIN_LEFT = 1 / 3  # of the target's variance, after all cleaning; with less, the user is asked


def fit_cleaning_to_target(design: Design, selection: Selection, settings: DataSettings) -> Design:
    """Give the design a high-pass filter that is slow enough for its target. Ask if cleaning still takes most."""
    if design.kind == "maps":
        return design
    courses = _target_courses(design, selection)
    runs, notes = design.runs, []
    if any(run.cosines is not None for run in runs):
        runs, note = _choose_high_pass(runs, courses)
        notes.append(note)

    share_left = _share_left(runs, courses)
    finding = f"Cleaning the runs leaves {share_left:.0%} of the target's variance."
    if share_left >= _MIN_LEFT:
        notes.append(Note("target-left", finding))
    elif _share_left([replace(run, nuisance=None, cosines=None) for run in runs], courses) >= _MIN_LEFT:
        remedy = "The confounds follow the design, so a real effect would be missed. Choose another ⟦denoise⟧."
        no_confounds = Answer("Do not remove fMRIPrep's confounds", {"denoise": "none"})
        notes.append(require_confirmation(settings, "cleaning", finding, remedy, no_confounds))
    else:
        remedy = (
            "It changes between runs or steadily within them, and each run is detrended and z-scored, so a real "
            "effect would be missed. To compare whole runs or their halves, give one map for each."
        )
        notes.append(require_confirmation(settings, "cleaning", finding, remedy))
    return replace(design, runs=runs, notes=design.notes + notes)


def _choose_high_pass(runs: list[Run], courses: dict[int, Floats]) -> tuple[list[Run], Note]:
    """Give all runs one cutoff, with a note of it: the usual one, or else the shortest that spares the target."""

    def with_cutoff(seconds: float) -> list[Run]:
        if seconds == HIGH_PASS_SECONDS:
            return runs
        return [_with_slower_filter(run, seconds) for run in runs]

    def share_left_at(seconds: float) -> float:
        return _share_left([replace(run, nuisance=None) for run in with_cutoff(seconds)], courses)

    left_unfiltered = share_left_at(math.inf)
    left_by_usual = share_left_at(HIGH_PASS_SECONDS)
    if left_by_usual >= _MIN_LEFT_BY_USUAL_FILTER * left_unfiltered:
        return runs, Note("high-pass", f"Runs were high-pass filtered at {HIGH_PASS_SECONDS} s.", "step")
    share_needed = _MIN_LEFT_BY_SLOWER_FILTER * left_unfiltered
    cutoff = next(seconds for seconds in _CUTOFFS if share_left_at(seconds) >= share_needed)
    filtering = "not high-pass filtered" if cutoff == math.inf else f"high-pass filtered at {cutoff} s"
    reason = f"the usual {HIGH_PASS_SECONDS} s would leave only {left_by_usual:.0%} of the target's variance"
    return with_cutoff(cutoff), Note("high-pass", f"Runs were {filtering}, since {reason}.", "step")


def _with_slower_filter(run: Run, cutoff_seconds: float) -> Run:
    """Keep only the run's cosines whose period is at least the cutoff."""
    if run.cosines is None:
        return run
    # Cosine k, counted from 1, has a period of 2 / k times the run's length.
    n_cosines = int(2 * run.seconds / cutoff_seconds)
    return replace(run, cosines=run.cosines[:, :n_cosines])


def _target_courses(design: Design, selection: Selection) -> dict[int, Floats]:
    """Build the target's time courses (scans, contrasts) for each run with samples, by the run's number.

    There is a contrast for each pair of classes. A continuous target has one: itself, centred.
    """
    in_sample = selection.sample_of_row >= 0
    y = selection.y[selection.sample_of_row[in_sample]]
    if selection.classes:
        shares = one_hot(y) / np.bincount(y)
        pairs = itertools.combinations(range(len(selection.classes)), 2)
        contrasts = np.column_stack([shares[:, first] - shares[:, second] for first, second in pairs])
    else:
        contrasts = (y - y.mean())[:, None]
    courses = np.zeros((len(in_sample), contrasts.shape[1]))
    courses[in_sample] = contrasts
    run_of_row = design.rows["run"].to_numpy()
    return {int(number): courses[run_of_row == number] for number in np.unique(run_of_row[in_sample])}


def _share_left(runs: list[Run], courses: dict[int, Floats]) -> float:
    """Compute the share of variance that cleaning leaves over all runs, for the contrast that loses most."""
    before, after = [], []
    for number, full_course in courses.items():
        run = runs[number]
        course = full_course[run.usable]
        basis = nuisance_basis(run)
        centred = course - course.mean(axis=0)
        cleaned = centred - basis @ (basis.T @ centred)
        before.append((course**2).sum(axis=0))
        after.append((cleaned**2).sum(axis=0))
    return float((np.sum(after, axis=0) / np.sum(before, axis=0)).min())
