"""The readouts. A model gets every one that can read it, in this order, and is shown by the first."""

from .kernel_weights import KernelWeights
from .noise import NoiseSensitivity
from .path import PathStrength
from .pattern import Pattern
from .readout import Readout
from .weights import Betas, Coefficients, Weights

READOUTS: list[type[Readout]] = [Weights, Coefficients, Betas, KernelWeights, PathStrength, NoiseSensitivity, Pattern]
