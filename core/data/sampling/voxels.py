"""Reading the samples' voxels, a volume at a time, keeping only those inside the mask."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array, Bools, Floats, mean_by, recode
from ...base.errors import InputError, counted, short_paths
from ...base.limits import require_memory
from ...base.notes import Note
from ...base.progress import Progress
from ...settings import DataSettings
from ..coverage import Gaps, fill_with_means
from ..formats.grid import Grid, resample
from ..formats.images import Image, as_nifti
from ..layouts.design import SAMPLE, Design
from ..spaces.masking import epi_mask, read_mask
from ..spaces.space import Nouns
from ..spaces.surface import SurfaceSpace
from ..spaces.volume import VolumeSpace
from .betas import run_betas, trial_betas
from .cleaning import clean_run
from .repeats import copied_run_notes
from .selection import Selection

# With no mask, the voxels of the first few maps are read. If that misses more than a small share of the voxels that
# most maps have, all maps are read again.
_FIRST_MAPS = 3
_MAX_SHARE_MISSED = 0.005
_ZERO_ADVICE = (
    "With no mask, 0 counts as a gap. If it is a real value, as in thresholded, lesion or tissue maps, give a "
    "brain mask with ⟦mask⟧. "
)
_EXCERPT_VOXELS = 256


@dataclass(frozen=True)
class Voxels:
    """The samples' values within a mask, with what was learnt while they were read."""

    X: Floats  # (samples, voxels in the mask), float32, with any gaps filled
    mask: Bools  # on the grid
    gaps: Gaps  # of the maps or runs, among the voxels in the mask
    mean: Floats  # the mean image
    source: str | None  # where the mask came from, in words
    notes: list[Note]


def rows_to_read(design: Design, selection: Selection) -> Bools:
    """Mark the rows to read: those of the samples, or for time series every scan of their runs.

    Cleaning a run uses all of its scans, rest included.
    """
    wanted = selection.sample_of_row >= 0
    if design.kind == "timeseries":
        return np.asarray(design.rows["run"].isin(design.rows["run"][wanted]))
    return wanted


def images_to_read(design: Design, selection: Selection) -> list[Image]:
    """List the images to read, led by one with the commonest field of view.

    The first image sets the grid, and one cropped image must not crop the others.
    """
    images = [design.images[i] for i in np.unique(design.image_of_row[rows_to_read(design, selection)])]
    counts = Counter(image.stored.size for image in images)
    first = max(images, key=lambda image: (counts[image.stored.size], image.stored.size))
    return [first, *(image for image in images if image is not first)]


def check_grids(images: list[Image]) -> list[Note]:
    """Refuse images whose grids differ from the first's by more than cropping or padding, and note any cropping."""
    first, grid = images[0], images[0].grid
    _check_surfaces(images)
    others = [image for image in images if not grid.same_as(image.grid)]
    for image in others:
        if not grid.shares_lattice(image.grid):
            raise InputError(
                f"{image.path.name} ({image.grid.describe()}) is not on the grid of {first.path.name} "
                f"({grid.describe()}): their voxels lie at different places. Register all images to one grid, or, if "
                "they are different subjects' in their own spaces, analyse each alone with ⟦subject all⟧."
            )
    text = f"Cropped or padded {counted(len(others), 'image')} to the field of view of {first.path.name}."
    return [Note("cropped", text)] if others else []


def _check_surfaces(images: list[Image]) -> None:
    """Refuse a mixture of volumes and surfaces, or of surfaces with different vertices."""
    first = images[0]
    for image in images:
        if image.surface is None and first.surface is None:
            continue
        if image.surface and first.surface and image.surface.same_as(first.surface):
            continue
        actual, expected = _describe_features(image), _describe_features(first)
        if actual == expected:
            expected = f"others of {expected}"
        raise InputError(
            f"{image.path.name} has {actual}, but {first.path.name} has {expected}. "
            "Resample all to one mesh, with both hemispheres. Different kinds of image need a column 'modality'."
        )


def _describe_features(image: Image) -> str:
    return image.surface.describe() if image.surface else "a volume's voxels"


