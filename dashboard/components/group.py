"""The parts of a group's page and report."""

from collections.abc import Callable

import pandas as pd
from dash import html

from regionlens.core.reporting import group_wording, wording
from regionlens.core.reporting.follow_up_wording import transfer_finding
from regionlens.core.reporting.group_tables import mean_ranking, subject_scores
from regionlens.core.reporting.rankings import share_name, sign_meaning, voxel_title
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.result import Result

from ..brains.drawing import Locate
from .basics import Node, card, notice, table
from .brain import viewer
from .headline import evidence_key, evidence_view, lead_card, reading_guide, transfer_lead
from .ranking_list import ranking_key, ranking_list, shared_regions
from .region_details import details_panel, evidence_facts, small_bars
from .searchlight import sphere_maps

_ROWS_IN_CARD, _ROWS_BESIDE_BRAIN = 10, 16


def group_lead(locate: Locate, result: Result[GroupSummary], details: Node = None) -> Node:
    """Open a group's page or report with its finding. `details` is where the chosen region is described."""
    summary, sentences = result.summary, group_wording.headline(result)
    if not summary.region_test:
        no_atlas = None if summary.n_regions else notice("There is no atlas, so this group has no regions.")
        return lead_card(sentences, no_atlas, html.Div(details, className="dock away"))
    regions = result.regions
    estimates = _as_percent(regions["prevalence"])
    lower_bounds = _as_percent(group_wording.lower_bound(regions))
    prevalence = (estimates + " (" + lower_bounds + ")").rename("Prevalence")
    brain_caveat = "" if summary.mni else f" The brain is that of {summary.drawn_on}."
    caption = (
        f"{group_wording.test_sentence(summary)} {group_wording.SOME_OR_MOST} Its 95% lower bound is in "
        f"brackets.{brain_caveat}"
    )
    is_transfer = transfer_finding(result) is not None
    brain = evidence_view(
        locate, result, regions, group_wording.question(summary), prevalence, None if is_transfer else details
    )
    view = [
        html.Div(brain, className="of-group"),
        reading_guide(caption, evidence_key(summary, regions), wording.spill_caveat(summary)),
    ]
    return transfer_lead(locate, result, sentences, details, view) if is_transfer else lead_card(sentences, view)


def _as_percent(shares: pd.Series) -> pd.Series:
    """Word shares as percentages. Missing ones stay missing, even when they are joined to other texts."""
    return shares.map("{:.0%}".format, na_action="ignore").astype("string")


def group_region_details(result: Result[GroupSummary], code: str | None) -> Node:
    matches = result.regions.query("region == @code", local_dict={"code": code})
    if matches.empty:
        return None
    summary, region = result.summary, matches.iloc[0]
    subjects = result.table("subject_regions").query("region == @code", local_dict={"code": code}).dropna(subset="z")
    bar_titles = [f"{row.subject}: z = {row.z:.1f}" for row in subjects.itertuples()]
    subject_bars = small_bars(subjects["z"].to_numpy(float), bar_titles) if len(subjects) else None
    facts = {
        **evidence_facts(region, summary.classes),
        "Prevalence": group_wording.prevalence_text(region),
        "Subjects": [f"{region['n_subjects']} of {summary.n_subjects} have this region", subject_bars],
    }
    ranks = {summary.readouts[name].title: _rank_text(result, name, matches.index[0]) for name in summary.main_readouts}
    return details_panel(region, facts, ranks)


def subjects_table(result: Result[GroupSummary], link: Callable[[str], Node]) -> Node:
    """Tabulate each subject's score with each method. `link` makes a subject's cell from their name."""
    summary = result.summary
    format_score = summary.score_kind.format
    columns = [list(map(link, summary.subjects))]
    for name in summary.methods:
        cells = []
        for row in subject_scores(result, name).itertuples():
            interval = f"{format_score(row.interval_low)} to {format_score(row.interval_high)}"
            mark = "" if row.above_chance else " †"
            cells.append(f"{format_score(row.score)} ({interval}){mark}")
        columns.append(cells)
    header = ["Subject", *(method.title for method in summary.methods.values())]
    key = html.P("† is not shown to be above chance in that subject alone.", className="caption")
    return [table(header, zip(*columns, strict=True), "numbers"), key]


def ranking_cards(result: Result[GroupSummary]) -> Node:
    summary = result.summary
    if not summary.n_regions:
        return None
    tops = {name: mean_ranking(result, name).query("score > 0").head(_ROWS_IN_CARD) for name in summary.main_readouts}
    shared = shared_regions(list(tops.values()))
    cards = []
    for name, top in tops.items():
        readout = summary.readouts[name]
        caption = "The mean over subjects."
        selected = None
        if readout.sparse:
            caption += " A subject's model selects a region if it does in half of their folds."
            selected = top["selected"].map(lambda count: f"{count} of {summary.n_subjects}").rename("Selected in")
        rows = ranking_list(top, shared, share_name(readout, summary.methods[readout.method].title), extra=selected)
        cards.append(card(readout.title, rows, caption=caption))
    return [html.Div(cards, className="columns"), ranking_key(summary.region_test is not None, len(cards))]


def mean_ranking_list(result: Result[GroupSummary], name: str) -> Node:
    summary, readout = result.summary, result.summary.readouts[name]
    if not summary.n_regions:
        return None
    top = mean_ranking(result, name).query("score > 0").head(_ROWS_BESIDE_BRAIN)
    return ranking_list(top, set(), share_name(readout, summary.methods[readout.method].title))


def mean_maps(
    locate: Locate, result: Result[GroupSummary], readout_name: str, index: int | None, **config: object
) -> Node:
    """Show a readout, averaged over subjects, on the brain. `index` chooses a class's voxel map, if there is one."""
    summary, readout = result.summary, result.summary.readouts[readout_name]
    method = summary.methods[readout.method].title
    regions = mean_ranking(result, readout_name) if summary.n_regions else result.regions
    has_voxels = summary.common_space and index is not None
    return viewer(
        locate,
        result,
        regions,
        title=f"{readout.title}, mean over subjects",
        legend=share_name(readout, method),
        unit="share #%",
        tested=summary.region_test is not None,
        weights=(readout_name, index) if has_voxels else None,
        voxelTitle=f"{voxel_title(readout, method, index)}, mean over subjects" if summary.common_space else None,
        mapLegend=sign_meaning(readout, summary.classes, index),
        **config,
    )


def has_searchlight(result: Result[GroupSummary]) -> bool:
    return any(map(result.has_map, ("searchlight_accuracy", "searchlight_r", "searchlight_z")))


def group_searchlight_card(locate: Locate, result: Result[GroupSummary]) -> Node:
    if not has_searchlight(result):
        return None
    sentence = group_wording.searchlight_sentence(result.summary)
    caption = "A supported centre says that its sphere carries information in some of the subjects."
    return card(
        "Searchlight",
        sentence and html.P(html.Strong(sentence)),
        sphere_maps(locate, result),
        caption=caption,
    )


def _rank_text(result: Result[GroupSummary], readout: str, row: int) -> str:
    """Describe the rank and share of the region in this row of the result's regions."""
    ranking: pd.DataFrame = mean_ranking(result, readout)
    if row not in ranking.index:
        return "Not used"
    region = ranking.loc[row]
    selected = f"; selected in {region['selected']} subjects" if "selected" in region else ""
    return f"Rank {region['rank']:.0f}, {region['score']:.2f}%{selected}"
