"""People who are in both of two data sets. Each must be predicted by a model that has not seen them."""

import re

import numpy as np

from ..base.arrays import Bools, divide, mean_by
from ..base.errors import Answer, InputError, counted, listed
from ..base.messages import option
from ..base.notes import Note
from ..data.dataset import Dataset
from ..data.formats.cells import name_key, value_key
from ..data.layouts.design import SAMPLE
from ..data.sampling.lookalikes import COPY_CORRELATION, MIN_FEATURES, exact_copies, find_lookalikes, thinned_copy
from ..data.sampling.repeats import JOINED_BY, are_maps_of_runs
from ..fitting.folds import Fold, check_folds, make_folds
from ..settings import ApplySettings, ModelSettings

_MAX_LEFT_OUT_SINGLY = 100
_NAME_PREFIX = re.compile(r"^(sub(j|ject)?|run)[-_]?(?=\d)|^sub-")


def transfer_folds(
    training: Dataset, new: Dataset, joined: Dataset, settings: ModelSettings, new_settings: ApplySettings
) -> tuple[list[Fold], list[Note]]:
    """Make folds that test every new sample on a model that was fitted without that sample's person.

    `joined` holds the training samples and then the new ones. If the two share nobody, there is one fold.
    New samples that copy training samples are refused, and so are folds that leave too little to train on.
    """
    lookalikes = _find_lookalikes_across(training, joined)
    _refuse_copies(joined, new, lookalikes)
    matches = _match_groups(training, new, lookalikes, new_settings)
    folds = _folds_leaving_out_matches(training, new, matches, settings)
    shared_names = [new.group_names[group] for group, matched in enumerate(matches) if matched]
    names = listed(shared_names, 4)
    try:
        check_folds(joined.targets, folds)
    except InputError:
        if not shared_names:
            raise
        raise InputError(
            f"Both data sets hold {names}, and too little is left to train on without them. If they are other people "
            "under the same names, say so with ⟦new_subjects⟧.",
            Answer("They are other people", {"new_subjects": True}),
        ) from None
    if not shared_names:
        return folds, []
    text = f"{counted(len(shared_names), 'group')} in both data sets: each was predicted by a model fitted without it."
    notes = [Note("shared-groups", text, "step")]
    if not new_settings.new_subjects:
        text = f"Both data sets hold {names}. If those are other people under the same names, use ⟦new_subjects⟧."
        notes.append(Note("shared-groups", text, "notice"))
    return folds, notes


def _folds_leaving_out_matches(
    training: Dataset, new: Dataset, matches: list[set[int]], settings: ModelSettings
) -> list[Fold]:
    """Make a fold for each set of training groups that must be left out, which tests the new groups that need it."""
    held_out_with = _held_out_with(training, set().union(*matches), settings)
    tested_without: dict[frozenset[int], list[int]] = {}
    for new_group, matched in enumerate(matches):
        left_out = frozenset().union(*(held_out_with[group] for group in matched))
        tested_without.setdefault(left_out, []).append(new_group)
    folds = []
    for left_out, tested in tested_without.items():
        train = np.flatnonzero(~np.isin(training.targets.groups, list(left_out)))
        test = len(training.X) + np.flatnonzero(np.isin(new.targets.groups, tested))
        folds.append(Fold(train, test))
    return folds


def _find_lookalikes_across(training: Dataset, joined: Dataset) -> list[tuple[int, int]]:
    """Find pairs of a training sample and a new one that stand out as alike, each by its row in its own data set."""
    if are_maps_of_runs(training):
        return []
    targets, n_training = joined.targets, len(training.X)
    is_training = np.arange(len(targets.y)) < n_training
    pairs = find_lookalikes(joined.X, targets.groups, np.column_stack([targets.coded, is_training]))
    return [(pair.first, pair.second - n_training) for pair in pairs if pair.first < n_training <= pair.second]


