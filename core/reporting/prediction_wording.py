"""Sentences about predictions for new data, computed from their summary."""

from ..base.errors import counted, joined
from ..base.target_words import question_of
from ..results.analysis_summary import MethodSummary
from ..results.prediction_summary import Predicted, PredictionSummary
from . import wording
from .breakdown import combination_sentence, gap_sentences, subgroup_sentences
from .headline import performance_sentence


def subtitle(summary: PredictionSummary) -> str:
    phrases = [
        wording.experiment(summary) if summary.methods or not summary.weight_map else "responses",
        f"{summary.n_samples:,} new {wording.sample_kind(summary) if summary.n_samples > 1 else 'sample'}",
        f"{summary.n_voxels:,} {summary.nouns.features}",
    ]
    if summary.settings.confounds:
        phrases.append(f"free of {', '.join(summary.settings.confounds)}")
    return " · ".join([*phrases, summary.validation])


def outcome(summary: PredictionSummary) -> str:
    """Sum up a prediction for a list of results."""
    return wording.scores_in_brief(summary) or f"{counted(summary.n_samples, 'sample')} predicted"


def headline(summary: PredictionSummary) -> list[str]:
    """Say how well the new data were predicted or, where that cannot be told, what was predicted."""
    if not summary.methods:
        sentences = [_predicted_sentence(summary, predicted) for predicted in summary.predicted.values()]
    elif summary.weight_map:
        sentences = [_map_sentence(summary, summary.first_method)]
    elif summary.first_method.chance == 1:
        sentences = [_one_class_sentence(summary)]
    else:
        sentences = [performance_sentence(summary)]
    return list(filter(None, [*sentences, outside_sentence(summary)]))


def findings(summary: PredictionSummary) -> list[str]:
    """List the sentences on the scores or the predictions, on subgroups and gaps, and on any training regions."""
    scored = [method for method in summary.methods.values() if method.chance < 1]
    sentences = [
        *(wording.method_sentence(method, bool(summary.readouts)) for method in scored),
        *([outside_sentence(summary)] if scored else headline(summary)),
        scope_sentence(summary),
        *map(combination_sentence, summary.methods.values()),
        *subgroup_sentences(summary).values(),
        *gap_sentences(summary),
        wording.region_test_sentence(summary),
    ]
    return [sentence for sentence in sentences if sentence]


def scope_sentence(summary: PredictionSummary) -> str | None:
    """Say which samples the scores leave out. None if there are none."""
    clauses = []
    if summary.n_scored and summary.n_scored < summary.n_samples:
        clauses.append(f"The scores are for the {summary.n_scored:,} of {summary.n_samples:,} whose target is known.")
    if summary.n_reference:
        use = "" if summary.classes else ", but count where groups' gaps are compared"
        clauses.append(f"{counted(summary.n_reference, 'reference sample')} were not scored{use}.")
    clauses += [note.text for note in summary.notes if note.code == "within-sites"]
    return " ".join(clauses) or None


def outside_sentence(summary: PredictionSummary) -> str | None:
    if not summary.n_outside:
        return None
    verb, whose = ("lies", "its prediction") if summary.n_outside == 1 else ("lie", "their predictions")
    return f"{summary.n_outside:,} of {summary.n_samples:,} {verb} far outside the training data, so distrust {whose}."


def probability_caveat(summary: PredictionSummary) -> str | None:
    """Say what the probabilities assume. None if there are none."""
    card = summary.model
    if not card or not card.classes:
        return None
    sizes = zip(card.classes, card.class_sizes, strict=True)
    shares = joined(f"{size / card.n_samples:.0%} {name}" for name, size in sizes)
    caveat = f"Probabilities assume the training classes' shares ({shares})."
    if any(method.moved_thresholds for method in card.methods.values()):
        caveat += " The predicted class treats the classes as equally common, so it need not be the likeliest."
    return caveat


def _predicted_sentence(summary: PredictionSummary, predicted: Predicted) -> str:
    samples = counted(summary.n_samples, "sample")
    if predicted.class_counts and summary.n_samples == 1:
        name = summary.scored_classes[predicted.class_counts.index(1)]
        sureness = f", with a probability of {predicted.mean:.0%}" if predicted.mean is not None else ""
        return f"{predicted.title} predicts {question_of([name], summary.target)}{sureness}."
    if predicted.class_counts:
        counts = zip(summary.scored_classes, predicted.class_counts, strict=True)
        calls = joined(f"{question_of([name], summary.target)} for {count:,}" for name, count in counts if count)
        return f"Of {samples}, {predicted.title} predicts {calls}."
    quantity = "The response" if summary.weight_map else f"{predicted.title}'s prediction of {summary.target}"
    if predicted.sd is None:
        return f"{quantity} is {predicted.mean:.3g}."
    return f"{quantity} has a mean of {predicted.mean:.3g} in {samples} (SD {predicted.sd:.3g})."


def _one_class_sentence(summary: PredictionSummary) -> str:
    sizes = dict(zip(summary.scored_classes, summary.class_sizes, strict=True))
    name = max(sizes, key=lambda name: sizes[name])
    rates = joined(
        f"{method.title} recognises {method.format(method.score)} (95% interval {wording.interval_text(method)})"
        for method in summary.methods.values()
    )
    return (
        f"Of {sizes[name]:,} new samples of {question_of([name], summary.target)}, {rates}. With one class alone, that "
        "cannot be told from a model that leans towards it."
    )


def _map_sentence(summary: PredictionSummary, method: MethodSummary) -> str:
    higher, lower = (question_of([name], summary.target) for name in summary.classes)
    verb = "responds" if method.above_chance else "is not shown to respond"
    forced_choice = wording.forced_choice_text(method)
    scores = f"AUC {method.format(method.score)}" + (f", forced choice {forced_choice}" if forced_choice else "")
    return f"{summary.weight_map} {verb} more to {higher} than to {lower}: {scores}."
