"""The user's own atlas: its labels, their names, and the space that it is in."""

import re
from pathlib import Path

import numpy as np

from core.arrays import Ints
from core.data.atlas import NAMED, Atlas
from core.data.content import require_content
from core.data.doubts import confirmed
from core.data.images import Image, open_image, stem
from core.data.label_tables import read_labels
from core.data.orientation import require_sides
from core.data.placement import check_header
from core.errors import Answer, InputError, listed
from core.limits import MAX_REGIONS
from core.notes import Note
from core.settings import DataSettings

_TABLE_ENDINGS = (".tsv", ".nii.txt", ".txt", ".csv", ".xml", ".lut")
_ROUNDING = 0.05
_SIDES = {
    "left": re.compile(r"[_\-. ]l$|^l[_\-. ]|(^|[_\-. ])(lh|left)($|[_\-. ])", re.I),
    "right": re.compile(r"[_\-. ]r$|^r[_\-. ]|(^|[_\-. ])(rh|right)($|[_\-. ])", re.I),
}
_IN_MNI = Answer("The atlas is in MNI space", {"atlas_space": "mni"})
_IN_OWN_SPACE = Answer("The atlas is in the scans' own space", {"atlas_space": "native"})


def own_atlas(path: Path, scan: Image, scans_in_mni: bool, settings: DataSettings) -> tuple[Atlas, list[Note]]:
    """A label image, named by the user's table or by the table of the same name beside it."""
    require_content(path)
    if not path.is_file():
        raise InputError(f"There is no atlas '{path}'. Give a label image, or one of {listed(NAMED, 5)}.")
    image = open_image(path, settings.orientation)
    labels = _labels(image)
    values = [int(value) for value in np.unique(labels) if value]
    in_mni = scans_in_mni or _is_in_mni(image, scan, settings)
    if in_mni and settings.is_aligned:
        notes = require_sides([(path, image.sides)], settings.orientation)
    else:
        notes = check_header(image, scan, "atlas", settings)
        notes.append(Note("atlas-space", f"Your atlas {stem(path)} was taken to be in the data's space."))

    beside = [path.with_name(stem(path) + ending) for ending in _TABLE_ENDINGS]
    table = settings.atlas_labels or next((file for file in beside if file.is_file() or file.is_symlink()), None)
    names, name_notes = _names(path, table, values, settings)
    atlas = Atlas(stem(path), labels, image.grid, names, (*image.files, *filter(None, [table])), in_mni)
    return atlas, notes + name_notes + _side_notes(atlas, settings)


def _labels(image: Image) -> Ints:
    """Integers with a scale factor hold a label only to within half of that factor."""
    volume = image.single("an atlas (for a probabilistic one, use its max-prob image)")
    found = np.unique(volume)
    labels = np.rint(found)
    step = abs(float(image.proxy.slope)) if image.proxy.dtype.kind in "iu" else 0
    is_stored_closely = step < 1 and len(set(labels)) == len(found)
    tolerance = max(_ROUNDING, 0.51 * step) if is_stored_closely else _ROUNDING
    count = len(set(labels) - {0})
    if not 0 < count <= MAX_REGIONS or np.abs(found - labels).max() > tolerance or labels[0] < 0:
        found = found[found != 0]
        raise InputError(
            f"{image.path.name} holds {len(found)} different values ({listed(found, 4)}). An atlas holds whole "
            f"numbers from 0, for up to {MAX_REGIONS:,} regions. If it was resampled, do that by nearest neighbour."
        )
    return np.asarray(np.rint(volume), np.int32)


def _is_in_mni(image: Image, scan: Image, settings: DataSettings) -> bool:
    """For scans that are not known to be in MNI space. An atlas that is, and cannot be moved, is refused."""
    in_mni = settings.atlas_space == "mni" or (settings.atlas_space is None and image.says_mni)
    name = image.path.name
    if in_mni and not settings.is_aligned:
        scans = "the scans are in native space" if settings.space else "nothing says that the scans are"
        raise InputError(
            f"The atlas {name} is in MNI space, but {scans}. It would give wrong anatomy. If the scans are in MNI "
            "space, say so with ⟦space mni⟧; if they are in native space, use ⟦align⟧. If the atlas was made for "
            "these scans, whatever its header says, use ⟦atlas_space native⟧.",
            Answer("The scans are in MNI space", {"space": "mni"}),
            _IN_OWN_SPACE,
        )
    if settings.is_aligned and not (in_mni or settings.atlas_space or image.grid.same_as(scan.grid)):
        raise InputError(
            f"The atlas {name} does not say which space it is in. Use ⟦atlas_space mni⟧ to carry it to the scans "
            "with the alignment, or ⟦atlas_space native⟧ if it is in their space already.",
            _IN_MNI,
            _IN_OWN_SPACE,
        )
    return in_mni


def _names(
    path: Path, table: Path | None, values: list[int], settings: DataSettings
) -> tuple[dict[int, str], list[Note]]:
    by_number = {value: f"Region {value}" for value in values}
    if table is None:
        text = f"{path.name} has no table of names (⟦atlas_labels⟧), so its regions go by number."
        return by_number, [Note("region-names", text)]
    read = read_labels(table, values)
    notes = list(read.notes)
    absent = [name for value, name in read.names.items() if value not in by_number]
    unnamed = [value for value in values if value not in read.names]
    if absent and unnamed:  # a table for part of an atlas, or for more than it, has only one of these
        finding = (
            f"{table.name} may belong to another atlas: it has no name for the labels {listed(unnamed)}, and names "
            f"regions that {path.name} lacks ({listed(absent, 4)})."
        )
        notes.append(confirmed(settings, "names", finding, "Give the atlas's own table with ⟦atlas_labels⟧."))
    elif absent:
        text = f"{table.name} names {len(absent)} regions that the atlas image lacks: {listed(absent, 20)}."
        notes.append(Note("region-names", text))
    elif unnamed:
        text = f"{table.name} has no name for the labels {listed(unnamed)}, so they go by number."
        notes.append(Note("region-names", text, "warning"))
    return {value: read.names.get(value) or number for value, number in by_number.items()}, notes


def _side_notes(atlas: Atlas, settings: DataSettings) -> list[Note]:
    """Ask if regions named left lie on the right. The header may be wrong, or the names; nothing is flipped."""
    voxels = np.flatnonzero(atlas.labels)
    x, labels = atlas.grid.world(voxels)[:, 0], atlas.labels.ravel()[voxels]
    centres = {}
    for side, pattern in _SIDES.items():
        named = np.isin(labels, [value for value, name in atlas.names.items() if pattern.search(name)])
        if named.any():
            centres[side] = x[named].mean()
    if len(centres) < 2 and not atlas.in_mni:  # only in MNI space is the midline known to be at 0
        return []
    if centres.get("left", 0) <= centres.get("right", 0) + 1:
        return []
    finding = f"The atlas {atlas.name} is mirrored: regions named left lie on the right, and the reverse."
    remedy = "Repair its header or its table of names; if its header records no sides, check ⟦orientation⟧."
    return [confirmed(settings, "sides", finding, remedy)]
