"""From a source and the user's settings to a `Dataset`. Cheap checks come before any voxel is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...base.arrays import Ints
from ...base.errors import InputError, listed
from ...base.notes import Note
from ...base.progress import SILENT, Progress
from ...base.workers import SERIAL, Workers
from ...settings import DataSettings
from ..dataset import Dataset
from ..formats.cells import name_key, natural_sort_key
from ..formats.images import Image
from ..inputs.images import ImagePlan
from ..inputs.kind import ChosenSamples, Plan
from ..inputs.modality import join_modalities
from ..inputs.registry import INPUTS
from ..layouts.design import RUN_NAMES, Design
from ..layouts.people import check_subjects_apart
from ..layouts.unused_settings import check_unused_settings
from ..sampling.odd_maps import empty_map_notes, odd_map_notes
from ..sampling.repeats import keep_people_together
from ..sampling.selection import Selection, select
from ..sampling.subgroups import subgroups_of
from ..sampling.target_loss import fit_cleaning_to_target
from ..spaces.networks import find_networks
from ..spaces.space import Space
from ..targets import Targets
from .source import FILES, Source


@dataclass(frozen=True)
class Outline:
    """What is known before any voxel is read."""

    targets: Targets
    region_names: list[str]
    scan: Image | None  # the first, if the data are images of one kind


Check = Callable[[Outline], object]


def load_dataset(
    settings: DataSettings,
    progress: Progress = SILENT,
    check: Check | None = None,
    source: Source = FILES,
    design: Design | None = None,
    workers: Workers = SERIAL,
) -> Dataset:
    """Load data to train on. `check` may refuse them before the long reading starts."""
    design = design or source.design(settings)
    selection = select(design, settings)
    _check_groups(design, selection)
    return _load(
        ChosenSamples(settings, source, design, selection, keep_constant=False, workers=workers),
        source,
        progress,
        check,
    )


def load_new_data(
    settings: DataSettings,
    design: Design,
    progress: Progress = SILENT,
    source: Source = FILES,
    trained_space: Space | None = None,
) -> Dataset:
    """Load data that are only predicted.

    They may be one group or class or have no target, and may agree in some voxels, as lesions do.
    """
    selection = select(design, settings, predicted_only=True)
    samples = ChosenSamples(settings, source, design, selection, design.kind == "maps", trained_space=trained_space)
    return _load(samples, source, progress, None)


def _load(samples: ChosenSamples, source: Source, progress: Progress, check: Check | None) -> Dataset:
    """Plan every modality, read them, and join them into a data set that has been checked for odd and repeated maps."""
    settings, design, selection = samples.settings, samples.design, samples.selection
    notes = source.notes(settings) + check_unused_settings(design, settings)
    targets, group_names = _targets(design, selection)
    if targets.is_known.all() and np.ptp(selection.y):
        design = fit_cleaning_to_target(design, selection, settings)
    notes += design.notes + selection.notes + _design_notes(design, targets)
    subgroups = subgroups_of(design, selection.first_row, settings)
    plans = _plan_modalities(replace(samples, design=design))
    for note in design.notes:
        if note.code == "features" and not settings.predicts_unlabelled:  # a model chooses its own features
            progress.announce(note)
    if check:
        check(_outline(targets, list(plans.values())))
    modalities = {}
    for number, (name, plan) in enumerate(plans.items()):
        modalities[name] = plan.read(progress.part(number / len(plans), (number + 1) / len(plans)))

    features = join_modalities(modalities)
    if features.kept_samples is not None and len(features.kept_samples) < len(selection.y):
        selection = selection.take(features.kept_samples)
        targets, group_names = _targets(design, selection)
        subgroups = subgroups_of(design, selection.first_row, settings)
    names = tuple(design.rows["name"].iloc[selection.first_row])
    dataset = Dataset(
        X=features.X,
        gaps=features.gaps,
        targets=replace(targets, covariances=features.covariances),
        networks=find_networks(
            (features.regions.names[region] for region in features.regions.named), features.networks
        ),
        regions=features.regions,
        space=features.space,
        sample_names=names,
        group_names=group_names,
        target_name=design.target_name,
        group_name=design.group_name,
        atlas_name=features.atlas_name,
        atlas_digest=features.atlas_digest,
        mask_source=features.mask_source,
        notes=tuple(dict.fromkeys(notes + features.notes + _processing_notes(design, settings))),
        files=(*features.files, *design.sources),
        digests=features.digests,
        people=tuple(design.rows["person"].iloc[selection.first_row]) if "person" in design.rows else (),
        subgroups=subgroups,
        columns=design.columns.iloc[selection.first_row].reset_index(drop=True),
    )
    if not targets.timed:
        dataset = dataset.with_notes(empty_map_notes(dataset, settings) + odd_map_notes(dataset, settings))
        dataset = keep_people_together(dataset, settings)
    return source.finish(dataset)


def _plan_modalities(samples: ChosenSamples) -> dict[str, Plan]:
    """Ask every kind of input for its share of the data, by the modalities' names."""
    plans: dict[str, Plan] = {}
    for kind in INPUTS:
        plans_of_kind = kind.plan(samples)
        if clashing := plans.keys() & plans_of_kind.keys():
            raise InputError(
                f"{listed(clashing)} is both a kind of image and a measure of the features. Rename the first."
            )
        plans |= plans_of_kind
    return plans


