"""People who are in both of two data sets. Each must be predicted by a model that has not seen them."""

import re

import numpy as np

from ..base.arrays import divide, mean_by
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


def transfer_folds(
    first: Dataset, second: Dataset, joined: Dataset, settings: ModelSettings, new: ApplySettings
) -> tuple[list[Fold], list[Note]]:
    """Folds of `joined`, which holds the first data set's samples and then the second's, that test the second's."""
    n = len(first.X)
    alike = _alike_across(first, joined)
    _refuse_copies(joined, second, alike)
    twins = _twins(first, second, alike, new)
    shared = set().union(*twins)
    held_out = _held_out_with(first, shared, settings)

    left_out = [frozenset().union(*(held_out[group] for group in own)) for own in twins]
    folds = []
    for groups in dict.fromkeys(left_out):
        tested = [group for group, own in enumerate(left_out) if own == groups]
        train = np.flatnonzero(~np.isin(first.targets.groups, list(groups)))
        folds.append(Fold(train, n + np.flatnonzero(np.isin(second.targets.groups, tested))))
    names = listed((second.group_names[group] for group, own in enumerate(twins) if own), 4)
    try:
        check_folds(joined.targets, folds)
    except InputError:
        if not shared:
            raise
        raise InputError(
            f"Both data sets hold {names}, and too little is left to train on without them. If they are other people "
            "under the same names, say so with ⟦new_subjects⟧.",
            Answer("They are other people", {"new_subjects": True}),
        ) from None
    if not shared:
        return folds, []
    count = counted(sum(map(bool, twins)), "group")
    notes = [
        Note("shared-groups", f"{count} in both data sets: each was predicted by a model fitted without it.", "step")
    ]
    if not new.new_subjects:
        text = f"Both data sets hold {names}. If those are other people under the same names, use ⟦new_subjects⟧."
        notes.append(Note("shared-groups", text, "notice"))
    return folds, notes


def _alike_across(first: Dataset, joined: Dataset) -> list[tuple[int, int]]:
    """Pairs of a training sample and a new one, each by its row in its own data set, that stand out as alike."""
    targets, n = joined.targets, len(first.X)
    if are_maps_of_runs(first):
        return []
    explained = np.column_stack([targets.coded, np.arange(len(targets.y)) < n])
    pairs = find_lookalikes(joined.X, targets.groups, explained)
    return [(pair.first, pair.second - n) for pair in pairs if pair.first < n <= pair.second]


def _refuse_copies(joined: Dataset, second: Dataset, alike: list[tuple[int, int]]) -> None:
    """By their values, since a copy may have been saved again under another name or in another format."""
    X, n = thinned_copy(joined.X), len(joined.X) - len(second.X)
    centred = X - X[:n].mean(axis=0)
    centred = centred if joined.regions.shares_units else divide(centred, centred.std(axis=0))
    units = divide(centred, np.linalg.norm(centred, axis=1, keepdims=True) * (np.ptp(X, axis=1, keepdims=True) > 0))
    if X.shape[1] < MIN_FEATURES:  # other people's few values can be as alike by chance
        is_copy = np.isin(np.arange(n, len(X)), [pair.second for pair in exact_copies(X) if pair.first < n])
    else:
        stretches = np.array_split(units[n:], 1 + len(second.X) // 1000)
        is_copy = np.concatenate([(own @ units[:n].T).max(axis=1) for own in stretches]) > COPY_CORRELATION
    if second.targets.timed:  # a run that was processed again is alike scan for scan, as no other run is
        has_twin = np.isin(np.arange(len(second.X)), [row for _, row in alike])
        is_copy |= (mean_by(second.targets.groups, has_twin) > 0.5)[second.targets.groups]
    copies = [second.sample_names[row] for row in np.flatnonzero(is_copy)]
    if not copies:
        return
    rules = [f"{SAMPLE}={name}" for name in copies]
    can_drop = not second.targets.timed and len(copies) < len(second.X)
    example = f", as with {option('drop', *rules[:4])}" * can_drop
    raise InputError(
        f"The model was trained on {len(copies)} of the new data's {len(second.X)} samples ({listed(copies, 3)}), so "
        f"its scores would be too high. Leave those out{example}.",
        *([Answer("Leave them out", {"drop": rules})] if can_drop else []),
    )


def _twins(first: Dataset, second: Dataset, alike: list[tuple[int, int]], new: ApplySettings) -> list[set[int]]:
    """For each new group, the training groups that hold one of its people, by their names or by their images."""
    twins: list[set[int]] = [set() for _ in second.group_names]
    if not new.new_subjects:
        known: dict[str, set[int]] = {}
        for group, name in _names(first):
            known.setdefault(name, set()).add(group)
        for group, name in _names(second):
            twins[group] |= known.get(name, set())
    if not (first.targets.timed or "different-people" in new.confirm):
        for trained, row in alike:
            twins[second.targets.groups[row]].add(int(first.targets.groups[trained]))
    return twins


def _names(dataset: Dataset) -> set[tuple[int, str]]:
    """Each group with its name, and with those of its people. Subject 1 is sub-01."""
    named = [(group, part) for group, name in enumerate(dataset.group_names) for part in name.split(JOINED_BY)]
    named += [(int(group), name) for group, name in zip(dataset.targets.groups, dataset.people, strict=False) if name]
    return {
        (group, value_key(re.sub(r"^(sub(j|ject)?|run)[-_]?(?=\d)|^sub-", "", name_key(name)))) for group, name in named
    }


def _held_out_with(first: Dataset, shared: set[int], settings: ModelSettings) -> dict[int, set[int]]:
    """For each shared group, those that are held out with it.

    Between subjects, holding out one at a time unbalances the classes and scores below chance, so the analysis's own
    folds are used.
    """
    if (not first.targets.between and len(shared) <= _MAX_LEFT_OUT_SINGLY) or len(shared) < 2:
        return {group: {group} for group in shared}
    folds = make_folds(first.targets, settings.cv, settings.seed)
    together = [shared & set(first.targets.groups[fold.test].tolist()) for fold in folds]
    return {group: own for own in together for group in own}
