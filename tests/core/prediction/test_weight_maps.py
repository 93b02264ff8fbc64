"""Published weight maps as models."""

import nibabel as nib
import numpy as np
import pytest
from nilearn.image import resample_to_img
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import regionlens as rl
from regionlens.core.evidence.ordering import assess_ordering
from regionlens.core.fitting.crossval import Scored
from tests import cohorts
from tests.core.synthetic import targets_of
from tests.refusals import refused

AFFINE = np.diag([4.0, 4, 4, 1])
Y, SUBJECTS = np.tile(["heat", "warmth"], 15), np.arange(30) // 2
GIVEN = {"y": Y, "groups": SUBJECTS, "space": "mni", "atlas": "none", "progress": False}


@pytest.fixture
def scans():
    values = np.random.default_rng(0).normal(size=(6, 6, 6, 30)) + 0.15 * (Y == "heat")
    return nib.Nifti1Image(values.astype("f4"), AFFINE)


def weight_map(shape=(11, 11, 11)):
    values = np.random.default_rng(1).normal(0.5, 1, shape)
    values[3, 3] = np.nan
    return nib.Nifti1Image(values, np.diag([2.0, 2, 2, 1]))


def test_responses_are_dot_products_with_the_resampled_map(scans, tmp_path):
    finite = nib.Nifti1Image(np.nan_to_num(weight_map().get_fdata()), weight_map().affine)
    weights = resample_to_img(finite, scans, interpolation="linear").get_fdata()
    expected = np.einsum("xyzs,xyz->s", scans.get_fdata(), weights)
    atlas = nib.Nifti1Image(np.repeat([1, 2], 108).reshape(6, 6, 6).astype("i2"), AFFINE)
    weight_map().slicer[::-1].to_filename(tmp_path / "map.nii")
    for model in (weight_map(), tmp_path / "map.nii"):
        result = rl.apply(model, scans, classes=["heat", "warmth"], **GIVEN | {"atlas": atlas, "atlas_space": "mni"})
        assert_allclose(result.predictions["decision"], expected, atol=1e-4)
        assert result.scores.loc["map", "auc"] == pytest.approx(roc_auc_score(Y == "heat", expected))
        assert result.scores.loc["map", "forced_choice"] == (expected[::2] > expected[1::2]).mean()
        in_first = np.einsum("xyzs,xyz->s", scans.get_fdata()[:3], weights[:3])
        assert_allclose(result.table("contributions")["contribution"][::2], in_first, atol=1e-4)

    reverse = rl.apply(weight_map(), scans, classes=["warmth", "heat"], **GIVEN)
    assert reverse.scores.loc["map", "auc"] == pytest.approx(1 - result.scores.loc["map", "auc"])
    unscored = rl.apply(weight_map(), scans, **GIVEN)
    assert (
        unscored.scores.empty and unscored.predictions["true"].tolist() == Y.tolist() and "name two" in repr(unscored)
    )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (weight_map((16, 11, 11)), {}, r"% of the map's weight.*--confirm part-of-model"),
        (weight_map((11, 11, 11, 2)), {}, "has 2 volumes"),
        (nib.Nifti1Image(np.zeros((4, 4, 4)), AFFINE), {}, "0 or NaN throughout"),
        (weight_map(), {"space": None}, "not known to be in the space of"),
        (weight_map(), {"classes": ["heat", "cold"]}, "names cold"),
        (weight_map(), {"reference": "target=heat"}, "needs a trained model"),
    ],
)
def test_what_a_map_cannot_be_applied_to_is_refused(scans, model, options, message):
    with refused(message):
        rl.apply(model, scans, **GIVEN | options)


def test_a_map_on_a_surface(tmp_path):
    maps = cohorts.write_hemispheres(tmp_path / "data")
    weights = np.random.default_rng(2).normal(size=maps.shape[1])
    for side, values in zip("LR", np.split(weights, 2), strict=True):
        cohorts.save_hemisphere(tmp_path / f"map_hemi-{side}.func.gii", values[None])
    result = rl.apply(tmp_path / "map_hemi-L.func.gii", tmp_path / "data", atlas="none", progress=False)
    assert_allclose(result.predictions["decision"], maps @ weights, atol=1e-2)


@pytest.mark.parametrize("is_paired", [False, True])
def test_the_interval_of_the_auc_covers_the_truth(is_paired):
    rng, truth, hits = np.random.default_rng(0), 0.76, []  # Φ(1 / √2)
    y, groups = np.arange(40) % 2, np.arange(40) // (1 + is_paired)
    for _ in range(300):
        values = (y == 0) + 0.8 * rng.standard_normal(40)[groups] + 0.6 * rng.standard_normal(40)
        low, high = assess_ordering(Scored(targets_of(y, groups), np.arange(40), values[:, None], values)).interval
        hits.append(low <= truth <= high)
    assert np.mean(hits) >= 0.93


@pytest.mark.parametrize(("name", "expected"), [("siips1", [51, 42]), ("pines", [39, 35])])
def test_published_signatures_order_people_as_an_independent_implementation_does(real_data, name, expected):
    ordered = []
    for data, classes in (("pain", ["heat", "warmth"]), ("rejection", ["rejection", "friend"])):
        options = {"space": "mni", "classes": classes, "confirm": ["part-of-model"] if name == "pines" else []}
        result = rl.apply(real_data / "signatures" / f"{name}.nii.gz", real_data / data, progress=False, **options)
        ordered.append(59 * result.scores.loc["map", "forced_choice"])
    assert_allclose(ordered, expected, atol=1.01)
