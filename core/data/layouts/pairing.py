"""Runs that are not in BIDS form, paired with their timing files by name and number."""

import re
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import InputError, listed
from ..formats.events import is_three_column
from ..formats.feat import read_feat
from ..formats.images import open_image, stem
from ..formats.placeholders import refuse_placeholder
from .file_roles import is_events, may_list_samples
from .folder import Folder
from .run_names import CONTRADICTION, RunName, condition_names, name_agreement, parse_run_names

_NOT_TIMING = re.compile(r"confounds|regressors", re.I)


@dataclass(frozen=True)
class RunFiles:
    """One run's image and what belongs to it."""

    name: str
    image: Path
    events: Path | None = None
    conditions: tuple[tuple[str, Path], ...] = ()  # each with its FSL three-column file, in place of `events`
    sidecars: tuple[Path, ...] = ()  # the most specific first
    mask: Path | None = None
    confounds: Path | None = None  # fMRIPrep's
    tr: float | None = None  # as FEAT's design has it
    other_sources: tuple[Path, ...] = ()  # whatever else was read
    unread_timing: tuple[Path, ...] = ()  # timing of a form that gives no events

    @property
    def timing(self) -> list[Path]:
        """The run's events file, or its three-column files."""
        return [self.events] if self.events else [path for _, path in self.conditions]


def pair_runs(folder: Folder) -> list[RunFiles]:
    """Pair each of the folder's 4D images with its timing files. Return no runs if it has no timing files."""
    if runs := _feat_runs(folder):
        return runs
    files = _possible_timing_files(folder)
    three_column_files = list(filter(is_three_column, files))
    events_files = [path for path in files if is_events(path) and path not in three_column_files]
    timing = events_files or three_column_files
    if not timing:
        return []
    images = folder.feat_runs or [path for path in folder.scans if open_image(path).n_volumes > 1]
    if not images:
        if set(folder.sample_tables) - set(timing):  # another table may describe the folder's maps
            return []
        raise InputError("The folder has timing files but no 4D image. Add one 4D image for each run.")
    if not events_files:
        _require_fetched(files, three_column_files[0].suffix)
    return _pair_by_name(folder, images, timing, are_events=bool(events_files))


def has_timing_files(folder: Folder) -> bool:
    return any(is_events(path) or is_three_column(path) for path in _possible_timing_files(folder))


def _possible_timing_files(folder: Folder) -> list[Path]:
    """List the files that may hold timing.

    A user's timing may lie in FEAT's folder too, though not in the folders that FEAT makes within it.
    """
    feat_folders = {path.parent for path in folder.feat_runs}
    in_feat_folders = [
        path for path in folder.files if path.parent in feat_folders and path.suffix.lower() in (".tsv", ".csv", ".txt")
    ]
    return [path for path in folder.files_without_feat + in_feat_folders if not _NOT_TIMING.search(path.name)]


def _require_fetched(files: list[Path], suffix: str) -> None:
    """Refuse a placeholder that may be a three-column file, since its condition would be lost unnoticed."""
    for path in files:
        if path.suffix == suffix and may_list_samples(path):
            refuse_placeholder(path)


def _pair_by_name(folder: Folder, images: list[Path], timing: list[Path], are_events: bool) -> list[RunFiles]:
    """Give each image its one events file if `are_events`, and otherwise a three-column file for each condition."""
    image_names = parse_run_names({path: folder.bare_name(path) for path in images})
    timing_names = parse_run_names({path: folder.bare_name(path) for path in timing})
    timing_by_image: dict[Path, list[Path]] = {image: [] for image in images}
    for path in timing:
        image = _best_matching_image(folder, path, timing_names[path], image_names)
        timing_by_image[image].append(path)

    runs = []
    for image, files in timing_by_image.items():
        if not files or (are_events and len(files) > 1):
            raise InputError(
                f"{folder.name(image)} has {len(files)} timing files ({listed(map(folder.name, files)) or 'none'}). "
                "Each run needs its own, with the run's number in the name."
            )
        name, sidecars = image_names[image], _find_sidecars(folder, image)
        if are_events:
            runs.append(RunFiles(name.text, image, events=files[0], sidecars=sidecars))
        else:
            conditions = condition_names([timing_names[path].text for path in files], name)
            named_files = tuple(zip(conditions, files, strict=True))
            runs.append(RunFiles(name.text, image, conditions=named_files, sidecars=sidecars))
    return runs


def _best_matching_image(folder: Folder, timing: Path, name: RunName, image_names: dict[Path, RunName]) -> Path:
    """Find the one image whose name agrees best with the `name` of a timing file."""
    agreements = {image: name_agreement(name, image_name) for image, image_name in image_names.items()}
    best = max(agreements.values())
    best_images = [image for image, agreement in agreements.items() if agreement == best]
    if best == CONTRADICTION or len(best_images) > 1:
        raise InputError(
            f"{folder.name(timing)} does not belong to exactly one of {listed(map(folder.name, image_names))}. "
            "Give it and its image the same run number, as in run-1, or remove it."
        )
    return best_images[0]


def _feat_runs(folder: Folder) -> list[RunFiles]:
    """Read the runs of finished FEAT folders, if those keep copies of their timing files."""
    feats = {image: read_feat(image.parent) for image in folder.feat_runs}
    if not any(feat.conditions for feat in feats.values()):
        return []
    runs: list[RunFiles] = []
    for image, feat in feats.items():
        name = folder.name(image.parent).removesuffix(".feat")
        if not feat.conditions:
            raise InputError(f"{name}.feat has no three-column files in custom_timing_files. Add them, or remove it.")
        if any(run.name.rstrip("+") == name.rstrip("+") for run in runs):
            raise InputError(
                f"{name.rstrip('+')} has several FEAT folders: FEAT adds a + when it is run again. Keep one of them."
            )
        runs.append(
            RunFiles(
                name,
                image,
                conditions=feat.conditions,
                mask=feat.mask,
                tr=feat.tr,
                other_sources=(feat.design,) if feat.design else (),
                unread_timing=feat.other_timing,
            )
        )
    return runs


def _find_sidecars(folder: Folder, image: Path) -> tuple[Path, ...]:
    """Find the JSON files beside the image whose names are part of its name, as task-faces_bold.json is.

    The longest name, which is the most specific, comes first.
    """
    image_parts = stem(image).split("_")
    sidecars = []
    for path in folder.files:
        if path.suffix == ".json" and path.parent == image.parent:
            sidecar_parts = path.stem.split("_")
            if set(sidecar_parts) <= set(image_parts) and sidecar_parts[-1] == image_parts[-1]:
                sidecars.append(path)
    return tuple(sorted(sidecars, key=lambda path: -len(path.name)))
