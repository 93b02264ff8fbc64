"""Sentences about an analysis, computed from its summary, for the pages, the report, the terminal and notebooks."""

import itertools

from ..base.errors import counted, joined, listed
from ..base.target_words import question_of
from ..data.formats.cells import name_key
from ..data.layouts.people import ID_NAMES
from ..evidence import LEVEL
from ..results.analysis_summary import AnalysisSummary, MethodSummary, OrderSummary, RegressorSummary
from ..results.group_summary import GroupSummary
from ..results.summary import DataSummary, Summary
from .breakdown import baseline_sentences, combination_sentence, gap_sentences, subgroup_sentences

_FEW_GROUPS = 6
_GROUP_NOUNS = {"run": "run", "chunks": "run", "session": "session", "subject": "subject"}  # by the column's name

USEFUL_OR_INFORMATIVE = (
    "A large share means that a region is useful to the model, if only to cancel noise; “supported” means that "
    "it carries information by itself."
)
SMOOTHING = "Smoothing, and a border that does not fit, can carry a neighbour's signal into a region."
BOTH_ENDS = "A connection counts at both of its ends, so one altered region can make all its partners supported."
ANY_CLASS = "Support means that a region tells some of the classes apart, not that it responds to any one of them."


def p_text(p: float) -> str:
    """Format a p-value, with digits enough that it neither reads as 0 nor seems to reach a level that it misses."""

    def is_enough(digits: int) -> bool:
        is_visible = round(p, digits + 2) >= 10**-digits
        keeps_verdict = (round(p, digits) <= LEVEL) == (p <= LEVEL)
        return is_visible and keeps_verdict

    if p < 1e-6:
        return f"{max(p, 1e-300):.0e}"
    digits = next(filter(is_enough, itertools.count(3)))
    return f"{p:.{digits}f}"


def evidence_text(p: float) -> str:
    """Format a region's family-wise p, with a tick if it is supported."""
    return f"✓ {p_text(p)}" if p <= LEVEL else p_text(p)


def permutation_p(method: MethodSummary) -> str | None:
    """Format the p-value of a method's refit permutations, if it had any."""
    if method.p_value is None:
        return None
    is_smallest = round(method.p_value * (1 + method.n_permutations)) == 1
    floor = f", the smallest that {method.n_permutations:,} permutations allow" if is_smallest else ""
    return f"p = {p_text(method.p_value)}{floor}"


def question(summary: DataSummary | GroupSummary) -> str:
    return question_of(summary.classes, summary.target)


def experiment(summary: AnalysisSummary) -> str:
    """Say what the models were trained to tell, and in cross-decoding what they were tested on."""
    tested = summary.test_classes
    return f"{question(summary)}, tested on {question_of(tested, summary.target)}" if tested else question(summary)


def sample_kind(summary: AnalysisSummary) -> str:
    """Name the samples, in the plural: scans, block means, maps and so on."""
    kinds = {"scans": "scans", "blocks": "block means", "betas": "beta maps", "trials": "trial betas"}
    if summary.time_series:
        return kinds[summary.settings.samples]
    return summary.space_kind.nouns.samples


def group_noun(summary: DataSummary) -> str:
    """Name what is held out: a run, a session, a subject, or else a group."""
    noun = _GROUP_NOUNS.get(summary.group.lower())
    return noun or ("subject" if name_key(summary.group) in ID_NAMES else "group")


def subtitle(summary: AnalysisSummary) -> str:
    phrases = [
        experiment(summary),
        f"{summary.n_samples} {sample_kind(summary)}",
        f"{summary.n_voxels:,} {summary.nouns.features}",
    ]
    if summary.modalities:
        phrases.append(" + ".join(summary.modalities))
    if summary.atlas:
        phrases.append(f"{counted(summary.n_regions, summary.row_name)} ({summary.atlas})")
    if summary.settings.confounds:
        phrases.append(f"free of {', '.join(summary.settings.confounds)}")
    if summary.settings.harmonise:
        phrases.append(f"harmonised over {summary.settings.harmonise}")
    return " · ".join([*phrases, summary.validation])


