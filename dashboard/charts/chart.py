"""The kinds of chart, as plain data. figures/render.py draws each with Plotly, and paper/render.py with matplotlib."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class Chart:
    title: str
    caption: str  # how to read it
    finding: str = ""  # what it shows, for a caption that must stand alone


@dataclass(frozen=True, kw_only=True)
class IntervalChart(Chart):
    """Scores with their 95% intervals for some parts, such as sites or subjects, and last for the whole."""

    labels: list[str]
    points: dict[str, Floats]  # by each method's title, (labels, 3): the score, and the ends of its interval
    part_name: str = ""
    score_name: str
    in_percent: bool
    chance: float

    def positions(self, method: int) -> Floats:
        """Place one method's marks along the axis of labels, beside those of the other methods."""
        shift = 0.5 * ((method + 0.5) / len(self.points) - 0.5)
        return np.asarray(np.arange(len(self.labels)) + shift)


@dataclass(frozen=True, kw_only=True)
class MarkedMatrix(Chart):
    """A heat map of regions by modalities or subjects, with a dot in some cells."""

    values: pd.DataFrame  # (regions, columns), with NaN for an empty cell
    is_marked: pd.DataFrame
    column_name: str
    value_name: str


@dataclass(frozen=True)
class Curve:
    label: str
    false_alarms: Floats
    hits: Floats
    band: tuple[Floats, Floats] | None = None  # the lower and upper hit rates


@dataclass(frozen=True, kw_only=True)
class RocChart(Chart):
    curves: list[Curve]


@dataclass(frozen=True, kw_only=True)
class PredictionChart(Chart):
    """Predicted against true values, with the line on which they would be equal."""

    samples: list[str]
    true: Floats
    predicted: Floats
    true_name: str
    predicted_name: str

    @property
    def diagonal(self) -> tuple[float, float]:
        return float(self.true.min()), float(self.true.max())
