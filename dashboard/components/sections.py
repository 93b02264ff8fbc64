"""A long page in sections, with a bar that reaches each. assets/sections.js does the scrolling."""

from collections.abc import Mapping

from dash import html

from .basics import Node, aria_label, data_attributes, flatten


def sections(contents: Mapping[str, Node], switch: Node = None) -> list[Node]:
    """Make the bar, followed by the sections. `contents` are by title, and empty ones are left out.

    `switch` is a control at the end of the bar.
    """
    buttons, bodies = [], []
    for title, content in contents.items():
        nodes = flatten(content)
        if all(node is None for node in nodes):
            continue
        key = title.lower().replace(" ", "-")
        buttons.append(html.Button(title, **data_attributes(section=key)))
        bodies.append(html.Div(nodes, id=f"section-{key}", className="section"))
    return [html.Div([*buttons, switch], className="section-bar", role="navigation", **aria_label("Sections")), *bodies]
