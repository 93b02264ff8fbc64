"""The step-down correction from pieces, against its definition on the whole array of draws."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from regionlens.core.evidence.step_down import Peaks, step_down


def stepped_down(z, null, tie=0.0):
    """From (sets,) z and (draws, sets) others."""
    lowest = z - tie
    alone = np.array(
        [(1 + (null[:, z <= z[m]].max(axis=1) >= lowest[m]).sum()) / (1 + len(null)) for m in range(len(z))]
    )
    return np.array([alone[z >= value].max() for value in z])


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 5), st.integers(1, 9), st.sampled_from([0, 3]))
def test_any_pieces_give_the_p_values_of_the_whole(seed, n_sets, sets_at_once, draws_at_once, decimals):
    rng = np.random.default_rng(seed)
    z, null = rng.normal(1, 1.5, n_sets).round(decimals), rng.normal(size=(20, n_sets)).round(decimals)
    pieces = [
        Peaks.of(z[m : m + sets_at_once], null[first : first + draws_at_once, m : m + sets_at_once].T, first)
        for m in range(0, n_sets, sets_at_once)
        for first in range(0, 20, draws_at_once)
    ]
    assert_allclose(step_down(z, pieces, 20, z).p, stepped_down(z, null))


def test_a_weaker_set_is_not_held_to_the_draws_of_a_stronger():
    z, null = np.array([9.0, 2.0]), np.array([[3.0, 3, 3, 3], [0, 0, 0, 2.5]])
    assert list(step_down(z, [Peaks.of(z, null, 0)], 4, z).p) == [1 / 5, 2 / 5]
