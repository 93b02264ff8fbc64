"""Do pain and rejection share a pattern, and where? The whole study, in the browser alone."""

import pandas as pd
from playwright.sync_api import expect

from tests.browser.actions import (
    choose,
    download,
    fill,
    follow,
    new_analysis,
    press,
    section,
    sees,
    tab,
    upload,
)


def added(page, folder):
    section(page, "Data")
    upload(page, folder)
    press(page, "Yes, they are in MNI space")
    sees(page, "These scans are in MNI space")


def start(page):
    page.get_by_role("checkbox", name="MKL", exact=True).uncheck()
    press(page, "Run")
    sees(page, "Findings by region")
    return page.url


def test_the_study(page, real_data):
    added(page, real_data / "rejection")
    new_analysis(page)
    rejection = start(page)

    added(page, real_data / "pain")
    upload(page, real_data / "pain-rois")
    sees(page, "Added 3 files")
    new_analysis(page)
    page.get_by_text("More options").click()
    fill(page, "Searchlight radius (mm)", "8")
    pain = start(page)
    tab(page, "Searchlight")
    sees(page, "spheres of 8 mm are supported")
    expect(page.locator(".card", has_text="A supported centre").locator(".viewer[data-draw-ms]")).to_have_count(3)
    peak = page.locator("tr", has=page.locator("button.peak")).nth(1)
    expect(peak).to_contain_text("Left insula (AAL")  # in none of the atlas's own voxels, but beside that region
    peak.locator("button").click()
    expect(page.locator(".where").first).to_contain_text(
        f"MNI {peak.locator('td').nth(1).inner_text()} mm".replace("\xa0", " ")
    )

    tab(page, "Next steps")
    follow(page, "Apply to other data")
    choose(page, "Data set", "rejection")
    choose(page, "Stands for heat", "rejection")
    choose(page, "Stands for warmth", "friend")
    press(page, "Apply")
    sees(page, "heat vs warmth, tested on rejection vs friend")
    sees(page, "Forced choice 69.5% in 59 groups")

    page.goto(rejection)
    tab(page, "Next steps")
    follow(page, "Apply to other data")
    choose(page, "Data set", "pain")
    choose(page, "Stands for friend", "warmth")
    choose(page, "Stands for rejection", "heat")
    press(page, "Apply")
    sees(page, "friend vs rejection, tested on warmth vs heat")

    page.goto(pain)
    follow(page, "Change settings")
    choose(page, "Atlas", "Your folder of masks: pain-rois")
    fill(page, "Searchlight radius (mm)", "")
    choose(page, "Regions", "aINS", "dACC", "S2_dpINS")
    start(page)
    press(page, "Score each region alone")
    sees(page, "Own forced choice")
    expect(page.locator(".evidence .viewer[data-draw-ms]")).to_be_visible()
    expect(page.locator(".card", has_text="Findings by region").locator("tbody tr")).to_have_count(3)

    runs = "&".join(f"r={address.partition('?')[0].rpartition('/')[2]}" for address in (pain, rejection))
    page.goto(f"{pain.partition('/runs')[0]}/compare?{runs}")
    page.get_by_text("The regions that each supports").click()
    sees(page, "This list is no test")
    table = pd.read_table(download(page, page.get_by_role("link", name="Download the list").click))
    assert table["supported_in"].value_counts().to_dict() == {
        "first only": 69,
        "neither": 43,
        "both": 3,
        "second only": 1,
    }
