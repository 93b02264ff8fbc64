"""Predictions for new data: how well they did, each person's, and the regions that decided."""

from functools import partial
from typing import Any

from dash import Dash, Input, Output, State, html
from dash.exceptions import PreventUpdate

from regionlens.core.reporting import prediction_wording, wording
from regionlens.core.reporting.breakdown import has_modality_scores
from regionlens.core.reporting.contributions import MEANING, Contributions
from regionlens.core.reporting.follow_up_wording import transfer_finding, transfer_sentence
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.prediction_summary import PredictionSummary
from regionlens.core.results.result import Result

from .. import links
from ..brains.drawing import Locate
from ..components.address import Query, choice_in_address, keep_in_address
from ..components.basics import Node, card, link_button, notice, panels, table
from ..components.brain import server_locator
from ..components.breakdown import modality_cards, subgroup_cards
from ..components.findings import findings_card
from ..components.forms import segments
from ..components.gaps import gap_card
from ..components.headline import evidence_view, finding_view, lead_card
from ..components.method_cards import method_cards, score_head
from ..components.model_card import model_card
from ..components.people import people_grid, people_table, person_view, static_people_table
from ..components.tabs import Tabs
from ..figures.performance import performance_panels
from ..storage.job import Job
from ..storage.workspace import Workspace
from . import next_steps
from .analysis_report import readout_section
from .level import shown_result
from .result_page import ResultPage

_REPORTED_PEOPLE, _REPORTED_REGIONS = 500, 10


def page(workspace: Workspace, job: Job, result: Result[PredictionSummary], query: Query) -> Tabs:
    locate = server_locator(workspace, job)
    next_card = next_steps.prediction_cards(job, result.summary)
    return {
        "Finding": partial(_lead, result, locate),
        "People": partial(_people_card, result, query),
        **_other_tabs(result, locate),
        "Next steps": (lambda: next_card) if next_card is not None else None,
    }


def report(result: Result[PredictionSummary], locate: Locate) -> Node:
    people = people_table(result)
    shown = f"The first {_REPORTED_PEOPLE} of {len(people):,}." if len(people) > _REPORTED_PEOPLE else None
    caption = " ".join(filter(None, [shown, prediction_wording.probability_caveat(result.summary)]))
    return [
        _lead(result, locate),
        card("Predictions", static_people_table(people.head(_REPORTED_PEOPLE)), caption=caption),
        _typical_contributions(result),
        [content() for content in _other_tabs(result, locate).values() if content],
        [
            readout_section(RankedRegions(result, name), locate, with_performance=False)
            for name in result.summary.readouts
        ],
    ]


def _lead(result: Result[PredictionSummary], locate: Locate) -> Node:
    """Open with the finding, and each method's score in the new data beside that in its training data."""
    summary, scores = result.summary, []
    for name, method in summary.methods.items():
        if method.chance == 1:  # one class has no score to gauge against chance
            continue
        off = wording.values_off_sentence(method)
        trained = f"In the training data, {summary.model.methods[name].held_out_text}" if summary.model else None
        scores.append(
            html.Div([score_head(method), off and notice(off, "warning"), html.P(trained, className="caption")])
        )
    parts_missing = [note.text for note in summary.notes if note.code == "part-of-model" and note.level == "step"]
    caption = " ".join(filter(None, [prediction_wording.scope_sentence(summary), *parts_missing]))
    finding = transfer_finding(result)
    return lead_card(
        list(filter(None, [*prediction_wording.headline(summary), transfer_sentence(result) if finding else None])),
        html.Div(scores, className="columns"),
        html.P(caption, className="caption"),
        finding and [finding_view(locate, result, finding), html.P(finding.meaning, className="caption")],
    )


def _other_tabs(result: Result[PredictionSummary], locate: Locate) -> Tabs:
    summary = result.summary
    figures = [panel for name in summary.methods for panel in performance_panels(result, name)]
    return {
        "ROC" if summary.classes else "Accuracy": partial(panels, figures) if figures else None,
        "Gap": partial(gap_card, result, summary.titles) if result.has("gaps") else None,
        "Subgroups": partial(subgroup_cards, result) if result.has("subgroups") else None,
        "Modalities": partial(modality_cards, result) if has_modality_scores(summary) else None,
        "Model": partial(model_card, summary.model) if summary.model else None,
        "Training regions": partial(_training_regions, result, locate)
        if summary.readouts and summary.n_regions
        else None,
    }


def _people_card(result: Result[PredictionSummary], query: Query) -> Node:
    """Lay out the table of samples, beside the place where a callback shows the chosen one's regions."""
    summary, people = result.summary, people_table(result)
    names = people["Sample"].tolist()
    chosen = names.index(choice_in_address(query, "person", set(names), names[0]))
    method = choice_in_address(query, "method", summary.titles, next(iter(summary.titles)))
    has_contributions = result.has("contributions")
    methods = segments("person-method", summary.titles, method)
    person = [
        html.Div(methods, className="" if has_contributions and len(summary.titles) > 1 else "absent"),
        html.Div(id="person", className="stack", role="status"),
    ]
    sentences = [
        f"Click a row. {MEANING}" if has_contributions else None,
        prediction_wording.probability_caveat(summary),
    ]
    return card(
        "Which regions decided for each?" if has_contributions else "Predictions",
        html.Div([people_grid(people, chosen), html.Div(person, className="stack")], className="explorer people"),
        caption=" ".join(filter(None, sentences)),
    )


def _typical_contributions(result: Result[PredictionSummary]) -> Node:
    if not (result.has("contributions") and result.summary.n_regions):
        return None
    cards = []
    for name, title in result.summary.titles.items():
        largest = Contributions(result, name).typical().head(_REPORTED_REGIONS)
        rows = zip(largest["name"], largest["contribution"].map("{:.3g}".format), strict=True)
        cards.append(
            card(
                f"{title}: the largest contributions", table(["Region", "Mean size"], rows, "numbers"), caption=MEANING
            )
        )
    return html.Div(cards, className="columns")


def _training_regions(result: Result[PredictionSummary], locate: Locate) -> Node:
    """Show the training data's region test and rankings, if the model came with them."""
    summary = result.summary
    evidence = None
    if summary.has_test:
        evidence = evidence_view(locate, result, result.regions, wording.question(summary), None, None)
    return [
        card("The regions in the training data", evidence, caption=wording.region_test_sentence(summary)),
        method_cards(result, with_scores=False),
        findings_card(result),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(app, method="person-method")
    app.clientside_callback(
        "(rows) => { if (rows?.length) dash_clientside.pages.address(['person'], [rows[0].c0]); }",
        Input("people", "selectedRows"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("person", "children"),
        Input("people", "selectedRows"),
        Input("person-method", "value"),
        State("run", "data"),
    )
    def show_person(rows: list[dict[str, Any]] | None, method: str, run_id: str) -> Node:
        job = workspace.run(run_id)
        result = shown_result(job).of_kind(PredictionSummary)
        if not (rows and result.has("contributions")):
            raise PreventUpdate
        return person_view(server_locator(workspace, job), result, method, int(rows[0]["id"]))


def _actions(job: Job) -> Node:
    has_rankings = bool(job.result().of_kind(PredictionSummary).summary.readouts)
    return link_button("Compare", links.compare_url([job.id])) if has_rankings else None


VIEW = ResultPage(PredictionSummary, page, report, register, _actions)
