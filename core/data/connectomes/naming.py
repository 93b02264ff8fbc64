"""Which region each column of a series or matrix is: by its header, an atlas, or a table of names."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...base.arrays import Ints
from ...base.errors import InputError, listed
from ...base.notes import Note
from ...settings import DataSettings, names_a_file
from ..feature_groups import FeatureGroups
from ..formats.images import Image
from ..formats.label_tables import read_region_list
from ..spaces.atlas import distinct_names, named_atlas
from ..spaces.connectome import Nodes, Parcellation
from ..spaces.surface import SurfaceSpace
from ..spaces.user_atlas import read_atlas_alone
from .places import name_key, nodes_of_atlas, on_atlas, placed_by, placed_by_names

Headings = tuple[str, ...] | None

_NUMBERED = re.compile(r"(?:#|v|x|(?:nz)?mean|roi|region|node|parcel|label|col|column|var)?[-_ .]?(\d+)", re.I)
_NAMED_FOR_REGIONS = re.compile(r"region|label|atlas|parcel|node|name|dseg|lut|roi", re.I)
_MNI_BOX = np.array([(-90, -126, -80), (90, 90, 108)])


@dataclass(frozen=True)
class NamedRegions:
    """Regions, with where their names came from."""

    nodes: Nodes
    source: str  # stands for the atlas
    files: list[Path] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def stated_regions(settings: DataSettings, atlas: Image | None, names: dict[int, str] | None) -> NamedRegions | None:
    """Read the regions that the settings give. `atlas` is the user's own, and `names` are a Python caller's."""
    if atlas is not None:
        return _regions_of_image(atlas, settings, names)
    named = None
    if settings.atlas and not names_a_file(settings.atlas) and settings.atlas.lower() != "none":
        named = NamedRegions(nodes_of_atlas(named_atlas(settings.atlas.lower())), settings.atlas.lower())
    if names is not None:
        stated = NamedRegions(Nodes.unplaced(distinct_names(dict(sorted(names.items())))), "the given names")
    elif settings.atlas_labels:
        stated = _regions_of_table(settings.atlas_labels, 0)
    else:
        return named
    if named is None:
        return stated
    return _in_order_of_table(named, stated)


def _in_order_of_table(atlas: NamedRegions, table: NamedRegions) -> NamedRegions:
    """Give a table's regions the places that an atlas has for them."""
    if _n_shared(table.nodes.names, atlas.nodes) <= len(table.nodes.names) / 2:
        raise InputError(
            f"{table.source} names other regions ({listed(table.nodes.names, 2)}) than the atlas {atlas.source} has. "
            "Leave out the ⟦atlas⟧, or remove that table."
        )
    nodes = on_atlas(table.nodes, atlas.nodes)
    return replace(table, nodes=nodes, source=atlas.source, files=[*atlas.files, *table.files])


def name_columns(headings: Headings, count: int, stated: NamedRegions | None, tables: list[Path]) -> NamedRegions:
    """Give the regions in the order of the files' columns. One of the folder's `tables` may name them."""
    is_order_known = stated and (headings or not stated.nodes.are_named)
    in_folder = None if is_order_known else _regions_in_folder(headings, count, tables)
    regions = stated or in_folder
    if stated and in_folder and in_folder.nodes.names != stated.nodes.names and stated.nodes.parcellation:
        regions = _in_order_of_table(stated, in_folder)
    if regions is None:
        numbers = _numbers_in(headings)
        labels = numbers if numbers and min(numbers) > 0 else list(range(1, count + 1))
        names = [f"Region {label}" for label in labels] if numbers or not headings else headings
        regions = NamedRegions(
            Nodes.unplaced(distinct_names(dict(zip(labels, names, strict=True)))), "the files' columns"
        )
    else:
        positions, notes = match_columns(headings, count, regions.nodes, regions.source)
        regions = replace(regions, nodes=_in_order(regions.nodes, positions, headings), notes=regions.notes + notes)
    if not np.isnan(regions.nodes.centres).all():
        return regions
    nodes, notes = placed_by_names(regions.nodes)
    return replace(regions, nodes=nodes, notes=regions.notes + notes)


