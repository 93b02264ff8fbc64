"""BIDS and fMRIPrep folders: choosing one subject's runs."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ...base.errors import Answer, InputError, listed
from ...base.notes import Note
from ...settings import EVERY_SUBJECT, DataSettings
from ..formats.cells import natural_sort_key
from ..formats.events import is_three_column
from ..formats.hemispheres import first_of_pair, is_surface
from ..formats.images import is_image
from .bids_files import RAW, BidsFile, RelatedFiles, parse_bids_files
from .file_roles import is_events
from .folder import Folder
from .pairing import RunFiles

# For each setting that chooses among the images, how to get an image's value of it
_CHOICES: dict[str, Callable[[BidsFile], str]] = {
    "subject": lambda file: file.entities["sub"],
    "bids_task": lambda file: file.entities.get("task", ""),
    "bids_space": lambda file: file.space,
}
_MAX_BUTTONS = 6  # with more values than this, a question offers no ready answers


@dataclass(frozen=True)
class BidsRuns:
    """One subject's runs of one task, in one space."""

    runs: list[RunFiles]
    anatomy: Path | None  # the subject's, if the runs are registered to it
    notes: list[Note]


def is_bids(folder: Folder) -> bool:
    """Return whether the folder is to be read as BIDS.

    BIDS names alone are not enough: raw runs that only FEAT or three-column files time are paired by name instead.
    """
    is_preprocessed = any("_desc-preproc_" in path.name for path in folder.images)
    is_timed_by_fsl = bool(folder.feat_runs) or any(map(is_three_column, folder.tables))
    if is_timed_by_fsl and not is_preprocessed and not any(map(is_events, folder.tables)):
        return False
    return any(map(_is_named_as_bids_run, folder.images))


def _is_named_as_bids_run(image: Path) -> bool:
    name = image.name
    if not name.startswith("sub-") or not re.search(r"_bold\.(nii|dtseries|func\.gii)", name):
        return False
    return image.parent.name == "func" or "_desc-preproc_" in name or ("_space-fs" in name and is_surface(image))


def offered_choices(folder: Folder) -> dict[str, list[str]]:
    """List the subjects, tasks and spaces on offer, and the pipelines if they overlap, by the name of their setting."""
    bold = _bold_images(parse_bids_files(folder.files, folder.root))
    offered = {setting: _distinct_values(bold, value_of) for setting, value_of in _CHOICES.items()}
    if rivals := _rival_pipelines(bold):
        offered["bids_pipeline"] = rivals
    return offered


def bids_runs(folder: Folder, settings: DataSettings) -> BidsRuns:
    """Choose one subject, task, pipeline and space, and find the events, sidecars and confounds of those runs."""
    files = parse_bids_files(folder.files, folder.root)
    _ask_if_at_rest(files)
    subject, subject_bold = _choose(_bold_images(files), "subject", settings.subject)
    task, task_bold = _choose(subject_bold, "bids_task", settings.bids_task)
    if settings.bids_pipeline:
        task_bold = _select_pipeline(task_bold, settings.bids_pipeline)
    space, bold = _in_one_space(task_bold, settings)
    if len({file.run for file in bold}) < len(bold):
        raise InputError(
            f"Several images belong to one run ({listed(file.path.name for file in bold)}). Keep one per run, "
            "and combine echoes first."
        )

    related = RelatedFiles(folder, files, subject)
    runs = [_run_files(file, related) for file in bold]
    pipeline = f", from {listed(_distinct_values(bold, _pipeline))}" if settings.bids_pipeline else ""
    notes = [Note("bids", f"BIDS subject {subject}, task {task}, space {space}{pipeline}.")]
    absent_runs = {file.run for file in task_bold} - {run.name for run in runs}
    if absent_runs:
        text = f"left out runs that have no image in space {space}."
        notes.append(Note("runs-absent", text, "warning", listed(sorted(absent_runs, key=natural_sort_key))))
    if space == RAW:
        notes.append(Note("raw", "These are raw BIDS images. Regionlens does not correct motion or slice timing."))
    return BidsRuns(runs, _find_anatomy(related.files, bold[0]), notes)


