"""Blocks of one class that follow each other with no rest, and so were read as one.

A label for each scan cannot show where such blocks meet. Two classes then seem to alternate in every run, however
random their order was. The lengths give it away: they are whole multiples of one block's.
"""

import numpy as np

from ..base.arrays import Ints, first_positions, one_hot, recode, sum_by
from ..data.targets import Targets

_SLACK = 1 / 6  # of a block's length, by which rounding to whole scans may change it
_MIN_FITTING = 0.85  # the share of lengths that must fit; a run's end or scrubbing cuts the others


def split_merged(targets: Targets) -> Ints | None:
    """Find each sample's block as it seems to have been presented. Return None if none seem to have been merged.

    For example, where the runs' labels are AAAABB and AABBAA, each run is three blocks of two scans.
    """
    stretch = recode(targets.blocks)
    first, lengths = first_positions(stretch), np.bincount(stretch)
    labels, groups = targets.y[first], recode(targets.groups[first])
    n_blocks = np.ones(len(lengths), int)  # the blocks in each stretch
    for label in np.unique(labels):
        has_label = labels == label
        n_blocks[has_label] = _multiples(lengths[has_label], _block_length(lengths[has_label]))
    if (n_blocks == 1).all():
        return None

    # Blocks may also differ in length by design. Then like follows like at times, and splitting evens nothing out.
    evens_out = _has_equal_counts(groups, labels, n_blocks) and not _has_equal_counts(
        groups, labels, np.ones_like(n_blocks)
    )
    if not (evens_out or never_repeats(labels, groups)):
        return None

    by_stretch = np.argsort(stretch, kind="stable")
    place = np.empty(len(stretch), int)  # of each scan within its stretch
    place[by_stretch] = np.arange(len(stretch)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    earlier_blocks = np.cumsum(n_blocks) - n_blocks
    return np.asarray(earlier_blocks[stretch] + place * n_blocks[stretch] // lengths[stretch])


def never_repeats(labels: Ints, groups: Ints) -> bool:
    """Tell whether no block has the label of the one before it in its group, as is bound to be so after merging."""
    by_group = np.argsort(groups, kind="stable")
    repeated = (np.diff(labels[by_group]) == 0) & (np.diff(groups[by_group]) == 0)
    return not repeated.any()


def _block_length(lengths: Ints) -> int:
    """Find the greatest length of which nearly all are nearly whole multiples."""
    for candidate in range(int(np.median(lengths)) + 1, 1, -1):
        errors = np.abs(lengths - candidate * _multiples(lengths, candidate))
        if (errors < _SLACK * candidate).mean() >= _MIN_FITTING:
            return candidate
    return 1


def _multiples(lengths: Ints, block_length: int) -> Ints:
    """Round each length to a whole number of blocks, at least one."""
    return np.asarray(np.maximum(np.rint(lengths / block_length), 1), int)


def _has_equal_counts(groups: Ints, labels: Ints, counts: Ints) -> bool:
    """Tell whether every group has the same number of blocks of each class."""
    totals = sum_by(groups, one_hot(labels) * counts[:, None])
    return bool((totals == totals[0]).all())
