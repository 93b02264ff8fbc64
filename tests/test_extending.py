"""What docs/development.md promises: each kind of addition is one module, and one line in a table.

The modules are in tests/extensions. Each test adds its line for as long as it runs.
"""

import numpy as np
import pandas as pd
import pytest
from dash import html

import regionlens as rl
from regionlens.core.data.inputs.registry import INPUTS
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.kind import Kind
from regionlens.core.kinds.registry import KINDS
from regionlens.core.models.registry import MODELS
from regionlens.core.readouts.registry import READOUTS
from regionlens.core.settings import RunSettings
from regionlens.core.statistics.registry import STATISTICS
from regionlens.dashboard.components.findings import findings_table
from regionlens.dashboard.components.method_cards import method_cards
from regionlens.dashboard.components.region_details import region_details
from regionlens.dashboard.config import ServerSettings
from regionlens.dashboard.jobs.process import run_job
from regionlens.dashboard.jobs.requests import submit_preview
from regionlens.dashboard.pages import compare, dataset, new_analysis, runs
from regionlens.dashboard.storage.workspace import Workspace
from regionlens.dashboard.views.registry import VIEWS
from regionlens.dashboard.views.report import report_html
from regionlens.dashboard.views.result_page import ResultPage
from tests.dashboard.pages import every_tab, text_of
from tests.extensions.dice import Dice, DiceRequest, DiceSummary
from tests.extensions.least_squares import LeastSquares
from tests.extensions.spectra import SPECTRA
from tests.extensions.spread import Spread
from tests.extensions.squared_weights import SquaredWeights
from tests.studies import write_maps


@pytest.fixture
def add_line():
    """Put an entry first in one of the product's tables."""
    added = []

    def add_line(table, entry):
        table.insert(0, entry)
        added.append((table, entry))

    yield add_line
    for table, entry in added:
        table.remove(entry)


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    workspace.prepare()
    return workspace


def finish(workspace, job):
    run_job(ServerSettings(workspace.root, jobs=1), workspace.key(job))
    assert job.status().state == "done", job.status().message
    return job


def add_data(workspace, write, **answers):
    data = workspace.add_dataset("data", write)
    data.answer(**answers)
    finish(workspace, submit_preview(data))
    return data


def analyse(workspace, data, **options):
    request = AnalysisRequest(settings=data.settings(RunSettings, region_permutations=200, **options))
    return finish(workspace, workspace.add_run("a run", request, data.id))


