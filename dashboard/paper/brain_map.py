"""A map that is to be drawn on the brain, with its colours and their key."""

from dataclasses import dataclass
from typing import Any

import nibabel as nib
import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from regionlens.core.base.arrays import Floats

from ..brains.drawing import OnBrain
from .figure import Box

WARM = LinearSegmentedColormap.from_list("warm", ["#fed976", "#fd9a3c", "#ec4d2b", "#b8143c", "#640a3c"])
WARM_FROM_ZERO = LinearSegmentedColormap.from_list("from zero", ["#fff7e0", *WARM(np.linspace(0, 1, 5))])
SLATE = LinearSegmentedColormap.from_list("slate", ["#f1f4f8", "#7f98b5"])
SIGNED = colormaps["RdBu_r"]


@dataclass(frozen=True)
class Scale:
    """One colour bar."""

    label: str
    colours: Colormap
    low: float
    high: float
    hidden_below: float = 0  # in size
    is_cut: bool = False  # whether some values lie beyond its ends


@dataclass(frozen=True)
class BrainMap:
    """One map to draw, with its scales. Its title is drawn only if it is one of several.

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

    def colours_of(self, values: Floats) -> Floats:
        """Colour values as RGBA. Those under the threshold are clear."""
        colouring = self.colouring
        colours = np.asarray(colouring["cmap"](Normalize(colouring["vmin"], colouring["vmax"])(values)))
        colours[:, 3] = np.abs(values) > colouring["threshold"]
        return colours


def colour_bar(figure: Figure, box: Box, scale: Scale) -> None:
    axes = figure.add_axes(box)
    colours = ScalarMappable(Normalize(scale.low, scale.high), scale.colours)
    ticks = MaxNLocator(5, symmetric=scale.low == -scale.high)
    plain = FuncFormatter(lambda value, _: f"{round(value, 12):zg}".replace("-", "−"))
    ends = ("both" if scale.low < 0 else "max") if scale.is_cut else "neither"
    bar = figure.colorbar(colours, axes, orientation="horizontal", ticks=ticks, format=plain, extend=ends)
    bar.set_label(scale.label, size=7.5)
    bar.outline.set_linewidth(0.4)
    axes.tick_params(labelsize=7, length=2)
    if scale.hidden_below > max(scale.low, 0):
        axes.axvspan(max(scale.low, -scale.hidden_below), scale.hidden_below, color="white", linewidth=0)
