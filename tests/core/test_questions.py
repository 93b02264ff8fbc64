"""Findings by region, chosen regions, forced choice, pools and cross-decoding, on real and simulated scans."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.svm import SVC

import regionlens as rl
from regionlens.core.evidence.forced_choice import forced_choice
from regionlens.core.evidence.mean_effect import mean_effects
from regionlens.dashboard.cli.main import main
from tests.core.data.files import runs
from tests.core.synthetic import study, targets_of
from tests.refusals import refused
from tests.studies import write_maps

SVM = {"methods": "svm", "cv": "leave-one-group-out", "space": "mni", "jobs": 1, "progress": False}
CONTRASTS = {"pain": ["heat", "warmth"], "rejection": ["rejection", "friend"]}
ALONE = ["Insula_L", "Insula_R", "Cingulum_Mid_L", "Vermis_8", "Temporal_Mid_L"]


def counts(result):
    scores = result.scores.loc["svm"]
    return [scores["n_correct"], round(59 * scores["forced_choice"])]


@pytest.fixture(scope="module")
def real(real_data):
    return {name: rl.run(real_data / name, classes=classes, **SVM) for name, classes in CONTRASTS.items()}


def test_both_contrasts_and_both_transfers(real, real_data):
    assert [counts(result) for result in real.values()] == [[93, 54], [85, 50]]
    for first, second, expected in (("pain", "rejection", [64, 41]), ("rejection", "pain", [80, 50])):
        applied = rl.apply(real[first], real_data / second, test_classes=CONTRASTS[second], space="mni", jobs=1)
        assert_allclose(counts(applied), expected, atol=1)
        assert set(applied.predictions["true"]) == set(CONTRASTS[second]) and applied.scores["above_chance"].all()


def test_own_scores_and_mean_effects_of_chosen_regions(real, real_data):
    chosen = rl.run(real_data / "pain", regions=[name.lower() for name in ALONE], own_scores=True, **SVM)
    regions = chosen.regions.set_index("region").loc[ALONE]
    assert len(chosen.regions) == 5 and chosen.summary["n_voxels"] == regions["voxels"].sum()
    assert_allclose(118 * regions["own_score"], [84, 75, 81, 72, 68], atol=1.01)
    assert_allclose(regions["mean_effect"], [1.04, 1.15, 0.39, 0.39, -0.14], atol=0.011)
    whole = real["pain"].regions.set_index("region").loc[ALONE]
    assert_allclose(regions["z"], whole["z"], rtol=1e-6)  # the draws are in single precision
    assert_allclose(regions["p_uncorrected"], whole["p_uncorrected"])
    assert regions["p_fwe"]["Temporal_Mid_L"] < whole["p_fwe"]["Temporal_Mid_L"] / 2


def test_z_parts_the_regions_that_tie_and_is_mapped(real):
    regions = real["pain"].regions.query("label > 0")
    assert (
        regions.query("p_fwe == p_fwe.min()")["z"].nunique() >= 6
        and (regions["p_uncorrected"] <= regions["p_fwe"]).all()
    )
    z, labels = (real["pain"].image(name).get_fdata() for name in ("region_z", "atlas"))
    assert_allclose([z[labels == label][0] for label in regions["label"]], regions["z"], rtol=1e-6)


def test_shared_and_separate_regions(real, tmp_path):
    first, second = (set(result.regions.query("p_fwe <= 0.05")["region"]) for result in real.values())
    for name, result in real.items():
        result.save(tmp_path / name)
    assert main(["compare", str(tmp_path / "pain"), str(tmp_path / "rejection"), "--out", str(tmp_path / "t.tsv")]) == 0
    found = pd.read_table(tmp_path / "t.tsv").groupby("supported_in")["region"].agg(set)
    expected = {"both": first & second, "first only": first - second, "second only": second - first}
    assert len(first) >= 68
    assert found.drop("neither").to_dict() == {name: own for name, own in expected.items() if own}


def test_forced_choice_by_hand():
    targets = targets_of([0, 1, 0, 0, 1, 0, 1, 0], [0, 0, 1, 1, 1, 2, 2, 3])
    decisions = np.array([[9.0], [8], [-3], [-5], [-4], [1], [1], [0]])
    assert forced_choice(targets, np.arange(8), decisions).by_group.tolist() == [1, 0.5, 0.5]
    assert forced_choice(targets_of([0, 1, 0, 1]), np.arange(4), decisions[:4]) is None


def test_forced_choice_decides_where_baselines_hide_the_effect():
    rng, y = np.random.default_rng(0), np.tile(["on", "off"], 40)
    X = rng.normal(size=(80, 3)) * 0.3 + 6 * rng.normal(size=(40, 3)).repeat(2, axis=0) + (y == "on")[:, None]
    scores = rl.run(X, y=y, groups=np.arange(80) // 2, methods="glm", jobs=1).scores.loc["glm"]
    assert scores["interval_low"] < 0.5 and scores["forced_choice"] > 0.9 and scores["above_chance"]
    assert (scores["sensitivity"] + scores["specificity"]) / 2 == pytest.approx(scores["balanced_accuracy"])


def test_mean_effects_between_subjects_and_for_a_number():
    data = study(y=np.repeat([0, 1], [12, 18]))
    mean = data.X[:, data.regions.columns(2)].mean(axis=1, dtype=float)
    d = stats.ttest_ind(mean[:12], mean[12:]).statistic * np.sqrt(1 / 12 + 1 / 18)
    assert mean_effects(data.X, data.regions, data.targets)[2] == pytest.approx(d)
    ages = np.linspace(20, 80, 30)
    assert mean_effects(data.X, data.regions, targets_of(ages))[2] == pytest.approx(np.corrcoef(mean, ages)[0, 1])


@pytest.fixture
def four():
    """a and b differ in the first region, as c and d do; c and d also differ, far more, in the second."""
    y, groups = np.tile(list("abcd"), 10), np.arange(40) // 4
    X = np.random.default_rng(0).normal(size=(40, 30)).astype(np.float32).astype(float)
    X[np.isin(y, ["a", "c"]), :15] += 1
    X[y == "c", 15:] += 2
    return X, {"y": y, "groups": groups, "atlas": np.repeat([1, 2], 15), "methods": "svm", "jobs": 1}


def test_cross_decoding_is_a_refit_on_the_other_groups_training_classes(four, tmp_path):
    X, given = four
    y, groups, expected = given["y"], given["groups"], []
    result = rl.run(X, classes=["a", "b"], test_classes=["c", "d"], own_scores=True, **given)
    for group in range(10):
        train, test = (groups != group) & np.isin(y, ["a", "b"]), (groups == group) & np.isin(y, ["c", "d"])
        scaled = (X - X[train].mean(axis=0)) / (X[train] - X[train].mean(axis=0)).std()
        expected.extend(
            SVC(kernel="linear", tol=1e-8).fit(scaled[train], y[train] == "a").decision_function(scaled[test])
        )
    assert_allclose(result.predictions["decision"], expected, atol=1e-4)
    assert result.predictions["true"].tolist() == ["c", "d"] * 10
    plain = rl.run(X, classes=["a", "b"], own_scores=True, **given).regions
    assert_allclose(result.regions[["svm_nw", "z", "mean_effect"]], plain[["svm_nw", "z", "mean_effect"]], atol=1e-4)
    assert not result.regions["own_score"].equals(plain["own_score"])
    result.report(tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "trained on 20 maps, and tested on 20 maps (c: 10, d: 10)" in report and "with c for a and d for b" in report


def test_a_failed_transfer_says_nothing_against_the_ranking(four):
    X, given = four
    assert "says nothing against its ranking" in repr(rl.run(X, classes=["a", "b"], test_classes=["d", "c"], **given))


def test_a_pool_is_its_conditions_under_one_name(four):
    X, given = four
    pooled = rl.run(X, pool=["ac=a,C", "bd=b, d"], classes=["ac", "bd"], **given)
    renamed = rl.run(X, kind="maps", **given | {"y": np.tile(["ac", "bd"], 20)})
    assert_allclose(pooled.predictions["decision"], renamed.predictions["decision"])


def test_pooled_events_keep_their_own_betas(tmp_path):
    runs(tmp_path, "onset\tduration\ttrial_type\n2\t6\tcat\n14\t6\tdog\n26\t6\thouse\n", count=3)
    result = rl.run(tmp_path, pool="pets=cat,dog", classes=["pets", "house"], samples="betas", jobs=1)
    assert result.summary["class_sizes"] == [6, 3]


@pytest.mark.parametrize(("kept", "chance"), [(["a", "b"], 0.5), (["a"], 1)])
def test_new_data_need_not_hold_every_class(four, tmp_path, kept, chance):
    X, given = four
    y, groups, old = given["y"], given["groups"], given["groups"] < 7
    trained = rl.run(X[old], **given | {"y": y[old], "groups": groups[old]})
    whole = rl.apply(trained, X[~old], y=y[~old], groups=groups[~old]).predictions
    rows = ~old & np.isin(y, kept)
    some = rl.apply(trained, X[rows], y=y[rows], groups=groups[rows])
    assert_allclose(some.predictions["decision_c"], whole[whole["true"].isin(kept)]["decision_c"], atol=1e-4)
    assert some.scores.loc["svm", "chance"] == chance and ("a model that leans towards it" in repr(some)) == (
        chance == 1
    )
    some.report(tmp_path / "report.html")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ["a", "b"], "test_classes": ["b", "c"]}, "b is in both"),
        ({"classes": ["a", "b"], "test_classes": ["c"]}, "another name for each"),
        ({"test_classes": ["c", "d"]}, "--classes must name"),
        ({"classes": ["a", "b"], "test_classes": ["c", "e"]}, "No sample has the class e"),
        ({"pool": "x=a,e"}, "--pool names e"),
        ({"pool": ["x=a,b", "y=b,c"]}, "in two pools"),
        ({"pool": "a=b,c"}, "a is a condition already"),
        ({"pool": "a,b"}, "should read like"),
        ({"regions": "Region 11"}, "Did you mean Region 1"),
        ({"regions": "Region 1", "atlas": None}, "--regions needs an atlas"),
        ({"own_scores": True, "atlas": None}, "--own-scores needs an atlas"),
    ],
)
def test_bad_input_is_refused_before_a_voxel_is_read(four, monkeypatch, options, message):
    X, given = four
    monkeypatch.setattr("regionlens.core.data.inputs.images.read_voxels", lambda *_: pytest.fail("It was read."))
    with refused(message):
        rl.run(X, **given | options)


def test_overlapping_masks_are_each_whole_and_a_voxel_model_sees_each_voxel_once(tmp_path):
    data = write_maps(tmp_path / "data", effect=0.4)
    atlas = nib.load(data / "atlas.nii.gz")
    (data / "rois").mkdir()
    for name, labels in {"front": [1, 2], "middle": [2, 3, 4]}.items():
        mask = 255 * np.isin(atlas.dataobj, labels).astype(np.uint8)
        nib.save(nib.Nifti1Image(mask, atlas.affine), data / "rois" / f"{name}.nii.gz")
    options = {"cv": 3, "jobs": 1, "region_permutations": 200}
    result = rl.run(data, atlas=data / "rois", own_scores=True, whole_brain=True, **options)
    regions, plain = result.regions.set_index("region"), rl.run(data, atlas="none", **options)
    assert (
        regions["voxels"].to_dict() == {"Unlabelled": 144, "front": 144, "middle": 216}
        and result.summary["n_voxels"] == 432
    )
    assert_allclose(result.image("svm_nw").get_fdata(), plain.image("svm_nw").get_fdata(), atol=1e-6)
    for name in ("front", "middle"):
        alone = rl.run(data, mask=data / "rois" / f"{name}.nii.gz", atlas="none", **options)
        assert regions["own_score"][name] == alone.scores.loc["svm", "balanced_accuracy"]

    nib.save(atlas, data / "rois" / "labels.nii.gz")
    with refused("labels.nii.gz holds 6 different values"):
        rl.run(data, atlas=data / "rois", **options)
