"""Predictions for new data, by a trained model or a weight map."""

from ..reporting import prediction_wording
from ..reporting.methods_text import prediction_methods_text, supplement_text
from ..reporting.results_text import further_findings, prediction_results_paragraph
from ..results.prediction_summary import PredictionSummary
from .apply import ApplyRequest
from .kind import Kind
from .weight_map import WeightMapRequest

KIND = Kind(
    PredictionSummary,
    requests=(ApplyRequest, WeightMapRequest),
    subtitle=prediction_wording.subtitle,
    findings=prediction_wording.findings,
    outcome=prediction_wording.outcome,
    methods=prediction_methods_text,
    supplement=supplement_text,
    results=prediction_results_paragraph,
    further=further_findings,
)
