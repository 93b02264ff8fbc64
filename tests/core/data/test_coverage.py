"""One rule for gaps, in maps, runs, masks, arrays and tables."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regionlens as rl
from tests.core.data.files import SHAPE, image, load, maps, noise, said
from tests.core.data.test_cohorts import THICKNESS, measures, people, saved
from tests.refusals import refused


@pytest.mark.slow
@pytest.mark.parametrize("gap", [np.nan, 0])
@pytest.mark.parametrize("cropped", [[5], [0], [0, 1, 2]])
def test_a_few_maps_that_lack_much_are_named_and_never_crop_the_others(tmp_path, cropped, gap):
    values = noise(0, 16)
    values[:2, ..., cropped] = gap
    maps(tmp_path, values)
    with refused("Only 80 of 120 voxels .* because of gaps in (warmth_3|heat_1).nii") as asked:
        load(tmp_path)
    shapes = [load(tmp_path, **answer.settings).X.shape for answer in asked.value.answers]
    assert shapes == [(16 - len(cropped), 120), (16, 80), (16, 120)]


def test_a_first_map_with_a_smaller_field_of_view_is_named_too(tmp_path):
    values = maps(tmp_path, noise(0, 16))
    image(tmp_path / "heat_1.nii", values[:3, ..., 0])
    with refused("Only 60 of 120 voxels .* gaps in heat_1.nii"):
        load(tmp_path)


def test_one_map_never_takes_even_a_small_region_from_everyone(tmp_path):
    values, atlas = noise(0, 16), np.ones(SHAPE)
    values[0, 0, :, 3], atlas[0, 0] = np.nan, 2
    maps(tmp_path / "data", values)
    with refused("Region 2 would be left out for everyone. That is because of gaps in warmth_2.nii"):
        load(tmp_path / "data", atlas=str(image(tmp_path / "atlas.nii", atlas)))


def test_a_few_ragged_voxels_are_left_out_unasked(tmp_path):
    values = noise(0, 16)
    values[0, 0, 0, 3] = values[5, 4, 3, 8] = np.nan
    maps(tmp_path, values)
    assert "118 voxels have a value in every map; left out 2" in said(load(tmp_path))


def test_scattered_gaps_in_an_array_are_asked_about_and_can_be_filled():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((40, 200)) < 0.04, np.nan, rng.normal(size=(40, 200)))
    options = {"y": np.arange(40) % 2, "group": "none", "methods": "glm"}
    with refused("The gaps are spread over many maps"):
        rl.run(X, **options)
    filled = rl.run(X, confirm="gaps", **options)
    by_hand = rl.run(np.where(np.isnan(X), np.nanmean(X, axis=0), X), **options)
    assert_allclose(filled.maps("glm_beta"), by_hand.maps("glm_beta"), atol=1e-5)


def test_a_column_that_many_people_lack_is_named_and_never_drops_them_unasked(tmp_path):
    values = measures(40)
    values.loc[:11, THICKNESS[3]] = np.nan
    saved(tmp_path, everything=people(40).join(values))
    with refused(f"Only 28 of 40 rows .* because of gaps in {THICKNESS[3]}") as asked:
        load(tmp_path)
    assert [load(tmp_path, **answer.settings).X.shape for answer in asked.value.answers] == [
        (40, 11),
        (28, 12),
        (40, 12),
    ]


@pytest.mark.parametrize(
    ("factors", "finding"), [([0, 1, 1], "are 0 in #3, as if cropped"), ([1e3] * 3, "#3 are over 50")]
)
def test_a_map_that_is_cropped_with_zeros_or_in_other_units_is_named(factors, finding):
    X = np.random.default_rng(0).normal(1, 0.3, (20, 60))
    X[3] *= np.repeat(factors, 20)
    options = {"y": ["a", "b"] * 10, "group": "none", "methods": "svm", "progress": False}
    with refused(finding) as asked:
        rl.run(X, **options)
    assert rl.run(X, **options, **asked.value.answers[0].settings).summary["n_samples"] == 19
