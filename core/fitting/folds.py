"""Cross-validation folds. They never split a group."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from ..base.arrays import Ints, divide, first_positions, sum_by
from ..base.errors import Answer, InputError, listed
from ..base.messages import option
from ..base.notes import Note
from ..data.formats.cells import is_number
from ..data.targets import Targets

LEAVE_ONE_OUT = "leave-one-group-out"
MAX_LEFT_OUT_SINGLY = 20
USUAL_FOLDS = 10
INNER_FOLDS = 5
_MAX_DRAWS = 50  # of folds, in search of some in which every confound can be learned
_RARE_SHARE = 0.2  # of the samples: categories that hold fewer may be left out

Splits = Iterable[tuple[Ints, Ints]]


@dataclass(frozen=True)
class Fold:
    """The positions of one fold's training and held-out samples."""

    train: Ints
    test: Ints


def make_folds(targets: Targets, cv: str | None, seed: int) -> list[Fold]:
    """Split the samples into the outer folds. Where `cv` would bias the score, safe folds are used instead."""
    n_folds = _count_folds(targets, cv)
    _require_every_class(targets)
    if n_folds < 2:
        raise InputError(f"Regression between subjects needs at least 4 of them, and there are {targets.n_groups}.")
    # A small site may fall into one fold by chance, which another draw avoids.
    n_draws = _MAX_DRAWS if n_folds < targets.n_groups else 1
    folds = _split(targets, n_folds, seed)
    for draw in range(1, n_draws):
        if not any(_unlearned_confounds(targets, fold) for fold in folds):
            break
        folds = _split(targets, n_folds, (seed + draw) % 2**32)
    check_folds(targets, folds)
    return folds


def _count_folds(targets: Targets, cv: str | None) -> int:
    """Choose the number of folds, from the setting `cv` and from what the design can bear."""
    n_groups = targets.n_groups
    requested = int(cv) if cv and cv != LEAVE_ONE_OUT else None
    if requested and requested > n_groups:
        raise InputError(f"⟦cv⟧ asks for {requested} folds, but there are only {n_groups} groups. Ask for fewer.")
    limit = _max_folds(targets)
    if limit is not None:
        return min(requested or USUAL_FOLDS, limit)
    if cv == LEAVE_ONE_OUT or (cv is None and n_groups <= MAX_LEFT_OUT_SINGLY):
        return n_groups
    return requested or USUAL_FOLDS


def training_samples(folds: list[Fold]) -> Ints:
    """List the samples that any fold trains on."""
    return np.unique(np.concatenate([fold.train for fold in folds]))


def fold_notes(targets: Targets, cv: str | None, n_folds: int) -> list[Note]:
    """Write a note if `make_folds` overruled `cv`."""
    if cv in (None, str(n_folds)) or _max_folds(targets) is None:
        return []
    text = (
        f"Used {n_folds} {_stratified_prefix(targets)}folds in place of {option('cv', cv)}: between subjects, folds "
        "that unbalance the training set score below chance on noise."
    )
    return [Note("folds", text)]


def check_folds(targets: Targets, folds: list[Fold]) -> None:
    """Refuse folds that do not train on every class, or cannot free their held-out samples of the confounds."""
    for number, fold in enumerate(folds, 1):
        missing = _missing_from_training(targets, fold.train)
        if missing is not None:
            raise InputError(
                f"Fold {number} would be trained without {missing}. Use more folds with ⟦cv⟧, or more data."
            )
    unlearned = [name for fold in folds for name in _unlearned_confounds(targets, fold)]
    if unlearned:
        raise _unlearned_confounds_error(targets, list(dict.fromkeys(unlearned)))


def inner_folds(targets: Targets, train: Ints, seed: int) -> list[Fold]:
    """Split a training set into folds. Return none if it is too small to hold anything out."""
    inner = targets.take(train)
    if inner.groups.max() == 0:  # one run is left: its blocks are the best groups there are
        inner = Targets(inner.y, inner.classes, inner.blocks, inner.blocks)
    count = min(INNER_FOLDS, _max_folds(inner) or INNER_FOLDS, inner.n_groups)
    folds = _split(inner, count, seed) if count > 1 else []
    if any(_missing_from_training(inner, fold.train) is not None for fold in folds):
        return []
    return [Fold(train[fold.train], train[fold.test]) for fold in folds]


def describe_folds(targets: Targets, n_folds: int, group: str) -> str:
    """Name the scheme of cross-validation, for a report. `group` is the word for a group, such as "run"."""
    if n_folds == targets.n_groups:
        if group.lower() in ("run", "session", "subject", "participant"):
            return f"leave-one-{group.lower()}-out cross-validation"
        return f"leave-one-group-out cross-validation, by {group}"
    return f"{n_folds}-fold {_stratified_prefix(targets)}cross-validation, grouped by {group}"


def _stratified_prefix(targets: Targets) -> str:
    return "stratified " if targets.task.categorical else ""


def _groups_with_class(targets: Targets) -> Ints:
    """Mark with 1 the classes that each group holds, as (groups, classes)."""
    return (sum_by(targets.groups, targets.coded) > 0).astype(int)


