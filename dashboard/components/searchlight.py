"""A searchlight's maps and clusters."""

import math

import pandas as pd
from dash import html

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from ..brains.drawing import Locate
from ..brains.packing import ACCURACY_ABOVE_CHANCE, LOG_P
from .basics import Node, card, table
from .brain import viewer
from .forms import collapsible

_CLUSTERS_SHOWN = 8


def searchlight_card(locate: Locate, result: Result[AnalysisSummary]) -> Node:
    if result.summary.searchlight is None:
        return None

    return card(
        "Searchlight",
        html.P(html.Strong(wording.searchlight_sentence(result.summary))),
        cluster_tables(result),
        sphere_maps(locate, result),
        caption=f"A supported centre says that its sphere informs, not that the {result.summary.nouns.feature} does.",
    )


def sphere_maps(locate: Locate, result: Result[Summary]) -> Node:
    """Show each of the searchlight's maps that the result has."""

    def map_view(image: str, title: str, legend: str, caption: str, **config: object) -> Node:
        names = result.table("regions")[["label", "region", "name"]]
        slices = viewer(
            locate, result, names, weights=(image, 0), title=f"Searchlight: {title}", mapLegend=legend, **config
        )
        return html.Div([html.H3(title), html.P(caption, className="caption"), slices])

    maps = []
    if result.has_map("searchlight_p_fwe"):
        level = {"threshold": -math.log10(LEVEL) - 1e-4, "test": f"Shown: centres with family-wise p ≤ {LEVEL:g}."}
        maps.append(map_view(LOG_P, "Corrected p", "−log10 p", "Corrected over all spheres.", positive=True, **level))
        maps.append(map_view("searchlight_z", "z", "z", "The test's standardised statistic.", threshold=2))
    if result.has_map("searchlight_accuracy"):
        caption = "Naive Bayes on held-out samples."
        maps.append(map_view(ACCURACY_ABOVE_CHANCE, "Accuracy", "Points above chance", caption, threshold=10))
    if result.has_map("searchlight_r"):
        maps.append(map_view("searchlight_r", "Score", "r", "Naive Bayes on held-out samples.", threshold=0.2))
    return html.Div(maps, className="columns")


def cluster_tables(result: Result[Summary]) -> Node:
    if not result.has("clusters"):
        return None
    clusters = result.table("clusters")
    if "peak_r" in clusters:
        score_title, scores = "r there", clusters["peak_r"].map("{:z.2f}".format)
    else:
        score_title, scores = "Accuracy there", clusters["peak_accuracy"].map("{:.0%}".format, na_action="ignore")
    header = ["Regions, by share of the cluster", "Centres", "Peak z", "p", score_title, "Peak, mm"]
    rows = [
        (
            row.regions or f"Cluster {row.cluster}",
            f"{row.size:,}",
            f"{row.peak_z:.1f}",
            wording.p_text(row.p_fwe),
            score if pd.notna(score) else "n/a",
            _peak_text(row.x_mm, row.y_mm, row.z_mm),
        )
        for row, score in zip(clusters.itertuples(), scores, strict=True)
    ]
    first, rest = rows[:_CLUSTERS_SHOWN], rows[_CLUSTERS_SHOWN:]
    return [
        table(header, first, "numbers") if first else None,
        collapsible(f"{len(rest)} smaller clusters", table(header, rest, "numbers")) if rest else None,
    ]


def _peak_text(x_mm: float, y_mm: float, z_mm: float) -> str:
    if pd.isna(x_mm):
        return "n/a"
    return "\N{NO-BREAK SPACE}".join(f"{mm:z.0f}" for mm in (x_mm, y_mm, z_mm))
