"""A workspace written by a released version must open, whole, in every later one. Never rewrite a fixture."""

import json
import os
import shutil
from itertools import product
from pathlib import Path

import nibabel as nib
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import regionlens as rl
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.dashboard.config import ServerSettings
from regionlens.dashboard.jobs.process import run_job
from regionlens.dashboard.jobs.requests import request_of
from regionlens.dashboard.pages import compare, data, dataset, new_analysis, runs
from regionlens.dashboard.storage.workspace import Workspace
from tests.dashboard.pages import every_tab, report_text, text_of
from tests.refusals import refused
from tests.studies import write_maps

STORED = Path(__file__).parents[1] / "stored"
FILES_WRITTEN = 1_700_000_000  # git keeps no times, and a data set is read again if its files' times have changed

# The values that version 0.1.0 showed. Both workspaces hold the same simulated maps and requests.
SHOWN = {
    "classes": [
        "cold vs hot · 12 maps · 432 voxels · 6 regions (atlas) · 3-fold stratified cross-validation",
        "These maps are simulated.",
        "1 of 6 regions is supported by the region test (family-wise p ≤ 0.05, 64 permutations).",
        "SVM 100.0% balanced accuracy chance 50.0% 95% interval 61.0% to 100.0% · 12 right · AUC 1.00",
        "p = 0.167, the smallest that 5 permutations allow",
        "1 ◆ Left Alpha Alpha_L 33.61 ✓ 0.031 2 ◆ Right Alpha Alpha_R 14.79 0.094 3 ◆ Left Gamma Gamma_L 13.63 0.688",
        "MKL region weights # Region Share of kernel, % Region test, p 1 ◆ Left Alpha Alpha_L 100.00 ✓ 0.031",
        "(C = 1, largest relative duality gap ",
        "(sigmoid outputs, noise readout at 50 input SDs, counting misclassified samples)",
    ],
    "regression": [
        "free of motion",
        "Warning: for Ridge, 2 of 2 folds had too few training groups",
        "Ridge 0.56 correlation r chance 0.00 95% interval -0.28 to 0.91 · R² 0.04 · MAE 4.37",
        "1 ◆ Right Beta Beta_R 29.17",
        "penalty chosen on inner folds among powers of ten from 0.01 to 100, μ = 0.1",
    ],
    "study": [
        "3 categories of 3 voxels, 4 noise voxels, 2 repeats",
        "GLM: betas 0.74 (0.60 to 0.88) 0.66 (0.47 to 0.86)",
    ],
    "bench": ["Suppressor 0.72 (too few repeats) decoy ranks 2 1.00 (1.00 to 1.00) decoy ranks 6"],
}


def opened(version, tmp_path):
    workspace = Workspace(shutil.copytree(STORED / f"workspace-{version}", tmp_path / "workspace"))
    for path in workspace.root.glob("datasets/*/files/**/*"):
        os.utime(path, (FILES_WRITTEN, FILES_WRITTEN))
    workspace.prepare()
    return workspace


@pytest.fixture(params=[1, 2])
def old(request, tmp_path):
    return opened(request.param, tmp_path)


def finished(workspace, job):
    run_job(ServerSettings(workspace.root, jobs=1), workspace.key(job))
    assert job.status().state == "done", job.status().message
    return job.result()


@pytest.mark.parametrize("name", SHOWN)
def test_every_run_shows_its_values(old, name):
    job = old.run(name)
    report = report_text(job.result())
    assert [text for text in SHOWN[name] if text not in report] == []
    if name != "bench":  # whose table is filled in by a callback
        assert SHOWN[name][0] in every_tab(old, job)


def test_p_values_of_0_1_0_are_shown_as_they_were_computed(tmp_path):
    report = report_text(opened(1, tmp_path).run("regression").result())
    assert (
        "1 ◆ Right Beta Beta_R 29.17 0.174 2 ◆ Left Alpha Alpha_L 15.20 0.728" in report
        and "720 permutations)" in report
    )


@pytest.mark.parametrize("name", ["classes", "regression"])
def test_python_gives_the_stored_tables_and_maps(old, name):
    folder = old.run(name).result_folder
    result, stored = rl.load(folder), json.loads((folder / "summary.json").read_text())
    regions = pd.read_table(folder / "regions.tsv")
    if stored["format_version"] == 1:
        regions = regions.rename(columns={"x": "x_mm", "y": "y_mm", "z": "z_mm"})
    assert result.regions["name"][0] == "Left Alpha"
    assert_frame_equal(result.regions.drop(columns="name"), regions, check_dtype=False)
    assert result.summary["notes"] == stored["notes"]
    for method, score in product(stored["methods"], result.scores.columns.intersection(["n_correct", "auc", "r"])):
        assert result.scores.loc[method, score] == stored["methods"][method][score]
    for readout in stored["readouts"]:
        assert (result.image(readout).get_fdata() == nib.load(folder / f"{readout}.nii.gz").get_fdata()).all()


def test_the_lists_open_and_reading_changes_no_file(old):
    def contents():
        return {path: path.read_bytes() for path in old.root.rglob("*") if path.is_file()}

    before = contents()
    listing = text_of(runs.layout(old))
    assert (
        "SVM 100.0% · MKL 100.0% · 2-layer network 100.0%" in listing
        and "Ridge r 0.56, R² 0.04, MAE 4.37 · Elastic-net MKL r 0.62, R² -0.12, MAE 4.87" in listing
    )
    assert "You cancelled it." in listing
    assert "Rankings" in text_of(compare.layout(old, {"r": ["classes", "regression"]}))
    assert "cold vs hot · 12 samples" in text_of(data.layout(old))
    assert "your atlas" in text_of(dataset.layout(old, old.dataset("maps")))
    assert "12 samples in 6 groups" in text_of(new_analysis.layout(old, "maps", like="classes"))
    assert contents() == before


