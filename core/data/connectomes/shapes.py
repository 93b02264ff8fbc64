"""What the files' numbers are: matrices or series, and which way round."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Floats, divide
from ...base.errors import InputError, listed
from ..formats.arrays import MIN_REGIONS, Block
from ..formats.cells import are_most
from ..layouts.connectome_files import NAMED_AS_MATRIX, NAMED_AS_SERIES

_ASYMMETRY = 1e-3  # of a matrix's largest value; less is rounding
_CLEAR_LIKENESS = 0.1
_LIKE_BOLD = 0.1  # the correlation of one scan with the next


@dataclass(frozen=True)
class Shape:
    """What all the files of a set hold, as their first few show."""

    are_matrices: bool
    n_regions: int
    regions_in_rows: bool = False  # in a series whose sides have the same length
    headings: tuple[str, ...] | None = None  # of the regions

    @classmethod
    def of(cls, blocks: dict[str, Block], n_named: int | None) -> "Shape":
        """Judge some files, by their names. `n_named` is the number of regions that an atlas or a table has."""
        for name, block in blocks.items():
            _require_one_sample(block, name)
        squares = [block for block in blocks.values() if len(set(block.values.shape)) == 1]
        name = next(iter(blocks)).rpartition("/")[2]
        are_series = NAMED_AS_SERIES.search(name) and not any(_is_symmetric(block.values) for block in squares)
        is_named_as_matrix = NAMED_AS_MATRIX.search(name) and are_most(
            abs(np.subtract(*block.values.shape)) <= 1 for block in blocks.values()
        )
        are_matrices = (2 * len(squares) > len(blocks) or bool(is_named_as_matrix)) and not are_series
        in_rows = not are_matrices and _has_regions_in_rows(blocks, n_named)
        n_regions = _commonest([block.values.shape[0 if in_rows else 1] for block in blocks.values()])
        if n_regions < MIN_REGIONS:
            raise InputError(f"{name} has {n_regions} regions, and a connectome needs at least {MIN_REGIONS}.")
        shape = cls(are_matrices, n_regions, in_rows)
        headings = (shape._headings_of(block) for block in blocks.values())
        return cls(
            are_matrices, n_regions, in_rows, next((each for each in headings if len(each or ()) == n_regions), None)
        )

    def conform(self, block: Block, name: str) -> Floats:
        """Give a file's symmetric (regions, regions) matrix or its (scans, regions) series, in the common order."""
        _require_one_sample(block, name)
        values = np.where(np.isfinite(block.values), block.values, np.nan).astype(np.float32)
        if self.are_matrices:
            values = _as_symmetric(values, name)
        elif self._is_turned(block):
            values = values.T
        if values.shape[1] != self.n_regions:
            raise InputError(
                f"{name} has {values.shape[1]} regions, and most files have {self.n_regions}. Every file needs the "
                "same regions: keep an absent one as zeros or n/a, or leave that person out with ⟦drop⟧."
            )
        headings = self._headings_of(block)
        if not (headings and self.headings) or headings == self.headings:
            return values
        if sorted(headings) != sorted(self.headings) or len(set(headings)) < len(headings):
            strangers = listed([heading for heading in headings if heading not in self.headings] or headings, 4)
            raise InputError(
                f"{name} names other regions than the first file does ({strangers}). Use one atlas for all."
            )
        order = [headings.index(heading) for heading in self.headings]
        return values[np.ix_(order, order)] if self.are_matrices else values[:, order]

    def _is_turned(self, block: Block) -> bool:
        n_rows, n_columns = block.values.shape
        if (n_rows == self.n_regions) != (n_columns == self.n_regions) and not (block.columns or block.rows):
            return bool(n_rows == self.n_regions)
        return self.regions_in_rows

    def _headings_of(self, block: Block) -> tuple[str, ...] | None:
        if self.are_matrices:
            return block.columns or block.rows
        return block.rows if self._is_turned(block) else block.columns


def are_like_bold(series: list[Floats]) -> bool:
    """Tell whether (scans, regions) series change little from one scan to the next, as other tables need not."""
    standardised = [_standardised(values) for values in series]
    return bool(np.median([(values[1:] * values[:-1]).mean() for values in standardised]) > _LIKE_BOLD)


