"""What any callback can do to the page that called it."""

from dash import set_props

from ..storage.records import new_id


def go_to(url: str) -> None:
    """Send the browser to another page. The nonce makes the same address count as a change."""
    set_props("go-to", {"data": {"url": url, "nonce": new_id()}})


def redraw() -> None:
    """Draw the present page again."""
    set_props("redraw", {"data": new_id()})