@pytest.mark.slow
@pytest.mark.parametrize("name", SHOWN)
def test_a_stored_run_can_be_renamed_and_run_again_where_the_workspace_is_now(old, name):
    stored = old.run(name)
    stored.write(stored.record().but(name="renamed"))
    report = report_text(finished(old, old.queue(stored.record())))
    changed = {
        "classes": SHOWN["classes"][5:6],  # the region test's p-values
        "regression": SHOWN["regression"][2:4],  # its confound now has a slope within subjects
    }.get(name, [])
    assert [text for text in SHOWN[name] if text not in report] == changed


def test_a_stored_result_can_be_permuted(old):
    request = AnalysisRequest.with_permutations(old.run("classes").result().summary, 3)
    assert finished(old, old.add_run("more", request)).summary.methods["svm"].n_permutations == 3


@pytest.mark.parametrize(
    ("task", "arguments", "expected"),
    [
        ("permute", {"run": "classes", "permutations": 7}, {"permutations": 7, "cv": "3"}),
        ("apply", {"run": "classes", "new_dataset": "maps"}, {"space": "native"}),
        ("example", {}, {"classes": ("face", "house")}),
        ("haxby", {}, {"subject": 1}),
        ("preview", {"align": True}, {"align": True, "space": "native"}),
    ],
)
def test_the_other_jobs_of_format_1_become_requests(tmp_path, task, arguments, expected):
    old = opened(1, tmp_path)
    job = old.run("cancelled")
    job.write(job.record().but(task=task, arguments=arguments, dataset="maps"))
    settings = request_of(old, job).settings
    assert {name: getattr(settings, name) for name in expected} == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "strongest", "shown"),
    [
        ("results-2/group", "Alpha_L", "5 of 5 subjects are above chance by themselves"),
        (
            "results-2/modalities",
            "lh_insula",
            "did not clearly differ from the best single modality, gm (94.7% against 97.4%",
        ),
        ("results-2/surface", "lh_insula", "20 maps · 18,426 vertices · 68 regions"),
        ("results-3/group", "Alpha_L", "30 of 192 spheres of 5 mm are supported"),
    ],
)
def test_the_results_that_later_formats_brought_open_whole(tmp_path, stored, strongest, shown):
    workspace = opened(2, tmp_path)
    job = workspace.import_result(shutil.copytree(STORED / stored, tmp_path / "result"), "result")
    result = rl.load(job.result_folder)
    assert_frame_equal(result.regions, pd.read_table(job.result_folder / "regions.tsv"), check_dtype=False)
    assert strongest in result.regions.query("p_fwe <= 0.05")["region"].tolist()
    assert shown in report_text(job.result())
    assert "supported" in every_tab(workspace, job)


@pytest.mark.slow
def test_a_prediction_of_0_2_0_opens_and_is_repeated_by_fitting_its_model_again(tmp_path):
    workspace = opened(2, tmp_path)
    shutil.copytree(STORED / "runs-2" / "applied", workspace.root / "runs" / "applied")
    workspace.add_dataset("New", lambda folder: write_maps(folder, subjects=6, seed=1), id="new")
    job = workspace.run("applied")
    assert "SVM 100.0% balanced accuracy" in report_text(job.result())
    assert "new maps" in every_tab(workspace, job)

    stored, repeated = job.result(), finished(workspace, workspace.queue(job.record()))
    decisions = [
        result.table("predictions").query("method != 'backprop2'")["decision"] for result in (stored, repeated)
    ]
    assert_allclose(*decisions, atol=1e-4)


def test_a_result_with_no_model_is_exported_from_where_its_data_are_now(old, tmp_path):
    result, files = rl.load(old.run("classes").result_folder), old.dataset("maps").files
    with refused("made before results held their models"):
        result.export(tmp_path / "model.zip")
    result.export(tmp_path / "model.zip", training_data=files)
    applied = rl.apply(tmp_path / "model.zip", write_maps(tmp_path / "new", seed=1), space="native", progress=False)
    assert applied.scores.loc["svm", "accuracy"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("classes", "free of motion · harmonised over site"),
        ("applied", "balanced accuracy 66.7%, 83.3% and 66.7%"),
        ("responses", "weights.nii.gz responds more to cold than to hot: AUC 1.00"),
    ],
)
def test_the_models_of_format_3_give_their_stored_predictions_again(tmp_path, name, shown):
    workspace = opened(3, tmp_path)
    job = workspace.run(name)
    assert shown in report_text(job.result()) and shown in every_tab(workspace, job)
    assert "Hot or cold" in text_of(data.layout(workspace))
    repeated = finished(workspace, workspace.queue(job.record()))
    again, stored = repeated.table("predictions"), job.result().table("predictions")
    is_mkl = stored["method"] == "mkl"
    assert_frame_equal(again[~is_mkl], stored[~is_mkl], atol=1e-3)
    assert_frame_equal(again[is_mkl], stored[is_mkl], atol=2e-3)  # the stored ones lie 1.2e-3 from the exact optimum
