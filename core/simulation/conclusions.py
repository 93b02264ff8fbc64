"""What can be concluded from a simulation's repeats."""

import numpy as np
import pandas as pd
from scipy import special

from ..base.errors import joined
from .summaries import BenchSummary, Detection, SoftmaxTwins, StudySummary


def half_width(values: pd.Series) -> float:
    """Of the mean's 95% t interval; infinite for one repeat."""
    return float(special.stdtrit(len(values) - 1, 0.975) * values.sem()) if len(values) > 1 else np.inf


def with_interval(values: pd.Series) -> str:
    """For an AUC, about which an interval wider than its range says only that there are too few repeats."""
    half = half_width(values)
    return f"{values.mean():.2f} ± {half:.2f}" if half <= 0.5 else f"{values.mean():.2f} (too few repeats)"


def detection_sentences(summary: BenchSummary) -> list[str]:
    """The region test beside voxelwise max-t, and what smoothing does to both."""

    def by_strength(shares: dict[str, Detection]) -> str:
        return joined(
            f"{found.region_test:.0%} at strength {strength} (max-t {found.max_t:.0%})"
            for strength, found in shares.items()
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
    """One sentence on some readouts, from the table `auc`. To find a category's voxels is to tell them from others'."""
    own = {
        title if title.startswith("GLM") else title.lower(): areas[areas["readout"] == name]
        for name, title in titles.items()
    }
    against_others = {title: rows["auc_other_category"] for title, rows in own.items()}
    finders = [title for title, values in against_others.items() if values.mean() - half_width(values) > 0.5]
    blind = [title for title in own if title not in finders]

    def scores(chosen: list[str]) -> str:
        return "AUC " + joined(f"{own[title]['auc'].mean():.2f}" for title in chosen)

    if not finders:
        return f"No readout is shown to tell a category's own voxels from those of the others ({scores(blind)})."
    verb = "finds" if finders != ["GLM betas"] and len(finders) == 1 else "find"
    sentence = f"{joined(finders)} {verb} the voxels that code each category ({scores(finders)})"
    if blind:
        verb = "is" if blind != ["GLM betas"] and len(blind) == 1 else "are"
        sentence += (
            f", but {joined(blind)} {verb} not shown to tell them from other categories' voxels ({scores(blind)})"
        )
    return f"{sentence[0].upper()}{sentence[1:]}."


def study_conclusions(areas: pd.DataFrame, summary: StudySummary) -> list[str]:
    """From (repeats, readouts) AUCs against other categories' voxels."""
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
    before, after = areas[twins.sigmoid], areas[twins.softmax]
    change = after - before
    if abs(change.mean()) <= half_width(change):
        verb = "does not clearly change"
    else:
        verb = "raises" if change.mean() > 0 else "lowers"
    return f"{verb} {twins.readout}'s AUC ({before.mean():.2f} to {after.mean():.2f})"
