"""With -s, these tests print the figures in docs/alignment.md."""

import itertools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import nibabel
import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

from regionlens.core.data.alignment.align import (
    MAX_DRIFT_MM,
    MIN_FIT,
    MIN_LEAD,
    check_register,
    distance_mm,
    drift_mm,
    fit_alignment,
    inner_fit,
    judge_alignment,
    lead_over_turned,
)
from regionlens.core.data.alignment.brain_search import find_brain
from regionlens.core.data.alignment.registration import Picture
from regionlens.core.data.alignment.template import BRAIN_CENTRE
from regionlens.core.data.formats.grid import Grid, resample
from regionlens.core.data.spaces.atlas import named_atlas
from tests.core.data.colin import scan, transform
from tests.core.data.files import image, load, maps, write
from tests.refusals import refused

CASES = {
    "t1-turned": ("t1", transform((-14, 7, 9), (-25, 20, 30)), (3, 3, 3)),
    "t1-scaled": ("t1", transform((8, -4, -5), (6, -12, -20), (0.9, 0.86, 0.93)), (2.5, 2.5, 2.5)),
    "epi": ("epi", transform((16, -5, 7), (-12, 25, 10), (0.95, 0.9, 0.92)), (3.5, 3.5, 4)),
}
SCANS = ("axial", "coronal", "sagittal", "multiband")
DISPLACEMENTS = {
    "shifted 10 mm": [transform(shift=sign * 10 * axis) for axis in np.eye(3) for sign in (1, -1)],
    "shifted 15 mm": [transform(shift=sign * 15 * axis) for axis in np.eye(3) for sign in (1, -1)],
    "turned 15°": [transform(sign * 15 * axis) for axis in np.eye(3) for sign in (1, -1)],
    "scaled by 15%": [transform(scale=[0.85] * 3), transform(scale=[1.15] * 3)],
    "back to front": [transform((0, 0, 180))],
    "upside down": [transform((0, 180, 0)), transform((180, 0, 0))],
}


def real_epi(real_data, name, volumes=(0, 1)):
    """The mean of these volumes, and its grid. The head turns far between the two, so their mean shows it twice."""
    stored = nibabel.load(real_data / "epi" / f"{name}.nii.gz")
    return stored.get_fdata()[..., volumes].mean(axis=-1), Grid(stored.shape[:3], stored.affine)


@cache
def aligned(real_data, name):
    """The mean image, its grid and its accepted matrix."""
    mean, grid = real_epi(real_data, name)
    return mean, grid, fit_alignment(mean, grid, name)[0]


def mean_dice(first, second, grid, cerebral=False):
    aal = named_atlas("aal")
    regions = [k for k, name in aal.names.items() if not (cerebral and name.startswith(("Cerebelum", "Vermis")))]
    a, b = aal.moved(first).on(grid), aal.moved(second).on(grid)
    return np.mean([2 * np.sum((a == k) & (b == k)) / (np.sum(a == k) + np.sum(b == k)) for k in regions])


def displaced(matrix, change):
    """The matrix, changed in the image's mm about the brain's centre."""
    centre = apply_affine(matrix, BRAIN_CENTRE)
    return transform(shift=centre) @ change @ transform(shift=-centre) @ matrix


@pytest.mark.parametrize("case", CASES)
def test_a_known_transform_is_recovered(mricron, case):
    contrast, truth, mm = CASES[case]
    volume, grid = scan(mricron, contrast, truth, mm)
    matrix, fit = fit_alignment(volume, grid, case)
    dice = mean_dice(truth, matrix, grid)
    print(f"{case}: mean Dice {dice:.2f}, fit {fit:.2f}")
    assert dice >= 0.75


@pytest.mark.parametrize("case", ["featureless", "back to front", "slab"])
def test_a_poor_fit_is_refused(mricron, case):
    volume, grid = scan(mricron, "epi", transform((0, 0, 180 * (case == "back to front"))), (4, 4, 4))
    if case == "featureless":
        volume = ndimage.binary_fill_holes(volume > 200) * 800 + np.random.default_rng(0).normal(0, 25, grid.shape)
    if case == "slab":
        volume, grid = volume[..., 20:30], Grid((*grid.shape[:2], 10), grid.affine)
    with refused(r"cannot be aligned to mean\.nii.*--anatomy"):
        fit_alignment(volume, grid, "mean.nii")


