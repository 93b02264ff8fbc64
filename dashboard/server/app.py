"""Building the Dash app, and serving it."""

import html
import logging
import mimetypes
import threading
import webbrowser
from urllib.parse import urlencode

from dash import Dash
from flask import Flask
from flask_caching import Cache
from waitress.server import create_server

from regionlens.core.base.errors import InputError

from ..brains.packing import packed_template
from ..components import progress
from ..config import ASSETS, ServerSettings
from ..jobs.dispatcher import Dispatcher
from ..storage.uploads import CHUNK_BYTES
from ..storage.workspace import Workspace
from . import shell
from .routes import routes
from .security import load_token, protect

_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_INDEX = """<!doctype html>
<html lang="en"><head>{%metas%}<title>{%title%}</title><link rel="icon" href="/assets/logo.svg">{%css%}</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body></html>"""


def create_app(settings: ServerSettings) -> Dash:
    """Prepare the workspace, and build the app with all its pages, routes and callbacks."""
    workspace = Workspace(settings.workspace, settings.roots)
    workspace.prepare()
    for (
        suffix,
        mime_type,
    ) in _TYPES.items():  # the Windows registry may say otherwise, and browsers would then refuse them
        mimetypes.add_type(mime_type, suffix)
    server = Flask(__name__, static_folder=None)
    app = Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        title="Regionlens",
        update_title=None,
        index_string=_INDEX,
        assets_folder=str(ASSETS),
        eager_loading=True,
        suppress_callback_exceptions=True,
        enable_mcp=False,
        on_error=shell.show_error,
    )
    protect(server, settings, load_token(settings))
    cache = Cache(server, config={"CACHE_TYPE": "SimpleCache", "CACHE_THRESHOLD": 48, "CACHE_DEFAULT_TIMEOUT": 3600})
    server.register_blueprint(routes(workspace, cache, settings.jobs))
    app.layout = shell.shell()
    shell.register(app, workspace)
    progress.register(app, workspace)
    return app


def serve_forever(settings: ServerSettings, open_browser: bool) -> None:
    """Serve the app and run the queue, until the process is interrupted."""
    app = create_app(settings)
    dispatcher = Dispatcher(settings)
    app.server.teardown_request(lambda _: dispatcher.wake())  # any request may have submitted a job
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = create_server(
            app.server, host=settings.host, port=settings.port, threads=8, max_request_body_size=2 * CHUNK_BYTES
        )
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {settings.host}:{settings.port} ({error}). Choose another --port or --host."
        ) from None
    host = {"0.0.0.0": "127.0.0.1", "::": "[::1]", "::1": "[::1]"}.get(settings.host, settings.host)
    port = getattr(server, "effective_port", settings.port)
    link = f"http://{host}:{port}/?{urlencode({'token': load_token(settings)})}"
    print(f"Regionlens keeps its data in {settings.workspace}\nOpen {link}\nPress Ctrl+C to stop.", flush=True)
    threading.Thread(target=packed_template, daemon=True).start()
    if open_browser:
        # Through a private file, because other users of the machine can read a browser's command line.
        page = settings.workspace / "cache" / "open.html"
        page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">', encoding="utf-8")
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
    dispatcher.start()
    try:
        server.run()
    finally:  # otherwise Python would wait for the jobs' processes
        dispatcher.stop()
