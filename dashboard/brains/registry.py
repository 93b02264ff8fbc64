"""The ways of drawing, by the names that `Space.drawing` gives."""

from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from .atlas_regions import AtlasRegions
from .connectome import ConnectomeRegions
from .cortex import Cortex
from .drawing import Drawing
from .slices import Slices

DRAWINGS: dict[str, type[Drawing]] = {
    "slices": Slices,
    "cortex": Cortex,
    "atlas regions": AtlasRegions,
    "connectome": ConnectomeRegions,
}


def drawing_of(result: Result[Summary]) -> Drawing | None:
    """Choose how to draw a result of one modality. None if its features have no place in the brain."""
    name = result.summary.space_kind.drawing
    return DRAWINGS[name](result) if name else None
