"""Who a model was trained on. A result keeps this, so that it knows them in new data; an exported model never does."""

import hashlib
import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..base.arrays import Bools, Floats, Ints, divide
from ..data.dataset import Dataset
from ..data.formats.cells import name_key, value_key
from ..data.sampling.lookalikes import COPY_CORRELATION, MIN_FEATURES, find_lookalikes, spaced_columns
from ..data.sampling.repeats import JOINED_BY, are_maps_of_runs
from ..data.targets import Targets

_SKETCH_FEATURES = 1024  # spread evenly; they give a correlation to about 0.03
_STEPS_PER_SD = 4
_ROWS_AT_ONCE = 1000
_NAME_PREFIX = re.compile(r"^(sub(j|ject)?|run)[-_]?(?=\d)|^sub-")
_POSITION = re.compile(r"#\d+")  # the name of a sample from memory, which says nothing of who it is


@dataclass(frozen=True)
class Roster:
    """The training samples' names, and enough of their values to recognise them under other names."""

    groups: Ints  # (samples,)
    names: dict[str, list[int]]  # the groups that go by each `name_keys` key
    coded: Floats  # the target, as in `Targets.coded`
    has_lookalikes: bool  # whether likeness can tell people apart; one subject's runs are all alike
    checksums: list[str]  # (samples,)
    columns: Ints  # the features of the sketch
    means: Floats  # (columns,)
    sds: Floats
    sketch: Ints  # (samples, columns) z-scores, in whole steps

    @classmethod
    def of(cls, training: Dataset) -> Self:
        names: dict[str, list[int]] = {}
        for group, key in sorted(name_keys(training)):
            names.setdefault(key, []).append(group)
        n_features = training.X.shape[1]
        columns = np.arange(0, n_features, 1 + (n_features - 1) // _SKETCH_FEATURES)
        values = training.X[:, columns].astype(float)
        means, sds = values.mean(axis=0), values.std(axis=0)
        return cls(
            groups=training.targets.groups,
            names=names,
            coded=training.targets.coded,
            has_lookalikes=not are_maps_of_runs(training),
            checksums=_checksums(training.X),
            columns=columns,
            means=means,
            sds=sds,
            sketch=_sketch(values, means, sds),
        )

    def copies(self, X: Floats, covered: Bools) -> Bools:
        """Mark the new (samples, features) that copy a training sample, even if it was saved in another format."""
        varies = np.ptp(spaced_columns(X), axis=1) > 0
        is_copy = np.isin(_checksums(X), self.checksums) & varies

        values = X[:, self.columns[covered[self.columns]]]
        if values.shape[1] < MIN_FEATURES:  # other people's few values can correlate as highly by chance
            return np.asarray(is_copy)
        is_sparse = (values != np.median(values, axis=1, keepdims=True)).sum(axis=1) < MIN_FEATURES / 2
        training, new = (
            divide(rows, np.linalg.norm(rows, axis=1, keepdims=True)) for rows in self._sketches(X, covered)
        )
        batches = np.array_split(new, 1 + len(new) // _ROWS_AT_ONCE)
        highest_correlations = np.concatenate([(batch @ training.T).max(axis=1) for batch in batches])
        return np.asarray(is_copy | ((highest_correlations > COPY_CORRELATION) & ~is_sparse))

    def lookalikes(self, X: Floats, covered: Bools, targets: Targets) -> list[tuple[int, int]]:
        """Find pairs of a training sample and a new one that stand out as alike, each by its row in its own data."""
        if not self.has_lookalikes:
            return []
        n_training = len(self.groups)
        new_coded = np.where(targets.is_known[:, None], targets.coded, self.coded.mean(axis=0))
        is_training = np.arange(n_training + len(X)) < n_training
        explained = np.column_stack([np.vstack([self.coded, new_coded]), is_training])
        groups = np.concatenate([self.groups, targets.groups + self.groups.max() + 1])
        pairs = find_lookalikes(np.vstack(self._sketches(X, covered)), groups, explained)
        return [(pair.first, pair.second - n_training) for pair in pairs if pair.first < n_training <= pair.second]

    def _sketches(self, X: Floats, covered: Bools) -> tuple[Floats, Floats]:
        """Give the sketches of the training samples and of new ones, on the features that both have."""
        is_shared = covered[self.columns]
        new = _sketch(X[:, self.columns], self.means, self.sds)
        return self.sketch[:, is_shared].astype(np.float32), new[:, is_shared].astype(np.float32)


def name_keys(dataset: Dataset) -> set[tuple[int, str]]:
    """Pair each group with a key for its name, and for those of its people. '1' and 'sub-01' have the same key."""
    names = []
    for group, joined_names in enumerate(dataset.group_names):
        names += [(group, name) for name in joined_names.split(JOINED_BY)]
    for group, person in zip(dataset.targets.groups.tolist(), dataset.people, strict=False):
        if person:
            names.append((group, person))
    named = [(group, name) for group, name in names if not _POSITION.fullmatch(name)]
    return {(group, value_key(_NAME_PREFIX.sub("", name_key(name)))) for group, name in named}


def _sketch(values: Floats, means: Floats, sds: Floats) -> Ints:
    steps = np.rint(_STEPS_PER_SD * divide(values - means, sds))
    return np.asarray(steps.clip(-127, 127), np.int8)


def _checksums(X: Floats) -> list[str]:
    return [hashlib.sha256(np.ascontiguousarray(row).data).hexdigest()[:16] for row in spaced_columns(X)]
