"""From a resting scan to the cleaned series of its regions."""

import itertools

import numpy as np

from ...base.arrays import Bools, Floats
from ..coverage import MIN_SHARE_OF_REGION
from ..formats.fmriprep import Nuisance
from ..formats.grid import resample
from ..formats.images import Image
from ..layouts.design import Run
from ..sampling.cleaning import clean_run
from ..spaces.connectome import Parcellation
from ..spaces.space import Space
from ..spaces.surface import SurfaceSpace
from ..spaces.volume import VolumeSpace

_VOLUMES_AT_ONCE = 32


def region_means(scan: Image, mask: Image | None, parcellation: Parcellation) -> Floats:
    """Average each region's voxels, as (scans, regions). A region that is hardly within the scan gets NaN."""
    volumes, regions, means, is_inside = scan.volumes(), parcellation.regions, [], None
    while batch := [volume.ravel() for volume in itertools.islice(volumes, _VOLUMES_AT_ONCE)]:
        values = np.array(batch, np.float32)
        if is_inside is None:
            is_inside = np.isfinite(values).all(axis=0) & values.any(axis=0) & _within(mask, scan)
        matched = parcellation.space.match_features(_space_of(scan, is_inside), values[:, is_inside])
        counts = np.add.reduceat(matched.covered.astype(float), regions.bounds[:-1])
        sums = np.add.reduceat(matched.X * matched.covered, regions.bounds[:-1], axis=1, dtype=float)
        means.append(sums / np.where(counts >= MIN_SHARE_OF_REGION * regions.sizes, counts, np.nan))
    return np.vstack(means)


def cleaned(series: Floats, name: str, nuisance: Nuisance | None) -> Floats:
    """Take the trend and any nuisance off (scans, regions), z-score them, and leave out any scrubbed scans."""
    run = Run(name, np.arange(float(len(series))))
    if nuisance:
        run = Run(name, run.times, None, nuisance.regressors, nuisance.cosines, nuisance.usable)
    series = np.where(np.isnan(series).any(axis=0), 0, series)
    clean_run(series, run)
    return series[run.usable].astype(np.float32)


def _within(mask: Image | None, scan: Image) -> Bools:
    if mask is None:
        return np.ones(scan.grid.size, bool)
    return np.asarray(resample(mask.single_volume("a mask"), mask.grid, scan.grid).ravel() > 0)


def _space_of(scan: Image, is_inside: Bools) -> Space:
    positions = np.flatnonzero(is_inside)
    if scan.surface:
        return SurfaceSpace(scan.surface, positions)
    return VolumeSpace(scan.grid, positions, scan.stored, np.zeros(0))
