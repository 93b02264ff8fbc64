"""An estimate of the least memory that an analysis takes beyond its features, made before the work starts.

Folds are counted one at a time, since no more are fitted at once than the free memory holds.
"""

import numpy as np

from ..base.workers import Workers
from ..data.targets import Targets
from ..evidence.agreement_test import ROUND_BYTES
from ..evidence.null_draws import MAX_CACHED_VALUES
from ..fitting.sides import ProblemSize
from ..methods import Method
from ..settings import ModelSettings

_PROCESS_BYTES = 300e6  # a worker's libraries
_FEWER_REGIONS = "use an atlas of fewer regions or fewer samples, or leave out mkl"
_FEWER_SAMPLES = "use fewer samples (⟦samples blocks⟧ or betas) or a smaller mask"


def memory_needs(
    settings: ModelSettings,
    targets: Targets,
    n_features: int,
    n_regions: int,
    methods: list[Method],
    n_folds: int,
    workers: Workers,
) -> dict[str, float]:
    """Estimate the bytes needed, by the advice that would shrink each part. Give 0 features while that is unknown."""
    size = ProblemSize(len(targets.y), n_features, n_regions)
    uses_processes = bool(settings.permutations) and workers.jobs > 1 and not workers.scheduler
    steps = [_fitting_needs(size, method, uses_processes, targets) for method in methods]
    if n_regions:
        steps.append(_region_test_needs(size, settings, targets, workers.jobs))
    largest_step = max(steps, key=lambda step: sum(step.values()))  # each gives its memory back before the next
    return {
        **largest_step,
        "use fewer folds (⟦cv⟧), a smaller mask or fewer classes": n_folds * _result_bytes(size, targets, methods),
        "use fewer ⟦jobs⟧": workers.jobs * _PROCESS_BYTES if uses_processes else 0.0,
    }


def _result_bytes(size: ProblemSize, targets: Targets, methods: list[Method]) -> float:
    """Estimate the bytes that are kept of each fold: its maps, and MKL's loadings."""
    n_outputs = targets.task.n_outputs
    total = 4.0 * size.n_features * (3 * n_outputs + 1)
    for method in methods:
        if method.model.needs_regions and size.stores_kernels:
            total += 8.0 * size.n_samples * size.n_regions * n_outputs
    return total


def _fitting_needs(size: ProblemSize, method: Method, uses_processes: bool, targets: Targets) -> dict[str, float]:
    """Estimate the memory for fitting one method. Worker processes share one more copy of the features and kernels."""
    by_region = method.model.needs_regions
    total = size.fold_bytes(by_region) + size.shared_bytes(by_region)
    if not targets.folds_share_features:  # each has its own in place of the shared
        total += size.own_features_bytes(by_region, targets.sites is not None) - size.shared_bytes(by_region)
    if uses_processes:
        total += 4.0 * size.n_samples * size.n_features + size.shared_bytes(by_region)
    advice = _FEWER_REGIONS if size.grows_with_regions(by_region) else _FEWER_SAMPLES
    return {advice: total}


def _region_test_needs(size: ProblemSize, settings: ModelSettings, targets: Targets, jobs: int) -> dict[str, float]:
    """Estimate the memory for the region test's images and for its draws."""
    n_units, n_outputs = len(np.unique(targets.units)), targets.task.n_outputs
    images = 4.0 * n_units * size.n_features
    terms = min(ROUND_BYTES, images + 4.0 * n_units * size.n_regions * (2 * len(targets.confounds) + 4))
    whitening = 64.0 * n_units * min(n_units, size.n_features / size.n_regions)  # several copies of one region
    per_thread = whitening + 6e3 * n_units * n_outputs
    n_draws = 2 * settings.region_permutations  # at most as many sign flips as permutations
    per_draw = 4.0 * min(n_units * n_outputs, MAX_CACHED_VALUES) + 500
    return {
        _FEWER_SAMPLES: images + terms + per_thread * jobs,
        "use fewer ⟦region_permutations⟧": n_draws * per_draw,
    }
