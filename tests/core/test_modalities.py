"""Several kinds of image, and tables beside them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

import regionlens as rl
from tests.cohorts import write_modalities, write_tables
from tests.core.data.files import load, said
from tests.refusals import refused


def run(folder, **options):
    return rl.run(
        folder, atlas=folder / "atlas.nii", **{"region_permutations": 200, "jobs": 1, "progress": False} | options
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_modalities(folder := tmp_path_factory.mktemp("modalities") / "study")
    return folder


@pytest.fixture(scope="module")
def result(folder):
    return run(folder, methods=["svm", "mkl", "glm", "backprop2"])


def test_noise_gets_little_weight_and_each_modality_its_own_maps(result):
    modalities, supported = result.table("modalities").set_index("modality"), result.regions.query("p_fwe <= 0.05")
    assert modalities.loc["fa", "mkl_d"] < 5 and modalities["mkl_d"].sum() == pytest.approx(100)
    assert supported[["label", "modality"]].to_numpy().tolist() == [[1, "gm"]]
    assert result.table("region_sums")["mkl_d"].tolist() == pytest.approx(
        result.regions.groupby("label")["mkl_d"].sum().tolist()
    )
    assert (result.image("svm_nw", "gm").shape, result.image("svm_nw", "fa").shape) == ((8, 4, 4), (16, 8, 8))


def test_the_combination_is_set_against_the_best_modality_alone(folder, result):
    alone = run(folder, keep="modality=gm").scores["balanced_accuracy"]
    for name in ("svm", "mkl"):
        method = result.summary["methods"][name]
        best = method["best_modality"]
        assert (best["name"], best["score"]) == ("gm", alone[name])
        assert best["difference"] == pytest.approx(method["balanced_accuracy"] - alone[name])
        assert best["interval"][0] <= 0


def test_units_do_not_matter(tmp_path, result):
    write_modalities(tmp_path / "study", unit=2.0**30)
    other = run(tmp_path / "study", methods=["svm", "mkl", "glm", "backprop2"])
    assert_allclose(other.predictions["decision"], result.predictions["decision"], atol=1e-5)
    numbers = ["svm_nw", "svm_pattern", "mkl_d", "glm_beta", "backprop2_path", "z", "p_fwe"]
    assert_allclose(other.regions[numbers], result.regions[numbers], atol=1e-4)


def test_svm_is_scikit_learns_on_modalities_of_equal_variance(folder, result):
    data, found = load(folder, atlas=str(folder / "atlas.nii")), result.predictions.query("method == 'svm'")
    weights = []
    for number in range(1, 11):
        test, X = (found["fold"] == number).to_numpy(), data.X.astype(float)
        for own in data.regions.by_modality.values():
            X[:, own] /= np.sqrt(2 * X[~test, own].var(axis=0).sum() / X.shape[1])
        machine = SVC(kernel="linear", tol=1e-8).fit(X[~test], 1 - data.targets.y[~test])
        assert_allclose(found["decision"][test], machine.decision_function(X[test]), atol=1e-3)
        weights.append(machine.coef_[0])
    gm = np.mean(weights, axis=0)[data.regions.by_modality["gm"]]
    assert_allclose(result.maps("svm_nw", "gm")[0], gm, atol=1e-5)


def test_each_persons_images_are_paired_and_one_who_lacks_any_is_counted(tmp_path):
    table = write_modalities(folder := tmp_path / "study", n=12)
    whole = load(folder)
    table[table["file"] != "gm_3.nii"].to_csv(folder / "samples.tsv", sep="\t", index=False)
    (folder / "fa_4.nii").unlink()
    data = load(folder)
    assert (
        len(data.X) == 10
        and "1 sample with no gm: s0p003" in said(data)
        and "1 sample with no fa: s0p004" in said(data)
    )
    row = data.sample_names.index("fa_7.nii")
    assert_allclose(data.X[row], whole.X[whole.sample_names.index("fa_7.nii")])
    gm = load(folder, keep=["modality=gm"])
    assert_allclose(data.X[row, data.regions.by_modality["gm"]], gm.X[gm.sample_names.index("gm_7.nii")])


def test_tables_that_cannot_be_paired(tmp_path):
    table = write_modalities(folder := tmp_path / "study", n=12)
    for changed, message in [
        (
            table.assign(condition=table["condition"].mask(table["file"] == "gm_2.nii", "patient")),
            "s0p002 another target",
        ),
        (
            table.replace({"subject": {"s0p002": "s0p004"}}),
            "several fa images of one sample|several images with the same",
        ),
        (table.assign(modality=table["modality"].mask(table["file"] == "gm_2.nii")), "'modality' is empty in row"),
    ]:
        changed.to_csv(folder / "samples.tsv", sep="\t", index=False)
        with refused(message):
            load(folder)


def test_a_modality_that_is_the_target_is_no_kind_of_image(tmp_path):
    table = write_modalities(folder := tmp_path / "study", n=12).query("modality == 'gm'")
    table.assign(modality=table["condition"]).to_csv(folder / "samples.tsv", sep="\t", index=False)
    assert load(folder, target="modality").X.shape == load(folder, modality="none").X.shape == (12, 128)


@pytest.mark.slow
def test_images_and_tables_are_mixed_saved_applied_and_benched(tmp_path):
    for seed, name in enumerate(("first", "second")):
        write_modalities(tmp_path / name, seed=seed)
        write_tables(tmp_path / name, n=38, seed=seed, effect=3)
        (tmp_path / name / "people.tsv").unlink()
    features = {"features": ["lh_thickness.tsv", "rh_thickness.tsv"], "space": "native"}
    run(tmp_path / "first", own_scores=True, permutations=5, anova=0.5, **features).save(tmp_path / "out")
    result = rl.load(tmp_path / "out")
    assert result.summary["n_samples"] == 38 and list(result.summary["modalities"]) == ["fa", "gm", "thickness"]
    supported = result.regions.query("p_fwe <= 0.05")
    assert supported[["region", "modality"]].to_numpy().tolist() == [["Region 1", "gm"], ["lh_insula", "thickness"]]
    assert supported["own_score"].min() > 0.8 and result.maps("mkl_d").shape == (1, result.summary["n_voxels"])
    applied = rl.apply(result, tmp_path / "second", progress=False, **features)
    assert applied.scores["balanced_accuracy"].min() > 0.85
    with refused("the new data lack thickness"):
        rl.apply(result, tmp_path / "second", space="native")
    options = {"scenarios": "few", "strengths": 3, "repeats": 2, "jobs": 1, "progress": False}
    bench = rl.bench(tmp_path / "first", atlas=tmp_path / "first" / "atlas.nii", **options, **features)
    assert bench.summary["auc"]["few"]["3"]["region_test"] > 0.95
    assert rl.compare(result, result)["supported_in"].value_counts()["both"] == 2
    with refused("that of its training data"):
        rl.compare(result, applied)
