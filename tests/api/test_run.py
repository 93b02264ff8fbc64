"""`rl.run` and its result: the command line's numbers, from whatever form the data are in."""

import json
import subprocess
import sys

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.image import concat_imgs
from nilearn.masking import apply_mask
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import regionlens as rl
from regionlens.dashboard.cli.main import main
from regionlens.dashboard.storage.workspace import Workspace
from tests.dashboard.pages import every_tab
from tests.studies import NAMES, write_maps

QUICK = {"region_permutations": 200, "cv": 4, "jobs": 1}
COLUMNS = ["region", "voxels", "svm_nw", "mkl_d", "p_fwe"]


class Study:
    def __init__(self, folder, **options):
        self.folder = write_maps(folder, **{"effect": 0.3} | options)
        self.table = pd.read_table(folder / "samples.tsv")
        self.paths = [folder / name for name in self.table["file"]]
        self.atlas = nib.load(folder / "atlas.nii.gz")
        self.X = np.array([nib.load(path).get_fdata().ravel() for path in self.paths])
        self.labels = np.asarray(self.atlas.dataobj).ravel()
        self.given = {"y": self.table["condition"], "groups": self.table["subject"]}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study") / "data")


@pytest.fixture(scope="module")
def command(study):
    out = study.folder.parent / "command"
    options = [
        "--atlas",
        str(study.folder / "atlas.nii.gz"),
        "--region-permutations",
        "200",
        "--cv",
        "4",
        "--jobs",
        "1",
    ]
    assert main(["run", str(study.folder), *options, "--out", str(out)]) == 0
    return out


@pytest.mark.parametrize("form", ["folder", "folder and table", "paths", "images", "4D", "array", "DataFrame"])
def test_every_form_of_data_gives_the_command_lines_numbers(study, command, form):
    named = {"atlas": study.atlas, "atlas_labels": dict(enumerate(NAMES, 1))}
    order = np.random.default_rng(0).permutation(len(study.labels))
    data, options = {
        "folder": (study.folder, {"atlas": study.folder / "atlas.nii.gz"}),
        "folder and table": (study.folder, {"table": study.table, **named}),
        "paths": (study.paths, study.given | named),
        "images": (list(map(nib.load, study.paths)), {"table": study.folder / "samples.tsv", **named}),
        "4D": (concat_imgs(study.paths), study.given | named),
        "array": (study.X[:, order], study.given | named | {"atlas": study.labels[order]}),
        "DataFrame": (pd.DataFrame(study.X), study.given | {"atlas": np.array(NAMES)[study.labels - 1]}),
    }[form]
    result = rl.run(data, **options, **QUICK)
    expected, found = (
        table[COLUMNS].sort_values("region", ignore_index=True)
        for table in (pd.read_table(command / "regions.tsv"), result.regions)
    )
    assert_frame_equal(found, expected, check_dtype=False, atol=1e-3)
    assert_allclose(result.predictions["decision"], pd.read_table(command / "predictions.tsv")["decision"], atol=1e-4)
    methods = json.loads((command / "summary.json").read_text())["methods"]
    assert result.scores["n_correct"].to_dict() == {name: method["n_correct"] for name, method in methods.items()}
    weights = nib.load(command / "svm_nw.nii.gz").get_fdata().ravel()
    assert_allclose(result.maps("svm_nw")[0], weights[order] if form == "array" else weights, atol=1e-6)


