"""The GLM classifier: a beta map per class, and the class whose map best matches the sample."""

from dataclasses import dataclass

from regionlens.core.fitting.model import LinearFit, Model, TrainingSet, class_decisions


@dataclass(frozen=True)
class GLM(Model):
    name = "glm"
    title = "GLM"
    description = "a classifier that matches each sample to the classes' beta maps"

    def fit(self, training: TrainingSet) -> LinearFit:
        """Regressing centred samples on class indicators gives each class's mean."""
        data, indicators = training.data, training.indicators
        coefficients = indicators / indicators.sum(axis=0)
        decisions = class_decisions(data.kernel @ coefficients)
        return LinearFit(decisions=decisions, loadings=data.loadings(coefficients), scale=data.scale)
