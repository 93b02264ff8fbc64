"""First-level outputs as they lie on disk: SPM's betas, FEAT's copes or AFNI's buckets, as a table of maps."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from ...base.errors import Answer, InputError, counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import confirmed
from ..formats.afni import read_bucket, without_contrasts
from ..formats.cells import key
from ..formats.feat import STANDARD, feat_of_cope, read_copes
from ..formats.first_level import FirstLevel
from ..formats.images import open_image
from ..formats.spm import is_beta, read_spm
from ..formats.tables import as_cells
from .design import Design
from .file_roles import is_mask
from .folder import Folder
from .study import several_subjects, subject_in
from .table_design import design_of_table
from .table_images import find_images

_RUN_IN_PATH = re.compile(r"(?<![a-z])(?:run|r|ses|sess|session|scan|block)[-_.]?\d+|(?<![^/])\d+(?=\.feat$|/|$)", re.I)
_RUN_IN_LABEL = re.compile(r"[-_. ]?(?<![a-z])(?:run[-_ ]?(\d+)|r(\d\d))(?![^\W_])[-_. ]?", re.I)
_MAX_BUCKETS = 2000  # files whose headers are searched for AFNI's labels


def has_models(folder: Folder) -> bool:
    return any(is_beta(path) or feat_of_cope(path) for path in folder.images) or bool(_buckets(folder))


def find_models(folder: Folder, classes: Sequence[str] = ()) -> list[FirstLevel]:
    """FEAT's contrasts of several regressors are taken only if they are among the `classes`."""
    by_folder: dict[Path, list[Path]] = {path.parent: [] for path in filter(is_beta, folder.images)}
    for path in folder.files:
        by_folder.get(path.parent, []).append(path)
    if models := [model for place, files in by_folder.items() if (model := read_spm(place, files))]:
        return models
    if feats := list(dict.fromkeys(filter(None, map(feat_of_cope, folder.images)))):
        standard = all((feat / STANDARD / "stats").is_dir() for feat in feats)
        return [read_copes(feat, standard, set(map(key, classes))) for feat in feats]
    return [without_contrasts(model, open_image(model.place), set(map(key, classes))) for model in _buckets(folder)]


def estimates_table(folder: Folder, models: list[FirstLevel]) -> pd.DataFrame:
    """Columns `file`, `condition` and `run`, and `subject` if there are several."""
    rows = []
    owners: dict[tuple[str, str], str] = {}  # the model of each subject's run
    for model in models:
        place = folder.name(model.place)
        subject, runs = subject_in(place), _RUN_IN_PATH.findall(place)
        for estimate in model.estimates:
            condition, labelled_run = _without_run(estimate.condition)
            parts = [*runs, *([f"{estimate.session}"] if estimate.session else []), *labelled_run]
            run = " ".join(parts) or "1"
            if (other := owners.setdefault((subject, run.lower()), place)) != place:
                raise InputError(
                    f"{other} and {place} are not named as different runs or subjects. If they are two models of the "
                    "same scans, using both would score too high: keep one. Otherwise name them run-1, run-2 and so on."
                )
            volume = "" if estimate.volume is None else f"[{estimate.volume}]"
            rows.append((f"{folder.name(estimate.image)}{volume}", condition, run, subject))
    if not rows:
        raise InputError(
            f"No cope of {folder.name(models[0].place)} sets one condition against the baseline. Add such contrasts, "
            "or name the copes to use with ⟦classes⟧."
        )
    table = pd.DataFrame(rows, columns=["file", "condition", "run", "subject"])
    return table if table["subject"].nunique() > 1 else table.drop(columns="subject")


