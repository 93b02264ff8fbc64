import gzip
import itertools
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from scipy.io import savemat

from regionlens.core.data.formats.images import open_image
from tests.core.data.files import AFFINE, SHAPE, image, load, maps, noise, write
from tests.refusals import refused

VALUES = np.arange(120, dtype=np.float32).reshape(SHAPE)
MIRROR = np.diag([-1, 1, 1, 1])


def stored(form):
    made = nib.Nifti1Image(VALUES, AFFINE)
    if form == "scaled":
        made = nib.Nifti1Image((VALUES * 4 - 40).astype(np.int16), AFFINE)
        made.header.set_slope_inter(0.25, 10)
    elif form == "big-endian":
        made = nib.Nifti1Image(VALUES, AFFINE, made.header.as_byteswapped(">"))
    elif form == "metres":
        made = nib.Nifti1Image(VALUES, np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE)
        made.header.set_xyzt_units("meter")
    elif form == "qform":
        made.set_qform(AFFINE, 1)
        made.set_sform(None, 0)
    elif form == "4D":
        made = nib.Nifti1Image(VALUES[..., None], AFFINE)
    elif form == "NIfTI-2":
        made = nib.Nifti2Image(VALUES, AFFINE)
    return made


@pytest.mark.parametrize(
    ("form", "name"),
    [(form, "a.nii") for form in ("scaled", "big-endian", "metres", "qform", "4D", "NIfTI-2")]
    + [("plain", name) for name in ("a.nii.gz", "a.img", "a.mgz", "A.NII")],
)
def test_every_way_of_storing_gives_the_same_values_in_the_same_place(tmp_path, form, name):
    nib.save(stored(form), tmp_path / name)
    found = open_image(tmp_path / name)
    np.testing.assert_array_equal(found.single_volume("it"), VALUES)
    np.testing.assert_allclose(found.grid.affine, AFFINE, atol=1e-5)


@pytest.mark.slow
def test_a_signal_planted_on_the_left_is_labelled_left_in_all_48_orientations(tmp_path):
    affine = nib.affines.from_matvec(8 * np.eye(3), [-52, -40, 0])
    values = np.random.default_rng(0).normal(size=(14, 6, 5, 4)).astype(np.float32)
    values[2, 5, 1, ::2] += 100  # (−36, 0, 8) mm
    table = write(tmp_path / "t.csv", "label,subject\na,1\nb,1\na,2\nb,2\n")
    aal = image(tmp_path / "atlas.nii", np.repeat([1, 2], 7)[:, None, None] * np.ones((14, 6, 5)), affine)
    write(tmp_path / "atlas.txt", "1 Insula_L\n2 Insula_R\n")
    everything = itertools.product(itertools.permutations(range(3)), itertools.product((1, -1), repeat=3))
    for number, (axes, flips) in enumerate(everything):
        turned = nib.Nifti1Image(values, affine).as_reoriented(np.column_stack([axes, flips]))
        path = image(tmp_path / "all.nii", turned.get_fdata(), turned.affine, code=4)
        found = load(path, table=table, atlas=str(aal) if number % 11 else "aal")  # the real one is slower to read
        peak = found.X[0].argmax()
        assert found.regions.names[np.searchsorted(found.regions.bounds, peak, "right") - 1] == "Insula_L"
        assert found.space.grid.world(found.space.voxels[[peak]]).tolist() == [[-36, 0, 8]]


def test_transforms_that_disagree_on_handedness_need_the_users_word(tmp_path):
    made = nib.Nifti1Image(noise(0, 4), AFFINE)
    made.set_qform(MIRROR @ AFFINE, 1)
    made.set_sform(AFFINE, 2)
    nib.save(made, tmp_path / "a.nii")
    write(tmp_path / "t.csv", "label,subject\na,1\nb,1\na,2\nb,2\n")
    with refused(r"a.nii.*disagree on handedness.*--orientation"):
        load(tmp_path)
    for word, step in {"sform": 1, "neurological": 1, "qform": -1, "radiological": -1}.items():
        np.testing.assert_array_equal(load(tmp_path, orientation=word).X[0], noise(0, 4)[::step, ..., 0].ravel())


