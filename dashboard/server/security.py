"""Who may use the server: the holder of its token, by one of its own names, from its own pages."""

import hashlib
import hmac
import os
import secrets
import socket
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from flask import Flask, Response, redirect, render_template, request
from werkzeug.wrappers import Response as AnyResponse

from ..config import ServerSettings

# By route, not by how a path starts: Dash answers any other path with the app itself.
_STATIC_ROUTES = ("/assets/<", "/_dash-component-suites/<", "/_favicon.ico")
_POLICY = (
    "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
)


def load_token(settings: ServerSettings) -> str:
    """From REGIONLENS_TOKEN, or else the workspace's, which is made on first use."""
    if token := os.environ.get("REGIONLENS_TOKEN"):
        return token
    path = settings.workspace / "token"
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(secrets.token_urlsafe(32))
    return path.read_text().strip()


def protect(server: Flask, settings: ServerSettings, token: str) -> None:
    names = {"localhost", "127.0.0.1", "::1", settings.host, *settings.allowed_hosts}
    if settings.host in ("0.0.0.0", "::"):
        names.add(socket.gethostname())
    names = {name.lower() for name in names}
    # Cookies are shared by all ports of a host, so two servers need two names.
    cookie = f"regionlens-{hashlib.sha256(f'name {token}'.encode()).hexdigest()[:8]}"
    secret = hashlib.sha256(f"cookie {token}".encode()).hexdigest()

    def check() -> AnyResponse | tuple[str, int] | None:
        if urlsplit(f"//{request.host}").hostname not in names:
            return "This server does not answer to that name. Start it with --allow-host NAME.", 400
        origin = request.headers.get("Origin")
        if origin and origin.partition("://")[2] != request.headers.get("Host"):
            return "Requests from other sites are refused.", 403
        if request.url_rule and request.url_rule.rule.startswith(_STATIC_ROUTES):
            return None
        signing_in = request.path == "/login"
        offered = request.form.get("token") if signing_in else request.args.get("token")
        if offered is not None and _same(offered.strip(), token):
            response = redirect(_wanted_address(), 303)
            response.set_cookie(cookie, secret, httponly=True, samesite="Lax", max_age=30 * 24 * 3600)
            return response
        if _same(request.cookies.get(cookie, ""), secret):
            return None
        return render_template("login.html", wrong=offered is not None, next=_wanted_address()), 401

    server.before_request_funcs.setdefault(None, []).insert(0, check)

    @server.after_request
    def harden(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = _POLICY
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        return response


def _wanted_address() -> str:
    """The page that was asked for, on this server and without the token."""
    path, _, asked = (request.form.get("next", "") if request.path == "/login" else request.full_path).partition("?")
    query = urlencode([(name, value) for name, value in parse_qsl(asked) if name != "token"])
    return "/" + quote(path.lstrip("/\\"), safe="/%") + (f"?{query}" if query else "")


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), expected.encode())
