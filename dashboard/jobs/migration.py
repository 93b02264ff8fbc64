"""Jobs of format 1 as requests. They named their data set or parent run, where later ones hold all their settings."""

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


def request_from_format_1(workspace: Workspace, record: JobRecord) -> Request | None:
    arguments = dict(record.arguments)
    match record.task:
        case "preview":
            return PreviewRequest(settings=workspace.dataset(record.dataset).settings(DataSettings, **arguments))
        case "analysis":
            values = workspace.dataset(record.dataset).resolved(arguments["answers"])
            return AnalysisRequest(settings=RunSettings.of(**values))
        case "example":
            return example_request(workspace)
        case "haxby":
            return HaxbyRequest()
        case "permute":
            earlier = workspace.run(arguments["run"]).result().of_kind(AnalysisSummary)
            return AnalysisRequest.with_permutations(earlier.summary, arguments["permutations"])
        case "apply":
            trained = workspace.run(arguments["run"]).result().of_kind(AnalysisSummary)
            return ApplyRequest.of(trained, workspace.dataset(arguments["new_dataset"]).as_new_data(trained.summary))
        case "study":
            return StudyRequest(settings=StudySettings.of(**arguments))
        case "bench":
            chosen = {name: arguments.pop(name, None) for name in ("classes", "confounds")}
            data = workspace.dataset(record.dataset).settings(DataSettings, **chosen) if record.dataset else None
            return BenchRequest(settings=BenchSettings.of(**arguments), data=data)
    return None
