"""How a ranking varies over folds and between classes."""

from regionlens.core.base.arrays import Floats
from regionlens.core.reporting.rankings import RankedRegions

from . import style
from .style import Panel, axis, categories, figure, texts

FIRST_ROWS, MAX_ROWS = 20, 200


def fold_panel(ranked: RankedRegions, only_supported: bool = False, n_rows: int = FIRST_ROWS) -> Panel | None:
    """The region × fold heat map, beside how often each region was selected. None if there is no such region."""
    n_folds, ever = ranked.result.summary.n_folds, ranked.ever_selected(only_supported)
    if ever.empty or n_folds == 1:
        return None
    table = ever.head(n_rows)
    rows = list(range(len(table)))
    names = texts(
        f"{name} ✓" if supported else name for name, supported in zip(table["name"], table["supported"], strict=True)
    )
    fades = (table["p_fwe"].notna() & ~table["supported"]).tolist()
    labels = [
        f'<span style="color:{style.FADED}">{name}</span>' if own else name
        for name, own in zip(names, fades, strict=True)
    ]
    heat = style.matrix(
        ranked.by_fold[:, table.index].T.tolist(),
        [],
        [],
        ranked.share_name,
        None,
        zmin=0,
        colorscale=style.GREYS,
        xgap=int(n_folds < 80),
    )
    heat |= {"x": list(range(1, n_folds + 1)), "y": rows, "text": [[name] * n_folds for name in names]}
    heat["zmax"] = float(ranked.by_fold[:, table.index].max(initial=0)) or 1
    heat["hovertemplate"] = "%{text}, fold %{x}: %{z:.2f}%<extra></extra>"
    heat["colorbar"] |= {"len": min(1, 18 / max(len(rows), 1)), "y": 1, "yanchor": "top"}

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
            marker={"color": [style.SUPPORTED if own else style.GREY for own in table["supported"]]},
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
            marker={"color": style.RULE},
            hoverinfo="skip",
        )
        traces.insert(1, chance)
        caption += (
            f"Pale bands hold 90% of {ranked.table['permutations'].max():.0f} permutations. They show chance; they "
            "do not test a region."
        )
    else:
        caption += (
            "Folds share most of their data, so regions recur on pure noise too: frequency alone is not evidence."
        )
    caption += " Red bars are supported regions." * ranked.result.summary.has_test
    if len(ever) > n_rows:
        caption += f" The {n_rows} most frequent are drawn."
    plot = figure(
        traces,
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
