import re
from html import unescape

from dash import html

from regionlens.dashboard.components.basics import flatten
from regionlens.dashboard.pages import run
from regionlens.dashboard.views.report import report_html


def text_of(node):
    """All the text in a tree of Dash components."""
    if isinstance(node, list | tuple):
        return " ".join(map(text_of, node))
    return text_of(getattr(node, "children", None)) if hasattr(node, "to_plotly_json") else str(node or "")


def tab_text(workspace, job, tab):
    """The text of one tab of a run's page, which must have it."""
    page = html.Div(flatten(run.layout(workspace, job, {"tab": [tab]})))
    assert tab in tabs_of(page)
    return text_of(page)


def tabs_of(page):
    return [getattr(node, "data-tab") for node in page._traverse() if hasattr(node, "data-tab")]


def every_tab(workspace, job):
    """The text of a run's page, with each of its tabs opened in turn."""
    tabs = tabs_of(html.Div(flatten(run.layout(workspace, job))))
    return " ".join(tab_text(workspace, job, tab) for tab in tabs)


def report_text(result):
    body = report_html(result).partition("<main")[2].partition("</main>")[0]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def value_of(page, id):
    """Of the control with this id."""
    (control,) = (node for node in html.Div(flatten(page))._traverse() if getattr(node, "id", None) == id)
    return control.value
