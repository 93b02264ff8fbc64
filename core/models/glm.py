"""The GLM classifier: a beta map per class, and the class whose map best matches the sample."""

from dataclasses import dataclass

from ..fitting.model import LinearFit, Model, TrainingSet


@dataclass(frozen=True)
class GLM(Model):
    name = "glm"
    title = "GLM"
    description = "a classifier that matches each sample to the classes' beta maps"
    scaling = "own"

    def fit(self, training: TrainingSet) -> LinearFit:
        """Regress the centred samples on class indicators, which gives each class's mean."""
        indicators = training.indicators
        return LinearFit.of(training.data, indicators / indicators.sum(axis=0))
