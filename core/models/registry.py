"""The models, by their names in the setting `methods`."""

from regionlens.core.fitting.model import Model
from regionlens.core.models.backprop import ThreeLayerNetwork, TwoLayerNetwork
from regionlens.core.models.glm import GLM
from regionlens.core.models.mkl import MKL, ElasticNetMKL
from regionlens.core.models.ridge import Ridge
from regionlens.core.models.svm import SVM

MODELS: dict[str, type[Model]] = {
    model.name: model for model in (SVM, Ridge, MKL, ElasticNetMKL, GLM, TwoLayerNetwork, ThreeLayerNetwork)
}
