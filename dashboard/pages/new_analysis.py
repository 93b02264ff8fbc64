"""New analysis: classes, methods and atlas, with the rest folded away behind right defaults."""

import contextlib
from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from regionlens.core.analysis.cross_decoding import with_both_contrasts
from regionlens.core.base.errors import InputError
from regionlens.core.data.layouts import bids
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.roles import atlas_in
from regionlens.core.data.layouts.study import same_subject, subjects_of
from regionlens.core.data.sources.anatomy import region_names
from regionlens.core.fitting.folds import LEAVE_ONE_OUT
from regionlens.core.groups.plan import Study
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.group import GroupRequest
from regionlens.core.kinds.kind import Request
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.methods import choose_methods, default_methods, suitable_models
from regionlens.core.reporting.wording import question_of
from regionlens.core.results.result import Result
from regionlens.core.settings import (
    ALL_SUBJECTS,
    NAMED_ATLASES,
    DataSettings,
    GroupSettings,
    ModelSettings,
    RunSettings,
    is_group,
    names_a_file,
)
from regionlens.dashboard import links
from regionlens.dashboard.components.basics import Node, button, card, empty_state, notice, page_head
from regionlens.dashboard.components.data_form import atlas_options, label_tables
from regionlens.dashboard.components.forms import (
    Form,
    captioned,
    dropdown,
    fields,
    folded,
    options_of,
    region_options,
    region_titles,
)
from regionlens.dashboard.components.questions import require_answered
from regionlens.dashboard.components.reading import reading_card
from regionlens.dashboard.components.space import has_atlas, space_of
from regionlens.dashboard.components.words import LABELS
from regionlens.dashboard.jobs.launch import go_to, launch
from regionlens.dashboard.jobs.requests import request_of
from regionlens.dashboard.storage.data import StoredData
from regionlens.dashboard.storage.reading import needs_reading
from regionlens.dashboard.storage.workspace import Workspace

