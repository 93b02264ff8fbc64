"""What a synthetic study found."""

from dash import html

from regionlens.core.results.result import Result
from regionlens.core.simulation.conclusions import study_conclusions, with_interval
from regionlens.core.simulation.summaries import StudySummary
from regionlens.dashboard.components.basics import Node, bullets, card, graph, table
from regionlens.dashboard.figures.study import score_panels


def auc_card(result: Result[StudySummary]) -> Node:
    titles, areas = result.summary.readouts, result.table("auc")
    by_repeat = {
        column: areas.pivot_table(index="repeat", columns="readout", values=column)
        for column in ("auc", "auc_other_category")
    }
    rows = [[title, *(with_interval(values[name]) for values in by_repeat.values())] for name, title in titles.items()]
    return card(
        "Which readout finds the voxels?",
        table(["Readout", "AUC against all other voxels", "AUC against other categories' voxels"], rows, "numbers"),
        html.H3("What the last column shows"),
        bullets(study_conclusions(by_repeat["auc_other_category"], result.summary)),
        caption="The mean over repeats, with its 95% interval; 0.5 is chance. The last column leaves out the voxels "
        "that are always noise.",
    )


def truth_card(result: Result[StudySummary]) -> Node:
    rows = [
        html.Div(
            [html.Div([html.H3(panel.title), graph(panel.figure)]) for panel in score_panels(result, name)],
            className="matrix-row",
        )
        for name in (None, *result.summary.readouts)
    ]
    caption = (
        "Left: the first repeat's true values and each readout's scores. Right: the correlation between two "
        "categories' scores, over all repeats. A good readout looks like the truth."
    )
    return card("The truth, and each readout's scores", *rows, caption=caption)