def estimates_design(folder: Folder, models: list[FirstLevel], settings: DataSettings) -> Design:
    table, source = estimates_table(folder, models), f"{models[0].program}'s design"
    if "subject" in table and key(settings.group or "") != "subject":
        pooled = Answer("Pool them, and hold out subjects", {"group": "subject"})
        remedy = " If they are in one space, ⟦group subject⟧ pools them and holds out subjects."
        raise several_subjects(table["subject"].unique().tolist(), f"each with {source}", remedy, pooled)
    if settings.kind == "timeseries":
        raise InputError(f"These are {models[0].program}'s estimates, not scans. Leave out ⟦kind timeseries⟧.")

    as_maps = settings.but(kind="maps", data=folder.root)
    find = partial(find_images, folder, folder.root / source, settings=as_maps)
    design = design_of_table(as_cells(table), source, find, as_maps)
    return replace(
        design,
        masks=[model.mask for model in models if model.mask] or _afni_mask(folder, models, settings),
        sources=[path for model in models for path in model.sources],
        notes=[*_notes(models, table), *_basis_notes(models, settings), *design.notes],
    )


def _basis_notes(models: list[FirstLevel], settings: DataSettings) -> list[Note]:
    if not (names := list(dict.fromkeys(name for model in models for name in model.with_basis_sets))):
        return []
    example = f"{names[0]} (1) and {names[0]} (2)" if models[0].program == "FEAT" else f"{names[0]}#0 and {names[0]}#1"
    finding = f"{models[0].program}'s model has several estimates for each of {listed(names)}, such as {example}."
    remedy = (
        "If they are time points or single trials, as after FIR, TENT or IM, the first is not the response: give a "
        "table of the maps to use."
    )
    return [confirmed(settings, "first-basis", finding, remedy)]


def _buckets(folder: Folder) -> list[FirstLevel]:
    """Where 3dREMLfit has fitted a model again, its estimates are the ones that count."""
    if len(folder.scans) > _MAX_BUCKETS or not any(map(_is_readable_bucket, folder.scans)):
        return []
    found = {str(path): model for path in folder.scans if (model := read_bucket(open_image(path)))}
    refitted = {name.replace("_REML", "") for name in found if "_REML" in name}
    return [model for name, model in found.items() if name not in refitted]


def _is_readable_bucket(path: Path) -> bool:
    """Among other images, a damaged one is named only if it turns out to be needed."""
    try:
        return read_bucket(open_image(path)) is not None
    except InputError:
        return False


def _afni_mask(folder: Folder, models: list[FirstLevel], settings: DataSettings) -> list[Path]:
    """afni_proc.py leaves several masks, of which full_mask is the brain in the scans."""
    places = {model.place.parent for model in models}
    masks = [
        path for path in folder.images if is_mask(path) and path.parent in places and not settings.sets_aside(path)
    ]
    return [path for path in masks if path.name.startswith("full_mask")] or (masks if len(masks) == 1 else [])


def _without_run(label: str) -> tuple[str, list[str]]:
    """A model of joined runs names its conditions 'face_run1', 'face_run2' and so on."""
    match = _RUN_IN_LABEL.search(label)
    rest = "_".join(filter(None, [label[: match.start()], label[match.end() :]])) if match else ""
    return (rest, [f"run-{int(match[1] or match[2])}"]) if match and rest else (label, [])


def _notes(models: list[FirstLevel], table: pd.DataFrame) -> list[Note]:
    program = models[0].program
    read = f"{counted(table['condition'].nunique(), 'condition')} in {counted(table['run'].nunique(), 'run')}"
    notes = [Note("first-level", f"Samples are first-level estimates by {program}, of {read}.", "step")]
    for role in dict.fromkeys(role for model in models for role in model.left_out):
        names = dict.fromkeys(name for model in models for name in model.left_out.get(role, ()))
        notes.append(Note("first-level", f"Left out {program}'s {role}.", "info", listed(names, 12)))
    if program == "FEAT" and len(models) > 1:
        if all(own.image.parents[1].name == STANDARD for model in models for own in model.estimates):
            notes.append(Note("first-level", f"The copes are those of {STANDARD}."))
        else:
            text = "each FEAT folder's copes are in its own run's space. Unless the runs were realigned to one volume,"
            notes.append(Note("first-level", f"{text} run featregapply on each first.", "warning"))
    return notes
