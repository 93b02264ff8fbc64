"""The region tests that a stored result may have had, and how each is described. Only the last can be run."""

from dataclasses import dataclass

PLAIN_TEST, PRESENT_TEST = 1, 2  # as `test_version` in summary.json


@dataclass(frozen=True)
class RegionTestVersion:
    name: str
    methods_template: str  # in core/reporting/templates
    order_caption: str  # how its regions are ranked
    caveat: str = ""  # follows any sentence or caption that gives its p-values
    scores_regression_spheres: bool = True


TEST_VERSIONS = {
    PLAIN_TEST: RegionTestVersion(
        name="earlier",
        methods_template="plain_region_test.jinja",
        order_caption="Ranked by the strength of the region test's evidence.",
        caveat="The p-values are those of the earlier, unwhitened region test of Regionlens 0.2.0 and before.",
        scores_regression_spheres=False,
    ),
    PRESENT_TEST: RegionTestVersion(
        name="whitened",
        methods_template="region_test.jinja",
        order_caption="Ranked by the pattern effect, supported regions first. Ranges are 95% intervals. The p-values "
        "of the level and of the pattern are family-wise too.",
    ),
}

MIXED_TESTS = (
    "These results had different region tests: that of Regionlens 0.2.0 and before was unwhitened, and supports far "
    "fewer regions. Run the earlier analysis again before you compare which regions are supported."
)