def resting_runs(folder: Folder, settings: DataSettings) -> list[RunFiles]:
    """Find every subject's runs of one task, which by default is rest, with their masks and confounds."""
    files = parse_bids_files(folder.files, folder.root)
    bold = _bold_images(files)
    at_rest = [file for file in bold if "rest" in file.entities.get("task", "").lower()]
    _, bold = _choose(bold if settings.bids_task else at_rest or bold, "bids_task", settings.bids_task)
    if settings.bids_pipeline:
        bold = _select_pipeline(bold, settings.bids_pipeline)
    by_folder: dict[Path, list[BidsFile]] = {}
    for file in files:
        by_folder.setdefault(file.path.parent, []).append(file)
    return [_with_mask_and_confounds(file, by_folder[file.path.parent]) for file in _in_one_space(bold, settings)[1]]


def _in_one_space(bold: list[BidsFile], settings: DataSettings) -> tuple[str, list[BidsFile]]:
    """Choose the space, and the images in it. Ask if several pipelines have made them."""
    space, bold = _choose(bold, "bids_space", settings.bids_space)
    bold = [file for file in bold if "echo" not in file.entities] or bold  # fMRIPrep's combined echoes, if it has them
    if rivals := _rival_pipelines(bold):
        raise _choice_error("bids_pipeline", settings.bids_pipeline, rivals)
    return space, bold


def _bold_images(files: list[BidsFile]) -> list[BidsFile]:
    """Select the raw and preprocessed BOLD images, without phase images. A pair of hemispheres counts once."""
    return [
        file
        for file in files
        if file.suffix == "bold" and is_image(file.path) and "sub" in file.entities
        if first_of_pair(file.path) == file.path
        if file.entities.get("desc", "preproc") == "preproc" and file.entities.get("part", "mag") == "mag"
    ]


def _ask_if_at_rest(files: list[BidsFile]) -> None:
    """Point to connectivity where every run is of rest, so that there are no conditions to tell apart."""
    tasks = _distinct_values(_bold_images(files), _CHOICES["bids_task"])
    if tasks and all("rest" in task.lower() for task in tasks) and not any(file.suffix == "events" for file in files):
        raise InputError(
            "These are resting scans, with no events. To tell people apart by their connections, say "
            "⟦connectivity correlation⟧.",
            Answer("Use their connections", {"connectivity": "correlation"}),
        )


def _distinct_values(files: list[BidsFile], value_of: Callable[[BidsFile], str]) -> list[str]:
    return sorted(set(map(value_of, files)), key=natural_sort_key)


def _choose(files: list[BidsFile], setting: str, wanted: str | None) -> tuple[str, list[BidsFile]]:
    """Settle one of `_CHOICES`, and return its value with the files that have it. Ask unless just one value fits."""
    value_of = _CHOICES[setting]
    offered = _distinct_values(files, value_of)
    if wanted is not None:
        candidates = _matching_values(offered, wanted)
    elif setting == "bids_space":
        candidates = _preferred_spaces(files, offered)
    else:
        candidates = offered
    if len(candidates) != 1:
        raise _choice_error(setting, wanted, offered)
    chosen = candidates[0]
    return chosen, [file for file in files if value_of(file) == chosen]


def _preferred_spaces(files: list[BidsFile], spaces: list[str]) -> list[str]:
    """Prefer MNI volumes, then other preprocessed volumes, then surfaces, and raw images last."""
    preprocessed = [space for space in spaces if space != RAW]
    surfaces = {file.space for file in files if is_surface(file.path)}
    volumes = [space for space in preprocessed if space not in surfaces]
    mni = [space for space in volumes if space.startswith("MNI")]
    return mni or volumes or preprocessed or spaces


def _matching_values(offered: list[str], wanted: str) -> list[str]:
    """Find the values that the user may mean: the exact one, or else those that have every part of what was typed."""
    label = wanted.casefold().removeprefix("sub-").removeprefix("task-").removeprefix("space-")
    exact = [name for name in offered if name.casefold() == label]
    return exact or [name for name in offered if _label_parts(label) <= _label_parts(name)]


