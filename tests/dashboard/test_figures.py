"""Figures for a paper, and the sentences that go with them, against known truth and the result's own files."""

import io
import re
import zipfile

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from matplotlib import image as pictures
from scipy import stats

import regionlens as rl
from regionlens.core.kinds.registry import open_result
from regionlens.core.reporting.headline import headline
from regionlens.core.reporting.methods_text import methods_text, supplement_text
from regionlens.core.reporting.results_text import results_paragraph
from regionlens.dashboard.cli.main import main
from regionlens.dashboard.components.region_details import region_details
from regionlens.dashboard.paper.export import Choice, figures_of, write_figures
from regionlens.dashboard.views.report import report_html
from tests.dashboard.pages import text_of
from tests.refusals import refused
from tests.studies import write_group, write_maps, write_mni_maps

pytestmark = pytest.mark.slow


def analysed(folder, study=None, **settings):
    data = write_maps(folder / "data", **study or {})
    rl.run(data, atlas=data / "atlas.nii.gz", region_permutations=200, jobs=1, **settings).save(folder / "out")
    return open_result(folder / "out")


@pytest.fixture(scope="module")
def left_insula(tmp_path_factory):
    folder = tmp_path_factory.mktemp("left")
    rl.run(write_mni_maps(folder / "data"), methods="svm", region_permutations=200, jobs=1).save(folder / "out")
    return open_result(folder / "out")


def pixels(result, name):
    """Those of the brains, above the key."""
    (plate,) = (own for own in figures_of(result) if own.name == name)
    picture = pictures.imread(io.BytesIO(plate.files(["png"])[f"{name}.png"]))
    assert picture.shape[1] == 7.1 * 300
    return picture[:-190]


@pytest.mark.parametrize(("view", "right_pane"), [("surface", 3), ("glass", 2)])
def test_a_signal_in_the_left_insula_is_drawn_on_the_left_hemisphere(left_insula, view, right_pane):
    picture = pixels(left_insula, f"supported_{view}")
    is_coloured = picture[..., 0] - picture[..., 1] > 0.2
    by_pane = [pane.sum() for pane in np.array_split(is_coloured, 4, axis=1)]
    assert by_pane[0] > 2000 and by_pane[right_pane] == 0


def test_the_montage_has_left_on_the_left(left_insula):
    picture = pixels(left_insula, "supported_montage")
    columns = np.nonzero(picture[..., 0] - picture[..., 1] > 0.2)[1]
    within_pane = (columns / picture.shape[1] - 0.01) / 0.98 * 7 % 1
    assert len(columns) > 500 and within_pane.max() < 0.5


def test_a_glass_brain_keeps_the_sign_of_a_weight(left_insula):
    image = left_insula.files.images["svm_nw"]
    negative = type(image)(-np.abs(image.get_fdata()), image.affine)
    files = left_insula.files | type(left_insula.files)(images={"svm_nw": negative})
    picture = pixels(type(left_insula)(left_insula.summary, files), "svm_nw_voxels_glass")
    redness = picture[..., 0] - picture[..., 2]
    assert (redness < -0.2).sum() > 2000 and (redness > 0.05).sum() == 0


def unzipped(response):
    with zipfile.ZipFile(io.BytesIO(response.data)) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def test_few_figures_are_drawn_unless_more_are_asked_for(left_insula):
    def names(**choice):
        return [figure.name for figure in Choice(**choice).among(figures_of(left_insula))]

    assert names()[0] == "main" and len(names()) <= 8 < len(names(all=True))
    assert names(only=["ROC", "supported_[gs]*"]) == ["roc", "supported_glass", "supported_surface"]
    with refused("has no figure rock. It has main, "):
        names(only=["roc", "rock"])
    with refused("contradict each other"):
        names(all=True, only=["roc"])


def test_the_main_figure_has_a_caption_for_each_lettered_panel(left_insula, tmp_path):
    write_figures(left_insula, tmp_path, Choice(["svg"], only=["main"]))
    letters = re.findall(r">([a-h])</text>", (tmp_path / "main.svg").read_text())
    assert letters == re.findall(r"\(([a-h])\) [A-Z]", (tmp_path / "captions.txt").read_text()) == list("abcd")


