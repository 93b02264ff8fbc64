import json
import shlex
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from regionlens.dashboard.cli.main import main
from tests.studies import write_maps, write_mni_maps


@pytest.fixture
def maps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_maps(tmp_path / "my maps")


def run(*words):
    return main([*map(str, words), "--jobs", "1"])


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def regions(folder):
    return pd.read_csv(folder / "regions.tsv", sep="\t", index_col="region")


def test_pain_gives_the_reference_values(real_data, tmp_path):
    out = tmp_path / "out"
    assert (
        run(
            "run",
            real_data / "pain",
            "--out",
            out,
            "--space",
            "mni",
            "--classes",
            "heat",
            "warmth",
            "--cv",
            "leave-one-group-out",
        )
        == 0
    )
    found, ours = summary(out), regions(out)
    assert (found["n_samples"], found["n_voxels"], found["n_folds"], found["format_version"]) == (118, 24161, 59, 3)
    assert [found["methods"][name]["n_correct"] for name in ("svm", "mkl")] == [93, 97]
    reference = pd.read_csv(real_data.parent / "reference" / "pain_regions.tsv", sep="\t", index_col="region")
    for column, tolerance in {
        "label": 0,
        "voxels": 0,
        "svm_nw": 0.02,
        "svm_pattern": 0.02,
        "mkl_d": 0.1,
        "mkl_selected_folds": 0,
    }.items():
        np.testing.assert_allclose(ours.loc[reference.index, column], reference[column], atol=tolerance, rtol=0)
    assert abs((ours["p_fwe"] <= 0.05).sum() - 72) <= 2
    assert "\tn/a\t" in (out / "regions.tsv").read_text()


def test_a_signal_on_the_left_is_on_the_left_in_the_table_and_the_map(tmp_path):
    data = write_mni_maps(tmp_path / "data")
    assert run("run", data, "--out", tmp_path / "out", "--classes", "on", "off") == 0
    table = regions(tmp_path / "out")
    assert table["svm_nw"].idxmax() == table["mkl_d"].idxmax() == table["p_fwe"].idxmin() == "Insula_L"
    image, source = nib.load(tmp_path / "out" / "svm_nw.nii.gz"), nib.load(data / "on0.nii.gz")
    assert image.shape == source.shape and np.allclose(image.affine, source.affine)
    peak = np.unravel_index(image.get_fdata().argmax(), image.shape)
    assert nib.affines.apply_affine(image.affine, peak)[0] < -20


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        "--methods svm mkl_enet backprop3 --anova 0.2 --tune --cv 3 --seed 7 --permutations 3 --confounds motion",
        "--task regression --target age --kind maps --cv 3",
    ],
)
def test_the_stored_command_repeats_the_numbers(maps, tmp_path, monkeypatch, options):
    assert run("run", "my maps", "--atlas", "my maps/atlas.nii.gz", "--out", "first", *options.split()) == 0
    monkeypatch.chdir(maps.parent / "first")
    assert main(shlex.split(summary(tmp_path / "first")["command"])[1:]) == 0
    for name in ("regions.tsv", "predictions.tsv", "folds.tsv"):
        assert (tmp_path / "first" / "repeated" / name).read_text() == (tmp_path / "first" / name).read_text()


def test_a_zip_gives_the_same_result_as_its_folder(maps, tmp_path):
    shutil.make_archive("packed", "zip", tmp_path, maps.name)
    assert run("run", maps, "--out", "plain") == run("run", "packed.zip", "--out", "zipped") == 0
    decisions = [pd.read_csv(f"{name}/predictions.tsv", sep="\t")["decision"] for name in ("plain", "zipped")]
    assert decisions[0].equals(decisions[1])


