"""A searchlight's maps, and its clusters of supported centres."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..analysis.searchlight import Searchlight
from ..base.arrays import Ints
from ..data.dataset import Dataset
from ..data.spaces.space import Files
from ..data.spaces.surface import SurfaceSpace
from ..data.spaces.volume import VolumeSpace
from ..evidence.agreement_test import AgreementTest
from .clusters import Centres, cluster_tables
from .null_files import SEARCHLIGHT_NULL, null_image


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
    return files | Files(cluster_tables(_centres(searchlight, test, dataset)))


def _in_stored_order(space: VolumeSpace) -> Ints:
    """List the space's columns in the order that their voxels have in the stored mask."""
    volume = space.volume(np.arange(len(space.voxels), dtype=np.int32), outside=-1)
    columns = np.asarray(space.image([volume]).dataobj)
    return np.asarray(columns[columns >= 0])


def _centres(searchlight: Searchlight, test: AgreementTest, dataset: Dataset) -> Centres:
    assert isinstance(dataset.space, VolumeSpace | SurfaceSpace)
    spheres, regions = searchlight.spheres, dataset.regions
    centre_of_feature = pd.Index(spheres.space.positions).get_indexer(dataset.space.positions)
    by_region = sparse.csr_array((np.ones(len(centre_of_feature)), centre_of_feature, regions.bounds))
    n_regions = len(regions) if dataset.has_atlas else 0
    return Centres(
        test.z,
        test.p,
        searchlight.scores,
        is_accuracy=dataset.targets.task.categorical,
        radius=spheres.radius,
        neighbours=spheres.neighbours,
        in_region=by_region[:n_regions].T.tocsr(),
        region_codes=list(regions.names[:n_regions]),
        has_places=isinstance(spheres.space, VolumeSpace),
        mni=spheres.space.mni,
    )
