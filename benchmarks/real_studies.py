"""Studies of real size in real noise, in which no region carries information until a signal is planted.

The maps are the rejection study's, the time series are Haxby's, and the table is ABIDE's. Signs and labels are drawn at
random, so whatever these data really show is only noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree

from benchmarks.calibration_designs import Rng, Study
from benchmarks.noise import data_folder, difference_maps, haxby_runs, paired_study
from regionlens.core.base.arrays import Floats, Ints, one_hot, recode
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.targets import Targets

BLOB_SD_MM, PATTERN_SD_MM = 4.0, 3.4  # the pattern is smoothed to 8 mm FWHM
_TILES, _BLOCK_SCANS = 12, 9


@dataclass(frozen=True, eq=False)
class Brain:
    """A study's features: their regions, their noise and, for images, their places."""

    regions: FeatureGroups
    sds: Floats  # (features,) of the noise
    places: Floats | None = None  # (features, 3) in mm


@dataclass(frozen=True)
class RealStudy:
    """A kind of study, with the functions that give its features and draw one in noise."""

    title: str
    brain: Callable[[], Brain]
    noise: Callable[[Rng], Study]
    sizes: dict[str, float]  # of each shape of signal: its RMS over the region, in SDs of the noise


def signal_map(brain: Brain, shape: str, sizes: Floats, rng: Rng) -> Floats:
    """Make a (features,) map with a shift of "level", a small "blob" or a "pattern" with no mean in each region."""
    values = np.zeros(len(brain.sds))
    smooth = _smoothing(brain) @ rng.standard_normal(len(values)) if shape == "pattern" else values
    for region, size in zip(brain.regions.named, sizes, strict=True):
        columns = brain.regions.columns(region)
        if shape == "level":
            planted = np.ones(columns.stop - columns.start)
        elif shape == "blob":
            places = brain.places[columns]
            planted = np.exp(-np.square(places - rng.choice(places)).sum(axis=1) / (2 * BLOB_SD_MM**2))
        else:
            planted = smooth[columns] - smooth[columns].mean()
        values[columns] = size * planted * _rms(brain.sds[columns]) / _rms(planted)
    return values


def with_signal(X: Floats, targets: Targets, signal: Floats) -> Floats:
    """Add the signal as the difference between the classes, or as the change over two SDs of a continuous target."""
    y = targets.y
    course = np.where(y == 0, 0.5, -0.5) if targets.classes else (y - y.mean()) / y.std() / 2
    return (X + np.outer(course, signal)).astype(np.float32)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


@cache
def _smoothing(brain: Brain) -> sparse.coo_array:
    """Build the (features, features) matrix of Gaussian weights that smooths a pattern."""
    tree = KDTree(brain.places)
    weights = tree.sparse_distance_matrix(tree, 3 * PATTERN_SD_MM, output_type="coo_matrix")
    weights.data = np.exp(-np.square(weights.data) / (2 * PATTERN_SD_MM**2))
    return sparse.coo_array(weights)


@cache
def _whole_brain() -> Brain:
    study = paired_study("rejection")
    return Brain(study.regions, difference_maps("rejection").std(axis=0), study.space.grid.world(study.space.voxels))


