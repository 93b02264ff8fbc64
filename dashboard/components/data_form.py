"""The questions on how a data set's files are to be read."""

from pathlib import Path

from regionlens.core.data.formats.meshes import is_mesh
from regionlens.core.data.formats.tables import TABLE_SUFFIXES, read_header
from regionlens.core.data.layouts import bids
from regionlens.core.data.layouts.feature_columns import names_regions
from regionlens.core.data.layouts.file_roles import is_events
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.subject_folders import subject_folders
from regionlens.core.data.layouts.table_design import SAMPLE_COLUMNS
from regionlens.core.data.spaces import desikan
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result
from regionlens.core.settings import ALL_SUBJECTS, BUNDLED_ATLASES, NAMED_ATLASES

from ..storage.data import OWN, StoredData
from .basics import Node, button
from .forms import Form, fields, folded

FORM = "data"
_MAX_OPTIONS = 300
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
    "links": "Linked folders are not to be analysed",
}


def save_button(text: str, primary: bool) -> Node:
    """Each of these saves the answers and any edited table together."""
    return button(text, {"type": "save-data", "text": text}, primary)


def image_names(folder: Folder, preview: Result[PreviewSummary] | None) -> list[str]:
    """Images that could be a mask, atlas or anatomy: those named so first, and none that is known to be a scan."""
    scans, used = set(folder.scans), set(preview.summary.scan_files if preview else [])
    names = map(folder.name, sorted(folder.images, key=lambda path: path in scans))
    return [name for name in names if name not in used][:_MAX_OPTIONS]


def atlas_options(folder: Folder, preview: Result[PreviewSummary] | None) -> dict[str, str]:
    named = {name: title if name in BUNDLED_ATLASES else f"{title} (download)" for name, title in NAMED_ATLASES.items()}
    if preview and not preview.summary.has_world_space:
        named = {desikan.NAME: f"{named[desikan.NAME]}, for fsaverage5"}
    images = image_names(folder, preview)
    with_scans = {name.rpartition("/")[0] for name in preview.summary.scan_files} if preview else set()
    folders = [own for own in dict.fromkeys(name.rpartition("/")[0] for name in images) if own not in {"", *with_scans}]
    return {
        **named,
        "none": "None: voxel maps only",
        **{name: f"Your folder of masks: {name}" for name in folders},
        **{name: f"Yours: {name}" for name in images},
    }


def label_tables(folder: Folder) -> list[str]:
    tables = [path for path in folder.files if path.suffix.lower() in (*TABLE_SUFFIXES, ".xml", ".lut")]
    return [folder.name(path) for path in tables if not is_events(path)][:_MAX_OPTIONS]


