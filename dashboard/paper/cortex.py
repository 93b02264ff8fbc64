"""A map on the cortex, from outside and inside, with the deep structures below. The subject's left is on the left."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from regionlens.core.base.arrays import Floats
from regionlens.core.data.formats.hemispheres import SIDES

from ..brains.meshes import Brain, fslr
from ..brains.standard_brain import at_cortex
from ..figures.style import MUTED
from .brain_map import BrainMap
from .figure import DPI, Box
from .raster import project

_WORDS = 0.15  # inches below each picture
_PIXELS = 1.2 * DPI  # for each inch


class _View(NamedTuple):
    side: str
    aspect: str

    @property
    def from_left(self) -> bool:
        return (self.side == "left") == (self.aspect == "lateral")


_IN_A_ROW = [_View("left", "lateral"), _View("left", "medial"), _View("right", "medial"), _View("right", "lateral")]
_IN_A_SQUARE = [[_View(side, aspect) for side in SIDES] for aspect in ("lateral", "medial")]


def has_deep_structures(shown: BrainMap) -> bool:
    return any(name.endswith("deep") for name in shown.values.brain)


def draw_cortex(figure: Figure, box: Box, shown: BrainMap, in_a_square: bool = False) -> None:
    """Fill a box with the four views of the cortex, in a row or a square, over a row of any deep structures."""
    rows = [(views, "", 1.0) for views in (_IN_A_SQUARE if in_a_square else [_IN_A_ROW])]
    if has_deep_structures(shown):
        rows.append((_IN_A_ROW, " deep", 0.62 if in_a_square else 0.8))
    brain, values = _brain_and_values(shown)
    top, unit = box.bottom + box.height, box.height / sum(share for *_, share in rows)
    for views, suffix, share in rows:
        top -= share * unit
        for column, view in enumerate(views):
            pane = Box(box.left + column * box.width / len(views), top, box.width / len(views), share * unit)
            if view.side + suffix in brain:
                _draw_pane(figure, pane, shown, view, view.side + suffix, brain, values[view.side + suffix])


def _brain_and_values(shown: BrainMap) -> tuple[Brain, dict[str, Floats]]:
    if shown.values.brain:
        return shown.values.brain, shown.values.at_vertices
    assert shown.values.image is not None
    return {side: fslr(side) for side in SIDES}, at_cortex(shown.values.image)


def _draw_pane(figure: Figure, box: Box, shown: BrainMap, view: _View, name: str, brain: Brain, values: Floats) -> None:
    inches_wide, inches_high = figure.get_size_inches()
    words = _WORDS / inches_high
    axes = figure.add_axes((box.left, box.bottom + words, box.width, box.height - words))
    width, height = int(_PIXELS * inches_wide * box.width), int(_PIXELS * inches_high * (box.height - words))
    seen = project(brain[name], view.from_left, width, height)
    at_pixels = seen.by_label(values) if shown.piecewise else seen.blended(values)
    picture = seen.picture(shown.colours_of(at_pixels), with_borders=shown.piecewise)
    axes.imshow((255 * picture).astype(np.uint8), aspect="auto")
    title = f"{name.capitalize()}, {view.aspect}"
    axes.text(0.5, -0.01, title, transform=axes.transAxes, ha="center", va="top", size=6.5, color=MUTED)
    axes.set_axis_off()
