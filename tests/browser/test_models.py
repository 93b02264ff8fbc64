"""A model's way from one workspace to another, and a published weight map."""

import re
import shutil

from playwright.sync_api import expect

from tests.browser.actions import (
    choose,
    download,
    drop,
    fill,
    follow,
    new_analysis,
    press,
    section,
    sees,
    tab,
    upload,
)

THICKNESS = ["lh.aparc_table_thickness", "rh.aparc_table_thickness"]


def test_an_age_model_predicts_a_new_sites_patients_from_its_controls(page, real_data, tmp_path):
    upload(page, real_data / "abide")
    choose(page, "Target column", "AGE_AT_SCAN")
    choose(page, "Kind of target", "A number")
    choose(page, "Tables of features", *THICKNESS)
    press(page, "Save and read again")
    sees(page, "The features are thickness in 68 regions")
    data_page = page.url
    new_analysis(page)
    page.get_by_text("MKL", exact=True).click()
    page.get_by_text("More options").click()
    fill(page, "Leave out rows", "SITE_ID=YALE")
    choose(page, "Harmonise sites", "SITE_ID")
    press(page, "Run")
    sees(page, "harmonised over SITE_ID")
    tab(page, "Next steps")
    model = shutil.copy(download(page, lambda: follow(page, "Export the model")), tmp_path / "age.zip")

    page.goto(data_page)
    press(page, "Delete")
    sees(page, "None yet")
    section(page, "Runs")
    press(page, "Delete")
    sees(page, "Nothing has been run yet")

    section(page, "Data")
    drop(page, model)
    sees(page, "Ridge predicts AGE_AT_SCAN.")
    sees(page, "971 samples")
    follow(page, "Add the data to predict")
    upload(page, real_data / "abide")
    follow(page, "Apply a model to them")
    fill(page, "Keep rows", "SITE_ID=YALE")
    page.get_by_role("button", name="Apply", exact=True).dblclick()
    sees(page, "The model has not seen SITE_ID YALE")
    follow(page, "Change settings")
    fill(page, "Reference people", "DX_GROUP=2")
    press(page, "Apply")
    expect(page.locator(".headline")).to_contain_text(re.compile(r"r = .*R² = .*MAE = "))
    sees(page, "28 new samples")
    tab(page, "Gap")
    sees(page, "the gap in DX_GROUP 1 less that in 2")

    tab(page, "People")
    row = page.locator("#people .ag-row[row-index='3']")
    person = row.locator(".ag-cell").first.inner_text()
    row.click()
    expect(page.locator("#person h3")).to_contain_text(f"{person}: predicted")
    page.reload()
    expect(page.locator("#person h3")).to_contain_text(f"{person}: predicted")
    expect(page.locator("#person .viewer[data-draw-ms]")).to_be_visible()
    section(page, "Runs")
    expect(page.locator(".listing.runs tbody tr")).to_have_count(2)


def test_a_published_signature(page, real_data):
    upload(page, real_data / "pain")
    press(page, "Yes, they are in MNI space")
    sees(page, "These scans are in MNI space")
    section(page, "Data")
    drop(page, real_data / "signatures" / "siips1.nii.gz", on=".drop-zone[data-dataset='(models)']")
    choose(page, "Classes: should respond more", "heat")
    choose(page, "Than", "warmth")
    press(page, "Apply")
    sees(page, "siips1.nii.gz responds more to heat than to warmth: AUC 0.78, forced choice 86.4% in 59 groups")
    tab(page, "People")
    expect(page.locator("#person .viewer[data-draw-ms]")).to_be_visible()
