"""A data set's files, with what each is used as; and uploads that wait for the user to decide."""

from pathlib import Path
from typing import Literal

from dash import ALL, Dash, Input, State, ctx, html
from dash_ag_grid import AgGrid

from regionlens.core.base.errors import InputError, counted, listed
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.kinds.preview import UNUSED

from ..jobs.requests import submit_preview
from ..storage.data import StoredData
from ..storage.file_changes import Incoming, remove_files
from ..storage.records import is_made_here
from ..storage.workspace import Workspace
from .basics import Node, button, card, confirm_button, notice
from .navigation import redraw
from .upload import drop_zone

_UploadChoice = Literal["use", "keep", "discard"]  # use the new files, keep the old ones, or discard the upload


def files_card(data: StoredData, folder: Folder) -> Node:
    roles = _roles(data, folder)
    can_change = data.record().source is None
    rows = [{"file": name, "role": roles[name], "size": _size(data.files / name)} for name in roles]
    kibibytes = {"function": "Math.ceil(params.value / 1024).toLocaleString('en') + ' KiB'"}
    selection = {"rowSelection": {"mode": "multiRow", "selectAll": "filtered"}} if can_change else {}
    grid = AgGrid(
        id="files",
        rowData=rows,
        columnDefs=[
            {"field": "file", "headerName": "File", "flex": 3, "filter": True},
            {"field": "role", "headerName": "Used as", "flex": 1, "filter": True},
            {"field": "size", "headerName": "Size", "width": 130, "type": "numericColumn", "valueFormatter": kibibytes},
        ],
        dashGridOptions={"rowHeight": 28, "headerHeight": 32, **selection},
        className="grid short",
        style={"height": None},
    )
    title = f"Files ({len(rows):,})"
    if not can_change:
        return card(
            title, grid, caption=f"In {data.files}. Regionlens never changes them, and reads them again if you do."
        )
    remove = confirm_button("Remove ticked files", "remove-files", "Remove the ticked files from this data set?")
    zone = drop_zone("Drop new or corrected files here", "You are asked before any file is replaced.", data.id)
    return card(title, grid, html.Div(remove, className="row"), zone)


def change_notices(workspace: Workspace, data: StoredData, folder: Folder) -> list[Node]:
    """Ask about the uploads that wait, and say what the last one did."""
    record, roles = data.record(), _roles(data, folder)
    unused = [name for name in record.last_added if roles.get(name) == UNUSED]
    advice = f"Added, but not used: {listed(unused, 5)}. Choose it below if it is a table, mask or atlas."
    return [
        *(_upload_question(workspace, incoming) for incoming in Incoming.waiting(data)),
        record.last_change and html.P(f"Last change to the files: {record.last_change}", className="caption"),
        notice(advice, "warning") if unused else None,
    ]


def register(app: Dash, workspace: Workspace) -> None:
    dataset = State("dataset", "data")

    @app.callback(
        Input("remove-files", "submit_n_clicks"), State("files", "selectedRows"), dataset, prevent_initial_call=True
    )
    def remove(clicks: int | None, rows: list[dict[str, str]] | None, dataset_id: str) -> None:
        if not clicks:
            return
        if not rows:
            raise InputError("Tick the files that you want to remove.")
        data = workspace.dataset(dataset_id)
        remove_files(workspace, data, [row["file"] for row in rows])
        submit_preview(data)
        redraw()

    @app.callback(
        Input({"type": "incoming", "upload": ALL, "choice": ALL}, "n_clicks"), dataset, prevent_initial_call=True
    )
    def decide(clicks: list[int | None], dataset_id: str) -> None:
        if not any(clicks) or not ctx.triggered_id:
            return
        _settle_upload(workspace, workspace.dataset(dataset_id), ctx.triggered_id["upload"], ctx.triggered_id["choice"])
        redraw()


def _settle_upload(workspace: Workspace, data: StoredData, upload_id: str, choice: _UploadChoice) -> None:
    """Add or discard a waiting upload. One that is no longer waiting, as after a second click, is ignored."""
    with data.lock():
        for incoming in Incoming.waiting(data):
            if incoming.folder.name != upload_id:
                continue
            if choice == "discard":
                incoming.discard()
            else:
                incoming.add(workspace, keep_old=choice == "keep")
                submit_preview(data)


def _upload_question(workspace: Workspace, incoming: Incoming) -> Node:
    """Say what a waiting upload would change, with a button for each thing that can be done with it."""

    def choice(text: str, name: _UploadChoice) -> Node:
        return button(text, {"type": "incoming", "upload": incoming.folder.name, "choice": name}, primary=name == "use")

    sentences = []
    choices = [choice("Add them", "use")]
    if incoming.replaced:
        sentences.append(
            f"They would replace {counted(len(incoming.replaced), 'file')}: {listed(incoming.replaced, 5)}."
        )
        choices = [choice("Replace", "use"), choice("Keep the old, and add the rest", "keep")]
    if incoming.added:
        sentences.append(f"New: {listed(incoming.added, 5)}.")
    if rival := incoming.rival_table:
        present = "the table built here" if is_made_here(incoming.present_table or "") else incoming.present_table
        sentences.append(f"Should {rival} be used in place of {present}?")
        use = f"Replace, and use {rival}" if incoming.replaced else f"Use {rival}"
        choices = [choice(use, "use"), choice(f"Keep using {present}", "keep")]
    if using := workspace.runs_using(incoming.data):
        sentences.append(f"They can be added once {listed(using, 3)} has finished or is cancelled.")
    buttons = html.Div([*choices, choice("Discard the upload", "discard")], className="row")
    return card("Uploaded files are waiting", html.P(" ".join(sentences)), buttons, className="asked in-view")


def _roles(data: StoredData, folder: Folder) -> dict[str, str]:
    """Say what each file is used as, by its name. The scans, which are many, come last.

    Nothing is known of a data set that has not been read.
    """
    preview, names = data.finished_preview(), list(map(folder.name, folder.files))
    if preview is None:
        return dict.fromkeys(names, "")
    summary = preview.summary
    roles = {name: summary.roles.get(name, summary.role_of_other_files) for name in names}
    positions = {UNUSED: 1, "Scans": 2}
    names.sort(key=lambda name: positions.get(roles[name], 0))
    return {name: roles[name] for name in names}


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
