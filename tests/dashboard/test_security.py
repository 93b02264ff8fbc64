import stat
from contextlib import nullcontext
from dataclasses import replace

import pytest

from regionlens.dashboard.server.security import load_token
from tests.core.data.files import write
from tests.refusals import refused
from tests.server import TOKEN

PRIVATE = ["/", "/runs", "/_dash-layout", "/_dash-dependencies", "/volume?name=template", "/download/x/summary.json"]
PRIVATE += ["/assets/", "/_favicon.ico/runs", "/_favicon.icon", "/_dash-component-suites/x"]


def test_nothing_but_static_files_answers_without_the_token(stranger):
    assert [stranger.get(path).status_code for path in PRIVATE] == [401] * len(PRIVATE)
    assert stranger.post("/_dash-update-component", json={}).status_code == 401
    assert stranger.post("/upload", json={}).status_code == 401
    assert stranger.get("/?token=wrong").status_code == 401
    assert stranger.get("/assets/base.css").status_code == 200
    assert "terminal" in stranger.get("/").text


def test_the_link_sets_a_cookie_and_leaves_the_address(stranger):
    response = stranger.get(f"/compare?r=a&token={TOKEN}")
    assert response.location == "/compare?r=a"
    assert "HttpOnly" in response.headers["Set-Cookie"] and TOKEN not in response.headers["Set-Cookie"]
    assert stranger.get("/_dash-layout").status_code == 200


def test_a_pasted_token_signs_in(stranger):
    assert stranger.post("/login", data={"token": "wröng"}).status_code == 401
    assert stranger.post("/login", data={"token": f" {TOKEN}\n"}).status_code == 303
    assert stranger.get("/").status_code == 200


def test_other_host_names_and_origins_are_refused(client):
    assert client.get(f"/?token={TOKEN}", headers={"Host": "other.example"}).status_code == 400
    for origin in ("http://other.example", "http://localhost:1", "null"):
        assert client.post("/upload", json={}, headers={"Origin": origin}).status_code == 403
    assert client.get("/", headers={"Origin": "http://localhost"}).status_code == 200


def test_the_token_is_private_and_outlasts_a_restart(settings, workspace, monkeypatch):
    monkeypatch.delenv("REGIONLENS_TOKEN", raising=False)
    token = load_token(settings)
    assert len(token) > 30 and load_token(settings) == token
    for name in ("token", "cache"):
        assert stat.S_IMODE((workspace.root / name).stat().st_mode) & 0o077 == 0


@pytest.mark.parametrize("name", ["elsewhere", "allowed/../elsewhere", "allowed/link"])
def test_only_folders_under_a_root_may_be_opened(workspace, tmp_path, name):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "allowed" / "link").symlink_to(tmp_path / "elsewhere")
    assert workspace.require_permitted(tmp_path / "allowed") == tmp_path / "allowed"
    with pytest.raises(Exception, match="may not open"):
        workspace.require_permitted(tmp_path / name)


@pytest.mark.parametrize(
    ("wanted", "expected"), [("/compare?r=a%2Fb", "/compare?r=a%2Fb"), ("//other.example", "/other.example"), ("", "/")]
)
def test_signing_in_leads_to_the_page_that_was_asked_for_and_never_away(stranger, wanted, expected):
    assert 'value="/compare?r=a%2Fb"' in stranger.get("/compare?r=a/b&token=wrong").text
    assert stranger.post("/login", data={"token": TOKEN, "next": wanted}).location == expected


@pytest.mark.parametrize(
    ("target", "is_allowed"),
    [
        ("repository/allowed/other.nii", True),
        ("repository/.git/annex/objects/ab/MD5E-s1.nii", True),
        ("repository/.git/config", False),
        ("repository/private.nii", False),
        ("foreign/.git/annex/objects/ab/MD5E-s1.nii", False),
    ],
)
def test_a_link_leads_out_of_the_root_only_into_its_own_annex(workspace, tmp_path, target, is_allowed):
    root = tmp_path / "repository" / "allowed"
    link, rooted = root / "study" / ".hidden" / "scan.nii", replace(workspace, roots=(root,))
    link.parent.mkdir(parents=True)
    link.symlink_to(write(tmp_path / target, "x"))
    with nullcontext() if is_allowed else refused("scan.nii is a link to a file outside"):
        assert rooted.require_readable(root / "study") == root / "study"
