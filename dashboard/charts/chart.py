"""The kinds of chart, as plain data. figures/render.py draws each with Plotly, and paper/render.py with matplotlib."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Floats

_MAX_NUMBERED_CLASSES, _MAX_NAMED_POINTS = 12, 6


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


@dataclass(frozen=True, kw_only=True)
class ClassMatrix(Chart):
    """A number for each pair of classes, with a star after some."""

    values: pd.DataFrame  # (classes, classes), with NaN for an empty cell
    is_marked: pd.DataFrame | None = None
    row_name: str = ""
    column_name: str = ""
    value_name: str
    number_format: str

    @property
    def largest(self) -> float:
        """The end of a colour scale that starts at 0."""
        return float(np.nanmax(self.values.to_numpy(float), initial=0)) or 1.0

    @property
    def cells(self) -> list[list[str]]:
        """The cells' texts. With many classes there is room only for the stars."""
        has_room = len(self.values) <= _MAX_NUMBERED_CLASSES
        numbers = self.values.map(lambda value: format(value, self.number_format) if has_room else "", "ignore")
        stars = "" if self.is_marked is None else self.is_marked.map({True: "*", False: ""}.get)
        return list((numbers.astype(object).fillna("") + stars).to_numpy().tolist())


@dataclass(frozen=True, kw_only=True)
class RegionScatter(Chart):
    """A point for each region, in one of a few cases."""

    points: pd.DataFrame  # `region`, `name`, `x`, `y` with its `low` and `high`, and `case`
    cases: tuple[str, ...]
    x_name: str
    y_name: str

    def is_on_right(self, x: float) -> bool:
        """Say whether a point lies in the right half, so that its name has room to its left."""
        return bool(2 * x > self.points["x"].min() + self.points["x"].max())

    @property
    def named(self) -> pd.DataFrame:
        """The few points whose names are written beside them: the highest of those whose interval is above 0."""
        return self.points[self.points["low"] > 0].nlargest(_MAX_NAMED_POINTS, "y")
