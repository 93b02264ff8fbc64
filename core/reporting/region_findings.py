"""The regions that pass a test between two contrasts, ready for a list, a brain and a sentence."""

from dataclasses import dataclass

import pandas as pd

from ..base.errors import joined
from ..data.spaces.plain_names import in_a_sentence
from ..evidence import LEVEL
from .evidence import MOST_NAMED, N_LEADERS, Strength, name_top_regions
from .wording import p_text

_SIMILARITY = Strength("Similarity", "Similarity of the patterns", "the similarity of the patterns", 2, 1)
_DIFFERENCE = Strength("z", "Test of the difference, z", "the z of the difference", 1, 1)


@dataclass(frozen=True)
class RegionFinding:
    """One test's regions. `tested` is as `rank_by_evidence` gives it, with this test's p as `p_fwe`."""

    name: str  # "shared" or "differ"
    title: str
    meaning: str
    tested: pd.DataFrame
    strength: Strength

    @property
    def supported(self) -> pd.DataFrame:
        return self.tested[self.tested["supported"]]

    @property
    def strongest(self) -> str:
        """End a sentence that has counted the regions that pass, by naming them or the first few."""
        if len(self.supported) > MOST_NAMED:
            return f", led by {name_top_regions(self.supported)}"
        return f": {name_top_regions(self.supported, MOST_NAMED)}" if len(self.supported) else ""

    @property
    def values_sentence(self) -> str | None:
        """Give the numbers of the first few that pass. None if none does."""
        values = [
            f"{self.strength.text(row['strength'])} in {in_a_sentence(row['name'])} (p = {row['p_text']})"
            for _, row in self.supported.head(N_LEADERS).iterrows()
        ]
        return f"{self.strength.phrase.capitalize()} was {joined(values)}." if values else None


def where_shared(regions: pd.DataFrame, question: str) -> RegionFinding:
    """Rank a table's regions by `p_shared`. `question` names the two contrasts."""
    meaning = (
        "A pattern is shared if one contrast's maps agree with the other's, in other runs or people, more than "
        "unrelated patterns would. Similarity is 1 for the same pattern, of whatever size, and is left out where "
        "either contrast has too little pattern to tell."
    )
    tested = _ranked(regions, "p_shared", "similarity")
    return RegionFinding("shared", f"Where {question} share a pattern", meaning, tested, _SIMILARITY)


def where_different(regions: pd.DataFrame, question: str) -> RegionFinding:
    meaning = "This is the region test on the difference between the contrasts. A difference of size counts."
    tested = _ranked(regions, "p_differ", "z_differ")
    return RegionFinding("differ", f"Where {question} differ", meaning, tested, _DIFFERENCE)


def _ranked(regions: pd.DataFrame, p: str, measure: str) -> pd.DataFrame:
    tested = regions.dropna(subset=p)
    tested = tested.assign(
        p_fwe=tested[p], strength=tested[measure], supported=tested[p] <= LEVEL, p_text=tested[p].map(p_text)
    )
    return tested.sort_values(["p_fwe", "strength"], ascending=[True, False], kind="stable")
