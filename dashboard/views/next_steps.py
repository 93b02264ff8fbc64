"""What follows from a finished analysis: own scores, refit permutations, and the use of its model."""

from dash import Dash, Input, State, dcc, html

from regionlens.core.base.errors import InputError
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.model_source import as_trained, why_not_shared
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.model_file import MODEL, read_model
from regionlens.core.results.result import Result
from regionlens.core.settings import ModelSettings

from .. import links
from ..components.basics import Node, button, card, link_button, notice
from ..components.forms import with_label
from ..components.navigation import go_to
from ..storage.job import Job
from ..storage.workspace import Workspace

_RUN = State("run", "data")


def own_scores_button(workspace: Workspace, summary: AnalysisSummary) -> Node:
    """Offer to score each region alone, if the run's data can still be read."""
    if summary.settings.uses_memory or summary.estimators or not workspace.current_path(summary.settings.data).exists():
        return None
    return html.Div(button("Score each region alone", "own-scores"), className="row")


def cards(workspace: Workspace, job: Job, result: Result[AnalysisSummary]) -> Node:
    return html.Div([_permute_card(workspace, result.summary), _model_card(job, result)], className="columns")


def _permute_card(workspace: Workspace, summary: AnalysisSummary) -> Node:
    content: Node
    if summary.settings.uses_memory or summary.estimators:
        content = notice("This result rests on objects that were given in Python. Permute it there.")
    elif not workspace.current_path(summary.settings.data).exists():
        content = notice("The scans of this result are no longer here, so it cannot be permuted.")
    elif summary.why_no_permutations:
        content = notice(f"This design allows no permutations. {summary.why_no_permutations}")
    else:
        count = with_label("Permutations", dcc.Input(id="permutations", value="200", type="text"), className="grow")
        content = html.Div([count, button("Run permutations", "permute")], className="row bottom")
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
    """Add the callbacks that repeat the analysis, with own scores or with permutations."""

    @app.callback(Input("own-scores", "n_clicks"), _RUN, prevent_initial_call=True)
    def own_scores(clicks: int | None, run_id: str) -> None:
        if not clicks:
            return
        earlier = workspace.run(run_id)
        summary, record = earlier.result().of_kind(AnalysisSummary).summary, earlier.record()
        request = AnalysisRequest.rerun_of(summary, own_scores=True)
        job = workspace.add_run_once(f"{record.name}, with own scores", request, record.dataset)
        go_to(links.run_url(job.id))

    @app.callback(Input("permute", "n_clicks"), State("permutations", "value"), _RUN, prevent_initial_call=True)
    def permute(clicks: int | None, text: str, run_id: str) -> None:
        if not clicks:
            return
        count = ModelSettings.of(permutations=text or 0).permutations
        earlier = workspace.run(run_id)
        if count < 1:
            raise InputError("Ask for at least one permutation.")
        request = AnalysisRequest.with_permutations(earlier.result().of_kind(AnalysisSummary).summary, count)
        record = earlier.record()
        job = workspace.add_run_once(f"{record.name} ({count} permutations)", request, record.dataset)
        go_to(links.run_url(job.id))
