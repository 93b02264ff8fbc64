"""How a ranking varies over folds and between classes."""

import pandas as pd

from regionlens.core.base.arrays import Floats
from regionlens.core.reporting.rankings import RankedRegions

from . import style
from .style import Panel, axis, categories, figure

FIRST_ROWS, MAX_ROWS = 20, 200


def fold_panel(ranked: RankedRegions, only_supported: bool = False, n_rows: int = FIRST_ROWS) -> Panel | None:
    """Plot the region × fold heat map, beside how often each region was selected.

    Return None if there is only one fold, or no region was ever selected.
    """
    n_folds = ranked.result.summary.n_folds
    ever_selected = ranked.ever_selected(only_supported)
    if ever_selected.empty or n_folds == 1:
        return None
    table = ever_selected.head(n_rows)
    rows = list(range(len(table)))
    names, labels = [], []
    for region in table.itertuples():
        name = style.text(f"{region.name} ✓" if region.supported else region.name)
        is_faded = pd.notna(region.p_fwe) and not region.supported
        names.append(name)
        labels.append(f'<span style="color:{style.FADED}">{name}</span>' if is_faded else name)
    has_chance_bands = "frequency_high" in table
    caption = _fold_caption(ranked, has_chance_bands)
    if len(ever_selected) > n_rows:
        caption += f" The {n_rows} most frequent are drawn."
    plot = figure(
        [_fold_heat_map(ranked, table, names), *_frequency_bars(table, names, n_folds)],
        axis("Fold", domain=[0, 0.7], showgrid=False, dtick=max(1, n_folds // 12)),
        axis(
            "Region",
            tickvals=rows,
            ticktext=labels,
            range=[len(rows) - 0.5, -0.5],
            showgrid=False,
            tickfont={"size": 11},
        ),
        80 + 14 * max(len(rows), 8),
        xaxis2=axis(f"{ranked.selected_heading}, share of folds", domain=[0.73, 1], range=[0, 1.02], tickformat=".0%"),
        barmode="overlay",
        showlegend=has_chance_bands,
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        meta={"regions": table["region"].tolist()},
    )
    return Panel(f"{ranked.title}: fold by fold", caption, plot, wide=True)


def _fold_heat_map(ranked: RankedRegions, table: pd.DataFrame, names: list[str]) -> style.Trace:
    """Draw each region's share in each fold. Rows go by number, since two regions may share a name."""
    n_folds = ranked.result.summary.n_folds
    shares = ranked.by_fold[:, table.index].T
    gap = 1 if n_folds < 80 else 0
    heat = style.matrix(shares.tolist(), [], [], ranked.share_name, None, zmin=0, colorscale=style.GREYS, xgap=gap)
    heat["colorbar"] |= {"len": min(1, 18 / len(table)), "y": 1, "yanchor": "top"}
    return heat | {
        "x": list(range(1, n_folds + 1)),
        "y": list(range(len(table))),
        "text": [[name] * n_folds for name in names],
        "zmax": float(shares.max(initial=0)) or 1,
        "hovertemplate": "%{text}, fold %{x}: %{z:.2f}%<extra></extra>",
    }


def _frequency_bars(table: pd.DataFrame, names: list[str], n_folds: int) -> list[style.Trace]:
    """Draw the share of folds that selected each region, over the band of chance if there were permutations."""
    bars = {"type": "bar", "orientation": "h", "y": list(range(len(table))), "xaxis": "x2", "hovertext": names}
    observed = bars | {
        "x": (table["selected"] / n_folds).tolist(),
        "name": "Observed",
        "width": 0.45,
        "marker": {"color": [style.SUPPORTED if is_supported else style.GREY for is_supported in table["supported"]]},
        "hovertemplate": "%{hovertext}: %{x:.0%} of folds<extra></extra>",
    }
    if "frequency_high" not in table:
        return [observed]
    chance = bars | {
        "x": (table["frequency_high"] - table["frequency_low"]).tolist(),
        "name": "Chance",
        "base": table["frequency_low"].tolist(),
        "width": 0.95,
        "marker": {"color": style.RULE},
        "hoverinfo": "skip",
    }
    return [chance, observed]


def _fold_caption(ranked: RankedRegions, has_chance_bands: bool) -> str:
    sentences = [ranked.selection_sentence()]
    if has_chance_bands:
        n_permutations = ranked.table["permutations"].max()
        sentences.append(f"Pale bands hold 90% of {n_permutations:.0f} permutations.")
        sentences.append("They show chance; they do not test a region.")
    else:
        sentences.append(
            "Folds share most of their data, so regions recur on pure noise too: frequency alone is not evidence."
        )
    if ranked.result.summary.has_test:
        sentences.append("Red bars are supported regions.")
    return " ".join(sentences)


def overlap_panel(ranked: RankedRegions, tag: str = "") -> Panel:
    plot = overlap_figure(ranked.class_overlap(), ranked.map_names)
    caption = (
        "The correlation over voxels between two classes' importance. Near 1, the readout credits the same voxels "
        "to both."
    )
    return Panel(f"{tag} {ranked.readout.title}: overlap between classes".strip(), caption, plot)


def overlap_figure(matrix: Floats, names: list[str], axis_title: str = "Class", height: int = 320) -> style.Figure:
    number_format = ".2f" if len(names) <= 10 else None
    trace = style.matrix(
        matrix.tolist(), names, names, "Correlation", number_format, zmin=-1, zmax=1, colorscale=style.SIGNED
    )
    return figure([trace], categories(axis_title), categories(axis_title, autorange="reversed"), height)
