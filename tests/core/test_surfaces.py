"""CIFTI, GIFTI and FreeSurfer's surface files."""

import json
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel import cifti2
from nibabel.freesurfer import write_annot
from numpy.testing import assert_allclose, assert_array_equal

import regionlens as rl
from regionlens.core.data.spaces import desikan
from tests.cohorts import GLASSER, fsaverage5_labels, read_atlas, save_hemisphere, write_cifti, write_hemispheres
from tests.core.data.files import image, load, said, write
from tests.refusals import refused

QUICK = {"region_permutations": 500, "jobs": 1, "progress": False}


def supported(result):
    return result.regions.query("p_fwe <= 0.05")["region"].tolist()


def test_a_signal_in_a_left_parcel_is_named_and_written_on_the_left(tmp_path, real_data):
    atlas = real_data / "cifti" / GLASSER
    rl.run(write_cifti(tmp_path / "data", atlas, "L_FFC_ROI"), atlas=atlas, **QUICK).save(tmp_path / "out")
    result = rl.load(tmp_path / "out")
    best = result.regions.nlargest(1, "z").iloc[0]
    assert (best["region"], best["name"], len(result.regions)) == ("L_FFC_ROI", "Left FFC", 360)
    written = nib.load(tmp_path / "out" / "mkl_d.dscalar.nii")
    peak = np.abs(written.get_fdata()[0]).argmax()
    assert written.header.get_axis(1).name[peak].endswith("CORTEX_LEFT")
    assert read_atlas(atlas)[0][peak] == best["label"]
    assert_array_equal(result.image("mkl_d").get_fdata(), result.maps("mkl_d"))


def test_subcortex_is_included_and_an_atlas_of_the_cortex_leaves_it_unlabelled(tmp_path, real_data):
    atlas = real_data / "cifti" / "cole-anticevic.91k.dlabel.nii"
    labels, names, models = read_atlas(atlas)
    label = pd.Series(labels[models.name == "CIFTI_STRUCTURE_THALAMUS_LEFT"]).mode()[0]
    parcel = names[label]
    folder = write_cifti(tmp_path / "data", atlas, parcel)
    assert rl.run(folder, atlas=atlas, methods="svm", **QUICK).regions.nlargest(1, "z")["region"].item() == parcel
    regions = load(folder, atlas=str(real_data / "cifti" / GLASSER)).regions
    assert (regions.sizes[0], len(regions.named)) == (31_870, 360)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("{n}_hemi-{L}.func.gii", "svm_nw.L.func.gii"),
        ("{l}h.{n}.mgh", "svm_nw.lh.mgh"),
        ("{n}.{l}h.mgz", "svm_nw.lh.mgh"),
    ],
)
def test_pairs_of_hemispheres_on_fsaverage5_get_the_bundled_atlas(tmp_path, name, written):
    maps, labels = write_hemispheres(tmp_path / "data", name, "rh_cuneus"), fsaverage5_labels()
    data = load(tmp_path / "data")
    assert_array_equal(data.X, maps[:, data.space.positions])
    assert data.X.shape[1] == (labels > 0).sum() and "vertices of the medial wall" in said(data)
    result = rl.run(tmp_path / "data", methods="svm", out=tmp_path / "out", **QUICK)
    assert result.regions.nlargest(1, "z")["name"].item() == "Right cuneus" and "rh_cuneus" in supported(result)
    assert (tmp_path / "out" / written).is_file() and list(result.image("svm_nw")) == ["left", "right"]
    assert labels[labels > 0][rl.load(tmp_path / "out").maps("svm_nw").argmax()] == desikan.label_of("rh_cuneus")


