"""Passes over the features.

Features are stored in float32 and enter every product centred on the mean of all samples. That centring only guards
precision: each fold centres again on its own training samples, which cancels it. Products are in float64, unless the
data are wide and their kernel shows that float32 loses nothing.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from scipy.linalg import lapack

from ..base.arrays import Array, Floats, Ints, Precision
from ..base.workers import SERIAL, Workers
from ..data.feature_groups import FeatureGroups
from .triangles import Triangles

T = TypeVar("T")
Blocks = Iterator[tuple[slice, Floats]]  # columns, and their values as (samples, columns)
_BLOCK_BYTES = 2**21  # stay in cache
_STRETCHES = 8  # fixed, so that sums are taken in the same order for any number of threads
FEW_SAMPLES = 500  # up to here a kernel costs next to nothing
_STRIP = 1024  # samples; a larger kernel is made in strips of rows, so that threads share one copy
_WIDE, _LARGE = 16, 2**22  # features for each sample, and values in all
_SMALLEST_EIGENVALUE = 0.01  # of the mean one: float32 then moves the kernel by under 10⁻⁴ in any direction
MAX_KERNEL_BYTES = 4 * 2**30


def is_tall(n_samples: int, n_features: int) -> bool:
    """Whether models are better fitted on the features than on a kernel."""
    return n_samples > max(FEW_SAMPLES, 2 * n_features)


def stores_kernels(n_samples: int, n_features: int, n_regions: int) -> bool:
    """Whether MKL's kernels fit in memory, and a pass over them is quicker than combining the features afresh."""
    is_quicker = 5 * n_regions * n_samples < n_features * min(n_samples, n_features)
    return is_quicker and 6 * n_regions * n_samples**2 <= MAX_KERNEL_BYTES


def fold_bytes(n_samples: int, n_features: int, n_regions: int, by_region: bool) -> float:
    """The memory that one fold takes while it is fitted."""
    values, square = 8.0 * n_samples * n_features, 8.0 * n_samples**2
    if is_tall(n_samples, n_features):
        return 5 * values
    if not by_region:
        return 2 * square
    return 3 * square + (0 if stores_kernels(n_samples, n_features, n_regions) else values / 2)


