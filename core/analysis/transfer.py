"""Joining training data and new data into one data set, so that a model fitted on the former can predict the latter."""

from dataclasses import replace

import numpy as np

from ..base.arrays import Floats
from ..base.errors import InputError, listed
from ..base.notes import Note
from ..data.confirmations import require_confirmation
from ..data.dataset import Dataset
from ..data.formats.cells import name_key
from ..data.layouts.vocabulary import recognise
from ..data.spaces.space import MatchedSamples
from ..data.spaces.table import TableSpace
from ..data.targets import Targets
from ..settings import DataSettings

MIN_SHARED = 0.5
_MAX_SCALE = 3  # by which images in the same units may vary more or less than others


def join_datasets(training: Dataset, new: Dataset, new_settings: DataSettings) -> Dataset:
    """Stack the training samples and then the new ones, on those training features that the new data cover."""
    notes = [*training.notes, *(note.with_prefix("In the new data: ") for note in new.notes)]
    notes += _assumption_notes(training, new)
    new = _keep_trained_modalities(training, new)
    matched = _match_features(training, new)
    notes += matched.notes
    if n_lost := (~matched.covered).sum():
        text = f"The model was refitted without {n_lost:,} voxels or features that the new data do not cover."
        notes.append(Note("voxels", text))

    training = training.with_columns(np.flatnonzero(matched.covered))
    X = np.vstack([training.X, matched.X[:, matched.covered]])
    n_training = len(training.X)
    findings = []
    for columns in training.regions.by_modality.values():
        findings += _signs_of_other_feature_units(X[:n_training, columns], X[n_training:, columns])
    findings += _signs_of_other_column_units(training, new)
    if findings:
        remedy = "With other units the predictions would mean nothing: convert the new data."
        notes.append(require_confirmation(new_settings, "units", " ".join(findings), remedy))
    return replace(
        training,
        X=X,
        targets=_join_targets(training.targets, new.targets, len(training.group_names)),
        sample_names=training.sample_names + new.sample_names,
        group_names=training.group_names + new.group_names,
        notes=tuple(notes),
        subgroups={name: (None,) * n_training + values for name, values in new.subgroups.items()},
    )


def _assumption_notes(training: Dataset, new: Dataset) -> list[Note]:
    """Report what is taken on trust: that another column stands for the target, or that the scans are in register."""
    notes = []
    if not training.targets.task.categorical and name_key(training.target_name) != name_key(new.target_name):
        text = f"predictions of {training.target_name} were scored against {new.target_name}."
        notes.append(Note("other-target", text, "warning"))
    if not all(space.mni or space.is_standard for space in training.spaces.values()):
        notes.append(Note("space", "Neither data set is in MNI space. They were taken to be in register.", "notice"))
    return notes


def _match_features(training: Dataset, new: Dataset) -> MatchedSamples:
    """Bring the new samples to the training features. Refuse other measures, or too little overlap."""
    trained_measures, new_measures = _stated_measures(training), _stated_measures(new)
    if trained_measures and new_measures and trained_measures.isdisjoint(new_measures):
        raise InputError(
            f"The model was trained on {listed(trained_measures)}, and the new columns are of {listed(new_measures)}."
        )
    matched = training.space.match_features(new.space, new.X)
    if matched.covered.mean() < MIN_SHARED:
        raise InputError(
            f"The new data cover only {matched.covered.mean():.0%} of the model's voxels or features. "
            "Both data sets must be in the same space; check their masks or columns too."
        )
    return matched


def _keep_trained_modalities(training: Dataset, new: Dataset) -> Dataset:
    """Drop those modalities of the new data that the model was not trained on."""
    if len(new.spaces) == 1:
        return new
    wanted = [name for name in new.spaces if name_key(name) in map(name_key, training.spaces)]
    if not wanted:
        raise InputError(
            f"The new data have the modalities {listed(new.spaces)}, and the model was trained on "
            f"{listed(filter(None, training.spaces)) or 'one'}. Choose those with ⟦keep⟧ or ⟦features⟧."
        )
    return new.of_modalities(wanted)


def _stated_measures(dataset: Dataset) -> set[str]:
    """Collect the measures, such as thickness, that the names of a table's columns state."""
    tables = [space for space in dataset.spaces.values() if isinstance(space, TableSpace)]
    return {recognise(column).measure for space in tables for column in space.columns} - {""}


def _signs_of_other_feature_units(training: Floats, new: Floats) -> list[str]:
    """Look for signs that the new (samples, features) have another scale or another zero, as sentences."""
    spread = np.sqrt(training.var(axis=0).mean())
    ratio = np.sqrt(new.var(axis=0, ddof=1).mean()) / spread if len(new) > 1 else 1
    if not 1 / _MAX_SCALE < ratio < _MAX_SCALE:
        return [f"The new values vary {ratio:.3g} times as much as the training values."]
    offset = np.sqrt(((new.mean(axis=0) - training.mean(axis=0)) ** 2).mean()) / spread
    if offset > _MAX_SCALE:
        return [f"The new values' mean lies {offset:.3g} SDs from that of the training values."]
    return []


def _signs_of_other_column_units(training: Dataset, new: Dataset) -> list[str]:
    """Look for a confound or target whose two ranges do not overlap, as with years and months, as sentences."""
    trained_confounds = {name_key(name): values for name, values in training.targets.confounds.items()}
    pairs = {}
    for name, new_values in new.targets.confounds.items():
        if name_key(name) in trained_confounds:
            pairs[name] = trained_confounds[name_key(name)], new_values
    if not training.targets.task.categorical and name_key(training.target_name) == name_key(new.target_name):
        pairs[training.target_name] = training.targets.y, new.targets.y
    return [
        f"Every new value of {name} lies outside the training data's range."
        for name, (trained_values, new_values) in pairs.items()
        if new_values.min() > trained_values.max() or new_values.max() < trained_values.min()
    ]


def _join_targets(training: Targets, new: Targets, n_training_groups: int) -> Targets:
    """Stack two sets of targets. The new groups and blocks are numbered on from the training ones."""
    return Targets(
        np.concatenate([training.y, new.y]),
        training.classes,
        np.concatenate([training.groups, new.groups + n_training_groups]),
        np.concatenate([training.blocks, new.blocks + training.blocks.max() + 1]),
        training.timed,
        _join_confounds(training, new),
        training.trials,
    )


def _join_confounds(training: Targets, new: Targets) -> dict[str, Floats]:
    """Stack the confounds' columns. That of a category which the new data lack, such as a site, is 0 for them."""
    trained_keys = set(map(name_key, training.confounds))
    if unseen := [name for name in new.confounds if name_key(name) not in trained_keys]:
        raise InputError(
            f"The new data have confound values that the first data lack ({listed(unseen)}), so their effect "
            "is unknown. Apply an analysis that was run without that confound."
        )
    new_values = {name_key(name): values for name, values in new.confounds.items()}
    zeros = np.zeros(len(new.y))
    return {
        name: np.concatenate([values, new_values.get(name_key(name), zeros)])
        for name, values in training.confounds.items()
    }