def test_finished_figures_survive_an_interruption(left_insula, tmp_path):
    def interrupt_the_second(fraction, *_):
        if fraction == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_figures(left_insula, tmp_path, Choice(["pdf"], only=["roc", "scores"]), progress=interrupt_the_second)
    assert {path.name for path in tmp_path.iterdir()} == {"captions.txt", "roc.pdf"}
    assert (tmp_path / "roc.pdf").read_bytes().rstrip().endswith(b"%%EOF")


def test_the_command_the_button_and_python_give_the_same_files(tmp_path, workspace, client):
    study = {"classes": ("$x^{a$", "<b>cold</b>")}
    result = analysed(tmp_path, study, methods="svm", cv=2)
    job = workspace.import_result(result.folder, "a run")
    sent = unzipped(client.get(f"/download/{job.id}/all-figures.zip"))
    assert {"captions.txt", "roc.pdf", "evidence.svg", "scores.png", "svm_nw_selection.pdf"} < set(sent)
    assert not any("glass" in name for name in sent)  # these scans are not in MNI space
    assert all(f">{name}<" in sent["confusion.svg"].decode() for name in ("$x^{a$", "&lt;b&gt;cold&lt;/b&gt;"))

    assert main(["figures", str(result.folder), "--out", str(tmp_path / "cli"), "--format", "PDF", "--jobs", "1"]) == 0
    written = rl.load(result.folder).figures(tmp_path / "python", "svg", all=True, jobs=1)
    assert all(path.read_bytes() == sent[path.name] for path in written)
    few = unzipped(client.get(f"/download/{job.id}/figures.zip"))
    assert {path.name: path.read_bytes() for path in (tmp_path / "cli").iterdir()} == {
        name: content for name, content in few.items() if not name.endswith((".svg", ".png"))
    }
    assert few["main.png"] == sent["main.png"] and few["captions.txt"].startswith(b"main\n")
    assert 3 * (len(written) - 1) == len(sent) - 1 == 3 * len(sent["captions.txt"].decode().split("\n\n"))


def test_only_its_own_figures_are_ever_replaced(tmp_path):
    study, out = rl.simulate(categories=3, repeats=2, network="backprop2", output_layer="sigmoid"), tmp_path / "figures"
    study.figures(out, "svg", jobs=1)
    with refused("holds figures already"):
        study.figures(out, "svg")
    assert [path.suffix for path in study.figures(out, "pdf", overwrite=True, jobs=1)] == [".txt", ".pdf"]
    (out / "mine.pdf").write_text("my own")
    with refused("other files too, such as mine.pdf"):
        study.figures(out, "pdf", overwrite=True)
    with refused("should be among pdf, svg, png"):
        study.figures(tmp_path / "other", "jpg")


def test_noise_is_never_headlined_as_a_finding(tmp_path):
    result = analysed(tmp_path, {"effect": 0})
    assert re.fullmatch(r"No model is shown to tell \w+ from \w+: .* None of 6 regions .*", " ".join(headline(result)))
    assert "No region was supported" in results_paragraph(result)
    captions = {plate.name: plate.caption for plate in figures_of(result)}
    assert "not shown to be above chance" in captions["svm_nw_ranking"]
    assert "no voxel was tested" in captions["mkl_d_voxels_montage"]


def test_a_slab_of_the_brain_is_drawn_on_the_cortex_too(tmp_path):
    data = write_mni_maps(tmp_path / "data")
    for path in data.glob("*.nii.gz"):
        nib.Nifti1Image.from_bytes(nib.load(path).slicer[:, :, 6:12].to_bytes()).to_filename(path)
    result = rl.run(data, space="mni", methods="svm", region_permutations=200, jobs=1)._result
    assert np.ptp(pixels(result, "supported_surface")) > 0


def test_the_headline_and_a_regions_details_say_what_the_tables_hold(left_insula):
    region = left_insula.table("regions").set_index("region").loc["Insula_L"]
    assert headline(left_insula)[1].endswith("carries information: the left insula.")
    assert f"the left insula (d = {region['pattern_effect']:.2f}, 95% interval" in results_paragraph(left_insula)
    assert f"z = {region['z']:.1f}, p = {region['p_fwe']:.3f}" in results_paragraph(left_insula)
    details = text_of(region_details(left_insula, "Insula_L"))
    assert "✓ Supported" in details and f"Rank 1, {region['svm_nw']:.2f}%" in details
    assert "Not supported" in text_of(region_details(left_insula, "Insula_R"))
    assert region_details(left_insula, "no such region") is None


