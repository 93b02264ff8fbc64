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
from .forms import folded

_CLUSTERS_SHOWN = 8


def searchlight_card(locate: Locate, result: Result[AnalysisSummary]) -> Node:
    if result.summary.searchlight is None:
        return None

    return card(
        "Searchlight",
        html.P(html.Strong(wording.searchlight_sentence(result.summary))),
        _clusters(result.table("clusters")) if result.has("clusters") else None,
        sphere_maps(locate, result),
        caption=f"A supported centre says that its sphere informs, not that the {result.summary.nouns.feature} does.",
    )


def sphere_maps(locate: Locate, result: Result[Summary]) -> Node:
    def shown(image: str, title: str, legend: str, caption: str, **config: object) -> Node:
        names = result.table("regions")[["label", "region", "name"]]
        slices = viewer(
            locate, result, names, weights=(image, 0), title=f"Searchlight: {title}", mapLegend=legend, **config
        )
        return html.Div([html.H3(title), html.P(caption, className="caption"), slices])

    maps = []
    if result.has_map("searchlight_p_fwe"):
        level = {"threshold": -math.log10(LEVEL) - 1e-4, "test": f"Shown: centres with family-wise p ≤ {LEVEL:g}."}
        maps.append(shown(LOG_P, "Corrected p", "−log10 p", "Corrected over all spheres.", positive=True, **level))
        maps.append(shown("searchlight_z", "z", "z", "The test's standardised statistic.", threshold=2))
    if result.has_map("searchlight_accuracy"):
        caption = "Naive Bayes on held-out samples."
        maps.append(shown(ACCURACY_ABOVE_CHANCE, "Accuracy", "Points above chance", caption, threshold=10))
    if result.has_map("searchlight_r"):
        maps.append(shown("searchlight_r", "Score", "r", "Naive Bayes on held-out samples.", threshold=0.2))
    return html.Div(maps, className="columns")


def _clusters(clusters: pd.DataFrame) -> Node:
    if "peak_r" in clusters:
        score, scores = "r there", clusters["peak_r"].map("{:z.2f}".format)
    else:
        score, scores = "Accuracy there", clusters["peak_accuracy"].map("{:.0%}".format, na_action="ignore")
    header = ["Regions, by share of the cluster", "Centres", "Peak z", "p", score, "Peak, mm"]
    rows = [
        (
            row.regions or f"Cluster {row.cluster}",
            f"{row.size:,}",
            f"{row.peak_z:.1f}",
            wording.p_text(row.p_fwe),
            there if pd.notna(there) else "n/a",
            "\N{NO-BREAK SPACE}".join(f"{mm:z.0f}" for mm in (row.x_mm, row.y_mm, row.z_mm))
            if pd.notna(row.x_mm)
            else "n/a",
        )
        for row, there in zip(clusters.itertuples(), scores, strict=True)
    ]
    first, rest = rows[:_CLUSTERS_SHOWN], rows[_CLUSTERS_SHOWN:]
    return [
        table(header, first, "numbers") if first else None,
        folded(f"{len(rest)} smaller clusters", table(header, rest, "numbers")) if rest else None,
    ]
