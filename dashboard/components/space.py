"""The question of space, asked beside the atlas drawn over the scans; and alignment, for the user to accept."""

from typing import Literal

from dash import ALL, Dash, Input, State, ctx, html

from regionlens.core.data.spaces.volume import ALIGNMENT
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result
from regionlens.core.settings import names_a_file

from ..jobs.requests import submit_alignment
from ..storage.data import StoredData, preview_of
from ..storage.workspace import Workspace
from .basics import Node, button, card, notes_list, notice
from .brain import server_locator, viewer
from .forms import collapsible
from .navigation import redraw
from .progress import progress_bar
from .setting_labels import as_field, in_dashboard_words

# "aligned" is native space with an accepted alignment. "standard" is for tables and surfaces, which need none.
SpaceState = Literal["mni", "aligned", "native", "standard"]
_Choice = Literal["mni", "native", "align", "accept"]


def space_of(data: StoredData, preview: Result[PreviewSummary]) -> SpaceState | None:
    """Say which space a data set is in, or None while that is not known."""
    if not preview.summary.has_world_space:
        return "standard"
    answers = data.answers()
    if "alignment" in answers:
        return "aligned"
    return answers.get("space") or ("mni" if preview.summary.files_say_mni else None)


def has_atlas(atlas: str | None, space: SpaceState | None, summary: PreviewSummary) -> bool:
    """Say whether a run with this setting for `atlas` would have regions."""
    if summary.has_named_features or summary.space_kind.has_connections:
        return True
    if space == "standard":
        return atlas != "none" if atlas else summary.n_regions > 0
    return names_a_file(atlas) or (atlas != "none" and space in ("mni", "aligned"))


def space_card(workspace: Workspace, data: StoredData, preview: Result[PreviewSummary]) -> Node:
    """Show the atlas over the mean image, beside what is known of the space and what the user can do next."""
    space = space_of(data, preview)
    if space == "standard":
        if preview.summary.space_kind.has_connections:
            return _regions_card(workspace, data, preview)
        has_mesh = any(kind.has_mesh for kind in preview.summary.space_kinds)
        return _surface_card(workspace, data, preview) if has_mesh else None
    shows_alignment = space in ("native", "aligned") and data.proposed_alignment() is not None
    job = data.alignment if shows_alignment else data.preview
    shown = preview_of(job)
    users_atlas = shown.summary.atlas if names_a_file(data.record().answers.get("atlas")) else None
    regions = shown.regions
    if users_atlas:
        caption = f"The outlines of your atlas, {users_atlas}, over the mean image."
    elif shows_alignment:
        caption = "The outlines of the aligned AAL atlas over the mean image."
    elif space == "native":  # AAL's names would be wrong here
        caption = "The mean image."
        regions = regions.iloc[:0]
    else:
        caption = "The outlines of the AAL atlas over the mean image."
    overlay = viewer(server_locator(workspace, job), shown, regions, own_anatomy=True, mode="atlas")

    if space != "native":
        side = _space_controls(data, space)
    elif shows_alignment:
        side = _alignment_question(shown.summary)
    else:
        side = _native_controls(workspace, data, shown.summary, users_atlas)
    body = html.Div([overlay, html.Div(side, className="stack")], className="split")
    return card("Space", body, caption=caption, className="" if space else "asked")


def space_question() -> list[Node]:
    """Ask whether the scans are in MNI space. The answer goes to the data set in the page's store `dataset`."""
    return [
        html.H3("Are these scans in MNI space?"),
        html.P(
            "The files do not say. Answer from how they were processed: an MNI atlas can seem to fit scans "
            "in native space, and it then names the wrong regions."
        ),
        _choice_button("Yes, they are in MNI space", "mni"),
        _choice_button("No, they are in native space", "native"),
    ]


