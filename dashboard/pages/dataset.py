"""One data set: its files, what was found in them, and the questions that only the user can answer."""

from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, dcc, html, set_props

from regionlens.core.base.errors import InputError, NoTableError, NoTargetError, Question, counted
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result
from regionlens.core.settings import DataSettings

from .. import links
from ..components import feature_columns, file_list, questions, space
from ..components.address import Query
from ..components.basics import (
    Node,
    button,
    card,
    confirm_button,
    link_button,
    name_entered,
    name_input,
    notes_list,
    notice,
    page_head,
    panels,
)
from ..components.data_form import FORM, data_form, save_button
from ..components.forms import Form
from ..components.navigation import go_to, redraw
from ..components.provenance import subtitle
from ..components.reading import reading_card
from ..components.setting_labels import in_dashboard_words
from ..components.table_editor import table_editor
from ..figures.data import data_panels
from ..jobs.requests import submit_preview
from ..storage import file_changes
from ..storage.built_table import save_edits
from ..storage.data import StoredData
from ..storage.job import Status
from ..storage.records import clean_name, is_made_here, new_id
from ..storage.workspace import Workspace


def layout(workspace: Workspace, data: StoredData, query: Query | None = None) -> Node:
    """Lay out the page. The address may name a `run` that failed on this data set, whose advice is then shown here."""
    id_store = dcc.Store(id="dataset", data=data.id)
    delete = confirm_button(
        "Delete", "delete-dataset", "Delete this data set from Regionlens? Finished results are kept."
    )
    try:
        folder = Folder.scan(workspace.require_readable(data.files))
    except InputError as error:
        return [id_store, page_head(data.id, None, delete), notice(in_dashboard_words(error.text), "error")]
    title = name_input(data.record().name, "dataset-name")
    reading = reading_card(workspace, data)
    if reading is not None:
        return [id_store, page_head(title, None, delete), reading]

    status = data.preview.status()
    preview = data.finished_preview()
    changes = file_list.change_notices(workspace, data, folder)
    editor = table_editor(data, folder)
    files = file_list.files_card(data, folder)
    if not preview:
        form = _form_card(data, folder, "" if status.answers else status.message, is_next_step=True)
        head = page_head(title, counted(len(folder.files), "file"), delete)
        return [
            id_store,
            head,
            *changes,
            _reading_problem(workspace, data, status, editor is not None),
            _other_uses_notice(data, folder) if status.code in (NoTableError.code, NoTargetError.code) else None,
            editor,
            form,
            files,
        ]

    advice, failed_run = _advice_of_run(workspace, query or {})
    is_ready = space.space_of(data, preview) is not None
    analyse = link_button("New analysis", links.analysis_url(data.id), primary=is_ready)
    return [
        id_store,
        page_head(title, subtitle(preview), [analyse, delete]),
        failed_run,
        *changes,
        *questions.preview_warnings(preview, workspace.key(data.preview)),
        *_preview_cards(workspace, data, preview),
        editor,
        _form_card(data, folder, advice, is_next_step=False),
        files,
    ]


