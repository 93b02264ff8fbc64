"""Several kinds of data of the same samples, side by side, each in a space of its own."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import InputError, joined, listed
from ..feature_groups import FeatureGroups
from ..formats.cells import name_key
from .space import Carried, Files, Space


def file_mark(modality: str) -> str:
    """What follows a file's own name, as in svm_nw_modality-thickness.tsv."""
    return "_modality-" + re.sub(r"[\W_]+", "-", name_key(modality))[:40]


@dataclass(frozen=True, eq=False)
class ModalitySpace(Space):
    kind = "modalities"
    is_standard = True  # each of its parts has its own say

    parts: Mapping[str, Space]
    sizes: tuple[int, ...]  # each one's number of features

    @staticmethod
    def of(parts: Mapping[str, Space], sizes: tuple[int, ...]) -> Space:
        """One modality is simply its own space."""
        if len(set(map(file_mark, parts))) < len(parts):
            raise InputError(
                f"The modalities {listed(parts)} differ only in punctuation or after 40 letters. Rename them."
            )
        return ModalitySpace(parts, sizes) if len(parts) > 1 else next(iter(parts.values()))

    def describe(self) -> str:
        return joined(f"{name} ({space.describe()})" for name, space in self.parts.items())

    def take(self, columns: Ints) -> Space:
        parts, sizes = {}, []
        for name, space, span in self._spans():
            if len(own := columns[(columns >= span.start) & (columns < span.stop)]):
                parts[name] = space.take(own - span.start)
                sizes.append(len(own))
        return self.of(parts, tuple(sizes))

    def centres(self, regions: FeatureGroups) -> Floats:
        return np.vstack([space.centres(regions.within(span)) for _, space, span in self._spans()])

    def reference_files(self, regions: FeatureGroups) -> Files:
        each = (
            space.reference_files(regions.within(span)).marked(file_mark(name)) for name, space, span in self._spans()
        )
        return reduce(or_, each)

    def map_files(self, maps: Mapping[str, Floats]) -> Files:
        files = Files()
        for name, space, span in self._spans():
            files |= space.map_files({readout: own[:, span] for readout, own in maps.items()}).marked(file_mark(name))
        return files

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        raise InputError("This result has maps for each modality. Name one.")

    def carry(self, other: Space, X: Floats) -> Carried:
        spans = other._spans() if isinstance(other, ModalitySpace) else ()
        theirs = {name_key(name): (space, span) for name, space, span in spans}
        if lacking := [name for name in self.parts if name_key(name) not in theirs]:
            raise InputError(f"The model was trained on {joined(self.parts)}, but the new data lack {joined(lacking)}.")
        each = [
            space.carry(theirs[name_key(name)][0], X[:, theirs[name_key(name)][1]])
            for name, space in self.parts.items()
        ]
        covered, notes = np.concatenate([own.covered for own in each]), [note for own in each for note in own.notes]
        return Carried(np.hstack([own.X for own in each]), covered, notes)

    def _spans(self) -> Iterator[tuple[str, Space, slice]]:
        for (name, space), stop, size in zip(
            self.parts.items(), np.cumsum(self.sizes).tolist(), self.sizes, strict=True
        ):
            yield name, space, slice(stop - size, stop)
