"""Runs that are not in BIDS form, paired with their timing files by name and number."""

import re
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import InputError, listed
from ..formats.events import is_three_column
from ..formats.feat import read_feat
from ..formats.images import open_image, stem
from ..formats.placeholders import require_content
from .file_roles import is_events, may_list_samples
from .folder import Folder

Tag = tuple[str, str]  # a number with the word before it, as ("run", "2")

_RUN_WORDS = {
    **dict.fromkeys(("run", "r"), "run"),
    **dict.fromkeys(("sub", "subj", "subject"), "sub"),
    **dict.fromkeys(("ses", "sess", "session"), "ses"),
    "scan": "scan",
}
_FILLER = {"events", "bold", "func", "ev", "evs", "onsets", "onset", "timing", "timings"}
_NUMBER = re.compile(r"([^\W\d_]*)[_\-. ]?(\d+)")
_ENTITY = re.compile(r"(?<![^\W_])(sub|ses|task|acq|dir)-0*([^\W_]+)")
_NOT_TIMING = re.compile(r"confounds|regressors", re.I)


@dataclass(frozen=True)
class RunFiles:
    """One run's image and what belongs to it."""

    name: str
    image: Path
    events: Path | None = None
    conditions: tuple[tuple[str, Path], ...] = ()  # FSL three-column files, in place of `events`
    sidecars: tuple[Path, ...] = ()  # the most specific first
    mask: Path | None = None
    confounds: Path | None = None  # fMRIPrep's
    tr: float | None = None  # as FEAT's design has it
    others: tuple[Path, ...] = ()  # whatever else was read
    unread: tuple[Path, ...] = ()  # timing of a form that gives no events

    @property
    def timing(self) -> list[Path]:
        return [self.events] if self.events else [path for _, path in self.conditions]


def pair_runs(folder: Folder) -> list[RunFiles]:
    """The folder's runs, or none if it has no timing files."""
    if runs := _feat_runs(folder):
        return runs
    # A user's own timing may lie in FEAT's folder too, though not in the folders that FEAT makes within it.
    feats = {path.parent for path in folder.feat_runs}
    added = [path for path in folder.files if path.parent in feats and path.suffix.lower() in (".tsv", ".csv", ".txt")]
    files = [path for path in (*folder.own_files, *added) if not _NOT_TIMING.search(path.name)]
    columns = list(filter(is_three_column, files))
    events = [path for path in files if is_events(path) and path not in columns]
    timing = events or columns
    if not timing:
        return []
    images = folder.feat_runs or [path for path in folder.scans if open_image(path).n_volumes > 1]
    if not images and set(folder.sample_tables) - set(timing):
        return []
    if not images:
        raise InputError("The folder has timing files but no 4D image. Add one 4D image for each run.")
    for path in filter(may_list_samples, () if events else files):
        if path.suffix == columns[0].suffix:  # a timing file that was never fetched would lose its condition
            require_content(path)
    return _paired(folder, images, timing, are_events=bool(events))


def _paired(folder: Folder, images: list[Path], timing: list[Path], are_events: bool) -> list[RunFiles]:
    names = {path: folder.bare_name(path) for path in (*images, *timing)}
    image_tags = _telling_tags({path: names[path] for path in images})
    runs = []
    for image, files in _timing_by_image(folder, images, timing).items():
        if not files or (are_events and len(files) > 1):
            raise InputError(
                f"{folder.name(image)} has {len(files)} timing files ({listed(map(folder.name, files)) or 'none'}). "
                "Each run needs its own, with the run's number in the name."
            )
        found = [] if are_events else _conditions([names[path] for path in files], names[image], image_tags[image])
        conditions = tuple(zip(found, files, strict=False))
        runs.append(
            RunFiles(names[image], image, files[0] if are_events else None, conditions, _sidecars(folder, image))
        )
    return runs


def _timing_by_image(folder: Folder, images: list[Path], timing: list[Path]) -> dict[Path, list[Path]]:
    """Give each timing file to the one image whose name agrees best with its own."""
    names = {path: folder.bare_name(path) for path in (*images, *timing)}
    image_tags, timing_tags = (_telling_tags({path: names[path] for path in paths}) for paths in (images, timing))
    owned: dict[Path, list[Path]] = {image: [] for image in images}
    for path in timing:
        scores = [_agreement(names[path], timing_tags[path], names[image], image_tags[image]) for image in images]
        if max(scores)[0] < 0 or scores.count(max(scores)) > 1:
            raise InputError(
                f"{folder.name(path)} does not belong to exactly one of {listed(map(folder.name, images))}. "
                "Give it and its image the same run number, as in run-1, or remove it."
            )
        owned[images[scores.index(max(scores))]].append(path)
    return owned


