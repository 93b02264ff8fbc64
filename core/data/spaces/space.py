"""What every kind of space must do, so that other code can work on features without knowing if they are voxels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeVar

import nibabel as nib
import pandas as pd

from ...base.arrays import Bools, Floats, Ints
from ...base.notes import Note
from ..feature_groups import FeatureGroups
from .neighbours import Neighbours

T = TypeVar("T")


@dataclass(frozen=True)
class Files:
    """The files of a result folder, by name: tables and NIfTI images without their suffix, and the others with it."""

    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    images: Mapping[str, nib.Nifti1Image] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)
    surfaces: Mapping[str, Any] = field(default_factory=dict)  # nibabel's CIFTI, GIFTI and MGH images
    archives: Mapping[str, bytes] = field(default_factory=dict)  # zips

    def __or__(self, other: "Files") -> "Files":
        return Files(
            {**self.tables, **other.tables},
            {**self.images, **other.images},
            {**self.texts, **other.texts},
            {**self.surfaces, **other.surfaces},
            {**self.archives, **other.archives},
        )

    def overlaid(self, other: "Files", hidden: Collection[str]) -> "Files":
        """Lay other tables and images over these and hide some tables, without reading any that are stored."""
        tables = _Overlay(other.tables, self.tables, hidden)
        return replace(self, tables=tables, images=_Overlay(other.images, self.images, ()))

    def without(self, is_unwanted: Callable[[str], bool]) -> "Files":
        """Drop the archives, and the files whose names, less any suffix, are unwanted."""
        return self._rename(lambda name: None if is_unwanted(name) else name)

    def add_tag(self, tag: str) -> "Files":
        """Put a tag after each file's name, before any suffix."""
        return self._rename(lambda name: name + tag)

    def select_tagged(self, tag: str) -> "Files":
        """Keep only the files whose names end in the tag, and take it off."""
        return self._rename(lambda name: name.removesuffix(tag) if name.endswith(tag) else None)

    def _rename(self, new_name_of: Callable[[str], str | None]) -> "Files":
        """Rename every file but for its suffix, and drop those that get no new name."""

        def rename(files: Mapping[str, T]) -> dict[str, T]:
            renamed = {}
            for file in files:  # not items(), which would read stored files that are then dropped
                name, dot, suffix = file.partition(".")
                if new_name := new_name_of(name):
                    renamed[new_name + dot + suffix] = files[file]
            return renamed

        return Files(rename(self.tables), rename(self.images), rename(self.texts), rename(self.surfaces))


@dataclass(frozen=True)
class _Overlay(Mapping[str, T]):
    above: Mapping[str, T]
    below: Mapping[str, T]
    hidden: Collection[str]

    def __getitem__(self, name: str) -> T:
        if name in self.hidden:
            raise KeyError(name)
        return self.above[name] if name in self.above else self.below[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name in dict.fromkeys([*self.below, *self.above]) if name not in self.hidden)

    def __contains__(self, name: object) -> bool:
        return name not in self.hidden and (name in self.above or name in self.below)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True)
class MatchedSamples:
    """Another data set's samples, with their values at a model's features."""

    X: Floats  # (samples, features)
    covered: Bools  # (features,) where the other data set has values
    notes: list[Note]


@dataclass(frozen=True)
class Nouns:
    """What sentences call the columns and the rows of X."""

    feature: str = "feature"
    features: str = "features"
    samples: str = "samples"


@dataclass(frozen=True, eq=False, kw_only=True)
class Space(ABC):
    """Where the columns of X lie. Code that serves every kind of space asks for these traits.

    The searchlight is the exception: it needs a `VolumeSpace` or a `SurfaceSpace` for its spheres and peaks.
    """

    kind: ClassVar[str]  # its name in summary.json
    nouns: ClassVar[Nouns] = Nouns()
    drawing: ClassVar[str | None] = None  # one of those in dashboard/brains/registry.py; None if it cannot be drawn
    introduction: ClassVar[str] = "The data were"  # comes before `describe` in the methods paragraph
    has_neighbours: ClassVar[bool] = False  # whether features lie side by side, as smoothing and searchlights need
    has_mesh: ClassVar[bool] = False  # whether those neighbours are found along the cortex
    has_world_space: ClassVar[bool] = False  # whether it lies in MNI space or a scanner's, and so can be aligned
    has_connections: ClassVar[bool] = False  # whether each feature joins two regions, and so is in both
    features_are_regions: ClassVar[bool] = False  # whether each feature is a whole region, known by its name
    is_standard: ClassVar[bool] = False  # whether names or a mesh say which feature is which, with no need to register
    mni: bool = False

    @abstractmethod
    def describe(self) -> str:
        """Describe the space in a few words, for a page's subtitle."""

    @abstractmethod
    def select_features(self, columns: Ints) -> "Space":
        """Give the space of only some of the columns."""

    @abstractmethod
    def centres(self, regions: FeatureGroups) -> Floats:
        """Find a point within each region, as (regions, 3) in mm. NaN where features have no place."""

    def neighbours(self) -> Neighbours | None:
        """Find which features lie near each other. None if that is not known."""
        return None

    @abstractmethod
    def reference_files(self, regions: FeatureGroups) -> Files:
        """Make the files that show where the features and regions are."""

    @abstractmethod
    def map_files(self, maps: Mapping[str, Floats]) -> Files:
        """Turn each readout's (maps, features) into the kind of file that the data came in."""

    @staticmethod
    @abstractmethod
    def read_maps(files: Files, readout: str) -> Floats:
        """Read (maps, features) back from a result's files, with the features in the order of the user's data."""

    @staticmethod
    def read_image(files: Files, name: str) -> Any:
        """Find a stored map as a nibabel image, or as a dict of them by hemisphere. None if there is none."""
        return files.images.get(name)

    @staticmethod
    def image_names(files: Files) -> set[str]:
        """List all that `read_image` can give."""
        return set(files.images)

    def matches(self, other: "Space") -> bool:
        """Say whether the other's features are the same places, with no need for the user to vouch for that.

        Where names or a mesh identify the features, `match_features` itself refuses a space that does not fit.
        """
        return True

    @abstractmethod
    def match_features(self, other: "Space", X: Floats) -> MatchedSamples:
        """Bring samples of shape (samples, the other's features) to this space's features, or raise `InputError`."""

    @abstractmethod
    def as_record(self) -> dict[str, Any]:
        """Describe it for a saved model, in JSON's types, arrays and spaces. Nobody's anatomy may be in it."""

    @classmethod
    @abstractmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """Rebuild it from what `as_record` gave."""

    def with_anatomy_of(self, other: "Space") -> "Space":
        """Take from a space that matches this one what a saved model lacks: its mean image, or its meshes."""
        return self
