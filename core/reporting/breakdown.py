"""A result by modality and by site, in sentences."""

from ..base.errors import joined
from ..results.analysis_summary import AnalysisSummary, MethodSummary
from ..results.result import Result


def modality_sentences(result: Result[AnalysisSummary]) -> list[str]:
    summary = result.summary
    sentences = [combination_sentence(method) for method in summary.methods.values()]
    for name in weight_readouts(summary):
        shares = result.table("modalities").sort_values(name, ascending=False)
        weights = joined(f"{row[name]:.0f}% to {row['modality']}" for _, row in shares.iterrows())
        sentences.append(f"{summary.methods[summary.readouts[name].method].title} gave {weights}.")
    return list(filter(None, sentences))


def weight_readouts(summary: AnalysisSummary) -> list[str]:
    """Those that weigh kernels, and so modalities."""
    return [name for name, own in summary.readouts.items() if own.sparse and summary.modalities]


def combination_sentence(method: MethodSummary) -> str | None:
    if not (best := method.best_modality):
        return None
    low, high = best.interval
    verdict = "beat" if low > 0 else "did worse than" if high < 0 else "did not clearly differ from"
    value, *ends = map(method.format_difference, (best.difference, low, high))
    return (
        f"For {method.title}, the combination {verdict} the best single modality, {best.name} "
        f"({method.format(method.score)} against {method.format(best.score)}; paired difference {value}, 95% interval "
        f"{' to '.join(ends)})."
    )


def subgroup_sentences(summary: AnalysisSummary) -> dict[str, str]:
    """By column."""
    methods, sentences = list(summary.methods.values()), {}
    for column in dict.fromkeys(column for method in methods for column in method.within):
        scores = joined(
            f"{own.format(own.within[column])} for {own.title} (pooled {own.format(own.score)})" for own in methods
        )
        sentences[column] = f"Within each {column}, the mean {methods[0].score_name} was {scores}."
    return sentences
