"""The fields in which a finished run's classes and columns get the names that a paper should use."""

from dash import ALL, Dash, Input, State, dcc, html

from regionlens.core.data.formats.cells import value_key
from regionlens.core.reporting.names import check_names, nameable, parse_names
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.group_summary import GroupSummary

from ..components.basics import Node, button, card
from ..components.forms import collapsible, fields, with_label
from ..components.navigation import redraw
from ..storage.job import Job, MemberJob
from ..storage.workspace import Workspace


def names_card(job: Job) -> Node:
    """Offer the fields. They are open where a class is a mere number that has no name yet."""
    summary = job.result().summary
    if not isinstance(summary, AnalysisSummary | GroupSummary) or isinstance(job, MemberJob):
        return None
    names = parse_names(job.record().names or (summary.settings.names if summary.settings else ()))
    inputs = [
        with_label(code, dcc.Input(names.get(value_key(code), ""), "text", id={"name-of": number}, maxLength=80))
        for number, code in enumerate(nameable(summary))
    ]
    content = [
        html.P(
            "Sentences, figures and the report use them. Tables and comparisons keep the codes.", className="caption"
        ),
        fields(*inputs),
        html.Div(button("Use these names", "save-names", primary=True), className="row"),
    ]
    are_wanted = not names and any(map(str.isdecimal, summary.classes))
    return card(None, collapsible("Name the target and the classes", *content, opened=are_wanted), className="slim")


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Input("save-names", "n_clicks"),
        Input({"name-of": ALL}, "n_submit"),
        State({"name-of": ALL}, "value"),
        State("run", "data"),
        prevent_initial_call=True,
    )
    def save(clicks: int | None, entered: list[int | None], typed: list[str | None], run_id: str) -> None:
        job = workspace.run(run_id)
        summary = job.result().summary
        if not (clicks or any(entered)) or not isinstance(summary, AnalysisSummary | GroupSummary):
            return
        codes = nameable(summary)
        pairs = zip(codes, typed, strict=True)
        entries = [f"{code}={(name or '').strip() or code}" for code, name in pairs if "=" not in code]
        check_names(entries, summary.classes, codes)
        job.write(job.record().but(names=entries))
        redraw()
