"""New analysis: classes, methods and atlas, with the rest folded away behind right defaults."""

import contextlib
from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from regionlens.core.analysis.cross_decoding import with_both_contrasts
from regionlens.core.base.errors import InputError
from regionlens.core.base.target_words import question_of
from regionlens.core.data.inputs.anatomy import region_names
from regionlens.core.data.layouts import bids
from regionlens.core.data.layouts.file_roles import find_atlas
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.subject_folders import is_same_subject, subjects_of
from regionlens.core.fitting.folds import LEAVE_ONE_OUT
from regionlens.core.groups.plan import Study
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.group import GroupRequest
from regionlens.core.kinds.kind import Request
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.methods import choose_methods, default_methods, suitable_models
from regionlens.core.results.result import Result
from regionlens.core.settings import (
    ALL_SUBJECTS,
    NAMED_ATLASES,
    DataSettings,
    GroupSettings,
    RunSettings,
    is_group,
    names_a_file,
)

from .. import links
from ..components.basics import Node, button, card, empty_state, notice, page_head
from ..components.data_form import atlas_options, label_tables
from ..components.forms import (
    Form,
    captioned,
    dropdown,
    fields,
    folded,
    options_of,
    region_options,
    region_titles,
)
from ..components.navigation import go_to
from ..components.questions import require_answered
from ..components.reading import reading_card
from ..components.space import has_atlas, space_of
from ..storage.data import StoredData
from ..storage.file_changes import Incoming
from ..storage.reading import needs_reading
from ..storage.workspace import Workspace
from . import analysis_choices as choices

FORM = "analysis"
_WAITING = "Uploaded files are waiting, and a run would still use the old ones."
_SHOWN_ANSWERS = (*choices.OF_THE_ANALYSIS, "kind", "tr")
_TASKS = {"classification": "Classes", "regression": "A number (regression)"}


