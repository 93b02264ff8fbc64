"""The two tests for two groups of subjects, each of whom was analysed alone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.feature_groups import FeatureGroups
from ..data.targets import Targets
from ..evidence.contrast_maps import ContrastMaps
from ..evidence.group_test import group_test
from ..evidence.region_test import region_test
from ..evidence.shared_pattern import pool_subjects
from ..fitting.features import Features
from ..groups.members import Member
from ..groups.regions import N_DRAWS
from .contrast import Contrast, on_common_features
from .two_contrasts import N_PERMUTATIONS, SEED, Tests, difference_table, set_against


def combine_subjects(by_subject: Sequence[Tests]) -> Tests:
    """Combine subjects who each have both contrasts, as a group's regions are combined."""
    n_subjects = len(by_subject)
    pooled = pool_subjects([tests.agreements for tests in by_subject])
    nulls = [tests.null for tests in by_subject if tests.null is not None]
    if len(nulls) < n_subjects:
        reason = next(tests.difference for tests in by_subject if tests.null is None)
        return Tests((n_subjects, n_subjects), n_subjects, reason, pooled)
    draws = [null.reindex(columns=pooled.index).to_numpy() for null in nulls]
    test = group_test(np.array([null[0] for null in draws]), draws, N_DRAWS, SEED)
    difference = pd.DataFrame({"z_differ": test.z, "p_differ": test.p}, pooled.index)
    return Tests((n_subjects, n_subjects), n_subjects, difference, pooled)


def by_subjects_maps(
    subjects: Iterable[Contrast], n_first: int, workers: Workers = SERIAL, progress: Progress = SILENT
) -> Tests:
    """Test different subjects in one space, by each one's mean map. The first `n_first` are the first group."""
    means = on_common_features([_mean_over_runs(subject) for subject in subjects])

    def as_one(group: list[Contrast]) -> Contrast:
        maps, n_subjects = np.vstack([subject.maps.maps for subject in group]), len(group)
        stacked = ContrastMaps(maps, np.arange(n_subjects), np.ones(n_subjects), np.empty((n_subjects, 0)))
        return replace(group[0], maps=stacked, spreads=np.mean([subject.spreads for subject in group], axis=0))

    return set_against(as_one(means[:n_first]), as_one(means[n_first:]), True, workers, progress)


def by_subjects_effects(first: Sequence[Member], second: Sequence[Member], why_no_maps: str) -> Tests:
    """Test different subjects whose patterns cannot be compared, by how much information each region holds in each."""
    effects = [member.regions.query("label > 0").set_index("label")["pattern_effect"] for member in (*first, *second)]
    table = pd.concat(effects, axis=1).dropna().sort_index()
    n_units, subjects = (len(first), len(second)), np.arange(len(effects))
    if table.empty:
        return Tests(n_units, 0, "No region has a pattern effect in every subject.", why_no_maps)
    regions, _ = FeatureGroups.sort(table.index.to_numpy(), dict.fromkeys(table.index, ""))
    targets = Targets((subjects >= len(first)).astype(int), ("first", "second"), subjects, subjects)
    test = region_test(Features(table.to_numpy(np.float32).T, regions), targets, N_PERMUTATIONS, SEED)
    return Tests(n_units, 0, difference_table(test, regions), why_no_maps, test.smallest_p)


def _mean_over_runs(subject: Contrast) -> Contrast:
    """Keep one map: the estimate of the effect from all of a subject's runs, free of any confounds."""
    maps = subject.maps
    weights = maps.weights / (maps.weights @ maps.target or 1)
    mean = np.tensordot(weights, maps.maps, axes=1)[None].astype(np.float32)
    return replace(subject, maps=replace(maps.take(np.arange(1)), maps=mean))
