"""Sheets of maps as glass brains, montages of slices, or on the cortex. The subject's left is on the left."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import nibabel as nib
import numpy as np
from matplotlib.figure import Figure

from regionlens.core.base.arrays import Floats

from ..figures.style import MUTED
from .brain_map import BrainMap, colour_bar
from .cortex import draw_cortex, has_deep_structures
from .figure import Box, new_figure

DrawInBox = Callable[[Figure, Box, BrainMap], None]
_TITLE, _MARGIN, _KEY = 0.22, 0.05, 0.62  # inches above and below the brains
_SLICES_IN_ROW = 7


def glass_brains(maps: Sequence[BrainMap]) -> Figure:
    """Draw a row of glass brains for each map, all on the first one's scale. They must be in MNI space."""
    return _sheet(maps, _draw_glass, row_height=1.75)


def montage(maps: Sequence[BrainMap], anatomy: nib.Nifti1Image | None, mask: nib.Nifti1Image) -> Figure:
    """Draw axial slices, evenly spaced through the mask: two rows for one map, or one for each of several.

    Without `anatomy` they lie on the MNI template.
    """
    rows = slice_rows(mask, 2 if len(maps) == 1 else 1, _SLICES_IN_ROW)
    n_columns = min(len(maps), max(1, 3 // sum(map(len, rows))))  # maps of a single slice go side by side
    return _sheet(maps, partial(draw_slices, anatomy, rows), 1.42 * len(rows), n_columns)


def on_cortex(maps: Sequence[BrainMap]) -> Figure:
    return _sheet(maps, draw_cortex, row_height=2.45 if has_deep_structures(maps[0]) else 1.4)


def slice_rows(mask: nib.Nifti1Image, n_rows: int, n_in_row: int) -> list[Floats]:
    """Choose the heights of the slices in each row. A thin mask gives fewer."""
    cuts = _slice_heights(mask, n_rows * n_in_row)
    return np.array_split(cuts, math.ceil(len(cuts) / n_in_row))


def draw_slices(anatomy: nib.Nifti1Image | None, rows: list[Floats], figure: Figure, box: Box, shown: BrainMap) -> None:
    from nilearn import plotting  # slow to start

    background = _pale_background(anatomy) if anatomy else _template()
    greys = {"cmap": "gray", "vmin": 0, "vmax": 1, "threshold": 1e-3, "colorbar": False, "annotate": False}
    for index, row in enumerate(rows):
        bottom = box.bottom + box.height * (1 - (index + 0.88) / len(rows))
        axes = box.left, bottom, box.width, 0.88 * box.height / len(rows)
        display = plotting.plot_img(background, row.tolist(), display_mode="z", figure=figure, axes=axes, **greys)
        for layer in shown.layers:
            display.add_overlay(layer, interpolation="nearest", **shown.colouring)
        _label_slices(display, sides=index == 0)


def _draw_glass(figure: Figure, box: Box, shown: BrainMap) -> None:
    from nilearn import plotting  # slow to start

    display = plotting.plot_glass_brain(
        None, figure=figure, axes=box, display_mode="lyrz", annotate=False, plot_abs=False
    )
    for layer in shown.layers:
        display.add_overlay(layer, interpolation="nearest", **shown.colouring)
    display.annotate(size=8)


def _sheet(maps: Sequence[BrainMap], draw: DrawInBox, row_height: float, n_columns: int = 1) -> Figure:
    """Draw each map in a box, above their key. Several are named. `row_height` is in inches."""
    above = _TITLE if len(maps) > 1 else _MARGIN
    height = math.ceil(len(maps) / n_columns) * (above + row_height) + _KEY
    figure = new_figure(height, arranged=False)
    for index, shown in enumerate(maps):
        row, column = divmod(index, n_columns)
        top, left = height - row * (above + row_height), 0.01 + 0.98 * column / n_columns
        if len(maps) > 1:
            figure.text(left, (top - 0.06) / height, shown.title, va="top")
        draw(figure, Box(left, (top - above - row_height) / height, 0.98 / n_columns, row_height / height), shown)
    scales = maps[0].scales
    for index, scale in enumerate(scales):
        centre = (index + 0.5) / len(scales)
        colour_bar(figure, Box(centre - 0.17, 0.42 / height, 0.34, 0.09 / height), scale)
    return figure


def _label_slices(display: Any, sides: bool) -> None:
    """Write each slice's z under it, and with `sides` L and R on the first."""
    for place, (z, pane) in enumerate(display.axes.items()):
        style = {"transform": pane.ax.transAxes, "size": 7, "color": MUTED}
        pane.ax.text(0.5, 0, f"z = {z:z.0f}".replace("-", "−"), ha="center", va="top", **style)
        if sides and place == 0:
            pane.ax.text(0.02, 0.02, "L", **style)
            pane.ax.text(0.98, 0.02, "R", ha="right", **style)


def _slice_heights(mask: nib.Nifti1Image, count: int) -> Floats:
    """Choose up to `count` heights in mm, each through the centres of some of the mask's voxels."""
    heights = nib.affines.apply_affine(mask.affine, np.argwhere(np.asarray(mask.dataobj)))[:, 2]
    lowest, highest = np.quantile(heights, [0.02, 0.99])
    wanted = np.linspace(lowest, highest, count)
    levels = np.unique(heights.round(2))
    return np.unique(levels[np.abs(levels - wanted[:, None]).argmin(axis=1)])


@cache
def _template() -> nib.Nifti1Image:
    from nilearn import datasets  # slow to start

    return _pale_background(datasets.load_mni152_template())


def _pale_background(anatomy: nib.Nifti1Image) -> nib.Nifti1Image:
    """Turn an anatomy into light greys on nothing, so that any colour stands out."""
    values = anatomy.get_fdata(dtype=np.float32)
    top = np.quantile(np.abs(values[values != 0]), 0.98) if values.any() else 1
    shares = (values / top).clip(-1, 1)
    is_signed = (values < 0).sum() > 0.1 * np.count_nonzero(values)  # a mean of contrast maps
    if is_signed:
        greys = np.where(shares != 0, 0.78 + 0.15 * shares, 0)
    else:
        greys = np.where(shares > 0.1, 0.4 + 0.55 * shares, 0)
    return nib.Nifti1Image(greys.astype(np.float32), anatomy.affine)
