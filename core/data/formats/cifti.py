"""CIFTI files: values or labels on both hemispheres' vertices and any subcortical voxels, or on parcels of those."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel import cifti2
from nibabel.arrayproxy import ArrayProxy
from nibabel.cifti2.parse_cifti2 import Cifti2Parser

from ...base.arrays import Floats
from ...base.errors import InputError
from .grid import Grid
from .surfaces import PARTS, VOXELS, Greyordinates, SurfaceData, renumber_labels

_STRUCTURES = {"left": "CIFTI_STRUCTURE_CORTEX_LEFT", "right": "CIFTI_STRUCTURE_CORTEX_RIGHT"}
# Parsing this part takes half a second, and a study's files all have the same.
_BRAIN_MODELS = re.compile(rb"<MatrixIndicesMap[^>]*CIFTI_INDEX_TYPE_BRAIN_MODELS.*?</MatrixIndicesMap>", re.S)
_PARCELS = re.compile(rb"<MatrixIndicesMap[^>]*CIFTI_INDEX_TYPE_PARCELS.*?</MatrixIndicesMap>", re.S)


def read_cifti(path: Path) -> SurfaceData:
    """Read a dense CIFTI file, leaving its values on disk until they are needed."""
    proxy, xml = _values_and_xml(path)
    match = _BRAIN_MODELS.search(xml)
    if not match:
        raise ValueError("it does not hold values on vertices")
    brain_models = match[0]
    map_axis = _parse_header(xml.replace(brain_models, b"")).get_axis(0)
    names = None
    if isinstance(map_axis, cifti2.LabelAxis):
        names = {label: name for label, (name, _colour) in map_axis.label[0].items()}
    is_timed = isinstance(map_axis, cifti2.SeriesAxis) and map_axis.unit == "SECOND"
    seconds = float(map_axis.step) if is_timed else 0
    return SurfaceData(places_from_xml(brain_models), [proxy.reshape(proxy.shape[4:])], names, seconds)


def read_parcellated(path: Path) -> tuple[Floats, Any]:
    """Read a .ptseries.nii as (scans, parcels) or a .pconn.nii as (parcels, parcels), and nibabel's axis of parcels."""
    proxy, xml = _values_and_xml(path)
    match = _PARCELS.search(xml)
    if not match:
        raise ValueError("it does not hold parcels")
    return np.asarray(proxy).reshape(proxy.shape[4:]), _parcels_from_xml(match[0])


def _values_and_xml(path: Path) -> tuple[Any, bytes]:
    """Open the header and the XML apart, since nibabel's loader refuses the voxel size of 0 in older HCP files."""
    with path.open("rb") as file:
        header: Any = nib.Nifti2Header.from_fileobj(file, check=False)
    proxy = ArrayProxy(str(path), header)
    if proxy.offset + np.prod(proxy.shape, dtype=float) * proxy.dtype.itemsize > path.stat().st_size:
        raise EOFError("it is shorter than its header says")
    (xml,) = (extension.content for extension in header.extensions if isinstance(extension, cifti2.Cifti2Extension))
    return proxy, xml


@lru_cache(8)
def _parcels_from_xml(parcels: bytes) -> Any:
    header = _parse_header(b'<CIFTI Version="2"><Matrix>%s</Matrix></CIFTI>' % parcels)
    return cifti2.ParcelsAxis.from_index_mapping(header.matrix[0])


def both_hemispheres(left: SurfaceData, right: SurfaceData, name: str) -> SurfaceData:
    """Join a pair of files that hold one hemisphere each."""
    have_their_sides = list(left.places.n_vertices) == ["left"] and list(right.places.n_vertices) == ["right"]
    if not have_their_sides or left.n_maps != right.n_maps:
        raise InputError(
            f"{name} and its twin are not the left and right of one brain, as their names say. Check them."
        )
    places = _join_places(left.places, right.places)
    if left.names and right.names:
        values = {"left": left.values(), "right": right.values()}
        tables = {"left": left.names, "right": right.names}
        return SurfaceData(places, *renumber_labels(values, tables))
    return SurfaceData(places, [*left.blocks, *right.blocks], seconds=left.seconds)


@lru_cache(8)
def _join_places(left: Greyordinates, right: Greyordinates) -> Greyordinates:
    first, second = (cifti2.BrainModelAxis.from_index_mapping(places.brain_models) for places in (left, right))
    return _places_from_mapping((first + second).to_mapping(1))


def cifti_image(name: str, places: Greyordinates, maps: Floats) -> Any:
    """Make a dscalar image of (maps, values), whose maps are called `name` and a number."""
    matrix = cifti2.Cifti2Matrix()
    matrix.append(cifti2.ScalarAxis([f"{name} {number + 1}" for number in range(len(maps))]).to_mapping(0))
    matrix.append(places.brain_models)
    image: Any = cifti2.Cifti2Image(maps.astype(np.float32), cifti2.Cifti2Header(matrix))
    image.nifti_header.set_intent("ConnDenseScalar")
    return image


def from_cifti_image(image: Any) -> SurfaceData:
    """Take the data back out of an image that `cifti_image` made."""
    return SurfaceData(_places_from_mapping(image.header.matrix.get_index_map(1)), [image.dataobj])


def _parse_header(xml: bytes) -> Any:
    parser: Any = Cifti2Parser()
    parser.parse(string=xml)
    return parser.header


@lru_cache(8)
def places_from_xml(brain_models: bytes) -> Greyordinates:
    """Parse the element of CIFTI's XML that lists the brain models."""
    header = _parse_header(b'<CIFTI Version="2"><Matrix>%s</Matrix></CIFTI>' % brain_models)
    return _places_from_mapping(header.matrix.get_index_map(1))


@lru_cache(8)
def _places_from_mapping(mapping: Any) -> Greyordinates:
    """Convert nibabel's mapping of brain models to the vertex or voxel of each value."""
    models: Any = cifti2.BrainModelAxis.from_index_mapping(mapping)
    if not models.nvertices or not set(models.nvertices) <= set(_STRUCTURES.values()):
        raise ValueError("its surfaces are not the cortex's hemispheres")
    part = np.full(len(models), PARTS.index(VOXELS))
    index = models.vertex.astype(np.int64)
    n_vertices = {}
    for side, structure in _STRUCTURES.items():
        part[models.name == structure] = PARTS.index(side)
        if structure in models.nvertices:
            n_vertices[side] = int(models.nvertices[structure])
    grid = None
    if models.volume_mask.any():
        grid = Grid(tuple(map(int, models.volume_shape)), models.affine)
        voxels = models.voxel[models.volume_mask]
        index[models.volume_mask] = np.ravel_multi_index(tuple(voxels.T), grid.shape)
    return Greyordinates("cifti", n_vertices, part, index, grid, mapping)
