"""Simulated whole-brain experiments of any size, for the speed and size benchmarks."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from regionlens.core.data.dataset import Dataset
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.formats.images import as_nifti
from regionlens.core.data.spaces.volume import VolumeSpace
from regionlens.core.data.targets import Targets
from regionlens.core.simulation.brain import aal_brain, add_autocorrelation, smooth_noise

RUNS = 12
PLANTED = ("Fusiform_L", "Fusiform_R", "Lingual_L", "Lingual_R", "Occipital_Inf_R")


def experiment(
    samples: int = 216,
    voxels: int = 55_000,
    regions: int = 116,
    classes: int = 2,
    strength: float = 0.3,
    block: int = 9,
) -> Dataset:
    """Simulate 12 runs of blocks in random order, on the AAL brain at the voxel size that gives about `voxels`."""
    rng = np.random.default_rng(0)
    grid, labels, names = aal_brain(round((1_479_969 / voxels) ** (1 / 3), 2))
    mask = labels > 0
    planted = np.isin(labels[mask], [value for value, name in names.items() if name in PLANTED])
    blocks = np.arange(samples) // block
    classes_in_run = np.arange(samples // RUNS // block) % classes
    y = np.concatenate([rng.permutation(classes_in_run) for _ in range(RUNS)])[blocks]
    X = np.vstack([add_autocorrelation(smooth_noise(rng, grid, mask, samples // RUNS)) for _ in range(RUNS)])
    X[:, planted] += strength / np.sqrt(2) * smooth_noise(rng, grid, mask, classes)[:, planted][y]

    positions, voxel_labels = np.flatnonzero(mask), labels[mask]
    if regions != len(names):  # parcels around random centres
        coordinates = grid.world(positions)
        voxel_labels = KDTree(rng.choice(coordinates, regions, replace=False)).query(coordinates)[1] + 1
        names = {value: f"Parcel {value}" for value in range(1, regions + 1)}
    feature_groups, order = FeatureGroups.sort(voxel_labels, names)
    return Dataset(
        X.take(order, axis=1),
        Targets(y, tuple("abcdefgh"[:classes]), np.arange(samples) * RUNS // samples, blocks, timed=True),
        feature_groups,
        VolumeSpace(grid, positions[order], grid, mask.astype(float), mni=True),
        tuple(map(str, range(samples))),
        tuple(map(str, range(RUNS))),
        atlas_name="aal",
    )


def cohort(people: int, voxels: int, strength: float = 0.05) -> Dataset:
    """Simulate one map for each person, with a score that five regions' patterns follow."""
    rng, brain = np.random.default_rng(0), experiment(2 * RUNS, voxels, block=1)
    space, regions = brain.space, brain.regions
    mask, order = space.mean > 0, np.argsort(np.argsort(space.voxels))
    score = rng.normal(size=people).round(3)
    X = smooth_noise(rng, space.grid, mask, people + 1).take(order, axis=1)  # the extra map is the planted pattern
    planted = np.isin(regions.column_labels, regions.labels[np.isin(regions.names, PLANTED)])
    X[:-1, planted] += strength * np.outer(score, X[-1, planted])
    everyone, names = np.arange(people), tuple(map(str, range(people)))
    return Dataset(X[:-1], Targets(score, (), everyone, everyone), regions, space, names, names, atlas_name="aal")


def write_files(dataset: Dataset, folder: Path, kind: str = "timeseries", suffix: str = ".nii.gz") -> list[str]:
    """Write one 4D int16 image with its table, mask and atlas. Return the arguments of `regionlens run`."""
    space, targets = dataset.space, dataset.targets
    volumes = np.zeros((*space.grid.shape, len(dataset.X)), np.int16, order="F")
    where = np.unravel_index(space.voxels, space.grid.shape)
    for number, scan in enumerate(dataset.X):
        volumes[..., number][where] = np.rint(1000 + 20 * scan)
    labels = space.volume(dataset.regions.column_labels.astype(np.int16))
    for name, volume in (("bold", volumes), ("atlas", labels), ("mask", (labels > 0).astype(np.uint8))):
        as_nifti(volume, space.grid, mni=True).to_filename(folder / f"{name}{suffix}")
    table = pd.DataFrame(
        {"condition": targets.task.shown(targets.y), "subject" if targets.is_between_groups else "run": targets.groups}
    )
    table.to_csv(folder / "samples.tsv", sep="\t", index=False)
    return [str(folder), "--kind", kind, "--atlas", str(folder / f"atlas{suffix}")]
