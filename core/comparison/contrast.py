"""One side of a comparison: an analysis's data, read again and turned into a map for each run or subject."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..base.arrays import Bools, Floats, Ints, mean_by
from ..base.errors import InputError
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..data.spaces.space import Space
from ..evidence.contrast_maps import ContrastMaps
from ..prediction.roster import name_keys

_MIN_SHARED = 0.5  # of the smaller side's features


@dataclass(frozen=True)
class Contrast:
    """A contrast's maps, with where their features lie and who they are of."""

    maps: ContrastMaps
    keys: list[set[str]]  # (units,) the names by which each goes
    spreads: Floats  # (features,) the SD of the samples
    space: Space
    regions: FeatureGroups
    target_size: float = 1  # the RMS of a number, if the effect is that of one unit of it

    @classmethod
    def of(cls, dataset: Dataset, order: list[int] | None = None, per_sd: bool = False) -> Self:
        """Make it with the classes in this `order`. `per_sd` is as for `ContrastMaps`."""
        targets = dataset.targets
        if order:
            targets = replace(targets, y=np.argsort(order)[targets.y])
        maps = ContrastMaps.of(dataset.X, targets, per_sd)
        keys: list[set[str]] = [set() for _ in dataset.group_names]
        for group, key in name_keys(dataset):
            keys[group].add(key)
        for group, row in zip(targets.groups, dataset.X, strict=True):  # the same sample under any name, or none
            keys[group].add(f"values {hash(row.tobytes())}")
        baselines = (
            dataset.X.mean(axis=0) if targets.is_between_groups else mean_by(targets.groups, dataset.X)[targets.groups]
        )
        spreads = (dataset.X - baselines).std(axis=0)
        size = 1 if per_sd or targets.classes else np.sqrt(np.square(targets.y).mean())
        return cls(maps, [keys[group] for group in maps.groups], spreads, dataset.space, dataset.regions, size)

    def take(self, units: Ints) -> Self:
        return replace(self, maps=self.maps.take(units), keys=[self.keys[unit] for unit in units])

    def in_space_of(self, other: "Contrast") -> tuple[Self, Bools]:
        """Bring it to the other's features, and mark those that it covers."""
        n_units, n_contrasts, n_features = self.maps.maps.shape
        rows = np.vstack([self.maps.maps.reshape(-1, n_features), self.spreads.astype(np.float32)])
        try:
            matched = other.space.match_features(self.space, rows)
        except InputError:
            raise InputError("The two have different kinds of features, so their patterns do not match.") from None
        if matched.covered.sum() < _MIN_SHARED * min(n_features, len(matched.covered)):
            raise InputError("The two have under half of their features in common. Check their masks and spaces.")
        maps = replace(self.maps, maps=matched.X[:-1].reshape(n_units, n_contrasts, -1))
        return replace(
            self, maps=maps, spreads=matched.X[-1], space=other.space, regions=other.regions
        ), matched.covered

    def with_columns(self, columns: Ints) -> Self:
        """Keep only some features, given in rising order."""
        return replace(
            self,
            maps=replace(self.maps, maps=self.maps.maps[:, :, columns]),
            spreads=self.spreads[columns],
            space=self.space.select_features(columns),
            regions=self.regions.take(columns).without_empty(),
        )


def on_common_features(contrasts: list[Contrast]) -> list[Contrast]:
    """Bring contrasts to those features of the first that all of them have."""
    first, *others = contrasts
    matched, covered = zip(*(contrast.in_space_of(first) for contrast in others), strict=True)
    columns = np.flatnonzero(np.logical_and.reduce(covered))
    return [contrast.with_columns(columns) for contrast in (first, *matched)]


def shared_units(first: Contrast, second: Contrast) -> tuple[Ints, Ints]:
    """Find the positions, in each contrast, of the runs or people that both hold."""
    owners = {key: unit for unit, keys in enumerate(first.keys) for key in keys}
    pairs = sorted({(owners[key], unit) for unit, keys in enumerate(second.keys) for key in keys if key in owners})
    in_first, in_second = np.array(pairs, int).reshape(-1, 2).T
    if len(set(in_first)) < len(pairs) or len(set(in_second)) < len(pairs):
        raise InputError("The two hold the same people in different groups. Analyse both with the same ⟦group⟧.")
    return in_first, in_second
