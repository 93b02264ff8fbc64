"""One readout of an analysis, as the ranked table that pages and figures show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..base.arrays import Floats, divide
from ..base.errors import InputError
from ..evidence import LEVEL
from ..readouts.ranking import N_TOP_REGIONS, ranks, selected_regions
from ..results.analysis_summary import AnalysisSummary, MethodSummary, ReadoutSummary
from ..results.result import Result
from ..results.tables import PLACE_COLUMNS
from .wording import evidence_text, p_text


@dataclass(frozen=True)
class RankedRegions:
    """The regions of a result in the order of the readout `name`, for all classes or for one."""

    result: Result[AnalysisSummary]
    name: str
    map_index: int | None = None  # one class's map; None is the mean over classes

    def __post_init__(self) -> None:
        if self.name not in self.result.summary.readouts:
            raise InputError(f"This result has no readout {self.name}.")

    @property
    def readout(self) -> ReadoutSummary:
        return self.result.summary.readouts[self.name]

    @property
    def method(self) -> MethodSummary:
        return self.result.summary.methods[self.readout.method]

    @property
    def title(self) -> str:
        title = self.readout.title
        return title if self.map_index is None else f"{title}, {self.map_names[self.map_index]}"

    @property
    def share_name(self) -> str:
        return share_name(self.readout, self.method.title)

    @property
    def voxel_title(self) -> str:
        return voxel_title(self.readout, self.method.title, self.map_index, self.result.summary.nouns.feature)

    @property
    def sign_meaning(self) -> str:
        return sign_meaning(self.readout, self.result.summary.classes, self.map_index)

    def by_class(self) -> list["RankedRegions"]:
        """Split the ranking into one for each class. Empty if the readout has only one map."""
        count = len(self.map_names)
        return [RankedRegions(self.result, self.name, index) for index in range(count)] if count > 1 else []

    @property
    def map_names(self) -> list[str]:
        return self.readout.maps

    @property
    def selected_heading(self) -> str:
        """The heading for the column `selected`, which counts the folds that chose a region."""
        return "Selected" if self.readout.sparse else f"In top {N_TOP_REGIONS}"

    @property
    def class_caveat(self) -> str | None:
        if self.map_index is None or len(self.map_names) == 1 or not self.result.summary.has_test:
            return None
        return f"The shares are for {self.map_names[self.map_index]}, but ✓ and p are for all classes together."

    @cached_property
    def _scores(self) -> Floats:
        """(1 + folds, maps, regions) the score over all folds, and then each fold's."""
        n_regions, n_folds = len(self.result.table("regions")), self.result.summary.n_folds
        if not n_regions:
            return np.empty((1 + n_folds, 1, 0))
        rows = self.result.table("folds").query("readout == @self.name")
        values = rows[["score", *(f"fold_{i + 1}" for i in range(n_folds))]].to_numpy(float)
        scores = values.T.reshape(1 + n_folds, -1, n_regions)
        return np.asarray(scores if self.map_index is None else scores[:, [self.map_index]])

    @property
    def by_fold(self) -> Floats:
        """(folds, regions) each fold's scores, with regions in the order of `table`'s index."""
        return np.asarray(self._scores[1:].mean(axis=1))

    @cached_property
    def table(self) -> pd.DataFrame:
        """The regions that the readout can score, best first. A score of 0 has no rank."""
        shown = ["label", "region", "name", "modality", "voxels", "n_regions", "p_fwe", *PLACE_COLUMNS]
        regions = self.result.regions.filter(shown)
        table = regions.astype({"p_fwe": float}).assign(
            score=self._scores[0].mean(axis=0),
            expected_rank=ranks(self.by_fold).mean(axis=0),
            selected=selected_regions(self._scores[1:], self.readout.sparse).sum(axis=0),
        )
        table["supported"] = table["p_fwe"] <= LEVEL
        table["p_text"] = table["p_fwe"].map(p_text, na_action="ignore")
        table["evidence"] = table["p_fwe"].map(evidence_text, na_action="ignore")
        table["rank"] = table["score"].rank(method="min", ascending=False).where(table["score"] > 0)
        if self.result.has("null_regions") and self.map_index is None:
            null = self.result.table("null_regions").query("readout == @self.name")
            table = table.join(null.drop(columns=["readout", *regions.columns], errors="ignore").reset_index(drop=True))
        return table.dropna(subset="score").sort_values("score", ascending=False, kind="stable")

    def shown(self, only_supported: bool) -> pd.DataFrame:
        """Return `table`, or only its supported regions."""
        return self.table[self.table["supported"]] if only_supported else self.table

    def top(self, count: int, only_supported: bool = False) -> pd.DataFrame:
        """List the best `count` regions. One with no weight at all is left out, however short the list."""
        table = self.shown(only_supported)
        used = table["selected"] > 0 if self.readout.sparse else table["score"] > 0
        return table[used].head(count)

    def ever_selected(self, only_supported: bool = False) -> pd.DataFrame:
        """List the regions that some fold selected, the most often selected first."""
        table = self.shown(only_supported)
        return table[table["selected"] > 0].sort_values(["selected", "score"], ascending=False)

    def class_overlap(self) -> Floats:
        """Correlate the classes' maps over features, as (classes, classes)."""
        maps = self.result.maps(self.name)
        return map_correlations(maps if self.readout.signed else np.abs(maps))

    def selection_sentence(self) -> str:
        """Say how many regions were selected in some fold, in at least half, and in all."""
        counts, n_folds = self.table["selected"], self.result.summary.n_folds
        n_ever = (counts > 0).sum()
        subject = "1 region was" if n_ever == 1 else f"{n_ever} regions were"
        verb = "selected" if self.readout.sparse else f"among the top {N_TOP_REGIONS}"
        return (
            f"{subject} {verb} in some fold, {(2 * counts >= n_folds).sum()} in at least half, "
            f"and {(counts == n_folds).sum()} in all {n_folds}."
        )


def share_name(readout: ReadoutSummary, method: str) -> str:
    """Name a region's score, for an axis or a column. `method` is the title of the readout's method."""
    quantity = "kernel" if readout.sparse else readout.title.removeprefix(method).strip()
    return f"Share of {quantity}, %"


def voxel_title(readout: ReadoutSummary, method: str, index: int | None, feature: str = "voxel") -> str:
    """Name a readout's map. MKL's is named for the voxels' weights that it holds, though its ranking is of kernels."""
    title = f"{method} weights by {feature}" if readout.sparse else f"{readout.title} by {feature}"
    return title if index is None or len(readout.maps) == 1 else f"{title}, {readout.maps[index]}"


def sign_meaning(readout: ReadoutSummary, classes: list[str], index: int | None) -> str:
    """Say what a negative and a positive value of a map stand for."""
    if len(classes) == 2 and len(readout.maps) == 1:
        return f"{classes[1]} (−) to {classes[0]} (+)"
    name = readout.maps[index or 0]
    return f"against (−) to for (+) {name}" if classes else f"lower (−) to higher (+) {name}"


def map_correlations(importance: Floats) -> Floats:
    """Correlate the rows of (classes, features), as (classes, classes). A class whose map is flat gets 0."""
    centred = importance - importance.mean(axis=1, keepdims=True)
    unit = divide(centred, np.linalg.norm(centred, axis=1, keepdims=True))
    return np.asarray(unit @ unit.T)
