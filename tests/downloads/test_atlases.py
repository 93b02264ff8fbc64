import pytest
import requests

from regionlens.core.data.spaces.atlas import named_atlas
from tests.downloads.sitecustomize import to_stand_in
from tests.downloads.stand_in import serving
from tests.refusals import refused


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["refuse", "cut"])
@pytest.mark.parametrize("name", ["aal3", "harvard-oxford", "schaefer-300"])
def test_an_atlas_is_fetched_after_a_failed_try_and_then_kept(tmp_path, monkeypatch, name, fault):
    monkeypatch.delenv("NILEARN_SHARED_DATA", raising=False)
    for variable in ("NILEARN_DATA", "HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    with serving(tmp_path / "offered") as server:
        monkeypatch.setattr(requests.Session, "send", to_stand_in(requests.Session.send, server.url))
        server.fault = fault
        with refused(f"{name} could not be downloaded"):
            named_atlas(name)
        server.fault = None
        assert list(named_atlas(name).names.values()) == ["West", "East"]
        server.fault = "refuse"
        assert list(named_atlas(name).names.values()) == ["West", "East"]
