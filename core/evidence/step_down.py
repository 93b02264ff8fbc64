"""Family-wise p-values by Westfall and Young's step-down method, for regions, spheres and groups of subjects.

The strongest set is compared with each draw's largest z over all sets. Every other is compared with the largest over
itself and the weaker sets only, and cannot have a smaller p than a stronger one.

The draws of all sets would not fit in memory for a searchlight, so they come in pieces. Of each piece only the *peaks*
are kept: values that beat those of all weaker sets in their draw. A peak reaches every observed z from its own set's up
to its value.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Ints


@dataclass(frozen=True)
class Peaks:
    """The peaks of one piece of the draws. Each array has an entry for each peak."""

    draws: Ints  # the number of its draw
    observed: Floats  # the observed z of its set
    values: Floats  # its z in that draw

    @classmethod
    def of(cls, z: Floats, null: Floats, first_draw: int) -> "Peaks":
        """Find the peaks, from some sets' observed z and their (sets, draws) z in some consecutive draws."""
        order, n_draws = np.argsort(z), null.shape[1]
        highest = np.full(n_draws, -np.inf, null.dtype)
        pieces = []
        # A true running maximum is slow. Comparing blocks of doubling size with all before them keeps a few values
        # that are no peaks, and those do no harm.
        for block in np.split(order, 2 ** np.arange(len(z).bit_length())):
            values = null[block]
            rows, draws = np.divmod(np.flatnonzero(values > highest), n_draws)
            pieces.append(cls(first_draw + draws, z[block[rows]], values[rows, draws]))
            np.maximum(highest, values.max(axis=0, initial=-np.inf), out=highest)
        return cls.join(pieces)

    def reaching(self, tie: float) -> "Peaks":
        """Drop those that are well short of a tie with their own set's observed z, and so reach nothing."""
        is_kept = self.values >= self.observed - 2 * tie
        return Peaks(self.draws[is_kept], self.observed[is_kept], self.values[is_kept])

    @classmethod
    def join(cls, pieces: Sequence["Peaks"]) -> "Peaks":
        return cls(
            np.concatenate([piece.draws for piece in pieces]),
            np.concatenate([piece.observed for piece in pieces]),
            np.concatenate([piece.values for piece in pieces]),
        )


@dataclass(frozen=True)
class FamilyWise:
    """P-values that are corrected over all sets."""

    p: Floats  # (sets,)
    smallest_p: float  # the share of draws that tie for the largest z of all


def step_down(z: Floats, pieces: Sequence[Peaks], n_draws: int, lowest_tie: Floats) -> FamilyWise:
    """Compute the family-wise p of each observed z. A draw reaches a z from `lowest_tie` on, which must rise with z.

    The pieces must cover every set in each of `n_draws` draws, which do not include the observed one.
    """
    order, margin = np.argsort(z), (z - lowest_tie).max()
    peaks = Peaks.join([piece.reaching(margin) for piece in pieces])
    # Each peak reaches a span of the sets, taken in rising order.
    starts = np.searchsorted(z[order], peaks.observed)
    stops = np.searchsorted(lowest_tie[order], peaks.values, side="right")
    n_reached = _count_covering_draws(peaks.draws, starts, stops, len(z))

    strongest_first = (1 + n_reached[::-1]) / (1 + n_draws)
    p = np.empty(len(z))
    p[order[::-1]] = np.maximum.accumulate(strongest_first)

    maxima = np.full(1 + n_draws, z.max())  # of the observed z, and then of each draw
    maxima[1:] = -np.inf
    np.maximum.at(maxima, 1 + peaks.draws, peaks.values.astype(float))
    return FamilyWise(p, float((maxima >= maxima.max() - margin).mean()))


def _count_covering_draws(draws: Ints, starts: Ints, stops: Ints, n_sets: int) -> Ints:
    """Count, for each set, the draws in which it lies in any span. A draw's spans may overlap."""
    # Lay the draws end to end on one line, and let each span start where the earlier ones stopped.
    is_span = stops > starts
    offsets = draws[is_span] * (n_sets + 1)
    starts, stops = starts[is_span] + offsets, stops[is_span] + offsets
    order = np.argsort(starts)
    stops = np.maximum.accumulate(stops[order])
    starts = np.maximum(starts[order], np.concatenate([[0], stops[:-1]]))

    def counts(positions: Ints) -> Ints:
        return np.bincount(positions % (n_sets + 1), minlength=n_sets + 1)

    return np.cumsum(counts(starts) - counts(stops))[:n_sets]
