"""What a data set holds, for the user to check before any model is fitted."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy import linalg

from ..base.arrays import Floats
from ..base.errors import InputError, Question
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..data.formats.cells import natural_sort_key, unify_spellings
from ..data.formats.events import TARGET_NAMES
from ..data.formats.hemispheres import LABELS
from ..data.formats.images import open_image
from ..data.formats.meshes import is_mesh
from ..data.formats.tables import columns_named
from ..data.layouts.design import Design
from ..data.layouts.file_roles import is_events
from ..data.layouts.folder import Folder
from ..data.layouts.subject_folders import subjects_of
from ..data.sampling.confounds import code_column
from ..data.sampling.selection import all_classes, could_be_classes, judge_confound, select
from ..data.sources.checksums import digest
from ..data.sources.load import load_dataset
from ..data.sources.source import FILES
from ..data.spaces.atlas import named_atlas
from ..data.spaces.modalities import file_mark
from ..data.spaces.space import Files
from ..data.spaces.volume import VolumeSpace
from ..groups.checking import check_study
from ..groups.plan import Study
from ..reporting.wording import question
from ..results.result import Result
from ..results.summarise import dataset_fields
from ..results.summary import DataSummary
from ..settings import DataSettings, GroupSettings, is_group, names_a_file
from .kind import Kind, Request

UNUSED = "Not used"
_MAX_CATEGORIES = 200
_ON_SPACE = ("space", "atlas-space")  # notes on what the user is yet to say
_SOURCE_ROLES = {".json": "Sidecar", ".fsf": "FEAT design"}
_DESIGN_ROLES = dict.fromkeys((".mat", ".con", ".fsf"), "First-level design")
_SETTING_ROLES = {"mask": "Mask", "atlas": "Atlas", "atlas_labels": "Region names", "anatomy": "Anatomy, for aligning"}


class PreviewSummary(DataSummary):
    kind: Literal["preview"] = "preview"
    files_say_mni: bool
    atlas_in_mni: bool = False  # the user's own
    all_classes: list[str]
    columns: list[str]  # those that could be confounds
    values: dict[str, list[str]] | None = None  # of the columns that could be a target with classes
    scan_files: list[str]
    roles: dict[str, str]  # what each file is used as, by its path within the data
    role_of_other_files: str = UNUSED
    scan_digests: dict[str, str] | None = None  # the SHA-256 of each scan that is shown
    delay: float
    questions: tuple[Question, ...] = ()
    subjects: tuple[str, ...] = ()  # of a study, if it has several


class PreviewRequest(Request):
    """The atlas image is the user's own, or else AAL where it would lie, so that they can judge the space."""

    task = "preview"

    settings: DataSettings

    def compute(self, workers: Workers = SERIAL, progress: Progress = SILENT) -> Result[PreviewSummary]:
        atlas_in_mni = names_a_file(self.settings.atlas) and _says_mni(self.settings)
        settings = _without_claims(self.settings, atlas_in_mni)
        subjects = (
            subjects_of(Folder.scan(settings.data), any_name=bool(settings.subject)) if settings.data.is_dir() else []
        )
        study = None
        if subjects and is_group([settings.subject or ""]):
            study = check_study(Study.of(GroupSettings.of(**dict(settings))), progress.part(0, 0.3))
            settings, progress = study.first, progress.part(0.3, 1)
        design = FILES.design(settings)
        volumes = [image for image in design.all_images if not image.surface]
        if not volumes:  # there is no space to ask about, so the atlas is as it will be
            settings = settings.but(atlas=settings.atlas if names_a_file(settings.atlas) else self.settings.atlas)
        dataset = load_dataset(settings, progress, design=design)
        scans = {_name(image.path, settings): image.path for image in design.all_images}
        designs = study.designs if study else [design]
        roles = {path: role for own in (*designs, design) for path, role in _roles(own, dataset, self.settings).items()}
        summary = PreviewSummary(
            **dataset_fields(dataset, counted=dataset.targets),
            notes=[*(note for note in dataset.notes if note.code not in _ON_SPACE), *(study.notes if study else ())],
            subjects=subjects if len(subjects) > 1 else [],
            files_say_mni=all(image.says_mni for image in volumes),
            atlas_in_mni=atlas_in_mni,
            all_classes=all_classes(design, settings) if dataset.targets.task.categorical else [],
            columns=_other_columns(design, settings),
            values=_values(design, settings),
            scan_files=[_name(image.path, settings) for own in designs for image in own.all_images],
            roles={_name(path, settings): role for path, role in roles.items()},
            scan_digests={name: digest(path) for name, path in scans.items()},
            delay=settings.delay,
            questions=tuple(_column_questions(design, settings)),
        )
        tables = {"samples": _samples(dataset), "ties": _ties(design, dataset, settings), **_timing(design)}
        if design.features:
            tables["columns"] = pd.DataFrame(map(asdict, design.features.columns)).rename(columns={"name": "column"})
        return Result(summary, Files(tables) | dataset.space.reference_files(dataset.regions) | _overlay(dataset))


