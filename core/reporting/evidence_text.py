"""The intervals and the region test, defined for a methods section so that a reader could compute them."""

from collections.abc import Callable, Iterator

from ..evidence import LEVEL
from ..evidence.intervals import RESAMPLES
from ..results.analysis_summary import AnalysisSummary, RegionTestSummary
from .wording import sample_kind

Cite = Callable[[str], str]  # from a reference's key to its number in brackets


def interval_text(summary: AnalysisSummary) -> Iterator[str]:
    stratified = ", within classes where each group holds one" if summary.task.categorical else ""
    yield f"For its 95% interval, the G held-out groups were resampled {RESAMPLES:,} times{stratified}."
    t = (
        "t is the 97.5% point of Student's distribution with f degrees of freedom, times √(G/f); f is G less the "
        "number of strata resampled"
    )
    if summary.task.categorical:
        yield (
            "The interval of a score s is Wilson's, (s + k/2 ± √(ks(1 − s) + k²/4)) / (1 + k). Here k is twice the "
            "larger of t²v / (s(1 − s)) and 1.96² Σ(1/n_c) / C², for C classes of n_c samples; v is the variance of "
            f"the resampled scores; {t}."
        )
    else:
        yield (
            "The interval is tanh(artanh r ± √(2 max(t²v, 1.96² / (n − 3)))) for n samples. Here v is the variance of "
            f"the resampled artanh r; {t}."
        )
    yield "The factor 2 allows for the training samples that folds share."


def region_test_text(summary: AnalysisSummary, cite: Cite) -> Iterator[str]:
    test = summary.region_test
    if not test or test.withheld:
        return
    yield "Each region was tested for information that repeats across groups, without a model."
    yield from _statistic(summary, "region", cite)
    yield from draws_text(summary, test, cite)
    yield (
        f"Family-wise p-values were found by the step-down maximum statistic{cite('step-down')}"
        f"{', and the larger of the two is reported' if test.n_flips else ''}. A region is called supported at "
        f"p ≤ {LEVEL:g}."
    )
    if summary.n_voxels > summary.n_regions:
        yield (
            "The test was repeated on each region's mean signal (its level), and on what is left without that mean "
            "(its pattern)."
        )
    size = "Cohen's d between the classes" if summary.classes else "the correlation with the target"
    yield (
        f"A region's pattern effect is {size}, of each group's projections on the whitened pattern of the other "
        "groups. Its 95% interval, and that of its rank, came from leaving out one group at a time."
    )


def sphere_test_text(summary: AnalysisSummary, cite: Cite) -> Iterator[str]:
    if not (own := summary.searchlight) or own.withheld:
        return
    if summary.has_test:
        yield "Each sphere was tested as the regions were, with correction over all spheres."
        return
    yield "Each sphere was tested for information that repeats across groups."
    yield from _statistic(summary, "sphere", cite)
    flips = f" and {own.n_flips:,} sign flips{cite('flips')}, of which the larger p counts" if own.n_flips else ""
    yield (
        f"Family-wise p-values were found by the step-down maximum statistic{cite('step-down')}, from "
        f"{own.n_permutations:,} permutations{flips}."
    )


def _statistic(summary: AnalysisSummary, place: str, cite: Cite) -> Iterator[str]:
    confounds = " and the confounds" if summary.settings.confounds else ""
    if summary.between_subjects:
        yield f"Each subject's mean values x and {target_text(summary)} were freed of the mean{confounds}."
        scaling = "subjects were weighted down by their residual SD, as far as the features outnumbered them"
    else:
        summed = ", and summed within blocks" if summary.time_series and summary.settings.samples == "scans" else ""
        yield f"The values x and {target_text(summary)} were freed of each group's mean{confounds}{summed}."
        decorrelated = "decorrelated and " if summary.region_test and summary.region_test.decorrelated else ""
        scaling = f"each group's contrasts were {decorrelated}scaled to one length"
    if summary.n_voxels > summary.n_regions:
        yield (
            f"In each {place} of three or more {summary.features}, {scaling}. The values were then whitened, without "
            "using the target: their dot products K were replaced by H = K (K + λI)⁻¹, where λ is the mean of K's "
            "non-zero eigenvalues."
        )
    else:
        yield "H holds the products of the values."
    yield (
        "The statistic is Σ H_ij y_i·y_j over all pairs from different groups, less its expected value in noise. It "
        f"was divided by its SD in noise (z), which allowed for unequal noise in each draw{cite('studentised')}."
    )


def target_text(summary: AnalysisSummary) -> str:
    if len(summary.classes) > 2:
        return f"the target y ({len(summary.classes) - 1} orthonormal contrasts of the classes)"
    return "the target y (±1)" if summary.classes else "the target y"


def draws_text(summary: AnalysisSummary, test: RegionTestSummary, cite: Cite) -> Iterator[str]:
    units = (
        "blocks" if summary.time_series and summary.settings.samples in ("scans", "blocks") else sample_kind(summary)
    )
    units = "whole classes" if test.swapped_classes else units
    units = "subjects" if summary.between_subjects else f"{units} within groups"
    again = ", each residualised again" if summary.settings.confounds else ""
    yield f"Null draws were {'all ' * test.exact}{test.n_permutations:,} permutations of y across {units}{again}."
    if test.n_flips:
        whose = "subjects" if summary.between_subjects else "whole groups"
        yield f"The test was repeated with {test.n_flips:,} sign flips of y for {whose}{cite('flips')}."
