"""What a result says in words: under the user's names, of its own kind of data, and in step with its tables."""

import re

import pytest

import regionlens as rl
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.kinds.registry import open_result
from regionlens.dashboard.cli.main import main
from regionlens.dashboard.components import bench
from regionlens.dashboard.components.setting_labels import in_dashboard_words
from regionlens.dashboard.storage.built_table import save_edits
from tests.cohorts import write_tables
from tests.dashboard.pages import report_text, text_of
from tests.refusals import refused
from tests.studies import write_group, write_maps

QUICK = {"methods": "svm", "cv": 2, "region_permutations": 200, "progress": False, "jobs": 1}


@pytest.mark.parametrize("classes", [["1", "2"], ["1", "2", "3"]])
def test_names_change_the_words_and_no_table(tmp_path, classes):
    data = write_maps(tmp_path / "data", classes)
    options = QUICK | {"atlas": data / "atlas.nii.gz", "confounds": "motion"}
    plain = rl.run(data, **options, out=tmp_path / "plain")
    named = rl.run(data, **options, names=["1=autism", "2 = control", "motion=head motion"], out=tmp_path / "named")
    assert all(named.table(name).equals(plain.table(name)) for name in ("regions", "predictions"))
    text = report_text(open_result(tmp_path / "named"))
    assert "(autism: 12, control: 12" in text and "We regressed head motion out" in text and "autism" in repr(named)

    assert main(["report", str(tmp_path / "plain"), "--names", "2=control", "--out", str(tmp_path / "r.html")]) == 0
    assert "(1: 12, control: 12" in (tmp_path / "r.html").read_text(encoding="utf-8")
    figures = ["figures", str(tmp_path / "named"), "--format", "svg", "--only", "conf*"]
    assert main([*figures, "--jobs", "1", "--out", str(tmp_path / "f")]) == 0
    assert "autism" in "".join(path.read_text(encoding="utf-8") for path in (tmp_path / "f").glob("conf*.svg"))


def test_a_groups_methods_use_the_names(tmp_path):
    rl.run(
        write_group(tmp_path / "study", [1, 1], classes=("1", "2")),
        subject="all",
        names="1=face",
        out=tmp_path / "out",
        **QUICK,
    )
    assert "(face, the positive class, against 2)" in report_text(open_result(tmp_path / "out"))


@pytest.mark.parametrize(
    ("names", "message"),
    [(["hott=x"], "hott, which is no class"), (["hot"], "as 1=autism"), (["hot=cold"], "two classes one name")],
)
def test_a_slip_in_the_names_is_refused(tmp_path, names, message):
    with refused(message):
        rl.run(write_maps(tmp_path), names=names, **QUICK)


def test_a_table_studys_paragraphs_have_no_voxels_log_lines_or_formulas(tmp_path):
    write_tables(tmp_path / "data")
    result = rl.run(tmp_path / "data", drop="age>60", own_scores=True, out=tmp_path / "out", **QUICK)
    text = report_text(open_result(tmp_path / "out"))
    paragraphs, _, supplement = text.partition("Paragraphs for a paper")[2].partition(" Supplement ")
    assert not re.search(r"voxel|\bimages?\b|Left out|√|Σ", paragraphs.partition("Pedregosa")[0])
    assert "We left out" in paragraphs and "√" in supplement
    regions = result.regions
    assert f"above chance in {regions['own_above_chance'].sum():.0f} of {len(regions)}" in paragraphs


def test_the_benchs_headline_has_the_numbers_of_its_table(tmp_path):
    data = write_maps(tmp_path / "data")
    options = {"regions": "Gamma_R", "strengths": [0.3], "repeats": 4, "scenarios": "few", "progress": False}
    areas = rl.bench(data, atlas=data / "atlas.nii.gz", out=tmp_path / "out", jobs=1, **options).table("auc")
    means = areas.groupby(["readout", "strength"])["auc"].mean().unstack()
    best = (means[0.3] - means[0]).idxmax()
    result = open_result(tmp_path / "out")
    for readout, title in result.summary.readouts.items():
        text = text_of(bench.case_view(result, lambda *_: "", "few", 0.3, readout))
        assert f"{means[0.3][readout]:.0%} of the time, where no signal gives {means[0][readout]:.0%}" in text, title
        gains_less = round((means[0.3] - means[0])[readout], 2) < round((means[0.3] - means[0])[best], 2)
        assert (f"does best: {means[0.3][best]:.0%}" if gains_less else "No other ranking does better") in text


def test_errors_show_values_as_typed_and_no_name_of_a_stored_file(workspace):
    with refused("but it is '0,5'"):
        rl.bench(strengths=["0,5"])
    data = workspace.add_dataset("maps", lambda folder: write_maps(folder, table=False))
    table = data.path(save_edits(data, Folder.scan(data.files), {}))
    with pytest.raises(rl.InputError) as error:
        rl.run(data.files, table=table, target="nothing")
    assert in_dashboard_words(error.value.text).startswith("“The table built here” has no column")
