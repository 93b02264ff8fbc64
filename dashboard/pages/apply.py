"""Apply a model: choose it and the data, and see its card. A run's model is exported from here too."""

from typing import Any

from dash import ALL, Dash, Input, Output, State, dcc, html

from regionlens.core.base.errors import InputError, listed
from regionlens.core.data.formats.cells import name_key, value_key
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.weight_map import WeightMapRequest
from regionlens.core.settings import ApplySettings

from .. import links
from ..components.address import Query
from ..components.basics import Node, button, card, confirm_button, empty_state, page_head
from ..components.data_form import table_columns
from ..components.forms import Form, collapsible, dropdown, fields, with_label
from ..components.model_card import model_card
from ..components.navigation import go_to
from ..components.space import space_of, space_question
from ..jobs.requests import request_of
from ..storage.data import StoredData
from ..storage.job import Job
from ..storage.workspace import Workspace
from .apply_models import OfferedModel, model_names

FORM = "apply"
_ASKED = ("target", "keep", "drop", "reference", "score_by", "classes", "test_classes")
_SETTLED_BY_QUESTIONS = ("confirm", "missing", "new_subjects", "space")
_CHOSEN = State("apply-choice", "data")


def layout(workspace: Workspace, query: Query) -> Node:
    """Lay out the form. The address names the `model` and the `data`, or a run that this one is to be `like`."""
    like = query.get("like", [""])[0]
    model_id, data_id = _chosen_ids(workspace, query, like)
    models = model_names(workspace)
    datasets = {data.id: data.record().name for data in workspace.datasets() if data.is_whole()}
    if not (models or model_id):
        text = "Run an analysis, or add an exported model or a weight map on the Data page."
        return [page_head("Apply a model"), empty_state("There is no model yet", text, ("Go to Data", "/data"))]

    model_id = model_id or next(iter(models))
    model = OfferedModel.find(workspace, model_id)
    head = page_head("Apply a model", "Predict other people, whether or not their target is known.", _actions(model))
    model_field = with_label("Model", dropdown("apply-model", models | {model_id: model.name}, model_id))
    data_id = data_id if data_id in datasets else next(iter(datasets), "")
    placeholder = "Add one on the Data page"
    data_field = with_label("Data set", dropdown("apply-data", datasets, data_id or None, placeholder=placeholder))
    if data_id and _must_ask_space(model, workspace.dataset(data_id)):
        form: Node = [dcc.Store(id="dataset", data=data_id), html.Div(space_question(), className="stack")]
    elif data_id:
        form = _form(workspace, model, workspace.dataset(data_id), like, datasets)
    else:
        form = html.Div(dcc.Link("Add the data to predict", href="/data", className="button primary"), className="row")
    return [
        dcc.Store(id="apply-choice", data={"model": model_id, "data": data_id, "like": like}),
        head,
        card(None, fields(model_field, data_field), form),
        model_card(model.card) if model.card else None,
    ]


def _must_ask_space(model: OfferedModel, data: StoredData) -> bool:
    preview = data.finished_preview()
    return model.needs_mni and preview is not None and space_of(data, preview) is None


def _chosen_ids(workspace: Workspace, query: Query, like: str) -> tuple[str, str]:
    """Find the ids of the model and the data set, from the address or else from the run `like`."""
    model_id, data_id = (query.get(name, [""])[0] for name in ("model", "data"))
    if earlier := _earlier_request(workspace, like):
        model_id = model_id or workspace.id_of(earlier.model)
        data_id = data_id or workspace.run(like).record().new_dataset or ""
    return model_id, data_id


def _earlier_request(workspace: Workspace, like: str) -> ApplyRequest | WeightMapRequest | None:
    request = request_of(workspace, workspace.run(like)) if like else None
    return request if isinstance(request, ApplyRequest | WeightMapRequest) else None


def _actions(model: OfferedModel) -> Node:
    if isinstance(model.holder, Job):
        return dcc.Link("Back to its run", href=links.run_url(model.holder.id), className="button")
    return confirm_button(
        "Delete the model", "delete-model", "Delete this model from Regionlens? Its predictions are kept."
    )


