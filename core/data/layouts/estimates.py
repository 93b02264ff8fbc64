"""First-level outputs as they lie on disk: SPM's betas, FEAT's copes or AFNI's buckets, as a table of maps."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from ...base.errors import Answer, InputError, counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import require_confirmation
from ..formats.afni import read_bucket, without_contrasts
from ..formats.cells import name_key
from ..formats.feat import STANDARD, feat_of_cope, read_copes
from ..formats.first_level import Estimate, FirstLevel
from ..formats.images import open_image
from ..formats.spm import is_beta, read_spm
from ..formats.tables import as_cells
from .design import Design
from .file_roles import is_mask
from .folder import Folder
from .subject_folders import several_subjects_error, subject_in_path
from .table_design import design_of_table
from .table_images import find_images

_RUN_IN_PATH = re.compile(r"(?<![a-z])(?:run|r|ses|sess|session|scan|block)[-_.]?\d+|(?<![^/])\d+(?=\.feat$|/|$)", re.I)
_RUN_IN_LABEL = re.compile(r"[-_. ]?(?<![a-z])(?:run[-_ ]?(\d+)|r(\d\d))(?![^\W_])[-_. ]?", re.I)
_MAX_BUCKETS = 2000  # files whose headers are searched for AFNI's labels


def has_models(folder: Folder) -> bool:
    """Return whether the folder holds SPM's betas, FEAT's copes or AFNI's buckets."""
    return any(is_beta(path) or feat_of_cope(path) for path in folder.images) or bool(_afni_models(folder))


def find_models(folder: Folder, classes: Sequence[str] = ()) -> list[FirstLevel]:
    """Read the folder's first-level models: SPM's, or else FEAT's, or else AFNI's.

    Contrasts of several regressors are taken only if they are among the `classes`.
    """
    if spm_models := _spm_models(folder):
        return spm_models
    class_keys = set(map(name_key, classes))
    feat_folders = list(dict.fromkeys(filter(None, map(feat_of_cope, folder.images))))
    if feat_folders:
        in_standard_space = all((feat / STANDARD / "stats").is_dir() for feat in feat_folders)
        return [read_copes(feat, in_standard_space, class_keys) for feat in feat_folders]
    return [without_contrasts(model, open_image(model.place), class_keys) for model in _afni_models(folder)]


def estimates_table(folder: Folder, models: list[FirstLevel]) -> pd.DataFrame:
    """Build a sample table of the estimates, with `file`, `condition` and `run`, and `subject` if there are several."""
    rows = []
    model_of_run: dict[tuple[str, str], str] = {}  # by subject and run
    for model in models:
        model_path = folder.name(model.place)
        subject = subject_in_path(model_path)
        for estimate in model.estimates:
            condition, run = _condition_and_run(estimate, model_path)
            first_path = model_of_run.setdefault((subject, run.lower()), model_path)
            if first_path != model_path:
                raise InputError(
                    f"{first_path} and {model_path} are not named as different runs or subjects. If they are two "
                    "models of the same scans, using both would score too high: keep one. Otherwise name them run-1, "
                    "run-2 and so on."
                )
            file = folder.name(estimate.image)
            if estimate.volume is not None:
                file += f"[{estimate.volume}]"
            rows.append({"file": file, "condition": condition, "run": run, "subject": subject})
    if not rows:
        raise InputError(
            f"No cope of {folder.name(models[0].place)} sets one condition against the baseline. Add such contrasts, "
            "or name the copes to use with ⟦classes⟧."
        )
    table = pd.DataFrame(rows)
    return table if table["subject"].nunique() > 1 else table.drop(columns="subject")


def estimates_design(folder: Folder, models: list[FirstLevel], settings: DataSettings) -> Design:
    """Describe the models' estimates as maps. Several subjects are pooled only if the user groups by subject."""
    table = estimates_table(folder, models)
    source = f"{models[0].program}'s design"
    if "subject" in table and name_key(settings.group or "") != "subject":
        pool_subjects = Answer("Pool them, and hold out subjects", {"group": "subject"})
        remedy = " If they are in one space, ⟦group subject⟧ pools them and holds out subjects."
        raise several_subjects_error(table["subject"].unique().tolist(), f"each with {source}", remedy, pool_subjects)
    if settings.kind == "timeseries":
        raise InputError(f"These are {models[0].program}'s estimates, not scans. Leave out ⟦kind timeseries⟧.")

    as_maps = settings.but(kind="maps", data=folder.root)
    find = partial(find_images, folder, folder.root / source, settings=as_maps)
    design = design_of_table(as_cells(table), source, find, as_maps)
    return replace(
        design,
        masks=[model.mask for model in models if model.mask] or _afni_masks(folder, models, settings.sets_aside),
        sources=[path for model in models for path in model.sources],
        notes=[*_model_notes(models, table), *_basis_notes(models, settings), *design.notes],
    )


