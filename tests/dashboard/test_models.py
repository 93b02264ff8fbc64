"""Models in the dashboard and on the command line: importing them, and showing what they predict."""

import json
import shutil
import zipfile

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import regionlens as rl
from regionlens.dashboard.cli.main import main
from regionlens.dashboard.links import EXPORT
from regionlens.dashboard.storage.uploads import TO_MODELS
from tests.core.prediction.cohort import QUICK, analyse, cohort, predict
from tests.dashboard.pages import every_tab, report_text
from tests.dashboard.test_uploads import send, zipped
from tests.studies import write_maps


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    result = rl.run(write_maps(folder / "maps"), atlas=folder / "maps" / "atlas.nii.gz", out=folder / "result", **QUICK)
    result.export(folder / "model.zip")
    shutil.rmtree(folder / "maps")
    return folder


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("destination", [{}, {"dataset": TO_MODELS}])
@pytest.mark.parametrize("is_unpacked", [False, True])
def test_an_export_becomes_a_model_wherever_it_is_dropped(client, workspace, trained, destination, is_unpacked):
    files = {"hot.zip": (trained / "model.zip").read_bytes()}
    if is_unpacked:
        files = {f"hot/{name}": body for name, body in members(trained / "model.zip").items()}
    response = send(client, files, **destination)
    (model,) = workspace.models()
    assert model.id in response.json["url"] and not workspace.datasets()
    assert (model.record().name, model.saved().card.classes) == ("hot", ["cold", "hot"])


def newer(files):
    return files | {"model.json": json.dumps(json.loads(files["model.json"]) | {"format_version": 99}).encode()}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "Upgrade it"),
        (lambda files: {name: body for name, body in files.items() if name != "arrays/3.npy"}, "is damaged"),
        (lambda files: {"model.json": b'{"layers": []}', "weights.h5": b"0"}, "is not a Regionlens model"),
    ],
)
def test_a_bad_model_gets_a_message_and_is_not_kept(client, workspace, trained, spoil, message):
    response = send(client, {"m.zip": zipped(spoil(members(trained / "model.zip")))}, dataset=TO_MODELS)
    assert message in response.json["error"]
    assert not workspace.models() and not workspace.datasets()


def test_a_dropped_result_keeps_its_model_and_exports_the_same_file(client, workspace, trained):
    send(client, {f"result/{path.name}": path.read_bytes() for path in (trained / "result").iterdir()})
    (job,) = workspace.runs()
    assert not workspace.models()
    assert client.get(f"/download/{job.id}/{EXPORT}").data == (trained / "model.zip").read_bytes()


def test_the_command_line_exports_and_applies_without_the_training_data(trained, tmp_path, capsys):
    export = ["export", str(trained / "result"), "--out", str(tmp_path / "m.zip")]
    assert main(export) == 0
    assert members(tmp_path / "m.zip")["README.txt"].decode() in capsys.readouterr().out
    assert main(export) == 2 and "--overwrite" in capsys.readouterr().err

    new = write_maps(tmp_path / "new", seed=1)
    assert main(["apply", str(tmp_path / "m.zip"), str(new), "--out", str(tmp_path / "applied")]) == 0
    predictions = pd.read_table(tmp_path / "applied" / "predictions.tsv")
    assert (predictions["true"] == predictions["predicted"]).all()
    assert ((predictions["probability"] > 0.5) == (predictions["true"] == "cold")).all()


def scored(folder):
    return predict(analyse(*cohort(1)), *cohort(2))


def unlabelled(folder):
    return predict(analyse(*cohort(1)), cohort(2)[0][:1])


def three_classes(folder):
    analyse(*cohort(1), target="stage").export(folder / "m.zip")
    return predict(folder / "m.zip", *cohort(2))


def new_site(folder):
    model = analyse(*cohort(1), target="age", harmonise="site")
    return predict(model, *cohort(2, sites="D"), reference="diagnosis=control")


def weight_map(folder):
    maps = write_maps(folder / "maps")
    hot, cold = (nib.load(maps / f"{code}_sub-1.nii.gz") for code in "ab")
    image = nib.Nifti1Image(np.subtract(hot.dataobj, cold.dataobj), hot.affine)
    return rl.apply(image, maps, space="native", classes=["hot", "cold"], atlas=maps / "atlas.nii.gz", progress=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (scored, "We trained on 90 maps, and applied the model to another data set of 90 maps"),
        (unlabelled, "Probabilities are a sigmoid"),
        (three_classes, "early: 30, late: 30, middle: 30"),
        (new_site, "45 reference samples set the shift and scale of D"),
        (weight_map, "Forced choice is the share"),
    ],
)
def test_every_kind_of_prediction_has_a_page_a_report_and_figures(workspace, tmp_path, make, shown):
    make(tmp_path).save(tmp_path / "result")
    job = workspace.import_result(tmp_path / "result", "applied")
    report = report_text(job.result())
    assert shown in report
    assert not {"nan", "None", "nan%"} & set(f"{report} {every_tab(workspace, job)}".split())
    figures = rl.load(job.result_folder).figures(tmp_path / "figures", format="png")
    assert any("contribution" in path.name for path in figures)
