"""How often each kind of evidence makes a finding in noise, and how often it finds a planted effect.

Run as `python -m benchmarks.calibration`. It prints Markdown tables, and fails if a rate of false findings is above 6%,
or if p-values are withheld where they should not be or given where they should not be. The region test is measured in
simulated and in real noise, for which REGIONLENS_TEST_DATA must name the test data.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.stats import binomtest

from benchmarks.calibration_designs import DESIGNS, PLANTED, Design, with_effect
from benchmarks.noise import NOISES, REGIONS, Noise, RealNoise
from benchmarks.record import print_header, print_row
from regionlens.core.base.arrays import Floats
from regionlens.core.base.workers import one_blas_thread
from regionlens.core.data.targets import Targets
from regionlens.core.evidence import LEVEL
from regionlens.core.evidence.agreement_test import AgreementTest, FeatureSets, agreement_test
from regionlens.core.evidence.contrasts import Contrasts
from regionlens.core.evidence.exchangeability import Exchangeability
from regionlens.core.evidence.null_draws import null_draws
from regionlens.core.evidence.performance import Performance, assess_performance
from regionlens.core.evidence.refit import beats_every_permutation
from regionlens.core.evidence.region_test import region_members
from regionlens.core.fitting.crossval import Validation, cross_validate
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.folds import make_folds
from regionlens.core.methods import Method, choose_methods
from regionlens.core.models.ridge import Ridge
from regionlens.core.settings import ModelSettings

REGION_PERMUTATIONS = 239  # with 240 draws in all, an exact test's level is 5%
REFITS = 19  # the fewest with which p can reach 0.05
REFIT_FOLDS = 2
NULLS, SETTLING_NULLS = 2000, 8000
MAX_FALSE = 0.06  # in 8,000 data sets, a test whose true rate is 5% goes over this once in about 30,000 tries
REAL_STRENGTH = 0.5  # of a design's effect: a rough pattern stands out more in real noise, which is smooth
MAX_WITHHELD = 0.03  # a few short runs can come out in one order by chance

# (images, targets, seed, whether an effect was planted) → whether there is a finding, or None if withheld
Check = Callable[[Floats, Targets, int, bool], bool | None]


def region_outcome(features: Features, targets: Targets, seed: int) -> AgreementTest | None:
    """Test the named regions, without the rest of what `region_test` works out. Return None if that is withheld."""
    contrasts = Contrasts(Exchangeability(targets))
    if contrasts.obstacle:
        return None
    sets = FeatureSets(contrasts.images(features), region_members(features.regions))
    return agreement_test(sets, contrasts, null_draws(contrasts, REGION_PERMUTATIONS, seed), 1 + REGION_PERMUTATIONS)


def region_p(features: Features, targets: Targets, seed: int) -> Floats | None:
    """Compute the named regions' family-wise p, or None if the test is withheld."""
    outcome = region_outcome(features, targets, seed)
    return None if outcome is None else outcome.p


def region_finding(X: Floats, targets: Targets, seed: int, planted: bool) -> bool | None:
    """Tell whether the region test makes a finding: any region in noise, or else the planted one."""
    p = region_p(Features(X, REGIONS), targets, seed)
    if p is None:
        return None
    smallest = p[PLANTED] if planted else p.min()
    return bool(smallest <= LEVEL)


def finding_elsewhere(X: Floats, targets: Targets, seed: int, _: bool) -> bool | None:
    """Tell whether any region but the planted one is supported."""
    p = region_p(Features(X, REGIONS), targets, seed)
    return None if p is None else bool(np.delete(p, PLANTED).min() <= LEVEL)


def interval_finding(X: Floats, targets: Targets, seed: int, _: bool) -> bool:
    """Tell whether the interval of accuracy or r lies above chance."""
    performance = performance_of(X, targets, seed)
    return performance.interval[0] > performance.chance


