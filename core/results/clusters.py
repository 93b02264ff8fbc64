"""The clusters of a searchlight's supported centres, with their peaks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..base.arrays import Floats, Ints
from ..data.feature_groups import UNLABELLED
from ..data.spaces.atlas import named_atlas
from ..data.spaces.neighbours import Neighbours
from ..data.spaces.plain_names import plain_names
from ..evidence import LEVEL
from .result import Result
from .tables import PLACE_COLUMNS

_LEAST_SHARE = 0.02  # of a cluster, for a region to be named
_NEAR_MM = 10  # how far a peak may lie from the region of AAL that it is named by


@dataclass(frozen=True)
class Centres:
    """A searchlight's results, each (centres,), and where the centres lie."""

    z: Floats
    p: Floats
    scores: Floats
    is_accuracy: bool  # or else the scores are r
    radius: float
    neighbours: Neighbours
    in_region: sparse.csr_array  # (centres, regions)
    region_codes: list[str]
    has_places: bool = True  # whether the neighbours' points are places in a brain, as those of a mesh are not
    mni: bool = False

    def shares_of(self, members: Ints) -> pd.Series:
        """Give the share of these centres that lies in each region, by its code and the largest first."""
        shares = pd.Series(self.in_region[members].sum(axis=0) / len(members), self.region_codes)
        return shares[shares > 0].sort_values(ascending=False, kind="stable")


def cluster_tables(centres: Centres) -> dict[str, pd.DataFrame]:
    """Make the tables `clusters` and `peaks`. Supported centres that touch, if only by a corner, are one cluster."""
    clusters = _clusters(centres)
    of_clusters = _peak_rows(centres, np.array([members[0] for members in clusters], int))
    of_clusters.insert(0, "size", [len(members) for members in clusters])
    of_clusters.insert(0, "cluster", np.arange(1, len(clusters) + 1))
    of_clusters["regions"] = [
        "; ".join(f"{code} {share:.0%}" for code, share in centres.shares_of(members).items() if share >= _LEAST_SHARE)
        for members in clusters
    ]

    by_cluster = [_local_peaks(centres, members) for members in clusters]
    peaks = _peak_rows(centres, np.array([peak for found in by_cluster for peak in found], int))
    peaks.insert(0, "cluster", np.repeat(of_clusters["cluster"].to_numpy(), [len(found) for found in by_cluster]))
    peaks["name"] = _peak_names(peaks, centres.region_codes, centres.mni)
    return {"clusters": of_clusters, "peaks": peaks}


def peaks_of(result: Result[Any]) -> pd.DataFrame:
    """List a searchlight's peaks, the highest first. Results from before 0.3.0 hold one for each cluster."""
    if result.has("peaks"):
        peaks = result.table("peaks")
    else:
        peaks = result.table("clusters").drop(columns=["size", "regions"])
        peaks = peaks.assign(name=_peak_names(peaks, result.table("regions")["region"].tolist(), result.summary.mni))
    return peaks.sort_values("peak_z", ascending=False, kind="stable")


def _clusters(centres: Centres) -> list[Ints]:
    """List each cluster's centres by falling z, and the clusters by falling size."""
    by_z = np.argsort(-centres.z, kind="stable")
    supported = by_z[centres.p[by_z] <= LEVEL]
    count, cluster_of = connected_components(centres.neighbours.touching[supported][:, supported], directed=False)
    clusters = [supported[cluster_of == number] for number in range(count)]
    return sorted(clusters, key=lambda members: (-len(members), -centres.z[members[0]]))


def _local_peaks(centres: Centres, members: Ints) -> list[int]:
    """Find a cluster's centres that none touches with a higher z, and whose spheres overlap no higher peak's."""
    touching = centres.neighbours.touching[members][:, members]
    highest_neighbour = np.minimum.reduceat(touching.indices, touching.indptr[:-1])  # members are in order of z
    points, peaks = centres.neighbours.points, list[int]()
    for centre in members[highest_neighbour == np.arange(len(members))]:
        if (np.linalg.norm(points[peaks] - points[centre], axis=1) > 2 * centres.radius).all():
            peaks.append(centre)
    return peaks


def _peak_rows(centres: Centres, peaks: Ints) -> pd.DataFrame:
    places = centres.neighbours.points[peaks].round(2) if centres.has_places else np.full((len(peaks), 3), np.nan)
    scores = {"peak_accuracy": np.nan, "peak_accuracy" if centres.is_accuracy else "peak_r": centres.scores[peaks]}
    regions = ["; ".join(centres.shares_of(np.array([peak])).index) for peak in peaks]
    rows = pd.DataFrame({"peak_z": centres.z[peaks], "p_fwe": centres.p[peaks], **scores})
    return rows.assign(**dict(zip(PLACE_COLUMNS, places.T, strict=True)), peak_region=regions)


def _peak_names(peaks: pd.DataFrame, codes: list[str], mni: bool) -> pd.Series:
    """Name each peak by its regions; or if it lies in none, and in MNI space, by the nearest of AAL."""
    plain = dict(zip(codes, plain_names(codes), strict=True)) | {UNLABELLED: ""}
    lists = peaks["peak_region"].astype("str").fillna("")
    names = lists.map(lambda listed: "; ".join(plain.get(code, code) for code in listed.split("; "))).astype("str")
    lacks_one = (names == "") & peaks["x_mm"].notna()
    if mni and lacks_one.any():
        names[lacks_one] = _names_in_aal(peaks.loc[lacks_one, list(PLACE_COLUMNS)].to_numpy())
    return names


def _names_in_aal(places: Floats) -> list[str]:
    aal = named_atlas("aal")
    plain = dict(zip(aal.names, plain_names(aal.names.values()), strict=True))
    voxels = np.flatnonzero(aal.labels)
    distances, nearest = KDTree(aal.grid.world(voxels), balanced_tree=False).query(places)
    names = []
    for distance, label in zip(distances, aal.labels.ravel()[voxels[nearest]], strict=True):
        whose = "AAL" if distance <= max(aal.grid.voxel_mm) else f"AAL, {distance:.0f} mm away"
        names.append(f"{plain[label]} ({whose})" if distance <= _NEAR_MM else "")
    return names
