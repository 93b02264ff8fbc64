"""Cross-decoding within the folds: fit on some classes of the training groups, and score others of the rest."""

from dataclasses import replace

import numpy as np

from ..base.errors import InputError, listed
from ..data.dataset import Dataset
from ..data.formats.cells import value_key
from ..data.targets import Targets
from ..fitting.folds import Fold, check_folds, make_folds
from ..settings import ModelSettings, RunSettings

NO_PERMUTATIONS = "In cross-decoding the training and test samples are not exchangeable, so the interval decides."


def check_test_classes(tested: tuple[str, ...], classes: tuple[str, ...] | list[str]) -> None:
    if len(tested) != len(classes) or len(set(map(value_key, tested))) < len(tested):
        raise InputError(
            f"⟦test_classes⟧ stand for the classes ({listed(classes) or 'which ⟦classes⟧ must name'}) in their order, "
            f"so they need another name for each, but they are {listed(tested)}."
        )


def with_both_contrasts(settings: RunSettings) -> RunSettings:
    """The settings that read the training classes and then the test classes, as one data set."""
    if not settings.test_classes:
        return settings
    if settings.task == "regression":
        raise InputError("⟦test_classes⟧ cannot be used with ⟦task regression⟧.")
    check_test_classes(settings.test_classes, settings.classes)
    if both := [name for name in settings.test_classes if value_key(name) in map(value_key, settings.classes)]:
        raise InputError(f"{listed(both)} is in both ⟦classes⟧ and ⟦test_classes⟧. The test classes must be others.")
    if settings.permutations:
        raise InputError(f"⟦permutations⟧ cannot be used with ⟦test_classes⟧. {NO_PERMUTATIONS}")
    return settings.but(classes=(*settings.classes, *settings.test_classes))


def cross_folds(both: Targets, settings: ModelSettings) -> tuple[Targets, list[Fold]]:
    """Targets in which each test class has the code of the class that it stands for, and the folds.

    These are the training contrast's own folds. Groups that hold only test classes are dealt out among them.
    """
    half = len(both.classes) // 2
    targets = replace(both, y=both.y % half, classes=both.classes[:half])
    trained, tested = np.flatnonzero(both.y < half), np.flatnonzero(both.y >= half)
    own = make_folds(targets.take(trained), settings.cv, settings.seed)
    fold_of_group = np.arange(both.n_groups) % len(own)
    for number, fold in enumerate(own):
        fold_of_group[both.groups[trained[fold.test]]] = number
    folds = [
        Fold(trained[fold.train], tested[fold_of_group[both.groups[tested]] == number])
        for number, fold in enumerate(own)
    ]
    folds = [fold for fold in folds if len(fold.test)]
    check_folds(targets, folds)
    return targets, folds


def as_cross_decoding(both: Dataset, settings: ModelSettings) -> tuple[Dataset, list[Fold]]:
    targets, folds = cross_folds(both.targets, settings)
    return replace(both, targets=targets, test_classes=both.targets.classes[len(targets.classes) :]), folds
