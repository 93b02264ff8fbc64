"""The statistics for each region, in the order in which they are shown."""

import pandas as pd

from .lesion import Lesion
from .mean_effect import MeanEffect
from .own_score import OwnScore
from .statistic import RegionStatistic

STATISTICS: list[RegionStatistic] = [MeanEffect(), OwnScore(), Lesion()]


def statistics_in(regions: pd.DataFrame) -> list[RegionStatistic]:
    """List those that have a value in this table of regions."""
    computed = regions.dropna(axis="columns", how="all").columns
    return [statistic for statistic in STATISTICS if statistic.column in computed]
