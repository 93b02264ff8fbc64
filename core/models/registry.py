"""The models, by their names in the setting `methods`."""

from ..fitting.model import Model
from .backprop import ThreeLayerNetwork, TwoLayerNetwork
from .glm import GLM
from .mkl import MKL, ElasticNetMKL
from .ridge import Ridge
from .svm import SVM

MODELS: dict[str, type[Model]] = {
    model.name: model for model in (SVM, Ridge, MKL, ElasticNetMKL, GLM, TwoLayerNetwork, ThreeLayerNetwork)
}
