"""What to do about samples that are copies, or one person's under two names."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...base.arrays import Floats, Ints, first_positions, mean_ranks, recode
from ...base.errors import counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import require_confirmation
from ..dataset import Dataset
from ..formats.cells import name_key
from ..layouts.design import RUN_NAMES
from .lookalikes import MIN_FEATURES, Pair, exact_copies, find_lookalikes
from .odd_maps import offer_to_drop

JOINED_BY = " + "  # between the names of groups that were found to be one person
_SAME_RUN_CORRELATION = 0.98
_RARE_PAIRS = 0.02  # pairs per sample: so few change no test, and need only be kept out of each other's training
_MAX_MAPS_OF_A_PERSON = 10  # for each class; larger groups are sites


def keep_people_together(dataset: Dataset, settings: DataSettings) -> Dataset:
    """Keep copies and look-alikes out of each other's training data, by joining their groups where that can be done."""
    # Rounded values of a few measures can agree by chance.
    is_narrow_table = dataset.regions.table_modalities and dataset.X.shape[1] < MIN_FEATURES
    copies = [] if is_narrow_table else exact_copies(dataset.X)
    if copies:
        names = dataset.sample_names
        equal = [f"{names[pair.second]} = {names[pair.first]}" for pair in copies]
        finding = f"Some maps are exact copies of others: {listed(equal, 4)}."
        remedy, leave_out = offer_to_drop([names[pair.second] for pair in copies])
        dataset = dataset.with_notes([require_confirmation(settings, "copies", finding, remedy, leave_out)])

    copied = {pair.second for pair in copies}
    alike = [pair for pair in _lookalikes_in(dataset) if pair.second not in copied]
    if alike:
        alike.sort(key=lambda pair: -pair.correlation)
        dataset = replace(dataset, lookalikes=_pair_table(dataset, alike))
        dataset = _guard_against_lookalikes(dataset, alike, settings)
    if not copies:
        return dataset
    if _why_not_joined(dataset, copies):
        return _with_pairs_marked(dataset, copies)
    return _with_groups_joined(dataset, copies)


def _lookalikes_in(dataset: Dataset) -> list[Pair]:
    """Find look-alikes, allowing for the target but not for the confounds.

    A continuous target counts by its ranks, or a few huge scores would decide.
    """
    if are_maps_of_runs(dataset):
        return []
    targets = dataset.targets
    explained = targets.coded if targets.task.categorical else mean_ranks(targets.y)[:, None]
    return find_lookalikes(dataset.X, targets.groups, explained)


def _guard_against_lookalikes(dataset: Dataset, pairs: list[Pair], settings: DataSettings) -> Dataset:
    """Join the groups of each pair. If that cannot be done, mark the pairs if they are few, and ask about many."""
    obstacle = _why_not_joined(dataset, pairs)
    are_many = len(pairs) > max(2, _RARE_PAIRS * len(dataset.X))
    all_pairs = _describe_pairs(dataset, pairs, 500)
    if "different-people" in settings.confirm or (obstacle and are_many):
        finding = f"Some samples in different groups are so alike as to be one person's: {all_pairs}."
        later = list(dict.fromkeys(dataset.sample_names[pair.second] for pair in pairs))
        remedy, leave_out = offer_to_drop(later, "the second of each")
        if obstacle:
            remedy = f"They cannot be kept in one fold, since {obstacle}. {remedy}"
        return dataset.with_notes([require_confirmation(settings, "different-people", finding, remedy, leave_out)])

    count = counted(len(pairs), "pair")
    if obstacle:
        text = f"In {count} of samples that look like one person's, neither was trained on when the other was held out."
        guarded = _with_pairs_marked(dataset, pairs)
    else:
        text = f"Kept {count} of samples in one fold, since they are so alike as to be one person's."
        guarded = _with_groups_joined(dataset, pairs)
    warning = (
        f"the data of {_describe_pairs(dataset, pairs, 1)} look like one person's, and were counted as such; "
        "a result's lookalikes.tsv lists every pair. If they are different people, say so with "
        "⟦confirm different-people⟧."
    )
    step = Note("same-person", text, "step", all_pairs)
    return guarded.with_notes([step, Note("same-person", warning, "warning")])


