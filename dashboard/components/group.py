"""The parts of a group's page and report."""

from collections.abc import Callable

import pandas as pd
from dash import html

from regionlens.core.reporting import group_wording, wording
from regionlens.core.reporting.group_tables import mean_ranking, subject_scores
from regionlens.core.reporting.rankings import share_name, sign_meaning, voxel_title
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.result import Result

from ..brains.drawing import Locate
from .basics import Node, card, notice, table
from .brain import viewer
from .headline import evidence_key, evidence_view, lead
from .ranking_list import ranking_key, ranking_list, shared_regions
from .region_details import bars, details_panel, evidence_facts
from .searchlight import sphere_maps

_RANKED, _BESIDE_BRAIN = 10, 16


def group_lead(locate: Locate, result: Result[GroupSummary], details: Node = None) -> Node:
    summary, sentences = result.summary, group_wording.headline(result)
    if not summary.region_test:
        no_atlas = None if summary.n_regions else notice("There is no atlas, so this group has no regions.")
        return lead(sentences, no_atlas, html.Div(details, className="dock away"))
    regions = result.regions
    shares = [
        share.map("{:.0%}".format, na_action="ignore")
        for share in (regions["prevalence"], group_wording.lower_bound(regions))
    ]
    prevalence = (shares[0].astype("string") + " (" + shares[1].astype("string") + ")").rename("Prevalence")
    whose = "" if summary.mni else f" The brain is that of {summary.drawn_on}."
    caption = (
        f"{group_wording.test_sentence(summary)} {group_wording.SOME_OR_MOST} Its 95% lower bound is in "
        f"brackets.{whose}"
    )
    caption = " ".join(filter(None, [caption, evidence_key(summary, regions), wording.smoothing_caveat(summary)]))
    view = evidence_view(locate, result, regions, group_wording.question(summary), prevalence, details)
    return lead(sentences, html.Div(view, className="of-group"), html.P(caption, className="caption"))


def group_region_details(result: Result[GroupSummary], code: str | None) -> Node:
    found = result.regions.query("region == @code", local_dict={"code": code})
    if found.empty:
        return None
    summary, region = result.summary, found.iloc[0]
    own = result.table("subject_regions").query("region == @code", local_dict={"code": code}).dropna(subset="z")
    each = (
        bars(own["z"].to_numpy(float), (f"{row.subject}: z = {row.z:.1f}" for row in own.itertuples()))
        if len(own)
        else None
    )
    facts = {
        **evidence_facts(region, summary.classes),
        "Prevalence": group_wording.prevalence_text(region),
        "Subjects": [f"{region['n_subjects']} of {summary.n_subjects} have this region", each],
    }
    places = {summary.readouts[name].title: _place(result, name, found.index[0]) for name in main_readouts(summary)}
    return details_panel(region, facts, places)


def main_readouts(summary: GroupSummary) -> list[str]:
    """Each method's first."""
    return [next(name for name, own in summary.readouts.items() if own.method == method) for method in summary.methods]


def subjects_table(result: Result[GroupSummary], link: Callable[[str], Node]) -> Node:
    summary, show = result.summary, result.summary.score_kind.format
    columns = [list(map(link, summary.subjects))]
    for name in summary.methods:
        columns.append(
            [
                f"{show(row.score)} ({show(row.interval_low)} to "
                f"{show(row.interval_high)}){'' if row.above_chance else ' †'}"
                for row in subject_scores(result, name).itertuples()
            ]
        )
    header = ["Subject", *(own.title for own in summary.methods.values())]
    key = html.P("† is not shown to be above chance in that subject alone.", className="caption")
    return [table(header, zip(*columns, strict=True), "numbers"), key]


def ranking_cards(result: Result[GroupSummary]) -> Node:
    summary = result.summary
    if not summary.n_regions:
        return None
    tops = {name: mean_ranking(result, name).query("score > 0").head(_RANKED) for name in main_readouts(summary)}
    shared, cards = shared_regions(list(tops.values())), []
    for name, top in tops.items():
        readout = summary.readouts[name]
        selected = (
            top["selected"].map(f"{{}} of {summary.n_subjects}".format).rename("Selected in")
            if readout.sparse
            else None
        )
        caption = (
            "The mean over subjects."
            + " A subject's model selects a region if it does in half of their folds." * readout.sparse
        )
        listed = ranking_list(top, shared, share_name(readout, summary.methods[readout.method].title), extra=selected)
        cards.append(card(readout.title, listed, caption=caption))
    return [html.Div(cards, className="columns"), ranking_key(summary.region_test is not None, len(cards))]


def mean_ranking_list(result: Result[GroupSummary], readout: str) -> Node:
    summary, own = result.summary, result.summary.readouts[readout]
    if not summary.n_regions:
        return None
    top = mean_ranking(result, readout).query("score > 0").head(_BESIDE_BRAIN)
    return ranking_list(top, set(), share_name(own, summary.methods[own.method].title))


def mean_maps(locate: Locate, result: Result[GroupSummary], readout: str, index: int | None, **config: object) -> Node:
    """`index` chooses a class's voxel map, where there is one."""
    summary, own = result.summary, result.summary.readouts[readout]
    method = summary.methods[own.method].title
    regions = mean_ranking(result, readout) if summary.n_regions else result.regions
    has_voxels = summary.common_space and index is not None
    return viewer(
        locate,
        result,
        regions,
        title=f"{own.title}, mean over subjects",
        legend=share_name(own, method),
        unit="share #%",
        tested=summary.region_test is not None,
        weights=(readout, index) if has_voxels else None,
        voxelTitle=f"{voxel_title(own, method, index)}, mean over subjects" if summary.common_space else None,
        mapLegend=sign_meaning(own, summary.classes, index),
        **config,
    )


def group_searchlight_card(locate: Locate, result: Result[GroupSummary]) -> Node:
    if not any(map(result.has_map, ("searchlight_accuracy", "searchlight_r", "searchlight_z"))):
        return None
    sentence = group_wording.searchlight_sentence(result.summary)
    caption = "A supported centre says that its sphere carries information in some of the subjects."
    return card("Searchlight", sentence and html.P(html.Strong(sentence)), sphere_maps(locate, result), caption=caption)


def _place(result: Result[GroupSummary], readout: str, row: int) -> str:
    ranking: pd.DataFrame = mean_ranking(result, readout)
    if row not in ranking.index:
        return "Not used"
    own = ranking.loc[row]
    selected = f"; selected in {own['selected']} subjects" if "selected" in own else ""
    return f"Rank {own['rank']:.0f}, {own['score']:.2f}%{selected}"
