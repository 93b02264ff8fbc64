"""Data: the example, uploads, folders on the server, and the stored data sets."""

from pathlib import Path

from dash import Dash, Input, State, dcc, html

from regionlens.core.base.errors import InputError, NoTargetError, listed
from regionlens.core.base.limits import MAX_DATASET_BYTES, MAX_FILES, size_text
from regionlens.core.kinds.analysis import HaxbyRequest
from regionlens.core.reporting.model_card import what_it_does
from regionlens.core.reporting.wording import question
from regionlens.core.results.store import SUMMARY

from .. import links
from ..components.basics import Node, button, card, date_text, link_button, page_head, table
from ..components.forms import with_label
from ..components.navigation import go_to
from ..components.upload import drop_zone
from ..jobs.example import EXAMPLE, GROUP_EXAMPLE, example_request, group_example_request
from ..jobs.requests import submit_preview
from ..storage.data import StoredData
from ..storage.models import StoredModel
from ..storage.uploads import TO_MODELS
from ..storage.workspace import Workspace

_PREVIEW_STATES = {"queued": "Being read", "running": "Being read", "failed": "Needs your answer"}


def layout(workspace: Workspace) -> Node:
    return [
        page_head("Data", "A model can tell these scans apart. Which regions did it use, and should you believe that?"),
        html.Div([_upload_card(workspace), html.Div([_example_card(), _haxby_card()])], className="split"),
        _datasets_card(workspace),
        _models_card(workspace),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    _register_examples(app, workspace)

    @app.callback(
        Input("open-folder", "n_clicks"),
        Input("folder", "n_submit"),
        State("folder", "value"),
        prevent_initial_call=True,
    )
    def open_folder(clicks: int | None, submits: int | None, typed_path: str | None) -> None:
        if clicks or submits:
            go_to(_add_server_folder(workspace, (typed_path or "").strip()))


def _register_examples(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input("run-example", "n_clicks"), prevent_initial_call=True)
    def run_example(clicks: int | None) -> None:
        if clicks:
            job = workspace.add_run_once("Simulated example: faces against houses", example_request(workspace), EXAMPLE)
            go_to(links.run_url(job.id))

    @app.callback(Input("run-group-example", "n_clicks"), prevent_initial_call=True)
    def run_group_example(clicks: int | None) -> None:
        if clicks:
            job = workspace.add_run_once(
                "Simulated group: faces against houses", group_example_request(workspace), GROUP_EXAMPLE
            )
            go_to(links.run_url(job.id))

    @app.callback(Input("run-haxby", "n_clicks"), prevent_initial_call=True)
    def run_haxby(clicks: int | None) -> None:
        if clicks:
            job = workspace.add_run_once("Haxby subject 1: faces against houses", HaxbyRequest())
            go_to(links.run_url(job.id))


def _add_server_folder(workspace: Workspace, typed_path: str) -> str:
    """Import a result folder, or open any other as a data set. Return the address of its page."""
    if not typed_path:
        raise InputError("Type the path of a folder on the server.")
    folder = workspace.require_permitted(Path(typed_path))
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Check the path.")
    if (folder / SUMMARY).is_file():
        return links.run_url(workspace.import_result(folder, folder.name).id)
    data = workspace.add_dataset(folder.name, source=workspace.require_readable(folder))
    submit_preview(data)
    return links.data_url(data.id)


def _upload_card(workspace: Workspace) -> Node:
    upload = drop_zone(
        "Drop a folder, files or a zip here",
        "3D images with a table, a 4D image with a table, runs with events, BIDS or fMRIPrep, or the estimates of "
        "SPM, FEAT or AFNI; for one subject or a folder of many. "
        "A result folder or an exported model opens too.",
    )
    limits = (
        f"Up to {size_text(MAX_DATASET_BYTES)} and {MAX_FILES:,} files, unpacked. They go no further than this server."
    )
    return card("Add your scans", upload, html.Small(limits), _server_folder_field(workspace))


def _example_card() -> Node:
    text = (
        "A simulated whole-brain experiment, faces against houses, with a signal planted in five visual regions. "
        "It needs no files."
    )
    buttons = [button("Run the example", "run-example", primary=True), button("Run a group of 12", "run-group-example")]
    return card("Try the simulated example", html.P(text), html.Div(buttons, className="row"))


def _haxby_card() -> Node:
    text = (
        "Downloads one subject of Haxby et al. (2001), about 300 MB, aligns it, and shows SVM and MKL beside the "
        "published table."
    )
    return card("Repeat the published comparison", html.P(text), button("Download and run", "run-haxby"))


def _datasets_card(workspace: Workspace) -> Node:
    rows = [_dataset_row(data) for data in workspace.datasets()]
    if not rows:
        return card(
            "Your data sets", html.P("None yet. Drop your scans above, or run the example.", className="caption")
        )
    return card("Your data sets", table(["Name", "Contents", "Added", ""], rows, "listing"))


def _models_card(workspace: Workspace) -> Node:
    rows = [_model_row(model) for model in workspace.models()]
    upload = drop_zone(
        "Drop an exported model, or a published weight map", "Then apply it to a data set.", TO_MODELS, ("files",)
    )
    listing = table(["Name", "Contents", "Added", ""], rows, "listing") if rows else None
    return card("Models from elsewhere", listing, upload)


def _model_row(model: StoredModel) -> list[Node]:
    url = links.apply_url(model.id)
    try:
        record, saved = model.record(), model.saved()
    except InputError as error:
        return [model.id, error.text, "", None]
    contents = what_it_does(saved.card) if saved else "A weight map."
    return [dcc.Link(record.name, href=url), contents, date_text(record.created), link_button("Apply", url)]


def _server_folder_field(workspace: Workspace) -> Node:
    if not workspace.roots:
        return html.Small(
            ["To open folders on the server without copying, start Regionlens with ", html.Code("--root DIR"), "."]
        )
    field = with_label(
        "Or open a folder on the server, without copying",
        dcc.Input(id="folder", type="text", placeholder=f"Under {listed(workspace.roots)}"),
        className="grow",
    )
    return html.Div([field, button("Open", "open-folder")], className="row bottom")


def _dataset_row(data: StoredData) -> list[Node]:
    url = links.data_url(data.id)
    try:
        record = data.record()
    except InputError as error:
        return [dcc.Link(data.id, href=url), error.text, "", None]
    name, added = dcc.Link(record.name, href=url), date_text(record.created)
    if preview := data.finished_preview():
        summary = preview.summary
        contents = (
            f"{question(summary)} · {summary.n_samples} samples · {summary.n_groups} groups · "
            f"{summary.n_voxels:,} {summary.nouns.features}"
        )
        return [name, contents, added, link_button("Analyse", links.analysis_url(data.id))]
    status = data.preview.status()
    state = (
        "No target chosen" if status.code == NoTargetError.code else _PREVIEW_STATES.get(status.state, "Not read yet")
    )
    return [name, state, added, link_button("Open", url)]
