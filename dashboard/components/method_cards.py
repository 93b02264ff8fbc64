"""Each method's score against chance, above its ranking."""

from dash import html

from regionlens.core.reporting import wording
from regionlens.core.reporting.breakdown import baseline_sentences
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary, MethodSummary, OrderSummary
from regionlens.core.results.result import Result

from .basics import Node, bullets, card, notice
from .ranking_list import published_top, ranking_key, ranking_list, shared_regions

_FORCED_CHOICE = "How often a held-out group's two classes are put in the right order. Chance is 50%."


def method_cards(
    result: Result[AnalysisSummary], only_supported: bool = False, count: int = 10, with_scores: bool = True
) -> Node:
    """Show each method's score and its first `count` regions, or as many as a published ranking beside them has."""
    published = result.summary.published
    published_tops = {}
    if published:
        count = max(map(len, published.rankings.values()))
        published_tops = {name: published_top(scores) for name, scores in published.rankings.items()}
    rankings = [RankedRegions(result, name) for name in result.summary.main_readouts]
    tops = [ranked.top(count, only_supported) for ranked in rankings]
    shared = shared_regions([*tops, *published_tops.values()])
    has_regions = result.summary.n_regions > 1
    cards = []
    for ranked, top in zip(rankings, tops, strict=True):
        content = [score_head(ranked.method), chance_notice(ranked.method)] if with_scores else []
        if has_regions:
            content += [html.H3(ranked.title), ranking_list(top, shared, ranked.share_name)]
        cards.append(card(None, *content))
    cards += [published_card(result, name, shared) for name in published_tops]
    applied = wording.applied_sentence(result.summary)
    return [
        applied and notice(applied),
        html.Div(cards, className="columns"),
        _baseline_card(result.summary) if with_scores else None,
        html.P(wording.features_sentence(result.summary), className="caption"),
        ranking_key(result.summary.has_test, len(cards)) if has_regions else None,
    ]


def _baseline_card(summary: AnalysisSummary) -> Node:
    if summary.baseline_details is None:
        return None
    return card(
        None,
        html.Div(
            [score_head(summary.baseline_details.alone), bullets(baseline_sentences(summary))], className="columns"
        ),
    )


def published_card(result: Result[AnalysisSummary], name: str, shared: set[str], atlas: int = 0) -> Node:
    published = result.summary.published
    assert published is not None
    return card(
        f"Published: {result.summary.readouts[name].title}",
        ranking_list(published_top(published.rankings[name]), shared, RankedRegions(result, name).share_name, atlas),
        caption=f"Accuracy {published.accuracy[name]:.2%}. {published.source}",
        className="published",
    )


def chance_notice(method: MethodSummary) -> Node:
    warning = wording.chance_warning(method) or wording.values_off_sentence(method)
    return warning and notice(warning, "warning")


def score_strip(summary: AnalysisSummary) -> html.Div:
    """Show every method's score on one line each, with its interval against chance."""
    rows: list[Node] = []
    for method in summary.methods.values():
        forced_choice = method.forced_choice if isinstance(method, OrderSummary) else None
        forced = "" if forced_choice is None else f" · forced choice {forced_choice:.1%}"
        tip = " ".join(filter(None, [wording.score_sentence(method), wording.forced_choice_sentence(method)]))
        cells = [html.Span(method.title), html.Strong(method.format(method.score)), _gauge(method, with_words=not rows)]
        rows.append(html.Div([*cells, html.Small(wording.interval_text(method) + forced)], title=tip))
    return html.Div(rows, className="score-strip")


def _gauge(method: MethodSummary, with_words: bool = True) -> html.Div:
    def place(value: float) -> float:
        """Place a score along the gauge, in percent of its width."""
        return 100 * (value - method.lowest_score) / (1 - method.lowest_score)

    low, high = map(place, method.interval)
    chance = f"chance {method.format(method.chance)}" if with_words else None
    marks = [
        html.Span(className="interval", style={"left": f"{low:.1f}%", "width": f"{high - low:.1f}%"}),
        html.Span(chance, className="chance", style={"left": f"{place(method.chance):.1f}%"}),
        html.Span(className="point", style={"left": f"{place(method.score):.1f}%"}),
    ]
    return html.Div(marks, className="gauge")


def score_head(method: MethodSummary) -> html.Div:
    """Show a method's score, with a gauge of its interval against chance."""
    context = [f"95% interval {wording.interval_text(method)}", *method.other_scores(), wording.permutation_p(method)]
    forced_choice = wording.forced_choice_sentence(method)
    return html.Div(
        [
            html.Div([html.H2(method.title), html.Strong(method.format(method.score)), html.Small(method.score_title)]),
            html.Div(
                [
                    _gauge(method),
                    html.Small(" · ".join(filter(None, context))),
                    forced_choice and html.P(forced_choice, className="forced-choice", title=_FORCED_CHOICE),
                ],
                className="grow",
            ),
        ],
        className="score-head",
    )
