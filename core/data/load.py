"""From the user's files and settings to a `Dataset`. Cheap checks come before any voxel is read."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.align import check_register, fit_alignment, read_alignment
from core.data.archive import unpack
from core.data.atlas import NAMED, Atlas, label_voxels, named_atlas
from core.data.dataset import Dataset, Regions, Space, Targets
from core.data.design import Design
from core.data.folder import natural
from core.data.grid import Grid
from core.data.images import Image, open_image
from core.data.layouts import describe, idle_settings
from core.data.orientation import require_sides
from core.data.own_atlas import own_atlas
from core.data.repeats import empty_map_notes, keep_people_together
from core.data.selection import Selection, select
from core.data.subjects import SUBJECT_NAMES, check_subjects_apart
from core.data.tables import matching
from core.data.target_loss import spare_target
from core.data.voxels import check_grids, images_to_read, read_voxels
from core.errors import InputError
from core.notes import Note
from core.progress import SILENT, Progress
from core.settings import DataSettings

SIMULATED = "SIMULATED"  # a file of this name marks a folder of simulated data, and holds its note
S = TypeVar("S", bound=DataSettings)
_WAYS_FORWARD = (
    "If the scans are in MNI space, say so with ⟦space mni⟧. If they are in native space, use ⟦align⟧, "
    "or give an atlas in that space with ⟦atlas FILE⟧, or ⟦atlas none⟧ for voxel maps only."
)


@contextmanager
def unpacked(settings: S) -> Iterator[S]:
    """The same settings, with a zip archive replaced by a temporary folder of its files."""
    if settings.data.suffix.lower() != ".zip" or not settings.data.is_file():
        yield settings
        return
    with tempfile.TemporaryDirectory(prefix="regionlens-") as temporary:
        folder = Path(temporary, settings.data.name)  # so that messages name the archive
        folder.mkdir()
        unpack(settings.data, folder)
        yield settings.but(data=folder, confine=folder)


def load_dataset(
    settings: DataSettings,
    progress: Progress = SILENT,
    check: Callable[[Targets, int], object] | None = None,
    design: Design | None = None,
    only_predicted: bool = False,
) -> Dataset:
    """`check(targets, the atlas's number of regions)` may refuse the design before the long reading starts.

    Data that are `only_predicted` train no model, so they may be one group, and have maps that agree in some voxels.
    """
    design = design or describe(settings)
    notes = _simulation_notes(settings) + idle_settings(design, settings)
    selection = select(design, settings)
    targets, group_names = _targets(design, selection)
    if not only_predicted:
        _check_groups(design, selection, targets, group_names)
    design = spare_target(design, selection, settings)
    images = images_to_read(design, selection)
    grid = images[0].grid
    notes += design.notes + selection.notes + _design_notes(design, targets)
    notes += require_sides([(image.path, image.sides) for image in images], settings.orientation) + check_grids(images)
    mni, space_notes = _is_mni(images, settings)
    atlas, atlas_notes = _atlas(settings, images[0], mni)
    if check:
        check(targets, len(atlas.names) if atlas else 0)

    reading, keep_constant = progress.part(0, 0.5 if settings.align else 1), only_predicted and not targets.timed
    found = read_voxels(design, selection, settings, reading, keep_constant)
    alignment, alignment_notes = _alignment(design, settings, found.mean, grid, progress.part(0.5, 1))
    notes += space_notes + atlas_notes + found.notes + alignment_notes
    voxels = np.flatnonzero(found.mask)[found.valid]
    labels: Ints = np.zeros(len(voxels), int)
    names: dict[int, str] = {}
    if atlas:
        if alignment is not None and atlas.in_mni:
            atlas = atlas.moved(alignment)
            notes.append(Note("atlas-space", f"The atlas {atlas.name} was carried from MNI space into the data's."))
        labels, names, label_notes = label_voxels(atlas, grid, voxels, settings)
        notes += label_notes
    order = np.argsort(labels, kind="stable")
    dataset = Dataset(
        X=found.X.take(np.flatnonzero(found.valid)[order], axis=1),
        targets=targets,
        regions=Regions.of(labels[order], names),
        space=Space(
            grid,
            voxels[order],
            images[0].stored,
            found.mean,
            mni,
            atlas.name if atlas else None,
            alignment,
            found.source,
        ),
        sample_names=tuple(design.rows["name"].iloc[selection.first]),
        group_names=group_names,
        target_name=design.target_name,
        group_name=design.group_name,
        notes=tuple(dict.fromkeys(notes + _processing_notes(design, settings))),
        files=(
            *(file for image in images for file in image.files),
            *design.sources,
            *found.mask_files,
            *(atlas.files if atlas else ()),
            *filter(None, [settings.alignment or (_anatomy(design, settings) if settings.align else None)]),
        ),
        people=_people(design, selection),
    )
    if targets.timed:
        return dataset
    return keep_people_together(dataset.noting(empty_map_notes(dataset, settings)), settings)


def _simulation_notes(settings: DataSettings) -> list[Note]:
    marker = settings.data / SIMULATED
    return [Note("simulated", marker.read_text().strip(), "notice")] if marker.is_file() else []


def _people(design: Design, selection: Selection) -> tuple[str | None, ...]:
    columns = matching(design.columns, SUBJECT_NAMES)
    return tuple(design.columns[columns[0]].iloc[selection.first]) if columns else ()


def _targets(design: Design, selection: Selection) -> tuple[Targets, tuple[str, ...]]:
    rows = design.rows.iloc[selection.first]
    names = sorted(set(rows["group"]), key=natural)
    timed = design.kind == "timeseries"
    blocks = rows.groupby(["run", "block"], sort=False).ngroup().to_numpy() if timed else np.arange(len(rows))
    groups = pd.Index(names).get_indexer(rows["group"])
    return Targets(selection.y, selection.classes, groups, blocks, timed, selection.confounds), tuple(names)


def _check_groups(design: Design, selection: Selection, targets: Targets, names: tuple[str, ...]) -> None:
    if len(names) < 2:
        raise InputError(
            f"All samples are in one group ({design.group_name} {names[0]}), so none can be held out. "
            "At least two runs or subjects are needed; check ⟦group⟧."
        )
    if not design.has_events:
        check_subjects_apart(design.columns.iloc[selection.first], targets, design.group_name)


def _design_notes(design: Design, targets: Targets) -> list[Note]:
    positive = f", with {targets.classes[0]} as the positive class" if len(targets.classes) == 2 else ""
    notes = [
        Note("design", f"The target is {design.target_name}{positive}. Samples are grouped by {design.group_name}.")
    ]
    if not targets.classes and not targets.timed and len(targets.y) > targets.groups.max() + 1:
        tested = "differences between groups, by their means" if targets.between else "changes within groups only"
        notes.append(Note("design", f"Permutations and the region test concern {tested}.", "step"))
    return notes


def _is_mni(images: list[Image], settings: DataSettings) -> tuple[bool, list[Note]]:
    if settings.is_aligned and settings.space == "mni":
        raise InputError("⟦align⟧ is for scans in native space, but ⟦space⟧ says MNI. Leave out one of them.")
    files_say = all(image.says_mni for image in images)
    if settings.says_native or not (files_say or settings.space == "mni"):
        return False, []
    return True, [Note("space", f"The scans are in MNI space, as {'their files say' if files_say else 'you said'}.")]


def _atlas(settings: DataSettings, scan: Image, mni: bool) -> tuple[Atlas | None, list[Note]]:
    """An MNI atlas is used only on scans known to be in MNI space: overlap cannot tell."""
    fits_mni = mni or settings.is_aligned
    name = (settings.atlas or ("aal" if fits_mni else "none")).lower()
    if name == "none":
        notes = []
        if settings.atlas_labels:
            text = "⟦atlas_labels⟧ had no effect, since it needs your own atlas image in ⟦atlas⟧."
            notes.append(Note("idle-setting", text, "warning"))
        if settings.atlas is None:
            text = f"No atlas was used, since nothing says that the scans are in MNI space. {_WAYS_FORWARD}"
            notes.append(Note("no-atlas", text))
        return None, notes
    if name not in NAMED:
        return own_atlas(Path(settings.atlas or ""), scan, mni, settings)
    if not fits_mni:
        reason = "these scans are in native space" if settings.space else "the files do not say that the scans are"
        raise InputError(
            f"The atlas {name} is in MNI space, but {reason}. It would give wrong anatomy. {_WAYS_FORWARD}"
        )
    if settings.atlas_labels:
        raise InputError(f"⟦atlas_labels⟧ is for your own atlas image; {name} has its own names. Leave it out.")
    return named_atlas(name), []


def _anatomy(design: Design, settings: DataSettings) -> Path | None:
    return settings.anatomy or design.anatomy


def _alignment(
    design: Design, settings: DataSettings, mean: Floats, grid: Grid, progress: Progress
) -> tuple[Floats | None, list[Note]]:
    if settings.alignment:
        note = Note("alignment", f"The affine from MNI space to the data's was read from {settings.alignment.name}.")
        return read_alignment(settings.alignment), [note]
    if not settings.align:
        return None, []
    volume, own, source, notes = mean, grid, "the mean image", []
    if anatomy := _anatomy(design, settings):
        image = open_image(anatomy, settings.orientation)
        volume, own, source = image.single("an anatomical image"), image.grid, anatomy.name
        notes += require_sides([(anatomy, image.sides)], settings.orientation)
        notes.append(Note("anatomy", f"{source} was taken to be in register with the scans."))
    matrix, fit = fit_alignment(volume, own, source, progress)
    if anatomy:
        check_register(mean, grid, matrix, source)
    text = f"The MNI template was registered to {source} (affine; fit {fit:.2f}). Check the overlay."
    return matrix, [*notes, Note("alignment", text)]


def _processing_notes(design: Design, settings: DataSettings) -> list[Note]:
    steps = [f"The images were smoothed with a {settings.smooth:g} mm FWHM Gaussian."] if settings.smooth else []
    if settings.samples == "betas":
        steps.append("Samples are GLM betas for each run and condition (z-scored runs, Glover response, linear drift).")
    elif design.kind == "timeseries":
        averaged = " Samples are block means." if settings.samples == "blocks" else ""
        steps.append(f"Each voxel was detrended and z-scored within each of {len(design.runs)} runs.{averaged}")
    return [Note("processing", text, "step") for text in steps]
