import re
from html import unescape

from dash import html

from regionlens.dashboard.components.basics import flatten
from regionlens.dashboard.views.report import report_html


def text_of(node):
    """All the text in a tree of Dash components."""
    if isinstance(node, list | tuple):
        return " ".join(map(text_of, node))
    return text_of(getattr(node, "children", None)) if hasattr(node, "to_plotly_json") else str(node or "")


def report_text(result):
    body = report_html(result).partition("<main")[2].partition("</main>")[0]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def value_of(page, id):
    """Of the control with this id."""
    (control,) = (node for node in html.Div(flatten(page))._traverse() if getattr(node, "id", None) == id)
    return control.value
