"""Features that are connections between regions. Each is a column twice, once for the region at either end."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...base.arrays import Floats, Ints, first_positions, mean_by, recode
from ...base.errors import InputError, counted
from ..feature_groups import FeatureGroups
from ..formats.grid import Grid
from .space import Files, MatchedSamples, Nouns, Space
from .table import region_key
from .volume import VolumeSpace

MEASURES = {
    "correlation": "Fisher z of correlations",
    "partial": "partial correlations",
    "tangent": "tangent embeddings",
    "as-given": "values as given",
}
AS_SPHERES = "spheres.txt"  # in a result, says that its atlas only marks the regions' centres

_SPHERE_MM = 7
_MNI_GRID = Grid((91, 109, 91), np.array([[2.0, 0, 0, -90], [0, 2, 0, -126], [0, 0, 2, -72], [0, 0, 0, 1]]))


@dataclass(frozen=True, eq=False)
class Parcellation:
    """The voxels or vertices whose mean is each region's series."""

    space: Space
    regions: FeatureGroups


@dataclass(frozen=True, eq=False)
class Nodes:
    """The regions of a connectome, in the order in which its files have them."""

    labels: Ints
    names: tuple[str, ...]
    centres: Floats  # (regions, 3) in MNI mm, or NaN
    parcellation: Parcellation | None = None
    networks: dict[str, str] = field(default_factory=dict)  # by name, if a table states them

    @classmethod
    def unplaced(cls, names: Mapping[int, str]) -> Self:
        return cls(np.array(list(names)), tuple(names.values()), np.full((len(names), 3), np.nan))

    @property
    def are_named(self) -> bool:
        return self.names != tuple(f"Region {label}" for label in self.labels)

    def take(self, positions: Ints) -> Self:
        names = tuple(self.names[position] for position in positions)
        return replace(self, labels=self.labels[positions], names=names, centres=self.centres[positions])


@dataclass(frozen=True, eq=False)
class ConnectomeSpace(Space):
    kind = "connectome"
    nouns = Nouns("connection", "connections", "connectomes")
    drawing = "connectome"
    is_standard = True
    has_connections = True

    nodes: Nodes  # all that the files have
    used: Ints  # the positions of those that the connections were computed among
    ends: Ints  # (features, 2) positions among `nodes`: the column's own region, and the other
    measure: str
    reference: Floats | None = None  # of the tangent embedding, from all training samples

    def describe(self) -> str:
        return f"connections between {counted(len(self.used), 'region')} ({MEASURES[self.measure]})"

    def select_features(self, columns: Ints) -> Self:
        return replace(self, ends=self.ends[columns])

    @cached_property
    def connection_of_column(self) -> Ints:
        """Number the distinct connections from 0, in the order of a matrix's upper triangle, as (features,)."""
        return recode(self.ends.min(axis=1) * len(self.nodes.names) + self.ends.max(axis=1))

    @property
    def distinct_columns(self) -> Ints:
        """One column for each connection."""
        return first_positions(self.connection_of_column)

    def connection_names(self) -> pd.DataFrame:
        """Tabulate the two regions of each distinct connection."""
        names = np.array(self.nodes.names, object)[np.sort(self.ends[self.distinct_columns], axis=1)]
        return pd.DataFrame(names, columns=["region_a", "region_b"])

    def by_connection(self, maps: Floats) -> Floats:
        """Turn (maps, features) into (maps, distinct connections), by the mean of each one's columns."""
        return mean_by(self.connection_of_column, maps.T).T

    def centres(self, regions: FeatureGroups) -> Floats:
        return np.asarray(self.nodes.centres[pd.Index(self.nodes.labels).get_indexer(regions.labels)])

    def reference_files(self, regions: FeatureGroups) -> Files:
        """Make a table of all the regions that were used, and an image of those that have a place."""
        nodes = self.nodes.take(self.used)
        table = pd.DataFrame({"label": nodes.labels, "region": nodes.names})
        files = Files({"nodes": table.assign(**dict(zip(("x_mm", "y_mm", "z_mm"), nodes.centres.T, strict=True)))})
        if not self.mni:
            return files
        drawn = nodes.parcellation
        if drawn is None or not drawn.space.mni:
            drawn, files = _spheres(nodes), files | Files(texts={AS_SPHERES: "Regions are drawn as spheres.\n"})
        images = drawn.space.reference_files(drawn.regions).images
        return files | Files(images={name: images[name] for name in ("atlas", "mask")})

    def map_files(self, maps: Mapping[str, Floats]) -> Files:
        """Make a table for each readout, with a row for each connection."""
        names, tables = self.connection_names(), {}
        for readout, values in maps.items():
            columns = {f"map_{number}": row for number, row in enumerate(self.by_connection(values), 1)}
            tables[readout] = names.assign(**columns)
        return Files(tables)

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        return np.asarray(files.tables[readout].filter(regex=r"^map_\d+$"), float).T

    def match_features(self, other: Space, X: Floats) -> MatchedSamples:
        """Match connections by the names of their regions."""
        if not isinstance(other, ConnectomeSpace) or other.measure != self.measure:
            raise InputError(f"The model was trained on {self.describe()}, and the new data are {other.describe()}.")
        if not (self.nodes.are_named or np.array_equal(self.nodes.labels, other.nodes.labels)):
            raise InputError(f"Regions with no names cannot be matched: {self.describe()}, and {other.describe()}.")
        column_of = np.full((len(other.nodes.names) + 1,) * 2, -1)  # the last row and column stand for no region
        for first, second in (other.ends.T, other.ends.T[::-1]):
            column_of[first, second] = np.arange(len(other.ends))
        position_of = {region_key(name): position for position, name in enumerate(other.nodes.names)}
        in_other = np.array([position_of.get(region_key(name), -1) for name in self.nodes.names])
        columns = column_of[tuple(in_other[self.ends].T)]
        return MatchedSamples(X[:, columns], columns >= 0, [])

    def as_record(self) -> dict[str, Any]:
        nodes, parcellation = self.nodes, self.nodes.parcellation
        return {
            "labels": nodes.labels,
            "names": nodes.names,
            "centres": [None if np.isnan(centre).any() else centre.tolist() for centre in nodes.centres],
            "parcellation": parcellation and [parcellation.space, parcellation.regions],
            "used": self.used,
            "ends": self.ends,
            "measure": self.measure,
            "reference": self.reference,
            "mni": self.mni,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        centres = np.array([centre or [np.nan] * 3 for centre in record["centres"]])
        parcellation = record["parcellation"] and Parcellation(*record["parcellation"])
        nodes = Nodes(record["labels"], tuple(record["names"]), centres, parcellation)
        return cls(nodes, record["used"], record["ends"], record["measure"], record["reference"], mni=record["mni"])


def _spheres(nodes: Nodes) -> Parcellation:
    """Mark each region that has a centre by a small sphere. Where two meet, a voxel goes to the nearer."""
    from scipy.spatial import KDTree  # slow to start

    nodes = nodes.take(np.flatnonzero(~np.isnan(nodes.centres).any(axis=1)))
    points = _MNI_GRID.world(np.arange(_MNI_GRID.size))
    distances, nearest = KDTree(nodes.centres).query(points, distance_upper_bound=_SPHERE_MM)
    voxels = np.flatnonzero(np.isfinite(distances))
    regions, order = FeatureGroups.sort(nodes.labels[nearest[voxels]], dict.fromkeys(nodes.labels.tolist(), ""))
    return Parcellation(VolumeSpace(_MNI_GRID, voxels[order], _MNI_GRID, np.zeros(_MNI_GRID.shape), mni=True), regions)