def _name(path: Path, settings: DataSettings) -> str:
    return Path(os.path.relpath(path, settings.data)).as_posix()


def _roles(design: Design, dataset: Dataset, settings: DataSettings) -> dict[Path, str]:
    """Later entries overrule earlier ones."""
    roles = dict.fromkeys(dataset.files, "Read with another file")
    for path in design.sources:
        roles[path] = (
            _SOURCE_ROLES.get(path.suffix.lower(), "Timing or confounds")
            if design.has_events
            else _DESIGN_ROLES.get(path.suffix.lower(), "Table")
        )
    roles |= {path: "Events" for path in design.sources if design.has_events and is_events(path)}
    roles |= {settings.data / own.file: "Features" for own in design.features.columns} if design.features else {}
    roles |= {path: "Mesh" for path in dataset.files if is_mesh(path)}
    roles |= {path: "Atlas" for path in dataset.files if path.name.lower().endswith(LABELS)}
    roles |= {file: "Scans" for image in design.all_images for file in image.files}
    roles |= dict.fromkeys(design.masks if settings.mask is None else (), "Mask")
    roles |= {design.anatomy: _SETTING_ROLES["anatomy"]} if design.anatomy and not settings.anatomy else {}
    roles |= {path: "Region mask" for path in dataset.files if str(path.parent) == settings.atlas}
    return roles | {path: _SETTING_ROLES[name] for name, path in settings.paths.items() if name in _SETTING_ROLES}


def _without_claims(settings: DataSettings, atlas_in_mni: bool) -> DataSettings:
    """Settings that assume nothing of the space, which is asked about beside the preview."""
    settings = settings.but(alignment=None, smooth=None, space="native" if settings.align else None)
    if names_a_file(settings.atlas) and not settings.align:
        return settings.but(atlas_space="native")  # so that it is shown where it lies
    return settings if atlas_in_mni else settings.but(atlas="none", atlas_labels=None)


def _overlay(dataset: Dataset) -> Files:
    """The table of regions, and AAL's image for any volumes that have no atlas."""
    regions, files, tables = dataset.regions, Files(), []
    for modality, space in dataset.spaces.items():
        names = {int(regions.labels[m]): regions.names[m] for m in regions.named if regions.modalities[m] == modality}
        if not names and isinstance(space, VolumeSpace):
            atlas = named_atlas("aal")
            atlas = atlas if space.alignment is None else atlas.moved(space.alignment)
            image, names = Files(images={"atlas": space.image([atlas.on(space.grid)])}), atlas.names
            files |= image.marked(file_mark(modality)) if len(dataset.spaces) > 1 else image
        tables.append(pd.DataFrame({"label": list(names), "region": list(names.values()), "modality": modality}))
    table = pd.concat(tables, ignore_index=True)
    return files | Files({"regions": table if len(tables) > 1 else table.drop(columns="modality")})


def _says_mni(settings: DataSettings) -> bool:
    """Whether the user's own atlas is in MNI space, by their word or its own."""
    if settings.atlas_space:
        return settings.atlas_space == "mni"
    path = Path(settings.atlas or "")
    return path.is_file() and open_image(path).says_mni


