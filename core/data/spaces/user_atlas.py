"""An atlas that the user gives: its labels, their names, and the space that it is in."""

import re
from pathlib import Path

import numpy as np

from ...base.arrays import Ints
from ...base.errors import Answer, InputError, listed
from ...base.limits import MAX_REGIONS
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import require_confirmation
from ..formats.images import Image, stem
from ..formats.label_tables import Labels, read_labels
from ..formats.orientation import require_sides
from .atlas import Atlas
from .placement import check_header

_TABLE_ENDINGS = (".tsv", ".nii.txt", ".txt", ".csv", ".xml", ".lut")
_ROUNDING = 0.05
_SIDES = {"l": "left", "lh": "left", "left": "left", "r": "right", "rh": "right", "right": "right"}
_IN_MNI = Answer("The atlas is in MNI space", {"atlas_space": "mni"})
_IN_NATIVE_SPACE = Answer("The atlas is in the scans' own space", {"atlas_space": "native"})


def read_user_atlas(
    image: Image, given_names: dict[int, str] | None, scan: Image, scans_in_mni: bool, settings: DataSettings
) -> tuple[Atlas, list[Note]]:
    """Read the user's label image as an atlas, and check its space, its names and its sides.

    The regions are named by `given_names`, or else by the user's table, or by the table of the same name beside the
    image.
    """
    path = image.path
    labels = _read_label_volume(image)
    values = [int(value) for value in np.unique(labels) if value]
    in_mni = scans_in_mni or _is_in_mni(image, scan, settings)
    if in_mni and settings.is_aligned:
        notes = require_sides([(path, image.sides)], settings.orientation)
    else:
        notes = check_header(image, scan, "atlas", settings)
        notes.append(Note("atlas-space", f"Your atlas {stem(path)} was taken to be in the data's space."))

    table = _table_of_names(path, settings) if given_names is None else None
    networks = {}
    if table:
        label_table = read_labels(table, values)
        notes += label_table.notes
        notes += _name_notes(path, table.name, label_table.names, values, settings)
        given_names, networks = label_table.names, label_table.networks
    elif given_names is None:
        text = f"{path.name} has no table of names (⟦atlas_labels⟧), so its regions go by number."
        notes.append(Note("region-names", text))
    else:
        notes += _name_notes(path, "⟦atlas_labels⟧", given_names, values, settings)
    names = {value: (given_names or {}).get(value) or f"Region {value}" for value in values}
    atlas = Atlas(stem(path), labels, image.grid, names, (table,) if table else (), in_mni, networks)
    return atlas, notes + _side_notes(atlas, settings)


def read_atlas_alone(image: Image, settings: DataSettings) -> Atlas:
    """Read the user's label image and its names, without checking it against any scan."""
    labels = _read_label_volume(image)
    values = [value for value in np.unique(labels).tolist() if value]
    table = _table_of_names(image.path, settings)
    stated = read_labels(table, values) if table else Labels({}, [])
    names = {value: stated.names.get(value) or f"Region {value}" for value in values}
    in_mni = (settings.atlas_space or settings.space or ("mni" if image.says_mni else None)) == "mni"
    return Atlas(stem(image.path), labels, image.grid, names, (table,) if table else (), in_mni, stated.networks)


def _read_label_volume(image: Image) -> Ints:
    """Read the volume of labels, and refuse values that are not whole numbers from 0.

    Integers that are stored with a scale factor hold a label only to within half of that factor, which is allowed for.
    """
    volume = image.single_volume("an atlas (for a probabilistic one, use its max-prob image)")
    values = np.unique(volume)
    labels = np.rint(values)
    is_stored_closely = image.step < 1 and len(set(labels)) == len(values)
    tolerance = max(_ROUNDING, 0.51 * image.step) if is_stored_closely else _ROUNDING
    n_regions = len(set(labels) - {0})
    if not 0 < n_regions <= MAX_REGIONS or np.abs(values - labels).max() > tolerance or labels[0] < 0:
        nonzero = values[values != 0]
        raise InputError(
            f"{image.path.name} holds {len(nonzero)} different values ({listed(nonzero, 4)}). An atlas holds whole "
            f"numbers from 0, for up to {MAX_REGIONS:,} regions. If it was resampled, do that by nearest neighbour."
        )
    return np.asarray(np.rint(volume), np.int32)


