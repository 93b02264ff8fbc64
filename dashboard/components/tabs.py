"""A result's tabs. Only the one that the address names is made, and assets/tabs.js changes the address."""

from collections.abc import Callable, Mapping

from dash import html

from .address import Query, choice_in_address
from .basics import Node, aria_label, data_attributes

Tabs = Mapping[str, Callable[[], Node] | None]  # by title; None for one that has nothing to say


def bar_and_tab(tabs: Tabs, query: Query, switch: Node, preface: Node) -> tuple[Node, Node]:
    """Make the bar, and the content of the chosen tab.

    `switch` is a control at the end of the bar, and `preface` goes above the first tab's content alone.
    """
    titles = {title.lower().replace(" ", "-"): title for title, content in tabs.items() if content}
    chosen = choice_in_address(query, "tab", titles, None) or next(iter(titles))
    buttons = [
        html.Button(title, **data_attributes(tab=key), **_aria_current(key == chosen)) for key, title in titles.items()
    ]
    content = tabs[titles[chosen]]
    assert content is not None
    bar = html.Div([*buttons, switch], className="tab-bar", role="navigation", **aria_label("Tabs"))
    return bar, [preface if chosen == next(iter(titles)) else None, content()]


def _aria_current(is_current: bool) -> dict[str, Node]:
    return {"aria-current": str(is_current).lower()}
