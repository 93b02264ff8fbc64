"""Rankings side by side, with the regions that they share marked, as in the paper's Table 1."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from dash import html

from regionlens.dashboard.components.basics import Node, data_attributes


def _least_shared(lists: int) -> int:
    """Among many lists, nearly every region is in two."""
    return 2 if lists <= 4 else lists // 2 + 1


def shared_regions(tops: Sequence[pd.DataFrame], n_lists: int | None = None) -> set[str]:
    """Among lists of one atlas, on a page that has `n_lists` in all."""
    counts = Counter(region for top in tops for region in top["region"])
    return {region for region, count in counts.items() if count >= _least_shared(n_lists or len(tops))}


def ranking_list(top: pd.DataFrame, shared: set[str], atlas: int = 0) -> Node:
    """`top` has `rank`, `region` and `score`, and may have `evidence` and `supported`. `atlas` tells a page's apart."""
    if top.empty:
        return html.P("No region to show.", className="caption")
    head = html.Div(
        [html.Span(text) for text in ("#", "Region", "Score, %", "", "Region test")], className="rank-row head"
    )
    return html.Div(
        [head, *(_row(row, top["score"].max(), shared) for row in top.to_dict("records"))],
        className="ranking",
        **data_attributes(atlas=str(atlas)),
    )


def ranking_key(tested: bool, lists: int) -> html.P:
    shared = "more than one list" if _least_shared(lists) == 2 else "most of the lists"
    parts: list[Node] = [html.Span("◆ name", className="shared-mark"), f" is in {shared}. "]
    if tested:
        parts += [
            html.Span("✓", className="supported-mark"),
            " is supported by the region test; the number is its family-wise p.",
        ]
    return html.P(parts, className="caption")


def published_top(scores: dict[str, float]) -> pd.DataFrame:
    return pd.DataFrame({"rank": range(1, len(scores) + 1), "region": list(scores), "score": list(scores.values())})


def _row(row: dict[str, Any], best: float, shared: set[str]) -> html.Button:
    name, evidence = row["region"], "" if pd.isna(row.get("evidence")) else row["evidence"]
    return html.Button(
        [
            html.Span(f"{row['rank']:.0f}"),
            html.Span(
                f"◆\N{NO-BREAK SPACE}{name}" if name in shared else name,
                className="name shared-mark" if name in shared else "name",
            ),
            html.Span(f"{row['score']:.2f}"),
            html.Span(html.Span(style={"width": f"{100 * row['score'] / best:.0f}%"}), className="bar"),
            html.Span(evidence, className="supported-mark" if row.get("supported") else "faint"),
        ],
        className="rank-row supported" if row.get("supported") else "rank-row",
        title=name,
        **data_attributes(region=name),
    )
