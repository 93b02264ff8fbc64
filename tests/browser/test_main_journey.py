import base64
import re

from playwright.sync_api import expect

from regionlens.dashboard.cli.main import main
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
    slices,
    tab,
    upload,
)
from tests.studies import write_mni_maps

# Found and measured in one step, since a redraw replaces the element.
BOX_OF_TEXT = """(plot, text) =>
    [...plot.querySelectorAll("text")].find(each => each.textContent === text).getBoundingClientRect().toJSON()"""
# The centre of the strongly coloured pixels in a screenshot's top left pane, but for the green crosshair.
COLOURED = """async ([png, width]) => {
    const image = await createImageBitmap(await (await fetch(`data:image/png;base64,${png}`)).blob());
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
    context.drawImage(image, 0, 0);
    const {data, width: row} = context.getImageData(0, 0, width, image.height / 2), found = [];
    for (let i = 0; i < data.length; i += 4) {
        const [red, green, blue] = data.subarray(i, i + 3);
        if (red - green > 60 || (blue - red > 60 && blue > green + 8)) found.push([(i / 4) % row, i / 4 / row]);
    }
    return [0, 1].map((axis) => found.reduce((sum, pixel) => sum + pixel[axis], 0) / found.length);
}"""


def test_pain_from_a_dropped_folder_to_the_comparison(page, real_data, tmp_path):
    drop(page, real_data / "pain")
    sees(page, "Are these scans in MNI space?")
    press(page, "Yes, they are in MNI space")
    sees(page, "as you said")
    new_analysis(page)
    choose(page, "Cross-validation", "Leave one subject out")
    press(page, "Run")
    page.wait_for_function("document.querySelector('progress')?.value > 0")
    page.reload()

    expect(page.locator(".score-strip strong")).to_have_text(["78.8%", "82.2%"])
    tab(page, "Models")
    svm, mkl = (page.locator("#method-cards .card").nth(place) for place in (0, 1))
    expect(svm).to_contain_text("93 right")
    expect(mkl).to_contain_text("97 right")
    expect(mkl.locator("button").first).to_contain_text(re.compile(r"Cingulum_Mid_L\s*13\.25\s*✓"))

    options = ["--space", "mni", "--cv", "leave-one-group-out", "--jobs", "1", "--out", str(tmp_path / "out")]
    assert main(["run", str(real_data / "pain"), *options]) == 0
    tab(page, "Write-up")
    downloaded = download(page, lambda: follow(page, "regions.tsv"))
    assert downloaded.read_text() == (tmp_path / "out" / "regions.tsv").read_text()

    tab(page, "Maps")
    sees(page, "43 regions were selected in some fold, 25 in at least half, and 10 in all 59.")
    fill(page, "Search all regions", "temporal_mid_l")
    expect(page.locator(".ag-row")).to_have_count(1)
    page.locator(".ag-row").click()
    expect(page.locator("#brain .where")).to_contain_text(re.compile("Temporal_Mid_L.* not supported"))
    page.get_by_text("Only supported regions").click()
    expect(page).to_have_url(re.compile("supported=on"))
    tab(page, "Models")
    expect(svm).to_contain_text("93 right")
    expect(svm).not_to_contain_text("Cerebelum_10_L")
    page.go_back()
    page.reload()  # the search is applied again, and finds a region that the filter hides
    expect(page.locator(".ag-row")).to_have_count(1)
    expect(page.locator(".ag-row")).to_contain_text("Left middle temporal gyrus")
    fill(page, "Search all regions", "")
    expect(page.locator(".ag-row").nth(5)).to_be_visible()
    expect(page.locator(".ag-row").filter(has_not_text="✓")).to_have_count(0)

    follow(page, "Compare")
    sees(page, "No clear difference")
    expect(page.locator(".rank-row .shared-mark")).to_have_count(8)
    choose(page, "Rankings", "SVM pattern")
    expect(page.locator(".ranking")).to_have_count(3)
    page.reload()
    expect(page.locator(".ranking")).to_have_count(3)
    expect(page.locator(".viewer[data-draw-ms]")).to_have_count(3)
    page.locator(".rank-row", has_text="Putamen_L").first.click()
    expect(page.locator(".where")).to_contain_text(["Putamen_L"] * 3)
    page.reload()
    expect(page.locator(".where")).to_contain_text(["Putamen_L"] * 3)


def test_a_signal_on_the_left_is_drawn_under_the_letter_l(page, tmp_path):
    upload(page, write_mni_maps(tmp_path / "left"))
    sees(page, "as their files say")
    new_analysis(page)
    press(page, "Run")
    plot = slices(page)
    expect(page.locator("#brain .where")).to_contain_text(re.compile(r"MNI -\d\d, .*Insula_L"))
    expect(plot).to_be_in_viewport(ratio=1)
    left, right = (plot.evaluate(BOX_OF_TEXT, side) for side in "LR")
    for mode in ("By voxel", "By region"):
        press(page, mode)
        page.get_by_label("Threshold").first.fill("70")
        box = plot.bounding_box()
        x, y = page.evaluate(COLOURED, [base64.b64encode(plot.screenshot()).decode(), right["x"] - box["x"]])
        assert left["x"] < box["x"] + x < (left["x"] + right["x"]) / 2 - 20

    page.mouse.click(box["x"] + x, box["y"] + y)
    expect(page.locator(".ag-row-selected")).to_contain_text("Left insula")
    page.locator(".ag-header-cell", has_text="Region").first.click()
    expect(page.locator(".ag-row[row-index='0']")).to_contain_text("Cerebellum, vermis III")


def test_the_example_and_its_offline_report(page, visit, tmp_path):
    press(page, "Run the example")
    sees(page, "These scans are simulated")
    planted = {"Fusiform_L", "Fusiform_R", "Lingual_L", "Lingual_R", "Occipital_Inf_R"}
    expect(page.locator(".rank-row.supported")).to_have_count(5)
    tab(page, "Models")
    sees(page, "These scans are simulated")
    expect(page.locator(".rank-row.supported")).to_have_count(9)  # SVM's five, and the four that MKL keeps
    assert {row.get_attribute("data-region") for row in page.locator(".rank-row.supported").all()} == planted

    slices(page)
    assert download(page, lambda: press(page, "SVG")).read_text().startswith("<svg")
    assert download(page, page.locator(".figure [data-save=png]").first.click).read_bytes().startswith(b"\x89PNG")
    report = download(page, lambda: follow(page, "Report")).rename(tmp_path / "report.html")
    offline = visit(report.as_uri())
    expect(offline.locator(".slices")).to_have_count(9)
    expect(offline.locator("[data-figure].js-plotly-plot")).to_have_count(8)
    sees(offline, "We analysed 216 scans")
    section(page, "Data")
    sees(page, "Simulated faces and houses")