def _with_pairs_marked(dataset: Dataset, pairs: list[Pair]) -> Dataset:
    """Mark each pair as one person's, so that folds train on neither while the other is held out."""
    marked = (*dataset.targets.same_person_pairs, *((pair.first, pair.second) for pair in pairs))
    return replace(dataset, targets=replace(dataset.targets, same_person_pairs=marked))


def _with_groups_joined(dataset: Dataset, pairs: list[Pair]) -> Dataset:
    """Merge the groups that the pairs link, and name each new group after its members."""
    targets = dataset.targets
    groups = _join_groups(targets.groups, pairs)
    old_groups_by_new = [np.unique(targets.groups[groups == group]) for group in range(groups.max() + 1)]
    names = tuple(JOINED_BY.join(dataset.group_names[old] for old in old_groups) for old_groups in old_groups_by_new)
    return replace(dataset, targets=replace(targets, groups=groups), group_names=names)


def are_maps_of_runs(dataset: Dataset) -> bool:
    """Tell whether the samples are maps of one subject's runs, which share stimuli and are rightly alike."""
    targets = dataset.targets
    return name_key(dataset.group_name) in RUN_NAMES and not (targets.is_between_groups or targets.timed)


def copied_run_notes(excerpts: dict[int, Floats], names: list[str], settings: DataSettings) -> list[Note]:
    """Ask about runs that are copies of others. `excerpts` has each run's (scans, a few voxels) before cleaning."""
    # Changes from scan to scan are compared, so that neither the anatomy nor a slow response that runs share counts.
    changes = {run: np.diff(scans, axis=0).ravel() for run, scans in excerpts.items()}
    copies = []
    for earlier, later in itertools.combinations(changes, 2):
        if _are_nearly_parallel(changes[earlier], changes[later]):
            copies.append(f"{names[later]} = {names[earlier]}")
    if not copies:
        return []
    finding = f"Some runs are copies of others: {listed(copies, 4)}."
    remedy = "A model would be tested on scans that it was trained on. Replace or remove the copies."
    return [require_confirmation(settings, "copies", finding, remedy)]


def _are_nearly_parallel(first: Floats, second: Floats) -> bool:
    if len(first) != len(second):
        return False
    return bool(first @ second > _SAME_RUN_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second))


def _why_not_joined(dataset: Dataset, pairs: list[Pair]) -> str | None:
    """Say why the pairs' groups cannot be joined. None if they can.

    Joining must not make one group of two sites, or turn a comparison between people into one within them.
    """
    targets = dataset.targets
    joined = replace(targets, groups=_join_groups(targets.groups, pairs))
    if np.bincount(targets.groups).max() > _MAX_MAPS_OF_A_PERSON * max(1, len(targets.classes)):
        return f"they differ in {dataset.group_name}, whose groups are too large to join"
    if joined.is_between_groups != targets.is_between_groups:
        return f"they differ in {dataset.target_name}"
    return None if joined.groups.max() > 0 else "only one group would be left"


def _join_groups(groups: Ints, pairs: list[Pair]) -> Ints:
    """Renumber the samples' groups so that each pair is in one. The groups keep their order."""
    n_groups = groups.max() + 1
    first_groups = groups[[pair.first for pair in pairs]]
    second_groups = groups[[pair.second for pair in pairs]]
    links = coo_array((np.ones(len(pairs)), (first_groups, second_groups)), shape=(n_groups, n_groups))
    _, component = connected_components(links, directed=False)
    lowest_linked_group = first_positions(component)[component]
    return recode(lowest_linked_group)[groups]


def _pair_table(dataset: Dataset, pairs: list[Pair]) -> pd.DataFrame:
    rows = [(dataset.sample_names[pair.first], dataset.sample_names[pair.second], pair.correlation) for pair in pairs]
    return pd.DataFrame(rows, columns=["sample", "like", "r"])


def _describe_pairs(dataset: Dataset, pairs: list[Pair], most: int) -> str:
    names = dataset.sample_names
    texts = [f"{names[pair.first]} and {names[pair.second]} (r = {pair.correlation:.2f})" for pair in pairs]
    return listed(texts, most)
