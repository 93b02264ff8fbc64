"""Where two contrasts differ: samples and targets on which the region test asks that. A difference of size counts."""

import numpy as np
from scipy import linalg

from ..base.arrays import Floats, Ints
from ..data.feature_groups import FeatureGroups
from ..data.targets import Targets
from .contrast_maps import ContrastMaps


def difference_problem(first: ContrastMaps, second: ContrastMaps, is_paired: bool) -> tuple[Floats, Targets]:
    """Make the (samples, contrasts, features) and their targets. If `is_paired`, both have the same units in order."""
    if first.is_between and is_paired:  # the same people and target, in other images
        return first.maps - second.maps, _of_people(first.target, np.hstack([first.covariates, second.covariates]))

    maps, units = np.vstack([first.maps, second.maps]), np.arange(len(first) + len(second))
    is_second = (units >= len(first)).astype(int)
    covariates = linalg.block_diag(first.covariates, second.covariates)  # each contrast's have their own slopes
    if not first.is_between:
        groups = units % len(first) if is_paired else units
        return maps, Targets(is_second, ("first", "second"), groups, units, confounds=_varying(covariates))

    # Between subjects, the difference is the interaction of the target with the data set.
    target = np.concatenate([first.target - first.target.mean(), second.target - second.target.mean()])
    return maps, _of_people(target * (1 - 2 * is_second), np.column_stack([target, covariates]))


def side_by_side(maps: Floats, regions: FeatureGroups) -> tuple[Floats, FeatureGroups]:
    """Turn (samples, contrasts, features) into (samples, features), with a region's contrasts side by side."""
    n_contrasts = maps.shape[1]
    widened = FeatureGroups(
        regions.labels, regions.names, regions.modalities, regions.bounds * n_contrasts, None, regions.table_modalities
    )
    return np.ascontiguousarray(maps.mT).reshape(len(maps), -1), widened


def _of_people(target: Floats, confounds: Floats) -> Targets:
    people: Ints = np.arange(len(target))
    return Targets(target, (), people, people, confounds=_varying(confounds))


def _varying(columns: Floats) -> dict[str, Floats]:
    return {str(number): values for number, values in enumerate(columns.T) if np.ptp(values) > 0}
