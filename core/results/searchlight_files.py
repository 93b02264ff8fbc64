"""A searchlight's maps, and its clusters of supported centres."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from ..analysis.searchlight import Searchlight
from ..base.arrays import Ints
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..data.spaces.space import Files
from ..data.spaces.surface import SurfaceSpace
from ..data.spaces.volume import VolumeSpace
from ..evidence import LEVEL
from ..evidence.agreement_test import AgreementTest
from .null_files import SEARCHLIGHT_NULL, null_image

_COLUMNS = ["cluster", "size", "peak_z", "p_fwe", "peak_accuracy", "x_mm", "y_mm", "z_mm", "peak_region", "regions"]
_LEAST_SHARE = 0.02  # of a cluster, for a region to be named


def searchlight_files(searchlight: Searchlight, dataset: Dataset) -> Files:
    """Make a searchlight's map of scores and, if it was tested, its maps of z and p, null draws and clusters."""
    space, test = searchlight.spheres.space, searchlight.test.outcome
    score_name = "accuracy" if dataset.targets.task.categorical else "r"
    files = space.map_files({f"searchlight_{score_name}": searchlight.scores[None]})
    if test is None:
        return files
    files |= space.map_files({"searchlight_z": test.z[None]})
    files |= space.map_files({"searchlight_p_fwe": test.p[None]}, outside=1)
    if isinstance(space, VolumeSpace) and len(test.null) > 1:
        files |= Files(images={SEARCHLIGHT_NULL: null_image(test.null[:, _in_stored_order(space)])})
    return files | Files({"clusters": _cluster_table(searchlight, test, dataset)})


def _in_stored_order(space: VolumeSpace) -> Ints:
    """List the space's columns in the order that their voxels have in the stored mask."""
    volume = space.volume(np.arange(len(space.voxels), dtype=np.int32), outside=-1)
    columns = np.asarray(space.image([volume]).dataobj)
    return np.asarray(columns[columns >= 0])


def _cluster_table(searchlight: Searchlight, test: AgreementTest, dataset: Dataset) -> pd.DataFrame:
    """List the clusters of supported centres, the largest first. Centres that touch, if only by a corner, are one."""
    space, supported = searchlight.spheres.space, np.flatnonzero(test.p <= LEVEL)
    touching = searchlight.spheres.neighbours.touching[supported][:, supported]
    n_clusters, cluster_of = connected_components(touching, directed=False)
    rows = []
    for number in range(n_clusters):
        members = supported[cluster_of == number]
        peak = members[test.z[members].argmax()]
        shares = _region_shares(dataset, space.positions[members])
        regions = "; ".join(f"{name} {share:.0%}" for name, share in shares.items() if share >= _LEAST_SHARE)
        peak_region = "; ".join(_region_shares(dataset, space.positions[[peak]]))
        peak_mm = space.select_features(np.array([peak])).centres(FeatureGroups.single_group(1))[0]
        rows.append(
            (0, len(members), test.z[peak], test.p[peak], searchlight.scores[peak], *peak_mm, peak_region, regions)
        )
    table = pd.DataFrame(rows, columns=_COLUMNS).sort_values(["size", "peak_z"], ascending=False, ignore_index=True)
    if not dataset.targets.task.categorical:
        table = table.assign(peak_r=table["peak_accuracy"], peak_accuracy=np.nan)
    return table.assign(cluster=np.arange(1, n_clusters + 1))


def _region_shares(dataset: Dataset, positions: Ints) -> dict[str, float]:
    """Compute the share of some centres that lies in each region, the largest first. Empty without an atlas."""
    assert isinstance(dataset.space, VolumeSpace | SurfaceSpace)
    if not dataset.has_atlas:
        return {}
    regions = dataset.regions
    counts = np.add.reduceat(np.isin(dataset.space.positions, positions), regions.bounds[:-1], dtype=int)
    order = np.argsort(-counts, kind="stable")
    return {regions.names[region]: counts[region] / len(positions) for region in order if counts[region]}
