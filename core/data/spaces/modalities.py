"""Several kinds of data of the same samples, side by side, each in a space of its own."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import InputError, joined, listed
from ..feature_groups import FeatureGroups
from ..formats.cells import name_key
from .space import Files, MatchedSamples, Space


def modality_tag(modality: str) -> str:
    """Make the tag that follows a file's name to say its modality, as in svm_nw_modality-thickness.tsv."""
    return "_modality-" + re.sub(r"[\W_]+", "-", name_key(modality))[:40]


class _Span(NamedTuple):
    """One modality's space, and its columns among those of all modalities."""

    modality: str
    space: Space
    columns: slice


@dataclass(frozen=True, eq=False)
class ModalitySpace(Space):
    kind = "modalities"
    is_standard = True  # each modality's space is asked by itself

    spaces: Mapping[str, Space]  # by modality
    sizes: tuple[int, ...]  # each modality's number of features

    @staticmethod
    def of(spaces: Mapping[str, Space], sizes: tuple[int, ...]) -> Space:
        """Join the modalities' spaces. If there is only one, return that space itself."""
        if len(set(map(modality_tag, spaces))) < len(spaces):
            raise InputError(
                f"The modalities {listed(spaces)} differ only in punctuation or after 40 letters. Rename them."
            )
        return ModalitySpace(spaces, sizes) if len(spaces) > 1 else next(iter(spaces.values()))

    def describe(self) -> str:
        return joined(f"{name} ({space.describe()})" for name, space in self.spaces.items())

    def select_features(self, columns: Ints) -> Space:
        spaces, sizes = {}, []
        for modality, space, span in self._spans():
            within_span = columns[(columns >= span.start) & (columns < span.stop)]
            if len(within_span):
                spaces[modality] = space.select_features(within_span - span.start)
                sizes.append(len(within_span))
        return self.of(spaces, tuple(sizes))

    def centres(self, regions: FeatureGroups) -> Floats:
        return np.vstack([span.space.centres(regions.within(span.columns)) for span in self._spans()])

    def reference_files(self, regions: FeatureGroups) -> Files:
        files = Files()
        for modality, space, columns in self._spans():
            files |= space.reference_files(regions.within(columns)).add_tag(modality_tag(modality))
        return files

    def map_files(self, maps: Mapping[str, Floats]) -> Files:
        files = Files()
        for modality, space, columns in self._spans():
            modality_maps = {readout: values[:, columns] for readout, values in maps.items()}
            files |= space.map_files(modality_maps).add_tag(modality_tag(modality))
        return files

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        raise InputError("This result has maps for each modality. Name one.")

    def match_features(self, other: Space, X: Floats) -> MatchedSamples:
        """Pair the modalities by name, and match the features of each pair."""
        new_spans = {}
        if isinstance(other, ModalitySpace):
            new_spans = {name_key(span.modality): span for span in other._spans()}
        if lacking := [name for name in self.spaces if name_key(name) not in new_spans]:
            raise InputError(
                f"The model was trained on {joined(self.spaces)}, but the new data lack {joined(lacking)}. Add that, "
                "or use a model that was trained without it."
            )
        matches = []
        for modality, space in self.spaces.items():
            new_span = new_spans[name_key(modality)]
            matches.append(space.match_features(new_span.space, X[:, new_span.columns]))
        return MatchedSamples(
            X=np.hstack([match.X for match in matches]),
            covered=np.concatenate([match.covered for match in matches]),
            notes=[note for match in matches for note in match.notes],
        )

    def as_record(self) -> dict[str, Any]:
        return {"spaces": dict(self.spaces), "sizes": self.sizes}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(record["spaces"], tuple(record["sizes"]))

    def with_anatomy_of(self, other: Space) -> Space:
        assert isinstance(other, ModalitySpace)
        others = {name_key(name): space for name, space in other.spaces.items()}
        spaces = {name: space.with_anatomy_of(others[name_key(name)]) for name, space in self.spaces.items()}
        return ModalitySpace(spaces, self.sizes)

    def _spans(self) -> Iterator[_Span]:
        start = 0
        for (modality, space), size in zip(self.spaces.items(), self.sizes, strict=True):
            yield _Span(modality, space, slice(start, start + size))
            start += size


def spaces_by_modality(space: Space, regions: FeatureGroups) -> dict[str, Space]:
    """Give each modality's space by the modality's name, whether there are several or one."""
    return dict(space.spaces) if isinstance(space, ModalitySpace) else {regions.modalities[0]: space}
