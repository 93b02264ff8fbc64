"""Networks, and a connectome's pairs of networks. Each is analysed as one region that is made of its parts."""

from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Floats, Ints, first_positions, one_hot
from ..base.progress import Progress
from ..base.workers import Workers
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..data.spaces.connectome import ConnectomeSpace
from ..data.spaces.networks import in_order
from ..evidence.region_test import RegionTest
from ..readouts.ranking import Ranking, rank_maps
from ..settings import ModelSettings
from ..statistics.lesion import lesion_drops
from ..statistics.mean_effect import MeanEffect
from ..statistics.statistic import StatisticInputs
from .analyse import Analysis, evaluate_regions, seen_by_tests
from .method_run import MethodResult, MethodRun

PAIR_MARK = " – "  # between the two networks of a pair


@dataclass(frozen=True)
class Wholes:
    """Networks or pairs of them, with all that is known of each."""

    groups: FeatureGroups
    test: RegionTest
    statistics: dict[str, Floats]  # by their columns in regions.tsv
    rankings: dict[str, Ranking]
    refitted: list[MethodResult]  # of the methods that were given a kernel for each


def analyse_networks(
    analysis: Analysis, settings: ModelSettings, workers: Workers, progress: Progress
) -> Wholes | None:
    """Test each network, sum its regions' readouts, and make any lesions. None unless there are several networks."""
    dataset, regions = analysis.dataset, analysis.dataset.regions
    names = dict(enumerate(in_order(dataset.networks), 1))
    label_of = {network: label for label, network in names.items()}
    network_of_region = np.array([label_of.get(dataset.networks.get(name, ""), 0) for name in regions.names])
    if len(set(network_of_region) - {0}) < 2:
        return None
    regrouped, _ = _regroup(dataset, np.repeat(network_of_region, regions.sizes), names)
    groups = regrouped.regions
    test, statistics = _evidence(
        regrouped, analysis, settings, workers, progress.part(0, 0.2 if settings.lesions else 1)
    )

    parts: list[Ints] = [
        np.flatnonzero((network_of_region == label) & (np.array(regions.modalities) == modality))
        for label, modality in zip(groups.labels, groups.modalities, strict=True)
    ]
    if settings.lesions:
        statistics |= lesion_drops(_inputs(dataset, analysis, workers), parts, progress.part(0.2, 1))
    membership = np.column_stack([one_hot(positions, len(regions)).sum(axis=0) for positions in parts])
    rankings = {
        name: Ranking(np.nan_to_num(each.by_class) @ membership, np.nan_to_num(each.by_fold) @ membership, each.sparse)
        for result in analysis.methods
        for name, each in result.rankings.items()
    }
    return Wholes(groups, test, statistics, rankings, refitted=[])


def analyse_pairs(analysis: Analysis, settings: ModelSettings, workers: Workers, progress: Progress) -> Wholes | None:
    """Test the connections of each pair of networks, and fit any MKL again with a kernel for each pair."""
    dataset, space = analysis.dataset, analysis.dataset.space
    if not isinstance(space, ConnectomeSpace) or not dataset.networks:
        return None
    networks = in_order(dataset.networks)
    numbers = np.array(
        [networks.index(dataset.networks[name]) if name in dataset.networks else -1 for name in space.nodes.names]
    )
    first, second = np.sort(numbers[space.ends], axis=1).T
    pairs = list(zip(*np.triu_indices(len(networks)), strict=True))
    label_of = np.zeros((len(networks) + 1,) * 2, int)  # the last row stands for no network
    label_of[np.triu_indices(len(networks))] = np.arange(len(pairs)) + 1
    names = {label: networks[a] + PAIR_MARK + networks[b] for label, (a, b) in enumerate(pairs, 1)}
    regrouped, columns = _regroup(dataset, label_of[first, second], names)

    by_region = [result.method for result in analysis.methods if result.method.model.needs_regions]
    steps = progress.divide([1, 3 * len(by_region)])
    test, statistics = _evidence(regrouped, analysis, settings, workers, steps[0])
    refitted = MethodRun(regrouped, analysis.folds, settings.but(permutations=0), workers).results(by_region, steps[1])
    rankings = {
        name: rank_maps(maps[None, :, columns], regrouped.regions)
        for result in analysis.methods
        for name, maps in result.maps.items()
    }
    for result in refitted:
        rankings |= result.rankings
    return Wholes(regrouped.regions, test, statistics, rankings, refitted)


def _regroup(dataset: Dataset, labels: Ints, names: dict[int, str]) -> tuple[Dataset, Ints]:
    """Group the columns by other labels, each feature once in a group, and drop label 0. Also give the old columns."""
    regions, columns = dataset.regions, np.flatnonzero(labels)
    if regions.origins is not None:
        columns = np.sort(columns[first_positions(regions.origins[columns] * (labels.max() + 1) + labels[columns])])
    modalities = np.repeat(regions.modalities, regions.sizes)
    groups, order = FeatureGroups.sort(labels[columns], names, modalities[columns])
    columns = columns[order]
    origins = None if regions.origins is None else regions.origins[columns]
    groups = replace(groups, origins=origins, table_modalities=regions.table_modalities)
    space = dataset.space.select_features(columns)
    return replace(dataset, X=dataset.X.take(columns, axis=1), regions=groups, space=space), columns


def _inputs(dataset: Dataset, analysis: Analysis, workers: Workers) -> StatisticInputs:
    methods = [result.method for result in analysis.methods]
    return StatisticInputs(dataset, seen_by_tests(dataset, analysis.folds), analysis.folds, methods, workers)


def _evidence(
    regrouped: Dataset, analysis: Analysis, settings: ModelSettings, workers: Workers, progress: Progress
) -> tuple[RegionTest, dict[str, Floats]]:
    inputs = _inputs(regrouped, analysis, workers)
    return evaluate_regions(inputs, settings, progress), MeanEffect().compute(inputs, progress)
