"""The question of space, asked beside the atlas drawn over the scans; and alignment, for the user to accept."""

from dash import ALL, Dash, Input, State, ctx, html

from core.results.store import Stored
from core.results.summary import ALIGNMENT
from dashboard.components.basics import Node, button, card, notice
from dashboard.components.brain import served, viewer
from dashboard.components.forms import in_dashboard_words
from dashboard.components.progress import progress_bar
from dashboard.launch import launch, redraw
from dashboard.storage.data import StoredData
from dashboard.storage.workspace import Workspace


def space_of(data: StoredData, preview: Stored) -> str | None:
    """'mni', 'aligned', 'native', or None while it is not known."""
    answers = data.record()["answers"]
    return (
        "aligned"
        if "alignment" in answers
        else answers.get("space") or ("mni" if preview.summary["files_say_mni"] else None)
    )


def space_card(workspace: Workspace, data: StoredData, preview: Stored) -> Node:
    space, status = space_of(data, preview), data.alignment.status()
    aligned = space in ("native", "aligned") and status.state == "done"
    job = data.alignment if aligned else data.preview
    shown = job.result()
    regions, own_atlas = shown.table("regions"), shown.summary["atlas"]
    atlas = f"your atlas, {own_atlas}," if own_atlas else f"the {'aligned ' * aligned}AAL atlas"
    caption = f"The outlines of {atlas} over the mean image."
    if space == "native" and not (aligned or own_atlas):  # AAL's names would be wrong here
        regions, caption = regions.iloc[:0], "The mean image."
    overlay = viewer(served(workspace.key(job), shown), shown, regions, own_anatomy=True, mode="atlas", compact=True)

    if space is None:
        side = [
            html.H3("Are these scans in MNI space?"),
            html.P(
                "The files do not say. Answer from how they were processed: an MNI atlas can seem to fit scans "
                "in native space, and it then names the wrong regions."
            ),
            _choice("Yes, they are in MNI space", "mni"),
            _choice("No, they are in native space", "native"),
        ]
    elif space == "mni":
        reason = "as you said" if "space" in data.record()["answers"] else "as their files say"
        side = [
            notice(f"These scans are in MNI space, {reason}.", "good"),
            _choice("They are in native space", "native"),
        ]
    elif space == "aligned":
        side = [
            notice("You accepted this alignment, so MNI atlases can be used.", "good"),
            _choice("Discard the alignment", "native"),
        ]
    elif aligned:
        side = [
            html.H3("Does the atlas fit the brain?"),
            html.P([note for note in shown.summary["notes"] if "registered" in note]),
            _choice("Accept the alignment", "accept", primary=True),
            _choice("Discard it", "native"),
        ]
    elif status.active:
        side = [html.H3("Aligning"), progress_bar(workspace, data.alignment, status)]
    else:
        advice = "To name regions, align the MNI template to them, or choose an atlas in their space below."
        if own_atlas and shown.summary.get("atlas_in_mni"):
            advice, own_atlas = "Your atlas is in MNI space: align the template to them, and it is carried along.", None
        elif own_atlas:
            advice = "Your atlas names their regions. Align only to use an MNI atlas too."
        side = [
            notice(f"These scans are in native space. {advice}", "good" if own_atlas else "info"),
            status.state in ("failed", "interrupted") and notice(in_dashboard_words(status.message), "error"),
            _choice("Align", "align", primary=not own_atlas),
            _choice("They are in MNI space", "mni"),
        ]
    body = html.Div([overlay, html.Div(side, className="stack")], className="split")
    return card("Space", body, caption=caption, className="" if space else "asked")


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Input({"type": "space", "choice": ALL}, "n_clicks"), State("dataset", "data"), prevent_initial_call=True
    )
    def choose(clicks: list[int | None], name: str) -> None:
        if not any(clicks) or not ctx.triggered_id:
            return
        data, choice = workspace.dataset(name), ctx.triggered_id["choice"]
        if choice == "align":
            launch(workspace, data.align())
        elif choice == "accept":
            data.answer(alignment=data.keep(ALIGNMENT, (data.alignment.result_folder / ALIGNMENT).read_text()))
        else:
            data.forget_alignment()
            data.answer(space=choice, alignment=None)
        redraw()


def _choice(text: str, choice: str, primary: bool = False) -> Node:
    return button(text, {"type": "space", "choice": choice}, primary)
