"""The look that all figures share. Figures are plain dictionaries, which are quick to build and to send."""

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Figure = dict[str, Any]
Trace = dict[str, Any]

INK, MUTED, RULE, BLUE, ORANGE, GREY = "#1c2733", "#5b6875", "#e4e8ec", "#0b6aa8", "#d55e00", "#aab4be"
SUPPORTED, FADED = "#d9432b", "#6f7b87"
# Okabe and Ito's colours, which stay apart for colour-blind readers; dashes tell them apart too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2733", "#8c6d31", "#7a5195", "#8a949e")
CASE_COLOURS = (SUPPORTED, "#e69f00", BLUE, GREY)  # of the four cases of a lesion
DASHES = ("solid", "dash", "dot", "dashdot")
BLUES: Any = [[0, "#f7fafc"], [0.25, "#bcd9ec"], [0.6, "#3f92c5"], [1, "#083b66"]]
GREYS = [[0, "#f7f9fb"], [0.3, "#b4c0cc"], [1, "#26384a"]]
WARM = [[0, "#fff7e0"], [0.25, "#fed976"], [0.5, "#fd9a3c"], [0.75, "#d9432b"], [1, "#640a3c"]]
SIGNED = [[0, "#08519c"], [0.25, "#6baed6"], [0.5, "#f7f7f7"], [0.75, "#fd9a4d"], [1, "#b33800"]]
FONT = "Inter, system-ui, -apple-system, Segoe UI, Helvetica, Arial, sans-serif"


@dataclass(frozen=True)
class Panel:
    """A figure with its title and a sentence on how to read it."""

    title: str
    caption: str
    figure: Figure
    wide: bool = False


def text(value: object) -> str:
    """Escape a user's text. Plotly would otherwise read tags and %{…} templates in it."""
    return html.escape(str(value), quote=False).replace("%{", "&#37;{")


def texts(values: Iterable[object]) -> list[str]:
    return [text(value) for value in values]


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    plain = {"gridcolor": RULE, "zeroline": False, "automargin": True, "fixedrange": True, "linecolor": RULE}
    return {"title": {"text": title, "standoff": 8}, **plain, **more}


def categories(title: str = "", **more: Any) -> dict[str, Any]:
    """Make an axis whose values are names."""
    return axis(title, **{"type": "category", "showgrid": False, **more})


def figure(traces: Iterable[Trace], x: dict[str, Any], y: dict[str, Any], height: int = 320, **layout: Any) -> Figure:
    return {
        "data": list(traces),
        "layout": {
            "xaxis": x,
            "yaxis": y,
            "height": height,
            "font": {"family": FONT, "size": 12, "color": INK},
            "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
            "paper_bgcolor": "white",
            "plot_bgcolor": "white",
            "hovermode": "closest",
            "dragmode": False,
            "legend": {"font": {"size": 11}},
            **layout,
        },
    }


def line(x: Iterable[Any], y: Iterable[Any], name: str, index: int = 0, **more: Any) -> Trace:
    """Make a line with the colour and dash of the series `index`."""
    style = {"color": colour(index), "width": 2, "dash": DASHES[index % len(DASHES)]}
    return {"type": "scatter", "mode": "lines", "x": list(x), "y": list(y), "name": text(name), "line": style, **more}


def band(x: Iterable[float], low: Iterable[float], high: Iterable[float], index: int, **more: Any) -> Trace:
    """Shade between two curves, in the colour of the series `index`."""
    along = list(x)
    return {
        "type": "scatter",
        "x": along + along[::-1],
        "y": [*high, *list(low)[::-1]],
        "fill": "toself",
        "mode": "none",
        "fillcolor": colour(index),
        "opacity": 0.13,
        "hoverinfo": "skip",
        "showlegend": False,
        **more,
    }


def rule(
    x: tuple[float, float] | None = None, y: tuple[float, float] | None = None, color: str = MUTED
) -> dict[str, Any]:
    """Make a dotted reference line. It spans the whole of an axis that is not given."""
    (x0, x1), (y0, y1) = x or (0, 1), y or (0, 1)
    references = {"xref": "x" if x else "x domain", "yref": "y" if y else "y domain"}
    return {
        "type": "line",
        "x0": x0,
        "x1": x1,
        "y0": y0,
        "y1": y1,
        **references,
        "line": {"color": color, "width": 1.5, "dash": "dot"},
    }


def colour_bar(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title, "side": "right"}, "thickness": 10, "outlinewidth": 0, **more}


def matrix(
    z: Any, x: Iterable[object], y: Iterable[object], bar_title: str, number_format: str | None, **more: Any
) -> Trace:
    """Make a heat map with named rows and columns. With a `number_format`, its cells show their numbers."""
    numbers = {"texttemplate": f"%{{z:{number_format}}}"} if number_format else {}
    hover = f"%{{y}}, %{{x}}: %{{z:{number_format or '.3g'}}}<extra></extra>"
    return {
        "type": "heatmap",
        "z": z,
        "x": texts(x),
        "y": texts(y),
        "colorscale": BLUES,
        "xgap": 1,
        "ygap": 1,
        "colorbar": colour_bar(bar_title),
        "hovertemplate": hover,
        "hoverongaps": False,
        **numbers,
        **more,
    }


def roc_figure(traces: Iterable[Trace], height: int = 340, **layout: Any) -> Figure:
    x, y = axis("False-alarm rate", range=[-0.01, 1.01]), axis("Hit rate", range=[-0.01, 1.02])
    return figure(traces, x, y, height, shapes=[rule((0, 1), (0, 1))], showlegend=True, **layout)
