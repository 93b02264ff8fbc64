"""The two tests for one pair of contrasts, in the same people or in different ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.arrays import Floats, Ints, divide
from ..base.errors import InputError
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.feature_groups import FeatureGroups
from ..evidence.contrast_maps import ContrastMaps
from ..evidence.difference_test import difference_problem, side_by_side
from ..evidence.region_test import RegionTest, region_test
from ..evidence.shared_pattern import agreements
from ..fitting.features import Features
from .contrast import Contrast, shared_units

N_PERMUTATIONS, SEED = 5000, 0
_MAX_SCALE = 3  # by which data in the same units may vary more or less than others
_MAX_TARGET_SCALE = 5  # by which a target may be larger, as adults' ages are than children's


@dataclass(frozen=True)
class Tests:
    """What two contrasts gave. The tables are indexed by `region_index`."""

    n_units: tuple[int, int]
    n_paired: int  # the units in which the difference was taken; 0 if it was taken between people
    difference: pd.DataFrame | str  # `z_differ` and `p_differ`, or why there are none
    agreements: pd.DataFrame | str
    smallest_p: float | None = None  # of the difference
    null: pd.DataFrame | None = None  # (draws, regions) of the difference, where it can serve a group's test
    n_in_both: int = 0  # units


def region_index(regions: FeatureGroups) -> pd.MultiIndex:
    """Identify the named regions by their labels and modalities."""
    named = regions.named
    modalities = np.array(regions.modalities)[named] if len(set(regions.modalities)) > 1 else [""] * len(named)
    return pd.MultiIndex.from_arrays([regions.labels[named], modalities], names=["label", "modality"])


def set_against(
    first: Contrast,
    second: Contrast,
    are_others: bool = False,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    n_permutations: int = N_PERMUTATIONS,
) -> Tests:
    """Run both tests on contrasts that have the same features. With `are_others`, equal names mean nothing."""
    if obstacle := first.maps.obstacle or second.maps.obstacle:
        raise InputError(obstacle)
    n_units, reason = (len(first.maps), len(second.maps)), _sign_of_other_units(first, second)
    first, second = sorted((first, second), key=_order_of)
    in_first, in_second = (np.arange(0), np.arange(0)) if are_others else shared_units(first, second)
    persons = np.arange(len(first.maps) + len(second.maps))
    persons[len(first.maps) + in_second] = in_first
    regions, index = first.regions, region_index(first.regions)
    table = agreements(first.maps, second.maps, persons, regions, workers, progress.part(0, 0.5)).set_axis(index)

    if reason:
        return Tests(n_units, 0, reason, table, n_in_both=len(in_first))
    one, other, is_paired = _independent_or_paired(first.maps, second.maps, in_first, in_second)
    maps, targets = difference_problem(one, other, is_paired)
    test = region_test(
        Features(*side_by_side(maps, regions), workers), targets, n_permutations, SEED, progress.part(0.5, 1)
    )
    null = pd.DataFrame(test.nulls["p_fwe"][:, regions.named], columns=index) if test.nulls else None
    n_paired = len(one) if is_paired else 0
    return Tests(n_units, n_paired, difference_table(test, regions), table, test.smallest_p, null, len(in_first))


def _order_of(contrast: Contrast) -> tuple[float, list[float]]:
    """Order contrasts by their data, so that it does not matter which of the two was named first."""
    return float(np.abs(contrast.maps.maps).sum()), contrast.maps.target.tolist()


def _sign_of_other_units(first: Contrast, second: Contrast) -> str | None:
    times = second.target_size / first.target_size
    if not 1 / _MAX_TARGET_SCALE < times < _MAX_TARGET_SCALE:
        return f"The second's target is {times:.3g} times as large as the first's, so their units seem to differ."
    for modality, columns in first.regions.by_modality.items():
        scale = np.median(divide(second.spreads[columns], first.spreads[columns]))
        if not 1 / _MAX_SCALE < scale < _MAX_SCALE:
            values = f"values of {modality}" if modality else "values"
            return (
                f"The second's {values} vary {scale:.3g} times as much as the first's, so their units seem to differ."
            )
    return None


def difference_table(test: RegionTest, regions: FeatureGroups) -> pd.DataFrame | str:
    columns: dict[str, Floats] = {"z_differ": test.z[regions.named], "p_differ": test.p[regions.named]}
    return test.withheld or pd.DataFrame(columns, region_index(regions))


def mostly_shared(n_shared: int, *sizes: int) -> bool:
    """Say whether so many people are in both sets that the difference is best taken within those alone."""
    return n_shared >= max(2, min(sizes) / 2)


def _independent_or_paired(
    first: ContrastMaps, second: ContrastMaps, in_first: Ints, in_second: Ints
) -> tuple[ContrastMaps, ContrastMaps, bool]:
    """Keep only the shared units, in one order; or else give each of them to one contrast. Also say which was done.

    Between subjects, people can be paired only if they have the same target in both.
    """
    if mostly_shared(len(in_first), len(first), len(second)):
        one, other = first.take(in_first), second.take(in_second)
        is_same_target = np.allclose(one.target, other.target) and np.ptp(one.target) > 0
        if not first.is_between or (is_same_target and not np.allclose(one.maps, other.maps)):
            return one, other, True
    by_target = np.argsort(first.target[in_first], kind="stable")
    kept_first = np.setdiff1d(np.arange(len(first)), in_first[by_target[::2]])
    kept_second = np.setdiff1d(np.arange(len(second)), in_second[by_target[1::2]])
    return first.take(kept_first), second.take(kept_second), False
