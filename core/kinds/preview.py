"""What a data set holds, for the user to check before any model is fitted."""

import os
from pathlib import Path
from typing import Literal

import pandas as pd

from ..base.errors import InputError, Question
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..data.formats.cells import natural_sort_key, unify_spellings
from ..data.formats.hemispheres import LABELS
from ..data.formats.images import open_image
from ..data.formats.meshes import is_mesh
from ..data.layouts.design import Connectomes, Design, RestingScan
from ..data.layouts.file_roles import is_events
from ..data.layouts.folder import Folder
from ..data.layouts.subject_folders import subjects_of
from ..data.sampling.selection import all_classes, confound_is_categorical, could_be_classes, select
from ..data.sources.checksums import digest
from ..data.sources.load import load_dataset
from ..data.sources.source import FILES
from ..data.spaces.atlas import named_atlas
from ..data.spaces.modalities import modality_tag
from ..data.spaces.space import Files
from ..data.spaces.volume import VolumeSpace
from ..groups.plan import GroupPlan
from ..groups.subject_designs import read_subject_designs
from ..reporting.wording import question
from ..results.result import Result
from ..results.summarise import dataset_fields
from ..results.summary import DataSummary
from ..settings import DataSettings, GroupSettings, is_group, names_a_file
from .kind import Kind, Request
from .preview_tables import candidate_confounds, preview_tables

UNUSED = "Not used"
_NOTES_ON_SPACE = ("space", "atlas-space")  # notes on what the user is yet to say
_SETTINGS_OF_PLACE = ("space", "atlas", "atlas_labels", "atlas_space")
_SOURCE_ROLES = {".json": "Sidecar", ".fsf": "FEAT design"}
_DESIGN_ROLES = dict.fromkeys((".mat", ".con", ".fsf"), "First-level design")
_SETTING_ROLES = {"mask": "Mask", "atlas": "Atlas", "atlas_labels": "Region names", "anatomy": "Anatomy, for aligning"}


class PreviewSummary(DataSummary):
    """What a data set holds, and what each of its files is used as."""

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
    """A request to read a data set without fitting anything.

    The result's atlas image is the user's own, or else AAL where it would lie, so that they can judge the space.
    """

    task = "preview"

    settings: DataSettings

    def compute(self, workers: Workers = SERIAL, progress: Progress = SILENT) -> Result[PreviewSummary]:
        atlas_in_mni = names_a_file(self.settings.atlas) and _atlas_is_in_mni(self.settings)
        settings = _without_space(self.settings, atlas_in_mni)
        subjects = []
        if settings.data.is_dir():
            subjects = subjects_of(Folder.scan(settings.data), any_name=bool(settings.subject))
        study = None
        if subjects and is_group([settings.subject or ""]):
            group_settings = GroupSettings.of(**dict(settings))
            study = read_subject_designs(GroupPlan.of(group_settings), progress.part(0, 0.3))
            settings, progress = study.first_settings, progress.part(0.3, 1)
        design = FILES.design(settings)
        volumes = [image for image in design.all_images if not image.surface]
        if design.connectomes:  # whose features depend on the atlas
            settings = settings.but(**self.settings.model_dump(include=set(_SETTINGS_OF_PLACE)))
        elif not volumes and not names_a_file(
            settings.atlas
        ):  # there is no space to ask about, so use the user's choice
            settings = settings.but(atlas=self.settings.atlas)
        dataset = load_dataset(settings, progress, design=design)
        scans = {_path_within_data(image.path, settings): image.path for image in design.all_images}
        designs = study.designs if study else [design]
        roles: dict[Path, str] = {}
        for subject_design in (*designs, design):
            roles |= _file_roles(subject_design, dataset, self.settings)
        notes = [note for note in dataset.notes if note.code not in _NOTES_ON_SPACE]
        if study:
            notes += study.notes
        summary = PreviewSummary(
            **dataset_fields(dataset, counted=dataset.targets),
            notes=notes,
            subjects=subjects if len(subjects) > 1 else [],
            files_say_mni=all(image.says_mni for image in volumes),
            atlas_in_mni=atlas_in_mni,
            all_classes=all_classes(design, settings) if dataset.targets.task.categorical else [],
            columns=candidate_confounds(design, settings),
            values=_class_values(design, settings),
            scan_files=[
                _path_within_data(image.path, settings)
                for subject_design in designs
                for image in subject_design.all_images
            ],
            roles={_path_within_data(path, settings): role for path, role in roles.items()},
            scan_digests={name: digest(path) for name, path in scans.items()},
            delay=settings.delay,
            questions=tuple(_column_questions(design, settings)),
        )
        tables = preview_tables(design, dataset, settings)
        return Result(summary, Files(tables) | dataset.space.reference_files(dataset.regions) | _overlay_files(dataset))


def _path_within_data(path: Path, settings: DataSettings) -> str:
    return Path(os.path.relpath(path, settings.data)).as_posix()


