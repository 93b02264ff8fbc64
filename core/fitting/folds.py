"""Cross-validation folds. They never split a group."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.arrays import Ints, divide, first_of, sum_by
from ..base.errors import Answer, InputError, listed
from ..base.messages import option
from ..base.notes import Note
from ..data.formats.cells import is_number
from ..data.targets import Targets

LEAVE_ONE_OUT = "leave-one-group-out"
MAX_LEFT_OUT_SINGLY = 20
USUAL_FOLDS = 10
INNER_FOLDS = 5
_DRAWS = 50
_RARE = 0.2  # of the samples

Splits = Iterable[tuple[Ints, Ints]]


@dataclass(frozen=True)
class Fold:
    train: Ints
    test: Ints


def make_folds(targets: Targets, cv: str | None, seed: int) -> list[Fold]:
    """The outer folds. Where `cv` would bias the score, safe folds are used instead."""
    n_groups = targets.n_groups
    wanted = int(cv) if cv and cv != LEAVE_ONE_OUT else None
    if wanted and wanted > n_groups:
        raise InputError(f"⟦cv⟧ asks for {wanted} folds, but there are only {n_groups} groups. Ask for fewer.")
    most = _most_folds(targets)
    if most is None:
        singly = cv == LEAVE_ONE_OUT or (cv is None and n_groups <= MAX_LEFT_OUT_SINGLY)
        count = n_groups if singly else wanted or USUAL_FOLDS
    else:
        count = min(wanted or USUAL_FOLDS, most)
    _require_every_class(targets)
    if count < 2:
        raise InputError(f"Regression between subjects needs at least 4 of them, and there are {n_groups}.")
    folds = _split(targets, count, seed)
    # A small site may fall into one fold by chance, which another draw avoids.
    for draw in range(1, _DRAWS if count < n_groups else 1):
        if not any(_unlearned_confounds(targets, fold) for fold in folds):
            break
        folds = _split(targets, count, (seed + draw) % 2**32)
    check_folds(targets, folds)
    return folds


def trained_on(folds: list[Fold]) -> Ints:
    return np.unique(np.concatenate([fold.train for fold in folds]))


def fold_notes(targets: Targets, cv: str | None, n_folds: int) -> list[Note]:
    """A note if `make_folds` overruled `cv`."""
    if cv in (None, str(n_folds)) or _most_folds(targets) is None:
        return []
    text = (
        f"Used {n_folds} {_stratified(targets)}folds in place of {option('cv', cv)}: between subjects, folds that "
        "unbalance the training set score below chance on noise."
    )
    return [Note("folds", text)]


def check_folds(targets: Targets, folds: list[Fold]) -> None:
    """Every fold must train on every class, and be able to free its held-out samples of the confounds."""
    for number, fold in enumerate(folds, 1):
        if (lacking := _lacking(targets, fold.train)) is not None:
            raise InputError(
                f"Fold {number} would be trained without {lacking}. Use more folds with ⟦cv⟧, or more data."
            )
    if unlearned := list(dict.fromkeys(name for fold in folds for name in _unlearned_confounds(targets, fold))):
        raise _uncorrectable(targets, unlearned)


def inner_folds(targets: Targets, train: Ints, seed: int) -> list[Fold]:
    """Folds within a training set, or none if it is too small to hold anything out."""
    inner = targets.take(train)
    if inner.groups.max() == 0:  # one run is left: its blocks are the best groups there are
        inner = Targets(inner.y, inner.classes, inner.blocks, inner.blocks)
    count = min(INNER_FOLDS, _most_folds(inner) or INNER_FOLDS, inner.n_groups)
    folds = _split(inner, count, seed) if count > 1 else []
    if any(_lacking(inner, fold.train) is not None for fold in folds):
        return []
    return [Fold(train[fold.train], train[fold.test]) for fold in folds]


def describe_folds(targets: Targets, n_folds: int, group: str) -> str:
    if n_folds == targets.n_groups:
        if group.lower() in ("run", "session", "subject", "participant"):
            return f"leave-one-{group.lower()}-out cross-validation"
        return f"leave-one-group-out cross-validation, by {group}"
    return f"{n_folds}-fold {_stratified(targets)}cross-validation, grouped by {group}"


def _stratified(targets: Targets) -> str:
    return "stratified " if targets.task.categorical else ""


def _groups_with_class(targets: Targets) -> Ints:
    """(groups, classes) 1 where the group holds the class."""
    return (sum_by(targets.groups, targets.coded) > 0).astype(int)


def _most_folds(targets: Targets) -> int | None:
    """How many folds a design that is (mostly) between subjects can bear; None for any other."""
    if not targets.task.categorical:
        return targets.n_groups // 2 if targets.between else None
    held = _groups_with_class(targets)
    return int(held.sum(axis=0).min()) if (held.sum(axis=1) > 1).mean() < 0.5 else None


def _require_every_class(targets: Targets) -> None:
    if not targets.task.categorical:
        return
    counts = _groups_with_class(targets).sum(axis=0)
    for name, count in zip(targets.classes, counts, strict=True):
        if count < 2:
            advice = "Leave it out with ⟦classes⟧, or check ⟦group⟧."
            if all(map(is_number, targets.classes)):
                advice = f"For a continuous target use ⟦task regression⟧. Otherwise: {advice}"
            raise InputError(
                f"The class '{name}' occurs in only one group, so it would be absent from training when that "
                f"group is held out. {advice}"
            )


def _lacking(targets: Targets, train: Ints) -> str | None:
    if not targets.task.categorical:
        return None if len(train) and np.ptp(targets.y[train]) > 0 else "any variation in the target"
    counts = np.bincount(targets.y[train], minlength=len(targets.classes))
    return None if counts.all() else f"the class '{targets.classes[counts.argmin()]}'"


def _unlearned_confounds(targets: Targets, fold: Fold) -> list[str]:
    """The coded confounds in which held-out samples differ as no training samples do, so that the effect is unknown."""
    if not targets.confounds:
        return []
    values = targets.covariates[:, 1:]
    scaled = divide(values - values[fold.train].mean(axis=0), values.std(axis=0))
    _, strengths, axes = np.linalg.svd(scaled[fold.train], full_matrices=False)
    learned = axes[strengths > 1e-8 * len(fold.train) ** 0.5]
    if len(learned) + 1 >= len(fold.train):  # the fit itself refuses so many confounds
        return []
    beyond = np.abs(scaled[fold.test] - scaled[fold.test] @ learned.T @ learned).max(axis=0) > 1e-6
    unseen = beyond & (np.ptp(values[fold.train], axis=0) == 0)
    return [name for name, own in zip(targets.confounds, unseen if unseen.any() else beyond, strict=True) if own]


def _uncorrectable(targets: Targets, names: list[str]) -> InputError:
    problem = (
        f"The confound {listed(names, 4)} occurs in held-out samples and in none that their model is trained on, so "
        "its effect is unknown and would not be removed."
    )
    are_categories = all("=" in name for name in names)
    if are_categories and sum(targets.confounds[name].mean() for name in names) < _RARE:
        return InputError(
            f"{problem} Leave out those few samples with {option('drop', *names)}, or merge small categories.",
            Answer("Leave those samples out", {"drop": names}),
        )
    return InputError(
        f"{problem} To remove it, hold out people instead of whole sites, with another ⟦group⟧. To test on unseen "
        "sites, leave it out of ⟦confounds⟧."
    )


def _split(targets: Targets, count: int, seed: int) -> list[Fold]:
    groups = targets.groups
    if count == groups.max() + 1:
        splits: Splits = ((np.flatnonzero(groups != group), np.flatnonzero(groups == group)) for group in range(count))
    else:
        splits = _shuffled_splits(targets, count, seed)
    return [Fold(_without_twins(targets, train, test), test) for train, test in splits if len(test)]


def _shuffled_splits(targets: Targets, count: int, seed: int) -> Splits:
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold  # slow to start

    groups = targets.groups
    y = pd.factorize(targets.y)[0]  # so that the order in which classes are named has no effect
    if not targets.task.categorical:
        return list(GroupKFold(count, shuffle=True, random_state=seed).split(y, groups=groups))
    if targets.between:
        labels = y[first_of(groups)]
        return [
            (np.flatnonzero(np.isin(groups, train)), np.flatnonzero(np.isin(groups, test)))
            for train, test in StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels)
        ]
    count = min(count, int(np.bincount(y).max()))
    return list(StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(y, y, groups))


def _without_twins(targets: Targets, train: Ints, test: Ints) -> Ints:
    if not targets.twins:
        return train
    pairs = np.array(targets.twins)
    return np.setdiff1d(train, pairs[np.isin(pairs, test).any(axis=1)])
