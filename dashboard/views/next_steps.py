"""What follows from a finished analysis: own scores, lesions, permutations, another contrast, and its model."""

import contextlib

from dash import Dash, Input, State, dcc, html

from regionlens.core.base.errors import InputError
from regionlens.core.comparison.obstacles import why_not_tested
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.group import GroupRequest
from regionlens.core.kinds.kind import Request
from regionlens.core.kinds.model_source import as_trained, why_not_shared
from regionlens.core.reporting.contrasts import Compared, as_compared, reference_of
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.model_file import MODEL, read_model
from regionlens.core.results.prediction_summary import PredictionSummary
from regionlens.core.results.result import Result
from regionlens.core.settings import ModelSettings

from .. import links
from ..components.basics import Node, button, card, link_button, notice
from ..components.forms import with_label
from ..components.navigation import go_to
from ..jobs.requests import request_of
from ..storage.job import Job
from ..storage.workspace import Workspace

_RUN = State("run", "data")
_MAX_OTHERS = 6


def own_scores_button(workspace: Workspace, summary: AnalysisSummary) -> Node:
    """Offer to score each region alone, if the run's data can still be read."""
    return (
        html.Div(button("Score each region alone", "own-scores"), className="row")
        if _can_rerun(workspace, summary) and summary.level == "region"
        else None
    )


def cards(workspace: Workspace, job: Job, result: Result[AnalysisSummary]) -> Node:
    summary = result.summary
    offers = [
        _permute_card(workspace, summary),
        _lesion_card(summary) if _can_rerun(workspace, summary) else None,
        _contrast_card(workspace, job, result),
        _model_card(job, result),
    ]
    return html.Div(list(filter(None, offers)), className="columns")


def group_cards(workspace: Workspace, job: Job, result: Result[GroupSummary]) -> Node:
    settings = result.summary.settings
    can_rerun = settings is not None and workspace.current_path(settings.data).exists()
    offers = [_lesion_card(reference_of(result).summary) if can_rerun else None, _contrast_card(workspace, job, result)]
    return html.Div(list(filter(None, offers)), className="columns") if any(offers) else None


def prediction_cards(job: Job, summary: PredictionSummary) -> Node:
    """Offer permutations, if the prediction was made here and has a score."""
    if job.record().task != ApplyRequest.task or not summary.methods or summary.first_method.chance == 1:
        return None
    caption = "Permute the new data's targets, for a p-value."
    return card("What does chance look like?", _permutation_controls(), caption=caption)


def _can_rerun(workspace: Workspace, summary: AnalysisSummary) -> bool:
    settings = summary.settings
    return not (settings.uses_memory or summary.estimators) and workspace.current_path(settings.data).exists()


def _lesion_card(summary: AnalysisSummary) -> Node:
    if summary.n_regions < 2 or summary.settings.lesions:
        return None
    caption = f"Fit {summary.first_method.title} again without each region, and see what it loses."
    offer = html.Div(button("Refit without each region", "lesions"), className="row")
    return card("Does the model need each region?", offer, caption=caption)


def _contrast_card(workspace: Workspace, job: Job, result: Compared) -> Node:
    """Link to Compare with each of the newest other runs whose contrast can be tested against this one."""
    if not result.summary.has_test:
        return None
    others: list[Node] = []
    for other in workspace.runs():
        with contextlib.suppress(InputError):
            if len(others) < _MAX_OTHERS and not why_not_tested(result, as_compared(other.result())):
                others.append(link_button(other.record().name, links.compare_url([job.id, other.id])))
    content = html.Div(others, className="row") if others else notice("Analyse another contrast with this atlas first.")
    return card(
        "Set it against another contrast", content, caption="Test where the two share a pattern, and where they differ."
    )


def _permutation_controls() -> Node:
    count = with_label("Permutations", dcc.Input(id="permutations", value="200", type="text"), className="grow")
    return html.Div([count, button("Run permutations", "permute")], className="row bottom")


def _permute_card(workspace: Workspace, summary: AnalysisSummary) -> Node:
    content: Node
    if summary.settings.uses_memory or summary.estimators:
        content = notice("This result rests on objects that were given in Python. Permute it there.")
    elif not workspace.current_path(summary.settings.data).exists():
        content = notice("The scans of this result are no longer here, so it cannot be permuted.")
    elif summary.why_no_permutations:
        content = notice(f"This design allows no permutations. {summary.why_no_permutations}")
    else:
        content = _permutation_controls()
    caption = (
        "Repeat the whole analysis with permuted targets, for chance bands and a p-value, which is a sharper test than "
        "the interval."
    )
    return card("What does chance look like?", content, caption=caption)


def _model_card(job: Job, result: Result[AnalysisSummary]) -> Node:
    title, caption = "Use the model", "Predict other people here, or share it as one file that holds nobody's data."
    try:
        as_trained(result)
    except InputError as error:
        return card(title, notice(error.text), caption=caption)

    archives = result.files.archives
    if MODEL in archives:
        obstacle = why_not_shared(read_model(archives[MODEL], MODEL).card)
    else:
        obstacle = "This result is from before results held their models. To export one, run the analysis again."
    export = html.A("Export the model", href=links.download_url(job.id, links.EXPORT), download="", className="button")
    buttons = [link_button("Apply to other data", links.apply_url(job.id)), None if obstacle else export]
    return card(title, html.Div(buttons, className="row"), obstacle and notice(obstacle), caption=caption)


def register(app: Dash, workspace: Workspace) -> None:
    """Add the callbacks that repeat the analysis, with own scores, lesions or permutations."""
    _register_refits(app, workspace)
    _register_permutations(app, workspace)


def _register_refits(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input("lesions", "n_clicks"), _RUN, prevent_initial_call=True)
    def lesions(clicks: int | None, run_id: str) -> None:
        if not clicks:
            return
        earlier = workspace.run(run_id)
        result = earlier.result()
        request: Request
        if isinstance(result.summary, GroupSummary) and result.summary.settings:
            request = GroupRequest(settings=result.summary.settings.but(lesions=True))
        else:
            request = AnalysisRequest.rerun_of(result.of_kind(AnalysisSummary).summary, lesions=True)
        job = workspace.add_rerun(earlier, ", with lesions", request)
        go_to(links.run_url(job.id, "lesions"))

    @app.callback(Input("own-scores", "n_clicks"), _RUN, prevent_initial_call=True)
    def own_scores(clicks: int | None, run_id: str) -> None:
        if not clicks:
            return
        earlier = workspace.run(run_id)
        summary = earlier.result().of_kind(AnalysisSummary).summary
        request = AnalysisRequest.rerun_of(summary, own_scores=True)
        job = workspace.add_rerun(earlier, ", with own scores", request)
        go_to(links.run_url(job.id))


def _register_permutations(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input("permute", "n_clicks"), State("permutations", "value"), _RUN, prevent_initial_call=True)
    def permute(clicks: int | None, text: str, run_id: str) -> None:
        if not clicks:
            return
        count = ModelSettings.of(permutations=text or 0).permutations
        earlier = workspace.run(run_id)
        if count < 1:
            raise InputError("Ask for at least one permutation.")
        summary = earlier.result().of_kind(AnalysisSummary).summary
        request: Request
        if summary.applied_to:
            request = request_of(workspace, earlier)
            request = request.model_copy(update={"settings": request.settings.but(permutations=count)})
        else:
            request = AnalysisRequest.with_permutations(summary, count)
        job = workspace.add_rerun(earlier, f" ({count} permutations)", request)
        go_to(links.run_url(job.id, "models"))
