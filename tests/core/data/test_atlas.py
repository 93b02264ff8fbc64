import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import from_matvec

from regionlens.core.data.spaces.atlas import named_atlas
from tests.core.data.files import AFFINE, SHAPE, columns, image, load, maps, said, write
from tests.refusals import refused

HALVES = np.repeat([2001, 2002], 3)[:, None, None] * np.ones(SHAPE)  # left, right


def with_atlas(folder, names, values=HALVES, affine=AFFINE, code=2, **settings):
    maps(folder)
    write(folder / "rois.txt", names)
    return load(folder, atlas=str(image(folder / "rois.nii", values, affine, code)), **settings)


def test_lost_regions_are_listed_and_the_others_keep_their_names(tmp_path):
    fine = np.kron(HALVES, np.ones((3, 3, 3)))
    fine[0, 0, 0] = 5  # between the data's voxel centres
    affine = from_matvec(np.eye(3), AFFINE[:3, 3] - 1)
    found = with_atlas(tmp_path, "2002 A_R\n3 Absent\n5 Tiny\n2001 A_L\n", fine, affine)
    assert found.regions.names == ("A_L", "A_R")
    np.testing.assert_array_equal(found.space.volume(found.regions.column_labels), HALVES)
    assert "image lacks: Absent." in said(found)
    assert "were left out: Tiny." in said(found)
    assert "Resampled the atlas" in said(found)
    assert "Warning" not in said(found)


def test_columns_follow_their_voxels_when_sorted_by_region(tmp_path):
    found = with_atlas(tmp_path, "1 A\n2 A\n", np.arange(120).reshape(SHAPE) % 3)
    assert found.regions.names == ("Unlabelled", "A (1)", "A (2)")
    np.testing.assert_array_equal(found.regions.column_labels, found.space.voxels % 3)
    np.testing.assert_array_equal(found.X, columns(maps(tmp_path), found))


def test_a_mirrored_atlas_is_asked_about_and_never_flipped(tmp_path):
    with refused(r"rois is mirrored.*--confirm sides"):
        with_atlas(tmp_path, "2001 A_R\n2002 A_L\n")
    found = with_atlas(tmp_path, "2001 A_R\n2002 A_L\n", confirm=["sides"])
    assert found.regions.names == ("A_R", "A_L")
    assert "You confirmed that the names are right" in said(found)


def test_a_bare_list_of_names_is_noted(tmp_path):
    assert "rois.txt gives no label values" in said(with_atlas(tmp_path, "A\nB\n"))


def test_the_table_of_another_atlas_is_asked_about(tmp_path):
    with refused(r"may belong to another atlas.*2002.*--confirm names"):
        with_atlas(tmp_path, "2001 A\n2003 B\n")
    assert with_atlas(tmp_path, "2001 A\n").regions.names == ("A", "Region 2002")


@pytest.mark.parametrize("space", [None, "native"])
def test_an_mni_atlas_of_ones_own_needs_scans_that_are_known_to_fit(tmp_path, space):
    with refused(r"rois.nii is in MNI space.*--space mni.*--align.*--atlas-space native"):
        with_atlas(tmp_path, "A\nB\n", code=4, space=space)
    assert with_atlas(tmp_path, "A\nB\n", code=4, space="mni").has_atlas
    assert with_atlas(tmp_path, "A\nB\n", code=4, space=space, atlas_space="native").has_atlas


def test_an_mni_atlas_of_ones_own_is_carried_along_by_the_alignment(tmp_path):
    """The scans lie one voxel to the right of the template, so the border between the halves does too."""
    np.savetxt(tmp_path / "alignment.dat", from_matvec(np.eye(3), [3, 0, 0]))
    aligned = {"alignment": tmp_path / "alignment.dat"}
    folder, wider = tmp_path / "data", np.pad(HALVES, [(1, 0), (0, 0), (0, 0)], "edge")
    elsewhere = from_matvec(np.eye(3), [-3, 0, 0]) @ AFFINE

    def first_half(**options):
        found = with_atlas(folder, "A\nB\n", wider, elsewhere, **aligned, **options)
        assert ("carried from MNI" in said(found)) != ("taken to be in the data's space" in said(found))
        return found.regions.sizes[0] // 20

    assert (first_half(code=4), first_half(atlas_space="mni"), first_half(atlas_space="native")) == (4, 4, 3)
    with refused(r"does not say which space.*--atlas-space mni"):
        first_half()