def write_spectra(folder):
    """Simulated power in 6 bands at 3 channels, higher at Oz with the eyes closed."""
    power = np.random.default_rng(0).normal(size=(24, 3, 6))
    power[::2, 2] += 2
    folder.mkdir()
    np.savez(folder / "spectra.npz", power=power, channels=["Fz", "Cz", "Oz"])
    samples = pd.DataFrame({"subject": np.arange(24) // 2, "condition": ["closed", "open"] * 12})
    samples.to_csv(folder / "samples.tsv", sep="\t", index=False)
    return folder


def test_a_new_model(monkeypatch, workspace):
    monkeypatch.setitem(MODELS, LeastSquares.name, LeastSquares)
    data = add_data(workspace, write_maps, atlas="atlas.nii.gz")
    assert "Least squares" in str(new_analysis.layout(workspace, data.id))
    job = analyse(workspace, data, methods=["lsq"])

    assert "Least squares tells" in every_tab(workspace, job)
    assert "Least squares weights" in text_of(method_cards(job.result()))
    report = report_html(job.result())
    assert f"{LeastSquares.description} [3]" in report and LeastSquares.citation in report
    result = rl.run(data.files, atlas=data.files / "atlas.nii.gz", methods="lsq", jobs=1)
    assert result.scores.loc["lsq", "balanced_accuracy"] == 1
    assert result.regions.set_index("region")[["lsq_nw", "lsq_pattern"]].idxmax().tolist() == ["Alpha_L"] * 2


def test_a_new_statistic_for_each_region(add_line, workspace):
    add_line(STATISTICS, Spread())
    X = np.random.default_rng(0).normal(size=(40, 30)) * np.repeat([1, 2, 3], 10)
    result = rl.run(X, y=["a", "b"] * 20, groups=np.arange(40) // 2, atlas=np.repeat([1, 2, 3], 10), methods="svm")
    assert result.regions["spread"].tolist() == pytest.approx([part.std() for part in np.hsplit(X, 3)])

    job = analyse(workspace, add_data(workspace, write_maps, atlas="atlas.nii.gz"), methods=["svm"])
    value = f"{job.result().regions.set_index('region').loc['Alpha_L', 'spread']:.2f}"
    for part_of_page in (findings_table(job.result()), region_details(job.result(), "Alpha_L")):
        assert "Spread" in text_of(part_of_page) and value in text_of(part_of_page)
    assert Spread().definition(None) in every_tab(workspace, job)
    report = report_html(job.result())
    assert "<th>Spread</th>" in report and f"<td>{value}</td>" in report and Spread().definition(None) in report


def test_a_new_kind_of_input(add_line, workspace, tmp_path):
    with pytest.raises(rl.InputError):
        rl.run(write_spectra(tmp_path / "spectra"))
    add_line(INPUTS, SPECTRA)
    data = add_data(workspace, write_spectra)
    assert "18 bands" in text_of(dataset.layout(workspace, data))
    assert "Run" in text_of(new_analysis.layout(workspace, data.id))
    job = analyse(workspace, data)

    for shown in (every_tab(workspace, job), report_html(job.result())):
        assert "1 of 3 regions carries information: Oz." in shown
        assert "We analysed 24 spectra" in shown and "Bands were assigned to 3 regions" in shown
    result = rl.run(tmp_path / "spectra", out=tmp_path / "out", jobs=1)
    assert result.regions.set_index("region")["mkl_d"].idxmax() == "Oz"
    assert rl.load(tmp_path / "out").maps("svm_nw").shape == (1, 18) and "spectra.npz" in result.summary["inputs"]


def test_a_new_readout_reaches_the_tables_maps_permutations_and_report(add_line, tmp_path):
    add_line(READOUTS, SquaredWeights)
    data = write_maps(tmp_path / "data")
    result = rl.run(data, atlas=data / "atlas.nii.gz", methods="svm", permutations=2, cv=2, jobs=1)
    assert result.regions.set_index("region")["svm_squared"].idxmax() == "Alpha_L"
    assert result.image("svm_squared").get_fdata().min() >= 0
    assert "svm_squared" in result.table("null_regions")["readout"].tolist()

    READOUTS.remove(SquaredWeights)  # whoever opens the result need not know the readout
    try:
        result.report(tmp_path / "report.html")
    finally:
        READOUTS.append(SquaredWeights)
    report = (tmp_path / "report.html").read_text()
    assert SquaredWeights.meaning in report and SquaredWeights.definition in report


def test_a_new_kind_of_result_is_queued_stored_listed_shown_and_loaded(monkeypatch, add_line, workspace):
    def shown(result, *_):
        return [html.P(f"Faces: {len(result.table('faces'))}")]

    kind = Kind(DiceSummary, (DiceRequest,), lambda _: "A die", lambda summary: [f"Its mean is {summary.mean}."])
    monkeypatch.setitem(KINDS, "dice", kind)
    add_line(
        VIEWS,
        ResultPage(DiceSummary, lambda _, __, result, ___: {"Faces": lambda: shown(result)}, shown, lambda *_: None),
    )

    job = finish(workspace, workspace.add_run("d8", DiceRequest(settings=Dice(sides=8))))
    assert "A die" in text_of(runs.layout(workspace)) and "Nothing to compare" in text_of(compare.layout(workspace, {}))
    assert "Faces: 8" in every_tab(workspace, job) and "Faces: 8" in report_html(job.result())
    assert "Its mean is 4.5." in repr(rl.load(job.result_folder))