def forced_choice_finding(X: Floats, targets: Targets, seed: int, _: bool) -> bool:
    """Give a result's `above_chance` without permutations: by forced choice if there is one, else by the interval."""
    return performance_of(X, targets, seed).above_chance


def performance_of(X: Floats, targets: Targets, seed: int) -> Performance:
    """Cross-validate the default method, and judge its score."""
    settings = ModelSettings(seed=seed)
    return assess_performance(_validate(X, targets, _first_method(targets, settings), settings), seed)


def refit_finding(X: Floats, targets: Targets, seed: int, _: bool, folds: int | None = None) -> bool | None:
    """Tell whether the score beats every refit permutation.

    To save time this takes few folds, no region rankings, and the quickest models: glm, or ridge at one penalty.
    """
    if Exchangeability(targets).obstacle:
        return None
    name = "glm" if targets.classes else "ridge"
    settings = ModelSettings(methods=(name,), seed=seed, cv=str(folds or REFIT_FOLDS), permutations=REFITS)
    method = replace(_first_method(targets, settings), readouts={})
    if not targets.classes:
        method = replace(method, pipeline=replace(method.pipeline, candidates=(Ridge(100.0),)))
    return beats_every_permutation(_validate(X, targets, method, settings), method, settings)


CHECKS: dict[str, Check] = {
    "regions": region_finding,
    "interval": interval_finding,
    "forced": forced_choice_finding,
    "refit": refit_finding,
}


@dataclass(frozen=True)
class Rate:
    """Of `total` data sets, how many gave a finding, and in how many the test was withheld."""

    findings: int
    withheld: int
    total: int

    @property
    def share(self) -> float:
        return self.findings / self.total

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.findings + other.findings, self.withheld + other.withheld, self.total + other.total)

    def exceeds_level(self, doubt: float) -> bool:
        """Tell whether the rate is significantly above the tests' level, at the significance `doubt`."""
        return bool(binomtest(self.findings, self.total, LEVEL, alternative="greater").pvalue < doubt)

    def fails(self) -> bool:
        """Tell whether it is above 6%. Too few data sets to settle that fail only if it is significantly above."""
        if self.total >= NULLS:
            return self.share > MAX_FALSE
        return bool(binomtest(self.findings, self.total, MAX_FALSE, alternative="greater").pvalue < 0.01)

    def withholds_wrongly(self, design: Design) -> bool:
        """Tell whether a testable design was withheld too often, or an untestable one was ever tested."""
        if design.testable:
            return self.withheld > max(1, MAX_WITHHELD * self.total)
        return self.withheld < self.total

    @property
    def brief(self) -> str:
        """The rate as a whole percentage, without its interval."""
        return f"{100 * self.share:.0f}" if self.withheld < self.total else str(self)

    def __str__(self) -> str:
        if not self.total:
            return "not run"
        if self.withheld == self.total:
            return "withheld"
        low, high = binomtest(self.findings, self.total).proportion_ci()
        withheld = f", {self.withheld} withheld" if self.withheld else ""
        return f"{100 * self.share:.1f} ({100 * low:.1f}–{100 * high:.1f}){withheld}"


def data_sets(
    design: Design, count: int, planted: bool = False, seed: int = 0, noise: type[Noise] = Noise, first: int = 0
) -> Iterator[tuple[Floats, Targets, int]]:
    """Simulate `count` data sets, each with its number, which counts from `first`."""
    for number in range(first, first + count):
        rng = np.random.default_rng([seed, planted, number, *design.title.encode()])
        X, targets = design.simulate(noise(rng))
        X = with_effect(X, targets, design.effect, rng) if planted else X
        yield X.astype(np.float32), targets, number


def measure(
    check: Check,
    design: Design,
    count: int,
    planted: bool = False,
    seed: int = 0,
    noise: type[Noise] = Noise,
    first: int = 0,
) -> Rate:
    """Count the check's findings in `count` data sets of the design."""
    outcomes = [check(*data_set, planted) for data_set in data_sets(design, count, planted, seed, noise, first)]
    return Rate(outcomes.count(True), outcomes.count(None), count)