def data_form(form: Form, data: StoredData, folder: Folder) -> Node:
    """The usual questions, with the rest folded away unless the form's problem is about one of them."""
    answers, preview = data.record().answers, data.previewed()
    images = image_names(folder, preview)
    tables = {folder.name(path): folder.name(path) for path in folder.tables if not is_events(path)}
    if built := data.record().built_table:
        tables = {built: "The table built here", **tables}
    if (chosen := answers.get("table", "")).startswith(OWN) and chosen != built:
        tables = {chosen: "The table built here, before the last edit", **tables}
    columns = _columns(data, folder, answers.get("table"))
    choices = (
        bids.offered_choices(folder)
        if bids.is_bids(folder)
        else {"subject": list(subject_folders(folder.root, any_name="subject" in answers))}
    )
    subjects = {name: name for name in choices.pop("subject")}
    several = {ALL_SUBJECTS: "Each, and the group"} if len(subjects) > 1 else {}
    first = [form.field("subject", several | subjects, "")] if several or choices else []
    first += [form.field(name, offered, "") for name, offered in choices.items()]
    feature_fields = _feature_fields(form, folder, columns)
    first += [
        form.field("target", columns, "What the model predicts"),
        form.field(
            "task",
            {"classification": "Classes", "regression": "A number (regression)"},
            "Classes, or a number such as age",
        ),
        form.field(
            "group",
            {**{name: name for name in columns}, "none": "None: each sample is a subject"},
            "The run or subject; folds never split one",
        ),
    ]
    of_images = [
        form.field(
            "kind",
            {"maps": "Separate maps", "timeseries": "Scans of a time series"},
            "Mistaking scans for maps gives false findings",
        ),
        form.field("mask", {"none": "None", **{name: name for name in images}}, "Automatic: the folder's only mask"),
    ]
    first += of_images if folder.images else [feature_fields.pop("features"), feature_fields.pop("id")]
    rows = {
        "keep": form.field("keep", hint="Such as site=NYU,UCLA; age>=18. A row must meet all."),
        "drop": form.field("drop", hint="Such as trial_type=button; motion>0.5. Any one is enough."),
        "pool": form.field("pool", hint="Such as animals=cat,dog; tools=saw,drill"),
        "missing": form.field("missing", hint="Such as -9999, or iq=0 for one column"),
        "categorical": form.field("categorical", columns, "Their numbers stand for sites or the like"),
        "numeric": form.field("numeric", columns, "Their whole numbers measure something"),
        "row_order": form.field(
            "row_order", {"listed": "As the table lists them", "sorted": "Sorted by name or number"}, "In a time series"
        ),
        "confirm": form.field("confirm", _CONFIRMED, "Your answers to earlier questions"),
    }
    rest = {
        "table": form.field("table", dict(list(tables.items())[:_MAX_OPTIONS])),
        **{name: form.field(name) for name in ("samples", "tr", "delay", "smooth", "denoise")},
        "atlas": form.field("atlas", atlas_options(folder, preview), "Automatic: AAL, for scans in MNI space"),
        "atlas_labels": form.field("atlas_labels", label_tables(folder)),
        "atlas_space": form.field(
            "atlas_space", {"mni": "MNI", "native": "That of the scans"}, "Automatic: as it says"
        ),
        "anatomy": form.field("anatomy", images),
        "orientation": form.field(
            "orientation", hint="Only for headers that do not record them, or contradict themselves"
        ),
    }

    def section(title: str, own: dict[str, Node]) -> Node:
        return folded(
            title, fields(*own.values()), opened=form.asks_about(*own) or any(name in answers for name in own)
        )

    return [
        fields(*first),
        section("Rows and missing values", rows),
        section("Features, modalities and meshes", feature_fields),
        section("Table, timing, cleaning and atlas", rest),
    ]


def _feature_fields(form: Form, folder: Folder, columns: list[str]) -> dict[str, Node]:
    tables = [folder.name(path) for path in folder.tables if not is_events(path)][:_MAX_OPTIONS]
    meshes = {folder.name(path): folder.name(path) for path in folder.files if is_mesh(path)}
    usual = "None" if folder.images else "Automatic"
    return {
        "features": form.field("features", tables, "Wide tables with a row for each person", empty=usual),
        "id": form.field("id", columns, "The column of phenotypes that holds the features' IDs"),
        "feature_columns": form.field("feature_columns", hint="Such as roi*=region; hip=Left-Hippocampus:volume"),
        "modality": form.field(
            "modality", {**{name: name for name in columns}, "none": "None"}, "Each row's kind of image"
        ),
        "mesh": form.field("mesh", {"none": "None", **meshes}, "Either hemisphere, to draw surface data on"),
    }


def _columns(data: StoredData, folder: Folder, chosen: str | None) -> list[str]:
    events = [path for path in folder.tables if is_events(path)]
    candidates: list[Path] = [data.path(chosen)] if chosen else events[:1] or folder.sample_tables[:10]
    headers = [read_header(path, SAMPLE_COLUMNS) for path in candidates]
    headers = [header for header in headers if not names_regions(header)] or headers
    return list(dict.fromkeys(name for header in sorted(headers, key=len) for name in header))[:_MAX_OPTIONS]
