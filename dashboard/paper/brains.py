"""A map as a glass brain, a montage of slices, or on the cortical surface. The subject's left is on the left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from nibabel.affines import apply_affine
from nilearn import datasets, plotting, surface
from nilearn.image import resample_to_img

from regionlens.core.base.arrays import Array, Floats

from ..brains.drawing import OnBrain
from ..brains.meshes import Hemisphere, fsaverage
from ..figures.style import MUTED
from .figure import DPI, WIDTH, new_figure

WARM = LinearSegmentedColormap.from_list("warm", ["#fed976", "#fd9a3c", "#ec4d2b", "#b8143c", "#640a3c"])
WARM_FROM_ZERO = LinearSegmentedColormap.from_list("from zero", ["#fff7e0", *WARM(np.linspace(0, 1, 5))])
SLATE = LinearSegmentedColormap.from_list("slate", ["#f1f4f8", "#7f98b5"])
SIGNED = colormaps["RdBu_r"]

_TITLE, _KEY = 0.28, 0.62  # inches above and below the brains
_SLICES_IN_ROW = 7
_CORTEX_BOX = ((-70, -106, -50), (71, 70, 80))  # fsaverage's corners, in mm
_MEDIAL_WALL_MM = 0.5  # fsaverage is thinner than this only there, where it would show the thalamus
_SURFACE_VIEWS = (("left", "lateral"), ("left", "medial"), ("right", "medial"), ("right", "lateral"))


class Box(NamedTuple):
    """A part of a figure, in shares of its width and height."""

    left: float
    bottom: float
    width: float
    height: float


@dataclass(frozen=True)
class Scale:
    """One colour bar."""

    label: str
    colours: Colormap
    low: float
    high: float
    hidden_below: float = 0  # in size


@dataclass(frozen=True)
class BrainMap:
    """One map to draw, with its title and its scales.

    With two scales, positive values are on the first, and the sizes of negative ones on the second.
    """

    title: str
    values: OnBrain
    scales: tuple[Scale, ...]
    piecewise: bool = False  # constant within regions, and so never interpolated

    @property
    def layers(self) -> list[nib.Nifti1Image]:
        """The images to draw in turn, so that the second scale never hides the first."""
        image = self.values.image
        assert image is not None
        values = image.get_fdata(dtype=np.float32)
        layers = [values] if len(self.scales) == 1 else [values.clip(max=0), values.clip(min=0)]
        return [nib.Nifti1Image(layer, image.affine) for layer in layers if layer.any()]

    @property
    def colouring(self) -> dict[str, Any]:
        """The colour map, its limits and the threshold, as nilearn's functions take them."""
        first = self.scales[0]
        threshold = max(first.hidden_below, 1e-9 * first.high)
        if len(self.scales) == 1:
            return {"cmap": first.colours, "vmin": first.low, "vmax": first.high, "threshold": threshold}
        steps = np.linspace(0, 1, 128)
        both = ListedColormap(np.vstack([self.scales[1].colours(steps[::-1]), first.colours(steps)]))
        return {"cmap": both, "vmin": -first.high, "vmax": first.high, "threshold": threshold}


def glass_brains(maps: Sequence[BrainMap]) -> Figure:
    """Draw a row of glass brains for each map, all on the first one's scale. They must be in MNI space."""
    figure, boxes = _new_sheet(maps, row_height=1.75)
    for brain_map, box in zip(maps, boxes, strict=True):
        display = plotting.plot_glass_brain(
            None, figure=figure, axes=box, display_mode="lyrz", annotate=False, plot_abs=False
        )
        for layer in brain_map.layers:
            display.add_overlay(layer, interpolation="nearest", **brain_map.colouring)
        display.annotate(size=8)
    return figure


