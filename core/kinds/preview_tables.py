"""The tables of a preview: its samples, their timing, and how each other column goes with the target."""

from dataclasses import asdict

import numpy as np
import pandas as pd
from scipy import linalg

from ..base.arrays import Floats
from ..base.errors import InputError
from ..data.dataset import Dataset
from ..data.formats.events import TARGET_NAMES
from ..data.formats.tables import columns_named
from ..data.layouts.design import Design
from ..data.sampling.confounds import code_column
from ..data.sampling.selection import confound_is_categorical, select
from ..settings import DataSettings

_MAX_CATEGORIES = 200


def preview_tables(design: Design, dataset: Dataset, settings: DataSettings) -> dict[str, pd.DataFrame]:
    """Make the tables, by name. Only runs have `scans` and `events`, and only tables of features have `columns`."""
    tables = {"samples": _sample_table(dataset), "ties": _correlations_with_target(design, dataset, settings)}
    tables |= _timing_tables(design)
    if design.features:
        tables["columns"] = pd.DataFrame(map(asdict, design.features.columns)).rename(columns={"name": "column"})
    return tables


def _sample_table(dataset: Dataset) -> pd.DataFrame:
    targets = dataset.targets
    return pd.DataFrame({"group": np.array(dataset.group_names)[targets.groups], "true": targets.task.shown(targets.y)})


def _timing_tables(design: Design) -> dict[str, pd.DataFrame]:
    """Tabulate each scan's label and time (its number, where no TR is known), and the events. Empty without runs."""
    if not design.runs:
        return {}
    rows, names = design.rows, np.array([run.name for run in design.runs])
    runs = rows["run"].to_numpy(int)
    times = np.empty(len(rows))
    for number, run in enumerate(design.runs):
        times[runs == number] = run.times
    scans = pd.DataFrame({"group": names[runs], "time": times, "class": rows["target"].fillna("")})
    events = [
        run.events.loc[run.events["kept"], ["onset", "duration", "target"]].assign(group=run.name)
        for run in design.runs
        if run.events is not None
    ]
    tables = {"scans": scans}
    if events:
        tables["events"] = pd.concat(events).rename(columns={"target": "class"})
    return tables


def candidate_confounds(design: Design, settings: DataSettings) -> list[str]:
    """List the columns that are neither the target nor the group, and so could be confounds."""
    target_names = [settings.target] if settings.target else TARGET_NAMES
    taken = columns_named(design.columns, [design.group_name, *target_names])
    return [name for name in design.columns if name not in taken]


def _correlations_with_target(design: Design, dataset: Dataset, settings: DataSettings) -> pd.DataFrame:
    """Compute each column's canonical correlation with the target: |r| for two numbers, η for a number and classes."""
    first_rows = select(design, settings).first_row
    cells = design.columns.iloc[first_rows[design.rows["name"].iloc[first_rows].isin(dataset.sample_names)]]
    rows = []
    for name in candidate_confounds(design, settings):
        has_value = cells[name].notna().to_numpy()
        if has_value.sum() < 3:
            continue
        try:
            categorical = confound_is_categorical(design, name, design.rows.index.isin(cells.index), settings)
            if categorical and cells[name].nunique() > min(has_value.sum() / 2, _MAX_CATEGORIES):  # probably IDs
                continue
            coded = code_column(cells[name][has_value].tolist(), name, categorical).to_numpy()
        except InputError:  # a column that is in doubt is refused only if it is chosen
            continue
        cosines = _orthonormal_basis(coded).T @ _orthonormal_basis(dataset.targets.coded[has_value])
        rows.append((name, np.linalg.norm(cosines, 2) if cosines.size else 0.0))
    return pd.DataFrame(rows, columns=["column", "tie"])


def _orthonormal_basis(values: Floats) -> Floats:
    """Find an orthonormal basis for the centred columns of (samples, columns), leaving out constant ones."""
    varying = values[:, np.ptp(values, axis=0) > 0]
    return np.asarray(linalg.orth(varying - varying.mean(axis=0), rcond=1e-9)) if varying.size else varying
