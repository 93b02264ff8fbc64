"""The methods paragraph names the steps that a result's tests really took, whichever version made it."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from regionlens.core.analysis.analyse import analyse
from regionlens.core.kinds.registry import open_result
from regionlens.core.reporting.methods_text import methods_text, supplement_text
from regionlens.core.reporting.wording import region_test_sentence
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.migration import upgraded_record
from regionlens.core.results.summarise import analysis_result
from regionlens.core.settings import ModelSettings, RunSettings
from tests.core.synthetic import study

STORED = Path(__file__).parents[2] / "stored" / "workspace-1" / "runs"
STEPS = ("sign flips", "whitened", "weighted", "margin", "rank correlation")


def steps_in(result):
    paragraph = methods_text(result)[0] + supplement_text(result)
    return [step for step in STEPS if step in paragraph]


@pytest.mark.parametrize("name", ["classes", "regression"])
def test_results_of_the_first_release_are_described_as_they_were_run(name):
    result = open_result(STORED / name / "result")
    assert steps_in(result) == []
    assert "flips" not in region_test_sentence(result.summary)
    record = json.loads((STORED / name / "result" / "summary.json").read_text())
    for method in record["methods"].values():
        method.update(n_permutations=99, studentised=True)
    summary = AnalysisSummary.model_validate(upgraded_record(record))
    expected = "plain and studentised accuracy." if name == "classes" else "that for studentised r."
    assert expected in methods_text(replace(result, summary=summary))[0]


@pytest.mark.parametrize(
    ("data", "steps"),
    [
        (study(), ["whitened"]),
        (study(3), ["whitened", "margin"]),
        (study(y=np.arange(24) % 3, groups=np.arange(24) // 3), ["sign flips", "whitened", "margin"]),
        (study(y=np.linspace(0, 1, 20)), ["sign flips", "whitened", "weighted", "rank correlation"]),
    ],
    ids=["balanced", "few groups", "many groups", "regression between subjects"],
)
def test_new_results_name_their_steps(data, steps):
    options = {"methods": ("glm" if data.targets.classes else "ridge",), "cv": "2", "permutations": 2}
    analysis = analyse(data, ModelSettings(**options))
    result = analysis_result(analysis, RunSettings.of(data=Path("maps"), **options), {}, None)
    assert steps_in(result) == steps
    assert ("sign flips" in region_test_sentence(result.summary)) == ("sign flips" in steps)