@pytest.mark.parametrize("as_array", [False, True])
def test_a_saved_result_loads_the_same_and_opens_in_the_dashboard(study, tmp_path, as_array):
    data, atlas = (study.X, study.labels) if as_array else (study.paths, study.atlas)
    result = rl.run(data, atlas=atlas, **study.given, **QUICK)
    result.save(tmp_path / "out")
    with pytest.raises(rl.InputError, match="`overwrite`"):
        result.save(tmp_path / "out")
    loaded = rl.load(tmp_path / "out")
    for name in result.table_names:
        assert_frame_equal(loaded.table(name), result.table(name), check_dtype=False, rtol=1e-6, obj=name)
    assert loaded.summary == result.summary and repr(loaded) == repr(result)
    assert_allclose(loaded.maps("mkl_d"), result.maps("mkl_d"), rtol=1e-6)
    if not as_array:
        assert_allclose(apply_mask(loaded.image("svm_nw"), loaded.image("mask")), result.maps("svm_nw")[0])

    workspace = Workspace(tmp_path / "workspace")
    workspace.prepare()
    page = every_tab(workspace, workspace.import_result(tmp_path / "out", "mine"))
    assert "1 of 6 regions is supported" in page and "given in Python" in page
    result.report(tmp_path / "report.html")
    assert f"{result.scores.loc['svm', 'balanced_accuracy']:.1%}" in (tmp_path / "report.html").read_text()


def test_changing_what_a_result_gave_does_not_change_the_result(study):
    result = rl.run(study.paths, atlas=study.atlas, **study.given, **QUICK)
    regions, image = result.regions, result.image("svm_nw")
    regions["svm_nw"], image.dataobj[...] = 0, 0
    assert result.regions["svm_nw"].sum() == pytest.approx(100) and result.image("svm_nw").get_fdata().any()


@pytest.mark.slow
def test_it_writes_nothing_and_imports_no_dash_and_long_work_shows_a_bar(study, tmp_path):
    script = (
        "import sys, regionlens as rl\n"
        "result = rl.run(sys.argv[1], atlas=sys.argv[1] + '/atlas.nii.gz', permutations=100, cv=4, jobs=1)\n"
        "result._repr_html_(), rl.MKLClassifier\n"
        "print(*sorted({'dash', 'flask', 'plotly', 'regionlens.dashboard'} & set(sys.modules)))"
    )
    before = sorted(study.folder.iterdir())
    done = subprocess.run([sys.executable, "-c", script, study.folder], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "") and "% |" in done.stderr
    assert not list(tmp_path.iterdir()) and sorted(study.folder.iterdir()) == before


def test_the_display_leads_with_the_supported_region_and_keeps_names_as_text(study):
    names = np.array(["<b>first</b>", "Left", "Right", "d", "e", "f"])[study.labels - 1]
    y = study.table["condition"].replace({"hot": "<i>hot</i>"})
    shown = rl.run(study.X, y=y, groups=study.table["subject"], atlas=names, **QUICK)._repr_html_()
    assert "<b>" not in shown and "<i>" not in shown and "&lt;i&gt;hot" in shown
    assert shown.partition("<td>")[2].startswith("&lt;b&gt;first") and shown.count("✓") == 1


def test_confounds_and_regression_from_memory_are_those_from_files(study):
    options = {"task": "regression", "kind": "maps", "methods": "ridge", **QUICK}
    expected = rl.run(study.folder, target="age", confounds="motion", atlas="none", **options).predictions["predicted"]
    motion = study.table["motion"]
    for confounds in (motion, motion.to_frame(), motion.to_numpy()[:, None], {"motion": motion.tolist()}):
        result = rl.run(study.X, y=study.table["age"], groups=study.table["subject"], confounds=confounds, **options)
        assert_allclose(result.predictions["predicted"], expected, rtol=1e-6)


@pytest.mark.parametrize("coded", [[1, 0], [1.0, 0.0], [True, False], np.array([1, -1])], ids=str)
def test_classes_may_be_numbers_or_truth_values(study, coded):
    y = np.where(study.table["condition"] == "hot", coded[0], coded[1])
    expected = rl.run(study.X, **study.given, classes=["hot", "cold"], **QUICK).predictions["decision"]
    result = rl.run(study.X, y=y, groups=study.table["subject"].to_numpy(), classes=coded, **QUICK)
    assert_allclose(result.predictions["decision"], expected)


