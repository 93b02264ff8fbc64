"""New analysis: the page and its callbacks. `analysis_form` has its fields, and `analysis_request` queues the run."""

import contextlib

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, dcc, html

from regionlens.core.base.errors import InputError
from regionlens.core.data.inputs.anatomy import region_names
from regionlens.core.data.layouts.file_roles import find_atlas
from regionlens.core.methods import default_methods
from regionlens.core.settings import DataSettings, RunSettings, names_a_file

from .. import links
from ..components.basics import Node, empty_state, notice, page_head
from ..components.forms import Form, model_titles, options_of, region_options
from ..components.navigation import go_to
from ..components.reading import reading_card
from ..components.space import SpaceState, has_atlas, space_of
from ..storage.data import StoredData
from ..storage.file_changes import Incoming
from ..storage.workspace import Workspace
from . import analysis_choices as choices
from .analysis_form import FORM, FormStart, built_in_regions, form_card
from .analysis_request import UPLOAD_WAITS, submit_analysis

_DATASET = State("dataset", "data")


def layout(workspace: Workspace, dataset_id: str, like: str = "", typed: str = "") -> Node:
    """Lay out the form for a data set, or the newest if none is named.

    `like` is a run to take the choices from, and `typed` has the fields that were changed since, as JSON.
    """
    ready = workspace.ready_datasets()
    head = page_head("New analysis", "Choose the classes and press Run. The defaults suit most studies.")
    if dataset_id not in ready and workspace.has_dataset(dataset_id):
        return [head, _not_ready(workspace, workspace.dataset(dataset_id))]
    if not ready:
        return [
            head,
            empty_state("No data set is ready", "Add your scans or run the example first.", ("Go to Data", "/data")),
        ]
    data = workspace.dataset(dataset_id if dataset_id in ready else next(iter(ready)))
    reading = reading_card(workspace, data)
    if reading is not None:
        return [head, reading]
    start = FormStart.of(workspace, data, like, typed)
    is_gone = dataset_id and dataset_id != data.id
    return [
        dcc.Store(id="dataset", data=data.id),
        dcc.Store(id="like", data=like),
        head,
        _waiting_notice(data),
        _differences_notice(data, choices.differences(choices.starting_answers(data, start.earlier), start.suggested)),
        notice("The data set in this address is gone, so another is shown.", "warning") if is_gone else None,
        html.Div(_space_notice(data, start.space, start.values()["atlas"]), id="space-notice"),
        form_card(start, data.id, ready),
    ]


def _field_id(name: str) -> dict[str, str]:
    return {"form": FORM, "field": name}


def register(app: Dash, workspace: Workspace) -> None:
    _register_dependent_fields(app, workspace)
    every_field = {"form": FORM, "field": ALL}
    app.clientside_callback(
        ClientsideFunction("pages", "choiceChanged"),
        Input(every_field, "value"),
        Input("analysis-subjects", "value"),
        prevent_initial_call=True,
    )

    @app.callback(Input("analysis-data", "value"), _DATASET, prevent_initial_call=True)
    def change_data(chosen_id: str, shown_id: str) -> None:
        if chosen_id != shown_id:
            go_to(links.analysis_url(chosen_id))

    @app.callback(
        Input("start-analysis", "n_clicks"),
        _DATASET,
        State("like", "data"),
        State("analysis-subjects", "value"),
        Form.state(FORM),
        prevent_initial_call=True,
    )
    def start(clicks: int | None, dataset_id: str, like: str, subjects: list[str], _: object) -> None:
        if clicks:
            data = workspace.dataset(dataset_id)
            job = submit_analysis(workspace, data, Form.read(FORM, RunSettings), subjects, like)
            go_to(links.run_url(job.id))


