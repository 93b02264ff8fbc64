"""Noise for the calibration's small studies: simulated, or cut from real maps and real time series."""

import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import signal
from scipy.spatial import KDTree

from regionlens.core.base.arrays import Floats, Ints, mean_by
from regionlens.core.data.dataset import Dataset
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.sources.load import load_dataset
from regionlens.core.settings import DataSettings

SIZES = (2, 4, 6, 10, 14, 20, 28, 40, 56, 80)  # voxels
REGIONS, _ = FeatureGroups.sort(
    np.repeat(np.arange(1, len(SIZES) + 1), SIZES), {m + 1: f"R{m + 1}" for m in range(len(SIZES))}
)
AUTOCORRELATION = 0.4
HAXBY_RUNS = 12


@dataclass
class Noise:
    """A source of simulated, nearly white noise. Every voxel has unit variance."""

    rng: np.random.Generator

    def images(self, count: int) -> Floats:
        """Draw (count, voxels) images. A tenth of the variance is common to a region's voxels, a twentieth to all."""
        regional = self.rng.standard_normal((count, len(SIZES))).repeat(SIZES, axis=1)
        white = self.rng.standard_normal(regional.shape)
        return np.sqrt(0.85) * white + np.sqrt(0.1) * regional + self.rng.normal(0, 0.05**0.5, (count, 1))

    def series(self, runs: int, scans: int) -> Floats:
        """Draw (runs, scans, voxels) time series, with first-order autocorrelation."""
        white = self.images(runs * (scans + 10)).reshape(runs, scans + 10, -1)
        return signal.lfilter([np.sqrt(1 - AUTOCORRELATION**2)], [1, -AUTOCORRELATION], white, axis=1)[:, 10:]


class RealNoise(Noise):
    """A source of real noise. Each region is a patch of real voxels, around a place drawn afresh for each study."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        maps, places = _pooled_maps()
        patches = maps[:, self._patches(places)]
        self._unused = list(rng.permutation(patches / patches.std(axis=0)))

    def images(self, count: int) -> Floats:
        """Draw maps of the pain and rejection studies, each used once and with a random sign."""
        chosen = np.array([self._unused.pop() for _ in range(count)], float)
        return chosen * self.rng.choice([-1, 1], (count, 1))

    def series(self, runs: int, scans: int) -> Floats:
        """Cut the same stretch from some of Haxby's runs. The responses to their stimuli are part of the noise."""
        series, places = haxby_runs()
        start = self.rng.integers(series.shape[1] - scans + 1)
        stretches = series[self.rng.choice(len(series), runs, replace=False), start : start + scans]
        return stretches[..., self._patches(places)].astype(float)

    def _patches(self, places: KDTree) -> Ints:
        """Choose each region's voxels: those nearest to a random place."""
        return np.concatenate([places.query(self.rng.choice(places.data), size)[1] for size in SIZES])


NOISES: dict[str, type[Noise]] = {"simulated": Noise, "real": RealNoise}


def data_folder() -> Path:
    """Find the test data, or exit."""
    if not (folder := os.environ.get("REGIONLENS_TEST_DATA")):
        sys.exit("Real noise needs the test data. Name their folder in REGIONLENS_TEST_DATA.")
    return Path(folder)


@cache
def paired_study(name: str) -> Dataset:
    """Load the study "pain" or "rejection": two maps of each of 59 people."""
    return load_dataset(DataSettings(data=data_folder() / name, space="mni"))


@cache
def difference_maps(name: str) -> Floats:
    """Compute each person's difference between the two maps, less the mean difference, as (people, voxels)."""
    study = paired_study(name)
    signs = np.where(study.targets.y == 0, 2, -2)[:, None]
    differences = mean_by(study.targets.groups, study.X * signs)
    return (differences - differences.mean(axis=0)).astype(np.float32)


@cache
def haxby_runs() -> tuple[Floats, KDTree]:
    """Load one slice as (runs, scans, voxels), detrended and z-scored in each run, and the voxels' places in mm."""
    folder = data_folder() / "haxby-slice"
    mask, bold = nib.load(folder / "mask.nii.gz"), nib.load(folder / "bold.nii.gz")
    inside = mask.get_fdata() > 0
    series = signal.detrend(bold.get_fdata()[inside].T.reshape(HAXBY_RUNS, -1, inside.sum()), axis=1)
    places = nib.affines.apply_affine(mask.affine, np.argwhere(inside))
    return (series / series.std(axis=1, keepdims=True)).astype(np.float32), KDTree(places)


@cache
def _pooled_maps() -> tuple[Floats, KDTree]:
    """Pool each person's difference and mean in both studies as (236, voxels) on one scale, with voxels' places."""
    kinds = []
    for name in ("pain", "rejection"):
        study = paired_study(name)
        means = mean_by(study.targets.groups, study.X)
        kinds += [difference_maps(name), means - means.mean(axis=0)]
    places = KDTree(study.space.grid.world(study.space.voxels))
    return np.vstack([maps / maps.std() for maps in kinds], dtype=np.float32), places