FORM = "analysis"
_SHOWN_ANSWERS = (
    "target",
    "group",
    "kind",
    "mask",
    "samples",
    "tr",
    "delay",
    "smooth",
    "denoise",
    "keep",
    "drop",
    "pool",
    "features",
    "modality",
)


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
    preview, folder, answers = data.preview_result(), Folder.scan(data.files), data.answers()
    summary, space = preview.summary, space_of(data, preview)
    atlas = answers.get("atlas") or {"mni": "aal", "aligned": "aal", "standard": None}.get(space or "", "none")
    values = {
        **answers,
        "classes": summary.classes,
        "atlas": atlas,
        "methods": default_methods(summary.task, has_atlas(atlas, space, summary)),
    }
    earlier = _earlier_answers(workspace, data, like)
    values |= _choices_of(earlier, summary) if earlier else {}
    form = Form(FORM, RunSettings, values)

    main = [
        captioned(
            "Data set",
            dropdown("analysis-data", ready, data.id),
            _as_read(summary, answers),
        )
    ]
    if summary.task.categorical:
        main.append(form.field("classes", summary.all_classes, "The first is the positive one"))
    subjects = list(summary.subjects or (subjects_of(folder) if bids.is_bids(folder) else ()))
    subjects = subjects if summary.time_series or "subject" in answers else []  # one table may span their folders
    offered = {ALL_SUBJECTS: f"All {len(subjects)}"} | {name: name for name in subjects}
    own = _subjects_of(earlier or answers, subjects)
    main += [
        form.field("atlas", atlas_options(folder, preview), "Regions to rank") if summary.scan_files else None,
        form.field("cv", _validations(summary), "Automatic: one group at a time up to 20, else 10 folds"),
        captioned(
            "Subjects",
            dropdown("analysis-subjects", offered, own, multi=True, placeholder="Pooled in one analysis"),
            "With several, each is analysed alone, and then the group",
            "" if len(subjects) > 1 else "absent",
        ),
    ]
    methods = {name: model.title for name, model in suitable_models(summary.task).items()}
    more = [
        form.field("confounds", summary.columns),
        form.field("score_by", summary.columns, "Such as the site, sex or scanner", empty="Any site"),
        form.field(
            "regions",
            _own_regions(preview) or values.get("regions", []),
            "Only regions chosen before you saw the data",
            empty="All",
        ),
        form.field("own_scores"),
        form.field("searchlight", hint="Such as 8. It needs no atlas.")
        if summary.space in ("volume", "surface")
        else None,
        form.field("test_classes", summary.all_classes, "Cross-decoding: these stand for the classes, in order")
        if len(summary.all_classes) >= 4
        else None,
        *(form.field(name) for name in ("anova", "anova_compare", "tune", "permutations", "region_permutations", "mu")),
        *(form.field(name) for name in ("output_layer", "noise_size", "error_count") if summary.task.categorical),
        form.field("atlas_labels", label_tables(folder)) if summary.scan_files else None,
        form.field("seed"),
    ]
    return [
        dcc.Store(id="dataset", data=data.id),
        head,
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


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input("analysis-data", "value"), State("dataset", "data"), prevent_initial_call=True)
    def change_data(chosen: str, shown: str) -> None:
        if chosen != shown:
            go_to(links.analysis_url(chosen))

    @app.callback(
        Output("space-notice", "children"),
        Output({"form": FORM, "field": "methods"}, "value"),
        Input({"form": FORM, "field": "atlas"}, "value"),
        State({"form": FORM, "field": "methods"}, "value"),
        State("dataset", "data"),
        prevent_initial_call=True,
    )
    def follow_atlas(atlas: str | None, methods: list[str], name: str) -> tuple[Node, list[str]]:
        """Methods that are still the defaults become the defaults for this atlas."""
        data = workspace.dataset(name)
        preview = data.preview_result()
        space, task = space_of(data, preview), preview.summary.task
        with_atlas = has_atlas(atlas, space, preview.summary)
        untouched = methods == default_methods(task, not with_atlas)
        return _space_notice(data, space, atlas), default_methods(task, with_atlas) if untouched else methods

    @app.callback(
        Output({"form": FORM, "field": "regions"}, "options"),
        Input({"form": FORM, "field": "atlas"}, "value"),
        Input({"form": FORM, "field": "atlas_labels"}, "value"),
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
        State("analysis-subjects", "value"),
        Form.state(FORM),
        prevent_initial_call=True,
    )
    def start(clicks: int | None, name: str, subjects: list[str], _: object) -> None:
        if not clicks:
            return
        data, values = workspace.dataset(name), Form.read(FORM, RunSettings)
        if needs_reading(data) or not (preview := data.previewed()):
            raise InputError("This data set has changed since the page was drawn. Reload the page.")
        answers = data.answers() | values
        _check(data, preview, answers, subjects)
        about = question_of(answers.get("classes") or [], preview.summary.target)
        about += f", tested on {question_of(tested, '')}" if (tested := answers.get("test_classes")) else ""
        unusual = [answers.get("samples"), None if answers.get("atlas") in ("aal", "none") else answers.get("atlas")]
        about += "".join(f", {word}" for word in unusual if word)
        subjects = [own for own in subjects if own != ALL_SUBJECTS] or subjects  # a named one was added to "All"
        request = request_for(data, answers, subjects)
        whose = ", group" if is_group(subjects) else "".join(f", {own}" for own in subjects)
        job = workspace.add_run_once(f"{data.record().name}{whose}: {about}", request, data.id)
        launch(workspace, job, then=links.run_url(job.id))


def request_for(data: StoredData, answers: dict[str, Any], subjects: list[str]) -> Request:
    """An accepted alignment belongs to the subject that was read. Any others are aligned as they are run."""
    read = answers.get("subject")
    if not subjects or (read and len(subjects) == 1 and not is_group(subjects) and same_subject(read, subjects[0])):
        return AnalysisRequest(settings=data.settings(RunSettings, **answers))
    if "alignment" in answers:
        answers = answers | {"alignment": None, "align": True}
    settings = data.settings(GroupSettings, **answers | {"subject": None})
    if is_group(subjects):
        return GroupRequest(settings=settings.but(subjects=subjects))
    return AnalysisRequest(settings=Study.of(settings).settings_of(subjects[0]))


