"""Cross-decoding within the folds: fit on some classes of the training groups, and score others of the rest."""

from dataclasses import replace

import numpy as np

from ..base.errors import InputError, listed
from ..data.dataset import Dataset
from ..data.formats.cells import value_key
from ..data.targets import Targets
from ..evidence.cross_permutations import CrossExchangeability
from ..evidence.exchangeability import Exchangeability
from ..fitting.folds import Fold, check_folds, make_folds
from ..settings import ModelSettings, RunSettings


def exchangeability_of(dataset: Dataset, folds: list[Fold]) -> Exchangeability:
    """Find how a data set's targets may be permuted, whether or not it is a cross-decoding."""
    return CrossExchangeability(dataset.targets, folds) if dataset.test_classes else Exchangeability(dataset.targets)


def check_test_classes(tested: tuple[str, ...], classes: tuple[str, ...] | list[str]) -> None:
    """Refuse test classes that are not distinct, or not one for each training class."""
    if len(tested) != len(classes) or len(set(map(value_key, tested))) < len(tested):
        raise InputError(
            f"⟦test_classes⟧ stand for the classes ({listed(classes) or 'which ⟦classes⟧ must name'}) in their order, "
            f"so they need another name for each, but they are {listed(tested)}."
        )


def with_both_contrasts(settings: RunSettings) -> RunSettings:
    """Make the settings that read the training classes and then the test classes, as one data set."""
    if not settings.test_classes:
        return settings
    if settings.task == "regression":
        raise InputError("⟦test_classes⟧ cannot be used with ⟦task regression⟧.")
    check_test_classes(settings.test_classes, settings.classes)
    training_keys = set(map(value_key, settings.classes))
    if both := [name for name in settings.test_classes if value_key(name) in training_keys]:
        raise InputError(f"{listed(both)} is in both ⟦classes⟧ and ⟦test_classes⟧. The test classes must be others.")
    return settings.but(classes=(*settings.classes, *settings.test_classes))


def cross_decoding_folds(both: Targets, settings: ModelSettings) -> tuple[Targets, list[Fold]]:
    """Make folds that train on the first half of the classes in `both`, and test on the second half.

    They are the folds of the training classes alone, and groups that hold only test classes are dealt out among them.
    Also return targets in which each test class has the code of the class that it stands for.
    """
    n_classes = len(both.classes) // 2
    targets = replace(both, y=both.y % n_classes, classes=both.classes[:n_classes])
    train_rows, test_rows = np.flatnonzero(both.y < n_classes), np.flatnonzero(both.y >= n_classes)
    training_folds = make_folds(targets.take(train_rows), settings.cv, settings.seed)
    fold_of_group = np.arange(both.n_groups) % len(training_folds)
    for number, fold in enumerate(training_folds):
        fold_of_group[both.groups[train_rows[fold.test]]] = number

    fold_of_test_row = fold_of_group[both.groups[test_rows]]
    folds = []
    for number, fold in enumerate(training_folds):
        test = test_rows[fold_of_test_row == number]
        if len(test):
            folds.append(Fold(train_rows[fold.train], test))
    check_folds(targets, folds)
    return targets, folds


def as_cross_decoding(both: Dataset, settings: ModelSettings) -> tuple[Dataset, list[Fold]]:
    """Recode a data set of training and test classes for cross-decoding, and make its folds."""
    targets, folds = cross_decoding_folds(both.targets, settings)
    return replace(both, targets=targets, test_classes=both.targets.classes[len(targets.classes) :]), folds
