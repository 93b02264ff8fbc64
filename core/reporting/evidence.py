"""The region test's findings, put in order and into words for pages, figures and paragraphs."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.errors import joined
from ..base.target_words import effect_symbol
from ..data.spaces.plain_names import in_a_sentence
from ..evidence import LEVEL
from .wording import p_text

N_LEADERS = 3  # regions that are named where there are many
MOST_NAMED = 5  # up to so many regions are all named


def name_top_regions(regions: pd.DataFrame, count: int = N_LEADERS) -> str:
    """Name the first few of a table's regions, for a sentence."""
    return joined(_without_commas(in_a_sentence(name)) for name in regions["name"].head(count))


def _without_commas(name: str) -> str:
    """Turn 'cerebellum, lobule X (area)' into 'cerebellum (lobule X; area)', since commas part the names of a list."""
    structure, _, detail = name.partition(", ")
    return f"{structure} ({detail.replace(' (', '; ').removesuffix(')')})" if detail else name


def has_effects(regions: pd.DataFrame) -> bool:
    """Say whether any row of a table of regions has a pattern effect."""
    return bool(regions["pattern_effect"].notna().any())


def rank_by_evidence(regions: pd.DataFrame) -> pd.DataFrame:
    """Keep the tested rows of a table of regions, strongest first, and add `supported`, `p_text` and `strength`."""
    tested = regions.astype({"p_fwe": float}).dropna(subset="p_fwe")
    measure = _strength_measure(tested)
    strength = -np.log10(tested["p_fwe"]) if measure == "p_fwe" else tested[measure].fillna(0)
    tested = tested.assign(strength=strength, supported=tested["p_fwe"] <= LEVEL, p_text=tested["p_fwe"].map(p_text))
    return tested.sort_values(["supported", "strength"], ascending=False, kind="stable")


def _strength_measure(regions: pd.DataFrame) -> str:
    """Choose the column that ranks regions: the most telling one that has values."""
    return next((column for column in ("pattern_effect", "z") if regions[column].notna().any()), "p_fwe")


@dataclass(frozen=True)
class Strength:
    """The measure that `rank_by_evidence` orders regions by, and how it is shown."""

    symbol: str
    title: str
    phrase: str  # within a sentence
    decimals: int
    least_range: float  # of a scale, so that noise does not fill it

    @classmethod
    def of(cls, regions: pd.DataFrame, classes: list[str]) -> "Strength":
        measure = _strength_measure(regions)
        if measure == "pattern_effect":
            symbol = effect_symbol(classes)
            title, phrase = f"Pattern effect, {symbol}", f"the pattern effect {symbol}"
            return cls(symbol, title, phrase, decimals=2, least_range=0.5 if classes else 0.25)
        symbol = "z" if measure == "z" else "−log10 p"
        return cls(symbol, f"Region test, {symbol}", f"the region test's {symbol}", decimals=1, least_range=1)

    def text(self, value: float) -> str:
        return f"{value:z.{self.decimals}f}"

    def colour_range(self, tested: pd.DataFrame) -> tuple[float, float]:
        """Choose the ends of a colour scale for the supported rows of a table that `rank_by_evidence` made."""
        supported = tested.loc[tested["supported"], "strength"]
        if supported.empty:
            return 0, self.least_range
        steps = 10 ** (self.decimals - 1)
        low = math.floor(steps * min(supported.min(), 0.8 * supported.max())) / steps
        return max(low, 0), max(supported.max(), 1 / steps)


def informs_by(region: pd.Series) -> str:
    """Say what a supported region informs by: its 'level', its 'pattern', or 'both'.

    It is 'unclear' if the region passes by neither alone, and empty if the region is not supported.
    """
    if not region["p_fwe"] <= LEVEL:
        return ""
    by_level, by_pattern = region["p_level"] <= LEVEL, region["p_pattern"] <= LEVEL
    if by_level and by_pattern:
        return "both"
    if by_level or pd.isna(region["p_pattern"]):  # one feature has nothing but its level
        return "level"
    return "pattern" if by_pattern else "unclear"


def effect_text(region: pd.Series) -> str:
    """Format a region's pattern effect with its interval."""
    effect, low, high = region[["pattern_effect", "pattern_effect_low", "pattern_effect_high"]]
    return f"{effect:z.2f} ({low:z.2f} to {high:z.2f})"


def rank_text(region: pd.Series) -> str:
    """Format the interval of a region's rank."""
    low, high = region[["rank_low", "rank_high"]]
    return f"{low:.0f}" if low == high else f"{low:.0f} to {high:.0f}"