@pytest.mark.parametrize("form", ["Analyze", "SPM99", "NIfTI"])
def test_sides_that_are_not_recorded_are_asked_for_and_then_obeyed(tmp_path, form):
    values = noise(0, 4)
    values[0, 2, 2] += 1000 * np.arange(4)  # at the start of the first axis
    if form == "NIfTI":
        image(tmp_path / "a.nii", values, code=0)
    else:
        nib.AnalyzeImage(values, np.diag([3.0, 3, 3, 1])).to_filename(tmp_path / "a.img")
    if form == "SPM99":
        savemat(tmp_path / "a.mat", {"M": nib.affines.from_matvec(3 * np.eye(3), [-10.5, -9, -6])}, format="4")
    write(tmp_path / "t.csv", "label,subject\na,1\nb,1\na,2\nb,2\n")
    for word in (None, "sform"):
        with refused(r"not recorded in a.*--orientation radiological.*neurological"):
            load(tmp_path, orientation=word)
    for word, side in {"radiological": 1, "neurological": -1}.items():
        found = load(tmp_path, orientation=word)
        assert np.sign(found.space.grid.world(found.space.voxels[[found.X[3].argmax()]])[0, 0]) == side


def test_an_analyze_file_with_its_whole_transform_needs_no_answer(tmp_path):
    nib.Spm2AnalyzeImage(VALUES, AFFINE).to_filename(tmp_path / "a.img")
    found = open_image(tmp_path / "a.img", "radiological")
    assert found.sides == "recorded"
    np.testing.assert_allclose(found.stored.affine, AFFINE)
    assert {path.suffix for path in found.files} == {".img", ".hdr", ".mat"}


def test_a_mask_without_sides_is_asked_about_too(tmp_path):
    maps(tmp_path)
    image(tmp_path / "mask.nii", np.ones((8, 8, 8)), code=0)
    with refused(r"not recorded in mask.nii"):
        load(tmp_path)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz"])
@pytest.mark.parametrize(
    "dim", [(3, 30000, 30000, 30000, 1), (4, 500, 500, 500, 100), (3, -5, 4, 4, 1), (3, 0, 4, 4, 1)]
)
def test_an_absurd_header_is_refused_before_memory_is_taken(tmp_path, suffix, dim):
    header = nib.Nifti1Image(VALUES, AFFINE).header
    header["dim"][:5], header["vox_offset"] = dim, 352
    content = header.binaryblock + bytes(1000)
    (path := tmp_path / f"a{suffix}").write_bytes(gzip.compress(content) if "gz" in suffix else content)
    tracemalloc.start()
    try:
        with refused(r"^a\.nii"):
            open_image(path)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "is empty"),
        (lambda content: b"<html>Not found</html>", "not a readable NIfTI"),
        (lambda content: content[:-2000], "truncated"),
        (lambda content: content[:-4], "truncated"),
        (lambda content: content[:-8] + bytes(4) + content[-4:], "damaged"),
    ],
)
def test_a_damaged_gzip_is_named(tmp_path, damage, message):
    path = image(tmp_path / "a.nii.gz", noise(0, 200))
    path.write_bytes(damage(path.read_bytes()))
    with refused(f"a.nii.gz.*{message}"):
        list(open_image(path).volumes())


@pytest.mark.parametrize(
    ("name", "code", "mni"),
    [
        ("a.nii", 4, True),
        ("a.nii", 2, False),
        ("sub-1_space-MNI152NLin2009cAsym_bold.nii", 1, True),
        ("sub-1_space-T1w_bold.nii", 4, False),
        ("sub-1_space-MNIInfant_cohort-1_bold.nii", 4, False),
    ],
)
def test_what_says_mni(tmp_path, name, code, mni):
    assert open_image(image(tmp_path / name, VALUES, code=code)).says_mni is mni
