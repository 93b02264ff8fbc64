"""Jobs of earlier formats as requests. Those of format 1 named their data set or parent run, and held no settings."""

from collections.abc import Callable
from typing import Any

from regionlens.core.kinds.analysis import AnalysisRequest, HaxbyRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.bench import BenchRequest
from regionlens.core.kinds.kind import Request
from regionlens.core.kinds.preview import PreviewRequest
from regionlens.core.kinds.study import StudyRequest
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.settings import DataSettings, RunSettings
from regionlens.core.simulation.settings import BenchSettings, StudySettings

from ..storage.job import JobRecord
from ..storage.workspace import Workspace
from .example import example_request


def upgraded_arguments(record: JobRecord) -> dict[str, Any]:
    """Bring a stored request up to the present format. In format 2, `apply` took only results, and called them so."""
    if record.format_version == 2 and record.task == ApplyRequest.task:
        return record.arguments | {"model": record.arguments.get("result")}
    return record.arguments


def request_from_format_1(workspace: Workspace, record: JobRecord) -> Request | None:
    """Build the request that a job of format 1 stands for, or None if its task is not known."""
    build_request = _REQUEST_BUILDERS.get(record.task or "")
    return build_request(workspace, record) if build_request else None


def _preview_request(workspace: Workspace, record: JobRecord) -> Request:
    return PreviewRequest(settings=workspace.dataset(record.dataset).settings(DataSettings, **record.arguments))


def _analysis_request(workspace: Workspace, record: JobRecord) -> Request:
    values = workspace.dataset(record.dataset).with_full_paths(record.arguments["answers"])
    return AnalysisRequest(settings=RunSettings.of(**values))


def _permute_request(workspace: Workspace, record: JobRecord) -> Request:
    earlier = workspace.run(record.arguments["run"]).result().of_kind(AnalysisSummary)
    return AnalysisRequest.with_permutations(earlier.summary, record.arguments["permutations"])


def _apply_request(workspace: Workspace, record: JobRecord) -> Request:
    trained = workspace.run(record.arguments["run"]).result().of_kind(AnalysisSummary)
    new_data = workspace.dataset(record.arguments["new_dataset"])
    return ApplyRequest.of(trained, new_data.as_new_data(trained.summary.target, bool(trained.summary.classes)))


def _bench_request(workspace: Workspace, record: JobRecord) -> Request:
    arguments = dict(record.arguments)
    data_choices = {name: arguments.pop(name, None) for name in ("classes", "confounds")}
    data = workspace.dataset(record.dataset).settings(DataSettings, **data_choices) if record.dataset else None
    return BenchRequest(settings=BenchSettings.of(**arguments), data=data)


_REQUEST_BUILDERS: dict[str, Callable[[Workspace, JobRecord], Request]] = {
    "preview": _preview_request,
    "analysis": _analysis_request,
    "example": lambda workspace, record: example_request(workspace),
    "haxby": lambda workspace, record: HaxbyRequest(),
    "permute": _permute_request,
    "apply": _apply_request,
    "study": lambda workspace, record: StudyRequest(settings=StudySettings.of(**record.arguments)),
    "bench": _bench_request,
}