def _require_one_sample(block: Block, name: str) -> None:
    if block.values.ndim != 2:
        raise InputError(f"{name} has the shape {block.values.shape}. Each person's file should have rows and columns.")


def _commonest(sizes: list[int]) -> int:
    return Counter(sizes).most_common(1)[0][0]


def _is_symmetric(values: Floats) -> bool:
    return bool(_asymmetry(values).max() <= _ASYMMETRY)


def _asymmetry(values: Floats) -> Floats:
    finite = np.nan_to_num(values, posinf=0, neginf=0)
    return divide(np.abs(finite - finite.T), float(np.abs(finite).max()))


def _as_symmetric(values: Floats, name: str) -> Floats:
    """Check a matrix, and mirror one of which only a triangle is filled, as MRtrix writes it."""
    if len(set(values.shape)) > 1:
        raise InputError(
            f"{name} is not square: it has {values.shape[0]} rows and {values.shape[1]} columns. A matrix needs a row "
            "and a column for each region."
        )
    is_below = np.tri(len(values), k=-1, dtype=bool)
    for matrix in (values, values.T):
        if not np.nan_to_num(matrix[is_below]).any():
            return np.where(is_below, matrix.T, matrix)
    if not _is_symmetric(values):
        row, column = np.unravel_index(_asymmetry(values).argmax(), values.shape)
        raise InputError(
            f"{name} is not symmetric: row {row + 1}, column {column + 1} holds {values[row, column]:.4g}, and its "
            f"mirror image {values[column, row]:.4g}. If the connections have directions, average the two."
        )
    return np.asarray((values + values.T) / 2)


def _has_regions_in_rows(blocks: dict[str, Block], n_named: int | None) -> bool:
    """Find the regions' side: by names, by the side that all files share, by the atlas, or else by the values."""
    first = next(iter(blocks.values()))
    if first.rows or (first.columns and not all(map(str.isdecimal, first.columns))):
        return first.rows is not None
    heights, widths = ([block.values.shape[axis] for block in blocks.values()] for axis in (0, 1))
    shape = _commonest(heights), _commonest(widths)
    if n_named in shape:
        return n_named != shape[1]
    n_agreeing = heights.count(shape[0]), widths.count(shape[1])
    if abs(n_agreeing[0] - n_agreeing[1]) > 1:  # one file alone may be faulty
        return n_agreeing[0] > n_agreeing[1]

    alike = [block.values for block in blocks.values() if block.values.shape == shape]
    of_rows, of_columns = _likeness([values.T for values in alike]), _likeness(alike)
    if min(of_rows, of_columns) > _CLEAR_LIKENESS and max(of_rows, of_columns) < 3 * min(of_rows, of_columns):
        raise InputError(
            f"{next(iter(blocks))} has {shape[0]} rows and {shape[1]} columns, and either could be the regions. Give "
            "the ⟦atlas⟧, or the regions' names with ⟦atlas_labels⟧."
        )
    return of_rows > of_columns if max(of_rows, of_columns) > _CLEAR_LIKENESS else shape[0] < shape[1]


def _likeness(series: list[Floats]) -> float:
    """Measure how alike the files' correlations between columns are, beyond what the columns' distance explains.

    People share how their regions go together, but at rest they do not share how two moments do.
    """
    if len(series) < 2 or series[0].shape[1] > 5000:
        return 0.0
    first, second = np.triu_indices(series[0].shape[1], 1)
    distance, patterns = second - first - 1, []
    for values in series:
        centred = _standardised(values - np.nan_to_num(values).mean(axis=1, keepdims=True))
        correlations = (centred.T @ centred)[first, second]
        patterns.append(correlations - (np.bincount(distance, correlations) / np.bincount(distance))[distance])
    unit = _standardised(np.array(patterns).T) / np.sqrt(len(first))
    return float(np.median((unit.T @ unit)[np.triu_indices(len(series), 1)]))


def _standardised(values: Floats) -> Floats:
    finite = np.nan_to_num(values, posinf=0, neginf=0)
    centred = finite - finite.mean(axis=0)
    return divide(centred, centred.std(axis=0))
