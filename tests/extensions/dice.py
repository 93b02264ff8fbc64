"""A kind of result: the faces of a die."""

from typing import Literal

import numpy as np
import pandas as pd

from regionlens.core.data.spaces.space import Files
from regionlens.core.kinds.kind import Request
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary
from regionlens.core.settings import Settings


class Dice(Settings):
    sides: int = 6


class DiceSummary(Summary):
    kind: Literal["dice"] = "dice"
    mean: float


class DiceRequest(Request):
    task = "dice"
    settings: Dice

    def compute(self, workers=None, progress=None):
        faces = pd.DataFrame({"face": np.arange(self.settings.sides) + 1})
        return Result(DiceSummary(mean=faces["face"].mean()), Files({"faces": faces}))
