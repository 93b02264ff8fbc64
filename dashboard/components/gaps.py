"""A regression's gap, compared between the groups of each column."""

import pandas as pd

from regionlens.core.reporting.breakdown import gap_sentences
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from .basics import Node, bullets, card, table
from .forms import collapsible

_OPEN_ROWS = 4  # a column with no more rows than this is shown unfolded


def gap_card(result: Result[AnalysisSummary], titles: dict[str, str]) -> Node:
    """Show a table for each column. `titles` are those of the methods, by their names."""
    if not result.has("gaps"):
        return None
    summary = result.summary
    sections = [
        collapsible(f"By {column}", _gap_table(rows, titles), opened=len(rows) <= _OPEN_ROWS)
        for column, rows in result.table("gaps").groupby("column", sort=False)
    ]
    caption = (
        f"The gap is predicted less true {summary.target}, corrected for the model's pull towards the mean. Each group "
        "is compared with the others of its column, at an equal true value. Intervals are not corrected for their "
        "number."
    )
    return card("Do groups differ in their gap?", bullets(gap_sentences(summary)), sections, caption=caption)


def _gap_table(rows: pd.DataFrame, titles: dict[str, str]) -> Node:
    cells = [
        (
            row.subgroup,
            titles[row.method],
            f"{row.n_samples:,}",
            f"{row.gap:+.3g}",
            f"{row.difference:+.3g} ({row.difference_low:+.3g} to {row.difference_high:+.3g})",
        )
        for row in rows.itertuples()
    ]
    return table(["Group", "Method", "Samples", "Mean gap", "Less the others' (95% interval)"], cells, "numbers")
