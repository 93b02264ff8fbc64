"""Choices that are kept in the page's address, so that a reload or a link shows the same and nothing carries over."""

import json
from collections.abc import Iterable

from dash import Dash, Input

Query = dict[str, list[str]]


def choice_in_address(query: Query, name: str, options: Iterable[str], default: str | None) -> str | None:
    """Return the address's value for the parameter `name` if it is among the options, and otherwise the default."""
    return next((value for value in query.get(name, []) if value in options), default)


def keep_in_address(app: Dash, **controls: str) -> None:
    """Write controls' values to the address as they change. `controls` has a control's id for each parameter."""
    for name, id in controls.items():  # one by one, since they may be on different tabs
        app.clientside_callback(
            f"(value) => dash_clientside.pages.address([{json.dumps(name)}], [value])", Input(id, "value")
        )