def _own_regions(preview: Result[PreviewSummary]) -> dict[str, str]:
    """Those that tables and surfaces bring with them."""
    return {} if "volume" in preview.summary.spaces else region_titles(preview.table("regions")["region"].unique())


def _subjects_of(answers: dict[str, Any], subjects: list[str]) -> list[str]:
    """Those that a data set's answers or an earlier run name."""
    named = answers.get("subjects") or [answers.get("subject") or ""]
    if ALL_SUBJECTS in named and not answers.get("skip_subjects"):
        return [ALL_SUBJECTS] if subjects else []
    return [
        name
        for name in subjects
        if any(own == ALL_SUBJECTS or same_subject(own, name) for own in named)
        and name not in answers.get("skip_subjects", ())
    ]


def _not_ready(workspace: Workspace, data: StoredData) -> Node:
    reading = reading_card(workspace, data) if data.is_whole() else None
    link = ("Open the data set", links.data_url(data.id))
    return (
        empty_state("This data set is not ready", "Its page says what it needs.", link) if reading is None else reading
    )


def _earlier_answers(workspace: Workspace, data: StoredData, run: str) -> dict[str, Any]:
    """Of an analysis, or of the one that a run applied."""
    request = request_of(workspace, workspace.run(run)) if run else None
    if isinstance(request, ApplyRequest):
        return data.as_answers(request.trained)
    if isinstance(request, GroupRequest):
        return data.as_answers(request.settings) | {"subjects": request.settings.subjects}
    return data.as_answers(request.settings) if isinstance(request, AnalysisRequest) else {}


def _as_read(summary: PreviewSummary, answers: dict[str, Any]) -> str:
    """The answers on the data set's page that change the numbers."""
    shown = {name: answers[name] for name in _SHOWN_ANSWERS if name in answers}
    given = [f"{LABELS[name]}: {'; '.join(own) if isinstance(own, list) else own}" for name, own in shown.items()]
    return " · ".join([f"{summary.n_samples} samples in {summary.n_groups} groups", *given])


def _choices_of(earlier: dict[str, Any], summary: PreviewSummary) -> dict[str, Any]:
    """An earlier run's choices on this page, less those that the data set no longer offers."""
    kept = {
        name: value for name, value in earlier.items() if name in (*ModelSettings.model_fields, "atlas", "atlas_labels")
    }
    offered = {
        "classes": summary.all_classes,
        "test_classes": summary.all_classes,
        "confounds": summary.columns,
        "score_by": summary.columns,
        "methods": suitable_models(summary.task),
    }
    kept |= {
        name: earlier.get(name) if set(earlier.get(name) or ()) <= set(own) else None for name, own in offered.items()
    }
    return {name: value for name, value in kept.items() if value is not None}


def _validations(summary: PreviewSummary) -> dict[str, str]:
    folds = {str(count): f"{count} folds" for count in (2, 3, 4, 5, 6, 8, 10, 20) if count <= summary.n_groups}
    return (
        folds
        if summary.between_subjects
        else {LEAVE_ONE_OUT: f"Leave one {summary.group.replace('chunks', 'run')} out", **folds}
    )


def _space_notice(data: StoredData, space: str | None, atlas: str | None) -> Node:
    if space in ("mni", "aligned", "standard") or names_a_file(atlas):
        return None
    reason = "These scans are in native space" if space else "You have not said whether these scans are in MNI space"
    link = dcc.Link(
        "Align them or add an atlas" if space else "Say so on the data set's page", href=links.data_url(data.id)
    )
    own = atlas_in(data.files)
    advice = f". Or choose your own {own.name} as the atlas below." if own else "."
    return notice([f"{reason}, so there will be voxel maps but no regions. ", link, advice], "warning")


def _check(data: StoredData, preview: Result[PreviewSummary], answers: dict[str, Any], subjects: list[str]) -> None:
    """What can be refused before a job is queued."""
    if preview.summary.classes and len(answers["classes"] or []) < 2:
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
    choose_methods(with_both_contrasts(data.settings(RunSettings, **answers)), preview.summary.task, with_atlas)
