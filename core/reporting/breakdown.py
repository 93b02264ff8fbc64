"""A result by modality, by site and beside its confounds, in sentences."""

from ..base.errors import joined
from ..results.analysis_summary import AnalysisSummary, MethodSummary
from ..results.result import Result


def has_modality_scores(summary: AnalysisSummary) -> bool:
    """Say whether each of several modalities was fitted alone. A saved model holds only their combination."""
    return any(method.best_modality for method in summary.methods.values())


def modality_sentences(result: Result[AnalysisSummary]) -> list[str]:
    """Say whether combining the modalities helped, and what weight each MKL gave them."""
    summary = result.summary
    sentences = [combination_sentence(method) for method in summary.methods.values()]
    for name in weight_readouts(summary):
        shares = result.table("modalities").sort_values(name, ascending=False)
        weights = joined(f"{row[name]:.0f}% to {row['modality']}" for _, row in shares.iterrows())
        sentences.append(f"{summary.methods[summary.readouts[name].method].title} gave {weights}.")
    return list(filter(None, sentences))


def weight_readouts(summary: AnalysisSummary) -> list[str]:
    """List the readouts that weigh kernels, and so modalities. Empty if there is only one modality."""
    return [name for name, readout in summary.readouts.items() if readout.sparse and summary.modalities]


def combination_sentence(method: MethodSummary) -> str | None:
    """Compare a method's score on all modalities with that on the best one. None if there is only one."""
    best = method.best_modality
    if not best:
        return None
    low, high = best.interval
    if low > 0:
        verdict = "beat"
    elif high < 0:
        verdict = "did worse than"
    else:
        verdict = "did not clearly differ from"
    difference = method.format_difference(best.difference)
    interval = " to ".join(map(method.format_difference, best.interval))
    return (
        f"For {method.title}, the combination {verdict} the best single modality, {best.name} "
        f"({method.format(method.score)} against {method.format(best.score)}; paired difference {difference}, "
        f"95% interval {interval})."
    )


def gap_sentences(summary: AnalysisSummary) -> list[str]:
    """Write a sentence for each comparison of gaps between the groups of a column that the user named."""
    sentences = []
    for gap in summary.gap_differences or ():
        if gap.method not in summary.methods:
            continue
        low, high = gap.interval
        others = gap.other or "the others"
        verdict = "" if low > 0 or high < 0 else ", which is no clear difference"
        sentences.append(
            f"For {summary.methods[gap.method].title}, the gap in {gap.column} {gap.subgroup} less that in {others} is "
            f"{gap.difference:+.3g} (95% interval {low:+.3g} to {high:+.3g}){verdict}."
        )
    return sentences


def subgroup_sentences(summary: AnalysisSummary) -> dict[str, str]:
    """Write a sentence for each column of subgroups, such as the site, with the methods' mean scores within them."""
    methods = list(summary.methods.values())
    sentences = {}
    for column in dict.fromkeys(column for method in methods for column in method.within):
        scores = [
            f"{method.format(method.within[column])} for {method.title} (pooled {method.format(method.score)})"
            for method in methods
        ]
        sentences[column] = f"Within each {column}, the mean {methods[0].score_name} was {joined(scores)}."
    return sentences


def baseline_sentences(summary: AnalysisSummary) -> list[str]:
    """Give the score of the confounds alone, and what each method adds to it. Empty without confounds."""
    baseline = summary.baseline_details
    if baseline is None:
        return []
    alone, confounds = baseline.alone, summary.settings.confounds
    low, high = map(alone.format, alone.interval)
    others = "" if summary.classes else f", {', '.join(alone.other_scores())}"
    sentences = [
        f"From {joined(confounds)} alone, the {alone.score_name} is {alone.format(alone.score)} (95% interval {low} to "
        f"{high}){others}."
    ]
    unit = " points" if summary.classes else ""
    for name, gain in baseline.gains.items():
        low, high = map(alone.format_difference, gain.interval)
        verdict = "" if gain.interval[0] > 0 else ", which is no clear gain"
        sentences.append(
            f"Adding the brain by {summary.methods[name].title} makes it {alone.format(alone.score + gain.difference)} "
            f"({alone.format_difference(gain.difference)}{unit}, 95% interval {low} to {high}){verdict}."
        )
    return sentences
