"""What a folder of the user's files holds."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from ...base.errors import InputError, listed
from ...base.limits import MAX_FILES
from ..formats.cells import natural, plain
from ..formats.feat import is_feat_data
from ..formats.hemispheres import first_of_pair, is_surface
from ..formats.images import is_image, open_image, stem
from ..formats.tables import TABLE_SUFFIXES
from .file_roles import is_anatomy, is_atlas, is_mask, may_list_samples, time_points

SOURCE_DATA = "sourcedata"  # BIDS keeps DICOMs and logs here, or a derivative's raw data
_MANY = 4


@dataclass(frozen=True)
class Folder:
    root: Path
    files: tuple[Path, ...]
    links: tuple[Path, ...] = ()  # to folders; they are not followed
    source_folders: tuple[Path, ...] = ()  # searched only for events that are nowhere else

    @classmethod
    def scan(cls, root: Path) -> "Folder":
        """List the files under `root`, in natural order, without hidden and lock files."""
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
        return cls(root, tuple(sorted(files, key=natural)), tuple(sorted(links)), tuple(sorted(sources)))

    @cached_property
    def feat_runs(self) -> list[Path]:
        """The preprocessed run in each of FEAT's folders."""
        return [path for path in self.files if is_feat_data(path)]

    @cached_property
    def own_files(self) -> list[Path]:
        """All but the hundreds that FEAT leaves beside its run, which would pass for scans, masks and timing."""
        feats, runs = {path.parent for path in self.feat_runs}, set(self.feat_runs)
        if not feats:
            return list(self.files)
        feats |= {parent for path in self.files for parent in path.parents if parent.suffix == ".gfeat"}
        return [path for path in self.files if path in runs or feats.isdisjoint(path.parents)]

    @cached_property
    def images(self) -> list[Path]:
        """A pair of hemispheres is one, under its left file."""
        return [path for path in self.files if is_image(path) and first_of_pair(path) == path]

    @cached_property
    def own_images(self) -> list[Path]:
        own = set(self.own_files)
        return [path for path in self.images if path in own]

    @cached_property
    def scans(self) -> list[Path]:
        """Images that are no masks, atlases or anatomy; or else many of one kind, such as lesion or tissue maps.

        Surfaces count only where there are no such volumes, of which they are mostly projections.
        """
        images = self.own_images
        masks, atlases, anatomy = (list(filter(kind, images)) for kind in (is_mask, is_atlas, is_anatomy))
        companions = set(anatomy) - time_points(images)
        for named in (masks, atlases):  # 'mask' and 'parcel' can be conditions
            if len(named) < _MANY or _holds_labels(named[0]):
                companions.update(named)
        alike = max(masks, anatomy, key=len)
        scans = [path for path in images if path not in companions] or (alike if len(alike) >= _MANY else [])
        return [path for path in scans if not is_surface(path)] or scans

    @cached_property
    def tables(self) -> list[Path]:
        return [path for path in self.own_files if path.suffix.lower() in TABLE_SUFFIXES]

    @cached_property
    def sample_tables(self) -> list[Path]:
        return list(filter(may_list_samples, self.tables))

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.name

    def bare_name(self, path: Path) -> str:
        """The name without its suffix, to take words from."""
        return plain(self.name(path.with_name(stem(path))))

    def locate(self, name: str, table: Path, confine: Path | None) -> Path | None:
        """The image that a table's cell names, forgiving case, Unicode form, backslashes and a missing suffix."""
        typed = name.replace("\\", "/")
        for base in (self.root, table.parent):
            exact = Path(os.path.normpath(base / typed))
            if is_image(exact) and os.path.isfile(exact) and is_within(exact, confine):  # noqa: PTH113 (overlong names)
                return first_of_pair(exact)
        wanted = PurePosixPath(_folded(typed))
        has_suffix = is_image(Path(wanted.name)) or wanted.name.endswith((".hdr", ".brik", ".brik.gz"))
        bare = stem(Path(wanted.name)) if has_suffix else wanted.name.removesuffix(".")  # AFNI's shell completion
        found = [path for path in self._by_stem.get(bare, []) if self._lies_in(path, wanted.parent)]
        if len(found) > 1:
            raise InputError(
                f"{table.name} names '{name}', which could be {listed(map(self.name, found))}. Correct the table."
            )
        return first_of_pair(found[0]) if found else None

    def _lies_in(self, path: Path, folder: PurePosixPath) -> bool:
        """Folders must agree as far as both paths go: sub-2/con.nii never stands in for sub-1/con.nii."""
        own = PurePosixPath(_folded(self.name(path))).parent
        return all(ours == theirs for ours, theirs in zip(own.parts[::-1], folder.parts[::-1], strict=False))

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        index: dict[str, list[Path]] = {}
        for path in filter(is_image, self.files):
            index.setdefault(_folded(stem(path)), []).append(path)
        return index


def _folded(name: str) -> str:
    return plain(name).casefold()


def is_within(path: Path, confine: Path | None) -> bool:
    """Links to folders are followed. A link to a file counts where it lies, as DataLad's must."""
    return confine is None or path.parent.resolve().is_relative_to(confine.resolve())


def _holds_labels(path: Path) -> bool:
    """Whether an image holds whole numbers or probabilities, as masks and atlases do and maps of effects do not."""
    try:
        values = np.nan_to_num(next(open_image(path).volumes()))
    except InputError:  # its name is then all that is known
        return True
    return bool(values.min() > -0.01 and (values.max() < 1.01 or np.abs(values - np.rint(values)).max() < 0.1))
