"""What the pages and the report say, against the result's own files."""

import re

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import balanced_accuracy_score

from regionlens.core.kinds.registry import open_result
from regionlens.core.kinds.study import StudyRequest
from regionlens.core.reporting.agreement import agreement_matrix, atlas_numbers
from regionlens.core.reporting.comparison import ComparedMethod, paired_differences
from regionlens.core.reporting.methods_text import methods_text
from regionlens.core.reporting.rankings import RankedRegions, map_correlations
from regionlens.core.reporting.wording import chance_warning, p_text
from regionlens.core.results.store import write_result
from regionlens.core.settings import RunSettings
from regionlens.core.simulation.settings import StudySettings
from regionlens.dashboard.components.method_cards import method_cards
from regionlens.dashboard.components.setting_labels import in_dashboard_words
from regionlens.dashboard.components.study import auc_card
from regionlens.dashboard.views.report import report_html
from tests.core.commands import run_analysis
from tests.dashboard.pages import text_of
from tests.studies import NAMES, write_bids, write_maps


def analysed(folder, study=None, **settings):
    data = write_maps(folder / "data", **study or {})
    content = run_analysis(
        RunSettings.of(data=data, atlas=str(data / "atlas.nii.gz"), region_permutations=200, **settings)
    )
    write_result(content, folder / "out")
    return open_result(folder / "out")


@pytest.mark.parametrize("classes", [("hot", "cold"), ("1", "2", "-3")])
def test_the_page_ranks_what_regions_tsv_holds(tmp_path, classes):
    result = analysed(tmp_path, {"classes": classes, "effect": 0.4})
    stored = result.table("regions").set_index("region")
    for name in result.summary.readouts:
        shown = RankedRegions(result, name).table.set_index("region")
        assert shown.index[0] == "Alpha_L" and shown["score"].is_monotonic_decreasing
        np.testing.assert_allclose(shown["score"], stored.loc[shown.index, name], atol=1e-6)
        np.testing.assert_allclose(shown["expected_rank"], stored.loc[shown.index, f"{name}_expected_rank"])
    folds = result.table("folds").query("readout == 'svm_nw' and `class`.str.startswith(@classes[1])")
    by_class = RankedRegions(result, "svm_nw", result.summary.readouts["svm_nw"].maps.index(folds["class"].iloc[0]))
    expected = rankdata(-folds.filter(like="fold_").to_numpy(), axis=0).mean(axis=1)
    np.testing.assert_allclose(by_class.table.sort_index()["expected_rank"], expected)
    assert (
        RankedRegions(result, "mkl_d").table.sort_index()["selected"].tolist() == stored["mkl_selected_folds"].tolist()
    )


def test_only_a_model_at_chance_is_said_not_to_be_above_it(tmp_path):
    assert text_of(method_cards(analysed(tmp_path / "a", {"effect": 0}))).count("is not shown to be above chance") == 2
    cards = text_of(method_cards(analysed(tmp_path / "b"), only_supported=True))
    assert "not shown" not in cards and [name for name in NAMES if name in cards] == ["Alpha_L"]


def test_a_high_score_from_few_groups_is_sent_to_permutations(tmp_path):
    method = analysed(tmp_path, {"subjects": 3}, methods=["svm"]).summary.methods["svm"]
    assert method.balanced_accuracy == 1 and not method.above_chance
    assert "3 groups are too few" in chance_warning(method)
    assert "a winner even on noise" in chance_warning(method.model_copy(update={"balanced_accuracy": 0.6}))


def test_differences_are_paired_only_on_the_same_images(tmp_path):
    first, second = (analysed(tmp_path / str(seed), {"effect": 0.2, "seed": seed}) for seed in (0, 1))
    pairs = paired_differences(
        [ComparedMethod("", result, name) for result in (first, second) for name in ("svm", "mkl")]
    )
    assert [(pair.first.result, pair.second.result) for pair in pairs] == [(first, first), (second, second)]
    for pair in pairs:
        a, b = (
            balanced_accuracy_score(e.predictions["true"], e.predictions["predicted"])
            for e in (pair.first, pair.second)
        )
        assert pair.value == pytest.approx(a - b)
    matrix = agreement_matrix(
        [RankedRegions(result, "svm_nw") for result in (first, second)], atlas_numbers([first, second])
    )
    assert matrix[0, 0] == pytest.approx(1) and matrix[0, 1] == matrix[1, 0] < 1