def _mark_copies(joined: Dataset, n_training: int) -> Bools:
    """Mark the new samples that copy a training sample.

    This goes by their values, since a copy may have been saved again under another name or in another format.
    """
    X = thinned_copy(joined.X)
    if X.shape[1] < MIN_FEATURES:  # other people's few values can correlate as highly by chance
        copied_rows = [pair.second for pair in exact_copies(X) if pair.first < n_training]
        return np.isin(np.arange(n_training, len(X)), copied_rows)
    centred = X - X[:n_training].mean(axis=0)
    if not joined.regions.shares_units:
        centred = divide(centred, centred.std(axis=0))
    is_flat = np.ptp(X, axis=1, keepdims=True) == 0
    lengths = np.where(is_flat, 0, np.linalg.norm(centred, axis=1, keepdims=True))
    directions = divide(centred, lengths)
    training, new = directions[:n_training], directions[n_training:]
    batches = np.array_split(new, 1 + len(new) // 1000)
    highest_correlations = np.concatenate([(batch @ training.T).max(axis=1) for batch in batches])
    return np.asarray(highest_correlations > COPY_CORRELATION)


def _refuse_copies(joined: Dataset, new: Dataset, lookalikes: list[tuple[int, int]]) -> None:
    """Refuse new samples that the model was trained on, and offer to leave them out where others would remain."""
    is_copy = _mark_copies(joined, n_training=len(joined.X) - len(new.X))
    if new.targets.timed:  # a run that was processed again is alike scan for scan, as no other run is
        has_lookalike = np.isin(np.arange(len(new.X)), [row for _, row in lookalikes])
        is_copied_run = mean_by(new.targets.groups, has_lookalike) > 0.5
        is_copy |= is_copied_run[new.targets.groups]
    copies = [new.sample_names[row] for row in np.flatnonzero(is_copy)]
    if not copies:
        return
    text = (
        f"The model was trained on {len(copies)} of the new data's {len(new.X)} samples ({listed(copies, 3)}), so "
        "its scores would be too high. Leave those out"
    )
    if new.targets.timed or len(copies) == len(new.X):
        raise InputError(f"{text}.")
    rules = [f"{SAMPLE}={name}" for name in copies]
    raise InputError(f"{text}, as with {option('drop', *rules[:4])}.", Answer("Leave them out", {"drop": rules}))


def _match_groups(
    training: Dataset, new: Dataset, lookalikes: list[tuple[int, int]], new_settings: ApplySettings
) -> list[set[int]]:
    """For each new group, find the training groups that hold one of its people, by their names or their images."""
    matches: list[set[int]] = [set() for _ in new.group_names]
    if not new_settings.new_subjects:
        training_groups: dict[str, set[int]] = {}
        for group, key in _name_keys(training):
            training_groups.setdefault(key, set()).add(group)
        for group, key in _name_keys(new):
            matches[group] |= training_groups.get(key, set())
    if not (training.targets.timed or "different-people" in new_settings.confirm):
        for training_row, new_row in lookalikes:
            matches[new.targets.groups[new_row]].add(int(training.targets.groups[training_row]))
    return matches


def _name_keys(dataset: Dataset) -> set[tuple[int, str]]:
    """Pair each group with a key for its name, and for those of its people. '1' and 'sub-01' have the same key."""
    names = []
    for group, joined_names in enumerate(dataset.group_names):
        names += [(group, name) for name in joined_names.split(JOINED_BY)]
    for group, person in zip(dataset.targets.groups.tolist(), dataset.people, strict=False):
        if person:
            names.append((group, person))
    return {(group, value_key(_NAME_PREFIX.sub("", name_key(name)))) for group, name in names}


def _held_out_with(training: Dataset, shared: set[int], settings: ModelSettings) -> dict[int, set[int]]:
    """For each training group that the new data share, choose the groups that are held out with it.

    Between subjects, holding out one at a time unbalances the classes and scores below chance, so the analysis's own
    folds are used.
    """
    if (not training.targets.is_between_groups and len(shared) <= _MAX_LEFT_OUT_SINGLY) or len(shared) < 2:
        return {group: {group} for group in shared}
    folds = make_folds(training.targets, settings.cv, settings.seed)
    shared_by_fold = [shared & set(training.targets.groups[fold.test].tolist()) for fold in folds]
    return {group: groups for groups in shared_by_fold for group in groups}