def test_a_result_is_never_overwritten_unasked_nor_anything_else_ever(maps, tmp_path, capsys):
    assert run("run", maps, "--out", "out") == 0
    assert run("run", maps, "--out", "out", "--seed", "1") == 2
    assert "--overwrite" in capsys.readouterr().err and summary(tmp_path / "out")["settings"]["seed"] == 0
    assert run("run", maps, "--out", "out", "--seed", "1", "--overwrite") == 0
    assert summary(tmp_path / "out")["settings"]["seed"] == 1
    (tmp_path / "out" / "my notes.txt").write_text("mine")
    assert run("run", maps, "--out", "out", "--overwrite") == run("run", maps, "--out", maps, "--overwrite") == 2
    assert (tmp_path / "out" / "my notes.txt").exists() and (maps / "samples.tsv").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--classes hot tepid", "tepid"),
        ("--methods mkl", "needs an atlas"),
        ("--methods forest", "not a method"),
        ("--atlas aal", "--space mni"),
        ("--cv 1", "--cv"),
        ("--cv 50", "only 12 groups"),
        ("--anova 5", "--anova"),
        ("--permutations many", "--permutations"),
        ("--confounds height", "no column 'height'"),
        ("--target age --task regression --kind maps --confounds Age", "is the target"),
        ("--target age --kind maps", "--task regression"),
        ("--mask missing.nii", "missing.nii"),
    ],
)
def test_bad_input_exits_2_with_a_message(maps, tmp_path, capsys, options, message):
    assert run("run", maps, "--out", "out", *options.split()) == 2
    error = capsys.readouterr().err
    assert message in error and "Traceback" not in error and not (tmp_path / "out").exists()


def test_what_cannot_fit_in_memory_is_refused_before_any_voxel_is_read(maps, capsys, monkeypatch):
    monkeypatch.setattr("regionlens.core.base.limits.available_memory", lambda: 10_000)
    assert run("run", maps, "--out", "out") == 2
    error = capsys.readouterr().err
    assert "To make it fit, use" in error and "Reading images" not in error


def test_a_model_at_chance_says_so(tmp_path, capsys):
    assert run("run", write_maps(tmp_path / "noise", effect=0), "--out", tmp_path / "out") == 0
    assert "is not shown to be above chance" in capsys.readouterr().out


def test_apply_scores_another_data_set(maps, tmp_path):
    other = write_maps(tmp_path / "other", subjects=5, seed=1)
    assert run("run", maps, "--atlas", maps / "atlas.nii.gz", "--out", "first") == 0
    assert run("apply", "first", other, "--out", "second", "--new-subjects") == 0
    found = summary(tmp_path / "second")
    assert (found["n_samples"], found["n_training"], found["methods"]["mkl"]["accuracy"]) == (10, 24, 1)


def test_apply_names_a_target_or_classes_that_differ(maps, tmp_path, capsys):
    other = write_maps(tmp_path / "other", classes=("cat", "dog"), seed=1)
    assert run("run", maps, "--out", "classes") == 0 and run("apply", "classes", other, "--out", "out") == 2
    assert "holds cat, dog. Say which of those stand for" in capsys.readouterr().err
    assert (
        run("run", maps, "--out", "age", "--task", "regression", "--target", "age", "--kind", "maps", "--cv", "2") == 0
    )
    assert run("apply", "age", other, "--out", "out", "--target", "motion", "--kind", "maps") == 0
    assert "Warning: predictions of age were scored against motion." in summary(tmp_path / "out")["notes"]


def test_controls_are_not_the_positive_class_by_default(tmp_path):
    assert run("run", write_maps(tmp_path / "data", classes=("Control", "patient")), "--out", tmp_path / "out") == 0
    assert summary(tmp_path / "out")["classes"] == ["patient", "Control"]


def test_a_drafted_table_can_be_run(tmp_path):
    data = write_maps(tmp_path / "data", table=False)
    assert main(["table", str(data), "--out", str(data / "samples.tsv")]) == 0
    assert run("run", data, "--out", tmp_path / "out") == 0
    assert (summary(tmp_path / "out")["classes"], summary(tmp_path / "out")["n_groups"]) == (["cold", "hot"], 12)


def test_simulate_writes_areas_and_curves(tmp_path):
    assert (
        run("simulate", "--out", tmp_path / "out", "--preset", "poster", "--output-layer", "softmax", "--repeats", "2")
        == 0
    )
    found = summary(tmp_path / "out")
    names = {"glm_beta", *(f"backprop{n}_{readout}" for n in (2, 3) for readout in ("path", "noise"))}
    assert set(found["auc"]) == set(found["auc_other_category"]) == names
    curves = pd.read_csv(tmp_path / "out" / "roc.tsv", sep="\t").query("readout == 'glm_beta'")
    assert np.trapezoid(curves["hits"], curves["false_alarms"]) == pytest.approx(found["auc"]["glm_beta"], abs=0.01)
