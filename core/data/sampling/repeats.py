"""What to do about samples that are empty, cropped, copied, or one person's under two names."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...base.arrays import Floats, Ints, first_of, mean_ranks, recode
from ...base.errors import Answer, counted, listed
from ...base.messages import option
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import confirmed
from ..dataset import Dataset
from ..formats.cells import key
from ..layouts.design import RUN_NAMES, SAMPLE
from .lookalikes import MIN_FEATURES, Pair, exact_copies, lookalikes, thinned

JOINED_BY = " + "  # between the names of groups that were found to be one person
_SAME_RUN_CORRELATION = 0.98
_HARDLY_ANY_ZEROS, _MANY_ZEROS = 0.02, 0.1  # of a map
_OTHER_UNITS = 50
_RARE_PAIRS = 0.02  # for each sample: so few change no test, and need only be kept out of each other's training
_MAX_MAPS_OF_A_PERSON = 10  # for each class; larger groups are sites


def empty_map_notes(dataset: Dataset, settings: DataSettings) -> list[Note]:
    is_empty = ~dataset.X.any(axis=1) if dataset.X.shape[1] < 10 else np.ptp(dataset.X, axis=1) == 0
    empty = [dataset.sample_names[row] for row in np.flatnonzero(is_empty)]
    if not empty or dataset.targets.timed or dataset.regions.measures:
        return []
    finding = f"Found {counted(len(empty), 'map')} with one value throughout the mask: {listed(empty, 4)}."
    return [confirmed(settings, "empty-maps", finding, *_leaving_out(empty))]


def odd_map_notes(dataset: Dataset, settings: DataSettings) -> list[Note]:
    """Ask about samples that are cropped with zeros or in other units. Sparse maps, as of lesions, may well differ."""
    X, names, notes = thinned(dataset.X), np.array(dataset.sample_names), []
    zeros, size = (X == 0).mean(axis=1), np.abs(X).mean(axis=1)
    if X.shape[1] < MIN_FEATURES or np.median(zeros) > _HARDLY_ANY_ZEROS:
        return []
    if not dataset.regions.measures and (cropped := names[(zeros > _MANY_ZEROS) & (zeros < 1)].tolist()):
        finding = f"Unlike in most maps, over a tenth of the values are 0 in {listed(cropped, 20)}, as if cropped."
        notes.append(confirmed(settings, "zeros", finding, *_leaving_out(cropped)))
    ratio = size / np.median(size)
    if scaled := names[(ratio > _OTHER_UNITS) | ((ratio > 0) & (ratio < 1 / _OTHER_UNITS))].tolist():
        finding = f"The values of {listed(scaled, 20)} are over {_OTHER_UNITS} times as large or as small as most."
        notes.append(confirmed(settings, "units", finding, *_leaving_out(scaled)))
    return notes


def keep_people_together(dataset: Dataset, settings: DataSettings) -> Dataset:
    """Keep copies and look-alikes out of each other's training data, by joining their groups where that can be done."""
    # Rounded values of a few measures can agree by chance.
    is_narrow_table = dataset.regions.measures and dataset.X.shape[1] < MIN_FEATURES
    copies = [] if is_narrow_table else exact_copies(dataset.X)
    if copies:
        names = dataset.sample_names
        equal = [f"{names[pair.second]} = {names[pair.first]}" for pair in copies]
        finding = f"Some maps are exact copies of others: {listed(equal, 4)}."
        remedy = _leaving_out([names[pair.second] for pair in copies])
        dataset = dataset.noting([confirmed(settings, "copies", finding, *remedy)])

    copied = {pair.second for pair in copies}
    alike = [pair for pair in _lookalikes_in(dataset) if pair.second not in copied]
    if alike:
        alike.sort(key=lambda pair: -pair.correlation)
        dataset = _with_lookalikes_apart(replace(dataset, lookalikes=_as_table(dataset, alike)), alike, settings)
    return _with_groups_joined(dataset, copies) if copies and not _why_not_joined(dataset, copies) else dataset


def _lookalikes_in(dataset: Dataset) -> list[Pair]:
    """The confounds play no part. A continuous target counts by its ranks, or a few huge scores would decide."""
    targets = dataset.targets
    explained = targets.coded if targets.task.categorical else mean_ranks(targets.y)[:, None]
    return [] if are_maps_of_runs(dataset) else lookalikes(dataset.X, targets.groups, explained)