def read_voxels(
    design: Design, selection: Selection, mask_images: list[Image], settings: DataSettings, progress: Progress
) -> Voxels:
    """Read the samples within the overlap of `mask_images`, or with none, within a mask made from the images."""
    is_series = design.kind == "timeseries"
    wanted = rows_to_read(design, selection)
    scan = images_to_read(design, selection)[0]
    grid, nouns = scan.grid, nouns_of(scan)

    if mask_images:
        mask = _overlap_of_masks(mask_images, scan, settings)
    elif is_series and scan.surface:
        mask = _Mask(np.ones(grid.shape, bool), "the surface", [])
    elif is_series:
        mask = _mask_from_mean_scan(design, wanted, grid, progress.part(0, 0.4))
        progress = progress.part(0.4, 1)
    else:
        mask = _mask_from_first_maps(design, wanted, grid)

    def read_within(voxels: Bools) -> _Reader:
        longest_run = design.rows["run"].value_counts().max() if is_series else 0
        n_bytes = 4.0 * voxels.sum() * (2 * len(selection.y) + longest_run)
        require_memory({"use a smaller mask, or fewer samples": n_bytes})
        reader = _Reader(design, selection, settings, voxels, zero_is_missing=not mask.source)
        for row, volume in _read_volumes(design, wanted, grid, progress):
            reader.add(row, volume, grid)
        return reader

    reader = read_within(mask.voxels)
    is_needed = reader.times_present > (0 if settings.predicts_unlabelled else wanted.sum() / 2)
    n_negligible = 0 if settings.predicts_unlabelled else _MAX_SHARE_MISSED * is_needed.sum()
    if not mask.source and (is_needed & ~mask.voxels).sum() > n_negligible:
        mask = mask._replace(voxels=mask.voxels | is_needed)
        reader = read_within(mask.voxels)

    gaps = reader.gaps(nouns.feature)
    notes = [
        *mask.notes,
        *gaps.check(),
        *_mask_notes(reader, gaps, mask.source, nouns.features),
        *copied_run_notes(reader.excerpts, [run.name for run in design.runs], settings),
    ]
    if gaps.are_kept or "gaps" in settings.confirm:
        fill_with_means(reader.X)
    return Voxels(reader.X, mask.voxels, gaps, reader.total / wanted.sum(), mask.source, notes)


class _Mask(NamedTuple):
    voxels: Bools  # on the grid
    source: str | None  # where it came from, in words; None if it is only where the first maps have values
    notes: list[Note]


def _overlap_of_masks(images: list[Image], scan: Image, settings: DataSettings) -> _Mask:
    """Intersect the masks on the scan's grid. Ask if some of them lack much of what the others have."""
    masks = [read_mask(image, scan, settings) for image in images]
    names = short_paths(image.path for image in images)
    outside = np.array([~mask.voxels.ravel() for mask in masks])
    overlap = Gaps(outside, names, "mask", "voxel", settings.confirm, advice="⟦mask⟧ chooses another. ")
    overlap.check()
    source = f"the mask {images[0].path.name}" if len(masks) == 1 else f"the overlap of {len(masks)} masks"
    notes = [note for mask in masks for note in mask.notes]
    return _Mask(overlap.kept.reshape(scan.grid.shape), source, notes)


def _mask_from_mean_scan(design: Design, wanted: Bools, grid: Grid, progress: Progress) -> _Mask:
    total = sum(np.nan_to_num(volume.astype(float)) for _, volume in _read_volumes(design, wanted, grid, progress))
    return _Mask(epi_mask(total / wanted.sum(), grid), "nilearn's EPI mask", [])


def _mask_from_first_maps(design: Design, wanted: Bools, grid: Grid) -> _Mask:
    first_maps = itertools.islice(_read_volumes(design, wanted, grid, Progress()), _FIRST_MAPS)
    in_any = np.logical_or.reduce([_has_value(volume) for _, volume in first_maps])
    return _Mask(in_any, None, [])


