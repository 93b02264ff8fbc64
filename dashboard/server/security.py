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
    """Return REGIONLENS_TOKEN if it is set, or else the workspace's token, which is made on first use."""
    if token := os.environ.get("REGIONLENS_TOKEN"):
        return token
    path = settings.workspace / "token"
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(secrets.token_urlsafe(32))
    return path.read_text().strip()


def protect(server: Flask, settings: ServerSettings, token: str) -> None:
    """Check the host, origin and token of every request before anything else runs, and harden every response."""
    host_names = _host_names(settings)
    # Cookies are shared by all ports of a host, so two servers need two names.
    cookie = f"regionlens-{hashlib.sha256(f'name {token}'.encode()).hexdigest()[:8]}"
    secret = hashlib.sha256(f"cookie {token}".encode()).hexdigest()

    def check() -> AnyResponse | tuple[str, int] | None:
        """Return a refusal, or the redirect that signs the browser in; or None to let the request through."""
        if urlsplit(f"//{request.host}").hostname not in host_names:
            return "This server does not answer to that name. Start it with --allow-host NAME.", 400
        origin = request.headers.get("Origin")
        if origin and origin.partition("://")[2] != request.headers.get("Host"):
            return "Requests from other sites are refused.", 403
        if request.url_rule and request.url_rule.rule.startswith(_STATIC_ROUTES):
            return None
        signing_in = request.path == "/login"
        offered = request.form.get("token") if signing_in else request.args.get("token")
        if offered is not None and _matches_secret(offered.strip(), token):
            response = redirect(_wanted_address(), 303)
            response.set_cookie(cookie, secret, httponly=True, samesite="Lax", max_age=30 * 24 * 3600)
            return response
        if _matches_secret(request.cookies.get(cookie, ""), secret):
            return None
        return render_template("login.html", wrong=offered is not None, next=_wanted_address()), 401

    server.before_request_funcs.setdefault(None, []).insert(0, check)

    server.after_request(_add_security_headers)


def _host_names(settings: ServerSettings) -> set[str]:
    """List the names by which browsers may reach the server, in lower case."""
    names = {"localhost", "127.0.0.1", "::1", settings.host, *settings.allowed_hosts}
    if settings.host in ("0.0.0.0", "::"):
        names.add(socket.gethostname())
    return {name.lower() for name in names}


def _add_security_headers(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    return response


def _wanted_address() -> str:
    """Return the page that was asked for, as an address on this server and without the token."""
    address = request.form.get("next", "") if request.path == "/login" else request.full_path
    path, _, query = address.partition("?")
    local_path = "/" + quote(path.lstrip("/\\"), safe="/%")
    query = urlencode([(name, value) for name, value in parse_qsl(query) if name != "token"])
    return f"{local_path}?{query}" if query else local_path


def _matches_secret(offered: str, expected: str) -> bool:
    """Compare in constant time, so that timing gives nothing of the secret away."""
    return hmac.compare_digest(offered.encode(errors="replace"), expected.encode())