def test_anatomy_out_of_register_with_the_scans_is_refused(mricron):
    _, truth, mm = CASES["epi"]
    mean, grid = scan(mricron, "epi", truth, mm)
    check_register(mean, grid, truth, "T1.nii")
    for shift in ((0, 10, 0), (0, 0, -40)):
        with refused(r"T1\.nii is not in register"):
            check_register(mean, grid, transform(shift=shift) @ truth, "T1.nii")


@pytest.mark.parametrize("name", SCANS)
def test_real_epi_is_accepted_with_room_to_spare(real_data, name):
    mean, grid, matrix = aligned(real_data, name)
    picture = Picture.of(mean, grid)
    fit, contrast = inner_fit(picture, matrix)
    lead = lead_over_turned(picture, matrix, contrast)
    sharp = Picture.of(*real_epi(real_data, name, volumes=(0,)))
    apart = distance_mm(picture, matrix, find_brain(sharp))
    print(f"{name}: fit {fit:.2f}, lead {lead:.2f}, {apart:.1f} mm from the first volume's fit")
    assert fit >= MIN_FIT + 0.05
    assert lead >= MIN_LEAD + 0.15
    assert apart < 3.5


def test_two_sequences_of_a_still_head_agree(real_data):
    _, grid, sagittal = aligned(real_data, "sagittal")
    _, _, multiband = aligned(real_data, "multiband")
    dice = mean_dice(sagittal, multiband, grid, cerebral=True)
    print(f"sagittal against multiband: mean Dice {dice:.2f}")
    assert dice >= 0.6


@pytest.mark.parametrize("kind", DISPLACEMENTS)
def test_a_real_fit_displaced_on_purpose_is_refused(real_data, kind):
    fits, drifts = [], []
    for name, change in itertools.product(SCANS, DISPLACEMENTS[kind]):
        mean, grid, matrix = aligned(real_data, name)
        wrong = displaced(matrix, change)
        assert judge_alignment(mean, grid, wrong).fault, (name, change)
        picture = Picture.of(mean, grid)
        fit, contrast = inner_fit(picture, wrong)
        fits.append(fit)
        if fit >= MIN_FIT:
            drifts.append(drift_mm(picture, wrong, contrast))
    print(f"{kind}: {len(fits)} fits, the best {max(fits):.2f}; those over the limit drift {np.round(drifts, 1)} mm")
    assert all(drift > MAX_DRIFT_MM + 2 for drift in drifts)


def test_a_near_miss_that_fits_well_enough_is_refused_because_it_moves(mricron):
    _, truth, mm = CASES["t1-turned"]
    volume, grid = scan(mricron, "t1", truth, mm)
    assert judge_alignment(volume, grid, truth).fault is None
    assert "unsteady" in judge_alignment(volume, grid, displaced(truth, transform(shift=(0, 7, 0)))).fault


def test_a_sharp_image_stored_back_to_front_is_refused_because_it_fits_better_turned(mricron):
    _, truth, mm = CASES["t1-turned"]
    volume, grid = scan(mricron, "t1", truth, mm)
    with refused("better turned over"):
        fit_alignment(volume, Grid(grid.shape, transform((0, 0, 180)) @ grid.affine), "T1.nii")


@pytest.mark.parametrize(("name", "degrees"), [("coronal", (0, 0, 180)), ("axial", (0, 180, 0))])
def test_real_epi_with_a_wrong_header_is_refused(real_data, name, degrees):
    mean, grid = real_epi(real_data, name)
    with refused("cannot be aligned"):
        fit_alignment(mean, Grid(grid.shape, transform(degrees) @ grid.affine), name)


