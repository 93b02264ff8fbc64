"""Tables of features, modalities and surfaces, from their folders to the brain."""

import shutil
import zipfile

import numpy as np
from playwright.sync_api import expect

import regionlens as rl
from tests.browser.actions import choose, download, follow, new_analysis, open_folder, press, sees, tab, upload
from tests.cohorts import GLASSER, write_cifti, write_hemispheres, write_tables

# The mean column of the clearly coloured pixels, from 0 at the left to 1 at the right.
COLOURED_AT = """(canvas) => {
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const columns = [];
  for (let i = 0; i < data.length; i += 4) if (data[i] > data[i + 1] + 40) columns.push(((i / 4) % width) / width);
  return columns;
}"""


def test_abide_from_a_dropped_folder_to_its_sites_and_modalities(page, real_data):
    upload(page, real_data / "abide")
    sees(page, "What should the model predict?")
    expect(page.locator(".notice.error:visible")).to_have_count(0)
    choose(page, "Target column", "AGE_AT_SCAN")
    choose(
        page,
        "Tables of features",
        *(f"{side}.aparc_table_{own}" for own in ("area", "thickness") for side in ("lh", "rh")),
    )
    press(page, "Save and read again")
    press(page, "Predict it as a number")
    sees(page, "The features are area in 68 regions and thickness in 68 regions, beside 4 totals")
    row = page.locator("#feature-columns .ag-row", has_text="lh_bankssts_area")
    row.locator("[col-id=role]").click()
    row.locator(".ag-picker-field-wrapper").click()
    page.locator(".ag-list-item", has_text="other").click()
    page.get_by_role("button", name="Save the columns").dblclick()
    sees(page, "The features are area in 67 regions")

    new_analysis(page)
    page.get_by_text("MKL", exact=True).click()
    press(page, "Run")
    sees(page, "Ridge predicts AGE_AT_SCAN: r = 0.79, R² = 0.6")
    tab(page, "Modalities")
    sees(page, "did not clearly differ from the best single modality, thickness")
    tab(page, "Subgroups")
    sees(page, "Within each SITE_ID, the mean r was 0.6")
    tab(page, "Finding")
    shown = page.locator(".evidence .modalities > .shown")
    expect(shown).to_have_attribute("data-modality", "thickness")
    page.locator(".by-evidence .rank-row", has_text="(area)").first.click()
    expect(shown).to_have_attribute("data-modality", "area")
    expect(shown.locator(".where")).to_contain_text("(area)")
    page.reload()
    expect(shown).to_have_attribute("data-modality", "area")
    expect(page.locator(".region-details")).to_contain_text("(area)")


def test_a_run_keeps_its_own_question_and_a_corrected_column_is_not_lost(page, root):
    write_tables(root / "cohort")
    open_folder(page, root / "cohort")
    row = page.locator("#feature-columns .ag-row", has_text="lh_bankssts_area")
    page.locator("#feature-columns .ag-body-viewport").hover()
    page.mouse.wheel(0, 200)
    row.locator("[col-id=role]").click()
    row.locator(".ag-picker-field-wrapper").click()
    page.locator(".ag-list-item", has_text="other").click()
    sees(page, "Your changes are not saved yet")
    page.reload()
    choose(page, "Group column", "site")
    press(page, "Save and read again")
    sees(page, "The features are area in 11 regions")
    data_page = page.url
    new_analysis(page)
    press(page, "Run")
    sees(page, "leave-one-group-out cross-validation, by site")
    first_run = page.url

    page.goto(data_page)
    choose(page, "Group column", "name")
    press(page, "Save and read again")
    sees(page, "60 groups")
    page.goto(first_run)
    follow(page, "Change settings")
    sees(page, "These are the run's settings, and not the data set's present ones: Group column: site")
    choose(page, "Target column", "age")
    expect(page.get_by_role("checkbox", name="Ridge", exact=True)).to_be_checked()
    press(page, "Run")
    expect(page.locator(".headline")).to_contain_text("age")
    sees(page, "leave-one-group-out cross-validation, by site")


def test_a_signal_in_a_left_parcel_is_drawn_on_the_left(page, visit, root, real_data, tmp_path):
    folder = write_cifti(root / "cifti", real_data / "cifti" / GLASSER, "L_PGi_ROI")
    for file in (*(real_data / "cifti").glob("*.surf.gii"), real_data / "cifti" / GLASSER):
        shutil.copyfile(file, folder / file.name)
    open_folder(page, folder)
    sees(page, "The outlines are those of glasser")
    new_analysis(page)
    press(page, "Run")
    sees(page, "the left PGi")
    viewer = page.locator(".evidence .viewer[data-settled]")
    expect(viewer.locator(".where")).to_contain_text("Left cortex · Left PGi")
    columns = np.array(viewer.locator("canvas").evaluate(COLOURED_AT))
    assert len(columns) > 200 and columns.max() < 0.5
    assert (
        viewer.get_by_text("Left, lateral").bounding_box()["x"]
        < viewer.get_by_text("Right, lateral").bounding_box()["x"]
    )

    box = viewer.locator("canvas").bounding_box()
    page.mouse.click(box["x"] + 0.75 * box["width"], box["y"] + 0.2 * box["height"])
    expect(page.locator(".region-details")).to_contain_text("Right")
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 0.3 * box["height"], steps=3)
    page.mouse.up()
    expect(viewer.get_by_text("Left, lateral")).to_have_count(0)

    report = shutil.copyfile(download(page, lambda: follow(page, "Report")), tmp_path / "report.html")
    expect(visit(report.as_uri()).locator(".evidence .where")).to_contain_text("Left PGi")
    with zipfile.ZipFile(download(page, lambda: follow(page, "Download all"))) as archive:
        assert any(name.endswith("/svm_nw.dscalar.nii") for name in archive.namelist())


def test_a_result_on_fsaverage5_needs_no_mesh(page, tmp_path):
    write_hemispheres(tmp_path / "data", region="rh_supramarginal")
    rl.run(tmp_path / "data", methods="svm", out=tmp_path / "result", progress=False)
    upload(page, tmp_path / "result")
    canvas = page.locator(".evidence .viewer[data-settled] canvas")
    assert min(canvas.evaluate(COLOURED_AT)) > 0.5