def test_the_report_has_every_class_and_the_chance_limits(tmp_path):
    result = analysed(tmp_path, {"classes": ("a", "b", "c")}, methods="svm", permutations=2, cv=2)
    report = report_html(result)
    assert all(f'id="volume-svm_nw-{index}"' in report for index in range(3))
    limit = result.table("null_regions")["score_high"].iloc[0]
    assert "Chance limit" in report and f"<td>{limit:.2f}</td>" in report
    assert "Models were trained to tell 3 classes apart" in report and result.summary.grid in report


def test_the_supplement_defines_the_interval_well_enough_to_compute_it(tmp_path):
    """Step by step as the text has it, with resamples of our own."""
    result = analysed(tmp_path, {"effect": 0.25, "subjects": 16}, methods="svm")
    text, predictions = supplement_text(result), result.table("predictions")
    assert "(s + k/2 ± √(ks(1 − s) + k²/4)) / (1 + k)" in text and "1.96² Σ(1/n_c) / C²" in text
    by_group = (predictions["true"] == predictions["predicted"]).groupby(predictions["group"]).mean().to_numpy()
    s, v = by_group.mean(), np.random.default_rng(1).choice(by_group, (50_000, 16)).mean(axis=1).var()
    t = stats.t.ppf(0.975, 15) * np.sqrt(16 / 15)
    k = 2 * max(t**2 * v / (s * (1 - s)), 1.96**2 * (2 / 16) / 4)
    interval = (s + k / 2 + np.array([-1, 1]) * np.sqrt(k * s * (1 - s) + k**2 / 4)) / (1 + k)
    assert result.summary.methods["svm"].interval == pytest.approx(interval, abs=0.01)


def test_the_methods_say_how_each_model_scaled_its_inputs(tmp_path):
    text = methods_text(analysed(tmp_path, cv=2))[0]
    assert "For SVM, the voxels were centred on the training samples and divided by one number" in text
    assert "scaled to unit length, and voxels in no region were left out." in text


def test_a_groups_figures(tmp_path):
    study = write_group(tmp_path / "study", [1, 1, 1])
    group = rl.run(study, subject="all", atlas=study / "atlas.nii.gz", jobs=1)
    names = {path.stem for path in group.figures(tmp_path / "figures", "svg", all=True, jobs=1)}
    assert {"main", "scores", "prevalence", "regions_by_subject", "mkl_d_selection", "supported_montage"} < names
    assert all(f">sub-0{n}<" in (tmp_path / "figures/regions_by_subject.svg").read_text() for n in (1, 2, 3))


def test_a_tables_volumes_are_drawn_as_solids_and_it_counts_what_cannot_be_drawn(tmp_path):
    y = np.arange(40) % 2
    columns = [
        "5th-Ventricle_volume",
        "Left-Hippocampus_volume",
        "Left-Putamen_volume",
        "lh_insula_thickness",
        "rh_insula_thickness",
    ]
    table = pd.DataFrame(np.random.default_rng(0).normal(20, 1, (40, 5)), columns=columns)
    table[columns[:2]] += 3 * y[:, None]
    table.assign(diagnosis=np.array(["a", "b"])[y]).to_csv(tmp_path / "all.csv", index_label="participant_id")
    rl.run(tmp_path, features=["all.csv"], target="diagnosis", methods="svm", jobs=1).save(tmp_path / "out")
    result = open_result(tmp_path / "out")
    plates = {plate.name: plate for plate in figures_of(result)}
    picture = pixels(result, "supported_surface_modality-volume")
    assert "supported_surface_modality-thickness" in plates and (picture[..., 0] - picture[..., 2] > 0.2).sum() > 500
    caption = plates["supported_glass_modality-volume"].caption
    assert "2 of 3 regions" in caption and "1 region could not be drawn" in caption
