"""The fields of the New analysis form, and the values that they start with."""

from dataclasses import dataclass
from typing import Any

from dash import html
from pydantic import TypeAdapter, ValidationError

from regionlens.core.analysis.connections import motion_column
from regionlens.core.data.layouts import bids
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.subject_folders import is_same_subject, subjects_of
from regionlens.core.data.task import Task
from regionlens.core.fitting.folds import LEAVE_ONE_OUT
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.methods import default_methods
from regionlens.core.results.result import Result
from regionlens.core.settings import ALL_SUBJECTS, GroupSettings, RunSettings

from ..components.basics import Node, button, card
from ..components.data_form import CONNECTIVITY, TASKS, atlas_options, group_options, label_tables
from ..components.forms import Form, collapsible, dropdown, fields, model_titles, region_titles, with_label
from ..components.space import SpaceState, has_atlas, space_of
from ..storage.data import StoredData
from ..storage.workspace import Workspace
from . import analysis_choices as choices

FORM = "analysis"
_SHOWN_ANSWERS = (*choices.ANALYSIS_ANSWERS, "kind", "tr")
_CONTROLS = TypeAdapter(dict[str, str | list[str] | None])


@dataclass(frozen=True)
class FormStart:
    """What the form offers for one data set, and where its choices start."""

    preview: Result[PreviewSummary]
    folder: Folder
    space: SpaceState | None
    suggested: choices.Answers  # the data set's answers
    earlier: choices.Answers  # the settings of the run that this one is to be like; empty if there is none
    answers: choices.Answers  # how the data are to be read: `earlier` laid over `suggested`
    typed: choices.Answers  # the fields that were changed before the page was reloaded

    @classmethod
    def of(cls, workspace: Workspace, data: StoredData, like: str, typed_text: str = "") -> "FormStart":
        preview = data.preview_result()
        earlier = choices.earlier_answers(workspace, data, like)
        typed = _typed_choices(typed_text)
        answers = choices.starting_answers(data, earlier) | typed
        answers = {name: value for name, value in answers.items() if value is not None}
        return cls(preview, Folder.scan(data.files), space_of(data, preview), data.answers(), earlier, answers, typed)

    @property
    def task(self) -> Task:
        return choices.task_named(self.answers.get("task"))

    @property
    def columns(self) -> list[str]:
        return choices.all_columns(self.preview.summary, self.suggested)

    @property
    def classes(self) -> list[str]:
        """The classes to offer."""
        classes = []
        if self.task.categorical:
            classes = choices.classes_of(self.preview.summary, self.answers.get("target"), self.suggested)
        if "pool" in self.answers or "pool" in self.suggested:  # the run's pools need not be the data set's
            return list(dict.fromkeys([*classes, *self.earlier.get("classes", ())]))
        return classes

    def is_carried_over(self, setting: str) -> bool:
        """Say whether a setting has another value than a new analysis would start with."""
        is_earlier = bool(self.earlier) and self.earlier.get(setting) != self.suggested.get(setting)
        return is_earlier or setting in self.typed

    def values(self) -> choices.Answers:
        """Return the value that each field starts with."""
        summary = self.preview.summary
        atlas = self.answers.get("atlas") or _default_atlas(self.space)
        defaults = {
            "classes": summary.classes if self.classes == summary.all_classes else [],
            "atlas": atlas,
            "methods": default_methods(self.task, has_atlas(atlas, self.space, summary)),
        }
        return self.answers | defaults | choices.model_choices(self.earlier, self.classes, self.columns) | self.typed


def _typed_choices(text: str) -> choices.Answers:
    """Read the fields that assets/callbacks.js has kept in the address. Whatever is no such field is ignored."""
    try:
        controls = _CONTROLS.validate_json(text or "{}")
    except ValidationError:
        return {}
    controls = {
        name: value for name, value in controls.items() if name in GroupSettings.model_fields and name != "data"
    }
    values = Form.parse(GroupSettings, controls)
    return {name: value or [] if GroupSettings.takes_many(name) else value for name, value in values.items()}


def form_card(start: FormStart, dataset_id: str, datasets: dict[str, str]) -> Node:
    """Lay out the form. `datasets` has the names of those that can be chosen, by their ids."""
    summary = start.preview.summary
    form = Form(FORM, RunSettings, start.values())
    dataset_field = with_label(
        "Data set",
        dropdown("analysis-data", datasets, dataset_id),
        _how_it_is_read(summary, start.answers, start.suggested),
    )
    methods_hint = "MKL needs an atlas" if summary.scan_files else ""
    more = [*_question_fields(form, start), *_region_fields(form, start), *_model_fields(form, start)]
    hides_a_choice = any(start.is_carried_over(name) for name in form.shown)
    return card(
        None,
        fields(dataset_field, *_main_fields(form, start)),
        form.field("methods", model_titles(start.task), methods_hint, boxes=True),
        collapsible("More options", fields(*more), opened=hides_a_choice),
        html.Div(button("Run", "start-analysis", primary=True), className="row"),
    )


def _default_atlas(space: SpaceState | None) -> str | None:
    if space == "standard":  # tables and surfaces bring their regions with them
        return None
    return "aal" if space in ("mni", "aligned") else "none"


def _main_fields(form: Form, start: FormStart) -> list[Node]:
    summary = start.preview.summary
    classes = form.field("classes", start.classes, "The first is the positive one", empty="All")
    atlas = None
    if summary.scan_files:
        atlas = form.field("atlas", atlas_options(start.folder, start.preview), "Regions to rank")
    validations = _cv_options(summary, start.answers.get("group"), start.suggested)
    return [
        html.Div(classes, id="classes-field", hidden=not start.task.categorical),
        atlas,
        *_connectome_fields(form, start),
        form.field("cv", validations, "Automatic: one group at a time up to 20, else 10 folds"),
        _subjects_field(start),
    ]