def _space_controls(data: StoredData, space: Literal["mni", "aligned"] | None) -> list[Node]:
    """Ask whether the scans are in MNI space; or say why MNI atlases can be used, with a way to take that back."""
    if space is None:
        return space_question()
    if space == "mni":
        reason = "as you said" if "space" in data.record().answers else "as their files say"
        return [
            notice(f"These scans are in MNI space, {reason}.", "good"),
            _change_answer("They are in native space", "native"),
        ]
    return [
        notice("You accepted this alignment, so MNI atlases can be used.", "good"),
        _change_answer("Discard the alignment", "native"),
    ]


def _alignment_question(alignment: PreviewSummary) -> list[Node]:
    return [
        html.H3("Does the atlas fit the brain?"),
        html.P(" ".join(note.sentence(as_field) for note in alignment.notes if note.code == "alignment")),
        _choice_button("Accept the alignment", "accept", primary=True),
        _choice_button("Discard it", "native"),
    ]


def _native_controls(
    workspace: Workspace, data: StoredData, summary: PreviewSummary, users_atlas: str | None
) -> list[Node]:
    """Offer to align scans that are in native space, or show the progress of that."""
    status = data.alignment.status()
    if status.active:
        return [html.H3("Aligning"), progress_bar(workspace, data.alignment, status)]
    has_native_atlas = bool(users_atlas) and not summary.atlas_in_mni
    if has_native_atlas:
        advice = "Your atlas names their regions. Align only to use an MNI atlas too."
    elif users_atlas:
        advice = "Your atlas is in MNI space: align the template to them, and it is carried along."
    else:
        advice = "To name regions, align the MNI template to them, or choose an atlas in their space below."
    outdated = "The alignment that you accepted was made on other scans, so it is not used."
    return [
        notice(f"These scans are in native space. {advice}", "good" if has_native_atlas else "info"),
        notice(outdated, "warning") if "alignment" in data.record().answers else None,
        notice(in_dashboard_words(status.message), "error") if status.state in ("failed", "interrupted") else None,
        _choice_button("Align", "align", primary=not has_native_atlas),
        _change_answer("They are in MNI space", "mni"),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Input({"type": "space", "choice": ALL}, "n_clicks"), State("dataset", "data"), prevent_initial_call=True
    )
    def choose(clicks: list[int | None], dataset_id: str) -> None:
        if not any(clicks) or not ctx.triggered_id:
            return
        data, choice = workspace.dataset(dataset_id), ctx.triggered_id["choice"]
        if choice == "align":
            submit_alignment(data)
        elif choice == "accept":
            data.accept_alignment(ALIGNMENT)
        else:
            data.forget_alignment()
            data.answer(space=choice, alignment=None)
        redraw()


def _surface_card(workspace: Workspace, data: StoredData, preview: Result[PreviewSummary]) -> Node:
    summary = preview.summary
    overlay = viewer(server_locator(workspace, data.preview), preview, preview.regions, mode="atlas")
    if summary.atlas:
        atlas_notice = notice(f"The outlines are those of {summary.atlas}.", "good")
    else:
        atlas_notice = notice("There is no atlas yet. Choose one below.")
    side = [html.P(None if summary.modalities else f"The data are on {summary.grid}."), atlas_notice]
    return card("Surface", html.Div([overlay, html.Div(side, className="stack")], className="split"))


def _regions_card(workspace: Workspace, data: StoredData, preview: Result[PreviewSummary]) -> Node:
    """Show where a connectome's regions lie, beside how they got their names and places."""
    overlay = viewer(server_locator(workspace, data.preview), preview, preview.regions, mode="atlas")
    side = notes_list(note for note in preview.summary.notes if note.code in ("region-names", "atlas", "regions-lost"))
    return card("Regions", html.Div([overlay, side], className="split"))


def _choice_button(text: str, choice: _Choice, primary: bool = False) -> Node:
    return button(text, {"type": "space", "choice": choice}, primary)


def _change_answer(text: str, choice: _Choice) -> Node:
    """Offer to change an answer. It is folded away, so that a second click cannot land on the opposite answer."""
    return collapsible("Change this", _choice_button(text, choice))
