"""The atlas and meshes of surface data: those that the user names, those beside the data, or bundled ones."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import Answer, InputError, listed
from ...base.limits import MAX_REGIONS
from ...base.messages import option
from ...base.notes import Note
from ...base.progress import Progress
from ...settings import DataSettings, names_a_file
from ..formats.hemispheres import FSAVERAGE_SIZES, LABELS, MESH, side_of
from ..formats.images import Image, open_image, stem
from ..formats.label_tables import Labels, read_labels
from ..formats.meshes import is_mesh, open_meshes
from ..formats.surfaces import Greyordinates
from ..layouts.folder import Folder
from ..spaces import desikan
from ..spaces.atlas import distinct_names
from ..spaces.schaefer import FSLR, Schaefer, fslr_meshes
from ..spaces.surface import FSAVERAGE5, SurfaceSpace
from .anatomy import LabelledFeatures

_NO_REGION = re.compile(r"([lr]h_)?(\?\?\?|background|unlabell?ed|none|)", re.I)
_MEDIAL_WALL = re.compile(r"unknown|medial.?wall|corpus.?callosum", re.I)
_MAX_WALL = 0.2  # of the vertices; where more are unknown, the atlas is of a few regions only


@dataclass(frozen=True)
class SurfaceAnatomy:
    """The atlas and meshes that were chosen for some surface data."""

    places: Greyordinates
    labels: Ints  # (places,) 0 for no region, and −1 for the medial wall
    names: dict[int, str]
    networks: dict[int, str]  # by label, if a table states them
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

    def label_features(self, mean: Floats, scan: Image, used: Ints, progress: Progress) -> LabelledFeatures:
        """Label the vertices that are `used`, and leave out those of the medial wall."""
        positions = np.flatnonzero(self.labels[used] >= 0)
        notes = []
        if n_wall := len(used) - len(positions):
            notes.append(Note("voxels", f"Left out {n_wall:,} vertices of the medial wall."))
        space = SurfaceSpace(self.places, used[positions], self.meshes, self.is_fsaverage)
        return LabelledFeatures(positions, self.labels[used[positions]], self.names, space, notes)


def choose_surface_anatomy(scan: Image, settings: DataSettings) -> SurfaceAnatomy:
    """Open the atlas and the meshes that fit a scan's vertices."""
    assert scan.surface is not None
    beside = Folder.scan(settings.data).files if settings.data.is_dir() else ()
    is_fsaverage = _is_fsaverage(scan)
    meshes, files, mesh_notes = _choose_meshes(scan, beside, is_fsaverage, settings)
    atlas, atlas_notes = _choose_atlas(scan, beside, is_fsaverage, settings)
    labels: Ints = np.zeros(len(scan.surface.part), int)
    names: dict[int, str] = {}
    networks: dict[int, str] = {}
    if atlas:
        labels, names, networks = _read_labels_and_names(atlas, scan, settings)
        if settings.atlas_labels:
            files.append(settings.atlas_labels)
    return SurfaceAnatomy(
        places=scan.surface,
        labels=labels,
        names=names,
        networks=networks,
        atlas_name=stem(atlas.path) if atlas else None,
        images=[atlas] if atlas else [],
        meshes=meshes,
        is_fsaverage=is_fsaverage,
        files=files,
        notes=mesh_notes + atlas_notes,
    )


def match_to_scan(image: Image, scan: Image, role: str) -> Image:
    """Give a mask or atlas one value for each of the scan's vertices and voxels, with 0 where it has none."""
    assert scan.surface is not None
    if image.surface is None or not image.surface.fits(scan.surface):
        mismatch = f"has {image.surface.describe()}" if image.surface else "is a volume"
        raise InputError(
            f"The {role} {image.path.name} {mismatch}, but {scan.path.name} has {scan.surface.describe()}. Give one "
            "that was made for this mesh; it is never resampled."
        )
    positions = scan.surface.positions_in(image.surface)
    values = next(image.volumes()).ravel()[positions]
    values[positions < 0] = 0
    values = values.reshape(scan.stored.shape)
    return replace(image, stored=scan.stored, surface=scan.surface, n_volumes=1, read=lambda: iter([values]))


def _is_fsaverage(scan: Image) -> bool:
    """Say whether the scan's vertices are fsaverage's, going by their number.

    fsLR has meshes of the same sizes, whose vertices lie elsewhere. It comes as CIFTI, or says so in its files' names.
    """
    assert scan.surface is not None
    sizes = set(scan.surface.n_vertices.values())
    is_other = scan.surface.format == "cifti" or re.search(r"fs_?lr|fsnative|onavg", scan.path.name, re.I)
    return len(sizes) == 1 and sizes <= set(FSAVERAGE_SIZES) and not is_other


def _choose_meshes(
    scan: Image, beside: tuple[Path, ...], is_fsaverage: bool, settings: DataSettings
) -> tuple[dict[str, Any], list[Path], list[Note]]:
    """Open the first meshes that fit the scan. Return GIFTI images by side, their files, and notes."""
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
        if mismatch is None:
            sizes = " and ".join(f"{count:,} {side}" for side, count in counts.items())
            mismatch = f"The mesh {path.name} has {sizes} vertices, but {scan.path.name} has {scan.surface.describe()}."
    if mismatch and (settings.mesh or not (is_fsaverage or _is_fslr(scan))):
        raise InputError(
            f"{mismatch} Give both hemispheres of the data's own mesh, or go without one with ⟦mesh none⟧.",
            Answer("Go on without a mesh", {"mesh": "none"}),
        )
    return _bundled_meshes(scan, is_fsaverage, settings)


