"""Simulated scans on the AAL brain: smooth noise with a few broad components, autocorrelated in time."""

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage, signal

from ..base.arrays import Bools, Floats, Ints
from ..base.notes import Note
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..data.formats.grid import Grid
from ..data.spaces.atlas import named_atlas
from ..data.spaces.volume import VolumeSpace
from ..data.targets import Targets

RUNS, BLOCK_SCANS = 12, 9
AUTOCORRELATION = 0.4
FWHM_MM, BROAD_FWHM_MM = 8.0, 40.0
BROAD_SHARES = np.array([0.25, 0.06, 0.03, 0.03, 0.03])  # of the variance, about as in the pain study's real maps
CLASSES = ("face", "house")
_CORNER, _EXTENT = np.array([-78.0, -112.0, -66.0]), np.array([156, 192, 156])  # of the grid, in MNI millimetres
_FWHM_PER_SD = 2.355  # of a Gaussian


def aal_brain(mm: float) -> tuple[Grid, Ints, dict[int, str]]:
    """Return an MNI grid of this voxel size around the brain, AAL's labels on it, and their names."""
    atlas = named_atlas("aal")
    shape = tuple(int(n_steps) + 1 for n_steps in _EXTENT // mm)
    grid = Grid(shape, from_matvec(mm * np.eye(3), _CORNER))
    return grid, atlas.on(grid), atlas.names


def smooth_noise(rng: np.random.Generator, grid: Grid, mask: Bools, count: int, fwhm: float = FWHM_MM) -> Floats:
    """Draw independent images of unit variance, smoothed by `fwhm` mm, with shape (count, voxels in the mask)."""
    sigma = fwhm / _FWHM_PER_SD / grid.voxel_mm
    images = []
    for _ in range(count):
        white_noise = rng.standard_normal(grid.shape, np.float32)
        images.append(ndimage.gaussian_filter(white_noise, sigma, mode="wrap")[mask])
    noise = np.array(images)
    return np.asarray(noise / noise.std())


class BrainNoise:
    """Smooth noise, and a few strong components that span the brain. The strongest is mostly the image's level."""

    def __init__(self, rng: np.random.Generator, grid: Grid, mask: Bools) -> None:
        self.rng, self.grid, self.mask = rng, grid, mask
        shapes = smooth_noise(rng, grid, mask, len(BROAD_SHARES), BROAD_FWHM_MM)
        shapes[0] += 2  # so that it raises or lowers nearly all voxels together
        gains = np.sqrt(BROAD_SHARES / np.square(shapes).mean(axis=1))
        self.components = shapes * gains[:, None]

    def images(self, count: int) -> Floats:
        """Draw independent images, whose variance is 1 on average, with shape (count, voxels in the mask)."""
        broad = self.rng.standard_normal((count, len(self.components))) @ self.components
        local = smooth_noise(self.rng, self.grid, self.mask, count)
        return np.asarray(np.sqrt(1 - BROAD_SHARES.sum()) * local + broad, np.float32)


def add_autocorrelation(noise: Floats, rho: float = AUTOCORRELATION) -> Floats:
    """Turn independent (scans, voxels) noise into a stationary AR(1) series of the same variance."""
    gain = np.sqrt(1 - rho**2)
    series, _ = signal.lfilter([gain], [1, -rho], noise, axis=0, zi=(1 - gain) * noise[:1])
    return np.asarray(series, np.float32)


def block_orders(rng: np.random.Generator) -> Ints:
    """Draw the order of the classes in each run, with shape (runs, 2). Each comes first in half of the runs."""
    first = rng.permutation(np.arange(RUNS) % 2)
    return np.column_stack([first, 1 - first])


def noise_dataset(rng: np.random.Generator, mm: float = 6.0) -> Dataset:
    """Simulate 12 runs of two blocks of nine scans, with no signal, in voxels of `mm` millimetres."""
    grid, labels, names = aal_brain(mm)
    mask = labels > 0
    regions, order = FeatureGroups.sort(labels[mask], names)
    noise = BrainNoise(rng, grid, mask)
    X = np.vstack([add_autocorrelation(noise.images(2 * BLOCK_SCANS)) for _ in range(RUNS)])
    blocks = np.arange(len(X)) // BLOCK_SCANS
    y = block_orders(rng).ravel()[blocks]
    runs = blocks // 2
    simulated = f"All data are simulated: {len(X)} scans of smooth, autocorrelated noise in {RUNS} runs, at {mm:g} mm."
    return Dataset(
        X.take(order, axis=1),
        Targets(y, CLASSES, runs, blocks, timed=True),
        regions,
        VolumeSpace(grid, np.flatnonzero(mask)[order], grid, mask.astype(float), mni=True),
        sample_names=tuple(str(scan + 1) for scan in range(len(X))),
        group_names=tuple(str(run + 1) for run in range(RUNS)),
        group_name="run",
        atlas_name="aal",
        notes=(Note("simulated", simulated, "notice"),),
    )
