from dash import html

from regionlens.dashboard.components.basics import flat


def text_of(node):
    """All the text in a tree of Dash components."""
    if isinstance(node, list | tuple):
        return " ".join(map(text_of, node))
    return text_of(getattr(node, "children", None)) if hasattr(node, "to_plotly_json") else str(node or "")


def value_of(page, id):
    """Of the control with this id."""
    (control,) = (own for own in html.Div(flat(page))._traverse() if getattr(own, "id", None) == id)
    return control.value