def _pairs(rng: Rng) -> Study:
    """Draw 30 pairs of maps, each of which differs by one person's real difference with a random sign."""
    halves = rng.permutation(difference_maps("rejection"))[:30] * rng.choice([-0.5, 0.5], (30, 1)).astype(np.float32)
    samples = np.arange(60)
    return np.stack([halves, -halves], axis=1).reshape(60, -1), Targets(samples % 2, ("a", "b"), samples // 2, samples)


def _one_sample_each(y: Floats | Ints, classes: tuple[str, ...] = (), **options: Any) -> Targets:
    """Build the targets of a study in which every sample is another person."""
    people = np.arange(len(y))
    return Targets(y, classes, people, people, **options)


def _two_groups(rng: Rng) -> Study:
    return difference_maps("rejection"), _one_sample_each(rng.permutation(59) % 2, ("a", "b"))


def _score(rng: Rng) -> Study:
    return difference_maps("rejection"), _one_sample_each(rng.gamma(4, size=59))


@cache
def _tiles() -> tuple[FeatureGroups, Ints]:
    """Divide Haxby's slice into compact regions, and return them with the order of their voxels."""
    labels = kmeans2(haxby_runs()[1].data, _TILES, minit="++", rng=0)[1] + 1
    return FeatureGroups.sort(labels, {label: f"Tile {label}" for label in labels})


@cache
def _slice() -> Brain:
    regions, order = _tiles()
    return Brain(regions, np.ones(len(order)), haxby_runs()[1].data[order])


def _blocks(rng: Rng) -> Study:
    """Draw four adjoining blocks in each run, at one time in all of them, and in random order."""
    series, scans = haxby_runs()[0], 4 * _BLOCK_SCANS
    start = rng.integers(series.shape[1] - scans + 1)
    X = np.vstack(series[:, start : start + scans])[:, _tiles()[1]]
    blocks = np.arange(len(X)) // _BLOCK_SCANS
    y = rng.permuted(np.tile([0, 0, 1, 1], (len(series), 1)), axis=1).ravel()
    return X, Targets(y[blocks], ("a", "b"), blocks // 4, blocks, timed=True)


class _Cohort(NamedTuple):
    measures: Floats  # (people, columns)
    sites: Ints  # (people,)
    phenotypes: pd.DataFrame


@cache
def _abide() -> _Cohort:
    """Load ABIDE's cortical thicknesses and subcortical volumes."""
    folder = data_folder() / "abide"
    names = ("lh.aparc_table_thickness.tsv", "rh.aparc_table_thickness.tsv", "aseg_table.tsv")
    table = pd.concat([pd.read_table(folder / name, index_col=0) for name in names], axis=1)
    table = table.filter(regex=r"^([lr]h_[a-z]+_thickness|Left-|Right-)").loc[:, lambda columns: columns.std() > 0]
    people = pd.read_csv(folder / "phenotypes.csv").drop_duplicates("FILE_ID").set_index("FILE_ID").loc[table.index]
    return _Cohort(table.to_numpy(np.float32), recode(people["SITE_ID"].to_numpy(str)), people)


@cache
def _table() -> Brain:
    values = _abide().measures
    labels = np.arange(1, values.shape[1] + 1)
    regions = FeatureGroups.sort(labels, {label: f"Column {label}" for label in labels})[0]
    return Brain(regions, values.std(axis=0))


def _at_sites(column: str, rng: Rng) -> Study:
    """Deal a real phenotype out afresh within each site, and make the site a confound."""
    X, site, people = _abide()
    y = np.empty(len(X))
    y[np.argsort(site, kind="stable")] = people[column].to_numpy()[np.argsort(site + rng.random(len(X)))]
    confounds = {f"site={number}": values for number, values in enumerate(one_hot(site).T)}
    y, classes = (y, ()) if column == "AGE_AT_SCAN" else (recode(y), ("a", "b"))
    return X, _one_sample_each(y, classes, confounds=confounds)


def _few_people(rng: Rng) -> Study:
    return rng.permutation(_abide().measures)[:25], _one_sample_each(rng.standard_normal(25))


_UNPAIRED = {"level": 0.65, "blob": 0.25, "pattern": 0.22}
STUDIES = {
    "pairs": RealStudy("30 pairs of maps", _whole_brain, _pairs, {"level": 0.45, "blob": 0.2, "pattern": 0.2}),
    "two_groups": RealStudy("29 maps against 30", _whole_brain, _two_groups, _UNPAIRED),
    "score": RealStudy("A skewed score of 59 people", _whole_brain, _score, _UNPAIRED),
    "blocks": RealStudy("Blocks in 12 runs", _slice, _blocks, {"level": 0.25, "blob": 0.13, "pattern": 0.13}),
    "sites_sex": RealStudy("A table: sex at 20 sites", _table, lambda rng: _at_sites("SEX", rng), {"level": 0.3}),
    "sites_age": RealStudy(
        "A table: age at 20 sites", _table, lambda rng: _at_sites("AGE_AT_SCAN", rng), {"level": 0.3}
    ),
    "few_people": RealStudy("A table: a score of 25 people", _table, _few_people, {"level": 2.0}),
}
