"""The user's names for classes and columns, which sentences and figures show. A result's files keep the codes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from ..base.errors import InputError, listed
from ..data.formats.cells import value_key
from ..data.spaces.space import Files
from ..results.analysis_summary import AnalysisSummary
from ..results.group_summary import GroupSummary
from ..results.result import Result, S
from ..results.summary import Summary

_CLASS_COLUMNS = {
    "predictions": ("true", "predicted"),
    "confusion": ("true", "predicted"),
    "class_pairs": ("class_a", "class_b"),
    "subgroups": ("column",),
}
Rename = Callable[[Any], Any]


def parse_names(entries: Iterable[str]) -> dict[str, str]:
    """Read entries such as 1=autism, by the key of what each names."""
    names = {}
    for entry in entries:
        code, _, name = (part.strip() for part in entry.partition("="))
        if not (code and name):
            raise InputError(f"⟦names⟧ takes a class or column, '=' and its name, as 1=autism. It has '{entry}'.")
        names[value_key(code)] = name
    return names


def nameable(summary: Summary) -> list[str]:
    """List the target, the classes and the columns that sentences speak of."""
    if not isinstance(summary, AnalysisSummary | GroupSummary):
        return []
    codes = [summary.target, *summary.classes, *(summary.test_classes or ())]
    if isinstance(summary, AnalysisSummary):
        codes += [summary.group] if summary.validation.endswith(f"by {summary.group}") else []
        codes += [*summary.settings.confounds, *(name for method in summary.methods.values() for name in method.within)]
    return list(dict.fromkeys(codes))


def check_names(entries: Iterable[str], classes: Iterable[str], columns: Iterable[str]) -> None:
    """Refuse a name for something that the data lack, and one name for two classes."""
    names, classes = parse_names(entries), list(classes)
    if unknown := names.keys() - set(map(value_key, [*classes, *columns])):
        raise InputError(f"⟦names⟧ has {listed(sorted(unknown))}, which is no class or column. Check its spelling.")
    if len({value_key(names.get(value_key(code), code)) for code in classes}) < len(classes):
        raise InputError("This gives two classes one name. Only a new analysis can make them one class, with ⟦pool⟧.")


def as_named(result: Result[S], entries: Iterable[str] | None = None) -> Result[S]:
    """Apply these names, or else those of its settings. Doing so again changes nothing."""
    summary = result.summary
    if not isinstance(summary, AnalysisSummary | GroupSummary):
        return result
    entries = list(entries or (summary.settings.names if summary.settings else ()))
    if not entries:
        return result
    names = parse_names(entries)

    def rename(code: Any) -> Any:
        return names.get(value_key(code), code) if isinstance(code, str) else code

    tables = {
        name: _renamed_table(result.table(name), columns, rename)
        for name, columns in _CLASS_COLUMNS.items()
        if result.has(name)
    }
    members = {subject: as_named(member, entries) for subject, member in result.members.items()}
    named = replace(result, files=result.files.overlaid(Files(tables), hidden=()), members=members)
    return named.with_summary(**_renamed_fields(summary, rename))


def _renamed_table(table: pd.DataFrame, columns: tuple[str, ...], rename: Rename) -> pd.DataFrame:
    def heading(name: str) -> str:
        measure, _, code = name.partition("_")
        return f"{measure}_{rename(code)}" if code and measure in ("decision", "probability") else name

    return table.assign(**{name: table[name].map(rename) for name in columns if name in table}).rename(columns=heading)


def _renamed_fields(summary: AnalysisSummary | GroupSummary, rename: Rename) -> dict[str, Any]:
    readouts = summary.readouts.items()
    fields = {
        "target": rename(summary.target),
        "classes": list(map(rename, summary.classes)),
        "test_classes": summary.test_classes and list(map(rename, summary.test_classes)),
        "readouts": {name: each.model_copy(update={"maps": list(map(rename, each.maps))}) for name, each in readouts},
    }
    if settings := summary.settings:
        columns = {"confounds": tuple(map(rename, settings.confounds)), "harmonise": rename(settings.harmonise)}
        fields["settings"] = settings.model_copy(update={"names": (), **columns})
    if isinstance(summary, AnalysisSummary):
        fields["validation"] = summary.validation.replace(f"by {summary.group}", f"by {rename(summary.group)}")
        fields["methods"] = {
            name: method.model_copy(
                update={"within": {rename(column): score for column, score in method.within.items()}}
            )
            for name, method in summary.methods.items()
        }
        fields["motion"] = summary.motion and summary.motion.model_copy(
            update={"column": rename(summary.motion.column)}
        )
    return fields