def findings(summary: AnalysisSummary) -> list[str]:
    """List the sentences on an analysis's scores, features, subgroups, region test and searchlight."""
    sentences = [
        *map(method_sentence, summary.methods.values()),
        *baseline_sentences(summary),
        features_sentence(summary),
        *map(combination_sentence, summary.methods.values()),
        *subgroup_sentences(summary).values(),
        *gap_sentences(summary),
        region_test_sentence(summary),
        searchlight_sentence(summary),
    ]
    return [sentence for sentence in sentences if sentence]


def features_sentence(summary: AnalysisSummary) -> str | None:
    """Say which voxels each model used. None for a table, whose columns are listed in the notes."""
    titles: dict[int, list[str]] = {}
    for method in summary.methods.values():
        if method.n_features and not summary.space_kind.features_are_regions:
            titles.setdefault(method.n_features, []).append(method.title)
    is_within_regions = any(note.code == "chosen-regions" for note in summary.notes)
    features, regions = summary.nouns.features, counted(summary.n_regions, summary.row_name)
    clauses = []
    for count, names in titles.items():
        if is_within_regions or count < summary.n_voxels:
            clauses.append(f"{joined(names)} used the {count:,} {features} in the {regions}")
        else:
            clauses.append(f"{joined(names)} used all {count:,} {features}")
    return f"{'; '.join(clauses)}." if clauses else None


def scores_in_brief(summary: AnalysisSummary) -> str:
    return " · ".join(f"{method.title} {method.full_score()}" for method in summary.methods.values())


def applied_sentence(summary: AnalysisSummary) -> str | None:
    """Say which samples gave the scores and which the rankings, if those differ."""
    if not (summary.is_transfer and summary.readouts):
        return None
    tested = sample_kind(summary)
    if summary.applied_to:
        tested = f"new {tested}"
    if summary.test_classes:
        tested += f" of {question_of(summary.test_classes, summary.target)}"
    return (
        f"The scores are on the {summary.n_samples} {tested}. The rankings, maps and region test "
        f"come from the {summary.n_training} that the model was trained on, and are not a replication."
    )


def interval_text(method: MethodSummary) -> str:
    return " to ".join(map(method.format, method.interval))


def score_context(method: MethodSummary) -> str:
    """List what a score is judged by: its interval, chance, and any p-value."""
    context = [f"95% interval {interval_text(method)}", f"chance {method.format(method.chance)}", permutation_p(method)]
    return "; ".join(filter(None, context))


def score_sentence(method: MethodSummary) -> str:
    """Give a method's score with what it is judged by. A correlation comes with R² and the mean absolute error."""
    others = f", {', '.join(method.other_scores())}" if isinstance(method, RegressorSummary) else ""
    return f"{method.title}: {method.score_name} {method.format(method.score)} ({score_context(method)}){others}."


def method_sentence(method: MethodSummary, has_ranking: bool = True) -> str:
    verdict = (
        None if method.above_chance else _explain_chance_level(method, "This", "its ranking" if has_ranking else None)
    )
    return " ".join(
        filter(None, [score_sentence(method), forced_choice_sentence(method), values_off_sentence(method), verdict])
    )


def values_off_sentence(method: MethodSummary) -> str | None:
    """Say that a regression has the order right and the values wrong, and in which way. None if it has not."""
    if not (isinstance(method, RegressorSummary) and method.values_are_off):
        return None
    sentence = f"{method.title}'s order is right, but its values are off"
    if method.bias is not None and abs(method.bias) > method.mae / 2:
        sentence += f": on average they are {abs(method.bias):.3g} too {'high' if method.bias > 0 else 'low'}"
    return f"{sentence}." + (" Guessing these samples' own mean would come closer." if method.r2 < 0 else "")


def forced_choice_text(method: MethodSummary, group: str = "group") -> str | None:
    """Give the forced choice with its interval and any p-value, if the design has one."""
    if not isinstance(method, OrderSummary) or method.forced_choice is None or not method.forced_choice_interval:
        return None
    low, high = method.forced_choice_interval
    p = "" if method.forced_choice_p is None else f"; p = {p_text(method.forced_choice_p)}"
    groups = counted(method.forced_choice_groups or 0, group)
    return f"{method.forced_choice:.1%} in {groups} (95% interval {low:.1%} to {high:.1%}{p})"