def _register_dependent_fields(app: Dash, workspace: Workspace) -> None:
    """Add the callbacks by which one field's options follow another's value."""

    @app.callback(
        Output(_field_id("task"), "value"),
        Output(_field_id("classes"), "options"),
        Output(_field_id("classes"), "value"),
        Input(_field_id("target"), "value"),
        _DATASET,
        prevent_initial_call=True,
    )
    def follow_target(target: str | None, dataset_id: str) -> tuple[str, list[object], list[str]]:
        data = workspace.dataset(dataset_id)
        classes = choices.classes_of(data.preview_result().summary, target, data.answers())
        return "classification" if classes else "regression", options_of(classes), []

    @app.callback(
        Output("space-notice", "children"),
        Output(_field_id("methods"), "value"),
        Output(_field_id("methods"), "options"),
        Output("classes-field", "hidden"),
        Input(_field_id("atlas"), "value", allow_optional=True),  # tables have none
        Input(_field_id("task"), "value"),
        State(_field_id("methods"), "value"),
        _DATASET,
        prevent_initial_call=True,
    )
    def follow_atlas_and_task(
        atlas: str | None, task_name: str, methods: list[str], dataset_id: str
    ) -> tuple[Node, list[str], list[object], bool]:
        """Reset the methods to this atlas and task's defaults, if they were defaults or no longer suit."""
        data = workspace.dataset(dataset_id)
        preview = data.preview_result()
        task = choices.task_named(task_name)
        space = space_of(data, preview)
        titles = model_titles(task)
        with_atlas = has_atlas(atlas, space, preview.summary)
        if methods == default_methods(task, not with_atlas) or not set(methods) <= set(titles):
            methods = default_methods(task, with_atlas)
        return _space_notice(data, space, atlas), methods, options_of(titles), not task.categorical

    @app.callback(
        Output(_field_id("regions"), "options"),
        Input(_field_id("atlas"), "value"),
        Input(_field_id("atlas_labels"), "value"),
        _DATASET,
    )
    def offer_regions(atlas: str | None, labels: str | None, dataset_id: str) -> list[object]:
        data = workspace.dataset(dataset_id)
        if not atlas:
            return options_of(built_in_regions(data.preview_result()))
        with contextlib.suppress(InputError):  # the run will say what is wrong with the atlas
            return region_options(region_names(data.settings(DataSettings, atlas=atlas, atlas_labels=labels)))
        return []


def _not_ready(workspace: Workspace, data: StoredData) -> Node:
    """Show the progress of reading a data set, or else send the user to its page."""
    reading = reading_card(workspace, data) if data.is_whole() else None
    if reading is not None:
        return reading
    link = ("Open the data set", links.data_url(data.id))
    return empty_state("This data set is not ready", "Its page says what it needs.", link)


def _waiting_notice(data: StoredData) -> Node:
    link = dcc.Link("Say whether to use them", href=links.data_url(data.id))
    return notice([f"{UPLOAD_WAITS} ", link, "."], "warning") if Incoming.waiting(data) else None


def _differences_notice(data: StoredData, differences: list[str]) -> Node:
    if not differences:
        return None
    link = dcc.Link("Start from the data set's instead", href=links.analysis_url(data.id))
    return notice(
        [f"These are the run's settings, and not the data set's present ones: {' · '.join(differences)}. ", link]
    )


def _space_notice(data: StoredData, space: SpaceState | None, atlas: str | None) -> Node:
    """Warn if no atlas fits the scans' space, so that a run would name no regions."""
    if space in ("mni", "aligned", "standard") or names_a_file(atlas):
        return None
    if space is None:
        reason, remedy = "You have not said whether these scans are in MNI space", "Say so on the data set's page"
    else:
        reason, remedy = "These scans are in native space", "Align them or add an atlas"
    link = dcc.Link(remedy, href=links.data_url(data.id))
    users_atlas = find_atlas(data.files)
    advice = f". Or choose your own {users_atlas.name} as the atlas below." if users_atlas else "."
    return notice([f"{reason}, so there will be voxel maps but no regions. ", link, advice], "warning")
