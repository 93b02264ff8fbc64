"""What a synthetic study found."""

from dash import html

from regionlens.core.results.result import Result
from regionlens.core.simulation.conclusions import format_auc_with_interval, study_conclusions, study_headline
from regionlens.core.simulation.summaries import StudySummary

from ..charts.performance import simulated_roc
from ..figures.render import roc_panel
from ..figures.study import maps_panel, overlap_panels
from .basics import Node, bullets, card, table, titled_graph


def auc_card(result: Result[StudySummary]) -> Node:
    titles, areas = result.summary.readouts, result.table("auc")
    by_repeat = {
        column: areas.pivot_table(index="repeat", columns="readout", values=column)
        for column in ("auc", "auc_other_category")
    }
    rows = [
        [title, *(format_auc_with_interval(values[name]) for values in by_repeat.values())]
        for name, title in titles.items()
    ]
    return card(
        "Every readout, in numbers",
        table(["Readout", "AUC against all other voxels", "AUC against other categories' voxels"], rows, "numbers"),
        html.H3("What the last column shows"),
        bullets(study_conclusions(by_repeat["auc_other_category"], result.summary)),
        caption="The mean over repeats, with its 95% interval; 0.5 is chance. The last column leaves out the voxels "
        "that are always noise.",
    )


def poster_view(result: Result[StudySummary], network: str, output_layer: str) -> Node:
    """Show one network's ROC curves and maps, as the poster of Polyn and colleagues (2004) does."""
    titles = result.summary.readouts_of(network, output_layer)
    curves = roc_panel(simulated_roc(result.table("roc"), titles, "Coding voxels"), height=440)
    figures = [titled_graph(curves), titled_graph(maps_panel(result, titles))]
    return [
        html.P(study_headline(result.table("auc"), titles), className="headline"),
        html.Div(figures, className="two-fifths"),
    ]


def overlap_card(result: Result[StudySummary], network: str, output_layer: str) -> Node:
    squares = overlap_panels(result, result.summary.readouts_of(network, output_layer))
    caption = (
        "The correlation between two categories' maps, with its mean over pairs in each title. A readout that is well "
        "above the truth reports overlap that is not there."
    )
    return card(
        "Do the categories seem to share voxels?",
        html.Div(list(map(titled_graph, squares)), className="quarters"),
        caption=caption,
    )
