"""In Compare: the regions that each of two contrasts supports, and the way to test them against each other."""

import itertools
from typing import TYPE_CHECKING

from dash import html

from regionlens.core.comparison.obstacles import why_not_tested
from regionlens.core.data.spaces.plain_names import plain_names
from regionlens.core.reporting.contrasts import (
    NO_TEST_OF_DIFFERENCE,
    SUPPORT,
    reference_of,
    shared_and_separate,
    why_not_comparable,
)
from regionlens.core.reporting.wording import question
from regionlens.core.results.result import add_modality_to_names

from .. import links
from .basics import Node, button, card, notice, table
from .forms import collapsible, dropdown, with_label
from .setting_labels import in_dashboard_words

if TYPE_CHECKING:
    from .comparison import ComparedRun

TEST, STANDS_FOR = "test-contrasts", "stands-for"  # the types of the ids of a pair's button and choice
_MAX_PAIRS = 3


def shared_region_cards(runs: list["ComparedRun"]) -> Node:
    """Show a card for each pair of contrasts that can be compared.

    Runs that train on the same classes of the same files are one contrast, and the first stands for it.
    """
    contrasts: dict[object, ComparedRun] = {}
    for run in runs:
        summary = reference_of(run.result).summary
        aim = frozenset(summary.classes or [summary.target]), summary.settings.keep, summary.settings.drop
        contrasts.setdefault((aim, frozenset(summary.inputs.values()), summary.atlas, *run.result.members), run)
    pairs = [
        (first, second)
        for first, second in itertools.combinations(contrasts.values(), 2)
        if not why_not_comparable(first.result, second.result)
    ]
    more = f"These are the first {_MAX_PAIRS} of {len(pairs)} pairs of contrasts."
    return [[_pair_card(*pair) for pair in pairs[:_MAX_PAIRS]], notice(more) if len(pairs) > _MAX_PAIRS else None]


def _pair_card(first: "ComparedRun", second: "ComparedRun") -> Node:
    regions = shared_and_separate(first.result, second.result)
    first_title, second_title = (f"{run.tag} {question(run.result.summary)}" for run in (first, second))
    named_regions = add_modality_to_names(regions.assign(name=plain_names(regions["region"])))
    rows = []
    for support, title in zip(SUPPORT, ("Both", f"{first_title} only", f"{second_title} only"), strict=False):
        names = named_regions.loc[regions["supported_in"] == support, "name"]
        rows.append((html.Strong(title), len(names), "; ".join(names) or "none"))
    reason = why_not_tested(first.result, second.result)
    supported = collapsible(
        "The regions that each supports",
        html.P(NO_TEST_OF_DIFFERENCE, className="caption"),
        table(["Supported in", "Count", "Regions, strongest first"], rows),
        html.A(
            "Download the list", href=links.shared_regions_url(first.id, second.id), download="", className="button"
        ),
        opened=bool(reason),
    )
    refusal = reason and notice(f"These cannot be tested against each other. {in_dashboard_words(reason)}")
    title = f"Do {first_title} and {second_title} share a pattern, and where do they differ?"
    return card(title, refusal or _test_controls(first, second), supported)


def _test_controls(first: "ComparedRun", second: "ComparedRun") -> Node:
    """Offer the tests. With two classes in each, the user says which stands for which, since a wrong sign matters."""
    ids = {"first": first.id, "second": second.id}
    classes, others = first.result.summary.classes, second.result.summary.classes
    is_a_choice = len(classes) == len(others) == 2 and set(classes).isdisjoint(others)
    offered, default = (others, None) if is_a_choice else ([""], "")
    choice = dropdown({"type": STANDS_FOR, **ids}, offered, default, searchable=False, placeholder="Choose")
    label = f"Which of {second.tag} stands for {classes[0]}?" if is_a_choice else ""
    field = with_label(label, choice, className="search" if is_a_choice else "absent")
    return html.Div([field, button("Test them", {"type": TEST, **ids}, primary=True)], className="row bottom")
