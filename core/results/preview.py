"""What a data set holds, for the user to check before any model is fitted."""

import os
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg

from core.arrays import Floats
from core.data.atlas import named_atlas, names_a_file
from core.data.confounds import code_column
from core.data.dataset import Dataset
from core.data.design import Design
from core.data.events import TARGET_NAMES
from core.data.images import open_image
from core.data.layouts import describe
from core.data.load import load_dataset
from core.data.selection import all_classes, judge_confound, select
from core.data.tables import matching
from core.errors import InputError, Question
from core.progress import SILENT, Progress
from core.results.store import Content
from core.results.summary import alignment_text, dataset_summary
from core.results.volumes import reference_images, stored_image
from core.settings import DataSettings

_ON_SPACE = ("space", "atlas-space")  # notes on what the user is yet to say


def preview(settings: DataSettings, progress: Progress = SILENT) -> Content:
    """The atlas image is the user's own, or else AAL where it would lie, so that they can judge the space."""
    own_atlas = names_a_file(settings.atlas)
    atlas_in_mni = own_atlas and _says_mni(settings)
    settings = settings.but(alignment=None, smooth=None, space="native" if settings.align else None)
    if own_atlas and not settings.align:  # shown where it lies; whether it may be used there is asked beside it
        settings = settings.but(atlas_space="native")
    elif not atlas_in_mni:
        settings, own_atlas = settings.but(atlas="none", atlas_labels=None), False
    design = describe(settings)
    dataset = load_dataset(settings, progress, design=design)
    images = reference_images(dataset)
    names = dict(zip(dataset.regions.labels.tolist(), dataset.regions.names, strict=True))
    if not own_atlas:
        atlas = named_atlas("aal")
        atlas = atlas if dataset.space.alignment is None else atlas.moved(dataset.space.alignment)
        images["atlas"], names = stored_image(dataset.space, [atlas.on(dataset.space.grid)]), atlas.names

    summary = {
        "kind": "preview",
        **dataset_summary(dataset),
        "files_say_mni": all(image.says_mni for image in design.images),
        "atlas_in_mni": atlas_in_mni,
        "all_classes": all_classes(design) if dataset.targets.classes else [],
        "columns": _other_columns(design, settings),
        "table": None if design.has_events else str(design.sources[0]),
        "scan_files": [os.path.relpath(image.path, settings.data) for image in design.images],
        "delay": settings.delay,
        "notes": [str(note) for note in dataset.notes if note.code not in _ON_SPACE],
        "questions": [asdict(question) for question in _column_questions(design, settings)],
    }
    tables = {
        "regions": pd.DataFrame({"label": list(names), "region": list(names.values())}).query("label > 0"),
        "samples": _samples(dataset),
        "ties": _ties(design, dataset, settings),
        **_timing(design),
    }
    return Content(summary, tables, images, alignment_text(dataset))


def _says_mni(settings: DataSettings) -> bool:
    """Whether the user's own atlas is in MNI space, by their word or its own."""
    if settings.atlas_space:
        return settings.atlas_space == "mni"
    path = Path(settings.atlas or "")
    return path.is_file() and open_image(path).says_mni


def _column_questions(design: Design, settings: DataSettings) -> list[Question]:
    """What would be asked about each other column, were it chosen as a confound."""
    rows, questions = select(design, settings).sample >= 0, []
    for name in _other_columns(design, settings):
        try:
            if design.columns[name][rows].notna().any():
                judge_confound(design, name, rows, settings)
        except InputError as error:
            if error.answers:
                questions.append(Question(str(error), error.answers, column=name))
    return questions


def _samples(dataset: Dataset) -> pd.DataFrame:
    targets = dataset.targets
    values = np.array(targets.classes)[targets.y] if targets.classes else targets.y
    return pd.DataFrame({"group": np.array(dataset.group_names)[targets.groups], "true": values})


def _timing(design: Design) -> dict[str, pd.DataFrame]:
    """Each scan's label and time (its number, where no TR is known), and the events."""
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
    return {"scans": scans} | ({"events": pd.concat(events).rename(columns={"target": "class"})} if events else {})


def _other_columns(design: Design, settings: DataSettings) -> list[str]:
    """Those that are neither the target nor the group, and so could be confounds."""
    taken = matching(design.columns, [design.group_name, *([settings.target] if settings.target else TARGET_NAMES)])
    return [name for name in design.columns if name not in taken]


def _ties(design: Design, dataset: Dataset, settings: DataSettings) -> pd.DataFrame:
    """Each column's canonical correlation with the target: |r| for two numbers, η for a number and classes."""
    cells = design.columns.iloc[select(design, settings).first]
    rows = []
    for name in _other_columns(design, settings):
        known = cells[name].notna().to_numpy()
        if known.sum() < 3:
            continue
        try:
            categorical = judge_confound(design, name, design.rows.index.isin(cells.index), settings)
            coded = code_column(cells[name][known].tolist(), name, categorical).to_numpy()
        except InputError:  # a column that is in doubt is refused only if it is chosen
            continue
        if coded.shape[1] <= known.sum() / 2:
            shared = _directions(coded).T @ _directions(dataset.targets.coded[known])
            rows.append((name, np.linalg.norm(shared, 2) if shared.size else 0.0))
    return pd.DataFrame(rows, columns=["column", "tie"])


def _directions(values: Floats) -> Floats:
    varying = values[:, np.ptp(values, axis=0) > 0]
    return np.asarray(linalg.orth(varying - varying.mean(axis=0), rcond=1e-9)) if varying.size else varying