def _connectome_fields(form: Form, start: FormStart) -> list[Node]:
    """Ask for the measure, and bring the confounds into view, since head motion is the usual false cause."""
    if not start.preview.summary.space_kind.has_connections:
        return []
    motion = motion_column(start.columns)
    hint = f"{motion} is head motion, the usual false cause of findings" if motion else "Such as head motion and age"
    return [
        form.field("connectivity", CONNECTIVITY, "Tangent often predicts best, and takes longer"),
        form.field("confounds", start.columns, hint),
    ]


def _subjects_field(start: FormStart) -> Node:
    """Offer the subjects to analyse one by one. With fewer than two the field is hidden, as callbacks still read it."""
    summary = start.preview.summary
    subjects = list(summary.subjects or ())
    if not subjects and bids.is_bids(start.folder):
        subjects = list(subjects_of(start.folder))
    if not summary.time_series and "subject" not in start.answers:  # one table may span their folders
        subjects = []
    options = {ALL_SUBJECTS: f"All {len(subjects)}"} | {name: name for name in subjects}
    selected = start.typed.get("subjects", _selected_subjects(start.earlier or start.answers, subjects))
    return with_label(
        "Subjects",
        dropdown("analysis-subjects", options, selected, multi=True, placeholder="Pooled in one analysis"),
        "With several, each is analysed alone, and then the group",
        "" if len(subjects) > 1 else "absent",
    )


def _question_fields(form: Form, start: FormStart) -> list[Node]:
    """Ask what is predicted, in which rows, and what is held out. The data set's answers only say where these start."""
    columns = start.columns
    tables = [start.folder.name(path) for path in start.folder.tables]
    return [
        form.field("target", columns, "What the model predicts"),
        form.field("task", TASKS, ""),
        form.field("group", group_options(columns), "Folds never split one. Choose a site to hold out sites."),
        form.field("keep", hint="Such as site=NYU,UCLA; age>=18"),
        form.field("drop", hint="Such as motion>0.5"),
        form.field("features", tables, "", empty="Automatic") if start.preview.summary.has_named_features else None,
        None if start.preview.summary.space_kind.has_connections else form.field("confounds", columns),
        form.field("harmonise", columns, "ComBat over the sites in this column", empty="No"),
        form.field("score_by", columns, "Such as the site, sex or scanner", empty="Any site"),
        form.field("names", hint="Such as 1=autism; 2=control; DX_GROUP=diagnosis"),
    ]


def _region_fields(form: Form, start: FormStart) -> list[Node]:
    summary = start.preview.summary
    regions = built_in_regions(start.preview) or form.values.get("regions", [])
    whole_brain_hint = "With masks or a small atlas, use the other voxels too"
    return [
        form.field("regions", regions, "Only regions chosen before you saw the data", empty="All"),
        form.field("whole_brain", hint=whole_brain_hint) if summary.scan_files else None,
        form.field("own_scores"),
        form.field("lesions"),
        form.field("searchlight", hint="Such as 8. It needs no atlas.") if summary.space_kind.has_neighbours else None,
    ]


def _model_fields(form: Form, start: FormStart) -> list[Node]:
    names = ["anova", "anova_compare", "tune", "permutations", "region_permutations", "mu"]
    if start.task.categorical:
        names += ["output_layer", "noise_size", "error_count"]
    test_classes_hint = "Cross-decoding: these stand for the classes, in order"
    return [
        form.field("test_classes", start.classes, test_classes_hint) if len(start.classes) >= 4 else None,
        *(form.field(name) for name in names),
        form.field("atlas_labels", label_tables(start.folder)) if start.preview.summary.scan_files else None,
        form.field("seed"),
    ]


def built_in_regions(preview: Result[PreviewSummary]) -> dict[str, str]:
    """Return the titles of the regions that a table or surface brings with it, by their codes."""
    return {} if preview.summary.has_world_space else region_titles(preview.table("regions")["region"].unique())


def _selected_subjects(answers: choices.Answers, subjects: list[str]) -> list[str]:
    """Pick out the subjects that a data set's answers or an earlier run name."""
    named = answers.get("subjects") or [answers.get("subject") or ""]
    skipped = answers.get("skip_subjects", ())
    if ALL_SUBJECTS in named and not skipped:
        return [ALL_SUBJECTS] if subjects else []

    def is_named(subject: str) -> bool:
        return any(name == ALL_SUBJECTS or is_same_subject(name, subject) for name in named)

    return [subject for subject in subjects if is_named(subject) and subject not in skipped]


def _how_it_is_read(summary: PreviewSummary, answers: choices.Answers, suggested: choices.Answers) -> str:
    """List the answers that change the numbers, after the counts, which are known only for the data set's answers."""
    phrases = []
    if not choices.differences(answers, suggested):
        phrases.append(f"{summary.n_samples} samples in {summary.n_groups} groups")
    phrases += [choices.describe_setting(name, answers[name]) for name in _SHOWN_ANSWERS if name in answers]
    return " · ".join(phrases)


def _cv_options(summary: PreviewSummary, group: str | None, suggested: dict[str, Any]) -> dict[str, str]:
    """Offer the cross-validations that the groups allow. Their number is known only for the previewed group column."""
    is_previewed = group == suggested.get("group")
    counts = [count for count in (2, 3, 4, 5, 6, 8, 10, 20) if count <= summary.n_groups or not is_previewed]
    folds = {str(count): f"{count} folds" for count in counts}
    if is_previewed and summary.between_subjects:
        return folds
    held_out = summary.group if is_previewed else group or "group"
    return {LEAVE_ONE_OUT: f"Leave one {held_out.replace('chunks', 'run')} out", **folds}
