"""A readout: the squares of the weights."""

from regionlens.core.models.svm import SVM
from regionlens.core.readouts.readout import Readout
from regionlens.core.readouts.weights import Weights


class SquaredWeights(Readout):
    suffix = "squared"
    title = "squared weights"
    meaning = "The mean square of the weights."
    models = (SVM,)
    definition = "Weights were also squared."

    def maps(self, validation):
        return Weights().maps(validation) ** 2
