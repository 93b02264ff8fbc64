"""Dense CIFTI files: values or labels on both hemispheres' vertices, and on any subcortical voxels."""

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
from .surfaces import PARTS, VOXELS, Greyordinates, SurfaceData, labels_apart

_STRUCTURES = {"left": "CIFTI_STRUCTURE_CORTEX_LEFT", "right": "CIFTI_STRUCTURE_CORTEX_RIGHT"}
# Parsing this part takes half a second, and a study's files all have the same.
_BRAIN_MODELS = re.compile(rb"<MatrixIndicesMap[^>]*CIFTI_INDEX_TYPE_BRAIN_MODELS.*?</MatrixIndicesMap>", re.S)


def read_cifti(path: Path) -> SurfaceData:
    """From its parts, since nibabel's own loader refuses the voxel size of 0 that the HCP's older files give."""
    with path.open("rb") as file:
        header: Any = nib.Nifti2Header.from_fileobj(file, check=False)
    proxy = ArrayProxy(str(path), header)
    if proxy.offset + np.prod(proxy.shape, dtype=float) * proxy.dtype.itemsize > path.stat().st_size:
        raise EOFError("it is shorter than its header says")
    (xml,) = (own.content for own in header.extensions if isinstance(own, cifti2.Cifti2Extension))
    if not (models := _BRAIN_MODELS.search(xml)):
        raise ValueError("it does not hold values on vertices")
    maps = _parsed(xml.replace(models[0], b"")).get_axis(0)
    return SurfaceData(
        _places(models[0]),
        [proxy.reshape(proxy.shape[4:])],
        {key: text for key, (text, _) in maps.label[0].items()} if isinstance(maps, cifti2.LabelAxis) else None,
        float(maps.step) if isinstance(maps, cifti2.SeriesAxis) and maps.unit == "SECOND" else 0,
    )


def both_hemispheres(left: SurfaceData, right: SurfaceData, name: str) -> SurfaceData:
    """Join a pair of files that hold one hemisphere each."""
    if [list(own.places.n_vertices) for own in (left, right)] != [["left"], ["right"]] or left.n_maps != right.n_maps:
        raise InputError(
            f"{name} and its twin are not the left and right of one brain, as their names say. Check them."
        )
    places, blocks = _joined_places(left.places, right.places), [*left.blocks, *right.blocks]
    if left.names and right.names:
        values, tables = {"left": left.values(), "right": right.values()}, {"left": left.names, "right": right.names}
        return SurfaceData(places, *labels_apart(values, tables))
    return SurfaceData(places, blocks, seconds=left.seconds)


@lru_cache(8)
def _joined_places(left: Greyordinates, right: Greyordinates) -> Greyordinates:
    first, second = (cifti2.BrainModelAxis.from_index_mapping(places.brain_models) for places in (left, right))
    return _places_of((first + second).to_mapping(1))


def cifti_image(name: str, places: Greyordinates, maps: Floats) -> Any:
    """A dscalar of (maps, values)."""
    matrix = cifti2.Cifti2Matrix()
    matrix.append(cifti2.ScalarAxis([f"{name} {number + 1}" for number in range(len(maps))]).to_mapping(0))
    matrix.append(places.brain_models)
    image: Any = cifti2.Cifti2Image(maps.astype(np.float32), cifti2.Cifti2Header(matrix))
    image.nifti_header.set_intent("ConnDenseScalar")
    return image


def from_cifti_image(image: Any) -> SurfaceData:
    """One that `cifti_image` made."""
    return SurfaceData(_places_of(image.header.matrix.get_index_map(1)), [image.dataobj])


def _parsed(xml: bytes) -> Any:
    parser: Any = Cifti2Parser()
    parser.parse(string=xml)
    return parser.header


@lru_cache(8)
def _places(brain_models: bytes) -> Greyordinates:
    return _places_of(_parsed(b'<CIFTI Version="2"><Matrix>%s</Matrix></CIFTI>' % brain_models).matrix.get_index_map(1))


@lru_cache(8)
def _places_of(mapping: Any) -> Greyordinates:
    models: Any = cifti2.BrainModelAxis.from_index_mapping(mapping)
    if set(models.nvertices) - {*_STRUCTURES.values()} or not models.nvertices:
        raise ValueError("its surfaces are not the cortex's hemispheres")
    part, index = np.full(len(models), PARTS.index(VOXELS)), models.vertex.astype(np.int64)
    for side, structure in _STRUCTURES.items():
        part[models.name == structure] = PARTS.index(side)
    grid = Grid(tuple(map(int, models.volume_shape)), models.affine) if models.volume_mask.any() else None
    if grid:
        index[models.volume_mask] = np.ravel_multi_index(tuple(models.voxel[models.volume_mask].T), grid.shape)
    counts = {side: int(models.nvertices[own]) for side, own in _STRUCTURES.items() if own in models.nvertices}
    return Greyordinates("cifti", counts, part, index, grid, mapping)
