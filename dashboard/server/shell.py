"""The frame around every page, and which page an address shows."""

import logging
from collections.abc import Callable
from urllib.parse import parse_qs, unquote

from dash import ClientsideFunction, Dash, Input, Output, dcc, html, set_props

from regionlens.core.base.errors import RegionlensError, explain

from ..components.basics import Node, empty_state, flatten, notice
from ..components.setting_labels import in_dashboard_words
from ..pages import apply, compare, data, dataset, new_analysis, run, runs, simulate
from ..storage.workspace import Workspace

_SECTIONS = {"data": "Data", "new": "New analysis", "runs": "Runs", "compare": "Compare", "simulate": "Simulate"}


def shell() -> html.Div:
    """Lay out the header, and the empty places that pages and messages fill."""
    brand = dcc.Link([html.Img(src="/assets/logo.svg", alt=""), "Regionlens"], href="/", className="brand")
    return html.Div(
        [
            dcc.Location(id="url"),
            dcc.Store(id="go-to"),
            dcc.Store(id="redraw"),
            dcc.Store(id="redraw-now"),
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
    """Show any callback's failure as a message on the page."""
    set_props(
        "toast",
        {"children": [notice(_error_message(error), "error"), html.Button("Close", className="button dismiss")]},
    )


def register(app: Dash, workspace: Workspace) -> None:
    """Add the callback that draws the page for an address, and the callbacks of every page."""
    app.clientside_callback(ClientsideFunction("shell", "goTo"), Input("go-to", "data"), prevent_initial_call=True)
    app.clientside_callback(ClientsideFunction("shell", "title"), Input("nav", "children"))
    app.clientside_callback(
        ClientsideFunction("names", "afterTyping"),
        Output("redraw-now", "data"),
        Input("redraw", "data"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("page", "children"),
        Output("nav", "children"),
        Output("toast", "children"),
        Input("url", "pathname"),
        Input("url", "search"),
        Input("redraw-now", "data"),
    )
    def route(path: str | None, search: str | None, redraw_id: object) -> tuple[Node, list[Node], None]:
        segments = [unquote(segment) for segment in (path or "").split("/") if segment] or ["data"]
        try:
            page = _page(workspace, segments, parse_qs((search or "").lstrip("?")))
        except Exception as error:
            page = empty_state("This page cannot be shown", _error_message(error), ("Go to Runs", "/runs"))
        nav = [
            dcc.Link(title, href=f"/{name}", className="current" if name == segments[0] else "")
            for name, title in _SECTIONS.items()
        ]
        return html.Div(flatten(page), key=f"{path}{search} {redraw_id}"), nav, None

    for page in (data, dataset, new_analysis, apply, runs, run, compare, simulate):
        page.register(app, workspace)


def _page(workspace: Workspace, segments: list[str], query: dict[str, list[str]]) -> Node:
    """Lay out the page whose path has these segments."""
    like = query.get("like", [""])[0]
    layouts: dict[str, Callable[[], Node]] = {
        "data": lambda: data.layout(workspace),
        "new": lambda: new_analysis.layout(workspace, query.get("data", [""])[0], like, query.get("choices", [""])[0]),
        "apply": lambda: apply.layout(workspace, query),
        "runs": lambda: runs.layout(workspace),
        "compare": lambda: compare.layout(workspace, query),
        "simulate": lambda: simulate.layout(workspace, like),
    }
    match segments:
        case [name] if name in layouts:
            return layouts[name]()
        case ["data", dataset_id]:
            return dataset.layout(workspace, workspace.dataset(dataset_id), query)
        case ["runs", run_id]:
            return run.layout(workspace, workspace.run(run_id), query)
    return empty_state("There is no such page", "Check the address.", ("Go to Data", "/data"))


def _error_message(error: Exception) -> str:
    """Word an error for the page, and log it if it is not one that users can cause."""
    if not isinstance(error, RegionlensError | OSError):
        logging.getLogger(__name__).error("A callback failed", exc_info=error)
    return in_dashboard_words(explain(error))