def test_scores_of_different_questions_are_not_averaged(tmp_path):
    studies = [{"classes": classes} for classes in (("a", "b"), ("b", "a"), ("a", "b", "c"))]
    aims = [
        ComparedMethod("", analysed(tmp_path / str(i), study, methods=["glm"]), "glm").aim
        for i, study in enumerate(studies)
    ]
    assert aims[0] == aims[1] != aims[2]


def test_the_methods_paragraph_follows_the_settings(tmp_path):
    plain, references = methods_text(analysed(tmp_path / "a", methods=["svm"]))
    assert "C = 1" in plain and "leave-one-subject-out" in plain and not any("SimpleMKL" in text for text in references)
    assert not re.search("ANOVA|confound|inner folds|permuted targets", plain)
    settings = {"tune": True, "anova": 0.2, "confounds": ["motion"], "cv": "3", "permutations": 2}
    full, references = methods_text(analysed(tmp_path / "b", **settings))
    for phrase in ("C chosen on inner folds", "p < 0.2", "regressed motion out", "3-fold", "2 repeats"):
        assert phrase in full
    assert sorted(set(map(int, re.findall(r"\[(\d+)\]", full)))) == list(range(1, len(references) + 1))


def test_the_methods_paragraph_says_what_was_done_to_the_scans(tmp_path):
    data = write_bids(tmp_path / "data", subjects=["01"])
    with next(data.rglob("*events.tsv")).open("a") as events:
        events.write("n/a\t2\tcat\n")
    settings = RunSettings.of(data=data, mask=str(data / "mask.nii.gz"), smooth=5, delay=2, samples="blocks")
    write_result(run_analysis(settings), tmp_path / "out")
    paragraph = methods_text(open_result(tmp_path / "out"))[0]
    for phrase in (
        "We dropped 1 event with no onset",
        "labelled 2 s after",
        "5 mm FWHM",
        "z-scored within each of 4 runs",
        "block means",
        "216 voxels within the mask mask.nii.gz",
    ):
        assert phrase in paragraph
    assert "Paired" not in paragraph and "thresholds" not in paragraph


def test_names_stay_text_in_the_report_and_in_tables(tmp_path):
    hostile = ["<img src=x onerror=alert(1)>", "=1+1", "</script>", "@a", "'=b", "n/a x"]
    result = analysed(tmp_path, {"classes": ("<b>hot</b>", "+cold"), "names": hostile})
    assert result.table("regions")["region"].tolist() == hostile
    assert set(result.table("predictions")["true"]) == {"<b>hot</b>", "+cold"}
    for path in result.folder.glob("*.tsv"):
        assert not re.search(r"(^|\t)(=|@|\+c)", path.read_text(), re.M)
    body = report_html(result, "<i>name</i>").partition("<main")[2].partition("</main>")[0]
    assert "&lt;img src=x" in body and not re.search("<img|<b>|<i>|</script>", body)


def test_a_study_without_signal_claims_no_finding(tmp_path):
    def findings(**settings):
        write_result(
            StudyRequest(settings=StudySettings(repeats=4, network="backprop2", **settings)).compute(),
            tmp_path / "out",
            True,
        )
        return (
            text_of(auc_card(open_result(tmp_path / "out")))
            .partition("Not shown to be better than chance")[2]
            .partition(".")[0]
        )

    assert "GLM" in findings(signal=0)
    assert "GLM" not in (blind := findings()) and "sigmoid: noise sensitivity" in blind
    assert findings(error_count="units") == ""


def test_a_p_value_never_reads_as_zero_or_on_the_wrong_side_of_the_level():
    shown = {1: "1.000", 0.05: "0.050", 0.0498: "0.050", 0.0504: "0.0504", 0.05001: "0.05001", 1 / 5001: "0.0002"}
    shown |= {1 / 10_001: "0.0001", 0.00096: "0.0010"}
    assert {p: p_text(p) for p in shown} == shown


def test_overlap_is_the_correlation_of_maps():
    maps = np.random.default_rng(0).random((3, 50))
    np.testing.assert_allclose(map_correlations(maps), np.corrcoef(maps))


def test_messages_name_the_pages_fields():
    message = "Say which with ⟦kind timeseries⟧, or use ⟦tr⟧ (⟦atlas_labels⟧); a --mask.nii stays."
    assert (
        in_dashboard_words(message)
        == "Say which with “Kind of image: timeseries”, or use “TR (s)” (“Region names”); a --mask.nii stays."
    )