def _column_questions(design: Design, settings: DataSettings) -> list[Question]:
    """What would be asked about each other column, were it chosen as a confound."""
    rows, questions = select(design, settings).sample_of_row >= 0, []
    for name in _other_columns(design, settings):
        try:
            if design.columns[name][rows].notna().any():
                judge_confound(design, name, rows, settings)
        except InputError as error:
            if error.answers:
                questions.append(Question(error.text, error.answers, column=name))
    return questions


def _values(design: Design, settings: DataSettings) -> dict[str, list[str]]:
    values = {
        name: sorted({str(value) for value in unify_spellings(cells.dropna())}, key=natural_sort_key)
        for name, cells in design.columns.items()
    }
    values[design.target_name] = all_classes(design, settings)
    return {str(name): own for name, own in values.items() if could_be_classes(own)}


def _samples(dataset: Dataset) -> pd.DataFrame:
    targets = dataset.targets
    return pd.DataFrame({"group": np.array(dataset.group_names)[targets.groups], "true": targets.task.shown(targets.y)})


def _timing(design: Design) -> dict[str, pd.DataFrame]:
    """Each scan's label and time (its number, where no TR is known), and the events."""
    if not design.runs:
        return {}
    rows, names = design.rows, np.array([run.name for run in design.runs])
    runs = rows["run"].to_numpy(int)
    times = np.empty(len(rows))
    for number, run in enumerate(design.runs):
        times[runs == number] = run.times
    scans = pd.DataFrame({"group": names[runs], "time": times, "class": rows["target"].fillna("")})
    events = [
        run.events.loc[run.events["kept"], ["onset", "duration", "target"]].assign(group=run.name)
        for run in design.runs
        if run.events is not None
    ]
    return {"scans": scans} | ({"events": pd.concat(events).rename(columns={"target": "class"})} if events else {})


def _other_columns(design: Design, settings: DataSettings) -> list[str]:
    """Those that are neither the target nor the group, and so could be confounds."""
    taken = columns_named(
        design.columns, [design.group_name, *([settings.target] if settings.target else TARGET_NAMES)]
    )
    return [name for name in design.columns if name not in taken]


def _ties(design: Design, dataset: Dataset, settings: DataSettings) -> pd.DataFrame:
    """Each column's canonical correlation with the target: |r| for two numbers, η for a number and classes."""
    cells = design.columns.iloc[select(design, settings).first_row]
    rows = []
    for name in _other_columns(design, settings):
        known = cells[name].notna().to_numpy()
        if known.sum() < 3:
            continue
        try:
            categorical = judge_confound(design, name, design.rows.index.isin(cells.index), settings)
            if categorical and cells[name].nunique() > min(known.sum() / 2, _MAX_CATEGORIES):  # as IDs are
                continue
            coded = code_column(cells[name][known].tolist(), name, categorical).to_numpy()
        except InputError:  # a column that is in doubt is refused only if it is chosen
            continue
        shared = _directions(coded).T @ _directions(dataset.targets.coded[known])
        rows.append((name, np.linalg.norm(shared, 2) if shared.size else 0.0))
    return pd.DataFrame(rows, columns=["column", "tie"])


def _directions(values: Floats) -> Floats:
    varying = values[:, np.ptp(values, axis=0) > 0]
    return np.asarray(linalg.orth(varying - varying.mean(axis=0), rcond=1e-9)) if varying.size else varying


def _contents(summary: PreviewSummary) -> str:
    samples = (
        f"{summary.n_samples} samples "
        f"({'time series' if summary.time_series else 'maps' if summary.scan_files else 'rows'})"
    )
    groups = f"{summary.n_groups} groups (by {summary.group})"
    return " · ".join(
        [
            question(summary),
            samples,
            groups,
            f"{summary.n_voxels:,} {summary.nouns.features}",
            " + ".join(summary.modalities or [summary.grid]),
        ]
    )


KIND = Kind(PreviewSummary, (PreviewRequest,), subtitle=_contents, findings=lambda summary: [_contents(summary)])
