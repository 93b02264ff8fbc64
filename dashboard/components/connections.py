"""The section on a connectome's connections, which follows the selected region."""

import pandas as pd
from dash import html

from regionlens.core.base.target_words import effect_symbol
from regionlens.core.reporting import network_wording, wording
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..charts import connections as charts
from ..figures.connections import brain_figure, matrix_figure
from ..figures.render import class_matrix_panel
from .basics import Node, card, graph, table

CONNECTIONS, STRONGEST = "connection-view", "strongest-connections"  # the ids of the places that a callback fills
BRAIN, MATRIX = "connection-brain", "connection-matrix"  # those of the figures, for clicks


def connection_cards(result: Result[AnalysisSummary], fill_later: bool = False) -> Node:
    """Show the connections of a connectome. With `fill_later`, the brain and the list follow the selected region."""
    if not charts.has_tested_connections(result):
        return None
    matrix = charts.as_matrix(result)
    motion = network_wording.motion_sentence(result.summary)
    pairs = [
        card(
            chart.title,
            html.P(html.Strong(chart.finding)),
            graph(class_matrix_panel(chart).figure),
            caption=chart.caption,
        )
        for chart in charts.pair_matrices(result)
    ]
    brain, strongest = (None, None) if fill_later else connection_views(result, None)
    beside = [
        card(matrix.title, graph(matrix_figure(matrix), MATRIX), caption=matrix.caption),
        card(None, html.Div(strongest, id=STRONGEST)),
    ]
    return [
        card(None, html.P(html.Strong(matrix.finding)), motion and html.P(motion), html.Div(brain, id=CONNECTIONS)),
        html.Div([*beside, *pairs], className="columns"),
    ]


def connection_views(result: Result[AnalysisSummary], code: str | None) -> tuple[Node, Node]:
    """Draw on the brain, and list, the connections of the region or network with this code, or else of all."""
    name, connections = charts.connections_of(result, code)
    strongest = [html.H2(f"{name}: strongest connections" if name else "The strongest connections")]
    strongest.append(_strongest_table(connections.head(charts.N_LISTED), result.summary))
    chart = charts.on_brain(result, code)
    if chart is None:
        return None, strongest
    heading = [html.H3(chart.title), html.P(chart.caption, className="caption")]
    return html.Div([*heading, graph(brain_figure(chart, code), BRAIN)], className="titled"), strongest


def _strongest_table(connections: pd.DataFrame, summary: AnalysisSummary) -> Node:
    measure, title = ("t", "Root of F") if len(summary.classes) > 2 else ("mean_effect", effect_symbol(summary.classes))
    rows = [
        (f"{row['name_a']} – {row['name_b']}", f"{row[measure]:z.2f}", wording.evidence_text(row["p_fwe"]))
        for _, row in connections.iterrows()
    ]
    return table(["Connection", title, "p, family-wise"], rows, "numbers wrapped")