def _outline(targets: Targets, plans: list[Plan]) -> Outline:
    region_names = [name for plan in plans for name in plan.region_names]
    first, *others = plans
    scan = first.scans[0] if isinstance(first, ImagePlan) and not others else None
    return Outline(targets, region_names, scan)


def _targets(design: Design, selection: Selection) -> tuple[Targets, tuple[str, ...]]:
    """Collect the chosen samples' targets, groups and blocks. Also return the groups' names."""
    rows = design.rows.iloc[selection.first_row]
    names = sorted(set(rows["group"]), key=natural_sort_key)
    timed = design.kind == "timeseries"
    blocks = (
        rows.groupby(["run", "block"], sort=False).ngroup().to_numpy() if timed else _untimed_blocks(rows, selection)
    )
    groups = pd.Index(names).get_indexer(rows["group"])
    targets = Targets(
        selection.y,
        selection.classes,
        groups,
        blocks,
        timed,
        selection.confounds,
        design.has_trials,
        sites=selection.sites,
    )
    return targets, tuple(names)


def _untimed_blocks(rows: pd.DataFrame, selection: Selection) -> Ints:
    """Make each sample a block. But where groups hold several people, a person's samples of a class are one."""
    if "person" not in rows or rows["person"].isna().any() or rows.groupby("group")["person"].nunique().max() < 2:
        return np.arange(len(rows))
    cells = rows[["group", "person"]].assign(target=selection.y if selection.classes else 0)
    return np.asarray(cells.groupby(list(cells), sort=False).ngroup())


def _check_groups(design: Design, selection: Selection) -> None:
    """Refuse data whose groups cannot be held out: there is only one, or they split a subject."""
    targets, names = _targets(design, selection)
    if len(names) < 2 and name_key(design.group_name) in RUN_NAMES:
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
        check_subjects_apart(design.columns.iloc[selection.first_row], targets, design.group_name)


def _design_notes(design: Design, targets: Targets) -> list[Note]:
    if not targets.is_known.all():
        return []
    positive = f", with {targets.classes[0]} as the positive class" if len(targets.classes) == 2 else ""
    text = f"The target is {design.target_name}{positive}. Samples are grouped by {design.group_name}."
    notes = [Note("design", text)]
    if not targets.task.categorical and not targets.timed and len(targets.y) > targets.n_groups:
        tested = (
            "differences between groups, by their means" if targets.is_between_groups else "changes within groups only"
        )
        notes.append(Note("design", f"Permutations and the region test concern {tested}.", "step"))
    return notes


def _processing_notes(design: Design, settings: DataSettings) -> list[Note]:
    """Describe the smoothing and how samples were made, for the methods paragraph."""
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
