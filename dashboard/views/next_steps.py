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
from ..components.forms import captioned, dropdown
from ..components.navigation import go_to
from ..storage.job import Job
from ..storage.workspace import Workspace


def own_scores_button(workspace: Workspace, summary: AnalysisSummary) -> Node:
    if summary.settings.uses_memory or not workspace.relocated(summary.settings.data).exists():
        return None
    return html.Div(button("Score each region alone", "own-scores"), className="row")


def cards(workspace: Workspace, job: Job, summary: AnalysisSummary) -> Node:
    if summary.settings.uses_memory:
        return notice("The data of this result were given in Python. Permute or apply it there.")
    if not workspace.relocated(summary.settings.data).exists():
        return notice("The scans of this result are no longer here, so it cannot be permuted or applied to other data.")
    others = {id: name for id, name in workspace.ready_datasets().items() if id != job.record().dataset}
    permute = [
        captioned("Permutations", dcc.Input(id="permutations", value="200", type="text"), className="grow"),
        button("Run permutations", "permute"),
    ]
    apply = [
        captioned(
            "Data set",
            dropdown("apply-to", others, None, placeholder="Choose one" if others else "Add another first"),
            className="grow",
        ),
        button("Apply", "apply"),
    ]
    return html.Div(
        [
            card(
                "What does chance look like?",
                notice(f"This design allows no permutations. {summary.why_no_permutations}")
                if summary.why_no_permutations
                else html.Div(permute, className="row bottom"),
                caption="Repeat the whole analysis with permuted targets, for chance bands and a p-value, which is a "
                "sharper test than the interval.",
            ),
            card(
                "Does it hold in other data?",
                notice("Apply an analysis of the training classes alone.")
                if summary.test_classes
                else [html.Div(apply, className="row bottom"), html.Div(id="stand-ins", className="row")],
                caption="Refit on all of these samples, and predict another data set.",
            ),
        ],
        className="columns",
    )


def register(app: Dash, workspace: Workspace) -> None:
    run = State("run", "data")

    @app.callback(Input("own-scores", "n_clicks"), run, prevent_initial_call=True)
    def own_scores(clicks: int | None, name: str) -> None:
        if not clicks:
            return
        earlier = workspace.run(name)
        summary, record = earlier.result().of_kind(AnalysisSummary).summary, earlier.record()
        extending = ApplyRequest.extending if summary.applied_to else AnalysisRequest.extending
        request = extending(summary, own_scores=True)
        job = workspace.add_run_once(f"{record.name}, with own scores", request, record.dataset, record.new_dataset)
        go_to(links.run_url(job.id))

    @app.callback(Output("stand-ins", "children"), Input("apply-to", "value"), run, prevent_initial_call=True)
    def offer_stand_ins(other: str | None, name: str) -> list[Node]:
        """For cross-decoding: which of the other data set's classes stands for each of the model's."""
        classes = workspace.run(name).result().of_kind(AnalysisSummary).summary.classes
        offered = workspace.dataset(other).preview_result().summary.all_classes if other else []
        same = {value_key(own): own for own in offered}
        return [
            captioned(
                f"Stands for {own}",
                dropdown({"stand-in": place}, offered, same.get(value_key(own)), clearable=True, placeholder="None"),
                className="grow",
            )
            for place, own in enumerate(classes if offered else [])
        ]

    @app.callback(Input("permute", "n_clicks"), State("permutations", "value"), run, prevent_initial_call=True)
    def permute(clicks: int | None, text: str, name: str) -> None:
        if not clicks:
            return
        count, earlier = ModelSettings.of(permutations=text or 0).permutations, workspace.run(name)
        if count < 1:
            raise InputError("Ask for at least one permutation.")
        request = AnalysisRequest.with_permutations(earlier.result().of_kind(AnalysisSummary).summary, count)
        record = earlier.record()
        job = workspace.add_run_once(f"{record.name} ({count} permutations)", request, record.dataset)
        go_to(links.run_url(job.id))

    @app.callback(
        Input("apply", "n_clicks"),
        State("apply-to", "value"),
        State({"stand-in": ALL}, "value"),
        run,
        prevent_initial_call=True,
    )
    def apply(clicks: int | None, other: str | None, stand_ins: list[str | None], name: str) -> None:
        if not clicks:
            return
        if not other:
            raise InputError("Choose the data set to predict. If there is none, add it on the Data page.")
        earlier, new = workspace.run(name), workspace.dataset(other)
        trained, record = earlier.result().of_kind(AnalysisSummary), earlier.record()
        request = ApplyRequest.of(
            trained, new.as_new_data(trained.summary, _test_classes(trained.summary.classes, stand_ins))
        )
        job = workspace.add_run_once(f"{record.name}, applied to {new.record().name}", request, record.dataset, new.id)
        go_to(links.run_url(job.id))


def _test_classes(classes: list[str], stand_ins: list[str | None]) -> list[str]:
    """None are needed if each class stands for itself."""
    renamed = any(new and value_key(new) != value_key(own) for own, new in zip(classes, stand_ins, strict=False))
    if stand_ins and not (all(stand_ins) if renamed else any(stand_ins)):
        raise InputError(f"Choose which of that data set's classes stands for each of {listed(classes)}.")
    return list(filter(None, stand_ins)) if renamed else []