def _is_in_mni(image: Image, scan: Image, settings: DataSettings) -> bool:
    """Say whether the atlas is in MNI space, for scans that are not known to be.

    An atlas in MNI space is refused unless there is an alignment to move it with.
    """
    in_mni = settings.atlas_space == "mni" or (settings.atlas_space is None and image.says_mni)
    name = image.path.name
    if in_mni and not settings.is_aligned:
        scans = "the scans are in native space" if settings.space else "nothing says that the scans are"
        raise InputError(
            f"The atlas {name} is in MNI space, but {scans}. It would give wrong anatomy. If the scans are in MNI "
            "space, say so with ⟦space mni⟧; if they are in native space, use ⟦align⟧. If the atlas was made for "
            "these scans, whatever its header says, use ⟦atlas_space native⟧.",
            Answer("The scans are in MNI space", {"space": "mni"}),
            _IN_NATIVE_SPACE,
        )
    if settings.is_aligned and not (in_mni or settings.atlas_space or image.grid.same_as(scan.grid)):
        raise InputError(
            f"The atlas {name} does not say which space it is in. Use ⟦atlas_space mni⟧ to carry it to the scans "
            "with the alignment, or ⟦atlas_space native⟧ if it is in their space already.",
            _IN_MNI,
            _IN_NATIVE_SPACE,
        )
    return in_mni


def _table_of_names(atlas: Path, settings: DataSettings) -> Path | None:
    """Find the table that the settings name, or else the one beside the atlas that has its name."""
    beside = [atlas.with_name(stem(atlas) + ending) for ending in _TABLE_ENDINGS]
    return settings.atlas_labels or next((file for file in beside if file.is_file() or file.is_symlink()), None)


def _name_notes(
    atlas: Path, source: str, names: dict[int, str], values: list[int], settings: DataSettings
) -> list[Note]:
    """Report the names that have no label among the image's `values`, and the labels that have no name."""
    absent = [name for value, name in names.items() if value and value not in values]
    unnamed = [value for value in values if value not in names]
    if absent and unnamed:  # a table for part of an atlas, or for more than it, has only one of these
        finding = (
            f"{source} may belong to another atlas: it has no name for the labels {listed(unnamed)}, and names "
            f"regions that {atlas.name} lacks ({listed(absent, 4)})."
        )
        return [require_confirmation(settings, "names", finding, "Give the atlas's own table with ⟦atlas_labels⟧.")]
    if absent:
        text = f"{source} names {len(absent)} regions that the atlas image lacks: {listed(absent, 20)}."
        return [Note("region-names", text)]
    if unnamed:
        text = f"{source} has no name for the labels {listed(unnamed)}, so they go by number."
        return [Note("region-names", text, "warning")]
    return []


def _side_notes(atlas: Atlas, settings: DataSettings) -> list[Note]:
    """Ask if regions named left lie on the right. The header may be wrong, or the names; nothing is flipped."""
    voxels = np.flatnonzero(atlas.labels)
    x, labels = atlas.grid.world(voxels)[:, 0], atlas.labels.ravel()[voxels]
    centres = {}
    all_names = set(atlas.names.values())
    for side in ("left", "right"):
        is_on_side = np.isin(
            labels, [value for value, name in atlas.names.items() if _side_in_name(name, all_names) == side]
        )
        if is_on_side.any():
            centres[side] = x[is_on_side].mean()
    if len(centres) < 2 and not atlas.in_mni:  # only in MNI space is the midline known to be at 0
        return []
    if centres.get("left", 0) <= centres.get("right", 0) + 1:
        return []
    finding = f"The atlas {atlas.name} is mirrored: regions named left lie on the right, and the reverse."
    remedy = "Repair its header or its table of names; if its header records no sides, check ⟦orientation⟧."
    return [require_confirmation(settings, "sides", finding, remedy)]


def _side_in_name(name: str, all_names: set[str]) -> str | None:
    """Read 'left' or 'right' from a name such as Insula_L, SFG_R_7_1, Amygdala (left) or RightAmygdala.

    The r of rAmy counts only if the atlas has an lAmy too.
    """
    words = re.findall(r"[^\W_]+", re.sub(r"(Left|Right)", r" \1 ", name).lower())
    sides = [_SIDES[word] for word in words if word in _SIDES]
    if not sides and name[1:2].isupper() and {f"l{name[1:]}", f"r{name[1:]}"} <= all_names:
        return _SIDES.get(name[0])
    return sides[0] if len(set(sides)) == 1 else None