def test_a_searchlight_on_the_cortex_finds_the_planted_parcel_and_is_stored(tmp_path):
    write_hemispheres(tmp_path / "data", region="rh_cuneus")
    rl.run(tmp_path / "data", methods="svm", searchlight=8, out=tmp_path / "out", **QUICK)
    result = rl.load(tmp_path / "out")
    p = np.concatenate([side.agg_data() for side in result.image("searchlight_p_fwe").values()])
    is_planted = fsaverage5_labels() == desikan.label_of("rh_cuneus")
    assert (p[is_planted] <= 0.05).mean() > 0.5 and (p[: len(p) // 2] > 0.05).all()
    assert result.table("clusters")["peak_region"][0] == "rh_cuneus"


def test_a_table_may_list_either_hemisphere_or_both(tmp_path):
    write_hemispheres(tmp_path)
    clean, table = load(tmp_path), pd.read_table(tmp_path / "samples.tsv")
    right = table.assign(file=table["file"].str.replace("hemi-L", "hemi-R"))
    for listed in (right, pd.concat([table.assign(hemi="L"), right.assign(hemi="R")])):
        listed.to_csv(tmp_path / "samples.tsv", sep="\t", index=False)
        data = load(tmp_path)
        assert_array_equal(data.X, clean.X)
        assert "Warning" not in said(data)


def write_listed(folder, files):
    rows = [(file, f"s{number}", "ab"[number % 2]) for number, file in enumerate(files)]
    pd.DataFrame(rows, columns=["file", "subject", "condition"]).to_csv(folder / "samples.tsv", sep="\t", index=False)


@pytest.mark.parametrize("listed", ["lh", "rh"])
def test_cifti_files_of_one_hemisphere_each_are_a_pair(tmp_path, listed):
    maps = np.random.default_rng(0).normal(size=(6, 2, 1, 642)).astype("f4")
    for number, sides in enumerate(maps):
        for values, side, structure in zip(sides, ("lh", "rh"), ("CortexLeft", "CortexRight"), strict=True):
            axes = cifti2.ScalarAxis(["x"]), cifti2.BrainModelAxis.from_mask(np.ones(642, bool), structure)
            cifti2.Cifti2Image(values, axes).to_filename(tmp_path / f"{side}.s{number}.dscalar.nii")
    write_listed(tmp_path, [f"{listed}.s{number}.dscalar.nii" for number in range(6)])
    assert_array_equal(load(tmp_path).X, maps.reshape(6, -1))


def test_both_hemispheres_in_one_gifti_are_the_left_and_then_the_right(tmp_path):
    maps = np.random.default_rng(0).normal(size=(6, 64_984)).astype("f4")
    for number, values in enumerate(maps):
        save_hemisphere(tmp_path / f"s12.mesh.thickness.resampled_32k.s{number}.gii", values[None])
    write_listed(tmp_path, [f"s12.mesh.thickness.resampled_32k.s{number}.gii" for number in range(6)])
    data = load(tmp_path)
    assert data.space.places.n_vertices == {"left": 32_492, "right": 32_492}
    assert_array_equal(data.X, maps)


def test_fsaverage4_is_not_drawn_on_fsaverage5_whose_vertices_are_in_another_order(tmp_path):
    for number, side in np.ndindex(6, 2):
        save_hemisphere(
            tmp_path / f"s{number}.{'LR'[side]}.func.gii", np.random.default_rng([number, side]).normal(size=(1, 2562))
        )
    write_listed(tmp_path, [f"s{number}.L.func.gii" for number in range(6)])
    data = load(tmp_path)
    assert not data.space.is_fsaverage and "There is no mesh" in said(data)


def test_an_annot_names_each_side_apart(tmp_path):
    write_hemispheres(tmp_path, "{l}h.{n}.mgh")
    colours = np.array([[1, 2, 3, 0], [4, 5, 6, 0], [7, 8, 9, 0]])
    for side, own in zip("lr", np.split(fsaverage5_labels(), 2), strict=True):
        insula = own == desikan.label_of(f"{side}h_insula")
        write_annot(
            tmp_path / f"{side}h.mine.annot", np.where(own == 0, 0, 1 + insula), colours, ["unknown", "rest", "island"]
        )
    result = rl.run(tmp_path, methods="svm", **QUICK)
    assert result.regions["region"].tolist() == ["lh_rest", "lh_island", "rh_rest", "rh_island"]
    assert supported(result) == ["lh_island"]


@pytest.mark.parametrize("space", ["fsLR_den-91k", "fsaverage5"])
def test_fmripreps_surface_outputs_are_chosen_by_their_space(tmp_path, real_data, space):
    models = read_atlas(real_data / "cifti" / GLASSER)[2]
    func, rng, series = tmp_path / "derivatives" / "fmriprep" / "sub-01" / "func", np.random.default_rng(0), {}
    for run in (1, 2):
        name, events = f"sub-01_task-x_run-{run}", "onset\tduration\ttrial_type\n4\t8\tface\n20\t8\thouse\n"
        write(tmp_path / "sub-01" / "func" / f"{name}_events.tsv", events)
        image(func / f"{name}_space-T1w_desc-preproc_bold.nii", rng.normal(100, 1, (4, 4, 4, 20)), tr=2)
        series[run] = rng.normal(100, 1, (20, len(models))).astype("f4")
        cifti = cifti2.Cifti2Image(series[run], (cifti2.SeriesAxis(0, 2.0, 20), models))
        cifti.to_filename(func / f"{name}_space-fsLR_den-91k_bold.dtseries.nii")
        for side, own in zip("LR", np.split(series[run][:, :20484], 2, axis=1), strict=True):
            save_hemisphere(func / f"{name}_hemi-{side}_space-fsaverage5_bold.func.gii", own)
            write(func / f"{name}_hemi-{side}_space-fsaverage5_bold.json", json.dumps({"RepetitionTime": 2}))
    data = load(tmp_path, bids_space=space.partition("_")[0])
    course = series[1][:, data.space.positions[100]].astype(float)
    course -= np.polyval(np.polyfit(np.arange(20), course, 1), np.arange(20))
    assert_allclose(data.X[:8, 100], (course / course.std(ddof=1))[[4, 5, 6, 7, 12, 13, 14, 15]], atol=1e-4)
    assert load(tmp_path, mask=str(image(tmp_path / "m.nii", np.ones((4, 4, 4))))).space.kind == "volume"


def test_what_does_not_fit_the_mesh_is_refused_by_name(tmp_path, real_data):
    write_hemispheres(tmp_path)
    mesh = real_data / "cifti" / "S1200.L.inflated_MSMAll.32k_fs_LR.surf.gii"
    for options, message in [
        (
            {"atlas": real_data / "cifti" / GLASSER},
            "atlas glasser.* has 32,492 left .* map0_hemi-L.func.gii has 10,242",
        ),
        ({"mesh": mesh}, "mesh S1200.L.* has 32,492 left"),
        ({"atlas": "aal"}, "The atlas aal is for volumes"),
        ({"align": True}, "--align needs volumes"),
        ({"smooth": 4}, "--smooth needs volumes"),
    ]:
        with refused(message):
            rl.run(tmp_path, **options)
    save_hemisphere(tmp_path / "map3_hemi-R.func.gii", np.ones((1, 2562)))
    with refused("map3_hemi-L.func.gii has 10,242 left and 2,562 right vertices, but map0"):
        load(tmp_path)
    (tmp_path / "map3_hemi-R.func.gii").unlink()
    with refused("map3_hemi-L.func.gii has 10,242 left vertices, but map0"):
        load(tmp_path)
    write(tmp_path / "map3_hemi-R.func.gii", "<GIFTI>")
    with refused("map3_hemi-R.func.gii cannot be read as surface data"):
        load(tmp_path)


def test_meshes_whose_sides_were_swapped_are_refused(tmp_path, real_data):
    folder = write_cifti(tmp_path, real_data / "cifti" / GLASSER, "L_V1_ROI")
    for side, other in ("LR", "RL"):
        shutil.copyfile(
            real_data / "cifti" / f"S1200.{side}.inflated_MSMAll.32k_fs_LR.surf.gii", folder / f"x.{other}.surf.gii"
        )
    with refused("x.L.surf.gii says inside that it is the right hemisphere"):
        load(folder)


def test_a_surface_model_is_applied_to_other_people_in_another_format(tmp_path):
    write_hemispheres(tmp_path / "first")
    write_hemispheres(tmp_path / "second", "{l}h.{n}.mgh", seed=1)
    trained = rl.run(tmp_path / "first", methods="mkl", **QUICK)
    assert rl.apply(trained, tmp_path / "second", new_subjects=True, progress=False).scores["accuracy"].item() > 0.9