def _form(workspace: Workspace, model: OfferedModel, data: StoredData, like: str, datasets: dict[str, str]) -> Node:
    answers, earlier = data.answers(), _earlier_request(workspace, like)
    values: dict[str, Any] = {name: answers[name] for name in ("keep", "drop") if name in answers}
    problem = ""
    if earlier:
        values = {name: getattr(earlier.settings, name) for name in _ASKED}
        problem = workspace.run(like).status().message
    form = Form(FORM, ApplySettings, values, problem)
    columns = table_columns(data, Folder.scan(data.files), answers.get("table"))
    targets = {name: name for name in columns} | {"none": "None: only predict"}

    usual = [
        form.field("keep", hint="Who is predicted, such as site=NYU. Empty is everyone."),
        None
        if model.is_weight_map
        else form.field(
            "reference", hint="For a new site: its people whose target is known, such as diagnosis=control"
        ),
        html.Div(id="apply-classes", className="contents"),
    ]
    more = [
        form.field("target", targets, "What the predictions are scored against"),
        form.field("drop", hint="Such as motion>0.5"),
        form.field("score_by", columns, "Such as the site, sex or diagnosis", empty="Any site"),
        _training_data_field(model, datasets),
    ]
    is_open = bool(values.get("drop") or values.get("score_by")) or form.asks_about("target", "drop", "training_data")
    return [
        fields(*usual),
        collapsible("More options", fields(*more), opened=is_open),
        html.Div(button("Apply", "start-apply", primary=True), className="row"),
    ]


def _training_data_field(model: OfferedModel, datasets: dict[str, str]) -> Node:
    """Ask where a run's own data are now. The field is hidden for other models, as the callback still reads it."""
    choice = dropdown("training-data", datasets, None, clearable=True, placeholder="Where they were")
    hint = "Needed only if they have moved, and people are in both"
    return with_label("Training data", choice, hint, "" if isinstance(model.holder, Job) else "absent")


def register(app: Dash, workspace: Workspace) -> None:
    _register_choices(app, workspace)
    _register_start(app, workspace)


def _register_choices(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input("apply-model", "value"), Input("apply-data", "value"), _CHOSEN, prevent_initial_call=True)
    def change(model_id: str, data_id: str | None, chosen: dict[str, str]) -> None:
        if (model_id, data_id or "") != (chosen["model"], chosen["data"]):
            go_to(links.apply_url(model_id, data_id))

    @app.callback(Input("delete-model", "submit_n_clicks"), _CHOSEN, prevent_initial_call=True)
    def delete(clicks: int | None, chosen: dict[str, str]) -> None:
        if clicks:
            workspace.delete_model(workspace.model(chosen["model"]))
            go_to("/data")

    @app.callback(Output("apply-classes", "children"), Input({"form": FORM, "field": "target"}, "value"), _CHOSEN)
    def offer_classes(target: str | None, chosen: dict[str, str]) -> Node:
        model, data = OfferedModel.find(workspace, chosen["model"]), workspace.dataset(chosen["data"])
        return _class_fields(model, _classes_in(data, model, target), _earlier_request(workspace, chosen["like"]))


def _register_start(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Input("start-apply", "n_clicks"),
        _CHOSEN,
        State("apply-model", "value"),
        State("apply-data", "value"),
        State({"stand-in": ALL}, "value"),
        State("training-data", "value"),
        Form.state(FORM),
        prevent_initial_call=True,
    )
    def start(
        clicks: int | None,
        chosen: dict[str, str],
        model_id: str,
        data_id: str,
        stand_ins: list[str | None],
        training: str | None,
        _: object,
    ) -> None:
        if not clicks:
            return
        if (model_id, data_id) == (chosen["model"], chosen["data"]):
            job = submit_apply(workspace, chosen, Form.read(FORM, ApplySettings), stand_ins, training)
        else:  # the form is still that of the earlier choice
            job = submit_apply(workspace, {"model": model_id, "data": data_id, "like": ""}, {}, [], None)
        go_to(links.run_url(job.id))


