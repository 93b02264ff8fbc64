"""The runs that follow from a finished analysis: own scores, refit permutations, and predicting other data."""

from dash import ALL, Dash, Input, Output, State, dcc, html

from regionlens.core.base.errors import InputError, listed
from regionlens.core.data.formats.cells import value_key
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.settings import ModelSettings

from .. import links
from ..components.basics import Node, button, card, notice
from ..components.forms import dropdown, with_label
from ..components.navigation import go_to
from ..storage.job import Job
from ..storage.workspace import Workspace

_RUN = State("run", "data")


def own_scores_button(workspace: Workspace, summary: AnalysisSummary) -> Node:
    """Offer to score each region alone, if the run's data can still be read."""
    if summary.settings.uses_memory or not workspace.current_path(summary.settings.data).exists():
        return None
    return html.Div(button("Score each region alone", "own-scores"), className="row")


def cards(workspace: Workspace, job: Job, summary: AnalysisSummary) -> Node:
    if summary.settings.uses_memory:
        return notice("The data of this result were given in Python. Permute or apply it there.")
    if not workspace.current_path(summary.settings.data).exists():
        return notice("The scans of this result are no longer here, so it cannot be permuted or applied to other data.")
    return html.Div([_permute_card(summary), _apply_card(workspace, job, summary)], className="columns")


def _permute_card(summary: AnalysisSummary) -> Node:
    content: Node
    if summary.why_no_permutations:
        content = notice(f"This design allows no permutations. {summary.why_no_permutations}")
    else:
        count = with_label("Permutations", dcc.Input(id="permutations", value="200", type="text"), className="grow")
        content = html.Div([count, button("Run permutations", "permute")], className="row bottom")
    caption = (
        "Repeat the whole analysis with permuted targets, for chance bands and a p-value, which is a sharper test than "
        "the interval."
    )
    return card("What does chance look like?", content, caption=caption)


def _apply_card(workspace: Workspace, job: Job, summary: AnalysisSummary) -> Node:
    content: Node
    if summary.test_classes:
        content = notice("Apply an analysis of the training classes alone.")
    else:
        trained_on = job.record().dataset
        others = {id: name for id, name in workspace.ready_datasets().items() if id != trained_on}
        choice = dropdown("apply-to", others, None, placeholder="Choose one" if others else "Add another first")
        controls = [with_label("Data set", choice, className="grow"), button("Apply", "apply")]
        content = [html.Div(controls, className="row bottom"), html.Div(id="stand-ins", className="row")]
    caption = "Refit on all of these samples, and predict another data set."
    return card("Does it hold in other data?", content, caption=caption)


def register(app: Dash, workspace: Workspace) -> None:
    _register_reruns(app, workspace)
    _register_apply(app, workspace)


def _register_reruns(app: Dash, workspace: Workspace) -> None:
    """Add the callbacks that repeat the analysis, with own scores or with permutations."""

    @app.callback(Input("own-scores", "n_clicks"), _RUN, prevent_initial_call=True)
    def own_scores(clicks: int | None, run_id: str) -> None:
        if not clicks:
            return
        earlier = workspace.run(run_id)
        summary, record = earlier.result().of_kind(AnalysisSummary).summary, earlier.record()
        extending = ApplyRequest.rerun_of if summary.applied_to else AnalysisRequest.rerun_of
        request = extending(summary, own_scores=True)
        job = workspace.add_run_once(f"{record.name}, with own scores", request, record.dataset, record.new_dataset)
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


def _register_apply(app: Dash, workspace: Workspace) -> None:
    @app.callback(Output("stand-ins", "children"), Input("apply-to", "value"), _RUN, prevent_initial_call=True)
    def offer_stand_ins(dataset_id: str | None, run_id: str) -> list[Node]:
        classes = workspace.run(run_id).result().of_kind(AnalysisSummary).summary.classes
        new_classes = workspace.dataset(dataset_id).preview_result().summary.all_classes if dataset_id else []
        return _stand_in_fields(classes, new_classes) if new_classes else []

    @app.callback(
        Input("apply", "n_clicks"),
        State("apply-to", "value"),
        State({"stand-in": ALL}, "value"),
        _RUN,
        prevent_initial_call=True,
    )
    def apply(clicks: int | None, dataset_id: str | None, stand_ins: list[str | None], run_id: str) -> None:
        if not clicks:
            return
        if not dataset_id:
            raise InputError("Choose the data set to predict. If there is none, add it on the Data page.")
        earlier, new_data = workspace.run(run_id), workspace.dataset(dataset_id)
        trained, record = earlier.result().of_kind(AnalysisSummary), earlier.record()
        test_classes = _test_classes(trained.summary.classes, stand_ins)
        request = ApplyRequest.of(trained, new_data.as_new_data(trained.summary, test_classes))
        job = workspace.add_run_once(
            f"{record.name}, applied to {new_data.record().name}", request, record.dataset, new_data.id
        )
        go_to(links.run_url(job.id))


def _stand_in_fields(classes: list[str], new_classes: list[str]) -> list[Node]:
    """Ask which of the new data's classes stands for each of the model's, for cross-decoding."""
    new_by_key = {value_key(name): name for name in new_classes}
    fields = []
    for position, name in enumerate(classes):
        namesake = new_by_key.get(value_key(name))
        choice = dropdown({"stand-in": position}, new_classes, namesake, clearable=True, placeholder="None")
        fields.append(with_label(f"Stands for {name}", choice, className="grow"))
    return fields


def _test_classes(classes: list[str], stand_ins: list[str | None]) -> list[str]:
    """Turn the chosen stand-ins into the setting `test_classes`, which is empty if each class stands for itself."""
    pairs = zip(classes, stand_ins, strict=False)
    is_cross_decoding = any(stand_in and value_key(stand_in) != value_key(name) for name, stand_in in pairs)
    are_enough = all(stand_ins) if is_cross_decoding else any(stand_ins)
    if stand_ins and not are_enough:
        raise InputError(f"Choose which of that data set's classes stands for each of {listed(classes)}.")
    return list(filter(None, stand_ins)) if is_cross_decoding else []