def _file_roles(design: Design, dataset: Dataset, settings: DataSettings) -> dict[Path, str]:
    """Say what each file that was read is used as. Later, more specific roles overrule earlier ones."""
    roles = dict.fromkeys(dataset.files, "Read with another file")
    roles |= {path: _source_role(path, design) for path in design.sources}
    if design.features:
        roles |= {settings.data / column.file: "Features" for column in design.features.columns}
    if design.connectomes:
        roles |= _connectome_roles(design.connectomes, dataset)
    roles |= {path: "Mesh" for path in dataset.files if is_mesh(path)}
    roles |= {path: "Atlas" for path in dataset.files if path.name.lower().endswith(LABELS)}
    roles |= {file: "Scans" for image in design.all_images for file in image.files}
    if settings.mask is None:
        roles |= dict.fromkeys(design.masks, "Mask")
    if design.anatomy and not settings.anatomy:
        roles[design.anatomy] = _SETTING_ROLES["anatomy"]
    roles |= {path: "Region mask" for path in dataset.files if str(path.parent) == settings.atlas}
    return roles | {path: _SETTING_ROLES[name] for name, path in settings.paths.items() if name in _SETTING_ROLES}


def _connectome_roles(connectomes: Connectomes, dataset: Dataset) -> dict[Path, str]:
    roles = {path: _SETTING_ROLES["atlas_labels"] for path in connectomes.name_tables if path in dataset.files}
    for recording in connectomes.recordings:
        if isinstance(recording, RestingScan):
            roles |= dict.fromkeys(recording.image.files, "Scans")
        elif recording.path:
            roles[recording.path] = "Connectome"
    return roles


def _source_role(path: Path, design: Design) -> str:
    """Say what one of the files that describe the samples is."""
    if not design.has_events:
        return _DESIGN_ROLES.get(path.suffix.lower(), "Table")
    if is_events(path):
        return "Events"
    return _SOURCE_ROLES.get(path.suffix.lower(), "Timing or confounds")


def _without_space(settings: DataSettings, atlas_in_mni: bool) -> DataSettings:
    """Make settings that assume nothing of the scans' space, since the user is asked about it beside the preview."""
    settings = settings.but(alignment=None, smooth=None, space="native" if settings.align else None)
    if names_a_file(settings.atlas) and not settings.align:
        return settings.but(atlas_space="native")  # so that it is shown where it lies
    return settings if atlas_in_mni else settings.but(atlas="none", atlas_labels=None)


def _overlay_files(dataset: Dataset) -> Files:
    """Make the table of regions, and AAL's image for any volumes that have no atlas."""
    regions, files, tables = dataset.regions, Files(), []
    for modality, space in dataset.spaces.items():
        names = {
            int(regions.labels[position]): regions.names[position]
            for position in regions.named
            if regions.modalities[position] == modality
        }
        if not names and isinstance(space, VolumeSpace):
            atlas = named_atlas("aal")
            if space.alignment is not None:
                atlas = atlas.moved(space.alignment)
            names = atlas.names
            image = Files(images={"atlas": space.image([atlas.on(space.grid)])})
            files |= image.add_tag(modality_tag(modality)) if len(dataset.spaces) > 1 else image
        tables.append(pd.DataFrame({"label": list(names), "region": list(names.values()), "modality": modality}))
    table = pd.concat(tables, ignore_index=True)
    return files | Files({"regions": table if len(tables) > 1 else table.drop(columns="modality")})


def _atlas_is_in_mni(settings: DataSettings) -> bool:
    """Say whether the user's own atlas is in MNI space, by the settings or else by its header."""
    if settings.atlas_space:
        return settings.atlas_space == "mni"
    path = Path(settings.atlas or "")
    return path.is_file() and open_image(path).says_mni


def _column_questions(design: Design, settings: DataSettings) -> list[Question]:
    """Collect the questions that would be asked about each other column, were it chosen as a confound."""
    is_used, questions = select(design, settings).sample_of_row >= 0, []
    for name in candidate_confounds(design, settings):
        try:
            if design.columns[name][is_used].notna().any():
                confound_is_categorical(design, name, is_used, settings)
        except InputError as error:
            if error.answers:
                questions.append(Question(error.text, error.answers, column=name))
    return questions


def _class_values(design: Design, settings: DataSettings) -> dict[str, list[str]]:
    """List the distinct values of each column that could be a target with classes."""
    values = {
        name: sorted({str(value) for value in unify_spellings(cells.dropna())}, key=natural_sort_key)
        for name, cells in design.columns.items()
    }
    values[design.target_name] = all_classes(design, settings)
    return {str(name): distinct for name, distinct in values.items() if could_be_classes(distinct)}


def _subtitle(summary: PreviewSummary) -> str:
    if summary.time_series:
        sample_kind = "time series"
    elif summary.space_kind.has_connections:
        sample_kind = "connectomes"
    elif summary.scan_files:
        sample_kind = "maps"
    else:
        sample_kind = "rows"
    phrases = [
        question(summary),
        f"{summary.n_samples} samples ({sample_kind})",
        f"{summary.n_groups} groups (by {summary.group})",
    ]
    if summary.space_kind.has_connections:
        phrases.append(f"{summary.n_voxels:,} {summary.grid}")
    else:
        phrases += [f"{summary.n_voxels:,} {summary.nouns.features}", " + ".join(summary.modalities or [summary.grid])]
    return " · ".join(phrases)


KIND = Kind(PreviewSummary, (PreviewRequest,), subtitle=_subtitle, findings=lambda summary: [_subtitle(summary)])
