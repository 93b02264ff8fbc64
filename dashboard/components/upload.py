"""The drop zone. assets/upload.js brings it to life."""

from dash import html

from .basics import data_attributes


def drop_zone(title: str, hint: str, dataset: str = "") -> html.Div:
    """Make a drop zone. Files go to the data set with the id `dataset`, or make a new one."""
    choose = [
        html.Button("Choose a folder", className="button", **data_attributes(choose="folder")),
        html.Button("Choose files", className="button", **data_attributes(choose="files")),
    ]
    return html.Div(
        [
            html.Strong(title),
            html.P(hint),
            html.Div(choose, className="row"),
        ],
        className="drop-zone",
        **data_attributes(dataset=dataset),
    )
