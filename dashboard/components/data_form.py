"""The questions on how a data set's files are to be read."""

from collections.abc import Iterable
from pathlib import Path

from regionlens.core.data.formats.meshes import is_mesh
from regionlens.core.data.formats.tables import TABLE_SUFFIXES, read_header
from regionlens.core.data.layouts import bids
from regionlens.core.data.layouts.connectome_files import people_tables
from regionlens.core.data.layouts.feature_columns import names_regions
from regionlens.core.data.layouts.file_roles import is_events
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.subject_folders import subject_folders
from regionlens.core.data.layouts.table_design import SAMPLE_COLUMNS
from regionlens.core.data.spaces import desikan
from regionlens.core.data.spaces.schaefer import Schaefer
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result
from regionlens.core.settings import ALL_SUBJECTS, BUNDLED_ATLASES, NAMED_ATLASES

from ..storage.data import DataRecord, StoredData
from ..storage.records import is_made_here
from .basics import Node, button
from .forms import Form, collapsible, fields

FORM = "data"
TASKS = {"classification": "Classes", "regression": "A number (regression)"}
CONNECTIVITY = {
    "correlation": "Correlation",
    "partial": "Partial correlation",
    "tangent": "Tangent embedding",
    "as-given": "Matrices, as they are",
}
_MAX_OPTIONS, _MAX_TABLES = 300, 10
_CONFIRMED = {
    "different-people": "Images that look alike are different people",
    "copies": "Copies are meant",
    "empty-maps": "Empty maps are meant",
    "coverage": "Use only what is complete",
    "gaps": "Fill gaps with means",
    "first-basis": "A condition's first estimate is its response",
    "timing": "The timing is right",
    "cleaning": "Cleaning may take most of the target",
    "position": "The mask and atlas lie where they should",
    "sides": "The atlas's sides are right",
    "names": "The names belong to the atlas",
    "units": "The units are the same",
    "part-of-model": "Part of a model is enough",
    "links": "Linked folders are not to be analysed",
}


def save_button(text: str, primary: bool) -> Node:
    """Make a button that saves the answers and any edited table together. A page may have several."""
    return button(text, {"type": "save-data", "text": text}, primary)


def image_names(folder: Folder, preview: Result[PreviewSummary] | None) -> list[str]:
    """List images that could be a mask, atlas or anatomy: those named so first, and none known to be a scan."""
    named_like_scans = set(folder.scans)
    read_as_scans = set(preview.summary.scan_files if preview else [])
    names = map(folder.name, sorted(folder.images, key=lambda path: path in named_like_scans))
    return [name for name in names if name not in read_as_scans][:_MAX_OPTIONS]


def atlas_options(folder: Folder, preview: Result[PreviewSummary] | None) -> dict[str, str]:
    """Offer the named atlases that suit the data, and the data set's own images and folders of masks."""
    named_atlases = {
        name: title if name in BUNDLED_ATLASES else f"{title} (download)" for name, title in NAMED_ATLASES.items()
    }
    if preview and not (preview.summary.has_world_space or preview.summary.space_kind.has_connections):
        parcels = {name: title for name, title in BUNDLED_ATLASES.items() if Schaefer.named(name)}
        named_atlases = {desikan.NAME: f"{named_atlases[desikan.NAME]}, for fsaverage5", **parcels}
    images = image_names(folder, preview)
    scan_folders = _parent_folders(preview.summary.scan_files if preview else [])
    folders = [name for name in _parent_folders(images) if name and name not in scan_folders]
    return {
        **named_atlases,
        "none": "None: voxel maps only",
        **{name: f"Your folder of masks: {name}" for name in folders},
        **{name: f"Yours: {name}" for name in images},
    }


def label_tables(folder: Folder) -> list[str]:
    """List the files that could hold an atlas's region names."""
    tables = [path for path in folder.files if path.suffix.lower() in (*TABLE_SUFFIXES, ".xml", ".lut")]
    tables.sort(key=lambda path: any(map(str.isdecimal, path.stem)))  # each person's series or matrix comes last
    return [folder.name(path) for path in tables if not is_events(path)][:_MAX_OPTIONS]


