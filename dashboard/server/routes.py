"""What Dash callbacks are not made for: uploads, downloads and binary volumes."""

import io
import tempfile
import zipfile
from functools import partial
from urllib.parse import quote

from flask import Blueprint, Response, request, send_file
from flask_caching import Cache
from pydantic import ValidationError

from regionlens.core.base.errors import InputError, RegionlensError, explain
from regionlens.core.base.workers import Workers
from regionlens.core.kinds.model_source import TrainedResult, as_trained
from regionlens.core.reporting.contrasts import as_compared, shared_and_separate
from regionlens.core.results.store import SUMMARY, verified_file_paths
from regionlens.core.results.tsv import table_text

from .. import links
from ..brains.drawing import TEMPLATE
from ..brains.packing import packed_template, packed_volume
from ..components.setting_labels import in_dashboard_words
from ..jobs.requests import submit_preview
from ..links import ALL_FIGURES, EVERYTHING, EXPORT, FIGURES, REPORT
from ..storage.file_changes import Incoming
from ..storage.job import Job
from ..storage.models import StoredModel
from ..storage.uploads import CHUNK_BYTES, Manifest, Upload
from ..storage.workspace import Workspace
from ..views.level import shown_result
from ..views.report import report_html
from .streaming import stream_zip


def routes(workspace: Workspace, cache: Cache, jobs: int | None) -> Blueprint:
    """Gather the routes. `cache` holds packed volumes, and `jobs` is how many cores may draw figures."""
    blueprint = Blueprint("regionlens", __name__)
    for error_type in (RegionlensError, OSError):
        blueprint.register_error_handler(error_type, _refuse)
    for method, rule, view in (
        ("POST", "/upload", partial(_start_upload, workspace)),
        ("PUT", "/upload/<name>/<int:index>/<int:offset>", partial(_append_chunk, workspace)),
        ("POST", "/upload/<name>/finish", partial(_finish_upload, workspace)),
        ("GET", "/volume", partial(_send_volume, workspace, cache)),
        ("GET", "/shared-regions/<first>/<second>", partial(_send_shared_regions, workspace)),
        ("GET", "/download/<run>/<file>", partial(_send_download, workspace, jobs)),
    ):
        blueprint.add_url_rule(rule, view.func.__name__, view, methods=[method])
    return blueprint


def _refuse(error: Exception) -> tuple[dict[str, str], int]:
    return {"error": in_dashboard_words(explain(error))}, 400


def _start_upload(workspace: Workspace) -> dict[str, object]:
    try:
        manifest = Manifest.model_validate_json(request.get_data())
    except ValidationError:
        raise InputError("The list of files could not be read. Reload the page and try again.") from None
    upload = Upload.start(workspace, manifest)
    return {"id": upload.folder.name, "received": upload.received(manifest), "chunk": CHUNK_BYTES}


def _append_chunk(workspace: Workspace, name: str, index: int, offset: int) -> dict[str, int]:
    upload = Upload.find(workspace, name)
    return {"received": upload.append(index, offset, request.content_length or 0, request.stream)}


def _finish_upload(workspace: Workspace, name: str) -> dict[str, object]:
    """Store the files, and say where they can be seen and what became of them."""
    stored = Upload.find(workspace, name).finish(workspace)
    if isinstance(stored, Job):
        return {"url": links.run_url(stored.id), "message": "The result was added."}
    if isinstance(stored, StoredModel):
        return {"url": links.apply_url(stored.id), "message": f"The model “{stored.record().name}” was added."}
    if isinstance(stored, Incoming):
        return _add_or_hold(workspace, stored)
    submit_preview(stored)
    return {"url": links.data_url(stored.id), "message": f"The data set “{stored.record().name}” was added."}


def _add_or_hold(workspace: Workspace, incoming: Incoming) -> dict[str, object]:
    """Add uploaded files to their data set at once, unless they displace others or a run is using it."""
    data = incoming.data
    if incoming.displaces or workspace.runs_using(data):
        message = f"The files for “{data.record().name}” have arrived, and wait for you on its page."
        return {"url": links.data_url(data.id), "message": message}
    incoming.add(workspace)
    if incoming.added:
        submit_preview(data)
    return {"url": links.data_url(data.id), "message": data.record().last_change}


def _send_volume(workspace: Workspace, cache: Cache) -> Response:
    """Send one map, or the MNI template, packed for the viewer."""
    name = request.args.get("name", "")
    index = request.args.get("index", 0, int)
    if name == TEMPLATE:
        packed = packed_template()
    else:
        job = workspace.job(request.args.get("job", ""))
        result = job.result()
        key = repr((workspace.key(job), job.result_version, name, index))
        packed = cache.get(key)
        if packed is None:
            packed = packed_volume(result, name, index)
            cache.set(key, packed)
    return Response(packed, mimetype="application/octet-stream", headers={"Cache-Control": "private, max-age=3600"})


def _send_shared_regions(workspace: Workspace, first: str, second: str) -> Response:
    results = [as_compared(workspace.run(run).result()) for run in (first, second)]
    text = table_text(shared_and_separate(*results))
    return send_file(io.BytesIO(text.encode()), as_attachment=True, download_name="shared-regions.tsv")


def _send_download(workspace: Workspace, jobs: int | None, run: str, file: str) -> Response:
    """Send one of a result's files, its model, its figures, its report, or a zip of the whole result.

    Downloads are named by the run's id, so that the user's own text never enters a header.
    """
    job = workspace.run(run)
    result = job.result()
    if file in (SUMMARY, *result.file_names):
        return send_file(job.result_folder / file, "application/octet-stream", as_attachment=True)
    if file == EXPORT:
        content = TrainedResult(as_trained(result), settings=None).export()
        return send_file(io.BytesIO(content), as_attachment=True, download_name=f"regionlens-model-{job.id}.zip")
    if file in (FIGURES, ALL_FIGURES):
        from ..paper.export import Choice, figure_files  # matplotlib is slow to start

        files = figure_files(shown_result(job), Choice(all=file == ALL_FIGURES), Workers.of(jobs))
        chunks = stream_zip(files, f"regionlens-{job.id}-figures")
        attachment = {"Content-Disposition": f"attachment; filename=regionlens-{quote(job.id)}-{file}"}
        return Response(chunks, mimetype="application/zip", headers=attachment)
    if file not in (REPORT, EVERYTHING):
        raise InputError("This result has no such file.")
    scratch = tempfile.TemporaryFile(dir=workspace.root / "cache")  # noqa: SIM115  Flask closes it once sent
    if file == REPORT:
        scratch.write(report_html(shown_result(job), job.record().name).encode())
    else:
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name in verified_file_paths(job.result_folder):
                archive.write(job.result_folder / name, f"regionlens-{job.id}/{name}")
    scratch.seek(0)
    return send_file(scratch, as_attachment=True, download_name=f"regionlens-{job.id}-{file}")
