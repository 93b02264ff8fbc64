"""What a user does, in the words of the page."""

from urllib.parse import urljoin

from playwright.sync_api import expect


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.locator("main").get_by_role("link", name=name, exact=True).first.click()


def section(page, name):
    page.locator("nav").get_by_role("link", name=name, exact=True).click()
    expect(page.locator("h1")).to_have_text(name)


def field(page, label):
    return page.locator("label.field", has=page.get_by_text(label, exact=True)).last


def choose(page, label, *options):
    field(page, label).locator("button").first.click()
    for option in options:
        page.get_by_role("listbox").get_by_role("option", name=option).first.click()
    if page.get_by_role("listbox").count():
        page.get_by_role("listbox").first.press("Escape")


def fill(page, label, text):
    field(page, label).locator("input").fill(text)


def sees(page, text):
    expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()


def upload(page, folder):
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a folder")
    chooser.value.set_files(folder)


def drop(page, folder, on=".drop-zone"):
    """Drag a folder from the desktop onto the drop zone."""
    page.locator(on).first.scroll_into_view_if_needed()
    box = page.locator(on).first.bounding_box()
    drag = {
        "x": box["x"] + 20,
        "y": box["y"] + 20,
        "data": {"items": [], "files": [str(folder)], "dragOperationsMask": 1},
    }
    devtools = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, **drag})


def open_folder(page, folder):
    page.goto(urljoin(page.url, "/data"))
    page.locator("#folder").fill(str(folder))
    press(page, "Open")


def new_analysis(page):
    follow(page, "New analysis")
    expect(page.locator("h1")).to_have_text("New analysis")


def tab(page, name):
    button = page.locator(".tab-bar").get_by_role("button", name=name, exact=True)
    button.click()
    expect(button).to_have_attribute("aria-current", "true")


def slices(page):
    """The first ranking's, once they are drawn."""
    tab(page, "Maps")
    expect(page.locator("#brain .viewer[data-draw-ms]")).to_be_visible()
    page.locator("#brain").get_by_role("button", name="Slices").click()
    plot = page.locator("#brain .slices")
    expect(plot.locator("text", has_text="z = ")).to_be_attached()
    return plot


def download(page, click):
    with page.expect_download() as started:
        click()
    return started.value.path()