class Features:
    """X (samples, features) of one data set, and what can be computed from them without labels."""

    def __init__(self, X: Floats, regions: FeatureGroups, workers: Workers = SERIAL) -> None:
        self.X, self.regions, self.workers = X, regions, workers
        self.n_samples, self.n_features = X.shape
        self.is_tall = is_tall(self.n_samples, self.n_features)
        self.stores_kernels = stores_kernels(self.n_samples, self.n_features, len(regions))
        self.is_wide = self.n_features >= _WIDE * self.n_samples and X.size >= _LARGE

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "workers": SERIAL}

    def serial(self) -> "Features":
        """The same arrays, for use inside a task that is itself one of many."""
        twin = Features.__new__(Features)
        twin.__dict__.update(self.__getstate__())
        return twin

    def fold_bytes(self, by_region: bool) -> float:
        return fold_bytes(self.n_samples, self.n_features, len(self.regions), by_region)

    def subset(self, columns: Ints) -> "Features":
        """Some features, in ascending order. Regions keep their positions, and may become empty."""
        return Features(self.X.take(columns, axis=1), self.regions.take(columns))

    def centred(self, columns: slice | Ints = slice(None)) -> Floats:
        """A float64 copy of some columns."""
        return np.asarray(self.X[:, columns] - self._means[columns])

    @cached_property
    def values(self) -> Floats:
        """All of `centred`, kept for the folds of tall data."""
        return self.centred()

    @cached_property
    def by_feature(self) -> Floats:
        """The same as (features, samples)."""
        return np.ascontiguousarray(self.centred().T)

    def blocks(self, columns: slice | None = None, precision: Precision = np.float64) -> Blocks:
        """Centred copies of the columns, a few at a time. Each overwrites the last."""
        columns, n = columns or slice(0, self.n_features), self.n_samples
        width = max(512, _BLOCK_BYTES // np.dtype(precision).itemsize // n, min(n, _STRIP))
        average = np.full(n, 1 / n, precision)
        buffer = np.empty(n * min(width, columns.stop - columns.start), precision)
        for first in range(columns.start, columns.stop, width):
            own = slice(first, min(first + width, columns.stop))
            block = buffer[: n * (own.stop - first)].reshape(n, -1)
            block[:] = self.X[:, own]
            block -= average @ block
            yield own, block

    def region_blocks(self, position: int) -> Blocks:
        return self.blocks(self.regions.columns(position))

    def map_columns(self, function: Callable[[Floats], Array], rows: int, precision: Precision = np.float64) -> Floats:
        """(rows, features) as float32, from the (rows, columns) that `function` makes of each centred block."""
        joined = np.empty((rows, self.n_features), np.float32)

        def fill(stretch: slice) -> None:
            for columns, block in self.blocks(stretch, precision):
                joined[:, columns] = function(block)

        list(self._over_stretches(fill))
        return joined

    def combine(self, loadings: Floats, precision: Precision = np.float64) -> Floats:
        """loadings · X as float32, for (k, samples) whose rows sum to 0."""
        return self.map_columns(partial(np.matmul, np.ascontiguousarray(loadings, precision)), len(loadings), precision)

    @property
    def is_well_conditioned(self) -> bool:
        """Whether the data are wide, with few samples, and their kernel is far from singular."""
        return self._single_gram is not None

    @property
    def precision(self) -> Precision:
        """What is enough for a model's weights, which may be small differences of large terms."""
        return np.float32 if self.is_well_conditioned else np.float64

    @cached_property
    def grams(self) -> dict[str, Floats]:
        """For each kind of image, (samples, samples) dot products over its features, each counted once."""
        images = {name: own for name, own in self.regions.by_modality.items() if name not in self.regions.measures}
        if self._single_gram is not None:
            return dict.fromkeys(images, self._single_gram)
        return {name: self._gram_of(columns, np.float64) for name, columns in images.items()}

    @property
    def gram(self) -> Floats:
        """Of data whose features share their units."""
        (gram,) = self.grams.values()
        return gram

    def prepare(self, by_region: bool) -> None:
        """Make what all folds will need, once and with every thread."""
        if self.is_tall:
            _ = self.by_feature if by_region else self.values
        if self.stores_kernels if by_region else not self.is_tall:
            _ = self.rough_kernels if by_region else self.grams

    @cached_property
    def _means(self) -> Floats:
        return np.asarray(self.X.mean(axis=0, dtype=float))

    @cached_property
    def kernel_regions(self) -> Ints:
        """Positions of the regions that have a kernel: those with a label and any features."""
        return np.flatnonzero((self.regions.labels != 0) & (self.regions.sizes > 0))

    @cached_property
    def kernels(self) -> Floats:
        """(kernel regions, …) each region's Gram matrix, laid out by `triangles`."""
        packed, triangles = np.zeros((len(self.kernel_regions), self.triangles.size)), self.triangles

        def fill(row: int) -> None:
            triangles.pack(self._gram(self.region_blocks(self.kernel_regions[row])), packed[row])

        list(self.workers.threads(fill, range(len(packed))))
        return packed

    @cached_property
    def rough_kernels(self) -> Floats:
        """The same in single precision, for a solver's first steps."""
        return self.kernels.astype(np.float32)

    @cached_property
    def triangles(self) -> Triangles:
        return Triangles(self.n_samples)

    @cached_property
    def _single_gram(self) -> Floats | None:
        """The kernel from float32 products, if its smallest direction is far above their rounding error."""
        if not (self.is_wide and self.regions.shares_units and self.n_samples <= FEW_SAMPLES):
            return None
        gram = self._gram_of(slice(0, self.n_features), np.float32)
        mean = gram.diagonal().mean()
        failed = lapack.dpotrf(gram + mean / len(gram) - _SMALLEST_EIGENVALUE * mean * np.eye(len(gram)))[1]
        return None if failed or not np.isfinite(mean) or mean < 1e-20 else gram

    def _gram_of(self, columns: slice, precision: Precision) -> Floats:
        if self.n_samples <= _STRIP:
            parts = self._over_stretches(lambda own: self._gram(self._once(self.blocks(own, precision))), columns)
            return np.asarray(sum(parts))
        gram = np.zeros((self.n_samples, self.n_samples))
        strips = [slice(start, start + _STRIP) for start in reversed(range(0, self.n_samples, _STRIP))]

        def add(block: Floats, rows: slice) -> None:
            gram[rows, : rows.start] += block[rows] @ block[: rows.start].T
            gram[rows, rows] += block[rows] @ block[rows].T

        for _, block in self._once(self.blocks(columns)):
            list(self.workers.threads(partial(add, block), strips))
        for rows in strips:
            gram[: rows.start, rows] = gram[rows, : rows.start].T
        return gram

    def _once(self, blocks: Blocks) -> Blocks:
        if self.regions.origins is None:
            return blocks
        return ((columns, block / np.sqrt(self.regions.copies[columns])) for columns, block in blocks)

    def _gram(self, blocks: Blocks) -> Floats:
        total = np.zeros((self.n_samples, self.n_samples))
        for _, block in blocks:
            total += block @ block.T
        return total

    def _over_stretches(self, function: Callable[[slice], T], columns: slice | None = None) -> Iterator[T]:
        columns = columns or slice(0, self.n_features)
        count = _STRETCHES if self.X.size > 2**20 else 1
        edges = np.linspace(columns.start, columns.stop, count + 1).astype(int).tolist()
        workers = self.workers if count > 1 else SERIAL
        return workers.threads(function, itertools.starmap(slice, itertools.pairwise(edges)))