def _feat_runs(folder: Folder) -> list[RunFiles]:
    """The runs of finished FEAT folders, if they keep their own timing files."""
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
                others=(feat.design,) if feat.design else (),
                unread=feat.other_timing,
            )
        )
    return runs


def _sidecars(folder: Folder, image: Path) -> tuple[Path, ...]:
    """JSON files beside the image whose names are part of its name, as task-faces_bold.json is."""
    parts = stem(image).split("_")
    beside = [path for path in folder.files if path.suffix == ".json" and path.parent == image.parent]
    found = [path for path in beside if set(own := path.stem.split("_")) <= set(parts) and own[-1] == parts[-1]]
    return tuple(sorted(found, key=lambda path: -len(path.name)))


def _tag(match: re.Match[str]) -> Tag:
    word = match[1].casefold()
    return "run" if word.endswith("run") else _RUN_WORDS.get(word, word), str(int(match[2]))


def _tags(name: str) -> set[Tag]:
    return {*map(_tag, _NUMBER.finditer(name)), *_ENTITY.findall(name.casefold())}


def _telling_tags(names: dict[Path, str]) -> dict[Path, set[Tag]]:
    """The numbers that tell each file from the others; only those of runs and the like, where it has any."""
    tags = {path: _tags(name) for path, name in names.items()}
    shared = set.intersection(*tags.values())
    return {path: {tag for tag in own - shared if tag[0] in _RUN_WORDS} or own - shared for path, own in tags.items()}


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", name.casefold()))


def _agreement(timing: str, timing_tags: set[Tag], image: str, image_tags: set[Tag]) -> tuple[int, int, int]:
    """How well two names agree; negative if one contradicts the other, as run-1 does run-2."""
    ours, theirs = _tags(timing), _tags(image)
    if ({word for word, _ in ours} & {word for word, _ in theirs}) - {word for word, _ in ours & theirs} - {""}:
        return (-1, 0, 0)
    values = {number for _, number in timing_tags} & {number for _, number in image_tags}
    return (len({tag for tag in ours & theirs if tag[0]}), len(values), len(_words(timing) & _words(image)))


def _conditions(names: list[str], image: str, image_tags: set[Tag]) -> list[str]:
    """What is left of one run's three-column file names without the parts that name the run."""
    bare = [_without_run(name, image, image_tags) for name in names]
    pieces = [{piece.casefold() for piece in re.split(r"[_\-. /]+", name)} for name in bare]
    shared = {piece for piece in set.intersection(*pieces) if not piece.isdecimal() and _words(piece) <= _words(image)}
    conditions = []
    for name, rest in zip(names, bare, strict=True):
        parts = [re.findall(r"[^_\-. ]+", part) for part in reversed(rest.split("/"))]
        options = (
            "_".join(piece for piece in part if piece.casefold() not in dropped)
            for dropped in (_FILLER | shared, _FILLER)
            for part in parts
        )
        conditions.append(next(filter(None, options), ""))
        if not conditions[-1]:
            raise InputError(f"The timing file {name} does not name its condition. Name it like run-1_faces.txt.")
    return conditions


def _without_run(name: str, image: str, image_tags: set[Tag]) -> str:
    """Take out run-1 and the like. A bare number goes only if nothing else names the run: cond_1 is a condition."""
    theirs = _tags(image)
    unnamed = {number for _, number in image_tags} - {
        number for word, number in _tags(name) if word in _RUN_WORDS or (word and (word, number) in image_tags)
    }

    def replacement(match: re.Match[str]) -> str:
        word, number = _tag(match)
        if word == "run" and match[1].casefold().endswith("run"):
            return f"{match[1][:-3]}_"
        if word in _RUN_WORDS or (word and (word, number) in theirs):
            return "_"
        if number in unnamed:
            unnamed.remove(number)
            return f"{match[1]}_"
        return match[0]

    return _NUMBER.sub(replacement, _ENTITY.sub(lambda match: "" if match.groups() in theirs else match[0], name))
