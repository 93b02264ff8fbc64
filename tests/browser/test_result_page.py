"""Reading a result: its first screen, its regions and its brain."""

import re

import pytest
from playwright.sync_api import expect

import regionlens as rl
from tests.browser.actions import choose, download, fill, follow, press, sees, slices, tab
from tests.studies import write_mni_maps


@pytest.fixture(scope="module", autouse=True)
def stored(server, root):
    result = rl.run(write_mni_maps(root / "left"), region_permutations=200, jobs=1)
    result.save(server.workspace / "runs" / "left")


@pytest.fixture
def page(visit):
    page = visit("/runs/left")
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator(".viewer[data-settled]")).to_have_count(1)
    return page


def test_the_first_screen_answers_and_a_chosen_region_outlasts_a_reload(page):
    for part in (".headline", ".evidence .slices", ".by-evidence .supported"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    expect(page.locator(".headline")).to_contain_text("carries information: the left insula")
    page.locator(".by-evidence [data-region=Putamen_R]").dblclick()
    page.reload()
    expect(page.locator("#region-details")).to_contain_text(re.compile("Right putamen.*Not supported.*SVM weights"))
    expect(page.locator(".where").first).to_contain_text("Putamen_R")
    press(page, "Close the region's details")
    expect(page.locator("#region-details")).to_be_hidden()
    assert "region=" not in page.url

    tab(page, "Maps")
    expect(page.locator("#brain")).to_be_in_viewport()
    for text, count in (("cingulate", 6), ("LEFT insula", 1), ("crus cerebellum", 4)):
        fill(page, "Search all regions", text)
        expect(page.locator(".ag-row")).to_have_count(count)
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")


def test_the_folded_findings_are_there_once_opened(page):
    page.get_by_text("Findings by region, as a table").press("Enter")
    rows = page.locator("#findings tbody tr")
    expect(rows).to_have_count(page.locator(".by-evidence button").count())
    expect(rows.first).to_contain_text(re.compile("Left insula.*✓"))


def test_the_crosshair_goes_where_it_is_typed_and_never_jumps_under_a_held_key(page):
    slices(page)
    brain, where = page.locator("#brain"), page.locator("#brain .where")
    for axis, mm in zip("xyz", ("−60", "4", "999"), strict=True):
        brain.get_by_label(f"{axis} in mm").fill(mm)
        page.keyboard.press("Enter")
    expect(where).to_contain_text("MNI -60, 4, 84 mm")
    brain.get_by_label("z in mm").fill("2")
    brain.locator(".slices").focus()
    for _ in range(50):  # through a dozen regions
        page.keyboard.down("ArrowRight")
    expect(page.locator("#region-details")).to_contain_text("Right insula")
    expect(page.locator(".ag-row-selected")).to_contain_text("Right insula")
    expect(where).to_contain_text("MNI 40, 4, 2 mm")

    brain.get_by_role("button", name="By voxel").click()
    expect(brain.locator(".note")).to_contain_text(re.compile(r"1[01]% of the map. This threshold .* is no test"))
    picture = download(page, brain.get_by_role("button", name="SVG").click).read_text()
    assert "MKL weights by voxel" in picture and "region weights" not in picture and "data-passing" not in picture


def test_the_glass_brain_turns_and_keeps_its_sides(page):
    """Seen from the front, the left insula is on the right of the picture."""
    brain = slices(page)
    brain.focus()
    for _ in range(8):
        page.keyboard.press("Shift+ArrowRight")
    front, left = (brain.locator("text", has_text=word) for word in ("Front", "Left"))
    expect(front).to_have_count(0)  # it points at the viewer
    assert left.bounding_box()["x"] > brain.locator("text", has_text="Top").bounding_box()["x"]
    ring, box = brain.locator("circle").bounding_box(), brain.bounding_box()
    assert ring["x"] > box["x"] + 0.45 * box["width"]
    page.mouse.click(ring["x"] + 4, ring["y"] + 4)
    expect(page.locator("#region-details")).to_contain_text("Left insula")
    press(page, "Montage")
    expect(brain.locator("text", has_text=re.compile("^z = "))).to_have_count(18)


def test_a_name_that_is_being_typed_outlasts_the_end_of_its_run(page):
    page.goto(page.url.replace("/runs/left", "/simulate"))
    press(page, "Run the poster's study")
    name = page.locator(".title-input input")
    expect(page.locator("progress")).to_be_visible()
    name.fill("Half a ti")
    sees(page, "GLM betas and path strength tell a category's own voxels from those of the others (AUC 0.88 and 0.87)")
    expect(name).to_be_focused()
    page.keyboard.type("tle")
    with page.expect_response(lambda response: "Half a title" in (response.request.post_data or "")):
        page.keyboard.press("Enter")
    page.get_by_text("Softmax", exact=True).click()
    sees(page, "(AUC 0.88 and 0.89)")
    page.reload()
    sees(page, "(AUC 0.88 and 0.89)")
    expect(name).to_have_value("Half a title")


def test_a_name_typed_on_a_busy_page_keeps_its_letters_in_order(page):
    page.evaluate("""() => [1, 2, 3].forEach(() => setInterval(() => {
      for (const start = performance.now(); performance.now() - start < 8; );
    }, 3))""")
    name = page.locator(".title-input input")
    name.clear()
    page.keyboard.type("the left insula, typed quickly")
    expect(name).to_have_value("the left insula, typed quickly")
    with page.expect_response(lambda response: "typed quickly" in (response.request.post_data or "")):
        name.blur()
    page.reload()
    expect(name).to_have_value("the left insula, typed quickly")


def test_the_report_prints_whole(page, visit, tmp_path):
    tab(page, "Maps")
    choose(page, "Readout", "SVM pattern")
    offline = visit(download(page, lambda: follow(page, "Report")).rename(tmp_path / "report.html").as_uri())
    expect(offline.locator(".viewer[data-draw-ms]")).to_have_count(9)
    offline.emulate_media(media="print")
    offline.evaluate("dispatchEvent(new Event('beforeprint'))")
    clipped = """[...document.querySelectorAll("main div, main ul, main ol")].filter(
        (own) => getComputedStyle(own).overflowY === "auto" && own.scrollHeight > own.clientHeight + 1).length"""
    assert offline.evaluate(clipped) == offline.locator("details:not([open])").count() == 0
