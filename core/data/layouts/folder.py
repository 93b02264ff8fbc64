"""What a folder of the user's files holds."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from ...base.errors import InputError, listed
from ...base.limits import MAX_FILES
from ..formats.cells import clean_text, natural_sort_key
from ..formats.feat import is_feat_data
from ..formats.hemispheres import first_of_pair, is_surface
from ..formats.images import is_image, open_image, stem
from ..formats.tables import TABLE_SUFFIXES
from .file_roles import is_anatomy, is_atlas, is_mask, may_list_samples, time_points

SOURCE_DATA = "sourcedata"  # BIDS keeps DICOMs and logs here, or a derivative's raw data
_MIN_ALIKE = 4  # so many images that are named as masks, atlases or anatomy may be the samples themselves


@dataclass(frozen=True)
class Folder:
    """The files under one of the user's folders, sorted into images, scans and tables by their names."""

    root: Path
    files: tuple[Path, ...]
    links: tuple[Path, ...] = ()  # to folders; they are not followed
    source_folders: tuple[Path, ...] = ()  # searched only for events that are nowhere else

    @classmethod
    def scan(cls, root: Path) -> "Folder":
        """List the files under `root` in natural order, without hidden files, lock files and earlier results."""
        files: list[Path] = []
        links: list[Path] = []
        sources: list[Path] = []
        for parent, folders, names in os.walk(root):
            is_result = "summary.json" in names and "regions.tsv" in names
            if SOURCE_DATA in folders and not Path(parent, SOURCE_DATA).is_symlink():
                sources.append(Path(parent, SOURCE_DATA))
            folders[:] = [name for name in folders if name[0] != "." and name not in ("__MACOSX", SOURCE_DATA)]
            links += [Path(parent, name) for name in folders if Path(parent, name).is_symlink()]
            if not is_result:
                files += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
            if len(files) > MAX_FILES:
                raise InputError(f"{root.name} holds more than {MAX_FILES:,} files. Choose a folder inside it.")
        return cls(root, tuple(sorted(files, key=natural_sort_key)), tuple(sorted(links)), tuple(sorted(sources)))

    @cached_property
    def feat_runs(self) -> list[Path]:
        """The preprocessed run in each of FEAT's folders."""
        return [path for path in self.files if is_feat_data(path)]

    @cached_property
    def files_without_feat(self) -> list[Path]:
        """All files but the hundreds that FEAT leaves beside its run, which would pass for scans, masks and timing."""
        runs = set(self.feat_runs)
        if not runs:
            return list(self.files)
        feat_folders = {path.parent for path in runs}
        feat_folders |= {parent for path in self.files for parent in path.parents if parent.suffix == ".gfeat"}
        return [path for path in self.files if path in runs or feat_folders.isdisjoint(path.parents)]

    @cached_property
    def images(self) -> list[Path]:
        """All image files. A pair of hemispheres counts once, under its left file."""
        return [path for path in self.files if is_image(path) and first_of_pair(path) == path]

    @cached_property
    def images_without_feat(self) -> list[Path]:
        """The images among `files_without_feat`."""
        files = set(self.files_without_feat)
        return [path for path in self.images if path in files]

    @cached_property
    def scans(self) -> list[Path]:
        """The images that may be samples: all but masks, atlases and anatomy.

        If that leaves none, many masks or many anatomical images are the samples, as lesion and tissue maps are.
        Surfaces count only where there are no volumes, of which they are mostly projections.
        """
        images = self.images_without_feat
        masks = list(filter(is_mask, images))
        atlases = list(filter(is_atlas, images))
        anatomy = list(filter(is_anatomy, images))
        companions = set(anatomy) - time_points(images)
        for paths in (masks, atlases):  # 'mask' and 'parcel' can be conditions, so many such images are looked into
            if len(paths) < _MIN_ALIKE or _holds_labels(paths[0]):
                companions.update(paths)
        scans = [path for path in images if path not in companions]
        commonest_kind = max(masks, anatomy, key=len)
        if not scans and len(commonest_kind) >= _MIN_ALIKE:
            scans = commonest_kind
        return [path for path in scans if not is_surface(path)] or scans

    @cached_property
    def tables(self) -> list[Path]:
        return [path for path in self.files_without_feat if path.suffix.lower() in TABLE_SUFFIXES]

    @cached_property
    def sample_tables(self) -> list[Path]:
        """The tables that may list samples, as far as their names tell."""
        return list(filter(may_list_samples, self.tables))

    def name(self, path: Path) -> str:
        """Name a file for the user: by its path from the root, or by its name alone if it lies elsewhere."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.name

    def bare_name(self, path: Path) -> str:
        """Return the file's `name` without its suffix, to take words from."""
        return clean_text(self.name(path.with_name(stem(path))))

    def locate(self, name: str, table: Path, confine: Path | None) -> Path | None:
        """Find the image that a table's cell names, forgiving case, Unicode form, backslashes and a missing suffix.

        A path may start from the root or from the table's folder. It may lead out of the root, but not out of
        `confine`.
        """
        typed = name.replace("\\", "/")
        for base in (self.root, table.parent):
            exact = Path(os.path.normpath(base / typed))
            if is_image(exact) and os.path.isfile(exact) and is_within(exact, confine):  # noqa: PTH113 (overlong names)
                return first_of_pair(exact)
        wanted = PurePosixPath(_fold_case(typed))
        has_suffix = is_image(Path(wanted.name)) or wanted.name.endswith((".hdr", ".brik", ".brik.gz"))
        # A shell completes the name of AFNI's pair of files as far as the dot.
        wanted_stem = stem(Path(wanted.name)) if has_suffix else wanted.name.removesuffix(".")
        candidates = [path for path in self._images_by_stem.get(wanted_stem, []) if self.lies_in(path, wanted.parent)]
        if len(candidates) > 1:
            raise InputError(
                f"{table.name} names '{name}', which could be {listed(map(self.name, candidates))}. Correct the table."
            )
        return first_of_pair(candidates[0]) if candidates else None

    def lies_in(self, path: Path, folder: PurePosixPath) -> bool:
        """Return whether the file's folders end as `folder` does, as far as both paths go.

        So sub-2/con.nii never stands in for sub-1/con.nii.
        """
        parent = PurePosixPath(_fold_case(self.name(path))).parent
        pairs = zip(reversed(parent.parts), reversed(PurePosixPath(_fold_case(str(folder))).parts), strict=False)
        return all(actual == wanted for actual, wanted in pairs)

    @cached_property
    def _images_by_stem(self) -> dict[str, list[Path]]:
        index: dict[str, list[Path]] = {}
        for path in filter(is_image, self.files):
            index.setdefault(_fold_case(stem(path)), []).append(path)
        return index


def _fold_case(name: str) -> str:
    return clean_text(name).casefold()


def is_within(path: Path, confine: Path | None) -> bool:
    """Return whether a file lies under `confine`, which None does not limit.

    Links to folders are followed. A link to a file counts where it lies, as DataLad's must.
    """
    return confine is None or path.parent.resolve().is_relative_to(confine.resolve())


def _holds_labels(path: Path) -> bool:
    """Return whether an image holds whole numbers or probabilities, as masks and atlases do and effects do not."""
    try:
        values = np.nan_to_num(next(open_image(path).volumes()))
    except InputError:  # its name is then all that is known
        return True
    is_non_negative = values.min() > -0.01
    is_at_most_one = values.max() < 1.01
    is_whole = np.abs(values - np.rint(values)).max() < 0.1
    return bool(is_non_negative and (is_at_most_one or is_whole))
