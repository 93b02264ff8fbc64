"""A searchlight: a sphere around every voxel or vertex, each with the region test and a naive Bayes model's score."""

import time
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..base.arrays import Floats, Ints, first_positions
from ..base.errors import InputError
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..data.formats.grid import Grid
from ..data.spaces.neighbours import Neighbours
from ..data.spaces.surface import SurfaceSpace
from ..data.spaces.volume import VolumeSpace
from ..data.targets import Targets
from ..evidence.agreement_test import AgreementTest, FeatureSets, agreement_test
from ..evidence.contrasts import Contrasts
from ..evidence.exchangeability import Exchangeability
from ..evidence.null_draws import null_draws
from ..fitting.features import Features
from ..fitting.folds import Fold, training_samples
from ..fitting.naive_bayes import naive_bayes_scores
from ..settings import ModelSettings

NEEDS_PLACES = "⟦searchlight⟧ needs volumes or surfaces of one kind. Leave it out for tables, arrays and modalities."
_DRAWS_KEPT = 40  # null draws that a subject's result stores, for a later group test


@dataclass(frozen=True)
class Spheres:
    """The searchlight's spheres, one around each distinct voxel or vertex."""

    radius: float
    space: VolumeSpace | SurfaceSpace  # of the centres
    columns: Ints  # (centres,) each one's column in the data set, where overlapping regions may hold it several times
    neighbours: Neighbours
    members: sparse.csr_array  # (centres, centres) each row has 1 for the features in that centre's sphere

    @classmethod
    def of(cls, dataset: Dataset, radius: float) -> "Spheres":
        """Find the spheres of `radius` mm, or refuse data whose features have no neighbours."""
        if not isinstance(dataset.space, VolumeSpace | SurfaceSpace):
            raise InputError(NEEDS_PLACES)
        columns = first_positions(dataset.space.positions)
        space = dataset.space.select_features(columns)
        neighbours = space.neighbours()
        if neighbours is None:
            raise InputError(
                "⟦searchlight⟧ needs the mesh of these surfaces, to know which vertices lie near each other. Put both "
                "hemispheres' .surf.gii beside the data, or name one with ⟦mesh⟧."
            )
        members = neighbours.within(radius)
        if isinstance(space, SurfaceSpace) and members.nnz < 2 * len(columns):
            raise InputError(
                f"⟦searchlight⟧ is a radius of {radius:g} mm, within which most vertices of this mesh have no "
                "neighbour. From 6 to 12 mm is usual."
            )
        return cls(radius, space, columns, neighbours, members)

    @property
    def median_size(self) -> int:
        return int(np.median(np.diff(self.members.indptr)))


@dataclass(frozen=True)
class SphereTest:
    outcome: AgreementTest | None
    n_permutations: int = 0
    n_flips: int = 0
    withheld: str | None = None  # why there is no outcome


@dataclass(frozen=True)
class Searchlight:
    spheres: Spheres
    test: SphereTest
    scores: Floats  # (spheres,) accuracy, or r for regression
    seconds: float


def check_radius(radius: float, grid: Grid) -> None:
    """Refuse a radius under one voxel."""
    voxel_size = np.linalg.norm(grid.affine[:3, :3], axis=0).min()
    if radius < voxel_size - 1e-4:
        raise InputError(
            f"⟦searchlight⟧ is a radius of {radius:g} mm, under one voxel ({voxel_size:.3g} mm), so each sphere "
            "would be its centre alone. Two or three voxels are usual."
        )


def run_searchlight(
    dataset: Dataset,
    spheres: Spheres,
    folds: list[Fold],
    settings: ModelSettings,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> Searchlight:
    """Test and score every sphere.

    The test sees only samples that some fold trains on. The caller holds `one_blas_thread`.
    """
    started = time.perf_counter()
    X = dataset.X.take(spheres.columns, axis=1)
    rows = training_samples(folds)
    X_train = X if len(rows) == len(X) else X[rows]
    features = Features(X_train, FeatureGroups.single_group(X.shape[1]), workers)
    targets = dataset.targets.with_sites_as_confounds()
    test = sphere_test(features, targets.take(rows), spheres.members, settings, progress.part(0, 0.85))
    progress(0.85, "Scoring spheres")
    scores = naive_bayes_scores(X, targets, folds, spheres.members, workers)
    return Searchlight(spheres, test, scores, time.perf_counter() - started)


def sphere_test(
    features: Features,
    targets: Targets,
    members: sparse.csr_array,
    settings: ModelSettings,
    progress: Progress = SILENT,
) -> SphereTest:
    """Run the region test with the spheres as its regions."""
    contrasts = Contrasts(Exchangeability(targets))
    if contrasts.obstacle:
        return SphereTest(None, withheld=contrasts.obstacle)
    progress(0, "Testing spheres")
    draws = null_draws(contrasts, settings.region_permutations, settings.seed)
    sets = FeatureSets(contrasts.images(features), members, name="spheres")
    n_stored = 1 if targets.is_between_groups else _DRAWS_KEPT
    outcome = agreement_test(sets, contrasts, draws, n_stored, features.workers, progress)
    n_flips = draws[1].count if contrasts.flips_signs else 0
    return SphereTest(outcome, n_permutations=draws[0].count, n_flips=n_flips)
