"""Two data sets as one, so that a model fitted on all of the first can predict the second."""

from dataclasses import replace

import numpy as np

from ..base.arrays import Floats
from ..base.errors import InputError, listed
from ..base.notes import Note
from ..data.confirmations import require_confirmation
from ..data.dataset import Dataset
from ..data.formats.cells import name_key
from ..data.layouts.vocabulary import recognise
from ..data.spaces.table import TableSpace
from ..data.targets import Targets
from ..settings import DataSettings

MIN_SHARED = 0.5
_MAX_SCALE = 3  # by which images in the same units may vary more or less than others


def join(first: Dataset, second: Dataset, settings: DataSettings) -> Dataset:
    """Both sets of samples, on the voxels of the first that the second covers. `settings` are the second's."""
    notes = [*first.notes, *(note.with_prefix("In the new data: ") for note in second.notes)]
    if not first.targets.task.categorical and name_key(first.target_name) != name_key(second.target_name):
        text = f"predictions of {first.target_name} were scored against {second.target_name}."
        notes.append(Note("other-target", text, "warning"))
    if any(not (own.mni or own.is_standard) for own in first.spaces.values()):
        notes.append(Note("space", "Neither data set is in MNI space. They were taken to be in register.", "notice"))
    second = _with_modalities_of(first, second)
    trained, new = _stated_measures(first), _stated_measures(second)
    if trained and new and trained.isdisjoint(new):
        raise InputError(f"The model was trained on {listed(trained)}, and the new columns are of {listed(new)}.")
    carried = first.space.carry(second.space, second.X)
    covered = carried.covered
    notes += carried.notes
    if covered.mean() < MIN_SHARED:
        raise InputError(
            f"The new data cover only {covered.mean():.0%} of the model's voxels or features. "
            "Both data sets must be in the same space; check their masks or columns too."
        )
    if not covered.all():
        text = f"The model was refitted without {(~covered).sum():,} voxels or features that the new data do not cover."
        notes.append(Note("voxels", text))
    first = first.with_columns(np.flatnonzero(covered))
    X = np.vstack([first.X, carried.X[:, covered]])
    n, a, b = len(first.X), first.targets, second.targets
    findings = [
        text for own in first.regions.by_modality.values() for text in _other_image_units(X[:n, own], X[n:, own])
    ]
    if findings := findings + _other_column_units(first, second):
        remedy = "With other units the predictions would mean nothing: convert the new data."
        notes.append(require_confirmation(settings, "units", " ".join(findings), remedy))
    targets = Targets(
        np.concatenate([a.y, b.y]),
        a.classes,
        np.concatenate([a.groups, b.groups + len(first.group_names)]),
        np.concatenate([a.blocks, b.blocks + a.blocks.max() + 1]),
        a.timed,
        _confounds(a, b),
        a.trials,
    )
    return replace(
        first,
        X=X,
        targets=targets,
        sample_names=first.sample_names + second.sample_names,
        group_names=first.group_names + second.group_names,
        notes=tuple(notes),
        subgroups={name: (None,) * n + values for name, values in second.subgroups.items()},
    )


def _with_modalities_of(first: Dataset, second: Dataset) -> Dataset:
    """The new data may have more."""
    if len(second.spaces) == 1:
        return second
    wanted = [name for name in second.spaces if name_key(name) in map(name_key, first.spaces)]
    if not wanted:
        raise InputError(
            f"The new data have the modalities {listed(second.spaces)}, and the model was trained on "
            f"{listed(filter(None, first.spaces)) or 'one'}. Choose those with ⟦keep⟧ or ⟦features⟧."
        )
    return second.of_modalities(wanted)


def _stated_measures(dataset: Dataset) -> set[str]:
    tables = [space for space in dataset.spaces.values() if isinstance(space, TableSpace)]
    return {recognise(column).measure for space in tables for column in space.columns} - {""}


def _other_image_units(trained: Floats, new: Floats) -> list[str]:
    """Signs of another scale, or of another zero."""
    spread = np.sqrt(trained.var(axis=0).mean())
    ratio = np.sqrt(new.var(axis=0, ddof=1).mean()) / spread if len(new) > 1 else 1
    if not 1 / _MAX_SCALE < ratio < _MAX_SCALE:
        return [f"The new values vary {ratio:.3g} times as much as the training values."]
    offset = np.sqrt(((new.mean(axis=0) - trained.mean(axis=0)) ** 2).mean()) / spread
    if offset > _MAX_SCALE:
        return [f"The new values' mean lies {offset:.3g} SDs from that of the training values."]
    return []


def _other_column_units(first: Dataset, second: Dataset) -> list[str]:
    """Amounts that share no part of their range, as years and months would not."""
    a, b = first.targets, second.targets
    trained = {name_key(name): values for name, values in a.confounds.items()}
    pairs = {name: (trained[name_key(name)], new) for name, new in b.confounds.items() if name_key(name) in trained}
    if not a.task.categorical and name_key(first.target_name) == name_key(second.target_name):
        pairs[first.target_name] = a.y, b.y
    return [
        f"Every new value of {name} lies outside the training data's range."
        for name, (old, new) in pairs.items()
        if new.min() > old.max() or new.max() < old.min()
    ]


def _confounds(first: Targets, second: Targets) -> dict[str, Floats]:
    known, new = (
        set(map(name_key, first.confounds)),
        {name_key(name): values for name, values in second.confounds.items()},
    )
    if unseen := [name for name in second.confounds if name_key(name) not in known]:
        raise InputError(
            f"The new data have confound values that the first data lack ({listed(unseen)}), so their effect "
            "is unknown. Apply an analysis that was run without that confound."
        )
    absent = np.zeros(len(second.y))
    return {name: np.concatenate([values, new.get(name_key(name), absent)]) for name, values in first.confounds.items()}
