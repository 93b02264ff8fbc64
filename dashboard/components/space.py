"""The question of space, asked beside the atlas drawn over the scans; and alignment, for the user to accept."""

from dash import ALL, Dash, Input, State, ctx, html

from regionlens.core.data.spaces.volume import ALIGNMENT
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result
from regionlens.core.settings import names_a_file

from ..jobs.requests import submit_alignment
from ..storage.data import StoredData, preview_of
from ..storage.workspace import Workspace
from .basics import Node, button, card, notice
from .brain import served, viewer
from .forms import folded
from .navigation import redraw
from .progress import progress_bar
from .setting_labels import as_field, in_dashboard_words


def space_of(data: StoredData, preview: Result[PreviewSummary]) -> str | None:
    """'mni', 'aligned', 'native', 'standard' for tables and surfaces, or None while it is not known."""
    if not preview.summary.has_world_space:
        return "standard"
    answers = data.answers()
    if "alignment" in answers:
        return "aligned"
    return answers.get("space") or ("mni" if preview.summary.files_say_mni else None)


def has_atlas(atlas: str | None, space: str | None, summary: PreviewSummary) -> bool:
    if summary.has_named_features:
        return True
    if space == "standard":
        return atlas != "none" if atlas else summary.n_regions > 0
    return names_a_file(atlas) or (atlas != "none" and space in ("mni", "aligned"))


def space_card(workspace: Workspace, data: StoredData, preview: Result[PreviewSummary]) -> Node:
    space, status = space_of(data, preview), data.alignment.status()
    if space == "standard":
        has_mesh = any(kind.has_mesh for kind in preview.summary.space_kinds)
        return _surface_card(workspace, data, preview) if has_mesh else None
    aligned = space in ("native", "aligned") and data.proposed_alignment() is not None
    job = data.alignment if aligned else data.preview
    shown = preview_of(job)
    regions, own_atlas = (
        shown.regions,
        shown.summary.atlas if names_a_file(data.record().answers.get("atlas")) else None,
    )
    atlas = f"your atlas, {own_atlas}," if own_atlas else f"the {'aligned ' * aligned}AAL atlas"
    caption = f"The outlines of {atlas} over the mean image."
    if space == "native" and not (aligned or own_atlas):  # AAL's names would be wrong here
        regions, caption = regions.iloc[:0], "The mean image."
    overlay = viewer(served(workspace, job), shown, regions, own_anatomy=True, mode="atlas")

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
        reason = "as you said" if "space" in data.record().answers else "as their files say"
        side = [
            notice(f"These scans are in MNI space, {reason}.", "good"),
            _on_second_thoughts("They are in native space", "native"),
        ]
    elif space == "aligned":
        side = [
            notice("You accepted this alignment, so MNI atlases can be used.", "good"),
            _on_second_thoughts("Discard the alignment", "native"),
        ]
    elif aligned:
        side = [
            html.H3("Does the atlas fit the brain?"),
            html.P(" ".join(note.sentence(as_field) for note in shown.summary.notes if note.code == "alignment")),
            _choice("Accept the alignment", "accept", primary=True),
            _choice("Discard it", "native"),
        ]
    elif status.active:
        side = [html.H3("Aligning"), progress_bar(workspace, data.alignment, status)]
    else:
        advice = "To name regions, align the MNI template to them, or choose an atlas in their space below."
        if own_atlas and shown.summary.atlas_in_mni:
            advice, own_atlas = "Your atlas is in MNI space: align the template to them, and it is carried along.", None
        elif own_atlas:
            advice = "Your atlas names their regions. Align only to use an MNI atlas too."
        side = [
            notice(f"These scans are in native space. {advice}", "good" if own_atlas else "info"),
            "alignment" in data.record().answers
            and notice("The alignment that you accepted was made on other scans, so it is not used.", "warning"),
            status.state in ("failed", "interrupted") and notice(in_dashboard_words(status.message), "error"),
            _choice("Align", "align", primary=not own_atlas),
            _on_second_thoughts("They are in MNI space", "mni"),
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
            submit_alignment(data)
        elif choice == "accept":
            data.accept_alignment(ALIGNMENT)
        else:
            data.forget_alignment()
            data.answer(space=choice, alignment=None)
        redraw()


def _surface_card(workspace: Workspace, data: StoredData, preview: Result[PreviewSummary]) -> Node:
    atlas, overlay = (
        preview.summary.atlas,
        viewer(served(workspace, data.preview), preview, preview.regions, mode="atlas"),
    )
    side = [
        html.P(f"The data are on {preview.summary.grid}." if not preview.summary.modalities else None),
        notice(f"The outlines are those of {atlas}.", "good")
        if atlas
        else notice("There is no atlas yet. Choose one below."),
    ]
    return card("Surface", html.Div([overlay, html.Div(side, className="stack")], className="split"))


def _choice(text: str, choice: str, primary: bool = False) -> Node:
    return button(text, {"type": "space", "choice": choice}, primary)


def _on_second_thoughts(text: str, choice: str) -> Node:
    """Folded away, so that a second click on the answer cannot land on its opposite."""
    return folded("Change this", _choice(text, choice))
