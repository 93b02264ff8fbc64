"""Journeys in the Chromium on PATH. Any console error or request to another address fails the test."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from regionlens.dashboard.storage.workspace import Workspace
from tests.server import TOKEN, Server

CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser")  # the first is the quickest
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, CHROMIUMS)), None)
    if not path:
        pytest.skip("browser journeys: there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="package")
def roots(tmp_path_factory):
    """The folder under which the server may open others."""
    return tmp_path_factory.mktemp("roots")


@pytest.fixture(scope="module")
def root(roots, request):
    folder = roots / request.path.stem
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(scope="package")
def shared_server(browser, roots, tmp_path_factory):
    workspace = tmp_path_factory.mktemp("server") / "workspace"
    server = Server(workspace, "--root", roots, "--jobs", "1", env={"NILEARN_DATA": str(roots / "nilearn")})
    yield server
    server.kill()


@pytest.fixture(scope="module")
def server(shared_server):
    """Each module starts with an empty workspace."""
    yield shared_server
    workspace = Workspace(shared_server.workspace)
    for job in workspace.runs():
        workspace.delete_run(job)
    for data in workspace.datasets():
        workspace.delete_dataset(data)
    for model in workspace.models():
        workspace.delete_model(model)
    assert "Traceback" not in shared_server.log.read_text()


@pytest.fixture(scope="package")
def warm_pages():
    """Pages that a test has finished with. Their scripts are compiled, which takes a new page two seconds."""
    return []


@pytest.fixture
def visit(browser, server, warm_pages):
    """Opens a page as a new user, with cookies and storage of their own."""
    problems, pages = [], []
    allowed = (server.url, "data:", "blob:", "file:")
    listeners = {
        "console": lambda message: message.type == "error" and problems.append(message.text),
        "pageerror": lambda error: problems.append(str(error)),
        "request": lambda request: request.url.startswith(allowed) or problems.append(request.url),
        "dialog": lambda dialog: dialog.accept() if dialog.type != "alert" else problems.append("alert"),
    }

    def visit(address="/"):
        page = warm_pages.pop() if warm_pages else browser.new_context().new_page()
        pages.append(page)
        page.set_viewport_size({"width": 1280, "height": 900})
        page.set_default_timeout(60_000)
        for event, listener in listeners.items():
            page.on(event, listener)
        page.goto(address if address.startswith("file:") else f"{server.url}{address}?token={TOKEN}")
        return page

    yield visit
    seen = list(problems)
    first, *others = pages
    for page in others:
        page.context.close()
    if not first.is_closed():
        forget_user(first, server)
        for event, listener in listeners.items():
            first.remove_listener(event, listener)
        warm_pages.append(first)
    assert seen == []


def forget_user(page, server):
    page.unroute_all(behavior="ignoreErrors")
    page.goto(f"{server.url}/assets/logo.svg")
    page.evaluate("() => { localStorage.clear(); sessionStorage.clear(); }")
    page.context.clear_cookies()


@pytest.fixture
def page(visit):
    return visit()
