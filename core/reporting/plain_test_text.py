"""The methods text of the unwhitened region test, for the stored results that Regionlens 0.2.0 and before made."""

from collections.abc import Iterator

from ..base.errors import joined
from ..evidence import LEVEL
from ..results.analysis_summary import AnalysisSummary, RegionTestSummary
from .evidence_text import Cite, draws_text, target_text


def region_test_text(summary: AnalysisSummary, cite: Cite) -> Iterator[str]:
    test = summary.region_test
    if not test or test.withheld:
        return
    yield "Each region was tested for information that repeats across groups, without a model."
    yield from _between_subjects(summary, test) if summary.between_subjects else _within_groups(summary, test)
    yield from draws_text(summary, test, cite)
    yield (
        "Each region's statistic was standardised (z) by its mean and SD over the draws, the observed one included. "
        "Its family-wise p is the share of draws whose largest z over all regions reaches the observed "
        f"z{cite('max')}, and it is called supported at p ≤ {LEVEL:g}."
    )
    if test.n_flips:
        yield "The larger of the two p-values is reported, with the smaller z."


def _within_groups(summary: AnalysisSummary, test: RegionTestSummary) -> Iterator[str]:
    confounds = " and the confounds" if summary.settings.confounds else ""
    summed = ", and summed within each block" if summary.time_series and summary.settings.samples == "scans" else ""
    summed = ", and summed within each group and class" if test.counterbalanced else summed
    yield f"The region's voxel values x and {target_text(summary)} were freed of each group's mean{confounds}{summed}."
    if test.whitened:
        yield (
            "Each group's images were then whitened, without using the target: they were replaced by their centred "
            "directions from the group's spatial median, and multiplied by (D + λI)^−½, where D holds the directions' "
            "dot products and λ is their number over that of the voxels."
        )
    yield (
        "Each group g gave a contrast map b_g = Σ y·x, with y scaled to unit length over all groups. The statistic is "
        "the sum of the dot products b_g·b_h over all pairs of different groups."
    )
    if test.whitened or test.n_flips:
        yield "It was divided by Σ b_g·b_g, summed over groups and over regions scaled to equal total variance."


def _between_subjects(summary: AnalysisSummary, test: RegionTestSummary) -> Iterator[str]:
    confounds = " and the confounds" if summary.settings.confounds else ""
    yield f"Each subject's mean voxel values x and {target_text(summary)} were freed of the mean{confounds}."
    if test.weighted:
        yield (
            "For this, each subject was weighted by the inverse of their images' residual SD over all regions, found "
            "in five rounds of reweighting and capped at twice the median weight, and y was made orthonormal."
        )
    yield (
        "The statistic is Σ K_ij y_i·y_j over all pairs of different subjects. K is the U-centred matrix of the "
        "dot products x_i·x_j: with R the residualising projection, K − R diag(u) R, where u makes its diagonal 0."
    )


def sphere_test_text(summary: AnalysisSummary, cite: Cite) -> Iterator[str]:
    if not (own := summary.searchlight) or own.withheld:
        return
    draws = {"permutations": own.n_permutations, "sign flips of whole groups": own.n_flips}
    used = joined(f"{count:,} {name}" for name, count in draws.items() if count)
    larger = "; the larger p-value is reported" if all(draws.values()) else ""
    yield (
        "Each sphere was tested for information that repeats across groups with a linear-kernel statistic and "
        f"{used}, controlling the family-wise error over all spheres by the maximum "
        f"statistic{cite('max')}{larger}."
    )