def layout(workspace: Workspace, chosen: str, like: str = "") -> Node:
    ready = workspace.ready_datasets()
    head = page_head("New analysis", "Choose the classes and press Run. The defaults suit most studies.")
    if chosen not in ready and workspace.has_dataset(chosen):
        return [head, _not_ready(workspace, workspace.dataset(chosen))]
    if not ready:
        return [
            head,
            empty_state("No data set is ready", "Add your scans or run the example first.", ("Go to Data", "/data")),
        ]
    data = workspace.dataset(chosen if chosen in ready else next(iter(ready)))
    if (reading := reading_card(workspace, data)) is not None:
        return [head, reading]
    preview, folder, earlier = (
        data.preview_result(),
        Folder.scan(data.files),
        choices.earlier_answers(workspace, data, like),
    )
    summary, space, suggested = preview.summary, space_of(data, preview), data.answers()
    answers = {name: value for name, value in choices.starting_answers(data, earlier).items() if value is not None}
    atlas = answers.get("atlas") or {"mni": "aal", "aligned": "aal", "standard": None}.get(space or "", "none")
    task, columns = choices.task_named(answers.get("task")), choices.all_columns(summary, suggested)
    classes = choices.classes_of(summary, answers.get("target"), suggested) if task.categorical else []
    if "pool" in answers or "pool" in suggested:  # the run's pools need not be the data set's
        classes = list(dict.fromkeys([*classes, *earlier.get("classes", ())]))
    values = {
        **answers,
        "classes": summary.classes if classes == summary.all_classes else [],
        "atlas": atlas,
        "methods": default_methods(task, has_atlas(atlas, space, summary)),
    }
    values |= choices.model_choices(earlier, classes, columns)
    form = Form(FORM, RunSettings, values)

    main = [
        captioned("Data set", dropdown("analysis-data", ready, data.id), _as_read(summary, answers, suggested)),
        html.Div(
            form.field("classes", classes, "The first is the positive one", empty="All"),
            id="classes-field",
            hidden=not task.categorical,
        ),
    ]
    subjects = list(summary.subjects or (subjects_of(folder) if bids.is_bids(folder) else ()))
    subjects = subjects if summary.time_series or "subject" in answers else []  # one table may span their folders
    offered = {ALL_SUBJECTS: f"All {len(subjects)}"} | {name: name for name in subjects}
    own = _subjects_of(earlier or answers, subjects)
    main += [
        form.field("atlas", atlas_options(folder, preview), "Regions to rank") if summary.scan_files else None,
        form.field(
            "cv",
            _validations(summary, answers.get("group"), suggested),
            "Automatic: one group at a time up to 20, else 10 folds",
        ),
        captioned(
            "Subjects",
            dropdown("analysis-subjects", offered, own, multi=True, placeholder="Pooled in one analysis"),
            "With several, each is analysed alone, and then the group",
            "" if len(subjects) > 1 else "absent",
        ),
    ]
    methods = {name: model.title for name, model in suitable_models(task).items()}
    more = [
        *_question_fields(form, summary, folder, columns),
        form.field("confounds", columns),
        form.field("score_by", columns, "Such as the site, sex or scanner", empty="Any site"),
        form.field(
            "regions",
            _own_regions(preview) or values.get("regions", []),
            "Only regions chosen before you saw the data",
            empty="All",
        ),
        form.field("whole_brain", hint="With masks or a small atlas, use the other voxels too")
        if summary.scan_files
        else None,
        form.field("own_scores"),
        form.field("searchlight", hint="Such as 8. It needs no atlas.") if summary.space_kind.has_neighbours else None,
        form.field("test_classes", classes, "Cross-decoding: these stand for the classes, in order")
        if len(classes) >= 4
        else None,
        *(form.field(name) for name in ("anova", "anova_compare", "tune", "permutations", "region_permutations", "mu")),
        *(form.field(name) for name in ("output_layer", "noise_size", "error_count") if task.categorical),
        form.field("atlas_labels", label_tables(folder)) if summary.scan_files else None,
        form.field("seed"),
    ]
    return [
        dcc.Store(id="dataset", data=data.id),
        dcc.Store(id="like", data=like),
        head,
        _waiting_notice(data),
        _differences_notice(data, choices.differences(answers, suggested)),
        notice("The data set in this address is gone, so another is shown.", "warning")
        if chosen and chosen != data.id
        else None,
        html.Div(_space_notice(data, space, values["atlas"]), id="space-notice"),
        card(
            None,
            fields(*main),
            form.field("methods", methods, "MKL needs an atlas" if summary.scan_files else "", boxes=True),
            folded("More options", fields(*more)),
            html.Div(button("Run", "start-analysis", primary=True), className="row"),
        ),
    ]


def _question_fields(form: Form, summary: PreviewSummary, folder: Folder, columns: list[str]) -> list[Node]:
    """What is predicted, in which rows, and what is held out. The data set's answers are only where these start."""
    groups = {**{name: name for name in columns}, "none": "None: each sample is a subject"}
    tables = [folder.name(path) for path in folder.tables]
    return [
        form.field("target", columns, "What the model predicts"),
        form.field("task", _TASKS, ""),
        form.field("group", groups, "Folds never split one. Choose a site to hold out sites."),
        form.field("keep", hint="Such as site=NYU,UCLA; age>=18"),
        form.field("drop", hint="Such as motion>0.5"),
        form.field("features", tables, "", empty="Automatic") if summary.has_named_features else None,
    ]


