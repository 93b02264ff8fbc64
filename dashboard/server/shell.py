"""The frame around every page, and which page an address shows."""

import logging
from urllib.parse import parse_qs, unquote

from dash import ClientsideFunction, Dash, Input, Output, dcc, html, set_props

from regionlens.core.base.errors import RegionlensError, explain

from ..components.basics import Node, empty_state, flat, notice
from ..components.setting_labels import in_dashboard_words
from ..pages import compare, data, dataset, new_analysis, run, runs, simulate
from ..storage.workspace import Workspace

_SECTIONS = {"data": "Data", "new": "New analysis", "runs": "Runs", "compare": "Compare", "simulate": "Simulate"}


def shell() -> html.Div:
    brand = dcc.Link([html.Img(src="/assets/logo.svg", alt=""), "Regionlens"], href="/", className="brand")
    return html.Div(
        [
            dcc.Location(id="url"),
            dcc.Store(id="go-to"),
            dcc.Store(id="redraw"),
            dcc.Store(id="draft-saved"),
            html.Header(html.Div([brand, html.Nav(id="nav")]), className="top"),
            html.P(
                "The server is not answering. Start it again, then reload this page.", className="notice error lost"
            ),
            html.P(
                ["This browser is no longer signed in. ", html.A("Sign in again", href=""), " to carry on here."],
                className="notice warning signed-out",
            ),
            html.Main(id="page"),
            html.Div(id="toast", role="alert"),
        ]
    )


def show_error(error: Exception) -> None:
    """Any callback's failure becomes a message on the page."""
    set_props(
        "toast", {"children": [notice(_explained(error), "error"), html.Button("Close", className="button dismiss")]}
    )


def register(app: Dash, workspace: Workspace) -> None:
    app.clientside_callback(ClientsideFunction("shell", "goTo"), Input("go-to", "data"), prevent_initial_call=True)
    app.clientside_callback(ClientsideFunction("shell", "title"), Input("nav", "children"))

    @app.callback(
        Output("page", "children"),
        Output("nav", "children"),
        Output("toast", "children"),
        Input("url", "pathname"),
        Input("url", "search"),
        Input("redraw", "data"),
    )
    def route(path: str | None, search: str | None, drawing: object) -> tuple[Node, list[Node], None]:
        parts = [unquote(part) for part in (path or "").split("/") if part] or ["data"]
        try:
            page = _page(workspace, parts, parse_qs((search or "").lstrip("?")))
        except Exception as error:
            page = empty_state("This page cannot be shown", _explained(error), ("Go to Runs", "/runs"))
        nav = [
            dcc.Link(title, href=f"/{name}", className="current" if name == parts[0] else "")
            for name, title in _SECTIONS.items()
        ]
        return html.Div(flat(page), key=f"{path}{search} {drawing}"), nav, None

    for page in (data, dataset, new_analysis, runs, run, compare, simulate):
        page.register(app, workspace)


def _page(workspace: Workspace, parts: list[str], query: dict[str, list[str]]) -> Node:
    match parts:
        case ["data"]:
            return data.layout(workspace)
        case ["data", name]:
            return dataset.layout(workspace, workspace.dataset(name), query)
        case ["new"]:
            return new_analysis.layout(workspace, query.get("data", [""])[0], query.get("like", [""])[0])
        case ["runs"]:
            return runs.layout(workspace)
        case ["runs", name]:
            return run.layout(workspace, workspace.run(name), query)
        case ["compare"]:
            return compare.layout(workspace, query)
        case ["simulate"]:
            return simulate.layout(workspace, query.get("like", [""])[0])
    return empty_state("There is no such page", "Check the address.", ("Go to Data", "/data"))


def _explained(error: Exception) -> str:
    if not isinstance(error, RegionlensError | OSError):
        logging.getLogger(__name__).error("A callback failed", exc_info=error)
    return in_dashboard_words(explain(error))