def _max_folds(targets: Targets) -> int | None:
    """Count the folds that a design (mostly) between subjects can bear. Return None for any other design."""
    if not targets.task.categorical:
        return targets.n_groups // 2 if targets.is_between_groups else None
    has_class = _groups_with_class(targets)
    share_of_mixed_groups = (has_class.sum(axis=1) > 1).mean()
    if share_of_mixed_groups >= 0.5:
        return None
    return int(has_class.sum(axis=0).min())


def _require_every_class(targets: Targets) -> None:
    """Refuse a class that occurs in only one group."""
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


def _missing_from_training(targets: Targets, train: Ints) -> str | None:
    """Name what these training samples lack, such as a class, or return None."""
    if not targets.task.categorical:
        return None if len(train) and np.ptp(targets.y[train]) > 0 else "any variation in the target"
    counts = np.bincount(targets.y[train], minlength=len(targets.classes))
    return None if counts.all() else f"the class '{targets.classes[counts.argmin()]}'"


def _unlearned_confounds(targets: Targets, fold: Fold) -> list[str]:
    """Name the coded confounds whose effect is unknown, since held-out samples differ as no training samples do."""
    targets = targets.with_sites_as_confounds()
    if not targets.confounds:
        return []
    values = targets.covariates[:, 1:]
    scaled = divide(values - values[fold.train].mean(axis=0), values.std(axis=0))
    _, singular_values, axes = np.linalg.svd(scaled[fold.train], full_matrices=False)
    learned_axes = axes[singular_values > 1e-8 * len(fold.train) ** 0.5]
    if len(learned_axes) + 1 >= len(fold.train):  # the fit itself refuses so many confounds
        return []
    is_off_axes = np.abs(scaled[fold.test] - scaled[fold.test] @ learned_axes.T @ learned_axes).max(axis=0) > 1e-6
    is_unseen = is_off_axes & (np.ptp(values[fold.train], axis=0) == 0)
    is_to_blame = (
        is_unseen if is_unseen.any() else is_off_axes
    )  # a category that training never saw is the plainest cause
    return [name for name, blamed in zip(targets.confounds, is_to_blame, strict=True) if blamed]


def _unlearned_confounds_error(targets: Targets, names: list[str]) -> InputError:
    """Build the error for confounds that cannot be learned, with advice that depends on how rare they are."""
    is_harmonised = targets.sites is not None and names[0] in targets.sites.indicators
    noun, setting = ("site", "harmonise") if is_harmonised else ("confound", "confounds")
    confounds = targets.with_sites_as_confounds().confounds
    problem = (
        f"The {noun} {listed(names, 4)} occurs in held-out samples and in none that their model is trained on, so "
        "its effect is unknown and would not be removed."
    )
    are_categories = all("=" in name for name in names)
    if are_categories and sum(confounds[name].mean() for name in names) < _RARE_SHARE:
        return InputError(
            f"{problem} Leave out those few samples with {option('drop', *names)}, or merge small categories.",
            Answer("Leave those samples out", {"drop": names}),
        )
    return InputError(
        f"{problem} To remove it, hold out people instead of whole sites, with another ⟦group⟧. To test on unseen "
        f"sites, leave it out of ⟦{setting}⟧; or train without one site, and apply the model to it with ⟦reference⟧."
    )


def _split(targets: Targets, count: int, seed: int) -> list[Fold]:
    """Deal the groups out into `count` folds."""
    groups = targets.groups
    if count == groups.max() + 1:
        splits: Splits = ((np.flatnonzero(groups != group), np.flatnonzero(groups == group)) for group in range(count))
    else:
        splits = _shuffled_splits(targets, count, seed)
    return [Fold(_without_held_out_people(targets, train, test), test) for train, test in splits if len(test)]


def _shuffled_splits(targets: Targets, count: int, seed: int) -> Splits:
    """Split the groups at random, and for classes so that each fold has its share of each."""
    groups = targets.groups
    y = pd.factorize(targets.y)[0]  # so that the order in which classes are named has no effect
    if not targets.task.categorical:
        return _splits_by("GroupKFold", count, seed, None, tuple(groups.tolist()))
    if targets.is_between_groups:
        labels = y[first_positions(groups)]
        return [
            (np.flatnonzero(np.isin(groups, train)), np.flatnonzero(np.isin(groups, test)))
            for train, test in _splits_by("StratifiedKFold", count, seed, tuple(labels.tolist()), None)
        ]
    count = min(count, int(np.bincount(y).max()))
    return _splits_by("StratifiedGroupKFold", count, seed, tuple(y.tolist()), tuple(groups.tolist()))


@lru_cache(maxsize=64)
def _splits_by(
    splitter: str, count: int, seed: int, y: tuple[int, ...] | None, groups: tuple[int, ...] | None
) -> Splits:
    """Ask one of scikit-learn's splitters. Every method, modality and region asks for the same inner folds."""
    from sklearn import model_selection  # slow to start

    return list(
        getattr(model_selection, splitter)(count, shuffle=True, random_state=seed).split(y or groups, y, groups)
    )


def _without_held_out_people(targets: Targets, train: Ints, test: Ints) -> Ints:
    """Drop the training samples that are of the same person as a held-out one."""
    if not targets.same_person_pairs:
        return train
    pairs = np.array(targets.same_person_pairs)
    return np.setdiff1d(train, pairs[np.isin(pairs, test).any(axis=1)])