def group_options(columns: list[str]) -> dict[str, str]:
    return _with_none(columns, "None: each sample is a subject")


def data_form(form: Form, data: StoredData, folder: Folder) -> Node:
    """Ask the usual questions. The rest are folded away, unless one was answered or the form's problem is about one."""
    record = data.record()
    preview = data.finished_preview()
    images = image_names(folder, preview)
    columns = table_columns(data, folder, record.answers.get("table"))
    feature_fields = _feature_fields(form, folder, columns)
    usual_fields = [*_subject_fields(form, folder, "subject" in record.answers), *_target_fields(form, columns)]
    atlas_fields = _atlas_fields(form, folder, preview, images)
    if "connectivity" in record.answers or (preview and preview.summary.space_kind.has_connections):
        usual_fields += [
            feature_fields.pop("connectivity"),
            atlas_fields.pop("atlas"),
            atlas_fields.pop("atlas_labels"),
        ]
    elif folder.images:
        usual_fields += _image_fields(form, images)
    else:
        usual_fields += [feature_fields.pop("features"), feature_fields.pop("id")]
    other_fields = {
        "table": form.field("table", _table_options(record, folder)),
        **{name: form.field(name) for name in ("samples", "tr", "delay", "smooth", "denoise")},
        **atlas_fields,
    }

    def section(title: str, fields_by_name: dict[str, Node]) -> Node:
        is_open = form.asks_about(*fields_by_name) or any(name in record.answers for name in fields_by_name)
        return collapsible(title, fields(*fields_by_name.values()), opened=is_open)

    return [
        fields(*usual_fields),
        section("Rows and missing values", _row_fields(form, columns)),
        section("Features, connectomes, modalities and meshes", feature_fields),
        section("Table, timing, cleaning and atlas", other_fields),
    ]


def _subject_fields(form: Form, folder: Folder, has_chosen_subject: bool) -> list[Node]:
    """Ask for the subject if there are several, and for whatever else a BIDS folder leaves to choose."""
    if bids.is_bids(folder):
        choices = bids.offered_choices(folder)
    else:
        choices = {"subject": list(subject_folders(folder.root, any_name=has_chosen_subject))}
    subjects = {name: name for name in choices.pop("subject")}
    if len(subjects) > 1:
        subjects = {ALL_SUBJECTS: "Each, and the group"} | subjects
    elif not choices:
        return []
    return [form.field("subject", subjects, ""), *(form.field(name, options, "") for name, options in choices.items())]


def _target_fields(form: Form, columns: list[str]) -> list[Node]:
    return [
        form.field("target", columns, "What the model predicts"),
        form.field("task", TASKS, "Classes, or a number such as age"),
        form.field("group", group_options(columns), "The run or subject; folds never split one"),
    ]


def _image_fields(form: Form, images: list[str]) -> list[Node]:
    kinds = {"maps": "Separate maps", "timeseries": "Scans of a time series"}
    masks = {"none": "None"} | {name: name for name in images}
    return [
        form.field("kind", kinds, "Mistaking scans for maps gives false findings"),
        form.field("mask", masks, "Automatic: the folder's only mask"),
    ]


def _row_fields(form: Form, columns: list[str]) -> dict[str, Node]:
    orders = {"listed": "As the table lists them", "sorted": "Sorted by name or number"}
    return {
        "keep": form.field("keep", hint="Such as site=NYU,UCLA; age>=18. A row must meet all."),
        "drop": form.field("drop", hint="Such as trial_type=button; motion>0.5. Any one is enough."),
        "pool": form.field("pool", hint="Such as animals=cat,dog; tools=saw,drill"),
        "missing": form.field("missing", hint="Such as -9999, or iq=0 for one column"),
        "categorical": form.field("categorical", columns, "Their numbers stand for sites or the like"),
        "numeric": form.field("numeric", columns, "Their whole numbers measure something"),
        "row_order": form.field("row_order", orders, "In a time series"),
        "confirm": form.field("confirm", _CONFIRMED, "Your answers to earlier questions"),
    }


