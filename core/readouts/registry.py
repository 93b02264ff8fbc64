"""The readouts. A model gets every one that can read it, in this order, and is shown by the first."""

from regionlens.core.readouts.kernel_weights import KernelWeights
from regionlens.core.readouts.noise import NoiseSensitivity
from regionlens.core.readouts.path import PathStrength
from regionlens.core.readouts.pattern import Pattern
from regionlens.core.readouts.readout import Readout
from regionlens.core.readouts.weights import Betas, Weights

READOUTS: list[type[Readout]] = [Weights, Betas, KernelWeights, PathStrength, NoiseSensitivity, Pattern]
