"""Headings, cards, notices and tables. Text given to them stays text."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from dash import Input, State, dcc, html

from regionlens.core.base.messages import Style
from regionlens.core.base.notes import Note

from ..figures.style import Figure, Panel
from .setting_labels import as_field

Node = Any  # a Dash component, text, None, or a list of them


def flatten(nodes: Node) -> list[Node]:
    """Flatten nested lists of components, since Dash cannot draw a list within a list."""
    if not isinstance(nodes, list | tuple):
        return [nodes]
    return [leaf for node in nodes for leaf in flatten(node)]


def data_attributes(**values: object) -> dict[str, Any]:
    return {f"data-{name}": value for name, value in values.items()}


def aria_label(text: str) -> dict[str, Any]:
    return {"aria-label": text}


def aria_pressed(is_pressed: bool) -> dict[str, Any]:
    return {"aria-pressed": str(is_pressed).lower()}


def page_head(title: Node, subtitle: Node = None, actions: Node = None) -> html.Div:
    heading = html.H1(title) if isinstance(title, str) else title
    return html.Div(
        [
            html.Div([heading, html.P(subtitle, className="subtitle")], className="grow"),
            html.Div(actions, className="row"),
        ],
        className="page-head",
    )


def card(title: Node, *children: Node, caption: Node = None, className: str = "") -> html.Section:
    head = [title and html.H2(title), caption and html.P(caption, className="caption")]
    return html.Section(flatten([head, children]), className=f"card {className}")


def notice(text: Node, kind: str = "info") -> html.P:
    """Show a message in a box. `kind` is info, good, warning or error."""
    return html.P(text, className=f"notice {kind}")


def button(text: str, id: object, primary: bool = False) -> html.Button:
    return html.Button(text, id=id, className="button primary" if primary else "button")  # type: ignore[arg-type]


def link_button(text: str, href: str, primary: bool = False) -> dcc.Link:
    return dcc.Link(text, href=href, className="button primary" if primary else "button")


def confirm_button(text: str, id: Any, question: str) -> dcc.ConfirmDialogProvider:
    """Make a button that asks `question` before it acts. Its callback takes `submit_n_clicks`."""
    return dcc.ConfirmDialogProvider(html.Button(text, className="button danger"), id=id, message=question)


def name_input(value: str, id: Any, className: str = "title-input") -> html.Label:
    """Make a field for a name, which is saved when the user presses Enter or leaves it; see `name_entered`."""
    field = dcc.Input(value=value, id=id, maxLength=200)
    return html.Label(
        [html.Span("Name", className="hidden-label"), field], className=className, title="Click to rename"
    )


def name_entered(id: Any) -> tuple[Input, Input, State]:
    """Return the arguments of the callback that saves a name.

    Dash's `debounce` would put the caret back between keys on a busy page.
    """
    return Input(id, "n_submit"), Input(id, "n_blur"), State(id, "value")


def empty_state(title: str, text: str, *links: tuple[str, str]) -> html.Section:
    """Say why there is nothing to show. Each link is a text and an address, and the first is the main way on."""
    buttons = [link_button(*link, primary=index == 0) for index, link in enumerate(links)]
    return card(title, html.P(text), html.Div(buttons, className="row"), className="empty")


def table(header: Sequence[Node], rows: Iterable[Sequence[Node]], className: str = "") -> html.Div:
    head = html.Thead(html.Tr([html.Th(cell) for cell in header]))
    body = html.Tbody([html.Tr([html.Td(flatten(cell)) for cell in row]) for row in rows])
    return html.Div(html.Table([head, body], className=className), className="scroll")


def warnings_of(notes: Iterable[Note], style: Style = as_field) -> list[Node]:
    """Show the notes that must not be missed. `style` words the settings that they name."""
    kinds = {"warning": "warning", "notice": "info"}
    return [notice(note.sentence(style), kinds[note.level]) for note in notes if note.level in kinds]


def notes_list(notes: Iterable[Note], style: Style = as_field) -> html.Ul:
    details_last = sorted(notes, key=lambda note: note.level == "detail")
    return bullets(note.sentence(style) for note in details_last)


def bullets(sentences: Iterable[str]) -> html.Ul:
    return html.Ul([html.Li(sentence) for sentence in sentences], className="notes")


def graph(figure: Figure, id: Any = None) -> html.Div:
    """Show a figure, with buttons that save it."""
    options: dict[str, Any] = {"id": id} if id else {}
    config: Any = {"displayModeBar": False, "showSendToCloud": False, "showTips": False}
    plot = dcc.Graph(
        figure=figure, config=config, responsive=True, style={"height": figure["layout"]["height"]}, **options
    )
    saving = [
        html.Button(kind.upper(), title=f"Save as {kind.upper()}", **data_attributes(save=kind))
        for kind in ("svg", "png")
    ]
    return html.Div([plot, html.Div(saving, className="save")], className="figure")


def panels(items: Iterable[Panel]) -> html.Div:
    """Show each figure in a card, side by side unless it is wide."""
    cards = [
        card(panel.title, graph(panel.figure), caption=panel.caption, className="wide" if panel.wide else "")
        for panel in items
    ]
    return html.Div(cards, className="columns")


def titled_graph(panel: Panel) -> html.Div:
    """Show a figure with its title and caption, as one of several in a card."""
    caption = html.P(panel.caption, className="caption") if panel.caption else None
    return html.Div([html.H3(panel.title), caption, graph(panel.figure)], className="titled")


def date_text(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp).strftime("%d %b %Y, %H:%M")
