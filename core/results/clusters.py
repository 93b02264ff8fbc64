"""The clusters of a searchlight's supported centres, with their peaks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..base.arrays import Floats
from ..evidence import LEVEL
from .tables import PLACE_COLUMNS

_COLUMNS = ["cluster", "size", "peak_z", "p_fwe", "peak_accuracy", *PLACE_COLUMNS, "peak_region", "regions"]
_LEAST_SHARE = 0.02  # of a cluster, for a region to be named


@dataclass(frozen=True)
class Centres:
    """A searchlight's results, each (centres,), and where the centres lie."""

    z: Floats
    p: Floats
    scores: Floats
    places: Floats  # (centres, 3) in mm
    touching: sparse.csr_array  # (centres, centres)
    in_region: sparse.csr_array  # (centres, regions)
    region_names: list[str]


def cluster_table(centres: Centres, is_accuracy: bool) -> pd.DataFrame:
    """List the clusters of supported centres, the largest first. Centres that touch, if only by a corner, are one."""
    supported = np.flatnonzero(centres.p <= LEVEL)
    n_clusters, cluster_of = connected_components(centres.touching[supported][:, supported], directed=False)

    def shares_of(members: np.ndarray) -> pd.Series:
        shares = pd.Series(centres.in_region[members].sum(axis=0) / len(members), centres.region_names)
        return shares[shares > 0].sort_values(ascending=False, kind="stable")

    rows = []
    for number in range(n_clusters):
        members = supported[cluster_of == number]
        peak = members[centres.z[members].argmax()]
        regions = "; ".join(
            f"{name} {share:.0%}" for name, share in shares_of(members).items() if share >= _LEAST_SHARE
        )
        at_peak = centres.z[peak], centres.p[peak], centres.scores[peak], *centres.places[peak]
        rows.append((0, len(members), *at_peak, "; ".join(shares_of(np.array([peak])).index), regions))
    table = pd.DataFrame(rows, columns=_COLUMNS).sort_values(["size", "peak_z"], ascending=False, ignore_index=True)
    if not is_accuracy:
        table = table.assign(peak_r=table["peak_accuracy"], peak_accuracy=np.nan)
    return table.assign(cluster=np.arange(1, n_clusters + 1))
