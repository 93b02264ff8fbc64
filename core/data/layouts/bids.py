"""BIDS and fMRIPrep folders: choosing one subject's runs."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import Answer, InputError, listed
from ...base.notes import Note
from ...settings import EVERY_SUBJECT, DataSettings
from ..formats.cells import natural
from ..formats.events import is_three_column
from ..formats.hemispheres import first_of_pair, is_surface
from ..formats.images import is_image
from .bids_files import RAW, BidsFile, Relatives, parse
from .file_roles import is_events
from .folder import Folder
from .pairing import RunFiles

_CHOICES: dict[str, Callable[[BidsFile], str]] = {
    "subject": lambda file: file.entities["sub"],
    "bids_task": lambda file: file.entities.get("task", ""),
    "bids_space": lambda file: file.space,
}
_MAX_BUTTONS = 6


@dataclass(frozen=True)
class BidsRuns:
    runs: list[RunFiles]
    anatomy: Path | None  # the subject's, if the runs are registered to it
    notes: list[Note]


def is_bids(folder: Folder) -> bool:
    """BIDS names alone are not enough for raw runs that are timed by three-column files."""
    prepared = any("_desc-preproc_" in path.name for path in folder.images)
    is_timed_by_fsl = bool(folder.feat_runs) or any(map(is_three_column, folder.tables))
    if not (prepared or any(map(is_events, folder.tables))) and is_timed_by_fsl:
        return False
    return any(
        path.name.startswith("sub-")
        and re.search(r"_bold\.(nii|dtseries|func\.gii)", path.name)
        and (
            path.parent.name == "func"
            or "_desc-preproc_" in path.name
            or ("_space-fs" in path.name and is_surface(path))
        )
        for path in folder.images
    )


def choices(folder: Folder) -> dict[str, list[str]]:
    """The subjects, tasks and spaces on offer, and the pipelines if they overlap, by the name of their setting."""
    bold = _bold(parse(folder.files, folder.root))
    offered = {setting: _distinct(bold, value) for setting, value in _CHOICES.items()}
    if rivals := _rival_pipelines(bold):
        offered["bids_pipeline"] = rivals
    return offered


def bids_runs(folder: Folder, settings: DataSettings) -> BidsRuns:
    files = parse(folder.files, folder.root)
    subject, of_subject = _narrow(_bold(files), "subject", settings)
    task, of_task = _narrow(of_subject, "bids_task", settings)
    if settings.bids_pipeline:
        of_task = _of_pipeline(of_task, settings.bids_pipeline)
    space, bold = _narrow(of_task, "bids_space", settings)
    bold = [file for file in bold if "echo" not in file.entities] or bold  # fMRIPrep's combination, if it is there
    if rivals := _rival_pipelines(bold):
        raise _which("bids_pipeline", settings.bids_pipeline, rivals)
    if len({file.run for file in bold}) < len(bold):
        raise InputError(
            f"Several images belong to one run ({listed(file.path.name for file in bold)}). Keep one per run, "
            "and combine echoes first."
        )

    relatives = Relatives(folder, files, subject)
    runs = [_run(file, relatives) for file in bold]
    pipeline = f", from {listed(_distinct(bold, _pipeline))}" if settings.bids_pipeline else ""
    notes = [Note("bids", f"BIDS subject {subject}, task {task}, space {space}{pipeline}.")]
    if absent := sorted({file.run for file in of_task} - {run.name for run in runs}, key=natural):
        notes.append(
            Note("runs-absent", f"left out runs that have no image in space {space}.", "warning", listed(absent))
        )
    if space == RAW:
        notes.append(Note("raw", "These are raw BIDS images. Regionlens does not correct motion or slice timing."))
    return BidsRuns(runs, _anatomy(relatives.files, bold[0]), notes)


def _bold(files: list[BidsFile]) -> list[BidsFile]:
    return [
        file
        for file in files
        if file.suffix == "bold" and is_image(file.path) and "sub" in file.entities
        if first_of_pair(file.path) == file.path
        if file.entities.get("desc", "preproc") == "preproc" and file.entities.get("part", "mag") == "mag"
    ]


def _distinct(files: list[BidsFile], value: Callable[[BidsFile], str]) -> list[str]:
    return sorted(set(map(value, files)), key=natural)


def _narrow(files: list[BidsFile], setting: str, settings: DataSettings) -> tuple[str, list[BidsFile]]:
    """The value of one choice, and the files that have it."""
    value, wanted = _CHOICES[setting], getattr(settings, setting)
    offered = _distinct(files, value)
    if wanted is None:
        processed = [name for name in offered if name != RAW] if setting == "bids_space" else []
        volumes = [
            name for name in processed if not any(is_surface(file.path) for file in files if value(file) == name)
        ]
        found = [name for name in volumes if name.startswith("MNI")] or volumes or processed or offered
    else:
        bare = wanted.casefold().removeprefix("sub-").removeprefix("task-").removeprefix("space-")
        exact = [name for name in offered if name.casefold() == bare]
        found = exact or [name for name in offered if _parts(bare) <= _parts(name)]
    if len(found) != 1:
        raise _which(setting, wanted, offered)
    return found[0], [file for file in files if value(file) == found[0]]


def _parts(name: str) -> set[str]:
    """So that subject 1 finds 01, and a space finds itself with its only cohort or resolution."""
    return set(name.casefold().lstrip("0").split("_"))


def _which(setting: str, wanted: str | None, offered: list[str]) -> InputError:
    what = setting.removeprefix("bids_")
    problem = f"no single {what} '{wanted}'" if wanted else f"{len(offered)} {what}s"
    answers = [Answer(f"Use {name}", {setting: name}) for name in offered if len(offered) <= _MAX_BUTTONS]
    text = f"The BIDS folder has {problem}; it offers {listed(offered, 20)}. Choose one with ⟦{setting}⟧."
    if setting == "subject" and not wanted:
        return InputError(f"{text} For each of them and then the group, use ⟦subject all⟧.", EVERY_SUBJECT, *answers)
    return InputError(text, *answers)


def _pipeline(file: BidsFile) -> str:
    return file.dataset.as_posix()


def _rival_pipelines(bold: list[BidsFile]) -> list[str]:
    """The folders that hold a run in a space in which another folder holds it too."""
    holders: dict[tuple[str, ...], set[str]] = {}
    for file in bold:
        holders.setdefault((*file.acquisition, file.space), set()).add(_pipeline(file))
    return sorted({name for names in holders.values() if len(names) > 1 for name in names}, key=natural)


def _of_pipeline(bold: list[BidsFile], wanted: str) -> list[BidsFile]:
    """A pipeline goes by its folder's path, or by any part of that."""
    typed = Path(wanted.replace("\\", "/")).as_posix()
    found = [file for file in bold if f"/{typed}/" in f"/{_pipeline(file)}/"]
    if not found:
        raise _which("bids_pipeline", wanted, _distinct(bold, _pipeline))
    return found