def settled_rate(rate_in: Callable[..., Rate], count: int) -> Rate:
    """Measure a rate by `rate_in(count, first=…)`. One over 6% may be luck, so more data sets are added to it."""
    rate = rate_in(count, first=0)
    if 0 < count < SETTLING_NULLS and rate.share > MAX_FALSE:
        rate += rate_in(SETTLING_NULLS - count, first=count)
    return rate


def _first_method(targets: Targets, settings: ModelSettings) -> Method:
    return choose_methods(settings, targets.task, has_atlas=False)[0]


def _validate(X: Floats, targets: Targets, method: Method, settings: ModelSettings) -> Validation:
    return cross_validate(
        Features(X, REGIONS), targets, method.pipeline, make_folds(targets, settings.cv, settings.seed)
    )


def _region_row(design: Design, options: argparse.Namespace) -> tuple[list[Rate], list[Rate]]:
    """Measure the region test's rates of false findings, and its powers, in each kind of noise."""
    false_rates, powers = [], []
    for noise in map(NOISES.get, options.noise):
        rate_in = partial(measure, region_finding, design, seed=options.seed, noise=noise)
        false_rates.append(settled_rate(rate_in, options.nulls))
        weaker = replace(design, effect=design.effect * (REAL_STRENGTH if noise is RealNoise else 1))
        powers.append(measure(region_finding, weaker, options.effects, True, options.seed, noise))
    beside_signal = partial(measure, finding_elsewhere, design, planted=True, seed=options.seed, noise=noise)
    return [*false_rates, settled_rate(beside_signal, options.nulls // 2)], powers


def _row(check: str, design: Design, options: argparse.Namespace) -> tuple[list[Rate], list[Rate]]:
    """Measure a check's rates of false findings, and its powers, in one design."""
    if check == "regions":
        return _region_row(design, options)
    finding = partial(refit_finding, folds=options.folds) if check == "refit" else CHECKS[check]
    rate_in = partial(measure, finding, design, seed=options.seed)
    return [rate_in(options.nulls)], [rate_in(options.effects, planted=True)]


def _column_titles(check: str, options: argparse.Namespace) -> list[str]:
    """Name a check's columns. No two checks' tables have the same header."""
    if check != "regions":
        return [check.capitalize(), "Design", "Effect", f"False findings, of {options.nulls:,}", "Power"]
    false, power = ([f"{rate}, {noise}" for noise in options.noise] for rate in ("False", "Power"))
    return ["Name", "Design", "Effect", *false, "Beside a signal", *power]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=list(CHECKS))
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--noise", nargs="+", choices=NOISES, default=list(NOISES), help="for the region test")
    parser.add_argument("--nulls", type=int, default=NULLS, help="data sets of noise for each design")
    parser.add_argument("--effects", type=int, default=100, help="data sets with a planted effect")
    parser.add_argument("--strength", type=float, default=1.0, help="a factor on each design's effect")
    parser.add_argument("--folds", type=int, default=REFIT_FOLDS, help="for refit permutations")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    failed = []
    for check in options.checks:
        print_header(*_column_titles(check, options))
        for name in options.designs:
            design = replace(DESIGNS[name], effect=options.strength * DESIGNS[name].effect)
            false_rates, powers = _row(check, design, options)
            cells = [
                f"`{name}`",
                design.title,
                f"{design.effect:g}",
                *map(str, false_rates),
                *(rate.brief for rate in powers),
            ]
            print_row(*cells)
            if any(rate.total and rate.fails() for rate in false_rates):
                failed.append(f"{check} makes too many false findings in {name}")
            if check in ("regions", "refit") and any(rate.withholds_wrongly(design) for rate in false_rates):
                failed.append(f"{check} is withheld too often or too seldom in {name}")
    print("\nFailed: " + "; ".join(failed) if failed else "\nEvery design passed.")
    return bool(failed)


if __name__ == "__main__":
    with one_blas_thread():
        sys.exit(main())