def _basis_notes(models: list[FirstLevel], settings: DataSettings) -> list[Note]:
    """Ask before taking the first of a condition's several basis functions for its response."""
    names = list(dict.fromkeys(name for model in models for name in model.with_basis_sets))
    if not names:
        return []
    program, first = models[0].program, names[0]
    example = f"{first} (1) and {first} (2)" if program == "FEAT" else f"{first}#0 and {first}#1"
    finding = f"{program}'s model has several estimates for each of {listed(names)}, such as {example}."
    remedy = (
        "If they are time points or single trials, as after FIR, TENT or IM, the first is not the response: give a "
        "table of the maps to use."
    )
    return [require_confirmation(settings, "first-basis", finding, remedy)]


def _spm_models(folder: Folder) -> list[FirstLevel]:
    """Read the model of each folder that holds SPM's betas."""
    files_by_folder: dict[Path, list[Path]] = {path.parent: [] for path in filter(is_beta, folder.images)}
    for path in folder.files:
        if path.parent in files_by_folder:
            files_by_folder[path.parent].append(path)
    models = (read_spm(spm_folder, files) for spm_folder, files in files_by_folder.items())
    return [model for model in models if model]


def _afni_models(folder: Folder) -> list[FirstLevel]:
    """Read AFNI's buckets. Where 3dREMLfit has fitted a model again, only its estimates are taken."""
    if len(folder.scans) > _MAX_BUCKETS or not any(map(_is_readable_bucket, folder.scans)):
        return []
    models = {}
    for path in folder.scans:
        if model := read_bucket(open_image(path)):
            models[str(path)] = model
    refitted = {name.replace("_REML", "") for name in models if "_REML" in name}
    return [model for name, model in models.items() if name not in refitted]


def _is_readable_bucket(path: Path) -> bool:
    """Return whether the file is a bucket. A damaged image is reported only later, if it turns out to be needed."""
    try:
        return read_bucket(open_image(path)) is not None
    except InputError:
        return False


def _afni_masks(folder: Folder, models: list[FirstLevel], is_set_aside: Callable[[Path], bool]) -> list[Path]:
    """Find the mask beside the models. afni_proc.py leaves several, of which full_mask is the brain in the scans."""
    model_folders = {model.place.parent for model in models}
    masks = [
        path for path in folder.images if is_mask(path) and path.parent in model_folders and not is_set_aside(path)
    ]
    if full_masks := [path for path in masks if path.name.startswith("full_mask")]:
        return full_masks
    return masks if len(masks) == 1 else []


def _condition_and_run(estimate: Estimate, model_path: str) -> tuple[str, str]:
    """Name an estimate's condition, and its run by whatever the model's path, its session and its label say."""
    condition, run_in_label = _split_off_run(estimate.condition)
    run_names = _RUN_IN_PATH.findall(model_path)
    if estimate.session:
        run_names.append(str(estimate.session))
    if run_in_label:
        run_names.append(run_in_label)
    return condition, " ".join(run_names) or "1"


def _split_off_run(label: str) -> tuple[str, str | None]:
    """Split 'face_run1' into 'face' and 'run-1'. A model of joined runs names its conditions in this way."""
    match = _RUN_IN_LABEL.search(label)
    if not match:
        return label, None
    before, after = label[: match.start()], label[match.end() :]
    condition = "_".join(filter(None, [before, after]))
    if not condition:
        return label, None
    return condition, f"run-{int(match[1] or match[2])}"


def _model_notes(models: list[FirstLevel], table: pd.DataFrame) -> list[Note]:
    """Say which estimates were read, which were left out, and what space FEAT's copes are in."""
    program = models[0].program
    contents = f"{counted(table['condition'].nunique(), 'condition')} in {counted(table['run'].nunique(), 'run')}"
    notes = [Note("first-level", f"Samples are first-level estimates by {program}, of {contents}.", "step")]
    for role in dict.fromkeys(role for model in models for role in model.left_out):
        names = dict.fromkeys(name for model in models for name in model.left_out.get(role, ()))
        notes.append(Note("first-level", f"Left out {program}'s {role}.", "info", listed(names, 12)))
    if program == "FEAT" and len(models) > 1:
        if all(estimate.image.parents[1].name == STANDARD for model in models for estimate in model.estimates):
            notes.append(Note("first-level", f"The copes are those of {STANDARD}."))
        else:
            text = "each FEAT folder's copes are in its own run's space. Unless the runs were realigned to one volume,"
            notes.append(Note("first-level", f"{text} run featregapply on each first.", "warning"))
    return notes
