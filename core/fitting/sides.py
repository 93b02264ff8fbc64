"""The choice between working on the samples and working on the features, and the memory that each way takes.

Data X (samples, features) have two square matrices of products: the kernel X Xᵀ on the side of the samples, and Xᵀ X on
the side of the features. Either gives the same results, so the smaller is used. This module alone compares the two.
"""

from dataclasses import dataclass
from enum import Enum, auto

FEW_SAMPLES = 500  # up to here a kernel costs next to nothing
_MAX_KERNEL_BYTES = 4 * 2**30
_MAX_FORMED_VALUES = 2**23


class Side(Enum):
    """The axis of the data whose square matrix of products is formed."""

    SAMPLES = auto()
    FEATURES = auto()


def smaller_side(n_samples: int, n_features: int) -> Side:
    """Choose the side with the smaller matrix of products. A tie goes to the features, which are already at hand."""
    return Side.FEATURES if n_features <= n_samples else Side.SAMPLES


def fitting_side(n_samples: int, n_features: int) -> Side:
    """Choose the side on which to fit models.

    All folds share one kernel, but each needs its own copy of the features. So the features are chosen only if the
    samples are many, and more than twice as many as they are.
    """
    if n_samples <= FEW_SAMPLES:
        return Side.SAMPLES
    return smaller_side(n_samples, 2 * n_features + 1)


@dataclass(frozen=True)
class ProblemSize:
    """The size of a data set, from which follow the arrays that its models work on.

    In the methods, `by_region` says that the model has a kernel for each region, as MKL has.
    """

    n_samples: int
    n_features: int
    n_regions: int

    @property
    def side(self) -> Side:
        return fitting_side(self.n_samples, self.n_features)

    @property
    def stores_kernels(self) -> bool:
        """Whether MKL's kernels fit in memory, and a pass over them is quicker than combining the features afresh."""
        cost_of_pass = 5 * self.n_regions * self.n_samples
        cost_of_combining = self.n_features * min(self.n_samples, self.n_features)
        return cost_of_pass < cost_of_combining and self._region_kernel_bytes <= _MAX_KERNEL_BYTES

    @property
    def forms_kernels(self) -> bool:
        """Whether stored kernels are so small that each fold may form its own, and keep them in the cache."""
        return self.stores_kernels and self.n_regions * self.n_samples**2 <= _MAX_FORMED_VALUES

    def grows_with_regions(self, by_region: bool) -> bool:
        """Tell whether an atlas of fewer regions could lower the memory that fitting takes."""
        return by_region and self.side is Side.SAMPLES

    def shared_bytes(self, by_region: bool) -> float:
        """Estimate the memory of the arrays that all folds share."""
        if self.side is Side.FEATURES:
            return self._feature_bytes
        if not by_region:
            return self._kernel_bytes
        if not self.stores_kernels:
            return 0.0
        return self._whole_kernels_bytes if self.forms_kernels else self._region_kernel_bytes

    def fold_bytes(self, by_region: bool) -> float:
        """Estimate the memory that one fold takes while it is fitted."""
        if self.side is Side.FEATURES:
            return 5 * self._feature_bytes
        if not by_region:
            return 2 * self._kernel_bytes
        if self.stores_kernels:
            working_set_bytes = self._region_kernel_bytes / 4  # of half of the samples
            return 3 * self._kernel_bytes + (self._whole_kernels_bytes if self.forms_kernels else working_set_bytes)
        return 3 * self._kernel_bytes + self._feature_bytes / 2

    def own_features_bytes(self, by_region: bool, is_harmonised: bool) -> float:
        """Estimate what a fold takes besides if it is harmonised or embedded, and so shares no features or kernels."""
        return (2.5 if is_harmonised else 0.75) * self._feature_bytes + self.shared_bytes(by_region)

    def cached_fold_bytes(self, by_region: bool) -> float:
        """Estimate the memory of one fold's data, if they are kept for the next permutation."""
        values_per_sample = 3 * min(self.n_samples, 2 * self.n_features) + 5 * self.n_regions
        if not self.stores_kernels:
            values_per_sample += self.n_features
        formed_bytes = self._whole_kernels_bytes if by_region and self.forms_kernels else 0
        return 8.0 * self.n_samples * values_per_sample + formed_bytes

    @property
    def _feature_bytes(self) -> float:
        return 8.0 * self.n_samples * self.n_features

    @property
    def _kernel_bytes(self) -> float:
        return 8.0 * self.n_samples**2

    @property
    def _region_kernel_bytes(self) -> float:
        """The memory of a triangle for each region, in double and in single precision."""
        return 6.0 * self.n_regions * self.n_samples**2

    @property
    def _whole_kernels_bytes(self) -> float:
        """The same of whole squares."""
        return 2 * self._region_kernel_bytes