def _with_lookalikes_apart(dataset: Dataset, pairs: list[Pair], settings: DataSettings) -> Dataset:
    obstacle, are_many = _why_not_joined(dataset, pairs), len(pairs) > max(2, _RARE_PAIRS * len(dataset.X))
    if "different-people" in settings.confirm or (obstacle and are_many):
        finding = f"Some samples in different groups are so alike as to be one person's: {_named(dataset, pairs, 500)}."
        later = list(dict.fromkeys(dataset.sample_names[pair.second] for pair in pairs))
        remedy, leave_out = _leaving_out(later, "the second of each")
        remedy = f"They cannot be kept in one fold, since {obstacle}. {remedy}"
        return dataset.noting([confirmed(settings, "different-people", finding, remedy, leave_out)])

    count = counted(len(pairs), "pair")
    if obstacle:
        done = f"Of {count} of samples that look like one person's, neither was trained on when the other was held out."
        kept = replace(dataset, targets=replace(dataset.targets, twins=tuple((own.first, own.second) for own in pairs)))
    else:
        done = f"Kept {count} of samples in one fold, since they are so alike as to be one person's."
        kept = _with_groups_joined(dataset, pairs)
    warning = (
        f"the data of {_named(dataset, pairs, 1)} look like one person's, and were counted as such; a result's "
        "lookalikes.tsv lists every pair. If they are different people, say so with ⟦confirm different-people⟧."
    )
    step = Note("same-person", done, "step", _named(dataset, pairs, 500))
    return kept.noting([step, Note("same-person", warning, "warning")])


def _with_groups_joined(dataset: Dataset, pairs: list[Pair]) -> Dataset:
    targets = dataset.targets
    groups = _joined(targets.groups, pairs)
    members = [np.unique(targets.groups[groups == group]) for group in range(groups.max() + 1)]
    names = tuple(JOINED_BY.join(dataset.group_names[member] for member in own) for own in members)
    return replace(dataset, targets=replace(targets, groups=groups), group_names=names)


def are_maps_of_runs(dataset: Dataset) -> bool:
    """One subject's runs show the same stimuli, whose maps are rightly alike."""
    return key(dataset.group_name) in RUN_NAMES and not (dataset.targets.between or dataset.targets.timed)


def copied_run_notes(excerpts: dict[int, Floats], names: list[str], settings: DataSettings) -> list[Note]:
    """`excerpts` are each run's (scans, a few voxels) as they were read."""
    # From scan to scan, so that neither the anatomy nor a slow response that the runs share counts.
    steps = {run: np.diff(scans, axis=0).ravel() for run, scans in excerpts.items()}
    copies = [
        (names[a], names[b])
        for a, b in itertools.combinations(steps, 2)
        if len(steps[a]) == len(steps[b])
        if steps[a] @ steps[b] > _SAME_RUN_CORRELATION * np.linalg.norm(steps[a]) * np.linalg.norm(steps[b])
    ]
    if not copies:
        return []
    finding = f"Some runs are copies of others: {listed((f'{b} = {a}' for a, b in copies), 4)}."
    remedy = "A model would be tested on scans that it was trained on. Replace or remove the copies."
    return [confirmed(settings, "copies", finding, remedy)]


def _leaving_out(names: list[str], which: str = "them") -> tuple[str, Answer]:
    rules = [f"{SAMPLE}={name}" for name in names]
    remedy = f"Correct the files or the table, or leave {which} out, as with {option('drop', *rules[:4])}."
    return remedy, Answer(f"Leave {which} out", {"drop": rules})


def _why_not_joined(dataset: Dataset, pairs: list[Pair]) -> str | None:
    """Joining must not make one group of two sites, or turn a comparison between people into one within them."""
    targets = dataset.targets
    joined = replace(targets, groups=_joined(targets.groups, pairs))
    if np.bincount(targets.groups).max() > _MAX_MAPS_OF_A_PERSON * max(1, len(targets.classes)):
        return f"they differ in {dataset.group_name}, whose groups are too large to join"
    if joined.between != targets.between:
        return f"they differ in {dataset.target_name}"
    return None if joined.groups.max() > 0 else "only one group would be left"


def _joined(groups: Ints, pairs: list[Pair]) -> Ints:
    """The samples' groups once each pair is in one, numbered in their old order."""
    size = groups.max() + 1
    ends = groups[[pair.first for pair in pairs]], groups[[pair.second for pair in pairs]]
    _, component = connected_components(coo_array((np.ones(len(pairs)), ends), shape=(size, size)), directed=False)
    return recode(first_of(component)[component])[groups]


def _as_table(dataset: Dataset, pairs: list[Pair]) -> pd.DataFrame:
    rows = [(dataset.sample_names[pair.first], dataset.sample_names[pair.second], pair.correlation) for pair in pairs]
    return pd.DataFrame(rows, columns=["sample", "like", "r"])


def _named(dataset: Dataset, pairs: list[Pair], most: int) -> str:
    names = dataset.sample_names
    return listed((f"{names[own.first]} and {names[own.second]} (r = {own.correlation:.2f})" for own in pairs), most)