def match_columns(headings: Headings, count: int, known: Nodes, source: str) -> tuple[Ints, list[Note]]:
    """Find each column among known regions, or −1: by its name, by its label, or else by its place."""
    numbers = _numbers_in(headings)
    if headings and not numbers and known.are_named:
        if 2 * _n_shared(headings, known) <= min(count, len(known.names)):
            raise InputError(
                f"The files name their regions {listed(headings, 3)}, and {source} has {listed(known.names, 3)}. Use "
                "the ⟦atlas⟧ or the ⟦atlas_labels⟧ that they were made with, or none."
            )
        exact = {name: position for position, name in enumerate(known.names)}
        loose = {name_key(name): position for position, name in enumerate(known.names)}
        return np.array([exact.get(name, loose.get(name_key(name), -1)) for name in headings]), []
    position_of = {label: position for position, label in enumerate(known.labels.tolist())}
    only_count = numbers == list(range(numbers[0], numbers[0] + count)) and numbers[0] <= 1 if numbers else False
    if numbers and set(numbers) <= position_of.keys() and not only_count:
        return np.array([position_of[number] for number in numbers]), []
    if count != len(known.names):
        raise InputError(
            f"The files have {count} regions, and {source} has {len(known.names)}. Use the ⟦atlas⟧ or the "
            "⟦atlas_labels⟧ that they were made with."
        )
    text = f"The columns were taken to be in the order of {source}: {listed(known.names, 2)}."
    return np.arange(count), [Note("region-names", text)]


def _in_order(known: Nodes, positions: Ints, headings: Headings) -> Nodes:
    """Put known regions in the order of the columns. A column that is not among them keeps its heading."""
    nodes, is_new = known.take(positions), positions < 0
    labels = np.where(is_new, known.labels.max() + np.cumsum(is_new), nodes.labels)
    names = np.where(is_new, np.array(headings or nodes.names, object), np.array(nodes.names, object))
    if len(set(labels.tolist())) < len(labels):
        raise InputError(
            f"The files name a region twice ({listed(names[np.diff(labels, prepend=0) == 0], 3)}). Keep one."
        )
    return replace(nodes, labels=labels, names=tuple(names), centres=np.where(is_new[:, None], np.nan, nodes.centres))


def _n_shared(names: tuple[str, ...], known: Nodes) -> int:
    return len(set(map(name_key, names)) & set(map(name_key, known.names)))


def _numbers_in(headings: Headings) -> list[int] | None:
    """Read headings that only number the regions, as #10, ROI_1 or Mean_2001 do."""
    matches = [_NUMBERED.fullmatch(heading) for heading in headings or ()]
    numbers = [int(match[1]) for match in matches if match]
    return numbers if matches and len(set(numbers)) == len(matches) else None


def _regions_of_table(path: Path, count: int) -> NamedRegions:
    table = read_region_list(path, count)
    if not table.names:
        raise InputError(f"{path.name} names no region. Check ⟦atlas_labels⟧.")
    names = distinct_names(table.names)
    centres = np.array([table.centres.get(label, [np.nan] * 3) for label in names])
    if ((centres < _MNI_BOX[0]) | (centres > _MNI_BOX[1])).any() or not (centres < 0).any():
        centres[:] = np.nan  # they are voxels' indices, or in another space
    networks = {name: table.networks[label] for label, name in names.items() if label in table.networks}
    return NamedRegions(replace(Nodes.unplaced(names), centres=centres, networks=networks), path.name, [path])


def _regions_in_folder(headings: Headings, count: int, tables: list[Path]) -> NamedRegions | None:
    """Find the only table that is named for regions, and fits the header or else their number."""
    fitting = []
    for path in tables:
        try:
            regions = _regions_of_table(path, count) if _NAMED_FOR_REGIONS.search(path.name) else None
            if regions:
                match_columns(headings, count, regions.nodes, path.name)
                fitting.append(regions)
        except InputError:
            continue
    if len({regions.nodes.names for regions in fitting}) > 1:
        names = listed(regions.source for regions in fitting)
        raise InputError(f"Several tables could name the {count} regions: {names}. Choose one with ⟦atlas_labels⟧.")
    return fitting[0] if fitting else None


def _regions_of_image(image: Image, settings: DataSettings, names: dict[int, str] | None) -> NamedRegions:
    if image.surface is None:
        atlas = read_atlas_alone(image, settings)
        nodes = nodes_of_atlas(replace(atlas, names=distinct_names(atlas.names | (names or {}))))
        text = f"Nothing says that {image.path.name} is in MNI space. If it is, ⟦atlas_space mni⟧ draws its regions."
        notes = [] if atlas.in_mni or settings.atlas_space else [Note("atlas", text, "notice")]
        return NamedRegions(nodes, atlas.name, [*image.files, *atlas.tables], notes)

    labels = np.rint(image.single_volume("an atlas").ravel()).astype(int)
    positions = np.flatnonzero(labels > 0)
    table = read_region_list(settings.atlas_labels, len(set(labels[positions]))) if settings.atlas_labels else None
    stated = names or (table.names if table else image.names) or {}
    names = distinct_names(
        {label: stated.get(label, f"Region {label}") for label in np.unique(labels[positions]).tolist()}
    )
    regions, order = FeatureGroups.sort(labels[positions], names)
    nodes = placed_by(
        Parcellation(SurfaceSpace(image.surface, positions[order]), regions), names, table.networks if table else {}
    )
    return NamedRegions(nodes, image.path.name, [*image.files, *filter(None, [settings.atlas_labels])])