def submit_apply(
    workspace: Workspace,
    chosen: dict[str, str],
    values: dict[str, Any],
    stand_ins: list[str | None],
    training: str | None,
) -> Job:
    """Queue the run. `chosen` has the ids of the model, the data and any run that the form started from."""
    model, data = OfferedModel.find(workspace, chosen["model"]), workspace.dataset(chosen["data"])
    values = {name: value for name, value in values.items() if value is not None or name != "target"}
    if model.is_weight_map:
        if any(stand_ins) and (len(set(stand_ins)) < 2 or not all(stand_ins)):
            raise InputError("Choose two different classes, or leave both empty to get the responses alone.")
        values |= {"classes": stand_ins, "task": None} if any(stand_ins) else {}
    else:
        values["test_classes"] = _test_classes(model.classes, stand_ins)
    if training:
        values["training_data"] = workspace.dataset(training).files
    earlier = _earlier_request(workspace, chosen["like"])
    settings = data.as_new_data(model.target, bool(model.classes), **_settled(data, earlier) | values)

    trained_on, names = None, list[str]()
    if isinstance(model.holder, Job):
        trained_on, names = model.holder.record().dataset, model.holder.record().names
    name = f"{model.name}, applied to {', '.join([data.record().name, *settings.keep])}"
    return workspace.add_run_once(name, model.request(settings), training or trained_on, data.id, names)


def _settled(data: StoredData, earlier: ApplyRequest | WeightMapRequest | None) -> dict[str, Any]:
    """Collect what an earlier run's questions settled, on top of what the data set's own answers say now."""
    if earlier is None:
        return {}
    answers, settled = data.answers(), {}
    for name in _SETTLED_BY_QUESTIONS:
        before, now = getattr(earlier.settings, name), answers.get(name)
        settled[name] = list(dict.fromkeys([*(now or ()), *before])) if isinstance(before, tuple) else now or before
    return settled


def _classes_in(data: StoredData, model: OfferedModel, target: str | None) -> list[str]:
    """List the classes of the column that would be scored. Empty if they are not known."""
    preview = data.finished_preview()
    if preview is None or target == "none":
        return []
    by_column = {name_key(name): classes for name, classes in (preview.summary.values or {}).items()}
    if target:
        return by_column.get(name_key(target), [])
    return by_column.get(name_key(model.target or ""), preview.summary.all_classes)


def _class_fields(model: OfferedModel, new_classes: list[str], earlier: ApplyRequest | WeightMapRequest | None) -> Node:
    """Ask which class should respond more to a map; or, unless their names say it, which stand for the model's."""
    by_key = {value_key(name): name for name in new_classes}
    if model.is_weight_map:
        labels, defaults = ["Classes: should respond more", "Than"], earlier.settings.classes if earlier else ()
    else:
        labels = [f"Stands for {name}" for name in model.classes]
        defaults = (earlier and earlier.settings.test_classes) or tuple(model.classes)
    is_plain = not model.is_weight_map and by_key.keys() <= set(map(value_key, model.classes))
    if not new_classes or is_plain:
        return []
    chosen = dict(enumerate(by_key.get(value_key(name)) for name in defaults))
    return [
        with_label(
            label, dropdown({"stand-in": place}, new_classes, chosen.get(place), clearable=True, placeholder="None")
        )
        for place, label in enumerate(labels)
    ]


def _test_classes(classes: list[str], stand_ins: list[str | None]) -> list[str]:
    """Turn the chosen stand-ins into the setting `test_classes`, which is empty if each class stands for itself."""
    pairs = zip(classes, stand_ins, strict=False)
    is_cross_decoding = any(stand_in and value_key(stand_in) != value_key(name) for name, stand_in in pairs)
    are_enough = all(stand_ins) if is_cross_decoding else any(stand_ins)
    if stand_ins and not are_enough:
        raise InputError(
            f"Choose which of that data set's classes stands for each of {listed(classes)}. To predict without "
            "scoring, choose “None” as the target column under More options."
        )
    return list(filter(None, stand_ins)) if is_cross_decoding else []
