"""One data set: what was found in it, and the questions that only the user can answer."""

from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, State, dcc, html

from regionlens.core.base.errors import InputError, NoTableError, Question
from regionlens.core.data.layouts import bids
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.settings import DataSettings
from regionlens.dashboard import links
from regionlens.dashboard.components import questions, space, table_editor
from regionlens.dashboard.components.basics import (
    Node,
    card,
    confirmed,
    link_button,
    name_input,
    notes_list,
    notice,
    page_head,
    panels,
    warnings_of,
)
from regionlens.dashboard.components.data_form import FORM, data_form, save_button
from regionlens.dashboard.components.forms import Form
from regionlens.dashboard.components.progress import progress_bar
from regionlens.dashboard.components.provenance import subtitle
from regionlens.dashboard.components.upload import drop_zone
from regionlens.dashboard.components.words import in_dashboard_words
from regionlens.dashboard.figures.data import data_panels
from regionlens.dashboard.jobs.launch import go_to, launch, redraw
from regionlens.dashboard.jobs.requests import inspect
from regionlens.dashboard.storage.data import OWN, StoredData
from regionlens.dashboard.storage.records import clean_name
from regionlens.dashboard.storage.workspace import Workspace


def layout(workspace: Workspace, data: StoredData) -> Node:
    identity = dcc.Store(id="dataset", data=data.id)
    delete = confirmed("Delete", "delete-dataset", "Delete this data set from Regionlens? Finished results are kept.")
    try:
        record = data.record()
        folder = Folder.scan(workspace.permitted(data.files))
    except InputError as error:
        return [identity, page_head(data.id, None, delete), notice(in_dashboard_words(error.text), "error")]
    title, status, preview = name_input(record.name, "dataset-name"), data.preview.status(), data.previewed()
    if status.active:
        return [
            identity,
            page_head(title, None, delete),
            card("Reading the files", progress_bar(workspace, data.preview, status)),
        ]

    problem = "" if preview else status.message
    form = card(
        "How the files are read",
        *data_form(data, folder, "" if status.answers else problem),
        html.Div(save_button("Save and read again", not preview), className="row"),
        html.Div(["Your changes are not saved yet.", save_button("Save", True)], id="unsaved", className="absent"),
        dcc.Store(id="saving"),
    )
    untabled = status.code == NoTableError.code and folder.scans and not bids.is_bids(folder)
    editor = (
        table_editor.table_editor(data, folder) if untabled or record.answers.get("table", "").startswith(OWN) else None
    )
    more = (
        None
        if record.source
        else card(
            "Add files", drop_zone("Drop a table, mask or atlas here", "A file of the same name is replaced.", data.id)
        )
    )
    if not preview:
        if untabled:
            message = notice("These images have no table yet. Check the draft below, or add your own.")
        elif status.answers:
            message = questions.question_card(Question(problem, status.answers), workspace.key(data.preview))
        else:
            message = notice(in_dashboard_words(problem), "error")
        return [identity, page_head(title, f"{len(folder.files):,} files", delete), message, editor, form, more]

    summary = preview.summary
    analyse = link_button(
        "New analysis", links.analysis_url(data.id), primary=space.space_of(data, preview) is not None
    )
    return [
        identity,
        page_head(title, subtitle(preview), [analyse, delete]),
        *warnings_of(summary.notes),
        space.space_card(workspace, data, preview),
        questions.column_questions(preview, workspace.key(data.preview)),
        panels(data_panels(preview)),
        card(
            "Notes",
            notes_list(summary.notes),
            caption="Whatever was dropped, resampled or assumed.",
        ),
        editor,
        form,
        more,
    ]


def register(app: Dash, workspace: Workspace) -> None:
    space.register(app, workspace)
    questions.register(app, workspace)
    saves = Input({"type": "save-data", "text": ALL}, "n_clicks")
    edits = Input({"form": FORM, "field": ALL}, "value"), Input("draft", "cellValueChanged", allow_optional=True)
    app.clientside_callback(ClientsideFunction("pages", "unsaved"), *edits, prevent_initial_call=True)
    app.clientside_callback(ClientsideFunction("pages", "save"), saves, prevent_initial_call=True)

    @app.callback(Input("saving", "data"), State("dataset", "data"), Form.state(FORM), prevent_initial_call=True)
    def save(saving: dict[str, Any] | None, name: str, _: object) -> None:
        if not saving:
            return
        data, values = workspace.dataset(name), Form.read(FORM, DataSettings)
        if saving["rows"] and (values["table"] or OWN).startswith(OWN):
            values["table"] = table_editor.kept_table(data, saving["rows"])
        checked = data.settings(DataSettings, **values)
        defaults = DataSettings(data=checked.data)
        data.answer(
            **{key: None if getattr(checked, key) == getattr(defaults, key) else value for key, value in values.items()}
        )
        launch(workspace, inspect(data))
        redraw()

    @app.callback(Input("dataset-name", "value"), State("dataset", "data"), prevent_initial_call=True)
    def rename(text: str, name: str) -> None:
        workspace.dataset(name).describe(name=clean_name(text))

    @app.callback(Input("delete-dataset", "submit_n_clicks"), State("dataset", "data"), prevent_initial_call=True)
    def delete(clicks: int | None, name: str) -> None:
        if clicks:
            workspace.delete_dataset(workspace.dataset(name))
            go_to("/data")
