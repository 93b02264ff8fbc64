"""A searchlight's maps and peaks."""

import json
import math

import pandas as pd
from dash import html

from regionlens.core.base.errors import counted
from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.reporting.follow_up_wording import peak_place
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.clusters import peaks_of
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary
from regionlens.core.results.tables import PLACE_COLUMNS

from ..brains.drawing import Locate
from ..brains.packing import ACCURACY_ABOVE_CHANCE, LOG_P
from .basics import Node, card, data_attributes, flatten, table
from .brain import viewer
from .forms import collapsible

_PEAKS_SHOWN = 8


def searchlight_card(locate: Locate, result: Result[AnalysisSummary]) -> Node:
    if result.summary.searchlight is None:
        return None

    return card(
        "Searchlight",
        html.P(html.Strong(wording.searchlight_sentence(result.summary))),
        sphere_maps(locate, result),
        caption=f"A supported centre says that its sphere informs, not that the {result.summary.nouns.feature} does.",
    )


def sphere_maps(locate: Locate, result: Result[Summary]) -> Node:
    """Show each of the searchlight's maps that the result has, and any peaks beside the first."""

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
    if peaks := _peak_tables(result):
        maps.insert(1, html.Div(flatten(peaks)))
    return html.Div(maps, className="columns")


def _peak_tables(result: Result[Summary]) -> Node:
    if not result.has("clusters") or result.table("clusters").empty:
        return None
    peaks, sizes = peaks_of(result), result.table("clusters").set_index("cluster")["size"]
    header = ["Peak", "mm", "z", "p", "r" if "peak_r" in peaks else "Accuracy", "Cluster size"]
    rows = [
        (
            _peak_name(peak),
            peak_place(peak).replace(" ", "\N{NO-BREAK SPACE}"),
            f"{peak['peak_z']:.1f}",
            wording.p_text(peak["p_fwe"]),
            _peak_score(peak),
            f"{sizes[peak['cluster']]:,}",
        )
        for _, peak in peaks.iterrows()
    ]
    first, rest = rows[:_PEAKS_SHOWN], rows[_PEAKS_SHOWN:]
    return [
        table(header, first, "numbers"),
        collapsible(counted(len(rest), "lower peak"), table(header, rest, "numbers")) if rest else None,
    ]


def _peak_name(peak: pd.Series) -> Node:
    """Name a peak. In a volume it is a button, by which assets/brain/slices.js moves the crosshair there."""
    name = peak["name"] if pd.notna(peak["name"]) and peak["name"] else "In no region"
    if pd.isna(peak["x_mm"]):
        return name
    place = json.dumps(list(peak[list(PLACE_COLUMNS)]))
    return html.Button(name, className="peak", **data_attributes(place=place))


def _peak_score(peak: pd.Series) -> str:
    score, style = (peak["peak_r"], "z.2f") if "peak_r" in peak else (peak["peak_accuracy"], ".0%")
    return format(score, style) if pd.notna(score) else "n/a"