def _atlas_fields(
    form: Form, folder: Folder, preview: Result[PreviewSummary] | None, images: list[str]
) -> dict[str, Node]:
    spaces = {"mni": "MNI", "native": "That of the scans"}
    orientation_hint = "Only for headers that do not record them, or contradict themselves"
    return {
        "atlas": form.field("atlas", atlas_options(folder, preview), "Automatic: AAL, for scans in MNI space"),
        "atlas_labels": form.field("atlas_labels", label_tables(folder)),
        "atlas_space": form.field("atlas_space", spaces, "Automatic: as it says"),
        "anatomy": form.field("anatomy", images),
        "orientation": form.field("orientation", hint=orientation_hint),
    }


def _table_options(record: DataRecord, folder: Folder) -> dict[str, str]:
    """Offer any table that was built in the page, and then the user's."""
    options = {}
    table_in_use = record.answers.get("table", "")
    if is_made_here(table_in_use) and table_in_use != record.built_table:
        options[table_in_use] = "The table built here, before the last edit"
    if record.built_table:
        options[record.built_table] = "The table built here"
    options |= {folder.name(path): folder.name(path) for path in folder.tables if not is_events(path)}
    return dict(list(options.items())[:_MAX_OPTIONS])


def _feature_fields(form: Form, folder: Folder, columns: list[str]) -> dict[str, Node]:
    tables = [folder.name(path) for path in folder.tables if not is_events(path)][:_MAX_OPTIONS]
    meshes = {folder.name(path): folder.name(path) for path in folder.files if is_mesh(path)}
    placeholder = "None" if folder.images else "Automatic"
    return {
        "features": form.field("features", tables, "Wide tables with a row for each person", empty=placeholder),
        "id": form.field("id", columns, "The column of phenotypes that holds the features' IDs"),
        "feature_columns": form.field("feature_columns", hint="Such as roi*=region; hip=Left-Hippocampus:volume"),
        "modality": form.field("modality", _with_none(columns, "None"), "Each row's kind of image"),
        "connectivity": form.field("connectivity", CONNECTIVITY, "For series of regions, resting scans or matrices"),
        "files": form.field("files", hint="Where each person has several kinds, such as *_ho.1D"),
        "mesh": form.field("mesh", {"none": "None", **meshes}, "Either hemisphere, to draw surface data on"),
    }


def table_columns(data: StoredData, folder: Folder, table_name: str | None) -> list[str]:
    """List the columns of the named table, or else of those that may describe the samples, the narrowest first."""
    if table_name:
        candidates = [data.path(table_name)]
    else:
        events = [path for path in folder.tables if is_events(path)]
        candidates = events[:1] or _likely_tables(folder)
    headers = [read_header(path, SAMPLE_COLUMNS) for path in candidates]
    headers = [header for header in headers if not names_regions(header)] or headers
    columns = [name for header in sorted(headers, key=len) for name in header]
    return list(dict.fromkeys(columns))[:_MAX_OPTIONS]


def _likely_tables(folder: Folder) -> list[Path]:
    """List a few tables. Where there are very many, most are connectomes, and only those of people count."""
    tables = folder.sample_tables
    return tables if len(tables) <= _MAX_TABLES else people_tables(folder) or tables[:_MAX_TABLES]


def _with_none(columns: list[str], none_title: str) -> dict[str, str]:
    return {name: name for name in columns} | {"none": none_title}


def _parent_folders(file_names: Iterable[str]) -> list[str]:
    """List the folders that hold these files, each once. The top folder is ''."""
    return list(dict.fromkeys(name.rpartition("/")[0] for name in file_names))
