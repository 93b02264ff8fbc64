"""The summary of a model's predictions for new data."""

from pydantic import Field

from ..prediction.card import ModelCard
from .analysis_summary import AnalysisSummary, AppliedTo
from .summary import SummaryModel


class Predicted(SummaryModel):
    """What one method predicted, whether or not it could be scored."""

    title: str
    class_counts: list[int]  # how often it predicted each class
    mean: float | None = None  # of a predicted number, a map's responses, or the predicted classes' probabilities
    sd: float | None = None
    missing_weight: float = 0  # the share that lies on features which the poorest sample lacks


class PredictionSummary(AnalysisSummary):
    """The summary of `apply`. Its samples and scores are those of the new data.

    `methods` is empty if nothing could be scored. `readouts` and `region_test` are those of the training data, and are
    there only if the model came with its result.
    """

    applied_to: AppliedTo
    model: ModelCard | None = None  # None for a weight map, and where the model was not saved
    weight_map: str | None = None  # its file's name
    predicted: dict[str, Predicted] = Field(default={})
    n_scored: int | None = None
    n_reference: int = 0
    n_outside: int = 0  # samples that lie far outside the training data

    @property
    def titles(self) -> dict[str, str]:
        return {name: predicted.title for name, predicted in self.predicted.items()} or super().titles
