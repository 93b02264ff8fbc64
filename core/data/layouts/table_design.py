"""Images described by a table with one row per volume."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ...base.arrays import Bools
from ...base.errors import Answer, InputError, counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import categories, key, respellings
from ..formats.events import TARGET_NAMES
from ..formats.images import Image
from ..formats.tables import find_column, matching, read_header, read_table
from .design import MIN_SCANS, RUN_NAMES, SAMPLE, Design, Run
from .missing_codes import blank_codes
from .people import SUBJECT_NAMES, VISIT_NAMES, subject_columns
from .row_filters import choose_rows, rules_of
from .row_order import in_order_of_time
from .table_images import FILE_NAMES, TableImages, file_column

GROUP_NAMES = (*RUN_NAMES, *SUBJECT_NAMES)
SAMPLE_COLUMNS = (*FILE_NAMES, *TARGET_NAMES, *GROUP_NAMES)  # by which a header is told from a title
FindImages = Callable[[pd.DataFrame, Bools], TableImages]  # given the table, and the rows whose images are needed


def read_sample_table(path: Path, *chosen: str | None) -> pd.DataFrame:
    return read_table(path, [*SAMPLE_COLUMNS, *filter(None, chosen)])


def has_target(path: Path, chosen: str | None) -> bool:
    """Whether a file is a table with the column to predict. Notes and lists of regions are not."""
    names = [chosen] if chosen else TARGET_NAMES
    return not set(map(key, names)).isdisjoint(map(key, read_header(path, [*SAMPLE_COLUMNS, *names])))


def design_of_table(
    table: pd.DataFrame, source: str, find: FindImages, settings: DataSettings, allowed: Bools | None = None
) -> Design:
    """`table` has cells as `read_table` gives them, and `source` names it in messages. Only `allowed` rows are used."""
    target = find_column(table, settings.target, TARGET_NAMES, "target", source)
    ungrouped = (settings.group or "").lower() == "none"
    group = "subject" if ungrouped else _group_column(table, settings.group, source)
    if group == target and not ungrouped:
        raise InputError(f"'{target}' is both the target and the group. Choose another ⟦group⟧.")
    naming = [group, *matching(table, [*FILE_NAMES, *GROUP_NAMES]), *subject_columns(table)]
    table, notes = blank_codes(table, settings.missing, spared=set(naming) - {target})

    rules = rules_of(settings)
    by_name = [rule for rule in rules if key(rule.column) == SAMPLE and not _has_own_samples(table, rule.value)]
    chosen, rule_notes = choose_rows(table, [rule for rule in rules if rule not in by_name], settings, source)
    chosen = chosen if allowed is None else chosen & allowed
    unlabelled = chosen & table[target].isna().to_numpy()
    # A time series is cleaned over all its scans. Of maps, only those that are analysed need to be there.
    needed = np.ones(len(table), bool) if settings.kind == "timeseries" else chosen & ~unlabelled
    if not needed.any():
        raise InputError(f"{source} has no row with a {target}. Fill it in, or choose another ⟦target⟧.")
    found = find(table, needed)
    if settings.kind == "timeseries":
        found = in_order_of_time(found, table, _run_parts(table, None if ungrouped else group), settings)
    notes += rule_notes + found.notes + _unlabelled_notes(table, unlabelled, target, found.rows, found.names)
    table = table.iloc[found.rows].reset_index(drop=True)
    named, rule_notes = choose_rows(pd.DataFrame({SAMPLE: found.names}), by_name, settings, source)

    rows = pd.DataFrame({"name": found.names, "target": categories(table[target])}, dtype=object)
    rows["group"] = pd.Series(found.names if ungrouped else categories(table[group]), dtype=object)
    rows["row"] = found.rows
    runs: list[Run] = []
    if settings.kind == "timeseries":  # before rows are left out, which must not cut a block in two
        rows, runs = _with_runs(rows, _run_parts(table, None if ungrouped else group), found.images)
    rows.loc[~(chosen[found.rows] & named), "target"] = None

    kind = settings.kind or _kind(rows, table[matching(table, VISIT_NAMES)], group, settings.task == "regression")
    groupless = rows["group"].isna() & (rows["target"].notna() | (kind == "timeseries"))
    if groupless.any():
        raise InputError(f"{source} gives no {group} for {listed(rows['name'][groupless])}. Fill it in.")
    notes += rule_notes + respellings(table[target], target) + ([] if ungrouped else respellings(table[group], group))
    columns = table.drop(columns=[target, *matching(table, FILE_NAMES)], errors="ignore")
    return Design(kind, found.images, rows, columns, target, group, runs, notes=notes)


def _group_column(table: pd.DataFrame, chosen: str | None, source: str) -> str:
    """Where several people have sessions, those are their visits, and people are what is held out."""
    has_people = any(table[column].nunique() > 1 for column in matching(table, SUBJECT_NAMES))
    usual = [name for name in GROUP_NAMES if not (has_people and name in VISIT_NAMES)]
    return find_column(table, chosen, usual, "group", source)


def _has_own_samples(table: pd.DataFrame, value: str) -> bool:
    """Whether a rule on `sample` means a column of that name in the table, and not an image."""
    return bool(matching(table, [SAMPLE])) and not any(
        ending in value for ending in (".nii", ".img", ".mgz", ".mgh", ".gii")
    )


def _unlabelled_notes(
    table: pd.DataFrame, unlabelled: Bools, target: str, rows: list[int], names: list[str]
) -> list[Note]:
    if not unlabelled.any():
        return []
    known = dict(zip(rows, names, strict=True))
    column = file_column(table, "The table") or next(iter(subject_columns(table)), None)
    typed = table[column] if column else {}
    lost = [known.get(row) or typed.get(row) or f"row {row + 1}" for row in np.flatnonzero(unlabelled).tolist()]
    return [Note("dropped", f"Dropped {counted(len(lost), 'row')} with no {target}.", "step", listed(lost))]


def _kind(rows: pd.DataFrame, visits: pd.DataFrame, group: str, continuous: bool) -> Literal["maps"]:
    """Images of different visits are no time series. `visits` has any columns that name them."""
    labelled = rows.join(visits.add_prefix("visit ")).dropna(subset=["target", "group"])
    occasion = ["group", *visits.add_prefix("visit ")]
    # A continuous target need never repeat, even in a time series.
    may_be_run = continuous and labelled.value_counts(occasion, dropna=False).max() >= MIN_SCANS
    if may_be_run or labelled.duplicated([*occasion, "target"]).any():
        alike = "" if may_be_run else " with the same target"
        raise InputError(
            f"A group (by {group}) holds several images{alike}, so these may be scans of a time series or "
            "separate maps, and mistaking scans for maps gives false findings. Say which with "
            "⟦kind timeseries⟧ or ⟦kind maps⟧.",
            Answer("They are scans of a time series", {"kind": "timeseries"}),
            Answer("They are separate maps", {"kind": "maps"}),
        )
    return "maps"


def _run_parts(table: pd.DataFrame, group: str | None) -> pd.DataFrame:
    """The columns that together say which run a row is in: a group may hold several."""
    if group is None:
        raise InputError("The scans of a time series are not independent, so they need a ⟦group⟧ such as the run.")
    names = dict.fromkeys([*matching(table, GROUP_NAMES), group])
    return pd.DataFrame({name: categories(table[name]) for name in names}).fillna("n/a")


def _with_runs(rows: pd.DataFrame, parts: pd.DataFrame, images: list[Image]) -> tuple[pd.DataFrame, list[Run]]:
    """Number the runs, and the blocks of scans that share a label. A run never spans two 4D files."""
    files = [i if image.n_volumes > 1 else -1 for i, image in enumerate(images) for _ in range(image.n_volumes)]
    rows = rows.assign(run=parts.groupby([*parts.columns, np.array(files)], sort=False).ngroup())
    in_order = rows.sort_values("run", kind="stable")
    label = in_order["target"].fillna("")
    rows["block"] = np.cumsum((label != label.shift()) | (in_order["run"].diff() != 0))
    runs = [
        Run(" ".join(dict.fromkeys(parts.loc[scans.index[0]])), np.arange(float(len(scans))))
        for _, scans in rows.groupby("run")
    ]
    return rows, runs