def forced_choice_sentence(method: MethodSummary, group: str = "group") -> str | None:
    text = forced_choice_text(method, group)
    return text and f"Forced choice {text}."


def chance_warning(method: MethodSummary) -> str | None:
    """Warn against the ranking of a method that is not shown to be above chance. None if it is."""
    return None if method.above_chance else _explain_chance_level(method, method.title, "this ranking")


def _explain_chance_level(method: MethodSummary, model: str, ranking: str | None) -> str:
    """Explain why a model is not shown to be above chance, and what that means for its ranking.

    `model` and `ranking` are the words for them. With few groups, even a high score's interval reaches chance.
    """
    if method.chance == 1:
        return "The new data hold one class, so a good score cannot be told from a model that always guesses it."
    if method.is_tied_to_time:
        return (
            f"{model} is not shown to be above chance: the blocks come in a fixed order, so it may only be telling "
            "their place in time."
        )
    if method.is_transfer:
        sentence = f"{model} is not shown to be above chance in the tested samples."
        return f"{sentence} That says nothing against {ranking}, which is the training data's." if ranking else sentence
    is_high = method.score > (1 + method.chance) / 2
    if is_high and method.resampled_groups < _FEW_GROUPS and method.p_value is None:
        return (
            f"{model} is not shown to be above chance: {method.resampled_groups} groups are too few for a narrow "
            f"interval. Run refit permutations before you rely on {ranking}."
        )
    return f"{model} is not shown to be above chance. Read {ranking} with care: a ranking has a winner even on noise."


def spill_caveat(summary: Summary) -> str | None:
    """Say how a signal can reach a region from another: over an image's borders, or along a connection."""
    if summary.space_kind.has_connections:
        return BOTH_ENDS
    return SMOOTHING if any(kind.has_neighbours for kind in summary.space_kinds) else None


def region_test_sentence(summary: AnalysisSummary) -> str | None:
    """Say how many regions the region test supports, or why it is withheld. None without an atlas."""
    test = summary.region_test
    if not test:
        return None
    if test.withheld:
        return f"No region can be called supported: the region test is withheld. {test.withheld}"
    draws = f"{test.n_permutations:,} permutations"
    if test.n_flips:
        draws += f" and {test.n_flips:,} sign flips"
    where = "In the training data, " if summary.is_transfer else ""
    verb = "is" if test.n_supported == 1 else "are"
    sentences = [
        f"{where}{test.n_supported} of {summary.n_regions} {summary.row_name}s {verb} supported by the region test "
        f"(family-wise p ≤ {LEVEL:g}, {draws})."
    ]
    if summary.unreachable_p:
        few = "groups" if test.n_flips else "permutations"
        sentences.append(f"With so few {few} p cannot be under {summary.unreachable_p:.2g}.")
    if len(summary.classes) > 2:
        sentences.append(ANY_CLASS)
    return " ".join(filter(None, [*sentences, summary.test.caveat]))


def searchlight_sentence(summary: AnalysisSummary) -> str | None:
    searchlight = summary.searchlight
    if not searchlight:
        return None
    if searchlight.withheld:
        return f"The searchlight's p-values are withheld. {searchlight.withheld}"
    where = "In the training data, " if summary.is_transfer else ""
    spheres = f"{searchlight.n_supported:,} of {searchlight.n_spheres:,} spheres of {searchlight.radius:g} mm"
    sentence = f"{where}{spheres} are supported (family-wise p ≤ {LEVEL:g})."
    if searchlight.smallest_p and searchlight.smallest_p > LEVEL:
        sentence += f" With so few groups p cannot be under {searchlight.smallest_p:.2g}."
    caveat = None if summary.has_test else summary.test.caveat
    return f"{sentence} {caveat}" if caveat else sentence


def supported_but_weak(regions: list[str], summary: AnalysisSummary) -> str:
    """Explain regions that are supported, but whose own score is not shown to be above chance."""
    start = f"Supported, but with an own score that is not shown to be above chance: {listed(regions)}."
    if summary.is_transfer:
        return f"{start} Support is the training data's, and the score is the tested samples'."
    return (
        f"{start} That is no contradiction. The region test pools the size of a weak effect over all groups, while a "
        "model must first learn the pattern from noisy samples, and its score counts only how often it is right."
    )
