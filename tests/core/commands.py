"""What `regionlens run` and `regionlens apply` compute."""

from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.registry import open_result


def run_analysis(settings, *running):
    return AnalysisRequest(settings=settings).compute(*running)


def apply_analysis(folder, settings):
    return ApplyRequest.of(open_result(folder), settings).compute()