@pytest.mark.parametrize(("dtype", "top"), [("int16", 9170), ("uint8", 48), ("uint8", 200), ("int16", 116)])
def test_labels_stored_with_a_scale_factor_keep_their_values(tmp_path, dtype, top):
    maps(tmp_path)
    labels = np.resize([0, 1, 2, 7, 23, top - 1, top], SHAPE)
    nib.Nifti1Image(labels.astype(float), AFFINE, dtype=dtype).to_filename(tmp_path / "rois.nii")
    assert not np.array_equal(nib.load(tmp_path / "rois.nii").get_fdata(), labels)
    found = load(tmp_path, atlas=str(tmp_path / "rois.nii"))
    np.testing.assert_array_equal(found.space.volume(found.regions.column_labels), labels)


@pytest.mark.parametrize(
    ("values", "affine", "message"),
    [(HALVES + 0.4, AFFINE, "whole numbers"), (HALVES[1:], from_matvec(np.eye(3), [90, 0, 0]), "barely overlaps")],
)
def test_an_unusable_atlas_is_refused(tmp_path, values, affine, message):
    with refused(message):
        with_atlas(tmp_path, "2001 A\n2002 B\n", values, affine)


@pytest.mark.slow
@pytest.mark.parametrize(("code", "space"), [(4, None), (2, "mni")])
def test_aal_is_the_default_where_files_or_user_say_mni(tmp_path, code, space):
    maps(tmp_path, affine=from_matvec(np.eye(3), [-40, 0, 0]), code=code)
    assert "Insula_L" in load(tmp_path, space=space).regions.names


@pytest.mark.parametrize(("code", "space"), [(2, None), (4, "native")])
def test_aal_is_never_applied_otherwise(tmp_path, code, space):
    maps(tmp_path, affine=from_matvec(np.eye(3), [-40, 0, 0]), code=code)
    found = load(tmp_path, space=space)
    assert not found.has_atlas
    assert "No atlas was used" in said(found)
    with refused(r"--space mni.*--align.*--atlas FILE"):
        load(tmp_path, space=space, atlas="aal")


def stand_in(folder, name):
    """Two regions, stored from right to left, in the files where nilearn keeps this atlas."""
    values, affine = (HALVES[::-1] - 2000).astype(np.int16), np.diag([-1, 1, 1, 1]) @ AFFINE
    if name == "aal3":
        rows = "<label><index>1</index><name>West</name></label><label><index>37</index><name>East</name></label>"
        write(folder / "aal_3v2/AAL3/AAL3v1.xml", f"<atlas><data>{rows}</data></atlas>")
        return image(folder / "aal_3v2/AAL3/AAL3v1.nii", np.where(values == 2, 37, values), affine)
    if name == "harvard-oxford":
        rows = '<label index="0">West</label><label index="1">East</label>'
        write(folder / "fsl/data/atlases/HarvardOxford-Cortical-Lateralized.xml", f"<atlas>{rows}</atlas>")
        path = folder / "fsl/data/atlases/HarvardOxford/HarvardOxford-cortl-maxprob-thr25-2mm.nii.gz"
        return image(path, values, affine)
    start = "schaefer_2018/Schaefer2018_300Parcels_7Networks_order"
    write(folder / f"{start}.txt", "1\tWest\t1\t2\t3\t0\n2\tEast\t1\t2\t4\t0\n")
    return image(folder / f"{start}_FSLMNI152_2mm.nii.gz", values, affine)


@pytest.mark.parametrize("name", ["aal3", "harvard-oxford", "schaefer-300"])
class TestAtlasByName:
    def test_is_read_from_nilearns_folder(self, tmp_path, offline, name):
        stand_in(offline, name)
        maps(tmp_path, code=4)
        found = load(tmp_path, atlas=name)
        assert found.regions.names == ("West", "East")
        assert np.sign(found.space.grid.world(found.space.voxels)[:, 0]).tolist() == [-1] * 60 + [1] * 60

    def test_says_when_it_is_offline(self, name):
        with refused(f"{name} could not be downloaded.*offline.*NILEARN_DATA"):
            named_atlas(name)

    def test_says_when_it_is_damaged(self, offline, name):
        stand_in(offline, name).write_text("<html>")
        with refused(f"{name} is damaged"):
            named_atlas(name)
