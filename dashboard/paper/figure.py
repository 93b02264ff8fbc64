"""One figure that has yet to be drawn, and the look that all of them share."""

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

from ..figures.style import INK

WIDTH = 7.1  # inches: two columns of a journal's page
DPI = 300

_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "text.color": INK,
    "text.parse_math": False,  # a user's $ is no formula
    "pdf.fonttype": 42,  # text stays text, which journals ask for
    "svg.fonttype": "none",
    "svg.hashsalt": "regionlens",
}
_UNDATED: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_DRAWING = threading.Lock()  # matplotlib's settings are global


class Box(NamedTuple):
    """A part of a figure, in shares of its width and height."""

    left: float
    bottom: float
    width: float
    height: float


@dataclass(frozen=True)
class PaperFigure:
    """A figure's name and caption, and the function that draws it."""

    name: str  # of its files
    caption: str
    draw: Callable[[], Figure]

    def files(self, formats: Sequence[str]) -> dict[str, bytes]:
        """Draw it, and return the files' contents by their names. The same result always gives the same bytes.

        The libraries' warnings, as of an empty map or a missing glyph, say nothing that the figure does not show.
        """
        with _DRAWING, mpl.rc_context({**mpl.rcParamsDefault, **_STYLE}), warnings.catch_warnings(action="ignore"):
            figure = self.draw()
            if layout := figure.get_layout_engine():  # once, or each format would move things a little further
                layout.execute(figure)
                figure.set_layout_engine("none")
            return {f"{self.name}.{format}": _file_content(figure, format) for format in formats}


def new_figure(height: float, width: float = WIDTH, arranged: bool = True) -> Figure:
    """Make a white figure, sized in inches. nilearn places its own axes, so figures of brains are not `arranged`."""
    return Figure((width, height), facecolor="white", layout="constrained" if arranged else None)


def _file_content(figure: Figure, format: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=format, dpi=DPI, metadata=_UNDATED[format])
    return file.getvalue()
