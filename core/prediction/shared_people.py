"""People in both the training data and the new data. Each must be predicted by a model that has not seen them."""

import numpy as np

from ..base.arrays import Bools, mean_by
from ..base.errors import Answer, InputError, counted, listed
from ..base.messages import option
from ..base.notes import Note
from ..data.dataset import Dataset
from ..data.layouts.design import SAMPLE
from ..fitting.folds import Fold, check_folds, make_folds
from ..settings import ApplySettings, ModelSettings
from .roster import Roster, name_keys

_MAX_LEFT_OUT_SINGLY = 100

Matches = list[set[int]]  # for each new group, the training groups that hold one of its people


def match_people(roster: Roster, new: Dataset, covered: Bools, settings: ApplySettings) -> Matches:
    """Find the new data's people among the training groups, by their names or their likeness. Refuse copies.

    `new` is on the model's features, of which it has those that are `covered`.
    """
    lookalikes = roster.lookalikes(new.X, covered, new.targets)
    _refuse_copies(new, roster.copies(new.X, covered), lookalikes)
    matches: Matches = [set() for _ in new.group_names]
    if not settings.new_subjects:
        for group, key in name_keys(new):
            matches[group].update(roster.names.get(key, ()))
    if not (new.targets.timed or "different-people" in settings.confirm):
        for training_row, new_row in lookalikes:
            matches[new.targets.groups[new_row]].add(int(roster.groups[training_row]))
    return matches


def shared_names(new: Dataset, matches: Matches) -> list[str]:
    return [name for name, matched in zip(new.group_names, matches, strict=True) if matched]


def folds_without_shared(
    training: Dataset, new: Dataset, matches: Matches, settings: ModelSettings, answer: Answer
) -> list[Fold]:
    """Make a fold for each set of training groups that must be left out. Its `test` are rows of the new data.

    If too little is left to train on, `answer` is offered.
    """
    held_out_with = _held_out_with(training, set().union(*matches), settings)
    tested_without: dict[frozenset[int], list[int]] = {}
    for new_group, matched in enumerate(matches):
        left_out = frozenset().union(*(held_out_with[group] for group in matched))
        tested_without.setdefault(left_out, []).append(new_group)

    folds = []
    for left_out, tested in tested_without.items():
        is_left_out = np.isin(training.targets.groups, list(left_out))
        train = np.flatnonzero(~is_left_out)
        if left_out:
            _require_enough(training, Fold(train, np.flatnonzero(is_left_out)), shared_names(new, matches), answer)
        folds.append(Fold(train, np.flatnonzero(np.isin(new.targets.groups, tested))))
    return folds


def shared_people_notes(names: list[str], settings: ApplySettings) -> list[Note]:
    """Report that the groups with these names were predicted by refitted models."""
    text = f"With {counted(len(names), 'group')} in both data sets, each was predicted by a model fitted without it."
    notes = [Note("shared-groups", text, "step")]
    if not settings.new_subjects:
        text = (
            f"Both data sets hold groups named {listed(names, 4)}. "
            "If those are other people under the same names, use ⟦new_subjects⟧."
        )
        notes.append(Note("shared-groups", text, "notice"))
    return notes


def as_other_people(roster: Roster, new: Dataset, settings: ApplySettings) -> Answer:
    """Make the answer that shared people are others after all: those who share names first, and then look-alikes."""
    shares_names = not settings.new_subjects and any(key in roster.names for _, key in name_keys(new))
    return Answer(
        "They are other people", {"new_subjects": True} if shares_names else {"confirm": ["different-people"]}
    )


def setting_of(answer: Answer) -> str:
    """Mark the setting that an answer of `as_other_people` stands for."""
    return "⟦new_subjects⟧" if "new_subjects" in answer.settings else "⟦confirm different-people⟧"


def _require_enough(training: Dataset, fold: Fold, names: list[str], answer: Answer) -> None:
    try:
        check_folds(training.targets, [fold])
    except InputError:
        raise InputError(
            f"Both data sets hold {listed(names, 4)}, and too little is left to train on without them. If they are "
            f"other people, say so with {setting_of(answer)}.",
            answer,
        ) from None


def _refuse_copies(new: Dataset, is_copy: Bools, lookalikes: list[tuple[int, int]]) -> None:
    """Refuse new samples that the model was trained on, and offer to leave them out where others would remain."""
    if new.targets.timed:  # a run that was processed again is alike scan for scan, as no other run is
        has_lookalike = np.isin(np.arange(len(new.X)), [row for _, row in lookalikes])
        is_copied_run = mean_by(new.targets.groups, has_lookalike) > 0.5
        is_copy = is_copy | is_copied_run[new.targets.groups]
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
