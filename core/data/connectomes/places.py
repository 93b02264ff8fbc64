"""Where a connectome's regions lie: by its atlas, by its vertices, or by a known atlas that has the same names."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...base.arrays import Floats
from ...base.notes import Note
from ...settings import BUNDLED_ATLASES
from ..feature_groups import FeatureGroups
from ..formats.grid import Grid
from ..formats.hemispheres import SIDES
from ..formats.surfaces import PARTS, VOXELS
from ..spaces import desikan
from ..spaces.atlas import Atlas, bundled_names, named_atlas
from ..spaces.connectome import Nodes, Parcellation
from ..spaces.schaefer import FSLR, Schaefer, fslr_meshes
from ..spaces.surface import SurfaceSpace
from ..spaces.volume import VolumeSpace

# The mean position of each region's voxels in FSL's Harvard-Oxford atlas, by the highest probability over 25%
_HARVARD_OXFORD = Path(__file__).with_name("harvard_oxford_centres.tsv")
_FINEST_MM = 1.5  # a finer atlas is thinned, since it is only drawn


def name_key(region: str) -> tuple[str, str]:
    """Make a key that is the same for one region however its side is written, as LH_Vis_1 and 7Networks_LH_Vis_1."""
    side, stem = desikan.side_and_stem(region)
    return side, desikan.structure_of(stem)


def nodes_of_atlas(atlas: Atlas) -> Nodes:
    """List the regions that an atlas's volume has, in the order of their labels."""
    step = 2 if atlas.grid.voxel_mm.max() < _FINEST_MM else 1
    volume = np.ascontiguousarray(atlas.labels[::step, ::step, ::step])
    grid = Grid(volume.shape, atlas.grid.affine @ np.diag([step, step, step, 1]))
    voxels = np.flatnonzero(volume)
    names = {label: atlas.names.get(label, f"Region {label}") for label in np.unique(atlas.labels).tolist() if label}
    regions, order = FeatureGroups.sort(volume.ravel()[voxels], names)
    space = VolumeSpace(grid, voxels[order], grid, np.zeros(grid.shape, np.float32), mni=atlas.in_mni)
    return placed_by(Parcellation(space, regions), names, atlas.networks)


def placed_by(parcellation: Parcellation, names: dict[int, str], networks: dict[int, str]) -> Nodes:
    """Make the nodes with these names, by label. They get centres where the parcellation lies in MNI space or fsLR."""
    space, regions = parcellation.space, parcellation.regions
    centres = np.full((len(regions), 3), np.nan)
    if space.mni:
        centres = space.centres(regions)
    elif isinstance(space, SurfaceSpace) and set(space.places.n_vertices.values()) == {FSLR}:
        centres = np.add.reduceat(_points_on_fslr(space), regions.bounds[:-1]) / regions.sizes[:, None]
    by_label = pd.DataFrame(centres, regions.labels).reindex(list(names))
    stated = {name: networks[label] for label, name in names.items() if label in networks}
    return Nodes(np.array(list(names)), tuple(names.values()), by_label.to_numpy().round(1), parcellation, stated)


def centres_of_parcels(parcels: Any) -> Floats:
    """Find the centres of the parcels of a CIFTI file, as (parcels, 3). Those on another mesh than fsLR get NaN."""
    centres = np.full((len(parcels), 3), np.nan)
    if set(parcels.nvertices.values()) - {FSLR}:
        return centres
    for number, (voxels, by_structure) in enumerate(zip(parcels.voxels, parcels.vertices, strict=True)):
        points = [voxels @ parcels.affine[:3, :3].T + parcels.affine[:3, 3]] if len(voxels) else []
        for side in SIDES:
            vertices = by_structure.get(f"CIFTI_STRUCTURE_CORTEX_{side.upper()}", np.empty(0, int))
            points.append(fslr_meshes()[side].agg_data("pointset")[vertices])
        centres[number] = np.vstack(points).mean(axis=0).round(1)
    return centres


def placed_by_names(nodes: Nodes) -> tuple[Nodes, list[Note]]:
    """Place regions that have no place yet, if most have the names of a bundled atlas or of Harvard-Oxford."""
    keys = list(map(name_key, nodes.names))

    def n_shared(atlas: str) -> int:
        known, schaefer = set(map(name_key, bundled_names(atlas).values())), Schaefer.named(atlas)
        if schaefer and not known <= set(keys):  # its names recur, for other parcels, in the finer atlases
            return 0
        return len(known.intersection(keys))

    table = pd.read_csv(_HARVARD_OXFORD, sep="\t", index_col="name")
    centre_of = dict(zip(map(name_key, table.index), table.to_numpy(float), strict=True))
    best, n_with_centre = max(BUNDLED_ATLASES, key=n_shared), len(centre_of.keys() & set(keys))
    if 2 * n_shared(best) > len(keys) and n_shared(best) >= n_with_centre:
        return on_atlas(nodes, nodes_of_atlas(named_atlas(best))), [_placed_note(BUNDLED_ATLASES[best])]
    if 2 * n_with_centre <= len(keys):
        return nodes, []
    centres = np.array([centre_of.get(key, np.full(3, np.nan)) for key in keys])
    return replace(nodes, centres=centres), [_placed_note("Harvard-Oxford")]


def on_atlas(nodes: Nodes, atlas: Nodes) -> Nodes:
    """Give regions the places that an atlas has for their names."""
    assert atlas.parcellation is not None
    position_of = {name_key(name): position for position, name in enumerate(atlas.names)}
    positions = np.array([position_of.get(name_key(name), -1) for name in nodes.names])
    is_known = positions >= 0
    own_label = dict(zip(atlas.labels[positions[is_known]].tolist(), nodes.labels[is_known].tolist(), strict=True))
    labels = pd.Series(atlas.parcellation.regions.column_labels).map(own_label).fillna(0).to_numpy(int)
    kept = np.flatnonzero(labels)
    regions, order = FeatureGroups.sort(labels[kept], dict(zip(nodes.labels.tolist(), nodes.names, strict=True)))
    parcellation = Parcellation(atlas.parcellation.space.select_features(kept[order]), regions)
    centres = np.where(is_known[:, None], atlas.centres[positions], np.nan)
    return replace(nodes, centres=centres, parcellation=parcellation)


def _placed_note(atlas: str) -> Note:
    return Note("atlas", f"The regions are drawn where the atlas with the same names has them ({atlas}).")


def _points_on_fslr(space: SurfaceSpace) -> Floats:
    places, points = space.places, np.empty((len(space.positions), 3))
    part, index = places.part[space.positions], places.index[space.positions]
    for side in places.n_vertices:
        points[part == PARTS.index(side)] = fslr_meshes()[side].agg_data("pointset")[index[part == PARTS.index(side)]]
    if places.grid:
        points[part == PARTS.index(VOXELS)] = places.grid.world(index[part == PARTS.index(VOXELS)])
    return points
