"""Sentences about two contrasts that were tested against each other."""

from ..base.errors import counted, plural
from ..base.target_words import question_of
from ..evidence import LEVEL
from ..results.comparison_summary import ComparedContrast, ComparisonSummary
from ..results.result import Result
from .methods_text import Bibliography
from .prose import render
from .region_findings import RegionFinding, where_different, where_shared

NO_EVIDENCE_OF_ABSENCE = "A region that passes neither test may still do either: more data would be needed to tell."


def contrast_names(summary: ComparisonSummary) -> tuple[str, str]:
    """Name the two contrasts, with their results' names if they would otherwise read alike."""
    first, second = map(_contrast_text, summary.contrasts)
    if first == second:
        return f"{first} in {summary.contrasts[0].name}", f"{second} in {summary.contrasts[1].name}"
    return first, second


def subtitle(summary: ComparisonSummary) -> str:
    phrases = [" against ".join(contrast_names(summary)), people_text(summary)]
    return " · ".join([*filter(None, phrases), f"{counted(summary.n_regions, summary.row_name)} ({summary.atlas})"])


def people_text(summary: ComparisonSummary) -> str | None:
    """Say in whom the contrasts were compared. None if no test was run."""
    first, second = summary.contrasts
    if summary.n_paired:
        return f"the same {counted(summary.n_paired, summary.unit)}"
    in_both = f", of whom {summary.n_in_both} are in both" if summary.n_in_both else ""
    return f"{first.n_units} and {second.n_units} {plural(summary.unit)}{in_both}" if first.n_units else None


def outcome(summary: ComparisonSummary) -> str:
    counts = {"differ": summary.n_differ, "shared": summary.n_shared}
    return " · ".join(f"{count} {word}" for word, count in counts.items() if count is not None) or "Not tested"


def findings(summary: ComparisonSummary) -> list[str]:
    """Count the regions that pass each test, or say why it was not run."""
    if summary.why_no_difference and summary.why_no_difference == summary.why_no_sharing:
        return [f"The contrasts were not tested against each other. {summary.why_no_difference}"]
    return [f"{_count_sentence(summary, test)}." for test in ("shared", "differ")]


def region_findings(result: Result[ComparisonSummary]) -> list[RegionFinding]:
    """List the tests that were run, with their regions."""
    summary, question = result.summary, " and ".join(contrast_names(result.summary))
    found = [] if summary.n_shared is None else [where_shared(result.regions, question)]
    return found if summary.n_differ is None else [*found, where_different(result.regions, question)]


def headline(result: Result[ComparisonSummary]) -> list[str]:
    """Count the regions that pass each test, and name the strongest."""
    endings = {finding.name: finding.strongest for finding in region_findings(result)}
    if not endings:
        return findings(result.summary)
    return [f"{_count_sentence(result.summary, test)}{endings.get(test, '')}." for test in ("shared", "differ")]


def results_paragraph(result: Result[ComparisonSummary]) -> str:
    summary = result.summary
    if not people_text(summary):
        return " ".join(findings(summary))
    regions = result.regions
    n_both = ((regions["p_differ"] <= LEVEL) & (regions["p_shared"] <= LEVEL)).sum()
    sentences = [
        f"The contrasts were compared in {people_text(summary)}, at a family-wise p ≤ {LEVEL:g}.",
        *headline(result),
        *(finding.values_sentence for finding in region_findings(result)),
        f"In {counted(n_both, 'region')} they do both, as a difference of size would." if n_both else None,
    ]
    return " ".join(filter(None, sentences))


def methods_text(result: Result[ComparisonSummary]) -> tuple[str, list[str]]:
    bibliography = Bibliography()
    names = contrast_names(result.summary)
    text = render("comparison_methods.jinja", summary=result.summary, names=names, cite=bibliography.cite)
    return text, bibliography.references


def _contrast_text(contrast: ComparedContrast) -> str:
    """Name a contrast. The order of two classes matters here, so they are joined by a minus sign."""
    text = question_of(contrast.classes, contrast.target)
    return text.replace(" vs ", " − ") if len(contrast.classes) == 2 else text


def _count_sentence(summary: ComparisonSummary, test: str) -> str:
    """Write one test's sentence, without its full stop."""
    count = _count_shared if test == "shared" else _count_different
    return count(summary, *contrast_names(summary), counted(summary.n_regions, summary.row_name))


def _count_shared(summary: ComparisonSummary, first: str, second: str, regions: str) -> str:
    if summary.n_shared is None:
        return f"Shared patterns were not tested. {summary.why_no_sharing}".removesuffix(".")
    if not summary.n_shared:
        return f"In none of {regions} are {first} and {second} shown to share a pattern"
    return f"In {summary.n_shared} of {regions}, {first} and {second} share a pattern"


def _count_different(summary: ComparisonSummary, first: str, second: str, regions: str) -> str:
    if summary.n_differ is None:
        return f"Differences were not tested. {summary.why_no_difference}".removesuffix(".")
    both = "They" if summary.n_shared is not None else f"The contrasts {first} and {second}"
    how = " in how much information they hold" if summary.basis == "subjects' effects" else ""
    if summary.smallest_p and summary.smallest_p > LEVEL:
        return (
            f"There are too few {plural(summary.unit)} to show a difference: p cannot be under {summary.smallest_p:.2g}"
        )
    if not summary.n_differ:
        return f"{both} are not shown to differ{how} in any region"
    return f"{both} differ{how} in {summary.n_differ} of {regions}"
