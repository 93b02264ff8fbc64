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


def _least_shared(n_lists: int) -> int:
    """Say in how many lists a region must be to count as shared. Among many lists, nearly every region is in two."""
    return 2 if n_lists <= 4 else n_lists // 2 + 1


def shared_regions(tops: Sequence[pd.DataFrame], n_lists: int | None = None) -> set[str]:
    """Find the regions that recur among lists of one atlas, on a page that has `n_lists` in all."""
    counts = Counter(region for top in tops for region in top["region"])
    least = _least_shared(n_lists or len(tops))
    return {region for region, count in counts.items() if count >= least}


def ranking_list(
    top: pd.DataFrame, shared: set[str], share_name: str, atlas: int = 0, extra: pd.Series | None = None
) -> Node:
    """List a ranking's top regions, with a bar for each one's share.

    `top` has `rank`, `region`, `name` and `score`, and may have `evidence` and `supported`. `atlas` tells a page's
    atlases apart, and `extra` is one more named column of texts.
    """
    if top.empty:
        return html.P("No region to show.", className="caption")
    extra_columns = [] if extra is None else [extra]
    best = top["score"].max()
    rows = [
        _region_row(
            row,
            row["rank"],
            row["region"] in shared,
            f"{row['score']:.2f}",
            row["score"] / best,
            *(column[index] for column in extra_columns),
        )
        for index, row in top.to_dict("index").items()
    ]
    return _list_with_header(
        row_title(top), share_name, ["Region test, p", *(str(column.name) for column in extra_columns)], rows, atlas
    )


def evidence_list(tested: pd.DataFrame, strength: Strength, extra: list[pd.Series]) -> Node:
    """List every region of `tested`, which `by_evidence` has ordered. `extra` has more named columns of texts."""
    strongest = max(strength.least_range, tested["strength"].max())
    extra_columns = [column.fillna("n/a") for column in extra]
    rows = [
        _region_row(
            {**row, "evidence": evidence_text(row["p_fwe"])},
            rank,
            False,
            strength.text(row["strength"]) if pd.notna(row["strength"]) else "n/a",
            row["strength"] / strongest if pd.notna(row["strength"]) else 0,
            *(column[index] for column in extra_columns),
        )
        for rank, (index, row) in enumerate(tested.to_dict("index").items(), 1)
    ]
    return _list_with_header(
        row_title(tested),
        strength.symbol,
        ["p", *(str(column.name) for column in extra_columns)],
        rows,
        0,
        "by-evidence",
    )


def row_title(table: pd.DataFrame) -> str:
    """Head a table's names. Only networks have a count of regions."""
    return "Network" if "n_regions" in table else "Region"


def region_label(name: str, code: str) -> list[Node]:
    """Show a region's plain name, and its code if that says more."""
    return [name, html.Span(f" {code}", className="code")] if name.casefold() != code.casefold() else [name]


def ranking_key(has_test: bool, n_lists: int) -> html.P:
    """Explain the marks in a page's lists."""
    shared = "more than one list" if _least_shared(n_lists) == 2 else "most of the lists"
    parts: list[Node] = [html.Span("◆", className="shared-mark"), f" is in {shared}. "]
    if has_test:
        parts += [
            html.Span("✓", className="supported-mark"),
            " is supported by the region test, with this family-wise p. Faded regions are not findings.",
        ]
    return html.P(parts, className="caption")


def published_top(scores: dict[str, float]) -> pd.DataFrame:
    """Turn a published ranking, as scores by region in order, into a table for `ranking_list`."""
    top = pd.DataFrame({"rank": range(1, len(scores) + 1), "region": list(scores), "score": list(scores.values())})
    return top.assign(name=plain_names(scores))


def _list_with_header(
    name_title: str, value_title: str, other_titles: list[str], rows: list[Node], atlas: int, className: str = ""
) -> Node:
    titles = [
        html.Span("#"),
        html.Span(name_title),
        html.Span(value_title, className="value"),
        *map(html.Span, other_titles),
    ]
    head = html.Div(titles, className="rank-row head")
    return html.Div([head, *rows], className=f"ranking {className}", **data_attributes(atlas=str(atlas)))


def _region_row(
    row: dict[str, Any], rank: float, is_shared: bool, value: str, length: float, *more: str
) -> html.Button:
    """Make one region's row, which selects it on a click. `length` is its bar's, from 0 to 1."""
    is_supported = bool(row.get("supported"))
    is_tested = pd.notna(row.get("evidence"))
    mark = [html.Span("◆\N{NO-BREAK SPACE}", className="shared-mark")] if is_shared else []
    if is_supported:
        state = "supported"
    elif is_tested or length < _NEAR_ZERO or row["region"] == UNLABELLED:
        state = "faded"
    else:
        state = ""
    return html.Button(
        [
            html.Span(f"{rank:.0f}"),
            html.Span([*mark, *region_label(row["name"], row["region"])], className="name"),
            html.Span(value),
            html.Span(html.Span(style={"width": f"{100 * max(length, 0):.0f}%"}), className="bar"),
            html.Span(row["evidence"] if is_tested else "", className="supported-mark" if is_supported else ""),
            *map(html.Span, more),
        ],
        className=f"rank-row {state}",
        title=f"{row['name']} · {row['region']}",
        **data_attributes(region=row["region"]),
    )
