"""The drop zone. assets/upload.js brings it to life."""

from dash import html

from .basics import data_attributes


def drop_zone(title: str, hint: str, dataset: str = "", kinds: tuple[str, ...] = ("folder", "files")) -> html.Div:
    """Make a drop zone. Files go to the data set with the id `dataset`, or make a new one. `kinds` are its buttons."""
    texts = {"folder": "Choose a folder", "files": "Choose files" if "folder" in kinds else "Choose a file"}
    choose = [html.Button(texts[kind], className="button", **data_attributes(choose=kind)) for kind in kinds]
    return html.Div(
        [
            html.Strong(title),
            html.P(hint),
            html.Div(choose, className="row"),
        ],
        className="drop-zone",
        **data_attributes(dataset=dataset),
    )
