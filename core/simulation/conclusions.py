"""What can be concluded from a simulation's repeats."""

import numpy as np
import pandas as pd
from scipy import special

from ..base.errors import joined
from .summaries import BenchSummary, Detection, SoftmaxTwins, StudySummary


def half_width(values: pd.Series) -> float:
    """Return half the width of the 95% t interval of the mean. It is infinite for one repeat."""
    return float(special.stdtrit(len(values) - 1, 0.975) * values.sem()) if len(values) > 1 else np.inf


def format_auc_with_interval(values: pd.Series) -> str:
    """Format AUCs as their mean and its interval. One wider than an AUC's range says only that repeats are too few."""
    mean, half = values.mean(), half_width(values)
    interval = f"{max(mean - half, 0):.2f} to {min(mean + half, 1):.2f}" if half <= 0.5 else "too few repeats"
    return f"{mean:.2f} ({interval})"


def detection_sentences(summary: BenchSummary) -> list[str]:
    """Say how often the region test and voxelwise max-t found the planted regions, and their smoothed neighbours."""

    def by_strength(detections: dict[str, Detection]) -> str:
        return joined(
            f"{detection.region_test:.0%} at strength {strength} (max-t {detection.max_t:.0%})"
            for strength, detection in detections.items()
        )

    sentences = []
    if summary.power:
        sentences.append(f"Of the planted regions, the region test supported {by_strength(summary.power)}.")
    if summary.neighbours:
        sentences.append(
            "Smoothing carries a signal over a region's border. Of the regions that only touch a smoothed signal, the "
            f"test supported {by_strength(summary.neighbours)}."
        )
    return sentences


def study_headline(areas: pd.DataFrame, titles: dict[str, str]) -> str:
    """Say in one sentence which readouts tell a category's own voxels from those of the others.

    `areas` is the result's table `auc`, and `titles` has the readouts to speak of, by name. A readout finds the voxels
    if its AUC against other categories' voxels is above 0.5 by more than its interval.
    """
    finders: dict[str, float] = {}  # the mean of that AUC, by the readout's title within a sentence
    blind: dict[str, float] = {}
    for name, title in titles.items():
        against_others = areas.loc[areas["readout"] == name, "auc_other_category"]
        phrase = title if title.startswith("GLM") else title.lower()
        if against_others.mean() - half_width(against_others) > 0.5:
            finders[phrase] = against_others.mean()
        else:
            blind[phrase] = against_others.mean()

    if not finders:
        return f"No readout is shown to tell a category's own voxels from those of the others ({_list_aucs(blind)})."
    verb = "tell" if _is_plural(list(finders)) else "tells"
    sentence = f"{joined(finders)} {verb} a category's own voxels from those of the others ({_list_aucs(finders)})"
    if blind:
        verb = "are" if _is_plural(list(blind)) else "is"
        sentence += f", but {joined(blind)} {verb} not shown to ({_list_aucs(blind)})"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _is_plural(titles: list[str]) -> bool:
    return len(titles) > 1 or titles == ["GLM betas"]


def _list_aucs(auc_by_title: dict[str, float]) -> str:
    return "AUC " + joined(f"{auc:.2f}" for auc in auc_by_title.values())


def study_conclusions(areas: pd.DataFrame, summary: StudySummary) -> list[str]:
    """Say how well the readouts tell a category's voxels from other categories', and what softmax changes.

    `areas` has those AUCs, with shape (repeats, readouts).
    """
    titles, means = summary.readouts, areas.mean()
    conclusions = [
        f"Against other categories' voxels, AUC runs from {means.min():.2f} "
        f"({titles[means.idxmin()]}) to {means.max():.2f} ({titles[means.idxmax()]})."
    ]
    if blind := [titles[name] for name in titles if means[name] - half_width(areas[name]) <= 0.5]:
        conclusions.append(f"Not shown to be better than chance against them: {'; '.join(blind)}.")
    for model in dict.fromkeys(twins.model for twins in summary.twins):
        effects = [_softmax_effect(areas, twins) for twins in summary.twins if twins.model == model]
        conclusions.append(f"{model}, against them: softmax {', and '.join(effects)}.")
    return conclusions


def _softmax_effect(areas: pd.DataFrame, twins: SoftmaxTwins) -> str:
    """Say whether softmax outputs raise or lower a readout's AUC, by the paired differences of the repeats."""
    before, after = areas[twins.sigmoid], areas[twins.softmax]
    change = after - before
    if abs(change.mean()) <= half_width(change):
        verb = "does not clearly change"
    elif f"{before.mean():.2f}" == f"{after.mean():.2f}":
        return f"leaves {twins.readout}'s AUC at {after.mean():.2f}"
    else:
        verb = "raises" if change.mean() > 0 else "lowers"
    return f"{verb} {twins.readout}'s AUC ({before.mean():.2f} to {after.mean():.2f})"
