"""What docs/development.md promises: a readout or a kind of result is one definition and its registry lines."""

from typing import Literal

import numpy as np
import pandas as pd
import pytest
from dash import html

import regionlens as rl
from regionlens.core import methods
from regionlens.core.data.spaces.space import Files
from regionlens.core.kinds import registry as kinds
from regionlens.core.kinds.kind import Kind, Request
from regionlens.core.models.svm import SVM
from regionlens.core.readouts.readout import Readout
from regionlens.core.readouts.weights import Weights
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary
from regionlens.core.settings import Settings
from regionlens.dashboard.config import ServerSettings
from regionlens.dashboard.jobs.host import host
from regionlens.dashboard.pages import compare, run, runs
from regionlens.dashboard.storage.workspace import Workspace
from regionlens.dashboard.views import registry as views
from regionlens.dashboard.views.report import report_html
from regionlens.dashboard.views.result_page import ResultPage
from tests.dashboard.pages import text_of
from tests.studies import write_maps


class Squared(Readout):
    suffix = "squared"
    title = "squared weights"
    meaning = "The mean square of the weights."
    models = (SVM,)
    definition = "Weights were also squared."

    def maps(self, validation):
        return Weights().maps(validation) ** 2


class Dice(Settings):
    sides: int = 6


class DiceSummary(Summary):
    kind: Literal["dice"] = "dice"
    mean: float


class DiceRequest(Request):
    task = "dice"
    settings: Dice

    def compute(self, workers=None, progress=None):
        faces = pd.DataFrame({"face": np.arange(self.settings.sides) + 1})
        return Result(DiceSummary(mean=faces["face"].mean()), Files({"faces": faces}))


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    workspace.prepare()
    return workspace


def test_a_new_readout_reaches_the_tables_maps_permutations_and_report(monkeypatch, tmp_path):
    monkeypatch.setattr(methods, "READOUTS", [*methods.READOUTS, Squared])
    data = write_maps(tmp_path / "data")
    result = rl.run(data, atlas=data / "atlas.nii.gz", methods="svm", permutations=2, cv=2, jobs=1)
    assert result.regions.set_index("region")["svm_squared"].idxmax() == "Alpha_L"
    assert result.image("svm_squared").get_fdata().min() >= 0
    assert "svm_squared" in result.table("null_regions")["readout"].tolist()
    monkeypatch.undo()  # whoever opens it need not know the readout
    result.report(tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert Squared.meaning in report and Squared.definition in report


def test_a_new_kind_of_result_is_queued_stored_listed_shown_and_loaded(monkeypatch, workspace):
    def shown(result, *_):
        return [html.P(f"Faces: {len(result.table('faces'))}")]

    kind = Kind(DiceSummary, (DiceRequest,), lambda _: "A die", lambda summary: [f"Its mean is {summary.mean}."])
    view = ResultPage(DiceSummary, lambda _, __, result, ___: {"Faces": shown(result)}, shown, lambda *_: None)
    monkeypatch.setitem(kinds.KINDS, "dice", kind)
    monkeypatch.setattr(views, "VIEWS", [*views.VIEWS, view])

    job = workspace.add_run("d8", DiceRequest(settings=Dice(sides=8)))
    host(ServerSettings(workspace.root), workspace.key(job))
    assert "A die" in text_of(runs.layout(workspace)) and "Nothing to compare" in text_of(compare.layout(workspace, {}))
    assert "Faces: 8" in text_of(run.layout(workspace, job)) and "Faces: 8" in report_html(job.result())
    assert "Its mean is 4.5." in repr(rl.load(job.result_folder))
