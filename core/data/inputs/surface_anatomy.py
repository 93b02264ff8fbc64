"""The atlas and meshes of surface data: those that the user names, those beside the data, or fsaverage's."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import Answer, InputError, listed
from ...base.limits import MAX_REGIONS
from ...base.notes import Note
from ...base.progress import Progress
from ...settings import DataSettings, names_a_file
from ..formats.hemispheres import FSAVERAGE_SIZES, LABELS, MESH, side_of
from ..formats.images import Image, open_image, stem
from ..formats.label_tables import read_labels
from ..formats.meshes import is_mesh, open_meshes
from ..formats.surfaces import Greyordinates
from ..layouts.folder import Folder
from ..spaces import desikan
from ..spaces.surface import FSAVERAGE5, SurfaceSpace
from .anatomy import Placed

_NO_REGION = re.compile(r"([lr]h_)?(\?\?\?|background|unlabell?ed|none|)", re.I)
_MEDIAL_WALL = re.compile(r"unknown|medial.?wall|corpus.?callosum", re.I)
_MAX_WALL = 0.2  # of the vertices; where more are unknown, the atlas is of a few regions only


@dataclass(frozen=True)
class SurfaceAnatomy:
    places: Greyordinates
    labels: Ints  # (places,) 0 for no region, and −1 for the medial wall
    names: dict[int, str]
    atlas_name: str | None
    images: list[Image]  # the user's own atlas
    meshes: dict[str, Any]
    is_fsaverage: bool
    files: list[Path]
    notes: list[Note]

    @property
    def region_names(self) -> list[str]:
        return list(self.names.values())

    @property
    def atlas_digest(self) -> str | None:
        return hashlib.sha256(self.labels.astype("<i4").tobytes()).hexdigest() if self.names else None

    def place(self, mean: Floats, scan: Image, used: Ints, progress: Progress) -> Placed:
        positions = np.flatnonzero(self.labels[used] >= 0)
        labels, notes = self.labels[used][positions], []
        if wall := len(used) - len(positions):
            notes.append(Note("voxels", f"Left out {wall:,} vertices of the medial wall."))
        space = SurfaceSpace(self.places, used[positions], self.meshes, self.is_fsaverage)
        return Placed(positions, labels, self.names, space, notes)


def choose_surface_anatomy(scan: Image, settings: DataSettings) -> SurfaceAnatomy:
    assert scan.surface is not None
    places, beside = scan.surface, Folder.scan(settings.data).files if settings.data.is_dir() else ()
    is_fsaverage = _is_fsaverage(scan)
    meshes, files, notes = _meshes(scan, beside, is_fsaverage, settings)
    atlas, atlas_notes = _atlas(scan, beside, is_fsaverage, settings)
    labels, names = _labels(atlas, scan, settings) if atlas else (np.zeros(len(places.part), int), {})
    name, images = (stem(atlas.path), [atlas]) if atlas else (None, [])
    files += [settings.atlas_labels] if atlas and settings.atlas_labels else []
    return SurfaceAnatomy(places, labels, names, name, images, meshes, is_fsaverage, files, notes + atlas_notes)


def on_places_of(image: Image, scan: Image, role: str) -> Image:
    """A mask or atlas with one value for each of the scan's, and 0 where it has none."""
    assert scan.surface is not None
    if image.surface is None or not image.surface.fits(scan.surface):
        found = f"has {image.surface.describe()}" if image.surface else "is a volume"
        raise InputError(
            f"The {role} {image.path.name} {found}, but {scan.path.name} has {scan.surface.describe()}. Give one that "
            "was made for this mesh; it is never resampled."
        )
    found_at = scan.surface.positions_in(image.surface)
    values = (next(image.volumes()).ravel()[found_at] * (found_at >= 0)).reshape(scan.stored.shape)
    return replace(image, stored=scan.stored, surface=scan.surface, n_volumes=1, read=lambda: iter([values]))


def _is_fsaverage(scan: Image) -> bool:
    """fsLR has meshes of the same sizes, whose vertices lie elsewhere. It comes as CIFTI, or says so in its names."""
    assert scan.surface is not None
    sizes = set(scan.surface.n_vertices.values())
    is_other = scan.surface.format == "cifti" or re.search(r"fs_?lr|fsnative|onavg", scan.path.name, re.I)
    return len(sizes) == 1 and sizes <= set(FSAVERAGE_SIZES) and not is_other