def _field(name: str) -> dict[str, str]:
    return {"form": FORM, "field": name}


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output(_field("task"), "value"),
        Output(_field("classes"), "options"),
        Output(_field("classes"), "value"),
        Input(_field("target"), "value"),
        State("dataset", "data"),
        prevent_initial_call=True,
    )
    def follow_target(target: str | None, name: str) -> tuple[str, list[object], list[str]]:
        data = workspace.dataset(name)
        classes = choices.classes_of(data.preview_result().summary, target, data.answers())
        return "classification" if classes else "regression", options_of(classes), []

    @app.callback(Input("analysis-data", "value"), State("dataset", "data"), prevent_initial_call=True)
    def change_data(chosen: str, shown: str) -> None:
        if chosen != shown:
            go_to(links.analysis_url(chosen))

    @app.callback(
        Output("space-notice", "children"),
        Output(_field("methods"), "value"),
        Output(_field("methods"), "options"),
        Output("classes-field", "hidden"),
        Input(_field("atlas"), "value", allow_optional=True),  # tables have none
        Input(_field("task"), "value"),
        State(_field("methods"), "value"),
        State("dataset", "data"),
        prevent_initial_call=True,
    )
    def follow_atlas_and_task(
        atlas: str | None, task_name: str, methods: list[str], name: str
    ) -> tuple[Node, list[str], list[object], bool]:
        """Methods that are still the defaults, or no longer suit, become the defaults for this atlas and task."""
        data = workspace.dataset(name)
        preview, task = data.preview_result(), choices.task_named(task_name)
        space, titles = space_of(data, preview), {key: model.title for key, model in suitable_models(task).items()}
        with_atlas = has_atlas(atlas, space, preview.summary)
        if methods == default_methods(task, not with_atlas) or not set(methods) <= set(titles):
            methods = default_methods(task, with_atlas)
        return _space_notice(data, space, atlas), methods, options_of(titles), not task.categorical

    @app.callback(
        Output(_field("regions"), "options"),
        Input(_field("atlas"), "value"),
        Input(_field("atlas_labels"), "value"),
        State("dataset", "data"),
    )
    def offer_regions(atlas: str | None, labels: str | None, name: str) -> list[object]:
        data = workspace.dataset(name)
        if not atlas:
            return options_of(_own_regions(data.preview_result()))
        with contextlib.suppress(InputError):  # the run will say what is wrong with the atlas
            return region_options(region_names(data.settings(DataSettings, atlas=atlas, atlas_labels=labels)))
        return []

    @app.callback(
        Input("start-analysis", "n_clicks"),
        State("dataset", "data"),
        State("like", "data"),
        State("analysis-subjects", "value"),
        Form.state(FORM),
        prevent_initial_call=True,
    )
    def start(clicks: int | None, name: str, like: str, subjects: list[str], _: object) -> None:
        if not clicks:
            return
        data, values = workspace.dataset(name), Form.read(FORM, RunSettings)
        if needs_reading(data) or not (preview := data.previewed()):
            raise InputError("This data set has changed since the page was drawn. Reload the page.")
        if Incoming.waiting(data):
            raise InputError(f"{_WAITING} Answer on the data set's page first.")
        answers = choices.starting_answers(data, choices.earlier_answers(workspace, data, like)) | values
        answers |= {"classes": None, "pool": None} if answers["task"] == "regression" else {}
        _check(data, preview, answers, subjects)
        about = question_of(answers["classes"] or [], answers["target"] or preview.summary.target)
        about += f", tested on {question_of(tested, '')}" if (tested := answers.get("test_classes")) else ""
        unusual = [answers.get("samples"), None if answers.get("atlas") in ("aal", "none") else answers.get("atlas")]
        about += "".join(f", {word}" for word in unusual if word)
        subjects = [own for own in subjects if own != ALL_SUBJECTS] or subjects  # a named one was added to "All"
        request = request_for(data, answers, subjects)
        whose = ", group" if is_group(subjects) else "".join(f", {own}" for own in subjects)
        job = workspace.add_run_once(f"{data.record().name}{whose}: {about}", request, data.id)
        go_to(links.run_url(job.id))


def request_for(data: StoredData, answers: dict[str, Any], subjects: list[str]) -> Request:
    """An accepted alignment belongs to the subject that was read. Any others are aligned as they are run."""
    read = answers.get("subject")
    if not subjects or (read and len(subjects) == 1 and not is_group(subjects) and is_same_subject(read, subjects[0])):
        return AnalysisRequest(settings=data.settings(RunSettings, **answers))
    if "alignment" in answers:
        answers = answers | {"alignment": None, "align": True}
    settings = data.settings(GroupSettings, **answers | {"subject": None})
    if is_group(subjects):
        return GroupRequest(settings=settings.but(subjects=subjects))
    return AnalysisRequest(settings=Study.of(settings).settings_of(subjects[0]))


