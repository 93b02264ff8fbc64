from pathlib import Path

import pytest

from tests.browser.actions import choose, new_analysis, open_folder, press, sees
from tests.core.data.files import maps
from tests.downloads.stand_in import serving
from tests.server import Server


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("offered")) as server:
        yield server


@pytest.fixture(scope="module")
def server(browser, root, stand_in, tmp_path_factory):
    home = str(tmp_path_factory.mktemp("nilearn"))
    redirect = {"STAND_IN": stand_in.url, "PYTHONPATH": str(Path(__file__).parents[1] / "downloads")}
    env = {"NILEARN_DATA": home, "HOME": home, **redirect}
    server = Server(tmp_path_factory.mktemp("server") / "workspace", "--root", root, "--jobs", "1", env=env)
    yield server
    server.kill()
    assert "Traceback" not in server.log.read_text()


def test_haxby_and_an_atlas_are_downloaded_from_their_buttons(page, stand_in, root):
    stand_in.fault = "refuse"
    press(page, "Download and run")
    sees(page, "refused it (403)")
    stand_in.fault = "cut"
    press(page, "Run again")
    sees(page, "connection was cut")
    stand_in.fault = None
    press(page, "Run again")
    press(page, "Go on without regions")  # the stand-in's scans are too small to align
    sees(page, "face vs house · 18 scans")

    maps(root / "maps", code=4)
    open_folder(page, root / "maps")
    new_analysis(page)
    choose(page, "Atlas", "AAL3")
    press(page, "Run")
    sees(page, "2 regions (aal3)")