def _meshes(
    scan: Image, beside: tuple[Path, ...], is_fsaverage: bool, settings: DataSettings
) -> tuple[dict[str, Any], list[Path], list[Note]]:
    """GIFTI images by side, their files, and notes."""
    assert scan.surface is not None
    if settings.mesh:
        candidates = [Path(settings.mesh)] if names_a_file(settings.mesh) else []
    else:  # a subject's own mesh is not the template's, and a sphere or flat map shows no anatomy
        candidates = [path for path in beside if is_mesh(path) and not re.search(r"^sub-|sphere|\bflat", path.name)]
        candidates.sort(key=lambda path: ("inflated" not in path.name, side_of(path) != "left"))
    mismatch = None
    for path in candidates:
        meshes, files = open_meshes(path)
        counts = {side: len(mesh.agg_data("pointset")) for side, mesh in meshes.items()}
        if all(counts.get(side) == count for side, count in scan.surface.n_vertices.items()):
            return meshes, files, [Note("mesh", f"Maps are drawn on {listed(file.name for file in files)}.")]
        has = " and ".join(f"{count:,} {side}" for side, count in counts.items())
        mismatch = (
            mismatch or f"The mesh {path.name} has {has} vertices, but {scan.path.name} has {scan.surface.describe()}."
        )
    if mismatch and (settings.mesh or not is_fsaverage):
        raise InputError(
            f"{mismatch} Give both hemispheres of the data's own mesh, or go without one with ⟦mesh none⟧.",
            Answer("Go on without a mesh", {"mesh": "none"}),
        )
    if is_fsaverage:
        return {}, [], [Note("mesh", "By their number, the vertices were taken to be fsaverage's.")]
    text = (
        f"There is no mesh to draw these data on. Put both hemispheres' *{MESH} beside them, or name one with ⟦mesh⟧."
    )
    return {}, [], [Note("mesh", text, "notice")]


def _atlas(
    scan: Image, beside: tuple[Path, ...], is_fsaverage: bool, settings: DataSettings
) -> tuple[Image | None, list[Note]]:
    """By default the folder's only one, or else on fsaverage5 the bundled one."""
    assert scan.surface is not None
    if names_a_file(settings.atlas):
        if Path(settings.atlas or "").is_dir():
            raise InputError("A folder of masks needs volumes. For surfaces, ⟦atlas⟧ is one file of labels.")
        return open_image(Path(settings.atlas or "")), []
    name = (settings.atlas or "").lower()
    found = [path for path in Folder(settings.data, beside).images if path.name.lower().endswith(LABELS)]
    if not name and len(found) == 1:
        return open_image(found[0]), [Note("atlas", f"The atlas is the folder's only one, {found[0].name}.")]
    if (
        is_fsaverage
        and FSAVERAGE5 in scan.surface.n_vertices.values()
        and (name == desikan.NAME or not (name or found))
    ):
        return desikan.on_fsaverage5(), []
    advice = "Give a .dlabel.nii, .label.gii or .annot of their mesh with ⟦atlas⟧"
    if name not in ("", "none"):
        kind = "fsaverage5" if name == desikan.NAME else "volumes"
        raise InputError(f"The atlas {name} is for {kind}, and these data have {scan.surface.describe()}. {advice}.")
    offered = f", such as {listed((path.name for path in found), 4)}" if found else ""
    return None, [] if name else [Note("no-atlas", f"No atlas was used. {advice}{offered}.", "notice")]


def _labels(atlas: Image, scan: Image, settings: DataSettings) -> tuple[Ints, dict[int, str]]:
    values = on_places_of(atlas, scan, "atlas").single_volume("an atlas").ravel()
    labels, present = np.rint(values).astype(int), np.unique(np.rint(values)).astype(int).tolist()
    if np.abs(values - labels).max() > 1e-3 or present[0] < 0 or not 0 < len(set(present) - {0}) <= MAX_REGIONS:
        raise InputError(f"{atlas.path.name} does not hold labels: whole numbers, for up to {MAX_REGIONS:,} regions.")
    given = read_labels(settings.atlas_labels, present[1:]).names if settings.atlas_labels else atlas.names
    named = {label: given[label] if given and label in given else f"Region {label}" for label in present}

    wall = [label for label, name in named.items() if _MEDIAL_WALL.search(name)]
    background = [label for label, name in named.items() if not label or _NO_REGION.fullmatch(name)]
    is_wall = np.isin(labels, wall)
    labels = np.where(is_wall, -int(is_wall.mean() < _MAX_WALL), np.where(np.isin(labels, background), 0, labels))
    named = {label: name for label, name in named.items() if label not in (*wall, *background)}
    repeats = Counter(named.values())
    return labels, {label: name if repeats[name] == 1 else f"{name} ({label})" for label, name in named.items()}
