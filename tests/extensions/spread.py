"""A statistic for each region: the SD of its values."""

import numpy as np

from regionlens.core.statistics.statistic import RegionStatistic


class Spread(RegionStatistic):
    column = "spread"

    def compute(self, inputs, progress):
        X, regions = inputs.training.X, inputs.training.regions
        return {self.column: np.array([X[:, regions.columns(position)].std() for position in range(len(regions))])}

    def title(self, summary):
        return "Spread"

    def caption(self, summary):
        return "The spread says how much a region varies."

    def definition(self, summary):
        return "The spread is the SD of all values in a region."
