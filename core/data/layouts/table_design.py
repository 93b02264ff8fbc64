"""Images described by a table with one row per volume."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from ...base.arrays import Bools
from ...base.errors import Answer, InputError, NoTargetError, counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import name_key, respelling_notes, unify_spellings
from ..formats.events import TARGET_NAMES
from ..formats.images import Image
from ..formats.tables import columns_named, find_column, read_header, read_table
from .design import MIN_SCANS, NO_TARGET, RUN_NAMES, SAMPLE, UNKNOWN, Design, Run
from .missing_codes import blank_codes
from .people import SUBJECT_NAMES, VISIT_NAMES, subject_columns
from .row_filters import Rule, choose_rows, parse_rules
from .row_order import in_order_of_time
from .table_images import FILE_NAMES, TableImages, file_column

GROUP_NAMES = (*RUN_NAMES, *SUBJECT_NAMES)
SAMPLE_COLUMNS = (*FILE_NAMES, *TARGET_NAMES, *GROUP_NAMES)  # by which a header is told from a title
FindImages = Callable[[pd.DataFrame, Bools], TableImages]  # given the table, and the rows whose images are needed


def read_sample_table(path: Path, *chosen: str | None) -> pd.DataFrame:
    """Read a table whose header has usual names of columns, or those that the user has `chosen`."""
    return read_table(path, [*SAMPLE_COLUMNS, *filter(None, chosen)])


def has_target(path: Path, chosen: str | None) -> bool:
    """Return whether a file is a table with the column to predict. Notes and lists of regions are not."""
    names = [chosen] if chosen else TARGET_NAMES
    header = read_header(path, [*SAMPLE_COLUMNS, *names])
    return not set(map(name_key, names)).isdisjoint(map(name_key, header))


def design_of_table(
    table: pd.DataFrame, source: str, find: FindImages, settings: DataSettings, allowed: Bools | None = None
) -> Design:
    """Describe the images that a sample table lists. Rows that are not `allowed`, or that rules drop, get no target.

    `table` has cells as `read_table` gives them, and `source` names it in messages.
    """
    table, target = _with_target_column(table, settings, source)
    group = _group_column(table, settings, target, source)
    group_name = "subject" if group is None else group
    id_columns = {group_name, *columns_named(table, [*FILE_NAMES, *GROUP_NAMES]), *subject_columns(table)}
    table, notes = blank_codes(table, settings.missing, spared=id_columns - {target})

    column_rules, name_rules = _split_rules(parse_rules(settings.keep, settings.drop), table)
    chosen, rule_notes = choose_rows(table, column_rules, settings.missing, source)
    chosen = chosen if allowed is None else chosen & allowed
    table = _mark_unknown_targets(table, target, settings)

    samples = _find_samples(table, source, find, chosen, target, settings.kind)
    if settings.kind == "timeseries":
        samples = in_order_of_time(samples, table, _run_columns(table, group), settings.row_order)
    notes += rule_notes + samples.notes + _unlabelled_notes(table, chosen, target, samples)

    # From here on, the table has a row for each sample.
    table = table.iloc[samples.rows].reset_index(drop=True)
    chosen_by_name, rule_notes = choose_rows(
        pd.DataFrame({SAMPLE: samples.names}), name_rules, settings.missing, source
    )
    rows = _design_rows(table, samples, target, group)
    runs: list[Run] = []
    if settings.kind == "timeseries":  # before rows are left out, which must not cut a block in two
        rows, runs = _with_runs(rows, _run_columns(table, group), samples.images)
    rows.loc[~(chosen[samples.rows] & chosen_by_name), "target"] = None

    if settings.kind is None:
        _ask_if_time_series(rows, table[columns_named(table, VISIT_NAMES)], group_name, settings.task == "regression")
    kind = settings.kind or "maps"
    _require_groups(rows, kind, group_name, source)
    notes += rule_notes + respelling_notes(table[target], target)
    if group is not None:
        notes += respelling_notes(table[group], group)
    columns = table.drop(columns=[target, *columns_named(table, FILE_NAMES)], errors="ignore")
    return Design(kind, samples.images, rows, columns, target, group_name, runs, notes=notes)


def _with_target_column(table: pd.DataFrame, settings: DataSettings, source: str) -> tuple[pd.DataFrame, str]:
    """Find the column to predict. Data that are only predicted need none, and get one called `NO_TARGET`."""
    if settings.predicts_unlabelled and not columns_named(
        table, [settings.target] if settings.target else TARGET_NAMES
    ):
        return table.assign(**{NO_TARGET: UNKNOWN}), NO_TARGET
    try:
        return table, find_column(table, settings.target, TARGET_NAMES, "target", source)
    except InputError as error:
        raise NoTargetError(error.text) from None


def _mark_unknown_targets(table: pd.DataFrame, target: str, settings: DataSettings) -> pd.DataFrame:
    """Keep rows with no target if they are to be predicted. In a time series they are the scans between blocks."""
    is_wanted = settings.predicts_unlabelled and settings.kind != "timeseries"
    return table.fillna({target: UNKNOWN}) if is_wanted else table


def _group_column(table: pd.DataFrame, settings: DataSettings, target: str, source: str) -> str | None:
    """Find the column of what is held out, or return None if the user says that each row is its own group.

    Where several people have sessions, those are their visits, and people are what is held out.
    """
    chosen = settings.group
    if (chosen or "").lower() == "none":
        return None
    has_people = any(table[column].nunique() > 1 for column in columns_named(table, SUBJECT_NAMES))
    usual_names = [name for name in GROUP_NAMES if not (has_people and name in VISIT_NAMES)]
    is_unlabelled = settings.predicts_unlabelled and table[target].fillna(UNKNOWN).eq(UNKNOWN).all()
    if is_unlabelled and not chosen and len(columns_named(table, usual_names)) != 1:  # no score needs groups
        return None
    group = find_column(table, chosen, usual_names, "group", source)
    if group == target:
        raise InputError(f"'{target}' is both the target and the group. Choose another ⟦group⟧.")
    return group


def _split_rules(rules: list[Rule], table: pd.DataFrame) -> tuple[list[Rule], list[Rule]]:
    """Separate the rules on the table's columns from those on the names that results give the samples.

    A rule on `sample` is of the second kind, unless the table has such a column and the rule names no image.
    """
    has_sample_column = bool(columns_named(table, [SAMPLE]))
    column_rules, name_rules = [], []
    for rule in rules:
        names_image = any(suffix in rule.value for suffix in (".nii", ".img", ".mgz", ".mgh", ".gii"))
        if name_key(rule.column) == SAMPLE and (names_image or not has_sample_column):
            name_rules.append(rule)
        else:
            column_rules.append(rule)
    return column_rules, name_rules


def _find_samples(
    table: pd.DataFrame, source: str, find: FindImages, chosen: Bools, target: str, kind: str | None
) -> TableImages:
    """Find the images that are needed: all scans of a time series, for cleaning, but only the maps to analyse."""
    needed = np.ones(len(table), bool) if kind == "timeseries" else chosen & table[target].notna().to_numpy()
    if not needed.any():
        raise InputError(f"{source} has no row with a {target}. Fill it in, or choose another ⟦target⟧.")
    return find(table, needed)


def _design_rows(table: pd.DataFrame, samples: TableImages, target: str, group: str | None) -> pd.DataFrame:
    """Build `Design.rows` from a table with a row for each of the samples."""
    rows = pd.DataFrame({"name": samples.names, "target": unify_spellings(table[target])}, dtype=object)
    rows["group"] = pd.Series(samples.names if group is None else unify_spellings(table[group]), dtype=object)
    rows["row"] = samples.rows
    return rows


def _require_groups(rows: pd.DataFrame, kind: str, group_name: str, source: str) -> None:
    """Refuse a labelled map, or any scan of a time series, that has no group."""
    lacks_group = rows["group"].isna()
    if kind != "timeseries":
        lacks_group &= rows["target"].notna()
    if lacks_group.any():
        raise InputError(f"{source} gives no {group_name} for {listed(rows['name'][lacks_group])}. Fill it in.")


def _unlabelled_notes(table: pd.DataFrame, chosen: Bools, target: str, samples: TableImages) -> list[Note]:
    """Name the chosen rows that have no target: by their image, or else their file or subject, or else their number."""
    unlabelled = np.flatnonzero(chosen & table[target].isna().to_numpy()).tolist()
    if not unlabelled:
        return []
    name_of_row = dict(zip(samples.rows, samples.names, strict=True))
    column = file_column(table, "The table") or next(iter(subject_columns(table)), None)
    cell_of_row = table[column] if column else {}
    names = [name_of_row.get(row) or cell_of_row.get(row) or f"row {row + 1}" for row in unlabelled]
    return [Note("dropped", f"Dropped {counted(len(names), 'row')} with no {target}.", "step", listed(names))]


def _ask_if_time_series(rows: pd.DataFrame, visits: pd.DataFrame, group_name: str, is_continuous: bool) -> None:
    """Ask whether the images are scans or maps, if a group has enough of them to be a run.

    Images of different visits are no time series. `visits` has any columns that name them.
    """
    visits = visits.add_prefix("visit ")
    labelled = rows.join(visits).dropna(subset=["target", "group"])
    labelled = labelled[labelled["target"] != UNKNOWN]
    if labelled.empty:
        return
    occasion = ["group", *visits.columns]
    # A continuous target need never repeat, even in a time series.
    may_be_run = is_continuous and labelled.value_counts(occasion, dropna=False).max() >= MIN_SCANS
    if may_be_run or labelled.duplicated([*occasion, "target"]).any():
        alike = "" if may_be_run else " with the same target"
        raise InputError(
            f"A group (by {group_name}) holds several images{alike}, so these may be scans of a time series or "
            "separate maps, and mistaking scans for maps gives false findings. Say which with "
            "⟦kind timeseries⟧ or ⟦kind maps⟧.",
            Answer("They are scans of a time series", {"kind": "timeseries"}),
            Answer("They are separate maps", {"kind": "maps"}),
        )


def _run_columns(table: pd.DataFrame, group: str | None) -> pd.DataFrame:
    """Select the columns that together say which run a row is in. A group may hold several runs."""
    if group is None:
        raise InputError("The scans of a time series are not independent, so they need a ⟦group⟧ such as the run.")
    names = dict.fromkeys([*columns_named(table, GROUP_NAMES), group])
    return pd.DataFrame({name: unify_spellings(table[name]) for name in names}).fillna("n/a")


def _with_runs(rows: pd.DataFrame, run_columns: pd.DataFrame, images: list[Image]) -> tuple[pd.DataFrame, list[Run]]:
    """Add each scan's `run` and `block` (a stretch with one label), and list the runs. None spans two 4D files."""
    # All 3D files count as one file, -1, so that a run may be made of many.
    file_numbers = [number if image.n_volumes > 1 else -1 for number, image in enumerate(images)]
    file_of_row = np.repeat(file_numbers, [image.n_volumes for image in images])
    rows = rows.assign(run=run_columns.groupby([*run_columns.columns, file_of_row], sort=False).ngroup())

    by_run = rows.sort_values("run", kind="stable")
    label = by_run["target"].fillna("")
    starts_block = (label != label.shift()) | (by_run["run"].diff() != 0)
    rows["block"] = np.cumsum(starts_block)

    runs = []
    for _, scans in rows.groupby("run"):
        name = " ".join(dict.fromkeys(run_columns.loc[scans.index[0]]))
        runs.append(Run(name, times=np.arange(float(len(scans)))))
    return rows, runs
