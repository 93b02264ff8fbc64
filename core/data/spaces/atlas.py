"""Atlases: the bundled ones, nilearn's by name, or the user's own; and their regions among the data's voxels."""

import hashlib
import tarfile
import warnings
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError

from ...base.arrays import Floats, Ints
from ...base.downloads import download_failure
from ...base.errors import InputError
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.grid import Grid, resample
from ..formats.images import open_image
from ..formats.label_tables import read_labels
from . import desikan
from .placement import check_overlap
from .schaefer import Schaefer

_AAL_IMAGE = Path(__file__).parents[1] / "aal" / "aal.nii.gz"
_N_AAL_REGIONS = 116


@dataclass(frozen=True)
class Atlas:
    """A volume of region labels, with the regions' names."""

    name: str
    labels: Ints  # on `grid`; 0 is no region
    grid: Grid
    names: dict[int, str]
    tables: tuple[Path, ...] = ()  # that its names were read from
    in_mni: bool = True  # or else in the scans' own space
    networks: dict[int, str] = field(default_factory=dict)  # by label, if its table states them

    @property
    def digest(self) -> str:
        """The SHA-256 of the labels and their places, whatever file they came from."""
        affine = np.round(self.grid.affine, 3) + 0.0  # adding 0 turns −0 into 0
        digest = hashlib.sha256(np.ascontiguousarray(self.labels, "<i4").data)
        digest.update(affine.tobytes() + str(self.grid.shape).encode())
        return digest.hexdigest()

    def moved(self, mni_to_data: Floats) -> "Atlas":
        """Move the atlas from MNI space into the data's, by a 4 × 4 affine from mm to mm."""
        return replace(self, grid=Grid(self.grid.shape, mni_to_data @ self.grid.affine))

    def on(self, grid: Grid) -> Ints:
        """Resample the labels to another grid, by nearest neighbour."""
        return resample(self.labels, self.grid, grid)


def bundled_names(atlas: str) -> dict[int, str]:
    """List the regions of a bundled atlas by label, without loading its image."""
    if schaefer := Schaefer.named(atlas):
        return schaefer.names
    if atlas == desikan.NAME:
        return desikan.region_codes()
    return read_labels(_AAL_IMAGE.with_name("aal.nii.txt"), list(range(1, _N_AAL_REGIONS + 1))).names


def named_atlas(name: str) -> Atlas:
    """Load an MNI atlas by its name. Those that are not bundled are downloaded by nilearn on first use."""
    if name in (desikan.NAME, "aal"):
        bundled = open_image(_AAL_IMAGE if name == "aal" else desikan.VOLUME)
        return Atlas(name, next(bundled.volumes()).astype(np.int32, order="C"), bundled.grid, bundled_names(name))
    if schaefer := Schaefer.named(name):
        return Atlas(name, *schaefer.volume(), schaefer.names)
    try:
        with warnings.catch_warnings(action="ignore"):
            fetched = _fetch_with_nilearn(name)
        image: Any = nib.load(fetched.maps) if isinstance(fetched.maps, str | Path) else fetched.maps
        image = nib.as_closest_canonical(image)
        labels = np.rint(np.asarray(image.dataobj)).astype(np.int32).reshape(image.shape[:3])
    except OSError as error:  # requests' errors are OSErrors too
        raise InputError(
            f"The atlas {name} could not be downloaded: {download_failure(error)}, or use aal, which is bundled, or "
            "copy nilearn's data folder here and name it in NILEARN_DATA."
        ) from None
    except (ValueError, SyntaxError, EOFError, ImageFileError, tarfile.TarError, zlib.error) as error:
        raise InputError(
            f"The downloaded atlas {name} is damaged ({error}). Delete it from nilearn's data folder and try again."
        ) from None
    names = {
        int(value): str(text) for value, text in zip(fetched.lut["index"], fetched.lut["name"], strict=True) if value
    }
    return Atlas(name, labels, Grid(labels.shape, image.affine), names)


def label_voxels(
    atlas: Atlas, grid: Grid, voxels: Ints, settings: DataSettings
) -> tuple[Ints, dict[int, str], list[Note]]:
    """Look up the labels of some voxels, given by their flat positions in `grid`.

    Return the labels, the regions' names, and notes. Where labels that occur share a name, each gets its number added.
    """
    labels = atlas.on(grid).ravel()[voxels]
    notes = check_overlap(atlas.labels != 0, atlas.grid, grid, voxels, f"The atlas {atlas.name}", settings)
    if not atlas.grid.same_as(grid):
        notes.append(Note("resampled", f"Resampled the atlas {atlas.name} to the data's grid by nearest neighbour."))
    names = {int(value): atlas.names.get(value, f"Region {value}") for value in np.unique(labels) if value}
    return labels, atlas.names | distinct_names(names), notes


def distinct_names(names: dict[int, str]) -> dict[int, str]:
    """Add its label to each name that several labels share."""
    counts = Counter(names.values())
    return {label: name if counts[name] == 1 else f"{name} ({label})" for label, name in names.items()}


def _fetch_with_nilearn(name: str) -> Any:
    from nilearn import datasets

    if name == "aal3":
        return datasets.fetch_atlas_aal(version="3v2", verbose=0)
    if name == "harvard-oxford":
        return datasets.fetch_atlas_harvard_oxford("cort-maxprob-thr25-2mm", symmetric_split=True, verbose=0)
    n_rois: Any = int(name.removeprefix("schaefer-"))
    return datasets.fetch_atlas_schaefer_2018(n_rois, resolution_mm=2, verbose=0)
