"""Two data sets as one, so that a model fitted on all of the first can predict the second."""

from dataclasses import replace

import numpy as np

from core.arrays import Bools, Floats
from core.data.cells import key
from core.data.dataset import Dataset, Regions, Targets
from core.data.doubts import confirmed
from core.data.grid import resample
from core.errors import InputError, listed
from core.notes import Note
from core.settings import DataSettings

LEAST_SHARED = 0.5
_MOST_SCALE = 3  # by which images in the same units may vary more or less than others


def join(first: Dataset, second: Dataset, settings: DataSettings) -> Dataset:
    """Both sets of samples, on the voxels of the first that the second covers. `settings` are the second's."""
    notes = [*first.notes, *(note.prefixed("In the new data: ") for note in second.notes)]
    if not first.targets.classes and key(first.target_name) != key(second.target_name):
        text = f"predictions of {first.target_name} were scored against {second.target_name}."
        notes.append(Note("other-target", text, "warning"))
    if not first.space.mni:
        notes.append(Note("space", "Neither data set is in MNI space. They were taken to be in register.", "notice"))
    source, target = second.space.grid, first.space.grid
    if not target.shares_lattice(source):
        text = f"The new data were resampled linearly from {source.describe()} to {target.describe()}."
        notes.append(Note("resampled", text))
    values, covered = _on_voxels_of(first, second)
    if covered.mean() < LEAST_SHARED:
        raise InputError(
            f"The new data cover only {covered.mean():.0%} of the model's voxels. "
            "Both data sets must be in the same space; check their masks too."
        )
    if not covered.all():
        text = f"The model was refitted without {(~covered).sum():,} voxels that the new data do not cover."
        notes.append(Note("voxels", text))
    X = np.vstack([first.X[:, covered], values[:, covered]])
    n, a, b = len(first.X), first.targets, second.targets
    if findings := _other_image_units(X[:n], X[n:]) + _other_column_units(first, second):
        remedy = "With other units the predictions would mean nothing: convert the new data."
        notes.append(confirmed(settings, "units", " ".join(findings), remedy))
    targets = Targets(
        np.concatenate([a.y, b.y]),
        a.classes,
        np.concatenate([a.groups, b.groups + len(first.group_names)]),
        np.concatenate([a.blocks, b.blocks + a.blocks.max() + 1]),
        a.timed,
        _confounds(a, b),
    )
    names = dict(zip(first.regions.labels.tolist(), first.regions.names, strict=True))
    return replace(
        first,
        X=X,
        targets=targets,
        regions=Regions.of(first.regions.voxel_labels[covered], names),
        space=replace(first.space, voxels=first.space.voxels[covered]),
        sample_names=first.sample_names + second.sample_names,
        group_names=first.group_names + second.group_names,
        notes=tuple(notes),
    )


def _on_voxels_of(first: Dataset, second: Dataset) -> tuple[Floats, Bools]:
    """The second's samples at the first's voxels, interpolated from voxels that have data, and which are covered."""
    source, target = second.space.grid, first.space.grid
    linear = not target.shares_lattice(source)

    def moved(values: Floats) -> Floats:
        return resample(second.space.volume(values), source, target, linear=linear).ravel()[first.space.voxels]

    weight = moved(np.ones(second.X.shape[1], np.float32))
    return np.array([moved(sample) / np.maximum(weight, 0.5) for sample in second.X]), np.asarray(weight >= 0.5)


def _other_image_units(trained: Floats, new: Floats) -> list[str]:
    """Signs of another scale, or of another zero."""
    spread = np.sqrt(trained.var(axis=0).mean())
    ratio = np.sqrt(new.var(axis=0, ddof=1).mean()) / spread if len(new) > 1 else 1
    if not 1 / _MOST_SCALE < ratio < _MOST_SCALE:
        return [f"The new images vary {ratio:.3g} times as much as the training images."]
    offset = np.sqrt(((new.mean(axis=0) - trained.mean(axis=0)) ** 2).mean()) / spread
    if offset > _MOST_SCALE:
        return [f"The new images' mean lies {offset:.3g} SDs from that of the training images."]
    return []


def _other_column_units(first: Dataset, second: Dataset) -> list[str]:
    """Amounts that share no part of their range, as years and months would not."""
    a, b = first.targets, second.targets
    trained = {key(name): values for name, values in a.confounds.items()}
    pairs = {name: (trained[key(name)], new) for name, new in b.confounds.items() if key(name) in trained}
    if not a.classes and key(first.target_name) == key(second.target_name):
        pairs[first.target_name] = a.y, b.y
    return [
        f"Every new value of {name} lies outside the training data's range."
        for name, (old, new) in pairs.items()
        if new.min() > old.max() or new.max() < old.min()
    ]


def _confounds(first: Targets, second: Targets) -> dict[str, Floats]:
    known, new = set(map(key, first.confounds)), {key(name): values for name, values in second.confounds.items()}
    if unseen := [name for name in second.confounds if key(name) not in known]:
        raise InputError(
            f"The new data have confound values that the first data lack ({listed(unseen)}), so their effect "
            "is unknown. Apply an analysis that was run without that confound."
        )
    absent = np.zeros(len(second.y))
    return {name: np.concatenate([values, new.get(key(name), absent)]) for name, values in first.confounds.items()}
