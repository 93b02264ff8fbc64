"""In Compare: the regions that are supported in both of two contrasts, and in one only."""

import itertools
from typing import TYPE_CHECKING

from dash import html

from regionlens.core.data.spaces.plain_names import plain_names
from regionlens.core.reporting.contrasts import NO_TEST_OF_DIFFERENCE, SUPPORT, shared_and_separate, why_not_comparable
from regionlens.core.reporting.wording import question
from regionlens.core.results.result import add_modality_to_names

from .. import links
from .basics import Node, card, notice, table

if TYPE_CHECKING:
    from .comparison import ComparedRun

_MAX_PAIRS = 3


def shared_region_cards(runs: list["ComparedRun"]) -> Node:
    """Show the shared and separate regions of each pair of contrasts that can be compared.

    Runs that train on the same classes of the same files are one contrast, and the first stands for it.
    """
    contrasts: dict[object, ComparedRun] = {}
    for run in runs:
        summary = run.result.summary
        aim = frozenset(summary.classes or [summary.target])
        contrast = (aim, frozenset(summary.inputs.values()), summary.atlas, summary.settings.keep)
        contrasts.setdefault(contrast, run)
    pairs = [
        (first, second)
        for first, second in itertools.combinations(contrasts.values(), 2)
        if not why_not_comparable(first.result, second.result)
    ]
    more = f"Shared regions are listed for the first {_MAX_PAIRS} of {len(pairs)} pairs of contrasts."
    return [[_pair_card(*pair) for pair in pairs[:_MAX_PAIRS]], notice(more) if len(pairs) > _MAX_PAIRS else None]


def _pair_card(first: "ComparedRun", second: "ComparedRun") -> Node:
    regions = shared_and_separate(first.result, second.result)
    first_title, second_title = (f"{run.tag} {question(run.result.summary)}" for run in (first, second))
    named_regions = add_modality_to_names(regions.assign(name=plain_names(regions["region"])))
    rows = []
    for support, title in zip(SUPPORT, ("Both", f"{first_title} only", f"{second_title} only"), strict=False):
        names = named_regions.loc[regions["supported_in"] == support, "name"]
        rows.append((html.Strong(title), len(names), "; ".join(names) or "none"))
    download = html.A(
        "Download the table", href=links.shared_regions_url(first.id, second.id), download="", className="button"
    )
    return card(
        f"Shared and separate regions: {first_title}, and {second_title}",
        table(["Supported in", "Count", "Regions, strongest first"], rows),
        html.Div(download, className="row"),
        caption=NO_TEST_OF_DIFFERENCE,
    )
