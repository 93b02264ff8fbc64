"""Where a result came from: its notes, methods, command, settings and versions."""

from dash import html

from regionlens.core.base.messages import as_flag
from regionlens.core.kinds.registry import kind_of
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from .basics import Node, card, notes_list, table
from .forms import collapsible
from .setting_labels import as_field


def subtitle(result: Result[Summary]) -> str:
    return kind_of(result).subtitle(result.summary)


def provenance(result: Result[Summary], report: bool = False, files: Node = None) -> list[Node]:
    """Show the paragraphs for a paper, the notes and the command, and any card of `files`. A `report` folds nothing."""
    notes = notes_list(result.summary.notes, as_flag if report else as_field)
    record = [
        card("Notes", notes, caption="Whatever was dropped, resampled or assumed.") if result.summary.notes else None,
        html.Div([_command_card(result.summary, opened=report), files]),
    ]
    return [_paragraphs_card(result, report), html.Div(record, className="" if report else "columns")]


def _paragraphs_card(result: Result[Summary], report: bool) -> Node:
    kind = kind_of(result)
    if kind.methods is None:
        return None
    text, references = kind.methods(result)
    methods = [
        *map(html.P, text.split("\n\n")),
        html.Ol([html.Li(reference) for reference in references], className="notes"),
    ]
    formulas = kind.supplement(result).split("\n\n") if kind.supplement else []
    return card(
        "Paragraphs for a paper",
        kind.results and collapsible("Results", *map(html.P, kind.results(result).split("\n\n")), opened=True),
        collapsible("Methods, with references", *methods, opened=True),
        collapsible("Supplement", *map(html.P, formulas), opened=report) if any(formulas) else None,
        className="prose",
    )


def _command_card(summary: Summary, opened: bool) -> Node:
    record = summary.model_dump(mode="json", include={"settings", "applied_to"})
    values = (record.get("applied_to") or record).get("settings") or {}
    settings = [
        (name, " ".join(map(str, value)) if isinstance(value, list) else str(value))
        for name, value in values.items()
        if value not in (None, [])
    ]
    details = [table(["Setting", "Value"], settings), table(["Package", "Version"], summary.versions.items())]
    no_command = "There is none: it rests on data that were given in Python, or on another run."
    return card(
        "The command that repeats this",
        html.Pre(summary.command) if summary.command else html.P(no_command),
        collapsible("Settings and versions", html.Div(details, className="columns"), opened=opened),
    )
