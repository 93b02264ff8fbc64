"""The searchlight, against nilearn, against the region test of one sphere, and on known truth."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.decoding import SearchLight
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, sparse
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.naive_bayes import GaussianNB

import regionlens as rl
from benchmarks.searchlight import DESIGNS, GRID, false_findings
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.spaces.neighbours import Neighbours, touching_voxels
from regionlens.core.results.clusters import Centres, cluster_tables
from tests.refusals import refused

AFFINE = np.diag([-3.0, 2.5, 4, 1])
SHAPE = (9, 8, 6)
QUICK = {"methods": "glm", "kind": "maps", "region_permutations": 500, "progress": False}


def scans(y, effect=0.0):
    values = np.random.default_rng(0).normal(50, 1, (*SHAPE, len(y)))
    values[:2, :2, :2] += effect * (np.asarray(y) == y[0])
    return nib.Nifti1Image(values.astype(np.float32), AFFINE)


@pytest.mark.filterwarnings("ignore:Use a custom estimator")
@pytest.mark.parametrize("pattern", [[0, 1], [0, 1, 2, 2, 2]])
def test_accuracies_are_nilearns(pattern):
    y, groups = np.tile(pattern, 5), np.arange(5).repeat(len(pattern))
    images, rng = scans(y, 1), np.random.default_rng(1)
    inside = rng.random(SHAPE) < 0.8
    mask, centres = (
        nib.Nifti1Image(own.astype(np.uint8), AFFINE) for own in (inside, inside & (rng.random(SHAPE) < 0.15))
    )
    peer = SearchLight(mask, centres, 6, GaussianNB(), cv=LeaveOneGroupOut()).fit(images, y, groups).scores_
    ours = (
        rl.run(images, y=y, groups=groups, mask=mask, searchlight=6, **QUICK).image("searchlight_accuracy").get_fdata()
    )
    where = centres.get_fdata() > 0
    assert len(np.unique(peer[where].round(6))) > 3
    assert_allclose(ours[where], peer[where], atol=1e-6)


@pytest.mark.parametrize("name", ["paired", "three_maps", "rare_maps_4", "confound_paired", "noisy_few", "regression"])
def test_the_same_voxels_get_the_same_z_as_a_region_and_as_a_sphere(name):
    X, targets = DESIGNS[name](np.random.default_rng(0))
    images = nib.Nifti1Image(np.float32(X.T.reshape(*GRID.shape, -1)), GRID.affine)
    sphere = np.linalg.norm(np.indices(GRID.shape) - 3, axis=0) <= 2
    result = rl.run(
        images,
        y=targets.task.shown(targets.y),
        groups=targets.groups,
        confounds=pd.DataFrame(targets.confounds) if targets.confounds else None,
        atlas=nib.Nifti1Image(sphere.astype(np.int16), GRID.affine),
        searchlight=6,
        **QUICK | ({} if targets.classes else {"methods": "ridge", "task": "regression"}),
    )
    as_region = result.regions.query("label == 1")["z"].item()
    assert result.image("searchlight_z").get_fdata()[3, 3, 3] == pytest.approx(as_region, abs=1e-3)


def test_the_same_voxels_get_the_same_p_when_one_sphere_holds_them_all():
    y, groups = np.tile([0, 1, 1], 10), np.arange(30) // 3
    everything = nib.Nifti1Image(np.ones(SHAPE, np.int16), AFFINE)
    result = rl.run(scans(y, 0.55), y=y, groups=groups, atlas=everything, searchlight=50, **QUICK)
    p = result.regions["p_fwe"].item()
    assert 0.01 < p < 0.9
    assert_allclose(result.image("searchlight_p_fwe").get_fdata(), p, rtol=1e-6)


def test_regression_gets_the_r_of_naive_bayes_predictions(tmp_path):
    rng = np.random.default_rng(0)
    y, groups = rng.normal(50, 10, 40), np.arange(40) // 10
    values = rng.standard_normal((*SHAPE, 40))
    values[:2, :2, :2] += 0.1 * y
    options = QUICK | {"methods": "ridge", "task": "regression", "cv": "leave-one-group-out"}
    result = rl.run(nib.Nifti1Image(np.float32(values), AFFINE), y=y, groups=groups, searchlight=3, **options)

    X, predictions = values[[0, 1, 0], [0, 0, 1], 0].T, np.empty(40)  # the corner's sphere
    for train, test in LeaveOneGroupOut().split(X, y, groups):
        slopes, intercepts = np.polyfit(y[train] - y[train].mean(), X[train], 1)
        noise = np.var(X[train] - np.outer(y[train] - y[train].mean(), slopes), axis=0)
        predictions[test] = (X[test] - intercepts) @ (slopes / noise) / (1 / y[train].var() + slopes @ (slopes / noise))
    assert result.image("searchlight_r").get_fdata()[0, 0, 0] == pytest.approx(np.corrcoef(y, predictions)[0, 1], 1e-4)
    assert result.table("clusters")["peak_r"][0] > 0.7
    result.report(tmp_path / "report.html")
    assert "<th>r</th>" in (tmp_path / "report.html").read_text()


def test_a_sphere_on_the_cortex_does_not_jump_a_sulcus():
    """A strip that runs 20 mm down, and comes back up 2 mm beside itself."""
    points = np.array([[0, 0, -z] for z in range(21)] + [[2, 0, -z] for z in range(20, -1, -1)], float)
    strip = Neighbours(points, np.column_stack([np.arange(41), np.arange(1, 42)]), is_folded=True)
    assert list(np.flatnonzero(strip.within(3).toarray()[0])) == [0, 1, 2, 3]
    assert list(np.flatnonzero(strip.within(3).toarray()[20])) == [17, 18, 19, 20, 21, 22, 23]


@pytest.mark.parametrize(
    ("groups", "effect"),
    [(np.arange(60) // 2, 1.5), (np.arange(60) // 6, 1.5), (np.arange(60) // 12, 1.5), (np.arange(60), 1.5)],
    ids=["30 pairs", "10 groups", "5 groups", "between"],
)
def test_a_planted_corner_is_the_one_cluster_and_is_named(groups, effect):
    y = np.tile([0, 1], 30)
    labels = nib.Nifti1Image((1 + (np.indices(SHAPE)[0] > 3)).astype(np.int16), AFFINE)
    named = {"atlas": labels, "atlas_labels": {1: "Near", 2: "Far"}}
    result = rl.run(scans(y, effect), y=y, groups=groups, searchlight=4.5, jobs=1, **named, **QUICK)
    p, clusters = result.image("searchlight_p_fwe").get_fdata(), result.table("clusters")
    assert (p[:2, :2, :2] <= 0.05).all() and clusters["size"].tolist() == [(p[:3, :3, :3] <= 0.05).sum()]
    assert clusters["regions"][0] == "Near 100%" and -3 <= clusters["x_mm"][0] <= 0
    again = rl.run(scans(y, effect), y=y, groups=groups, searchlight=4.5, jobs=2, **QUICK)
    assert_array_equal(again.image("searchlight_p_fwe").get_fdata(), p)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["blocks_12", "noisy_few"])
def test_smooth_noise_seldom_gives_a_finding(name):
    """benchmarks/searchlight.py measures this closely."""
    assert not false_findings(name, 100).exceeds_level(0.01)


def test_what_cannot_be_tested_keeps_its_accuracy_and_a_tiny_radius_is_refused(tmp_path):
    y, groups = np.repeat([0, 1], [3, 9]), np.arange(12)
    result = rl.run(scans(y), y=y, groups=groups, searchlight=5, **QUICK)
    assert "With 3 against 9 subjects" in repr(result) and [
        name for name in result.image_names if "search" in name
    ] == ["searchlight_accuracy"]
    result.report(tmp_path / "report.html")
    with refused(r"radius of 2 mm, under one voxel \(2.5 mm\)"):
        rl.run(scans(y), y=y, groups=groups, searchlight=2, **QUICK)


def test_one_cluster_has_a_peak_for_each_hill_and_aal_names_those_in_no_region():
    """Hills at the left insula and the right putamen, joined by a ridge, and a bump beside the first."""
    grid = Grid((40, 12, 12), nib.affines.from_matvec(np.diag([2.0, 2, 2]), (-46, -4, -10)))
    voxels = np.arange(np.prod(grid.shape))
    points = grid.world(voxels)
    hills = {(-38, 8, 0): 9, (28, 6, 2): 7, (-28, 8, 0): 8}
    z = np.max([height - 0.6 * np.linalg.norm(points - top, axis=1) for top, height in hills.items()], axis=0)
    volume = z.reshape(grid.shape)
    assert (ndimage.maximum_filter(volume, 3) == volume).sum() == 3
    on_the_right = sparse.csr_array((points[:, :1] > 0).astype(float))
    neighbours = Neighbours(points, touching_voxels(voxels, grid.shape))
    centres = Centres(z, 0 * z, z / 10, True, 6, neighbours, on_the_right, ["Putamen_R"], mni=True)

    tables = cluster_tables(centres)
    assert tables["clusters"]["size"].tolist() == [len(voxels)]
    assert tables["peaks"][["x_mm", "y_mm", "z_mm"]].to_numpy().tolist() == [[-38, 8, 0], [28, 6, 2]]
    assert tables["peaks"]["name"].tolist() == ["Left insula (AAL)", "Right putamen"]
    assert len(cluster_tables(replace(centres, radius=4))["peaks"]) == 3
    assert cluster_tables(replace(centres, mni=False))["peaks"]["name"].tolist() == ["", "Right putamen"]
    assert all(table.empty for table in cluster_tables(replace(centres, p=1 + 0 * z)).values())