def _bundled_meshes(
    scan: Image, is_fsaverage: bool, settings: DataSettings
) -> tuple[dict[str, Any], list[Path], list[Note]]:
    """Give what `_choose_meshes` does, for data that came with none. fsaverage's is loaded where it is drawn."""
    if is_fsaverage:
        return {}, [], [Note("mesh", "By their number, the vertices were taken to be fsaverage's.")]
    if _is_fslr(scan) and not settings.mesh:
        return fslr_meshes(), [], [Note("mesh", "By their number, the vertices are fsLR's. They are drawn on Conte69.")]
    text = (
        f"There is no mesh to draw these data on. Put both hemispheres' *{MESH} beside them, or name one with ⟦mesh⟧."
    )
    return {}, [], [Note("mesh", text, "notice")]


def _is_fslr(scan: Image) -> bool:
    assert scan.surface is not None
    return set(scan.surface.n_vertices.values()) == {FSLR}


def _choose_atlas(
    scan: Image, beside: tuple[Path, ...], is_fsaverage: bool, settings: DataSettings
) -> tuple[Image | None, list[Note]]:
    """Open the atlas that the settings name. The default is the folder's only one, or on fsaverage5 the bundled one."""
    assert scan.surface is not None
    if names_a_file(settings.atlas):
        if Path(settings.atlas or "").is_dir():
            raise InputError("A folder of masks needs volumes. For surfaces, ⟦atlas⟧ is one file of labels.")
        return open_image(Path(settings.atlas or "")), []
    name = (settings.atlas or "").lower()
    in_folder = [path for path in Folder(settings.data, beside).images if path.name.lower().endswith(LABELS)]
    if not name and len(in_folder) == 1:
        return open_image(in_folder[0]), [Note("atlas", f"The atlas is the folder's only one, {in_folder[0].name}.")]
    is_fsaverage5 = is_fsaverage and FSAVERAGE5 in scan.surface.n_vertices.values()
    advice = "Give a .dlabel.nii, .label.gii or .annot of their mesh with ⟦atlas⟧"
    if is_fsaverage5 and not (name or in_folder):
        return desikan.on_fsaverage5(), []
    if name not in ("", "none"):
        return _bundled_atlas(name, scan, is_fsaverage5, advice), []
    if name == "none":
        return None, []
    offered = f", such as {listed((path.name for path in in_folder), 4)}" if in_folder else ""
    bundled = " For fsLR, ⟦atlas schaefer-200⟧ is bundled." if _is_fslr(scan) else ""
    return None, [Note("no-atlas", f"No atlas was used. {advice}{offered}.{bundled}", "notice")]


def _bundled_atlas(name: str, scan: Image, is_fsaverage5: bool, advice: str) -> Image:
    """Lay a named atlas on the scan's vertices, or refuse it with this advice if it was not made for them."""
    assert scan.surface is not None
    schaefer = Schaefer.named(name)
    if name == desikan.NAME and is_fsaverage5:
        return desikan.on_fsaverage5()
    if schaefer and (is_fsaverage5 or _is_fslr(scan)):
        if schaefer.has_subcortex and not scan.surface.grid:
            cortical = Schaefer(schaefer.n_parcels, has_subcortex=False).name
            raise InputError(
                f"The atlas {name} has a subcortex, and these data have only {scan.surface.describe()}. Use "
                f"{option('atlas', cortical)}.",
                Answer("Use the cortex alone", {"atlas": cortical}),
            )
        return schaefer.on_surface_of(scan)
    kind = "volumes, fsaverage5 and fsLR 32k" if schaefer else "fsaverage5" if name == desikan.NAME else "volumes"
    raise InputError(f"The atlas {name} is for {kind}, and these data have {scan.surface.describe()}. {advice}.")


def _read_labels_and_names(
    atlas: Image, scan: Image, settings: DataSettings
) -> tuple[Ints, dict[int, str], dict[int, str]]:
    """Read each place's label (0 for no region, −1 for the medial wall), and distinct names and networks by label."""
    values = match_to_scan(atlas, scan, "atlas").single_volume("an atlas").ravel()
    labels = np.rint(values).astype(int)
    present = np.unique(labels).tolist()
    if np.abs(values - labels).max() > 1e-3 or present[0] < 0 or not 0 < len(set(present) - {0}) <= MAX_REGIONS:
        raise InputError(f"{atlas.path.name} does not hold labels: whole numbers, for up to {MAX_REGIONS:,} regions.")
    stated = read_labels(settings.atlas_labels, present[1:]) if settings.atlas_labels else Labels(atlas.names or {}, [])
    names = {label: stated.names.get(label, f"Region {label}") for label in present}

    wall = [label for label, name in names.items() if _MEDIAL_WALL.search(name)]
    background = [label for label, name in names.items() if not label or _NO_REGION.fullmatch(name)]
    is_wall = np.isin(labels, wall)
    labels[np.isin(labels, background)] = 0
    labels[is_wall] = -1 if is_wall.mean() < _MAX_WALL else 0
    names = {label: name for label, name in names.items() if label not in (*wall, *background)}
    return labels, distinct_names(names), stated.networks
