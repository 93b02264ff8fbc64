import numpy as np
import pytest
from nibabel import Nifti1Image
from nibabel.affines import from_matvec
from nilearn.masking import compute_epi_mask
from scipy import ndimage

from tests.core.data.files import AFFINE, EVENTS, SHAPE, columns, image, load, maps, noise, said, write
from tests.refusals import refused


def shifted(*mm):
    return from_matvec(np.eye(3), mm) @ AFFINE


def kept(dataset):
    return dataset.space.volume(np.ones(dataset.X.shape[1], bool))


@pytest.mark.parametrize(
    ("mask", "lost", "note"),
    [(False, [0, 1, 2, 3], "left out 3 that are NaN or 0"), (True, [0, 1, 3], "Left out 2 voxels that are NaN")],
)
def test_missing_and_constant_voxels_are_left_out_and_counted(tmp_path, mask, lost, note):
    values = noise(0, 8)
    values[0, 0, 0, 0], values[0, 0, 1, 3], values[0, 0, 2, 5], values[0, 0, 3] = np.nan, np.inf, 0, 7
    maps(tmp_path, values)
    if mask:
        image(tmp_path / "mask.nii", np.ones(SHAPE))
    found = load(tmp_path)
    assert np.flatnonzero(~kept(found)).tolist() == lost
    np.testing.assert_array_equal(found.X, columns(values, found))
    assert note in said(found)
    assert "Left out 1 voxels that are constant." in said(found)


def test_thresholded_maps_need_a_mask(tmp_path):
    maps(tmp_path, np.where(noise(0, 8) > 97, noise(0, 8), 0))
    with refused(r"thresholded.*--mask"):
        load(tmp_path)


def test_rounding_in_an_affine_is_the_same_grid(tmp_path):
    values = maps(tmp_path)
    image(tmp_path / "heat_2.nii", values[..., 2], AFFINE * [1 + 2e-7, 1, 1, 1] + np.eye(4, k=3) * 1e-6)
    found = load(tmp_path)
    np.testing.assert_array_equal(found.X, columns(values, found))
    assert "Cropped" not in said(found)


def test_a_cropped_map_keeps_its_place(tmp_path):
    values = maps(tmp_path)
    image(tmp_path / "heat_2.nii", values[1:, ..., 2], shifted(3, 0, 0))
    found = load(tmp_path, confirm=["coverage"])
    assert found.X.shape == (8, 100)
    np.testing.assert_array_equal(found.X, columns(values, found))
    assert "Cropped or padded 1 image to" in said(found)


def test_a_map_on_another_grid_is_refused(tmp_path):
    maps(tmp_path)
    image(tmp_path / "heat_2.nii", noise(1), shifted(1, 0, 0))
    with refused(r"heat_2.nii .* not on the grid of heat_1.nii"):
        load(tmp_path)


def test_smoothing_is_gaussian_in_mm(tmp_path):
    values = maps(tmp_path)
    found = load(tmp_path, smooth=6)
    sigma = 6 / 3 / np.sqrt(8 * np.log(2))
    np.testing.assert_allclose(found.X, columns(ndimage.gaussian_filter(values, [sigma] * 3 + [0]), found), rtol=1e-5)


def test_a_mask_on_another_grid_is_placed_in_world_space(tmp_path):
    maps(tmp_path)
    left = np.zeros((40, 40, 40))
    left[20:] = 1  # stored from right to left
    image(tmp_path / "mask.nii", left, from_matvec(np.diag([-1, 1, 1]), [19.5, -20, -20]))
    found = load(tmp_path)
    assert kept(found).sum(axis=(1, 2)).tolist() == [20, 20, 20, 0, 0, 0]
    assert "Resampled the mask" in said(found)


@pytest.mark.parametrize(("top", "note"), [(1, "60 voxels above 0.5"), (100, "60 voxels above 50")])
def test_a_probability_mask_states_its_threshold(tmp_path, top, note):
    maps(tmp_path)
    image(tmp_path / "mask.nii", np.linspace(0, top, 120).reshape(SHAPE))
    found = load(tmp_path)
    assert found.space.voxels.tolist() == list(range(60, 120))
    assert note in said(found)


def test_100_parcels_as_a_mask_are_not_percentages(tmp_path):
    maps(tmp_path)
    parcels = np.kron(np.minimum(np.arange(1, 121), 100).reshape(SHAPE), np.ones((3, 3, 3)))
    image(tmp_path / "mask.nii", parcels, from_matvec(np.eye(3), AFFINE[:3, 3] - 1))
    assert kept(load(tmp_path)).all()


@pytest.mark.parametrize(
    ("values", "affine", "message"),
    [
        (np.ones((7, 5, 4)), shifted(90, 0, 0), "barely overlaps"),
        (np.ones((7, 5, 4)), shifted(12, 0, 0), "lies mostly beside the scans"),
        (np.ones(SHAPE), np.eye(4), "lost its position"),
        (np.ones(SHAPE), np.diag([3, 3, 3, 1]), "lost its position"),
        (np.ones((18, 15, 12)), np.eye(4), "lost its position"),
        (np.ones(SHAPE), np.diag([3, 3, 3, 1]) @ AFFINE, "has the shape of the scans"),
        (np.zeros(SHAPE), AFFINE, "is empty"),
        (noise(0) / 1000, AFFINE, "no value above 0.5"),
        (np.ones((*SHAPE, 2)), AFFINE, "has 2 volumes"),
    ],
)
def test_a_useless_mask_is_refused(tmp_path, values, affine, message):
    maps(tmp_path)
    image(tmp_path / "mask.nii", values, affine)
    with refused(f"mask.nii.*{message}"):
        load(tmp_path)


def test_a_time_series_with_no_mask_gets_its_bright_part(tmp_path):
    brain = np.pad(np.ones((10, 10, 10), bool), 4)
    for run in (1, 2):
        scans = np.random.default_rng(run).normal(20, 2, (18, 18, 18, 20)) + 900 * brain[..., None]
        image(tmp_path / f"run{run}.nii", scans, tr=2)
        write(tmp_path / f"run{run}_events.tsv", EVENTS)
    mask = kept(load(tmp_path))
    np.testing.assert_array_equal(mask, compute_epi_mask(Nifti1Image(20.0 + 900 * brain, AFFINE)).get_fdata())
    assert mask[9, 9, 9]


def test_pain_has_the_expected_size(real_data):
    assert load(real_data / "pain").X.shape == (118, 24161)


def test_a_value_beyond_single_precision_counts_as_infinite(tmp_path):
    values = maps(tmp_path)[..., 2].astype(float)
    values[0, 0, 1] = 1e300
    Nifti1Image(values, AFFINE).to_filename(tmp_path / "heat_2.nii")
    assert np.flatnonzero(~kept(load(tmp_path))).tolist() == [1]


def test_zero_is_still_missing_in_maps_stored_as_scaled_integers(tmp_path):
    values = noise(0, 8) - 97
    values[0], values[1, :, :, ::2] = 0, 0
    maps(tmp_path, values)
    plain = load(tmp_path)
    for path in tmp_path.glob("*.nii"):
        loaded = Nifti1Image.load(path, mmap=False)
        Nifti1Image(loaded.get_fdata(), loaded.affine, dtype="int16").to_filename(path)
        assert Nifti1Image.load(path).get_fdata()[0].all()
    assert plain.X.shape == (8, 80)
    np.testing.assert_allclose(load(tmp_path).X, plain.X, atol=1e-3)
