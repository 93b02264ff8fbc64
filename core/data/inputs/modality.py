"""One modality's share of a data set, such as one kind of image or a table's thicknesses; and several joined."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...base.errors import InputError, joined
from ...base.notes import Note
from ...base.progress import Progress
from ..feature_groups import FeatureGroups
from ..spaces.modalities import ModalitySpace
from ..spaces.space import Space
from ..tangent import Covariances


@dataclass(frozen=True)
class Modality:
    """The features of one modality, once read, with their regions and where they came from."""

    X: Floats  # (samples, features), in the order of `regions`
    regions: FeatureGroups
    space: Space
    atlas_name: str | None
    atlas_digest: str | None = None
    notes: list[Note] = field(default_factory=list)
    mask_source: str | None = None
    files: list[Path] = field(default_factory=list)  # those that were read, for checksums
    digests: dict[str, str] = field(default_factory=dict)  # checksums of whatever came from memory instead
    gaps: Bools | None = None  # as in `Dataset`
    networks: dict[str, str] = field(default_factory=dict)  # by region, if a table states them
    kept_samples: Ints | None = None  # those that `X` has, if only reading showed that some must be left out
    covariances: Covariances | None = None  # as in `Targets`

    @property
    def region_names(self) -> list[str]:
        return list(self.regions.names)

    def read(self, progress: Progress) -> "Modality":
        """Return itself, so that it can stand as a `Plan`."""
        return self


def join_modalities(modalities: Mapping[str, Modality]) -> Modality:
    """Join the modalities' columns, in the order of their names."""
    if len(modalities) == 1:
        ((name, only),) = modalities.items()
        return replace(only, regions=FeatureGroups.concatenate({name: only.regions}))
    by_name = dict(sorted(modalities.items()))
    in_order = list(by_name.values())
    spaces = {name: modality.space for name, modality in by_name.items()}
    atlas_names = dict.fromkeys(modality.atlas_name for modality in in_order if modality.atlas_name)
    atlas_digests = sorted({modality.atlas_digest for modality in in_order if modality.atlas_digest})
    return Modality(
        X=np.hstack([modality.X for modality in in_order]),
        gaps=_joined_gaps(in_order),
        regions=FeatureGroups.concatenate({name: modality.regions for name, modality in by_name.items()}),
        space=ModalitySpace.of(spaces, tuple(modality.X.shape[1] for modality in in_order)),
        atlas_name=joined(atlas_names) or None,
        atlas_digest="".join(atlas_digests) or None,
        notes=_joined_notes(by_name),
        mask_source=next((modality.mask_source for modality in in_order if modality.mask_source), None),
        files=[file for modality in in_order for file in modality.files],
        digests={name: digest for modality in in_order for name, digest in modality.digests.items()},
        networks={region: network for modality in in_order for region, network in modality.networks.items()},
    )


def varying_features(X: Floats, among: Bools) -> Bools:
    """Mark those of the features `among` that are not constant, and refuse data that have none."""
    is_varying: Bools = among & (np.fmax.reduce(X) > np.fmin.reduce(X))
    if not is_varying.any():
        raise InputError("No voxel varies between the samples, and no other feature. Check the data and any mask.")
    return is_varying


def _joined_gaps(modalities: list[Modality]) -> Bools | None:
    if all(modality.gaps is None for modality in modalities):
        return None
    return np.hstack([np.zeros(each.X.shape, bool) if each.gaps is None else each.gaps for each in modalities])


def _joined_notes(by_name: Mapping[str, Modality]) -> list[Note]:
    """List the notes that all modalities share, and then each one's others under its name."""
    first = next(iter(by_name.values()))
    shared = [note for note in first.notes if all(note in modality.notes for modality in by_name.values())]
    notes = list(shared)
    for name, modality in by_name.items():
        notes += [note.with_prefix(f"{name}: ") for note in modality.notes if note not in shared]
    return notes
