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
    space, test = searchlight.spheres.space, searchlight.test.outcome
    score_name = "accuracy" if dataset.targets.task.categorical else "r"
    files = space.map_files({f"searchlight_{score_name}": searchlight.scores[None]})
    if test is None:
        return files
    files |= space.map_files({"searchlight_z": test.z[None]})
    files |= space.map_files({"searchlight_p_fwe": test.p[None]}, outside=1)
    if isinstance(space, VolumeSpace) and len(test.null) > 1:
        numbers = np.asarray(space.image([space.volume(np.arange(len(test.z), dtype=np.int32), outside=-1)]).dataobj)
        files |= Files(images={SEARCHLIGHT_NULL: null_image(test.null[:, numbers[numbers >= 0]])})
    return files | Files({"clusters": _clusters(searchlight, test, dataset)})


def _clusters(searchlight: Searchlight, test: AgreementTest, dataset: Dataset) -> pd.DataFrame:
    """Centres that touch, if only by a corner, are one cluster. The largest comes first."""
    space, supported = searchlight.spheres.space, np.flatnonzero(test.p <= LEVEL)
    touching = searchlight.spheres.neighbours.touching[supported][:, supported]
    count, cluster_of = connected_components(touching, directed=False)
    rows = []
    for number in range(count):
        members = supported[cluster_of == number]
        peak = members[test.z[members].argmax()]
        shares = _shares(dataset, space.positions[members])
        regions = "; ".join(f"{name} {share:.0%}" for name, share in shares.items() if share >= _LEAST_SHARE)
        at_peak = "; ".join(_shares(dataset, space.positions[[peak]]))
        place = space.take(np.array([peak])).centres(FeatureGroups.one(1))[0]
        rows.append((0, len(members), test.z[peak], test.p[peak], searchlight.scores[peak], *place, at_peak, regions))
    table = pd.DataFrame(rows, columns=_COLUMNS).sort_values(["size", "peak_z"], ascending=False, ignore_index=True)
    if not dataset.targets.task.categorical:
        table = table.assign(peak_r=table["peak_accuracy"], peak_accuracy=np.nan)
    return table.assign(cluster=np.arange(1, count + 1))


def _shares(dataset: Dataset, positions: Ints) -> dict[str, float]:
    """Of some centres, by region, with the largest first. Empty without an atlas."""
    assert isinstance(dataset.space, VolumeSpace | SurfaceSpace)
    regions = dataset.regions
    counts = np.add.reduceat(np.isin(dataset.space.positions, positions), regions.bounds[:-1], dtype=int)
    order = np.argsort(-counts, kind="stable")
    return {regions.names[m]: counts[m] / len(positions) for m in order if counts[m] and dataset.has_atlas}
