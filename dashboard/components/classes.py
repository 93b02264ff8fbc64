"""The section on three or more classes: which are confused, and how far apart they lie in the selected region."""

from typing import Any

from dash import html

from regionlens.core.reporting import wording
from regionlens.core.reporting.class_pairs import pairs_in, region_with_pairs
from regionlens.core.reporting.evidence import Strength, rank_by_evidence
from regionlens.core.results.result import Result

from ..charts.chart import ClassMatrix
from ..charts.classes import confusions, distances
from ..figures.render import class_matrix_panel
from .basics import Node, card, graph, table
from .forms import collapsible
from .ranking_list import evidence_list

DISTANCES = "class-distances"  # the id of the place that a callback fills


def class_cards(result: Result[Any], fill_later: bool = False) -> Node:
    """Show an analysis's or a group's matrices. With `fill_later`, the distances follow the selected region."""
    if len(result.summary.classes) < 3:
        return None
    cards = [_confusion_card(confusions(result, name)) for name in result.summary.methods]
    if not result.has("class_pairs"):
        return html.Div(cards, className="columns")
    matrix = html.Div(None if fill_later else distance_view(result, None), id=DISTANCES)
    tested = rank_by_evidence(result.regions)
    if fill_later and len(tested) > 1:
        regions = evidence_list(tested, Strength.of(tested, result.summary.classes), [])
        choice = html.Div([html.P("Click a region.", className="caption"), html.Div(regions, className="tall")])
        return [card(None, html.Div([matrix, choice], className="explorer")), html.Div(cards, className="columns")]
    return html.Div([card(None, matrix), *cards], className="columns")


def distance_view(result: Result[Any], code: str | None) -> Node:
    """Show the distances in the region with this code, or else in the strongest."""
    region = region_with_pairs(result, code)
    chart = distances(result, region)
    rows = [
        (f"{pair.class_a} and {pair.class_b}", f"{pair.distance:z.3g}", wording.evidence_text(pair.p_fwe))
        for pair in pairs_in(result, region).dropna(subset="distance").sort_values("distance").itertuples()
    ]
    return [html.H2(chart.title), *_matrix(chart, table(["Classes", "Distance", "p, family-wise"], rows, "numbers"))]


def _confusion_card(chart: ClassMatrix) -> Node:
    rows = ([name, *counts] for name, counts in zip(chart.values.index, chart.values.to_numpy().tolist(), strict=True))
    return card(chart.title, _matrix(chart, table(["True \\ predicted", *chart.values.columns], rows, "numbers")))


def _matrix(chart: ClassMatrix, as_table: Node) -> list[Node]:
    return [
        html.P(html.Strong(chart.finding)),
        html.P(chart.caption, className="caption"),
        graph(class_matrix_panel(chart).figure),
        collapsible("As a table", as_table),
    ]
