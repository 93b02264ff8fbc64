"""A result as one HTML file that opens offline, built from the same components and figures as its page."""

import base64
import html as markup
from typing import Any

import jinja2
from dash import dcc
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from regionlens.core.base.messages import as_flag
from regionlens.core.reporting.names import as_named
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from ..brains.packing import packed_volume
from ..components.basics import Node, page_head, warnings_of
from ..components.provenance import provenance, subtitle
from ..config import ASSETS
from .registry import view_of

_ATTRIBUTES = {"className": "class", "title": "title", "role": "role", "open": "open"}
_SCRIPTS = [
    *(ASSETS / name for name in ("figures.js", "selection.js", "printing.js")),
    *sorted(ASSETS.glob("brain/*.js")),
]


def report_html(result: Result[Summary], name: str = "Regionlens report") -> str:
    """Write the report, with its scripts, styles and volumes inside it."""
    result = as_named(result)
    volumes: dict[str, str] = {}

    def locate(image: str, index: int) -> str:
        key = f"#volume-{image}-{index}"
        if key not in volumes:
            volumes[key] = base64.b64encode(packed_volume(result, image, index)).decode()
        return key

    body = [
        page_head(name, f"{subtitle(result)} · {result.summary.created[:10]}"),
        warnings_of(result.summary.notes, as_flag),
        view_of(result).report(result, locate),
        provenance(result, report=True),
    ]
    templates = jinja2.Environment(loader=jinja2.PackageLoader("regionlens.dashboard.views"), autoescape=True)
    return templates.get_template("report.html").render(
        title=name,
        body=static_html(body),
        volumes=volumes,
        styles=[path.read_text(encoding="utf-8") for path in sorted(ASSETS.glob("*.css"))],
        scripts=[
            get_plotlyjs(),
            *(path.read_text(encoding="utf-8") for path in _SCRIPTS),
        ],
    )


def static_html(node: Node) -> str:
    """Write Dash's HTML components as markup, with all text escaped. assets/figures.js draws the graphs."""
    if node is None or isinstance(node, bool):
        return ""
    if isinstance(node, list | tuple):
        return "".join(map(static_html, node))
    if not hasattr(node, "to_plotly_json"):
        return markup.escape(str(node))
    props = node.to_plotly_json()["props"]
    if isinstance(node, dcc.Graph):
        return f'<div data-figure="{markup.escape(to_json_plotly(props["figure"]))}"></div>'
    tag = type(node).__name__.lower()
    return f"<{tag}{_attributes_html(props)}>{static_html(props.get('children'))}</{tag}>"


def _attributes_html(props: dict[str, Any]) -> str:
    """Write the properties that matter without callbacks: `_ATTRIBUTES`, data-…, aria-… and the style."""
    attributes = {_ATTRIBUTES.get(key, key): value for key, value in props.items() if key in _ATTRIBUTES or "-" in key}
    attributes["style"] = ";".join(f"{key}:{value}" for key, value in props.get("style", {}).items())
    return "".join(f' {key}="{markup.escape(str(value))}"' for key, value in attributes.items() if value)
