"""What to take off a time series whose classes have blocks of different lengths.

Even in random order, such classes are not equally likely at every time: a run opens with each block equally often,
but is mostly filled by the long ones. A response that all runs share, such as one to the run's start, would then differ
between the classes. So each run is freed of the time course that each class has on average over all orders.
"""

import numpy as np

from ..base.arrays import Floats, Ints, positions_by_code
from .exchangeability import Exchangeability

_ORDERS = 1000


def average_courses(exchangeability: Exchangeability) -> list[tuple[Ints, Floats]]:
    """List each run's samples, with the centred share of orders that put each class there, as (samples, classes).

    The list is empty unless the design is a time series whose classes have blocks of different lengths.
    """
    targets = exchangeability.targets
    exchanges_blocks = targets.timed and not targets.is_between_groups and not exchangeability.counterbalanced
    if not (exchanges_blocks and targets.classes and exchangeability.has_unequal_lengths):
        return []
    rng, lengths = np.random.default_rng(0), np.bincount(exchangeability.unit)
    courses = []
    for samples in positions_by_code(targets.groups):
        blocks = np.unique(exchangeability.unit[samples])
        orders = rng.permuted(np.tile(blocks, (_ORDERS, 1)), axis=1).ravel()
        labels = np.repeat(exchangeability.y[orders], lengths[orders]).reshape(_ORDERS, len(samples))
        shares = np.column_stack([(labels == code).mean(axis=0) for code in range(len(targets.classes))])
        courses.append((samples, shares - shares.mean(axis=0)))
    return courses
