"""What Dash callbacks are not made for: uploads, downloads and binary volumes."""

import io
import tempfile
import zipfile
from urllib.parse import quote

from flask import Blueprint, Response, request, send_file
from flask_caching import Cache
from pydantic import ValidationError

from regionlens.core.base.errors import InputError, RegionlensError, explain
from regionlens.core.base.workers import Workers
from regionlens.core.reporting.contrasts import shared_and_separate
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.store import SUMMARY, whole_files
from regionlens.core.results.tsv import table_text

from .. import links
from ..brains.drawing import TEMPLATE
from ..brains.packing import packed_template, packed_volume
from ..components.setting_labels import in_dashboard_words
from ..jobs.requests import submit_preview
from ..links import EVERYTHING, FIGURES, REPORT
from ..storage.file_changes import Incoming
from ..storage.job import Job
from ..storage.uploads import CHUNK_BYTES, Manifest, Upload
from ..storage.workspace import Workspace
from ..views.report import report_html
from .streaming import zipped


def routes(workspace: Workspace, cache: Cache, jobs: int | None) -> Blueprint:
    blueprint = Blueprint("regionlens", __name__)

    @blueprint.errorhandler(RegionlensError)
    @blueprint.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": in_dashboard_words(explain(error))}, 400

    @blueprint.post("/upload")
    def start() -> dict[str, object]:
        try:
            manifest = Manifest.model_validate_json(request.get_data())
        except ValidationError:
            raise InputError("The list of files could not be read. Reload the page and try again.") from None
        upload = Upload.start(workspace, manifest)
        return {"id": upload.folder.name, "received": upload.received(manifest), "chunk": CHUNK_BYTES}

    @blueprint.put("/upload/<name>/<int:index>/<int:offset>")
    def append(name: str, index: int, offset: int) -> dict[str, int]:
        upload = Upload.find(workspace, name)
        return {"received": upload.append(index, offset, request.content_length or 0, request.stream)}

    @blueprint.post("/upload/<name>/finish")
    def finish(name: str) -> dict[str, object]:
        """Store the files, and say where they can be seen and what became of them."""
        stored = Upload.find(workspace, name).finish(workspace)
        if isinstance(stored, Job):
            return {"url": links.run_url(stored.id), "message": "The result was added."}
        if isinstance(stored, Incoming):
            return _offered(workspace, stored)
        submit_preview(stored)
        message = f"The data set “{stored.record().name}” was added."
        return {"url": links.data_url(stored.id), "message": message}

    @blueprint.get("/volume")
    def volume() -> Response:
        name, index = request.args.get("name", ""), request.args.get("index", 0, int)
        if name == TEMPLATE:
            packed = packed_template()
        else:
            job = workspace.job(request.args.get("job", ""))
            result = job.result()
            key = repr((workspace.key(job), job.result_version, name, index))
            if (packed := cache.get(key)) is None:
                cache.set(key, packed := packed_volume(result, name, index))
        return Response(packed, mimetype="application/octet-stream", headers={"Cache-Control": "private, max-age=3600"})

    @blueprint.get("/shared-regions/<first>/<second>")
    def shared_regions(first: str, second: str) -> Response:
        table = shared_and_separate(
            *(workspace.run(name).result().of_kind(AnalysisSummary) for name in (first, second))
        )
        return send_file(io.BytesIO(table_text(table).encode()), as_attachment=True, download_name="shared-regions.tsv")

    @blueprint.get("/download/<run>/<file>")
    def download(run: str, file: str) -> Response:
        """Downloads are named by the run's id: the user's own text never enters a header."""
        job = workspace.run(run)
        result = job.result()
        names = [SUMMARY, *result.file_names]
        if file in names:
            return send_file(job.result_folder / file, "application/octet-stream", as_attachment=True)
        if file == FIGURES:
            from ..paper.export import figure_files  # nilearn's plotting is slow to start

            drawn = zipped(figure_files(result, workers=Workers.of(jobs)), f"regionlens-{job.id}-figures")
            attachment = {"Content-Disposition": f"attachment; filename=regionlens-{quote(job.id)}-{file}"}
            return Response(drawn, mimetype="application/zip", headers=attachment)
        if file not in (REPORT, EVERYTHING):
            raise InputError("This result has no such file.")
        made = tempfile.TemporaryFile(dir=workspace.root / "cache")  # noqa: SIM115  Flask closes it once sent
        if file == REPORT:
            made.write(report_html(result, job.record().name).encode())
        else:
            with zipfile.ZipFile(made, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for name in whole_files(job.result_folder):
                    archive.write(job.result_folder / name, f"regionlens-{job.id}/{name}")
        made.seek(0)
        return send_file(made, as_attachment=True, download_name=f"regionlens-{job.id}-{file}")

    return blueprint


def _offered(workspace: Workspace, incoming: Incoming) -> dict[str, object]:
    """Files that displace nothing are added at once."""
    data = incoming.data
    if incoming.displaces or workspace.runs_using(data):
        message = f"The files for “{data.record().name}” have arrived, and wait for you on its page."
        return {"url": links.data_url(data.id), "message": message}
    incoming.add(workspace)
    if incoming.added:
        submit_preview(data)
    return {"url": links.data_url(data.id), "message": data.record().last_change}