def _preview_cards(workspace: Workspace, data: StoredData, preview: Result[PreviewSummary]) -> list[Node]:
    """Show what was found in the files, and ask what they leave open."""
    return [
        feature_columns.columns_card(preview),
        space.space_card(workspace, data, preview),
        questions.column_questions(preview, workspace.key(data.preview)),
        panels(data_panels(preview)),
        card("Notes", notes_list(preview.summary.notes), caption="Whatever was dropped, resampled or assumed."),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    for component in (space, questions, file_list):
        component.register(app, workspace)
    _register_drafts(app)
    _register_actions(app, workspace)

    @app.callback(Input("use-as-map", "n_clicks"), State("dataset", "data"), prevent_initial_call=True)
    def use_as_map(clicks: int | None, dataset_id: str) -> None:
        if clicks:
            data = workspace.dataset(dataset_id)
            file_changes.require_changeable(workspace, data)
            model = workspace.add_model(data.record().name, data.files)
            workspace.delete_dataset(data)
            go_to(links.apply_url(model.id))


def _register_actions(app: Dash, workspace: Workspace) -> None:
    dataset = State("dataset", "data")

    @app.callback(Input("saving", "data"), dataset, prevent_initial_call=True)
    def save(draft: dict[str, Any] | None, dataset_id: str) -> None:
        if not draft:
            return
        data = workspace.dataset(dataset_id)
        with data.lock():
            _save(data, draft)
            submit_preview(data)
        set_props("draft-saved", {"data": {"dataset": dataset_id, "nonce": new_id()}})
        redraw()

    @app.callback(Input("read-again", "n_clicks"), dataset, prevent_initial_call=True)
    def read_again(clicks: int | None, dataset_id: str) -> None:
        if clicks:
            submit_preview(workspace.dataset(dataset_id))
            redraw()

    @app.callback(*name_entered("dataset-name"), dataset, prevent_initial_call=True)
    def rename(_entered: object, _left: object, text: str, dataset_id: str) -> None:
        workspace.dataset(dataset_id).update_record(name=clean_name(text))

    @app.callback(Input("delete-dataset", "submit_n_clicks"), dataset, prevent_initial_call=True)
    def delete(clicks: int | None, dataset_id: str) -> None:
        if clicks:
            workspace.delete_dataset(workspace.dataset(dataset_id))
            go_to("/data")


def _register_drafts(app: Dash) -> None:
    """Add the browser's callbacks that keep unsaved changes; see assets/drafts.js."""
    shown = State("shown", "data")
    fields = {"form": FORM, "field": ALL}
    # Only a callback with an output is called when its page is drawn.
    app.clientside_callback(ClientsideFunction("drafts", "restore"), Output("restored", "data"), Input("shown", "data"))
    arguments_by_function: dict[str, list[Input | State]] = {
        "fieldChanged": [Input(fields, "value"), State(fields, "id"), shown],
        "cellsChanged": [Input("draft", "cellValueChanged"), shown],
        "columnsChanged": [Input("feature-columns", "cellValueChanged"), shown],
        "save": [Input({"type": "save-data", "text": ALL}, "n_clicks"), shown],
        "discard": [Input("discard-draft", "n_clicks"), shown],
        "forget": [Input("draft-saved", "data")],
    }
    for function, arguments in arguments_by_function.items():
        app.clientside_callback(ClientsideFunction("drafts", function), *arguments, prevent_initial_call=True)


def _save(data: StoredData, draft: dict[str, Any]) -> None:
    """Store the page's changes as the data set's answers.

    `draft` has only the `fields`, `cells` and `columns` that were changed, and whether the page had an `editor`.
    """
    values = Form.parse(DataSettings, draft["fields"])
    checked = data.settings(DataSettings, **values)
    defaults = DataSettings(data=data.files)
    changes = {}
    for name, value in values.items():
        is_default = getattr(checked, name) == getattr(defaults, name)
        changes[name] = None if is_default else value
    if draft["editor"] or draft["cells"]:
        table_name = (data.record().answers | changes).get("table")
        # With no table named, the built one is used, unless the user has just cleared that field.
        uses_built_table = is_made_here(table_name) if table_name else "table" not in changes
        if uses_built_table:
            changes["table"] = save_edits(data, Folder.scan(data.files), draft["cells"])
        elif draft["cells"]:
            save_edits(data, Folder.scan(data.files), draft["cells"])
    if draft.get("columns"):
        entries = (data.record().answers | changes).get("feature_columns") or []
        changes["feature_columns"] = feature_columns.with_corrections(entries, draft["columns"].values())
    data.answer(**changes)


def _form_card(data: StoredData, folder: Folder, problem: str, is_next_step: bool) -> Node:
    """Lay out the form on how the files are read. The fields that the message `problem` names are marked."""
    form = Form(FORM, DataSettings, data.record().answers, problem)
    unsaved = [
        html.Span("Your changes are not saved yet.", className="grow"),
        button("Discard", "discard-draft"),
        save_button("Save", True),
    ]
    return card(
        "How the files are read",
        *data_form(form, data, folder),
        html.Div(save_button("Save and read again", is_next_step), className="row"),
        html.Div(unsaved, id="unsaved", className="absent"),
        dcc.Store(id="saving"),
        dcc.Store(id="restored"),
        dcc.Store(id="shown", data={"dataset": data.id, "fields": form.shown}),
    )


def _reading_problem(workspace: Workspace, data: StoredData, status: Status, has_editor: bool) -> Node:
    """Say why the files could not be read, or ask the question that stopped the reading."""
    if status.state in ("cancelled", "interrupted"):
        text = "Reading stopped before it had finished. Your files and answers are kept."
        return card(None, html.P(text), html.Div(button("Read the files", "read-again", True), className="row"))
    if status.code == NoTableError.code and has_editor:
        return notice("These images have no table yet. Check the draft below, or add your own.")
    if status.code == NoTargetError.code and "target" not in data.record().answers:
        return card("What should the model predict?", html.P(in_dashboard_words(status.message)), className="asked")
    if status.answers:
        return questions.question_card(Question(status.message, status.answers), workspace.key(data.preview))
    return notice(in_dashboard_words(status.message), "error")


def _other_uses_notice(data: StoredData, folder: Folder) -> Node:
    """Offer what can be done with data that have no target: to predict them or, for one image, to use it as a model."""
    link = dcc.Link("Apply a model to them", href=links.apply_url(dataset=data.id))
    text = html.Span(["Data that are only to be predicted need no target. ", link, "."], className="grow")
    may_be_map = len(folder.images) == 1 and not data.record().source
    return notice([text, button("It is a weight map", "use-as-map") if may_be_map else None], "info row")


def _advice_of_run(workspace: Workspace, query: Query) -> tuple[str, Node]:
    """Return the error of the failed run that the address names, and a notice that leads back to it."""
    if "run" not in query:
        return "", None
    for job in workspace.runs():
        if job.id not in query["run"]:
            continue
        status = job.status()
        if status.state == "failed":
            back = dcc.Link("Back to that run", href=links.run_url(job.id))
            text = f"“{job.record().name}” failed: {in_dashboard_words(status.message)} "
            return status.message, notice([text, back], "warning")
    return "", None
