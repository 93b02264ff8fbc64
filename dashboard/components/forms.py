"""Form fields for settings, and messages put in the words of those fields."""

import re
import typing
from collections.abc import Iterable, Mapping
from typing import Any

from dash import ALL, State, ctx, dcc, html

from core.options import choices_of, flag
from core.settings import Doubt, Settings
from dashboard.components.basics import Node

Options = Mapping[str, str] | Iterable[str]

LABELS = {
    "table": "Table", "target": "Target column", "group": "Group column", "task": "Kind of target",
    "classes": "Classes", "confounds": "Confounds", "kind": "Kind of image", "mask": "Mask", "tr": "TR (s)",
    "delay": "Delay (s)", "samples": "Samples", "smooth": "Smoothing (mm)", "subject": "Subject",
    "bids_task": "BIDS task", "bids_space": "BIDS space", "denoise": "Confound strategy",
    "orientation": "Left and right", "space": "Space", "atlas": "Atlas", "atlas_labels": "Region names",
    "align": "Align", "anatomy": "Anatomical image", "methods": "Methods", "cv": "Cross-validation",
    "anova": "ANOVA selection (p below)", "anova_compare": "Run with and without ANOVA", "tune": "Tune C",
    "mu": "Elastic-net μ", "output_layer": "Output layer", "noise_size": "Noise size", "error_count": "Error count",
    "permutations": "Refit permutations", "region_permutations": "Region test permutations", "seed": "Seed",
    "categorical": "Columns of codes", "numeric": "Columns of amounts", "missing": "Codes for not measured",
    "keep": "Keep rows", "drop": "Leave out rows", "row_order": "Order of scans", "bids_pipeline": "BIDS pipeline",
    "atlas_space": "Space of your atlas", "confirm": "Confirmed", "new_subjects": "They are other people",
    "use_anatomy": "Align the anatomical image",
    "categories": "Categories", "coding_voxels": "Coding voxels", "noise_voxels": "Noise voxels", "signal": "Signal",
    "noise": "Noise", "overlap": "Overlap", "repeats": "Repeats", "network": "Network", "sweep": "Sweep",
    "sweep_values": "Sweep values", "scenarios": "Scenarios", "regions": "Regions", "strengths": "Strengths",
}  # fmt: skip
_RULES = ("keep", "drop", "missing")  # their values hold commas and spaces, so semicolons part them
_VALUES = "|".join(
    [
        "none|maps|timeseries|regression|sform|qform|radiological|neurological|mni|native|scans|blocks|betas",
        "listed|sorted",
        *choices_of(Doubt),
    ]
)


def in_dashboard_words(message: str) -> str:
    """Messages name command-line options. Name the page's fields instead."""

    def field_name(match: re.Match[str]) -> str:
        label = LABELS.get(match[1].replace("-", "_"))
        return f"“{label}{f': {match[2]}' if match[2] else ''}”" if label else match[0]

    return re.sub(rf"(?<!\S)--([a-z-]+)(?: ({_VALUES})\b| FILE)?", field_name, message.replace("(--", "( --")).replace(
        "( “", "(“"
    )


def options_of(options: Options) -> list[Any]:
    pairs = options.items() if isinstance(options, Mapping) else ((option, option) for option in options)
    return [{"value": value, "label": label} for value, label in pairs]


def dropdown(id: Any, options: Options, value: Any, **more: Any) -> dcc.Dropdown:
    return dcc.Dropdown(options_of(options), value, id=id, **{"clearable": False, "maxHeight": 320, **more})


def switch(id: Any, text: str, on: bool = False, **more: Any) -> dcc.Checklist:
    return dcc.Checklist(options_of({"on": text}), ["on"] * on, id=id, **more)


def remembered(under: str) -> dict[str, Any]:
    """Properties with which a control keeps its value over a reload."""
    return {"persistence": under, "persistence_type": "session"}


def captioned(label: str, control: Node, hint: str | None = None, className: str = "") -> Node:
    """A label element may hold one control, so a list of boxes gets a group instead."""
    children = [html.Span(label, className="label"), control, hint and html.Small(hint)]
    if isinstance(control, dcc.Checklist | dcc.RadioItems):
        return html.Div(children, className=f"field {className}", role="group", title=label)
    return html.Label(children, className=f"field {className}")


class Form:
    """Fields of one settings class, read back together by `Form.read`."""

    def __init__(
        self, name: str, kind: type[Settings], values: Mapping[str, Any] | None = None, problem: str = ""
    ) -> None:
        self.name, self.kind, self.values, self.problem = name, kind, values or {}, problem

    def asks_about(self, *names: str) -> bool:
        return any(re.search(rf"{flag(name)}(?![\w-])", self.problem) for name in names)

    def field(self, name: str, options: Options | None = None, hint: str | None = None, boxes: bool = False) -> Node:
        field, id = self.kind.model_fields[name], {"form": self.name, "field": name}
        value = self.values.get(name, field.default)
        many = typing.get_origin(field.annotation) is tuple
        hint = in_dashboard_words(field.description or "") if hint is None else hint
        options = choices_of(field.annotation) or None if options is None else options
        control: Node
        if field.annotation is bool:
            return html.Div([switch(id, LABELS[name], value), html.Small(hint)], className="field")
        if options is not None and boxes:
            control = dcc.Checklist(options_of(options), list(value), id=id, className="boxes")
        elif options is not None:
            optional = many or field.default is None
            placeholder = "None" if many or name == "sweep" else "Automatic"
            control = dropdown(
                id, options, list(value) if many else value, multi=many, clearable=optional, placeholder=placeholder
            )
        else:  # text, so that a slip is refused with a message and never read as the default
            shown = ("; " if name in _RULES else " ").join(map(_text, value)) if many else _text(value)
            control = dcc.Input(value=shown, id=id, type="text", autoComplete="off")
        return captioned(LABELS[name], control, hint, "asked" if self.asks_about(name) else "")

    @staticmethod
    def state(name: str) -> State:
        return State({"form": name, "field": ALL}, "value")

    @staticmethod
    def read(name: str, kind: type[Settings]) -> dict[str, Any]:
        """The values of the form that the running callback takes as `Form.state(name)`; None where empty."""
        values: dict[str, Any] = {}
        for item in (item for group in ctx.states_list if isinstance(group, list) for item in group):
            if item["id"].get("form") == name:
                field, value = item["id"]["field"], item.get("value")
                annotation = kind.model_fields[field].annotation
                if annotation is bool:
                    value = bool(value)
                elif field in _RULES:
                    value = _rules(field, value or "")
                elif isinstance(value, str) and typing.get_origin(annotation) is tuple:
                    value = re.sub(r",(\s|$)|;", " ", value).split()  # 0,5 stays whole, and is refused
                values[field] = None if value in ("", []) else value
        return values


def fields(*items: Node) -> html.Div:
    return html.Div(list(items), className="fields")


def folded(title: str, *children: Node, opened: bool = False) -> html.Details:
    return html.Details([html.Summary(title), *children], open=opened)


def _rules(field: str, text: str) -> list[str]:
    """Codes may be parted by spaces too, unless they name a column."""
    parts = [part.strip() for part in text.split(";") if part.strip()]
    if field != "missing":
        return parts
    return [code for part in parts for code in ([part] if "=" in part else re.split(r",?\s+", part))]


def _text(value: object) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