@pytest.mark.parametrize("change", ["moved header", "Haxby's grid", "upper half"])
def test_an_altered_real_scan_gets_the_same_fit(real_data, change):
    mean, grid, expected = aligned(real_data, "multiband")
    if change == "moved header":
        move = transform((-25, 15, -18), (60, -45, 70), (0.9, 0.9, 0.9))
        grid, expected = Grid(grid.shape, move @ grid.affine), move @ expected
    elif change == "Haxby's grid":
        shape, mm = (40, 64, 64), np.array([3.5, 3.75, 3.75])
        coarse = Grid(shape, from_matvec(np.diag(mm), apply_affine(expected, BRAIN_CENTRE) - shape * mm / 2))
        mean, grid = resample(mean, grid, coarse, linear=True), coarse
    else:
        mean = mean[..., 18:]
        grid = Grid(mean.shape, grid.affine @ transform(shift=(0, 0, 18)))
    matrix, _ = fit_alignment(mean, grid, change)
    apart = distance_mm(Picture.of(mean, grid), expected, matrix)
    print(f"{change}: {apart:.1f} mm from the unaltered scan's fit")
    assert apart < 2


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_a_forked_process_finds_the_very_same_matrix(real_data):
    mean, grid, matrix = aligned(real_data, "coronal")
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        again, _ = pool.submit(fit_alignment, mean, grid, "coronal").result(timeout=120)
    assert np.array_equal(again, matrix)


def test_register_is_judged_on_real_epi(real_data):
    """Other scans of the same head stand in for the anatomy. It lay still for one, and had moved for the other."""
    mean, grid, matrix = aligned(real_data, "sagittal")
    still, moved = aligned(real_data, "multiband")[2], aligned(real_data, "axial")[2]
    picture = Picture.of(mean, grid)
    print(f"still: {distance_mm(picture, matrix, still):.1f} mm, moved: {distance_mm(picture, matrix, moved):.1f} mm")
    check_register(mean, grid, still, "T1.nii")
    for wrong in (moved, displaced(still, transform((12, 0, 0)))):
        with refused(r"T1\.nii is not in register"):
            check_register(mean, grid, wrong, "T1.nii")


def test_scans_stored_back_to_front_are_not_in_register_with_the_anatomy(real_data):
    mean, grid, matrix = aligned(real_data, "multiband")
    turned = Grid(grid.shape, displaced(matrix, transform((0, 0, 180))) @ np.linalg.solve(matrix, grid.affine))
    with refused(r"T1\.nii is not in register"):
        check_register(mean, turned, matrix, "T1.nii")


def test_a_mean_of_contrast_maps_is_not_aligned_and_does_not_overrule_the_anatomy(real_data):
    stored = [nibabel.load(path) for path in sorted((real_data / "pain").glob("*.nii.gz"))]
    mean, grid = np.mean([one.get_fdata() for one in stored], axis=0), Grid(stored[0].shape, stored[0].affine)
    with refused("large negative values"):
        fit_alignment(mean, grid, "the mean image")
    check_register(mean, grid, np.eye(4), "T1.nii")  # the maps are in MNI space


def test_a_saved_alignment_carries_the_atlas_into_the_data(tmp_path):
    maps(tmp_path / "data", affine=transform(shift=(60, 0, 0)))
    np.savetxt(tmp_path / "alignment.txt", transform(shift=(100, 0, 0)))
    found = load(tmp_path / "data", alignment=tmp_path / "alignment.txt")
    assert "Insula_L" in found.regions.names
    assert not found.space.mni
    assert tmp_path / "alignment.txt" in found.files


@pytest.mark.parametrize("text", ["-1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "1 0 0\n", "words"])
def test_a_bad_alignment_is_refused(tmp_path, text):
    maps(tmp_path / "data")
    with refused(r"^a\.txt"):
        load(tmp_path / "data", alignment=write(tmp_path / "a.txt", text))


def test_the_anatomy_beside_the_scans_is_the_image_aligned(tmp_path):
    maps(tmp_path)
    image(tmp_path / "T1.nii", np.ones((4, 4, 4)))
    with refused(r"cannot be aligned to T1\.nii"):
        load(tmp_path, align=True)
