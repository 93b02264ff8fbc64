"""An estimate of the least memory that an analysis takes beyond its features, made before the work starts.

Folds are counted one at a time, since no more are fitted at once than the free memory holds.
"""

import numpy as np

from ..base.workers import Workers
from ..data.targets import Targets
from ..evidence.agreement_test import ROUND_BYTES
from ..evidence.null_draws import MOST_TO_HOLD
from ..fitting.features import fold_bytes, is_tall, stores_kernels
from ..methods import Method
from ..settings import ModelSettings

_PROCESS_BYTES = 300e6  # a worker's libraries
_FEWER_SAMPLES = "use fewer samples (⟦samples blocks⟧ or betas) or a smaller mask"


def memory_needs(
    settings: ModelSettings,
    targets: Targets,
    features: int,
    regions: int,
    methods: list[Method],
    folds: int,
    workers: Workers,
) -> dict[str, float]:
    """Bytes, by the advice that would shrink each part. Give 0 features while their number is not known."""
    n, outputs = len(targets.y), targets.task.n_outputs
    processes = workers.jobs if settings.permutations and workers.jobs > 1 and not workers.scheduler else 0
    steps = [_fitting(n, features, regions, method, shares_copy=bool(processes)) for method in methods]
    if regions:
        steps.append(_testing(settings, targets, features, regions, workers.jobs))

    has_loadings = stores_kernels(n, features, regions) * sum(method.model.needs_regions for method in methods)
    kept = folds * (4.0 * features * (3 * outputs + 1) + 8.0 * n * regions * outputs * has_loadings)
    return {
        **max(steps, key=lambda step: sum(step.values())),  # each gives its memory back before the next
        "use fewer folds (⟦cv⟧), a smaller mask or fewer classes": kept,
        "use fewer ⟦jobs⟧": processes * _PROCESS_BYTES,
    }


def _fitting(n: int, features: int, regions: int, method: Method, shares_copy: bool) -> dict[str, float]:
    """With `shares_copy`, worker processes are given one more copy of the features and kernels."""
    by_region, copies = method.model.needs_regions, 1 + shares_copy
    fold = fold_bytes(n, features, regions, by_region) + 4.0 * n * features * shares_copy
    if is_tall(n, features):
        return {_FEWER_SAMPLES: fold + copies * 8.0 * n * features}
    if not by_region:
        return {_FEWER_SAMPLES: fold + copies * 8.0 * n**2}
    kernels = 6.0 * regions * n**2 * stores_kernels(n, features, regions)
    return {"use an atlas of fewer regions or fewer samples, or leave out mkl": fold + copies * kernels}


def _testing(settings: ModelSettings, targets: Targets, features: int, regions: int, jobs: int) -> dict[str, float]:
    units, outputs = len(np.unique(targets.units)), targets.task.n_outputs
    images = 4.0 * units * features
    terms = min(ROUND_BYTES, images + 4.0 * units * regions * (2 * len(targets.confounds) + 4))
    whitening = 64.0 * units * min(units, features / regions)  # several copies of one region
    draws = 2 * settings.region_permutations  # at most as many sign flips as permutations
    return {
        _FEWER_SAMPLES: images + terms + (whitening + 6e3 * units * outputs) * jobs,
        "use fewer ⟦region_permutations⟧": draws * (4.0 * min(units * outputs, MOST_TO_HOLD) + 500),
    }
