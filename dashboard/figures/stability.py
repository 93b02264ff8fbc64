"""How a ranking varies over folds and between classes."""

from regionlens.core.base.arrays import Floats
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.dashboard.figures import style
from regionlens.dashboard.figures.style import Panel, axis, categories, figure, texts

MAX_ROWS = 50


def fold_panel(ranked: RankedRegions, only_supported: bool = False) -> Panel:
    """The region × fold heat map, beside how often each region was selected."""
    n_folds, table = ranked.result.summary.n_folds, ranked.shown(only_supported)
    ever = table[table["selected"] > 0]
    table = ever.sort_values(["selected", "score"], ascending=False).head(MAX_ROWS)
    rows = list(range(len(table)))
    names = texts(
        f"{name} ✓" if supported else name for name, supported in zip(table["region"], table["supported"], strict=True)
    )
    heat = style.matrix(
        ranked.by_fold[:, table.index].T.tolist(), [], [], "Score, %", None, zmin=0, xgap=int(n_folds < 80)
    )
    heat |= {"x": list(range(1, n_folds + 1)), "y": rows, "text": [[name] * n_folds for name in names]}
    heat["zmax"] = float(ranked.by_fold[:, table.index].max(initial=0)) or 1
    heat["hovertemplate"] = "%{text}, fold %{x}: %{z:.2f}%<extra></extra>"
    heat["colorbar"] |= {"len": min(1, 14 / max(len(rows), 1)), "y": 1, "yanchor": "top"}

    def bars(values: object, name: str, **more: object) -> style.Trace:
        return {
            "type": "bar",
            "orientation": "h",
            "x": values,
            "y": rows,
            "xaxis": "x2",
            "name": name,
            "hovertext": names,
            **more,
        }

    hover = "%{hovertext}: %{x:.0%} of folds<extra></extra>"
    traces = [
        heat,
        bars(
            (table["selected"] / n_folds).tolist(),
            "Observed",
            width=0.45,
            marker={"color": style.BLUE},
            hovertemplate=hover,
        ),
    ]
    caption = f"{ranked.selection_sentence()} "
    if banded := "frequency_high" in table:
        spans = (table["frequency_high"] - table["frequency_low"]).tolist()
        chance = bars(
            spans,
            "Chance",
            base=table["frequency_low"].tolist(),
            width=0.95,
            marker={"color": "#d3d9df"},
            hoverinfo="skip",
        )
        traces.insert(1, chance)
        caption += (
            f"Grey bands hold 90% of {ranked.table['permutations'].max():.0f} permutations. They show chance; they "
            "do not test a region."
        )
    else:
        caption += (
            "Folds share most of their data, so regions recur on pure noise too: frequency alone is not evidence."
        )
    if len(ever) > MAX_ROWS:
        caption += f" The {MAX_ROWS} most frequent are drawn."
    plot = figure(
        traces,
        axis("Fold", domain=[0, 0.7], showgrid=False, dtick=max(1, n_folds // 12)),
        axis(
            "Region",
            tickvals=rows,
            ticktext=names,
            range=[len(rows) - 0.5, -0.5],
            showgrid=False,
            tickfont={"size": 11},
        ),
        90 + 15 * max(len(rows), 6),
        xaxis2=axis(f"{ranked.selected_means}, share of folds", domain=[0.73, 1], range=[0, 1.02], tickformat=".0%"),
        barmode="overlay",
        showlegend=banded,
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        meta={"regions": table["region"].tolist()},
    )
    return Panel(f"{ranked.title}: fold by fold", caption, plot, wide=True)


def overlap_panel(ranked: RankedRegions, tag: str = "") -> Panel:
    plot = overlap_figure(ranked.class_overlap(), ranked.map_names)
    caption = (
        "The correlation over voxels between two classes' importance. Near 1, the readout credits the same voxels "
        "to both."
    )
    return Panel(f"{tag} {ranked.readout.title}: overlap between classes".strip(), caption, plot)


def overlap_figure(matrix: Floats, names: list[str], what: str = "Class", height: int = 320) -> style.Figure:
    form = ".2f" if len(names) <= 10 else None
    trace = style.matrix(matrix.tolist(), names, names, "Correlation", form, zmin=-1, zmax=1, colorscale=style.SIGNED)
    return figure([trace], categories(what), categories(what, autorange="reversed"), height)
