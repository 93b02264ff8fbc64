"""Going back, correcting, reloading and clicking twice."""

import re

from playwright.sync_api import expect

from regionlens.dashboard.storage.workspace import Workspace
from tests.browser.actions import (
    choose,
    drop,
    field,
    fill,
    follow,
    new_analysis,
    press,
    section,
    sees,
    tab,
    upload,
)
from tests.server import TOKEN
from tests.studies import write_maps


def add(page, *files):
    with page.expect_file_chooser() as chooser:
        press(page, "Choose files")
    chooser.value.set_files(files)


def test_a_data_set_is_corrected_without_losing_anything(page, visit, server, tmp_path):
    folder = write_maps(tmp_path / "study", classes=["a", "b", "c"])
    upload(page, folder)
    page.get_by_role("button", name="No, they are in native space").dblclick(delay=400)
    sees(page, "These scans are in native space")
    older = visit(page.url.removeprefix(server.url))

    page.get_by_text("Table, timing").click()
    choose(page, "Atlas", "Yours: atlas.nii.gz")
    section(page, "Runs")
    page.go_back()
    expect(field(page, "Atlas")).to_contain_text("atlas.nii.gz")
    page.locator(".title-input input").fill("Renamed")
    press(page, "Save")
    sees(page, "your atlas, atlas,")
    expect(page.locator("#unsaved")).to_be_hidden()

    older.get_by_text("Rows and missing").click()
    fill(older, "Leave out rows", "subject=12")
    press(older, "Save")
    sees(older, "33 samples")
    sees(older, "your atlas, atlas,")
    expect(older.locator(".title-input input")).to_have_value("Renamed")
    older.close()

    (tmp_path / "fix").mkdir()
    (tmp_path / "fix" / "samples.tsv").write_text((folder / "samples.tsv").read_text().replace("\tc\t", "\tcold\t"))
    drop(page, tmp_path / "fix", on="header")
    sees(page, "They would replace 1 file: samples.tsv")
    press(page, "Replace")
    sees(page, "a vs b vs cold · 33 samples")
    page.locator("#files .ag-row", has_text="atlas.tsv").get_by_role("checkbox").check()
    press(page, "Remove ticked files")
    sees(page, "Removed 1 file: atlas.tsv")

    new_analysis(page)
    page.get_by_role("button", name="Run", exact=True).dblclick()
    tab(page, "Maps")
    choose(page, "Class", "cold")
    page.get_by_text("Only supported regions").click()
    expect(page).to_have_url(re.compile(r"(?=.*supported=on).*class=cold"))
    page.reload()
    sees(page, "The shares are for cold")
    assert len(Workspace(server.workspace).runs()) == 1

    follow(page, "Compare")
    expect(page.get_by_role("checkbox", name="Only supported regions")).not_to_be_checked()
    sees(page, "MKL region weights: overlap between classes")
    choose(page, "Rows", "5")
    choose(page, "Class", "b")
    expect(page).to_have_url(re.compile(r"rows=5&class=b"))
    page.reload()
    expect(page.locator("#comparison h2", has_text="SVM weights, b")).to_have_count(2)


def test_uploads_go_on_across_pages_and_resume_where_they_were_going(page, server, tmp_path):
    workspace, held = Workspace(server.workspace), []
    before = len(workspace.datasets())
    page.route("**/upload/*/3/0", lambda route: held.append(route) if not held else route.continue_())
    upload(page, write_maps(tmp_path / "first"))
    expect(page.locator("#uploads")).to_contain_text("a_sub-12")
    upload(page, write_maps(tmp_path / "second", seed=1))
    section(page, "Simulate")
    expect(page.locator("#uploads")).to_contain_text("second is waiting")
    held[0].continue_()
    sees(page, "The data set “second” was added")
    expect(page.locator("h1")).to_have_text("Simulate")
    page.locator(".upload", has_text="“first”").get_by_role("button", name="Open").click()
    sees(page, "24 samples")
    first = page.url

    held.clear()
    section(page, "Data")
    upload(page, write_maps(tmp_path / "third", seed=2))
    expect(page.locator("#uploads")).to_contain_text("third/a_sub-12")
    page.goto(first)
    sees(page, "The upload of “third” did not finish")
    upload(page, tmp_path / "third")
    expect(page.locator(".title-input input")).to_have_value("third")
    assert len(workspace.datasets()) == before + 3 and not list(workspace.root.glob("datasets/*/files/third"))


def test_a_lost_cookie_leads_to_signing_in_and_back(browser, server):
    page = browser.new_page()
    page.goto(f"{server.url}/data?token={TOKEN}")
    sees(page, "Add your scans")
    page.context.clear_cookies()
    page.locator("nav").get_by_role("link", name="Simulate").click()
    sees(page, "no longer signed in")
    expect(page.get_by_text("The server is not answering")).to_be_hidden()
    page.get_by_role("link", name="Sign in again").click()
    page.get_by_label("Token").fill(TOKEN)
    press(page, "Open")
    expect(page.locator("h1")).to_have_text("Simulate")
    page.close()
