"""From a source and the user's settings to a `Dataset`. Cheap checks come before any voxel is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...base.errors import InputError, listed
from ...base.notes import Note
from ...base.progress import SILENT, Progress
from ...settings import DataSettings
from ..dataset import Dataset
from ..formats.cells import key, natural
from ..formats.grid import Grid
from ..layouts.design import RUN_NAMES, Design
from ..layouts.people import check_subjects_apart
from ..layouts.unused_settings import idle_settings
from ..sampling.repeats import empty_map_notes, keep_people_together, odd_map_notes
from ..sampling.selection import Selection, select
from ..sampling.subgroups import subgroups_of
from ..sampling.target_loss import spare_target
from ..spaces import desikan
from ..targets import Targets
from .modality import ImagePlan, Part, require_no_volume, side_by_side, table_parts
from .source import FILES, Source


@dataclass(frozen=True)
class Outline:
    """What is known before any voxel is read."""

    targets: Targets
    region_names: list[str]
    grid: Grid | None  # if the data are volumes of one kind
    is_surface: bool  # whether they are surfaces of one kind


Check = Callable[[Outline], object]
_IMAGES = "images"  # their modality beside a table's measures, where nothing names it


def load_dataset(
    settings: DataSettings,
    progress: Progress = SILENT,
    check: Check | None = None,
    source: Source = FILES,
    design: Design | None = None,
) -> Dataset:
    """Data to train on. `check` may refuse them before the long reading starts."""
    design = design or source.design(settings)
    selection = select(design, settings)
    _check_groups(design, selection)
    return _load(settings, source, design, selection, progress, check, keep_constant=False)


def load_new_data(
    settings: DataSettings, design: Design, progress: Progress = SILENT, source: Source = FILES
) -> Dataset:
    """Data that are only predicted. They may be one group or class, and may agree in some voxels, as lesions do."""
    selection = select(design, settings, predicted_only=True)
    return _load(settings, source, design, selection, progress, None, keep_constant=design.kind == "maps")


def _load(
    settings: DataSettings,
    source: Source,
    design: Design,
    selection: Selection,
    progress: Progress,
    check: Check | None,
    keep_constant: bool,
) -> Dataset:
    notes = source.notes(settings) + idle_settings(design, settings)
    targets, group_names = _targets(design, selection)
    if np.ptp(selection.y):
        design = spare_target(design, selection, settings)
    notes += design.notes + selection.notes + _design_notes(design, targets)
    subgroups = subgroups_of(design, selection.first, settings)
    plans = _image_plans(settings, source, design, selection)
    parts = table_parts(design.features, selection, keep_constant) if design.features else {}
    if clashing := plans.keys() & parts.keys():
        raise InputError(f"{listed(clashing)} is both a kind of image and a measure of the features. Rename the first.")
    for note in (note for note in design.notes if note.code == "features"):
        progress.announce(note)
    if check:
        check(_outline(targets, plans, parts))
    for number, (name, plan) in enumerate(plans.items()):
        parts[name] = plan.read(progress.part(number / len(plans), (number + 1) / len(plans)), keep_constant)

    whole = side_by_side(parts)
    names = tuple(design.rows["name"].iloc[selection.first])
    dataset = Dataset(
        X=whole.X,
        targets=targets,
        regions=whole.regions,
        space=whole.space,
        sample_names=names,
        group_names=group_names,
        target_name=design.target_name,
        group_name=design.group_name,
        atlas_name=whole.atlas_name,
        atlas_digest=whole.atlas_digest,
        mask_source=whole.mask_source,
        notes=tuple(dict.fromkeys(notes + whole.notes + _processing_notes(design, settings))),
        files=(*whole.files, *design.sources),
        digests=whole.digests,
        people=tuple(design.rows["person"].iloc[selection.first]) if "person" in design.rows else (),
        subgroups=subgroups,
    )
    if not targets.timed:
        dataset = dataset.noting(empty_map_notes(dataset, settings) + odd_map_notes(dataset, settings))
        dataset = keep_people_together(dataset, settings)
    return source.finish(dataset)


def _image_plans(settings: DataSettings, source: Source, design: Design, selection: Selection) -> dict[str, ImagePlan]:
    """By modality."""
    if not design.images:
        require_no_volume(settings, "tables")
        if (settings.atlas or "none").lower() not in ("none", desikan.NAME):
            raise InputError("A table's columns are its regions, so it takes no ⟦atlas⟧. Leave that out.")
        return {}
    is_alone = not (design.other_images or design.features)
    plans = {design.modality or ("" if is_alone else _IMAGES): ImagePlan.of(settings, source, design, selection)}
    for other in design.other_images:
        first, sample = other.rows[selection.first].to_numpy(), np.full(len(other.design.rows), -1)
        sample[first] = np.arange(len(first))
        own = replace(other.design, masks=design.masks, anatomy=design.anatomy)
        plans[other.modality] = ImagePlan.of(settings, source, own, replace(selection, sample=sample, first=first))
    return plans


def _outline(targets: Targets, plans: dict[str, ImagePlan], tables: dict[str, Part]) -> Outline:
    names = [name for plan in plans.values() for name in plan.anatomy.region_names]
    names += [name for part in tables.values() for name in part.regions.names]
    scan = next(iter(plans.values())).scans[0] if len(plans) == 1 and not tables else None
    return Outline(targets, names, scan.grid if scan and not scan.surface else None, bool(scan and scan.surface))


def _targets(design: Design, selection: Selection) -> tuple[Targets, tuple[str, ...]]:
    rows = design.rows.iloc[selection.first]
    names = sorted(set(rows["group"]), key=natural)
    timed = design.kind == "timeseries"
    blocks = rows.groupby(["run", "block"], sort=False).ngroup().to_numpy() if timed else np.arange(len(rows))
    groups = pd.Index(names).get_indexer(rows["group"])
    targets = Targets(selection.y, selection.classes, groups, blocks, timed, selection.confounds, design.has_trials)
    return targets, tuple(names)


def _check_groups(design: Design, selection: Selection) -> None:
    targets, names = _targets(design, selection)
    if len(names) < 2 and key(design.group_name) in RUN_NAMES:
        raise InputError(
            f"There is only one run ({names[0]}), and one run cannot be cross-validated: its samples share their "
            "noise, so holding some out would score too high. What would work is two runs or more (if a first-level "
            "model joined them, estimate each condition in each run); a folder of several subjects, holding out "
            "subjects with ⟦group subject⟧; or a model trained on other data, applied to this run."
        )
    if len(names) < 2:
        raise InputError(
            f"All samples are in one group ({design.group_name} {names[0]}), so none can be held out. "
            "At least two runs or subjects are needed; check ⟦group⟧."
        )
    if not design.has_events:
        check_subjects_apart(design.columns.iloc[selection.first], targets, design.group_name)


def _design_notes(design: Design, targets: Targets) -> list[Note]:
    positive = f", with {targets.classes[0]} as the positive class" if len(targets.classes) == 2 else ""
    text = f"The target is {design.target_name}{positive}. Samples are grouped by {design.group_name}."
    notes = [Note("design", text)]
    if not targets.task.categorical and not targets.timed and len(targets.y) > targets.n_groups:
        tested = "differences between groups, by their means" if targets.between else "changes within groups only"
        notes.append(Note("design", f"Permutations and the region test concern {tested}.", "step"))
    return notes


def _processing_notes(design: Design, settings: DataSettings) -> list[Note]:
    steps = [f"The images were smoothed with a {settings.smooth:g} mm FWHM Gaussian."] if settings.smooth else []
    if settings.samples == "betas":
        steps.append("Samples are GLM betas for each run and condition (z-scored runs, Glover response, linear drift).")
    elif settings.samples == "trials":
        steps.append(
            "Samples are betas for each event, by least squares separate: a GLM of the z-scored run with the event, "
            "each condition's other events (Glover response), linear drift and any confounds."
        )
    elif design.kind == "timeseries":
        averaged = " Samples are block means." if settings.samples == "blocks" else ""
        steps.append(f"Each voxel was detrended and z-scored within each of {len(design.runs)} runs.{averaged}")
    return [Note("processing", text, "step") for text in steps]
