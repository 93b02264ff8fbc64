"""Rankings side by side, with the regions that they share marked, as in the paper's Table 1."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from dash import html

from regionlens.core.data.feature_groups import UNLABELLED
from regionlens.core.data.spaces.plain_names import plain_names
from regionlens.core.reporting.evidence import Strength
from regionlens.core.reporting.wording import evidence_text

from .basics import Node, data_attributes

_NEAR_ZERO = 0.02  # of the largest


def _least_shared(lists: int) -> int:
    """Among many lists, nearly every region is in two."""
    return 2 if lists <= 4 else lists // 2 + 1


def shared_regions(tops: Sequence[pd.DataFrame], n_lists: int | None = None) -> set[str]:
    """Among lists of one atlas, on a page that has `n_lists` in all."""
    counts = Counter(region for top in tops for region in top["region"])
    return {region for region, count in counts.items() if count >= _least_shared(n_lists or len(tops))}


def ranking_list(
    top: pd.DataFrame, shared: set[str], share_name: str, atlas: int = 0, extra: pd.Series | None = None
) -> Node:
    """`top` has `rank`, `region`, `name` and `score`, and may have `evidence` and `supported`.

    `atlas` tells a page's atlases apart, and `extra` is one more named column of texts.
    """
    if top.empty:
        return html.P("No region to show.", className="caption")
    more, best = [] if extra is None else [extra], top["score"].max()
    rows = [
        _row(
            row,
            row["rank"],
            row["region"] in shared,
            f"{row['score']:.2f}",
            row["score"] / best,
            *(own[index] for own in more),
        )
        for index, row in top.to_dict("index").items()
    ]
    return _list(share_name, ["Region test, p", *(str(own.name) for own in more)], rows, atlas)


def evidence_list(tested: pd.DataFrame, strength: Strength, extra: list[pd.Series]) -> Node:
    """Every region, from `by_evidence`. `extra` has further named columns of texts."""
    strongest = max(tested["strength"].max(), strength.least_range)
    more = [column.fillna("n/a") for column in extra]
    rows = [
        _row(
            {**row, "evidence": evidence_text(row["p_fwe"])},
            rank,
            False,
            strength.text(row["strength"]),
            row["strength"] / strongest,
            *(column[index] for column in more),
        )
        for rank, (index, row) in enumerate(tested.to_dict("index").items(), 1)
    ]
    return _list(strength.symbol, ["p", *(str(column.name) for column in more)], rows, 0, "by-evidence")


def named(name: str, code: str) -> list[Node]:
    """A region's plain name, and its code if that says more."""
    return [name, html.Span(f" {code}", className="code")] if name != code else [name]


def ranking_key(tested: bool, lists: int) -> html.P:
    shared = "more than one list" if _least_shared(lists) == 2 else "most of the lists"
    parts: list[Node] = [html.Span("◆", className="shared-mark"), f" is in {shared}. "]
    if tested:
        parts += [
            html.Span("✓", className="supported-mark"),
            " is supported by the region test, with this family-wise p. Faded regions are not findings.",
        ]
    return html.P(parts, className="caption")


def published_top(scores: dict[str, float]) -> pd.DataFrame:
    top = pd.DataFrame({"rank": range(1, len(scores) + 1), "region": list(scores), "score": list(scores.values())})
    return top.assign(name=plain_names(scores))


def _list(value: str, others: list[str], rows: list[Node], atlas: int, className: str = "") -> Node:
    titles = [html.Span("#"), html.Span("Region"), html.Span(value, className="value"), *map(html.Span, others)]
    head = html.Div(titles, className="rank-row head")
    return html.Div([head, *rows], className=f"ranking {className}", **data_attributes(atlas=str(atlas)))


def _row(row: dict[str, Any], rank: float, is_shared: bool, value: str, length: float, *more: str) -> html.Button:
    is_tested = pd.notna(row.get("evidence"))
    mark = [html.Span("◆\N{NO-BREAK SPACE}", className="shared-mark")] if is_shared else []
    state = "faded" if is_tested or length < _NEAR_ZERO or row["region"] == UNLABELLED else ""
    return html.Button(
        [
            html.Span(f"{rank:.0f}"),
            html.Span([*mark, *named(row["name"], row["region"])], className="name"),
            html.Span(value),
            html.Span(html.Span(style={"width": f"{100 * max(length, 0):.0f}%"}), className="bar"),
            html.Span(row["evidence"] if is_tested else "", className="supported-mark" * bool(row.get("supported"))),
            *map(html.Span, more),
        ],
        className=f"rank-row {'supported' if row.get('supported') else state}",
        title=f"{row['name']} ({row['region']})",
        **data_attributes(region=row["region"]),
    )