def _own_regions(preview: Result[PreviewSummary]) -> dict[str, str]:
    """Those that tables and surfaces bring with them."""
    return {} if preview.summary.has_world_space else region_titles(preview.table("regions")["region"].unique())


def _subjects_of(answers: dict[str, Any], subjects: list[str]) -> list[str]:
    """Those that a data set's answers or an earlier run name."""
    named = answers.get("subjects") or [answers.get("subject") or ""]
    if ALL_SUBJECTS in named and not answers.get("skip_subjects"):
        return [ALL_SUBJECTS] if subjects else []
    return [
        name
        for name in subjects
        if any(own == ALL_SUBJECTS or is_same_subject(own, name) for own in named)
        and name not in answers.get("skip_subjects", ())
    ]


def _not_ready(workspace: Workspace, data: StoredData) -> Node:
    reading = reading_card(workspace, data) if data.is_whole() else None
    link = ("Open the data set", links.data_url(data.id))
    return (
        empty_state("This data set is not ready", "Its page says what it needs.", link) if reading is None else reading
    )


def _as_read(summary: PreviewSummary, answers: dict[str, Any], suggested: dict[str, Any]) -> str:
    """The answers that change the numbers. The counts are known only for the data set's own."""
    counts = (
        [] if choices.differences(answers, suggested) else [f"{summary.n_samples} samples in {summary.n_groups} groups"]
    )
    return " · ".join([*counts, *(choices.in_words(name, answers[name]) for name in _SHOWN_ANSWERS if name in answers)])


def _validations(summary: PreviewSummary, group: str | None, suggested: dict[str, Any]) -> dict[str, str]:
    is_previewed = group == suggested.get("group")
    counts = [count for count in (2, 3, 4, 5, 6, 8, 10, 20) if count <= summary.n_groups or not is_previewed]
    folds = {str(count): f"{count} folds" for count in counts}
    if is_previewed and summary.between_subjects:
        return folds
    held_out = summary.group if is_previewed else group or "group"
    return {LEAVE_ONE_OUT: f"Leave one {held_out.replace('chunks', 'run')} out", **folds}


def _waiting_notice(data: StoredData) -> Node:
    link = dcc.Link("Say whether to use them", href=links.data_url(data.id))
    return notice([f"{_WAITING} ", link, "."], "warning") if Incoming.waiting(data) else None


def _differences_notice(data: StoredData, differences: list[str]) -> Node:
    if not differences:
        return None
    link = dcc.Link("Start from the data set's instead", href=links.analysis_url(data.id))
    return notice(
        [f"These are the run's settings, and not the data set's present ones: {' · '.join(differences)}. ", link]
    )


def _space_notice(data: StoredData, space: str | None, atlas: str | None) -> Node:
    if space in ("mni", "aligned", "standard") or names_a_file(atlas):
        return None
    reason = "These scans are in native space" if space else "You have not said whether these scans are in MNI space"
    link = dcc.Link(
        "Align them or add an atlas" if space else "Say so on the data set's page", href=links.data_url(data.id)
    )
    own = find_atlas(data.files)
    advice = f". Or choose your own {own.name} as the atlas below." if own else "."
    return notice([f"{reason}, so there will be voxel maps but no regions. ", link, advice], "warning")


def _check(data: StoredData, preview: Result[PreviewSummary], answers: dict[str, Any], subjects: list[str]) -> None:
    """What can be refused before a job is queued."""
    if len(answers["classes"] or ()) == 1:
        raise InputError("Choose at least two classes.")
    if answers.get("subject") and preview.summary.subjects and not subjects:
        raise InputError("Choose the subjects.")
    if not answers["methods"]:
        raise InputError("Choose at least one method.")
    require_answered(preview, answers["confounds"] or [])
    with_atlas = has_atlas(answers.get("atlas"), space_of(data, preview), preview.summary)
    if answers.get("atlas") in NAMED_ATLASES and not with_atlas:
        raise InputError(
            "That atlas is in MNI space. On the data set's page, say that the scans are too, or align them."
        )
    choose_methods(
        with_both_contrasts(data.settings(RunSettings, **answers)), choices.task_named(answers["task"]), with_atlas
    )
