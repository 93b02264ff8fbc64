"""The section on lesions."""

from typing import Any

from dash import html

from regionlens.core.reporting.follow_up_wording import lesion_sentence
from regionlens.core.results.result import Result

from ..charts.lesions import lesion_chart
from ..figures.render import scatter_panel
from .basics import Node, card, graph

LESIONS = "lesion-plot"  # its id, for clicks


def lesion_card(result: Result[Any]) -> Node:
    """Show an analysis's or a group's lesions. Without a region test there is nothing to plot them against."""
    sentence, chart = lesion_sentence(result), lesion_chart(result)
    if sentence is None:
        return None
    plot = chart and graph(scatter_panel(chart).figure, LESIONS)
    title, caption = (chart.title, chart.caption) if chart else ("Does the model need each region?", None)
    return card(title, html.P(html.Strong(sentence)), plot, caption=caption)
