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
    draws: Ints
    observed: Floats  # the z of each one's set
    values: Floats

    @classmethod
    def of(cls, z: Floats, null: Floats, first_draw: int) -> "Peaks":
        """From some sets' observed z, and their (sets, draws) z in some consecutive draws."""
        order = np.argsort(z)
        highest = np.full(null.shape[1], -np.inf, null.dtype)
        found = []
        # A true running maximum is slow. Comparing blocks of doubling size with all before them keeps a few values
        # that are no peaks, and those do no harm.
        for block in np.split(order, 2 ** np.arange(len(z).bit_length())):
            values = null[block]
            places, draws = np.divmod(np.flatnonzero(values > highest), len(highest))
            found.append((first_draw + draws, z[block[places]], values[places, draws]))
            np.maximum(highest, values.max(axis=0, initial=-np.inf), out=highest)
        return cls(*map(np.concatenate, zip(*found, strict=True)))


@dataclass(frozen=True)
class FamilyWise:
    p: Floats  # (sets,)
    smallest_p: float  # the share of draws that tie for the largest z of all


def step_down(z: Floats, pieces: Sequence[Peaks], n_draws: int, lowest_tie: Floats) -> FamilyWise:
    """The p of each observed z. A draw reaches it from `lowest_tie` on, which must rise with it.

    The pieces must cover every set in each of `n_draws` draws, which do not include the observed one.
    """
    order = np.argsort(z)
    draws, observed, values = (
        np.concatenate([getattr(piece, name) for piece in pieces]) for name in ("draws", "observed", "values")
    )
    # Each peak reaches a span of the sets, taken in rising order.
    starts = np.searchsorted(z[order], observed)
    stops = np.searchsorted(lowest_tie[order], values, side="right")
    reached = _draws_that_cover(draws, starts, stops, len(z))

    p = np.empty(len(z))
    p[order] = np.maximum.accumulate((1 + reached[::-1]) / (1 + n_draws))[::-1]

    maxima = np.full(1 + n_draws, z.max())
    maxima[1:] = -np.inf
    np.maximum.at(maxima, 1 + draws, values.astype(float))
    margin = (z - lowest_tie).max()
    return FamilyWise(p, float((maxima >= maxima.max() - margin).mean()))


def _draws_that_cover(draws: Ints, starts: Ints, stops: Ints, n_sets: int) -> Ints:
    """(sets,) in how many draws each lies in any of the spans, which may overlap."""
    # Lay the draws end to end on one line, and let each span start where the earlier ones stopped.
    is_span = stops > starts
    offsets = draws[is_span] * (n_sets + 1)
    starts, stops = starts[is_span] + offsets, stops[is_span] + offsets
    order = np.argsort(starts)
    stops = np.maximum.accumulate(stops[order])
    starts = np.maximum(starts[order], np.concatenate([[0], stops[:-1]]))

    def counts(places: Ints) -> Ints:
        return np.bincount(places % (n_sets + 1), minlength=n_sets + 1)

    return np.cumsum(counts(starts) - counts(stops))[:n_sets]
