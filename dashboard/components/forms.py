"""Form fields for settings."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from dash import ALL, State, ctx, dcc, html

from regionlens.core.base.messages import options_in
from regionlens.core.data.spaces.plain_names import plain_names
from regionlens.core.settings import Settings

from .basics import Node
from .setting_labels import LABELS, in_dashboard_words

Options = Mapping[str, str] | Iterable[str]

_RULES = (
    "keep",
    "drop",
    "missing",
    "pool",
    "feature_columns",
)  # their values hold commas and spaces, so semicolons part them


def options_of(options: Options) -> list[Any]:
    pairs = options.items() if isinstance(options, Mapping) else ((option, option) for option in options)
    return [{"value": value, "label": label} for value, label in pairs]


def region_titles(codes: Iterable[str]) -> dict[str, str]:
    """So that they can be searched by their plain names too."""
    listed = list(codes)
    return {
        code: code if name == code else f"{name} ({code})"
        for code, name in zip(listed, plain_names(listed), strict=True)
    }


def region_options(codes: Iterable[str]) -> list[Any]:
    return options_of(region_titles(codes))


def dropdown(id: Any, options: Options, value: Any, **more: Any) -> dcc.Dropdown:
    return dcc.Dropdown(options_of(options), value, id=id, **{"clearable": False, "maxHeight": 320, **more})


def switch(id: Any, text: str, on: bool = False, **more: Any) -> dcc.Checklist:
    return dcc.Checklist(options_of({"on": text}), ["on"] * on, id=id, **more)


def segments(id: Any, options: Options, value: Any) -> dcc.RadioItems:
    """A few choices that are all in view."""
    return dcc.RadioItems(options_of(options), value, id=id, inline=True, className="segments")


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
        self.shown: dict[str, Any] = {}  # each field's value as its control has it

    def asks_about(self, *names: str) -> bool:
        return any(option.name in names for option in options_in(self.problem))

    def field(
        self, name: str, options: Options | None = None, hint: str | None = None, boxes: bool = False, empty: str = ""
    ) -> Node:
        """`empty` says what it means to choose nothing from a list."""
        field, id = self.kind.model_fields[name], {"form": self.name, "field": name}
        value = self.values.get(name, field.default)
        many = self.kind.takes_many(name)
        hint = in_dashboard_words(field.description or "") if hint is None else hint
        if options is None:
            options = self.kind.choices(name) or None
        control: Node
        if field.annotation is bool:
            self.shown[name] = ["on"] * value
            return html.Div([switch(id, LABELS[name], value), html.Small(hint)], className="field")
        if options is not None and boxes:
            control = dcc.Checklist(options_of(options), list(value), id=id, className="boxes")
        elif options is not None:
            optional = many or field.default is None
            placeholder = empty or ("None" if many else "Automatic")
            control = dropdown(
                id, options, list(value) if many else value, multi=many, clearable=optional, placeholder=placeholder
            )
        else:  # text, so that a slip is refused with a message and never read as the default
            shown = ("; " if name in _RULES else " ").join(map(_text, value)) if many else _text(value)
            control = dcc.Input(value=shown, id=id, type="text", autoComplete="off")
        self.shown[name] = control.value
        return captioned(LABELS[name], control, hint, "asked" if self.asks_about(name) else "")

    @staticmethod
    def state(name: str) -> State:
        return State({"form": name, "field": ALL}, "value")

    @staticmethod
    def read(name: str, kind: type[Settings]) -> dict[str, Any]:
        """The values of the form that the running callback takes as `Form.state(name)`; None where empty."""
        items = [item for group in ctx.states_list if isinstance(group, list) for item in group]
        return Form.parsed(
            kind, {item["id"]["field"]: item.get("value") for item in items if item["id"].get("form") == name}
        )

    @staticmethod
    def parsed(kind: type[Settings], controls: Mapping[str, Any]) -> dict[str, Any]:
        """Settings' values from those of their controls."""
        values = {}
        for field, value in controls.items():
            if kind.model_fields[field].annotation is bool:
                value = bool(value)
            elif field in _RULES:
                value = _rules(field, value or "")
            elif isinstance(value, str) and kind.takes_many(field):
                value = re.sub(r",(\s|$)|;", " ", value).split()  # 0,5 stays whole, for the settings to judge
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
