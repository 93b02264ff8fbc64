"""A data set's features, and the products of them that need no labels: Gram matrices and maps.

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

from ..base.arrays import Array, Bools, Floats, Ints, Precision
from ..base.workers import SERIAL, Workers
from ..data.feature_groups import FeatureGroups
from .sides import FEW_SAMPLES, ProblemSize, Side
from .triangles import Triangles

T = TypeVar("T")
Blocks = Iterator[tuple[slice, Floats]]  # columns, and their values as (samples, columns)
_BLOCK_BYTES = 2**21  # stay in cache
_COLUMN_RANGES = (
    8  # shared out among threads; fixed, so that sums are taken in the same order for any number of threads
)
_STRIP = 1024  # samples; a larger kernel is made in strips of rows, so that threads share one copy
# Single precision is worth trying from this many features for each sample, and this many values in all.
_SINGLE_MIN_RATIO, _SINGLE_MIN_VALUES = 16, 2**21
_SMALLEST_EIGENVALUE = 0.01  # of the mean one: float32 then moves the kernel by under 10⁻⁴ in any direction


class Features:
    """X (samples, features) of one data set, and what can be computed from them without labels."""

    def __init__(self, X: Floats, regions: FeatureGroups, workers: Workers = SERIAL) -> None:
        self.X, self.regions, self.workers = X, regions, workers
        self.n_samples, self.n_features = X.shape
        self.size = ProblemSize(self.n_samples, self.n_features, len(regions))
        self._is_wide = self.n_features >= _SINGLE_MIN_RATIO * self.n_samples and X.size >= _SINGLE_MIN_VALUES

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "workers": SERIAL}

    def serial(self) -> "Features":
        """Return the same arrays without threads, for use inside a task that is itself one of many."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__getstate__())
        return twin

    def subset(self, columns: Ints) -> "Features":
        """Select some columns, given in ascending order. Regions keep their positions, and may become empty."""
        return Features(self.X.take(columns, axis=1), self.regions.take(columns))

    def changed_regions(self, X: Floats) -> Bools:
        """Flag the regions in which other (samples, features) differ from these."""
        return np.asarray(np.logical_or.reduceat((self.X != X).any(axis=0), self.regions.bounds[:-1]))

    def changed_to(self, X: Floats, is_changed: Bools) -> "Features":
        """Give the features of an X that differs in some regions. Small kernels of the others are not made again."""
        changed = Features(X, self.regions, self.workers)
        if self.size.side is Side.SAMPLES and self.size.forms_kernels:
            changed.kernels = changed._fill_kernels(
                self.kernels.copy(), np.flatnonzero(is_changed[self.kernel_regions])
            )
        return changed

    def centred(self, columns: slice | Ints = slice(None)) -> Floats:
        """Copy some columns as float64, less their means over all samples."""
        return np.asarray(self.X[:, columns] - self.means[columns])

    @cached_property
    def values(self) -> Floats:
        """All the centred features as (samples, features), kept for folds that work on the features."""
        return self.centred()

    @cached_property
    def by_feature(self) -> Floats:
        """All the centred features as (features, samples), kept for MKL's folds that work on the features."""
        return np.ascontiguousarray(self.centred().T)

    def blocks(self, columns: slice | None = None, precision: Precision = np.float64) -> Blocks:
        """Yield centred copies of the columns, a few at a time. Each block overwrites the last."""
        columns = columns or slice(0, self.n_features)
        n_samples = self.n_samples
        columns_in_cache = _BLOCK_BYTES // np.dtype(precision).itemsize // n_samples
        width = max(512, columns_in_cache, min(n_samples, _STRIP))
        averaging = np.full(n_samples, 1 / n_samples, precision)
        buffer = np.empty(n_samples * min(width, columns.stop - columns.start), precision)
        for start in range(columns.start, columns.stop, width):
            stop = min(start + width, columns.stop)
            block = buffer[: n_samples * (stop - start)].reshape(n_samples, -1)
            block[:] = self.X[:, start:stop]
            block -= averaging @ block
            yield slice(start, stop), block

    def region_blocks(self, position: int) -> Blocks:
        """Yield the `blocks` of the region at this position."""
        return self.blocks(self.regions.columns(position))

    def map_columns(self, function: Callable[[Floats], Array], rows: int, precision: Precision = np.float64) -> Floats:
        """Turn each centred block into (rows, columns) by `function`, and join them as float32 (rows, features)."""
        joined = np.empty((rows, self.n_features), np.float32)

        def fill(column_range: slice) -> None:
            for columns, block in self.blocks(column_range, precision):
                joined[:, columns] = function(block)

        list(self._map_column_ranges(fill))
        return joined

    def combine(self, loadings: Floats, precision: Precision = np.float64) -> Floats:
        """Compute loadings · X as float32, for (k, samples) loadings whose rows sum to 0."""
        return self.map_columns(partial(np.matmul, np.ascontiguousarray(loadings, precision)), len(loadings), precision)

    @property
    def is_well_conditioned(self) -> bool:
        """Whether the data are wide, with few samples, and their kernel is far from singular."""
        return self._single_gram is not None

    @property
    def precision(self) -> Precision:
        """The precision that is enough for a model's weights, which may be small differences of large terms."""
        return np.float32 if self.is_well_conditioned else np.float64

    @property
    def correlation_precision(self) -> Precision:
        """The precision in which to start on the features' correlations, which need less than weights do."""
        return np.float32 if self._is_wide else np.float64

    @cached_property
    def grams(self) -> dict[str, Floats]:
        """For each kind of image, (samples, samples) dot products over its features, each counted once."""
        images = {
            name: columns
            for name, columns in self.regions.by_modality.items()
            if name not in self.regions.table_modalities
        }
        if self._single_gram is not None:
            return dict.fromkeys(images, self._single_gram)
        if "kernels" in vars(self) and self.regions.shares_units and self.regions.origins is None:
            return dict.fromkeys(images, self._gram_from_kernels())
        return {name: self._gram_of(columns, np.float64) for name, columns in images.items()}

    @property
    def gram(self) -> Floats:
        """The one Gram matrix of data whose features all share their units."""
        (gram,) = self.grams.values()
        return gram

    def prepare(self, by_region: bool) -> None:
        """Compute and cache what all folds will need, once and with every thread."""
        if self.size.side is Side.FEATURES:
            _ = self.by_feature if by_region else self.values
        elif not by_region:
            _ = self.grams
        elif self.size.stores_kernels:
            _ = self.rough_kernels
        if not by_region:  # MKL is done with whatever it left
            for name in ("kernels", "rough_kernels", "by_feature"):
                vars(self).pop(name, None)

    @cached_property
    def means(self) -> Floats:
        """Each feature's mean over all samples."""
        return np.asarray(self.X.mean(axis=0, dtype=float))

    @cached_property
    def kernel_regions(self) -> Ints:
        """Positions of the regions that have a kernel: those with a label and any features."""
        return np.flatnonzero((self.regions.labels != 0) & (self.regions.sizes > 0))

    @cached_property
    def kernels(self) -> Floats:
        """Each kernel region's Gram matrix: whole if folds form their kernels, or else packed by `triangles`."""
        shape = (self.n_samples, self.n_samples) if self.size.forms_kernels else (self.triangles.size,)
        return self._fill_kernels(np.zeros((len(self.kernel_regions), *shape)), np.arange(len(self.kernel_regions)))

    def _fill_kernels(self, kernels: Floats, rows: Ints) -> Floats:
        def fill(row: int) -> None:
            gram = self._sum_grams(self.region_blocks(self.kernel_regions[row]))
            if self.size.forms_kernels:
                kernels[row] = gram
            else:
                self.triangles.pack(gram, kernels[row])

        list(self.workers.map_in_threads(fill, rows.tolist()))
        return kernels

    @cached_property
    def rough_kernels(self) -> Floats:
        """The `kernels` in single precision, for a solver's first steps."""
        return self.kernels.astype(np.float32)

    @cached_property
    def triangles(self) -> Triangles:
        return Triangles(self.n_samples)

    @cached_property
    def _single_gram(self) -> Floats | None:
        """The kernel from float32 products, if its smallest direction is far above their rounding error."""
        if not (self._is_wide and self.regions.shares_units and self.n_samples <= FEW_SAMPLES):
            return None
        gram = self._gram_of(slice(0, self.n_features), np.float32)
        mean_eigenvalue = gram.diagonal().mean()
        if not np.isfinite(mean_eigenvalue) or mean_eigenvalue < 1e-20:
            return None
        # Adding a constant lifts the 0 that centring left. Cholesky then succeeds if no eigenvalue is under the bound.
        bound = _SMALLEST_EIGENVALUE * mean_eigenvalue
        _, failed = lapack.dpotrf(gram + mean_eigenvalue / len(gram) - bound * np.eye(len(gram)))
        return None if failed else gram

    def _gram_from_kernels(self) -> Floats:
        """Add up the regions' Gram matrices, which MKL has left, and those of any features outside the regions."""
        total = self.kernels.sum(axis=0)
        gram: Floats = total if self.size.forms_kernels else self.triangles.unpack(total)
        for position in np.flatnonzero((self.regions.labels == 0) & (self.regions.sizes > 0)).tolist():
            gram += self._gram_of(self.regions.columns(position), np.float64)
        return gram

    def _gram_of(self, columns: slice, precision: Precision) -> Floats:
        """Compute the Gram matrix of some columns, counting each feature once."""
        if self.n_samples > _STRIP:
            return self._gram_in_strips(columns)

        def gram_of_range(column_range: slice) -> Floats:
            return self._sum_grams(self._without_copies(self.blocks(column_range, precision)))

        return np.asarray(sum(self._map_column_ranges(gram_of_range, columns)))

    def _gram_in_strips(self, columns: slice) -> Floats:
        """Compute a large Gram matrix's lower triangle, with a strip of rows for each thread, and mirror it."""
        gram = np.zeros((self.n_samples, self.n_samples))
        strips = [slice(start, start + _STRIP) for start in reversed(range(0, self.n_samples, _STRIP))]

        def add(block: Floats, rows: slice) -> None:
            gram[rows, : rows.start] += block[rows] @ block[: rows.start].T
            gram[rows, rows] += block[rows] @ block[rows].T

        for _, block in self._without_copies(self.blocks(columns)):
            list(self.workers.map_in_threads(partial(add, block), strips))
        for rows in strips:
            gram[: rows.start, rows] = gram[rows, : rows.start].T
        return gram

    def _without_copies(self, blocks: Blocks) -> Blocks:
        """Keep only the first column of a feature that several regions hold, so that it counts once in a product."""
        if self.regions.origins is None:
            return blocks
        return ((columns, block[:, self.regions.is_first_copy[columns]]) for columns, block in blocks)

    def _sum_grams(self, blocks: Blocks) -> Floats:
        """Sum the blocks' Gram matrices."""
        grams = (block @ block.T for _, block in blocks)
        first = next(grams, None)  # is added to in place, which spares large data a pass
        total = np.zeros((self.n_samples, self.n_samples)) if first is None else first.astype(float, copy=False)
        for gram in grams:
            total += gram
        return total

    def _map_column_ranges(self, function: Callable[[slice], T], columns: slice | None = None) -> Iterator[T]:
        """Split the columns into ranges, and call `function` on each, in threads if the data are large."""
        columns = columns or slice(0, self.n_features)
        count = _COLUMN_RANGES if self.X.size > 2**20 else 1
        edges = np.linspace(columns.start, columns.stop, count + 1).astype(int).tolist()
        workers = self.workers if count > 1 else SERIAL
        return workers.map_in_threads(function, itertools.starmap(slice, itertools.pairwise(edges)))