def _label_parts(name: str) -> set[str]:
    """Split a label so that subject 1 matches 01, and a space matches itself with a cohort or resolution."""
    return set(name.casefold().lstrip("0").split("_"))


def _choice_error(setting: str, wanted: str | None, offered: list[str]) -> InputError:
    """Build the question of which subject, task, space or pipeline is meant."""
    noun = setting.removeprefix("bids_")
    problem = f"no single {noun} '{wanted}'" if wanted else f"{len(offered)} {noun}s"
    answers = []
    if len(offered) <= _MAX_BUTTONS:
        answers = [Answer(f"Use {name}", {setting: name}) for name in offered]
    text = f"The BIDS folder has {problem}; it offers {listed(offered, 20)}. Choose one with ⟦{setting}⟧."
    if setting == "subject" and not wanted:
        return InputError(f"{text} For each of them and then the group, use ⟦subject all⟧.", EVERY_SUBJECT, *answers)
    return InputError(text, *answers)


def _pipeline(file: BidsFile) -> str:
    """Name the pipeline that made a file, by the path of its data set, as 'derivatives/fmriprep'."""
    return file.dataset.as_posix()


def _rival_pipelines(bold: list[BidsFile]) -> list[str]:
    """List the pipelines' folders that hold a run in a space in which another folder holds it too."""
    pipelines_of_run: dict[tuple[str, ...], set[str]] = {}
    for file in bold:
        pipelines_of_run.setdefault((*file.acquisition, file.space), set()).add(_pipeline(file))
    rivals: set[str] = set()
    for pipelines in pipelines_of_run.values():
        if len(pipelines) > 1:
            rivals |= pipelines
    return sorted(rivals, key=natural_sort_key)


def _select_pipeline(bold: list[BidsFile], wanted: str) -> list[BidsFile]:
    """Select the images of one pipeline, which is named by its folder's path or by any part of that."""
    typed = Path(wanted.replace("\\", "/")).as_posix()
    selected = [file for file in bold if f"/{typed}/" in f"/{_pipeline(file)}/"]
    if not selected:
        raise _choice_error("bids_pipeline", wanted, _distinct_values(bold, _pipeline))
    return selected


def _run_files(bold: BidsFile, related: RelatedFiles) -> RunFiles:
    """Find the mask, confounds, events and sidecars of one BOLD image."""
    beside = [file for file in related.files if file.path.parent == bold.path.parent]
    run = _with_mask_and_confounds(bold, beside)
    return replace(run, events=related.events(bold), sidecars=tuple(related.sidecars(bold)))


def _with_mask_and_confounds(bold: BidsFile, beside: list[BidsFile]) -> RunFiles:
    masks = [
        file
        for file in beside
        if file.suffix == "mask" and is_image(file.path) and file.applies_to(bold) and file.space == bold.space
        if file.entities.get("desc", "brain") == "brain"
    ]
    # Confounds are measurements of one run, so they are never inherited.
    confounds = [
        file.path
        for file in beside
        if file.suffix in ("timeseries", "regressors") and file.path.suffix == ".tsv"
        if file.entities.get("desc") == "confounds" and file.acquisition == bold.acquisition and file.applies_to(bold)
    ]
    return RunFiles(
        name=bold.run,
        image=bold.path,
        mask=max(masks, key=lambda file: len(file.entities)).path if masks else None,
        confounds=confounds[-1] if confounds and bold.space != RAW else None,  # 'timeseries' is the newer name
    )


def _find_anatomy(files: list[BidsFile], bold: BidsFile) -> Path | None:
    """Find the preprocessed T1w image if the run is in its space, preferring that of the run's pipeline."""
    if not bold.space.startswith(("T1w", "anat")):
        return None
    candidates = [
        file
        for file in files
        if file.suffix == "T1w" and is_image(file.path) and "space" not in file.entities and "desc" in file.entities
    ]
    candidates.sort(key=lambda file: file.dataset != bold.dataset)
    return candidates[0].path if candidates else None
