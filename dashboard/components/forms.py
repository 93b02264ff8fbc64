"""Form fields for settings."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from dash import ALL, State, ctx, dcc, html

from regionlens.core.base.messages import options_in
from regionlens.core.data.spaces.plain_names import plain_names
from regionlens.core.data.task import Task
from regionlens.core.methods import suitable_models
from regionlens.core.settings import Settings

from .basics import Node
from .setting_labels import LABELS, in_dashboard_words

Options = Mapping[str, str] | Iterable[str]

# Settings whose values hold commas and spaces, so that semicolons must part them.
_RULES = ("keep", "drop", "reference", "missing", "pool", "feature_columns", "names")


def options_of(options: Options) -> list[Any]:
    """Turn labels by value, or values that are their own labels, into the options of a Dash control."""
    pairs = options.items() if isinstance(options, Mapping) else ((option, option) for option in options)
    return [{"value": value, "label": label} for value, label in pairs]


def region_titles(codes: Iterable[str]) -> dict[str, str]:
    """Title each region's code with its plain name too, so that a search finds it by either."""
    code_list = list(codes)
    return {
        code: code if name == code else f"{name} ({code})"
        for code, name in zip(code_list, plain_names(code_list), strict=True)
    }


def region_options(codes: Iterable[str]) -> list[Any]:
    return options_of(region_titles(codes))


def model_titles(task: Task) -> dict[str, str]:
    """Return the titles of the models that suit a task, by their names."""
    return {name: model.title for name, model in suitable_models(task).items()}


def dropdown(id: Any, options: Options, value: Any, **more: Any) -> dcc.Dropdown:
    return dcc.Dropdown(options_of(options), value, id=id, **{"clearable": False, "maxHeight": 320, **more})


def switch(id: Any, text: str, on: bool = False, **more: Any) -> dcc.Checklist:
    """Make a single tick box. Its value is ["on"] or []."""
    return dcc.Checklist(options_of({"on": text}), ["on"] if on else [], id=id, **more)


def segments(id: Any, options: Options, value: Any) -> dcc.RadioItems:
    """Make a row of a few choices that are all in view."""
    return dcc.RadioItems(options_of(options), value, id=id, inline=True, className="segments")


def with_label(label: str, control: Node, hint: str | None = None, className: str = "") -> Node:
    """Put a label above a control, and a hint below.

    A label element may hold only one control, so a list of boxes gets a group instead.
    """
    children = [html.Span(label, className="label"), control, hint and html.Small(hint)]
    if isinstance(control, dcc.Checklist | dcc.RadioItems):
        return html.Div(children, className=f"field {className}", role="group", title=label)
    return html.Label(children, className=f"field {className}")


class Form:
    """The fields of one settings class, which `Form.read` reads back together.

    `values` are what the fields start with. `problem` is an error's message, and the fields that it names are marked.
    """

    def __init__(
        self, name: str, kind: type[Settings], values: Mapping[str, Any] | None = None, problem: str = ""
    ) -> None:
        self.name, self.kind, self.values, self.problem = name, kind, values or {}, problem
        self.shown: dict[str, Any] = {}  # each field's value as its control has it

    def asks_about(self, *names: str) -> bool:
        """Say whether the form's problem names any of these settings."""
        return any(option.name in names for option in options_in(self.problem))

    def field(
        self, name: str, options: Options | None = None, hint: str | None = None, boxes: bool = False, empty: str = ""
    ) -> Node:
        """Make the labelled control for one setting: a switch, a list of `options`, or a text field.

        With `boxes` the options are tick boxes. `empty` says what it means to choose nothing from a list.
        """
        field = self.kind.model_fields[name]
        id = {"form": self.name, "field": name}
        value = self.values.get(name, field.default)
        if hint is None:
            hint = in_dashboard_words(field.description or "")
        if options is None:
            options = self.kind.choices(name) or None
        control: Node
        if field.annotation is bool:
            control = switch(id, LABELS[name], value)
            self.shown[name] = control.value
            return html.Div([control, html.Small(hint)], className="field")
        if options is None:  # text, so that a slip is refused with a message and never read as the default
            control = dcc.Input(value=self._as_text(name, value), id=id, type="text", autoComplete="off")
        elif boxes:
            control = dcc.Checklist(options_of(options), list(value), id=id, className="boxes")
        elif self.kind.takes_many(name):
            control = dropdown(id, options, list(value), multi=True, clearable=True, placeholder=empty or "None")
        else:
            is_optional = field.default is None
            control = dropdown(id, options, value, multi=False, clearable=is_optional, placeholder=empty or "Automatic")
        self.shown[name] = control.value
        return with_label(LABELS[name], control, hint, "asked" if self.asks_about(name) else "")

    def _as_text(self, name: str, value: Any) -> str:
        if not self.kind.takes_many(name):
            return _text(value)
        separator = "; " if name in _RULES else " "
        return separator.join(map(_text, value))

    @staticmethod
    def state(name: str) -> State:
        """Return the argument that a callback must take in order to `read` the form."""
        return State({"form": name, "field": ALL}, "value")

    @staticmethod
    def read(name: str, kind: type[Settings]) -> dict[str, Any]:
        """Read the form that the running callback takes as `Form.state(name)`. An empty field gives None."""
        states = [state for group in ctx.states_list if isinstance(group, list) for state in group]
        controls = {state["id"]["field"]: state.get("value") for state in states if state["id"].get("form") == name}
        return Form.parse(kind, controls)

    @staticmethod
    def parse(kind: type[Settings], controls: Mapping[str, Any]) -> dict[str, Any]:
        """Turn the controls' values into the settings' values."""
        values = {}
        for field, value in controls.items():
            if kind.model_fields[field].annotation is bool:
                value = bool(value)
            elif field in _RULES:
                value = _split_rules(field, value or "")
            elif isinstance(value, str) and kind.takes_many(field):
                value = re.sub(r",(\s|$)|;", " ", value).split()  # 0,5 stays whole, for the settings to judge
            values[field] = None if value in ("", []) else value
        return values


def fields(*items: Node) -> html.Div:
    return html.Div(list(items), className="fields")


def collapsible(title: str, *children: Node, opened: bool = False) -> html.Details:
    """Make a section that opens on a click."""
    return html.Details([html.Summary(title), *children], open=opened)


def _split_rules(field: str, text: str) -> list[str]:
    """Split a field at its semicolons. Codes for missing values are split at spaces too, unless they name a column."""
    rules = [rule.strip() for rule in text.split(";") if rule.strip()]
    if field != "missing":
        return rules
    codes: list[str] = []
    for rule in rules:
        codes += [rule] if "=" in rule else re.split(r",?\s+", rule)
    return codes


def _text(value: object) -> str:
    if value is None:
        return ""
    return f"{value:g}" if isinstance(value, float) else str(value)