def _run(bold: BidsFile, relatives: Relatives) -> RunFiles:
    beside = [file for file in relatives.files if file.path.parent == bold.path.parent]
    masks = [
        file
        for file in beside
        if file.suffix == "mask" and is_image(file.path) and file.names(bold) and file.space == bold.space
        if file.entities.get("desc", "brain") == "brain"
    ]
    # Confounds are measurements of one run, so they are never inherited.
    confounds = [
        file.path
        for file in beside
        if file.suffix in ("timeseries", "regressors") and file.path.suffix == ".tsv"
        if file.entities.get("desc") == "confounds" and file.acquisition == bold.acquisition and file.names(bold)
    ]
    return RunFiles(
        name=bold.run,
        image=bold.path,
        events=relatives.events(bold),
        sidecars=tuple(relatives.sidecars(bold)),
        mask=max(masks, key=lambda file: len(file.entities)).path if masks else None,
        confounds=confounds[-1] if confounds and bold.space != RAW else None,  # 'timeseries' is the newer name
    )


def _anatomy(files: list[BidsFile], bold: BidsFile) -> Path | None:
    if not bold.space.startswith(("T1w", "anat")):
        return None
    found = [
        file
        for file in files
        if file.suffix == "T1w" and is_image(file.path) and "space" not in file.entities and "desc" in file.entities
    ]
    found.sort(key=lambda file: file.dataset != bold.dataset)
    return found[0].path if found else None