class _Reader:
    """A collector of volumes, which come in order. It fills `X` as each map arrives, or each run is complete."""

    def __init__(
        self, design: Design, selection: Selection, settings: DataSettings, mask: Bools, zero_is_missing: bool
    ) -> None:
        self.design, self.selection, self.settings = design, selection, settings
        self.zero_is_missing = zero_is_missing
        self.mask_index = np.ravel_multi_index(np.nonzero(mask), mask.shape, order="F")  # as files order voxels
        self.X = np.zeros((len(selection.y), mask.sum()), np.float32)
        self.missing_in_run: dict[int, Bools] = {}
        self.flat_in_a_run = np.zeros(mask.sum(), bool)
        self.total = np.zeros(mask.shape, order="F")
        self.times_present = np.zeros(mask.shape, np.int32, order="F")
        self.pending_scans: dict[int, list[Array]] = {}  # run → its masked scans so far
        self.excerpts: dict[int, Floats] = {}  # run → (scans, a few voxels), to find copies by

    def add(self, row: int, volume: Array, grid: Grid) -> None:
        """Take the volume of the design's `row`: count it towards the mean image, smooth it and mask it."""
        present = _has_value(volume) if self.zero_is_missing else np.isfinite(volume)
        np.add(self.total, volume, out=self.total, where=present)
        self.times_present += present
        if self.settings.smooth:
            volume = _smooth(volume, present, grid, self.settings.smooth)
        with np.errstate(over="ignore"):  # what single precision cannot hold counts as infinite
            values = volume.ravel("F").take(self.mask_index).astype(np.float32)
        is_usable = present.ravel("F").take(self.mask_index) & np.isfinite(values)
        values[~is_usable] = np.nan
        if self.design.kind == "maps":
            self.X[self.selection.sample_of_row[row]] = values
            return
        run_of_row = self.design.rows["run"].to_numpy()
        run = run_of_row[row]
        self.pending_scans.setdefault(run, []).append(values)
        is_last_of_run = run not in run_of_row[row + 1 :]
        if is_last_of_run:
            scans = np.array(self.pending_scans.pop(run))
            self._finish_run(run, scans, self.selection.sample_of_row[run_of_row == run])

    def gaps(self, noun: str) -> Gaps:
        """Describe which maps, or which runs, lack which voxels. `noun` is what a voxel is called."""
        confirmed = self.settings.confirm
        if self.design.kind == "timeseries":
            runs = [self.design.runs[number].name for number in self.missing_in_run]
            return Gaps(np.array(list(self.missing_in_run.values())), runs, "run", noun, confirmed)

        def leave_out(names: list[str]) -> dict[str, list[str]]:
            return {"drop": [f"{SAMPLE}={name}" for name in names]}

        maps = self.design.rows["name"].iloc[self.selection.first_row].tolist()
        advice = _ZERO_ADVICE if self.zero_is_missing else ""
        return Gaps(
            np.isnan(self.X), maps, "map", noun, confirmed, leave_out, advice, self.settings.predicts_unlabelled
        )

    def _finish_run(self, number: int, scans: Array, sample: Array) -> None:
        """Turn a run's (scans, voxels) into its rows of `X`. `sample` has each scan's sample, or -1."""
        self.missing_in_run[number] = np.asarray(np.isnan(scans).any(axis=0))
        scans[:, self.missing_in_run[number]] = 0  # which is the mean of a cleaned run
        run, used = self.design.runs[number], sample >= 0
        samples = np.unique(sample[used])
        self.flat_in_a_run |= np.ptp(scans, axis=0) == 0
        self.excerpts[number] = scans[:, :: 1 + scans.shape[1] // _EXCERPT_VOXELS].astype(float)
        if self.settings.samples == "betas":
            conditions = self.design.rows["target"].iloc[self.selection.first_row[samples]].tolist()
            self.X[samples] = run_betas(scans, run, conditions)
        elif self.settings.samples == "trials":
            events = self.design.rows["block"].iloc[self.selection.first_row[samples]].tolist()
            self.X[samples] = trial_betas(scans, run, events, by_condition=bool(self.selection.classes))
        else:
            clean_run(scans, run)
            self.X[samples] = mean_by(recode(sample[used]), scans[used])


def _has_value(volume: Array) -> Bools:
    """Mark the voxels that have a value. Where a map has no coverage, FSL and AFNI write 0, and SPM writes NaN."""
    present: Bools = np.isfinite(volume) & (volume != 0)
    return present


def _smooth(volume: Array, present: Bools, grid: Grid, fwhm: float) -> Floats:
    """Smooth over the voxels that are present, so that missing ones do not darken their neighbours."""
    from nilearn.image import smooth_img

    values_and_weights = np.stack([np.where(present, volume, 0), present], axis=-1, dtype=float)
    smoothed = np.asarray(smooth_img(as_nifti(values_and_weights, grid), fwhm).dataobj)
    return np.asarray(smoothed[..., 0] / np.maximum(smoothed[..., 1], 1e-12))


def _read_volumes(design: Design, wanted: Bools, grid: Grid, progress: Progress) -> Iterator[tuple[int, Array]]:
    """Yield (row, volume on `grid`) for each wanted row of the design, in order."""
    start = 0
    for image in design.images:
        if wanted[start : start + image.n_volumes].any():
            image_grid = image.grid
            is_on_grid = image_grid.same_as(grid)
            for row, volume in enumerate(image.volumes(), start):
                if not wanted[row]:
                    continue
                progress(row / len(wanted), "Reading images")
                if is_on_grid:
                    yield row, volume
                else:
                    yield row, resample(volume.astype(float), image_grid, grid, fill=np.nan)
        start += image.n_volumes


def nouns_of(scan: Image) -> Nouns:
    return SurfaceSpace.nouns if scan.surface else VolumeSpace.nouns


def _mask_notes(reader: _Reader, gaps: Gaps, source: str | None, features: str) -> list[Note]:
    """Note how many voxels are used, how many were left out, and how many are constant in some runs."""
    is_kept = gaps.kept
    n_kept = int(is_kept.sum())
    notes = []
    if source:
        notes.append(Note("mask-size", f"There are {len(is_kept):,} {features} in {source}."))
        if n_lost := len(is_kept) - n_kept:
            notes.append(Note("voxels", f"Left out {n_lost:,} {features} that are NaN or infinite in some samples."))
    else:
        n_lost = int(np.count_nonzero(reader.times_present)) - n_kept
        lost = f"; left out {n_lost:,} that are NaN or 0 in some" if n_lost else ""
        maps = "some" if gaps.are_kept else "every"
        notes.append(Note("voxels", f"With no mask, {n_kept:,} {features} have a value in {maps} map{lost}."))
    varies_overall = np.ptp(reader.X, axis=0) > 0
    if n_flat := int((is_kept & reader.flat_in_a_run & varies_overall).sum()):
        notes.append(Note("voxels", f"{n_flat:,} {features} are constant in some runs, and count as 0 there."))
    return notes
