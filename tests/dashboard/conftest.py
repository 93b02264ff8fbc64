import pytest

from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.settings import RunSettings
from regionlens.dashboard.config import ServerSettings
from regionlens.dashboard.server.app import create_app
from regionlens.dashboard.storage.workspace import Workspace
from tests.server import TOKEN
from tests.studies import write_maps


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "allowed").mkdir()
    return ServerSettings(tmp_path / "workspace", roots=(tmp_path / "allowed",), jobs=1)


@pytest.fixture
def workspace(settings):
    workspace = Workspace(settings.workspace, settings.roots)
    workspace.prepare()
    return workspace


@pytest.fixture
def stranger(settings, monkeypatch):
    monkeypatch.setenv("REGIONLENS_TOKEN", TOKEN)
    return create_app(settings).server.test_client()


@pytest.fixture
def client(stranger):
    stranger.get(f"/?token={TOKEN}")
    return stranger


@pytest.fixture
def data(workspace):
    data = workspace.add_dataset("maps", write_maps)
    data.answer(atlas="atlas.nii.gz")
    return data


@pytest.fixture
def submit(workspace, data):
    def submit(**answers):
        settings = data.settings(RunSettings, **{"region_permutations": 200} | answers)
        return workspace.add_run("a run", AnalysisRequest(settings=settings), data.id)

    return submit
