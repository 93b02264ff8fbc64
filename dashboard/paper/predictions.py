"""The figures of predictions for new data."""

from collections.abc import Iterator
from functools import partial

from regionlens.core.reporting.contributions import MEANING, Contributions
from regionlens.core.results.prediction_summary import PredictionSummary
from regionlens.core.results.result import Result

from .charts import ranked_bars
from .figure import PaperFigure

_RANKED_ROWS = 20


def contribution_figures(result: Result[PredictionSummary]) -> Iterator[PaperFigure]:
    """Chart, for each method, the regions that moved its predictions most."""
    summary = result.summary
    if not (result.has("contributions") and summary.n_regions):
        return
    for number, (name, title) in enumerate(summary.titles.items(), 1):
        rows = Contributions(result, name).typical().head(_RANKED_ROWS).assign(supported=False, p_text=None)
        caption = (
            f"The {len(rows)} regions with the largest contributions to {title}, over {summary.n_samples:,} new "
            f"samples. {MEANING}"
        )
        draw = partial(ranked_bars, rows, rows["contribution"], "Mean size of the contribution")
        file_name = name if name.isidentifier() else f"method_{number}"  # an exported model names its own methods
        yield PaperFigure(f"{file_name}_contributions", caption, draw)
