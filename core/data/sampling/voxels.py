"""Read the samples' voxels, a volume at a time, keeping only those inside the mask."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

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
from .betas import run_betas, trial_betas
from .cleaning import clean_run
from .repeats import copied_run_notes
from .selection import Selection

_FIRST_MAPS = 3  # whose voxels are read, where there is no mask
_UNSEEN = 0.005  # of the usual voxels: if those maps lack more, all are read again
_ZERO_ADVICE = (
    "With no mask, 0 counts as a gap. If it is a real value, as in thresholded, lesion or tissue maps, give a "
    "brain mask with ⟦mask⟧. "
)
_EXCERPT_VOXELS = 256


@dataclass(frozen=True)
class Voxels:
    X: Floats  # (samples, voxels in the mask), float32, with any gaps filled
    mask: Bools  # on the grid
    gaps: Gaps  # of the maps or runs, among the voxels in the mask
    mean: Floats  # the mean image
    source: str | None  # where the mask came from, in words
    notes: list[Note]


def rows_to_read(design: Design, selection: Selection) -> Bools:
    """Those of the samples. Cleaning a time series uses every scan of their runs, rest included."""
    wanted = selection.sample >= 0
    if design.kind == "timeseries":
        return np.asarray(design.rows["run"].isin(design.rows["run"][wanted]))
    return wanted


def images_to_read(design: Design, selection: Selection) -> list[Image]:
    """The first has the commonest field of view, so that one cropped image does not crop the others."""
    images = [design.images[i] for i in np.unique(design.image_of_row[rows_to_read(design, selection)])]
    counts = Counter(image.stored.size for image in images)
    first = max(images, key=lambda image: (counts[image.stored.size], image.stored.size))
    return [first, *(image for image in images if image is not first)]


def check_grids(images: list[Image]) -> list[Note]:
    """The first image's grid is everyone's. The others may differ from it only by cropping or padding."""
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
    first = images[0]
    for image in images:
        is_same = (
            image.surface.same_as(first.surface) if image.surface and first.surface else image.surface is first.surface
        )
        if not is_same:
            found, expected = (own.surface.describe() if own.surface else "a volume's voxels" for own in (image, first))
            raise InputError(
                f"{image.path.name} has {found}, but {first.path.name} has "
                f"{'others of ' * (found == expected)}{expected}. "
                "Resample all to one mesh, with both hemispheres. Different kinds of image need a column 'modality'."
            )


def read_voxels(
    design: Design, selection: Selection, mask_images: list[Image], settings: DataSettings, progress: Progress
) -> Voxels:
    """Within the overlap of `mask_images`; with none, within a mask that is made from the images."""
    is_series, wanted = design.kind == "timeseries", rows_to_read(design, selection)
    scan = images_to_read(design, selection)[0]
    grid = scan.grid
    masks = [read_mask(image, scan, settings) for image in mask_images]
    notes = [note for own in masks for note in own.notes]

    if masks:
        names = short_paths(image.path for image in mask_images)
        outside = np.array([~own.voxels.ravel() for own in masks])
        overlap = Gaps(outside, names, "mask", "voxel", settings.confirm, advice="⟦mask⟧ chooses another. ")
        overlap.check()
        mask = overlap.kept.reshape(grid.shape)
        source = f"the mask {mask_images[0].path.name}" if len(masks) == 1 else f"the overlap of {len(masks)} masks"
    elif is_series and scan.surface:
        mask, source = np.ones(grid.shape, bool), "the surface"
    elif is_series:
        total = sum(np.nan_to_num(v.astype(float)) for _, v in _volumes(design, wanted, grid, progress.part(0, 0.4)))
        mask, source = epi_mask(total / wanted.sum(), grid), "nilearn's EPI mask"
        progress = progress.part(0.4, 1)
    else:
        first = itertools.islice(_volumes(design, wanted, grid, Progress()), _FIRST_MAPS)
        mask, source = np.logical_or.reduce([_present(volume) for _, volume in first]), None

    def read_within(mask: Bools) -> _Reader:
        longest = design.rows["run"].value_counts().max() if is_series else 0
        n_bytes = 4.0 * mask.sum() * (2 * len(selection.y) + longest)
        require_memory({"use a smaller mask, or fewer samples": n_bytes})
        reader = _Reader(design, selection, settings, mask, zero_is_missing=not source)
        for row, volume in _volumes(design, wanted, grid, progress):
            reader.add(row, volume, grid)
        return reader

    reader = read_within(mask)
    usual = 2 * reader.times_present > wanted.sum()
    if not source and (usual & ~mask).sum() > _UNSEEN * usual.sum():
        reader = read_within(mask := mask | usual)
    gaps = reader.gaps("vertex" if scan.surface else "voxel")
    notes += [*gaps.check(), *_mask_notes(reader, gaps.kept, source)]
    notes += copied_run_notes(reader.excerpts, [run.name for run in design.runs], settings)
    if "gaps" in settings.confirm:
        fill_with_means(reader.X)
    return Voxels(reader.X, mask, gaps, reader.total / wanted.sum(), source, notes)


class _Reader:
    """Takes volumes in order, and fills `X` as maps arrive or runs are completed."""

    def __init__(
        self, design: Design, selection: Selection, settings: DataSettings, mask: Bools, zero_is_missing: bool
    ) -> None:
        self.design, self.selection, self.settings = design, selection, settings
        self.zero_is_missing = zero_is_missing
        self.where = np.ravel_multi_index(np.nonzero(mask), mask.shape, order="F")  # as files hold voxels
        self.X = np.zeros((len(selection.y), mask.sum()), np.float32)
        self.missing_in_run: dict[int, Bools] = {}
        self.flat_in_a_run = np.zeros(mask.sum(), bool)
        self.total = np.zeros(mask.shape, order="F")
        self.times_present = np.zeros(mask.shape, np.int32, order="F")
        self.pending: dict[int, list[Array]] = {}
        self.excerpts: dict[int, Floats] = {}  # run → (scans, a few voxels), to find copies by

    def add(self, row: int, volume: Array, grid: Grid) -> None:
        present = _present(volume) if self.zero_is_missing else np.isfinite(volume)
        np.add(self.total, volume, out=self.total, where=present)
        self.times_present += present
        if self.settings.smooth:
            volume = _smoothed(volume, present, grid, self.settings.smooth)
        with np.errstate(over="ignore"):  # what single precision cannot hold counts as infinite
            values = volume.ravel("F").take(self.where).astype(np.float32)
        values[~(present.ravel("F").take(self.where) & np.isfinite(values))] = np.nan
        if self.design.kind == "maps":
            self.X[self.selection.sample[row]] = values
            return
        runs = self.design.rows["run"].to_numpy()
        self.pending.setdefault(runs[row], []).append(values)
        if runs[row] not in runs[row + 1 :]:
            self._finish_run(runs[row], np.array(self.pending.pop(runs[row])), self.selection.sample[runs == runs[row]])

    def gaps(self, noun: str) -> Gaps:
        confirmed = self.settings.confirm
        if self.design.kind == "timeseries":
            runs = [self.design.runs[number].name for number in self.missing_in_run]
            return Gaps(np.array(list(self.missing_in_run.values())), runs, "run", noun, confirmed)

        def leave_out(names: list[str]) -> dict[str, list[str]]:
            return {"drop": [f"{SAMPLE}={name}" for name in names]}

        maps = self.design.rows["name"].iloc[self.selection.first].tolist()
        advice = _ZERO_ADVICE if self.zero_is_missing else ""
        return Gaps(np.isnan(self.X), maps, "map", noun, confirmed, leave_out, advice)

    def _finish_run(self, number: int, scans: Array, sample: Array) -> None:
        self.missing_in_run[number] = np.asarray(np.isnan(scans).any(axis=0))
        scans[:, self.missing_in_run[number]] = 0  # which is the mean of a cleaned run
        run, used = self.design.runs[number], sample >= 0
        samples = np.unique(sample[used])
        self.flat_in_a_run |= np.ptp(scans, axis=0) == 0
        self.excerpts[number] = scans[:, :: 1 + scans.shape[1] // _EXCERPT_VOXELS].astype(float)
        if self.settings.samples == "betas":
            conditions = self.design.rows["target"].iloc[self.selection.first[samples]].tolist()
            self.X[samples] = run_betas(scans, run, conditions)
        elif self.settings.samples == "trials":
            events = self.design.rows["block"].iloc[self.selection.first[samples]].tolist()
            self.X[samples] = trial_betas(scans, run, events, by_condition=bool(self.selection.classes))
        else:
            clean_run(scans, run)
            self.X[samples] = mean_by(recode(sample[used]), scans[used])


def _present(volume: Array) -> Bools:
    """FSL and AFNI write an exact 0 where a map has no coverage, as SPM writes NaN."""
    present: Bools = np.isfinite(volume) & (volume != 0)
    return present


def _smoothed(volume: Array, present: Bools, grid: Grid, fwhm: float) -> Floats:
    """Smooth over the voxels that are present, so that missing ones do not darken their neighbours."""
    from nilearn.image import smooth_img

    both = np.stack([np.where(present, volume, 0), present], axis=-1, dtype=float)
    smooth = np.asarray(smooth_img(as_nifti(both, grid), fwhm).dataobj)
    return np.asarray(smooth[..., 0] / np.maximum(smooth[..., 1], 1e-12))


def _volumes(design: Design, wanted: Bools, grid: Grid, progress: Progress) -> Iterator[tuple[int, Array]]:
    start = 0
    for image in design.images:
        if wanted[start : start + image.n_volumes].any():
            own = image.grid
            same = own.same_as(grid)
            for row, volume in enumerate(image.volumes(), start):
                if wanted[row]:
                    progress(row / len(wanted), "Reading images")
                    yield row, volume if same else resample(volume.astype(float), own, grid, fill=np.nan)
        start += image.n_volumes


def _mask_notes(reader: _Reader, kept: Bools, source: str | None) -> list[Note]:
    count, notes = int(kept.sum()), []
    if source:
        notes.append(Note("mask-size", f"There are {len(kept):,} voxels in {source}."))
        if count < len(kept):
            notes.append(
                Note("voxels", f"Left out {len(kept) - count:,} voxels that are NaN or infinite in some samples.")
            )
    else:
        n_lost = np.count_nonzero(reader.times_present) - count
        lost = f"; left out {n_lost:,} that are NaN or 0 in some" if n_lost else ""
        notes.append(Note("voxels", f"With no mask, {count:,} voxels have a value in every map{lost}."))
    if flat := int((kept & reader.flat_in_a_run & (np.ptp(reader.X, axis=0) > 0)).sum()):
        notes.append(Note("voxels", f"{flat:,} voxels are constant in some runs, and count as 0 there."))
    return notes