def montage(maps: Sequence[BrainMap], anatomy: nib.Nifti1Image | None, mask: nib.Nifti1Image) -> Figure:
    """Draw axial slices, evenly spaced through the mask: two rows for one map, or one for each of several.

    Without `anatomy` they lie on the MNI template.
    """
    n_rows = 2 if len(maps) == 1 else 1
    cuts = _slice_heights(mask, n_rows * _SLICES_IN_ROW)
    rows = np.array_split(cuts, math.ceil(len(cuts) / _SLICES_IN_ROW))
    n_columns = min(len(maps), max(1, 3 // len(cuts)))  # maps of a single slice go side by side
    figure, boxes = _new_sheet(maps, row_height=1.42 * len(rows), n_columns=n_columns)
    background = _pale_background(anatomy) if anatomy else _template()
    for brain_map, (left, bottom, width, height) in zip(maps, boxes, strict=True):
        for index, row in enumerate(rows):
            box = (left, bottom + height * (1 - (index + 0.88) / len(rows)), width, 0.88 * height / len(rows))
            display = plotting.plot_img(
                background,
                cut_coords=row.tolist(),
                display_mode="z",
                figure=figure,
                axes=box,
                cmap="gray",
                vmin=0,
                vmax=1,
                threshold=1e-3,
                colorbar=False,
                annotate=False,
            )
            for layer in brain_map.layers:
                display.add_overlay(layer, interpolation="nearest", **brain_map.colouring)
            _label_slices(display, sides=index == 0)
    return figure


def on_surface(maps: Sequence[BrainMap]) -> Figure:
    """Draw a row for each map, on its own cortex; or, if it is a volume in MNI space, on the inflated fsaverage5."""
    figure, boxes = _new_sheet(maps, row_height=1.5)
    for brain_map, box in zip(maps, boxes, strict=True):
        axes = figure.add_axes(box)
        cortex = brain_map.values.cortex or {
            side: (fsaverage(side), _at_vertices(brain_map, side)) for side in ("left", "right")
        }
        pixels = _rendered_hemispheres(cortex, brain_map)
        axes.imshow(pixels, extent=(0, len(_SURFACE_VIEWS), 0, 1), aspect="auto")
        for place, (side, view) in enumerate(_SURFACE_VIEWS):
            axes.text(place + 0.5, 0.02, f"{side.capitalize()}, {view}", ha="center", size=7, color=MUTED)
        axes.set_axis_off()
    return figure


def _at_vertices(shown: BrainMap, side: str) -> Floats:
    """Sample a volume in MNI space at the vertices of one side of fsaverage5. The medial wall gets 0."""
    meshes = datasets.load_fsaverage()
    image: Any = shown.values.image
    # nilearn cannot take the commonest label of a vertex that lies outside the image.
    if shown.piecewise and not _covers_cortex(image):
        image = resample_to_img(image, datasets.load_mni152_template(2), "nearest")
    values = surface.vol_to_surf(
        image,
        meshes["pial"].parts[side],
        inner_mesh=meshes["white_matter"].parts[side],
        interpolation="nearest_most_frequent" if shown.piecewise else "linear",
    )
    is_cortex = datasets.load_fsaverage_data(data_type="thickness").data.parts[side] > _MEDIAL_WALL_MM
    return np.asarray(np.where(is_cortex, np.nan_to_num(values), 0))


def _covers_cortex(image: Any) -> bool:
    corners = apply_affine(image.affine, [(0, 0, 0), np.subtract(image.shape[:3], 1)])
    return bool((corners.min(axis=0) <= _CORTEX_BOX[0]).all() and (corners.max(axis=0) >= _CORTEX_BOX[1]).all())


def _rendered_hemispheres(cortex: dict[str, tuple[Hemisphere, Floats]], shown: BrainMap) -> Array:
    """Render the four views as one RGBA image.

    As vectors, 80,000 triangles would make a PDF slow to open, and be drawn again for each format.
    """
    figure = Figure((WIDTH, 1.5), dpi=DPI)
    for place, (side, view) in enumerate(_SURFACE_VIEWS):
        if side not in cortex:
            continue
        mesh, values = cortex[side]
        axes = figure.add_axes((place / 4 - 0.03, -0.1, 0.31, 1.3), projection="3d", facecolor="none")
        plotting.plot_surf(
            (mesh.points, mesh.faces),
            values,
            bg_map=0.3 + 0.17 * mesh.depth if mesh.depth.any() else _shading(mesh),
            hemi=side,
            view=view,
            avg_method="median" if shown.piecewise else "mean",
            colorbar=False,
            axes=axes,
            figure=figure,
            **shown.colouring,
        )
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def _shading(mesh: Hemisphere) -> Floats:
    """Shade the vertices darker where the surface turns away. A mesh of unknown depth would be a flat blot."""
    a, b, c = np.moveaxis(mesh.points[mesh.faces], 1, 0)
    normals = np.zeros(mesh.points.shape)
    np.add.at(normals, mesh.faces, np.cross(b - a, c - a)[:, None])
    return np.asarray(0.6 - 0.45 * np.abs(normals[:, 0]) / np.linalg.norm(normals, axis=1).clip(min=1e-12))


def _new_sheet(maps: Sequence[BrainMap], row_height: float, n_columns: int = 1) -> tuple[Figure, list[Box]]:
    """Make a figure with the maps' titles and key, and return it with each map's box. `row_height` is in inches."""
    height = math.ceil(len(maps) / n_columns) * (_TITLE + row_height) + _KEY
    figure = new_figure(height, arranged=False)
    boxes = []
    for index, brain_map in enumerate(maps):
        row, column = divmod(index, n_columns)
        top = height - row * (_TITLE + row_height)
        left = 0.01 + 0.98 * column / n_columns
        figure.text(
            left, (top - 0.08) / height, brain_map.title, va="top", size=9 if n_columns == 1 else 7, weight="bold"
        )
        boxes.append(Box(left, (top - _TITLE - row_height) / height, 0.98 / n_columns, row_height / height))
    scales = maps[0].scales
    for index, scale in enumerate(scales):
        centre = (index + 0.5) / len(scales)
        colour_bar(figure, Box(centre - 0.17, 0.42 / height, 0.34, 0.09 / height), scale)
    return figure, boxes


def colour_bar(figure: Figure, box: Box, scale: Scale) -> None:
    axes = figure.add_axes(box)
    colours = ScalarMappable(Normalize(scale.low, scale.high), scale.colours)
    ticks = MaxNLocator(5, symmetric=scale.low == -scale.high)
    plain = FuncFormatter(lambda value, _: f"{round(value, 12):zg}".replace("-", "−"))
    bar = figure.colorbar(colours, axes, orientation="horizontal", ticks=ticks, format=plain)
    bar.set_label(scale.label, size=7.5)
    bar.outline.set_linewidth(0.4)
    axes.tick_params(labelsize=7, length=2)
    if scale.hidden_below > max(scale.low, 0):
        axes.axvspan(max(scale.low, -scale.hidden_below), scale.hidden_below, color="white", linewidth=0)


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
