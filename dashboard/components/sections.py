"""A long page in sections, with a bar that reaches each. assets/sections.js does the scrolling."""

from collections.abc import Mapping

from dash import html

from .basics import Node, data_attributes, flat, labelled


def sections(parts: Mapping[str, Node]) -> list[Node]:
    """`parts` has each section's content by its title. Those with none are left out."""
    shown = {title: flat(content) for title, content in parts.items() if any(own is not None for own in flat(content))}
    keys = [title.lower().replace(" ", "-") for title in shown]
    buttons = [html.Button(title, **data_attributes(section=key)) for title, key in zip(shown, keys, strict=True)]
    return [
        html.Div(buttons, className="section-bar", role="navigation", **labelled("Sections")),
        *(
            html.Div(content, id=f"section-{key}", className="section")
            for key, content in zip(keys, shown.values(), strict=True)
        ),
    ]