def test_an_analysis_in_memory_is_applied_as_one_from_files(study, tmp_path):
    new = Study(tmp_path / "new", seed=1, subjects=4)
    from_files = rl.run(study.folder, atlas="none", confounds="motion", out=tmp_path / "files", **QUICK)
    expected = rl.apply(tmp_path / "files", new.folder, space="native", new_subjects=True).predictions["decision"]
    assert_allclose(rl.apply(from_files, new.folder, new_subjects=True).predictions["decision"], expected)

    trained = rl.run(study.X, **study.given, confounds=study.table[["motion"]], **QUICK)
    given = {**new.given, "confounds": new.table[["motion"]], "new_subjects": True}
    assert_allclose(rl.apply(trained, new.X, **given).predictions["decision"], expected, atol=1e-4)
    with pytest.raises(rl.InputError, match="432 columns"):
        rl.apply(trained, new.X[:, 1:], **given)
    trained.save(tmp_path / "memory")
    assert_allclose(rl.apply(tmp_path / "memory", new.X, **given).predictions["decision"], expected, atol=1e-4)
    with pytest.raises(rl.InputError, match=r"fitted again without them.*data in memory.*`new_subjects`"):
        rl.apply(tmp_path / "memory", new.X, **given | {"new_subjects": False})


def test_the_bench_plants_in_an_array(study, tmp_path):
    options = {"scenarios": "few", "regions": "Region 4", "strengths": 2, "repeats": 2, "methods": "svm", "jobs": 1}
    found = rl.bench(study.X, atlas=study.labels, **study.given, **options)
    assert found.summary["auc"]["few"]["2"]["region_test"] == 1
    found.report(tmp_path / "bench.html")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: {"groups": None}, "`groups`.*`group='none'`"),
        (lambda s: {"y": s.table["condition"][1:]}, "`y` has 23, `groups` has 24"),
        (lambda s: {"data": s.X[2:]}, "22 samples in `data`, and 24"),
        (lambda s: {"y": s.table["condition"][::-1]}, "different orders"),
        (lambda s: {"y": None, "groups": None}, "`y` and `groups`"),
        (lambda s: {"atlas": s.labels[1:]}, "`atlas`.*432 columns"),
        (lambda s: {"atlas": "aal"}, "With an array, `atlas`"),
        (lambda s: {"atlas": s.labels / 4}, "whole numbers"),
        (lambda s: {"smooth": 4}, "`smooth` needs images"),
        (lambda s: {"out": 3}, "`out` should be a path, but it is 3"),
        (lambda s: {"methods": "mkl"}, "needs an atlas"),
        (lambda s: {"permutation": 5}, "Did you mean `permutations`"),
        (lambda s: {"data": s.X.reshape(24, 12, 6, 6)}, r"\(samples, features\)"),
        (lambda s: {"data": s.table}, "column 'file'"),
        (lambda s: {"data": s.folder}, "is a folder"),
        (lambda s: {"data": s.paths, "atlas": s.labels}, "With images, `atlas`"),
        (lambda s: {"data": s.paths[::-1], "table": s.table}, "Row 0 of `table`"),
        (lambda s: {"confounds": np.r_[-9999, s.table["motion"][1:]]}, "`missing='-9999'`"),
    ],
)
def test_bad_input_is_a_value_error_that_names_keywords(study, change, message):
    with pytest.raises(ValueError, match=message) as caught:
        rl.run(**{"data": study.X, **study.given, **QUICK} | change(study))
    assert isinstance(caught.value, rl.InputError) and "--" not in str(caught.value)


def test_pain_from_a_list_of_images(real_data):
    table = pd.read_table(real_data / "pain" / "samples.tsv")
    images = [nib.load(real_data / "pain" / name) for name in table["file"]]
    result = rl.run(
        images, y=table["condition"], groups=table["subject"], space="mni", cv="leave-one-group-out", jobs=1
    )
    assert result.scores["n_correct"].to_dict() == {"svm": 93, "mkl": 97}


def test_every_function_that_takes_a_path_refuses_anything_else(study):
    result = rl.run(study.X, **study.given, **QUICK)
    for write in (result.save, result.report, result.figures, rl.example):
        with pytest.raises(rl.InputError, match="`out` should be a path"):
            write(3)
    with pytest.raises(rl.InputError, match="`out` should be a path"):
        rl.run(study.folder, subject="all", out=3)
    with pytest.raises(rl.InputError, match="`folder` should be a path"):
        rl.draft_table(3)
